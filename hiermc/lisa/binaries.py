"""A binary's eight parameters, and the wave that they make at the barycentre."""

from typing import NamedTuple

import numpy as np

from hiermc.arrays import Array, Values

LIGHT = 299792458.0
SUN_GM = 1.32712440018e20
SUN_SECONDS = SUN_GM / LIGHT**3
AU = 1.495978707e11
KPC = 3.0856775814913673e19
YEAR = 31557600.0
TO_ECLIPTIC = np.array(
    [
        [-0.054875634866, 0.494109528860, -0.867666086800],
        [-0.993821352390, -0.110990972040, -0.000351655147],
        [-0.096476858538, 0.862285786510, 0.497147300250],
    ]
)
"""Rotates a galactic unit vector into the J2000 ecliptic frame."""
_CHIRP = 96 / 5 * np.pi ** (8 / 3) * SUN_SECONDS ** (5 / 3)


class Binaries(NamedTuple):
    """In Hz at the start of the data, solar masses, 1/kpc and radians. `polarisation` is in the ecliptic basis."""

    frequency: Array
    chirp_mass: Array
    inverse_distance: Array
    l: Array
    b: Array
    cos_inclination: Array
    polarisation: Array
    phase: Array

    @classmethod
    def named(cls, values: Values) -> "Binaries":
        """From parameters as a job names them, with `distance`."""
        return cls(*(1 / values["distance"] if name == "inverse_distance" else values[name] for name in cls._fields))

    def take(self, rows: Array | slice) -> "Binaries":
        return Binaries(*(column[rows] for column in self))

    @property
    def chirp_rate(self) -> Array:
        """df/dt = (96/5) π^(8/3) (G M/c³)^(5/3) f^(11/3)."""
        return _CHIRP * self.chirp_mass ** (5 / 3) * self.frequency ** (11 / 3)

    @property
    def amplitude(self) -> Array:
        return strain_at_one_kpc(self.frequency, self.chirp_rate) * self.inverse_distance

    @property
    def direction(self) -> Array:
        return sky_frame(self.l, self.b)[0]

    @property
    def polarisations(self) -> Array:
        """The complex amplitudes (c_plus, c_cross)."""
        wave = self.amplitude * np.exp(-1j * self.phase)
        plus, cross = -wave * (1 + self.cos_inclination**2), 2j * wave * self.cos_inclination
        cos, sin = np.cos(2 * self.polarisation), np.sin(2 * self.polarisation)
        return np.array([plus * cos - cross * sin, plus * sin + cross * cos])

    def polarised(self, polarisations: Array) -> "Binaries":
        """These binaries at the distance and orientation that give these complex amplitudes."""
        plus, cross = polarisations
        right, left = np.sqrt(-plus - 1j * cross), np.sqrt(-plus + 1j * cross)
        total = np.abs(right) + np.abs(left)
        return self._replace(
            inverse_distance=total**2 / 4 / strain_at_one_kpc(self.frequency, self.chirp_rate),
            cos_inclination=(np.abs(right) - np.abs(left)) / total,
            polarisation=(np.angle(right) - np.angle(left)) / 2 % np.pi,
            phase=-(np.angle(right) + np.angle(left)) % (2 * np.pi),
        )

    def facing(self, direction: Array) -> "Binaries":
        """These binaries along ecliptic vectors of any length, with each l on the turn nearest its old value."""
        x, y, z = np.tensordot(TO_ECLIPTIC.T, direction, 1)
        turn = np.angle((x + 1j * y) * np.exp(-1j * self.l))
        return self._replace(l=self.l + turn, b=np.arctan2(z, np.hypot(x, y)))


def isotropic(count: int, rng: np.random.Generator) -> dict[str, Array]:
    """Random orientations. A binary's does not depend on how many follow it."""
    angles = rng.random((count, 3)) * [2, np.pi, 2 * np.pi] - [1, 0, 0]
    return dict(zip(Binaries._fields[-3:], angles.T, strict=True))


def chirp_mass(frequency: Array, chirp_rate: Array) -> Array:
    return (chirp_rate / _CHIRP) ** 0.6 * frequency**-2.2


def strain_at_one_kpc(frequency: Array, chirp_rate: Array) -> Array:
    """h0 = 2 (G M/c³)^(5/3) (π f)^(2/3) c / d, with the mass written through df/dt."""
    return 5 * LIGHT / (48 * np.pi**2 * KPC) * chirp_rate / (frequency * frequency * frequency)


def sky_frame(l: Array, b: Array) -> Array:
    """Ecliptic unit vectors towards (l, b), and along growing l and b there: (vector, component, source)."""
    cos_l, sin_l, cos_b, sin_b = np.cos(l), np.sin(l), np.cos(b), np.sin(b)
    frame = [[cos_b * cos_l, cos_b * sin_l, sin_b], [-sin_l, cos_l, 0 * l], [-sin_b * cos_l, -sin_b * sin_l, cos_b]]
    return np.einsum("ij,vj...->vi...", TO_ECLIPTIC, frame)
