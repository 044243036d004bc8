"""Signals and their inner products on a mission's nodes.

Signals and data are *whitened*, (source, channel, node): multiplied by sqrt(weight / PSD), so that the noise is a
standard normal in each real and imaginary part, and <g, h> is a plain sum.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hiermc.arrays import Array
from hiermc.lisa import kernels
from hiermc.lisa.binaries import AU, LIGHT, SUN_GM, Binaries
from hiermc.lisa.mission import Mission

ORBITAL_RATE = (SUN_GM / AU**3) ** 0.5
DOPPLER = ORBITAL_RATE * AU / LIGHT
"""The largest relative shift of frequency that the orbit makes."""


def orbit_table(times: Array, gains: Array) -> Array:
    """Rows: the time, the triangle's centre (x, y), spacecraft 1 and 2 from it in arm lengths, and a gain."""
    angle = ORBITAL_RATE * times
    rows = [times, AU / LIGHT * np.cos(angle), AU / LIGHT * np.sin(angle)]
    for place in (0, 2 * np.pi / 3):
        x, y = np.cos(2 * angle - place) - 3 * np.cos(place), np.sin(2 * angle - place) - 3 * np.sin(place)
        rows += [x / (4 * 3**0.5), y / (4 * 3**0.5), -np.cos(angle - place) / 2]
    return np.array([*rows, gains])


class Products(NamedTuple):
    """All that ln L needs at fixed frequency, chirp and direction: y_a = <B_a, D> and G_ab = <B_a, B_b>."""

    on_plus: Array
    on_cross: Array
    plus_plus: Array
    cross_cross: Array
    plus_cross: Array

    @property
    def best_polarisations(self) -> Array:
        """G⁻¹ y."""
        plus = self.cross_cross * self.on_plus - self.plus_cross * self.on_cross
        cross = self.plus_plus * self.on_cross - self.plus_cross.conj() * self.on_plus
        return np.array([plus, cross]) / (self.plus_plus * self.cross_cross - np.abs(self.plus_cross) ** 2)

    def gain(self, polarisations: Array) -> Array:
        """ln L + <D, D>/2 = Re(cᴴ y) - cᴴ G c / 2. At the best polarisations it is the F statistic."""
        plus, cross = polarisations
        on_plus = self.on_plus - self.plus_plus * plus / 2 - self.plus_cross * cross
        return (plus.conj() * on_plus + cross.conj() * (self.on_cross - self.cross_cross * cross / 2)).real


@dataclass(frozen=True)
class Detector:
    """A mission tuned to each source's reference frequency, which is the heterodyne's and fixes the noise PSD."""

    mission: Mission
    reference: Array
    orbit: Array
    mixes: Array
    """Each channel as a sum of X, Y and Z, over the root of its PSD: (source, channel, 3)."""

    @classmethod
    def tuned(cls, mission: Mission, reference: Array) -> Self:
        times, weights = mission.nodes
        mixes = mission.mixes / np.sqrt(mission.psd(reference)).T[..., None]
        return cls(mission, reference, orbit_table(times, np.sqrt(weights)), np.ascontiguousarray(mixes))

    @classmethod
    def in_strain(cls, mission: Mission, reference: Array, times: Array) -> Self:
        """One whose signals are the envelopes themselves, at any times."""
        mixes = np.tile(mission.mixes, (len(reference), 1, 1))
        return cls(mission, reference, orbit_table(times, np.ones(len(times))), mixes)

    def take(self, rows: Array | slice) -> Self:
        return type(self)(self.mission, self.reference[rows], self.orbit, np.ascontiguousarray(self.mixes[rows]))

    def bases(self, binaries: Binaries) -> Array:
        """B_plus and B_cross, (source, polarisation, channel, node)."""
        out = np.empty((len(self.reference), 2, self.mixes.shape[1], self.orbit.shape[1]), complex)
        waves = self._waves(binaries.frequency, binaries.chirp_rate, binaries.direction)
        kernels.bases(self.orbit, self.mission.arm_length / LIGHT, waves, self.mixes, out)
        return out

    def carrier(self, binaries: Binaries) -> Array:
        """exp(iΘ), the fast part of the bases: (source, node)."""
        out = np.empty((len(self.reference), self.orbit.shape[1]), complex)
        kernels.carriers(self.orbit, self._waves(binaries.frequency, binaries.chirp_rate, binaries.direction), out)
        return out

    def signal(self, binaries: Binaries, bases: Array | None = None) -> Array:
        """`bases` saves computing them again for a binary that differs only in distance and orientation."""
        return np.einsum("pn,npcj->ncj", binaries.polarisations, self.bases(binaries) if bases is None else bases)

    def snr(self, binaries: Binaries) -> Array:
        return np.linalg.norm(self.signal(binaries), axis=(1, 2))

    def products(self, frequency: Array, chirp_rate: Array, direction: Array, data: Array) -> Products:
        """For templates shaped (..., source), against data from `packed`."""
        waves = self._waves(frequency, chirp_rate, direction).reshape(6, -1, len(self.reference))
        sums = np.zeros((8, *waves.shape[1:]))
        kernels.products(self.orbit, self.mission.arm_length / LIGHT, waves, _paired(self.mixes), data, sums)
        sums = sums.reshape(8, *frequency.shape)
        return Products(sums[0] + 1j * sums[1], sums[2] + 1j * sums[3], sums[4], sums[5], sums[6] + 1j * sums[7])

    def _waves(self, frequency: Array, chirp_rate: Array, direction: Array) -> Array:
        return np.array([frequency, frequency - self.reference, chirp_rate, *direction], float)


def packed(data: Array) -> Array:
    """Whitened data as the compiled loop reads them."""
    return _paired(np.stack([data.real, data.imag], 2))


def _paired(channels: Array) -> Array:
    """With a silent channel added, if that makes their number even."""
    return np.concatenate([channels, 0 * channels[:, :1]], 1) if channels.shape[1] % 2 else channels
