"""Distances and volumes in flat ΛCDM without radiation, where E(z) = √(Ωm (1+z)³ + 1 − Ωm) and d_H = c/H0."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hiermc.arrays import Array, numerical

LIGHT_SPEED = 299_792.458  # km/s
CELLS = 16_384
"""Linear interpolation in a table of this many cells gives distances to 1e-9."""
NEWTON_STEPS = 6


@dataclass(frozen=True)
class Cosmology:
    """H0 in km/s/Mpc, and Ωm. Results are float64, and NaN for a negative redshift or distance."""

    hubble_constant: float
    matter_density: float

    @numerical
    def comoving_distance(self, z: ArrayLike) -> Array:
        """d_C = d_H ∫₀ᶻ dz'/E, in Mpc."""
        z = np.asarray(z, float)
        depth = z / (1 + z + np.sqrt(1 + z))  # 1 − (1+z)^(−1/2), without the cancellation
        place = np.where(z >= 0, depth * CELLS, np.nan)
        cell = place.astype(np.intp)
        level, rise = self._distance_per_depth
        return depth * (level.take(cell, mode="clip") + (place - cell) * rise.take(cell, mode="clip"))

    def luminosity_distance(self, z: ArrayLike) -> Array:
        """d_L = (1+z) d_C, in Mpc."""
        return np.add(1, z, dtype=float) * self.comoving_distance(z)

    def distance_slope(self, z: ArrayLike) -> Array:
        """dd_L/dz = d_C + (1+z) d_H/E, in Mpc."""
        return self.comoving_distance(z) + np.add(1, z, dtype=float) * self._hubble_distance(z)

    def volume_slope(self, z: ArrayLike) -> Array:
        """dV_c/dz = 4π d_C² d_H/E over the whole sky, in Gpc³."""
        return 4e-9 * np.pi * self.comoving_distance(z) ** 2 * self._hubble_distance(z)

    def redshift(self, luminosity_distance: ArrayLike) -> Array:
        """The z at which d_L has this value in Mpc, by Newton's method. d_L is convex, and Hubble's law overshoots."""
        distance = np.asarray(luminosity_distance, float)
        z = distance / self._hubble_distance(0.0)
        for _ in range(NEWTON_STEPS):
            z = z - (self.luminosity_distance(z) - distance) / self.distance_slope(z)
        return z

    @numerical
    def _hubble_distance(self, z: ArrayLike) -> Array:
        """d_H/E, in Mpc."""
        stretch = np.add(1, z, dtype=float)
        expansion = np.sqrt(1 + self.matter_density * (stretch * stretch * stretch - 1))
        return LIGHT_SPEED / self.hubble_constant / expansion

    @cached_property
    def _distance_per_depth(self) -> tuple[Array, Array]:
        """d_C/t on an even grid of the depth t = 1 − (1+z)^(−1/2), and its differences.

        In t, which spans all redshifts, d_C = 2 d_H ∫ dt / √(Ωm + (1 − Ωm)(1 − t)⁶). The sum is Simpson's rule.
        """
        depth = np.linspace(0, 1, 2 * CELLS + 1)
        rate = 2 * self._hubble_distance(0.0) / np.sqrt(1 + (1 - self.matter_density) * ((1 - depth) ** 6 - 1))
        means = np.cumsum(rate[:-1:2] + 4 * rate[1::2] + rate[2::2]) / (6 * np.arange(1, CELLS + 1))
        level = np.append(rate[0], means)
        return level, np.diff(level)


COSMOLOGIES = {"Planck15": Cosmology(67.74, 0.3075), "Planck15_LAL": Cosmology(67.90, 0.3065)}
