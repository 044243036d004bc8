"""The full likelihood, ln L = -<D - h, D - h> / (2 level²), over all eight parameters of every binary."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from hiermc.arrays import Array, Values, by_source, lower_times, of_sources
from hiermc.likelihoods.base import Index, Observations, Rows
from hiermc.likelihoods.lisa.amplitudes import circular, place_amplitudes
from hiermc.lisa import fisher
from hiermc.lisa.binaries import Binaries, chirp_mass, sky_frame, strain_at_one_kpc
from hiermc.lisa.response import DOPPLER, Detector, packed
from hiermc.measurement import Measurement

PARAMETERS = ("distance", "l", "b", "chirp_mass", "frequency")
ORIENTATION = ("cos_inclination", "polarisation", "phase")
_SHAPE = [0, 1, 3, 4]
"""The parameters that shape the bases: frequency, chirp mass, l and b."""


@dataclass(frozen=True)
class FullObservations(Observations):
    """The first four residuals move the frequency, df/dt and direction, in which ln L is nearly a parabola. The other
    four give the amplitudes.
    """

    detector: Detector
    data: Array
    anchor: Binaries
    """Where the nodes are valid: each source's injected or best-fitting parameters."""
    frame: Array
    centre: Array
    root: Array
    """From residuals to the changes of frequency, df/dt and two tangent coordinates on the sky."""
    power: Array
    """<D, D>."""
    level: Array
    """The noise level, or a guess at it if it is the hyper-parameter `free_level`."""
    free_level: str | None
    seen: dict[str, Measurement]
    notes: tuple[str, ...] = ()
    cost: float = 70
    axes: dict = field(default_factory=dict)
    parameters: tuple[str, ...] = PARAMETERS + ORIENTATION

    @classmethod
    def around(cls, detector: Detector, data: Array, anchor: Binaries, level: Array, *described: Any) -> Self:
        """`described` are the fields from `free_level` on."""
        runs = [slice(start, start + 1024) for start in range(0, len(data), 1024)]
        parts = [_parabola(detector.take(run), data[run], anchor.take(run), level[run]) for run in runs]
        centre, root = (by_source(np.concatenate(pieces)) for pieces in zip(*parts, strict=True))
        power = np.square(np.abs(data)).sum((1, 2))
        frame = sky_frame(anchor.l, anchor.b)
        return cls(detector, packed(data), anchor, frame, centre, root, power, level, *described)

    @property
    def spread(self) -> Array:  # type: ignore[override]
        return np.broadcast_to(np.eye(8)[..., None], (8, 8, len(self.power)))

    @property
    def needs(self) -> frozenset[str]:  # type: ignore[override]
        return frozenset()

    def take(self, index: Index) -> Self:
        by_last_axis: dict[str, Any] = {
            name: of_sources(getattr(self, name), index) for name in ("frame", "centre", "root", "power", "level")
        }
        detector, anchor = self.detector.take(index), self.anchor.take(index)
        return replace(self, detector=detector, data=self.data[index], anchor=anchor, seen={}, **by_last_axis)

    def points(self, residuals: Rows, hypers: Values) -> tuple[dict[str, Array], Array]:
        anchor, rows = self.anchor, np.asarray(residuals, float)
        shift, spin_up, east, north = (
            a + b for a, b in zip(self.centre, lower_times(self.root, rows[:4]), strict=True)
        )
        frequency, rate = anchor.frequency + shift, anchor.chirp_rate + spin_up
        inward = (1 + east * east + north * north) ** -0.5
        towards, along_l, along_b = self.frame[:, :, None, None]
        direction = (towards + east * along_l + north * along_b) * inward
        products = self.detector.products(frequency, rate, direction, self.data)
        right, left, gain, log_volume = place_amplitudes(products, rows[4:], self.level)

        root_right, root_left = np.sqrt(np.abs(right)), np.sqrt(np.abs(left))
        strain = np.square(root_right + root_left) / 4
        forward, up = np.cos(anchor.b) - north * np.sin(anchor.b), np.sin(anchor.b) + north * np.cos(anchor.b)
        in_plane = np.sqrt(forward * forward + east * east)
        # Angles are unwrapped about the anchor's. (polarisation + π/2, phase + π) is the same signal.
        turn_right, turn_left = (
            np.angle(new * old.conj()) for new, old in zip((right, left), circular(*anchor.polarisations), strict=True)
        )
        points = {
            "distance": strain_at_one_kpc(frequency, rate) / strain,
            "l": anchor.l + np.arctan2(east, forward),
            "b": np.arctan2(up, in_plane),
            "chirp_mass": chirp_mass(frequency, rate),
            "frequency": frequency,
            "cos_inclination": (root_right - root_left) / (root_right + root_left),
            "polarisation": anchor.polarisation + (turn_right - turn_left) / 4,
            "phase": anchor.phase - (turn_right + turn_left) / 2,
            "misfit": self.power / 2 - gain,
        }
        # dM = 3M/(5 fdot) dfdot, dd = d/h0 dh0, and dl db = inward² / in_plane d(east) d(north)
        stretch = 0.6 * points["chirp_mass"] / rate * points["distance"] / strain * inward * inward / in_plane
        log_weight = np.log(stretch * np.diagonal(self.root).prod(1)) + log_volume
        log_weight += self._samples - points["misfit"] / self.level**2

        drift = np.maximum(np.abs(shift), np.abs(shift + spin_up * self.detector.mission.duration))
        doppler = frequency * DOPPLER * np.hypot(*(direction[:2] - towards[:2]))
        log_weight[~((drift + doppler < self.detector.mission.window) & (log_weight < np.inf))] = -np.inf
        precision = residuals[0].dtype
        return {name: x.astype(precision, copy=False) for name, x in points.items()}, log_weight.astype(precision)

    @property
    def reweighs(self) -> bool:  # type: ignore[override]
        return self.free_level is not None

    def log_reweight(self, values: Values) -> Array:
        level, misfit = values[str(self.free_level)], values["misfit"]
        change, normalisation = self.level**-2 - level**-2, 2 * self._samples * np.log(self.level / level)
        return misfit * change.astype(misfit.dtype) + normalisation.astype(misfit.dtype)

    def measurements(self, hypers: Values) -> dict[str, Measurement]:
        return self.seen

    def log_constant(self) -> float:
        return -self._samples * float((1 + np.log(2 * np.pi * self.level**2)).sum())

    def content(self) -> Iterator[Array]:
        # Data are rebuilt or projected on each machine, and differ there in their last bits.
        yield from (np.round(self.anchor.frequency * self.detector.mission.duration, 2), np.round(self.power, 1))

    @property
    def _samples(self) -> int:
        """The complex numbers in one source's data."""
        return len(self.detector.mission.channels) * self.data.shape[-1]


def _parabola(detector: Detector, data: Array, anchor: Binaries, level: Array) -> tuple[Array, Array]:
    """The peak and Cholesky factor of the likelihood in the first four coordinates, to first order."""
    information, score = fisher.linearised(detector, data, anchor)
    # Loose limits keep the parabola of a faint source within reach of its posterior.
    one, cos_b = np.ones(len(data)), np.cos(anchor.b)
    limits = [detector.mission.window / 3 * one, anchor.chirp_mass / 2, anchor.inverse_distance, 0.2 / cos_b, 0.2 * one]
    prior = fisher.ORIENTATION_PRIOR + np.pad(np.array(limits).T ** -2, ((0, 0), (0, 3)))
    covariance = fisher.covariance(information / level[:, None, None] ** 2, prior)
    scale = np.array([one, 5 / 3 * anchor.chirp_rate / anchor.chirp_mass, cos_b, one]).T
    peak = np.einsum("npq,nq->np", covariance[:, _SHAPE], score) * scale / level[:, None] ** 2
    peak *= np.minimum(1, 0.7 * anchor.chirp_rate / np.maximum(-peak[:, 1], 1e-300))[:, None]  # df/dt stays positive
    return peak, np.linalg.cholesky(covariance[:, _SHAPE][:, :, _SHAPE]) * scale[..., None]
