"""The positions of sources in the Galaxy, as seen from the Sun."""

from functools import partial
from typing import ClassVar

import numpy as np

from hiermc.arrays import Array, Values, numerical
from hiermc.populations.arguments import FRACTION, NOT_NEGATIVE, POSITIVE
from hiermc.populations.base import Plausible, Prepared
from hiermc.populations.family import Family
from hiermc.populations.scratch import LOG_ROUNDING, Scratch, as_points, nan_outside

Coordinates = tuple[Array, Array, Array]


class Galaxy(Family):
    """p(distance, l, b) = ρ distance² cos b, where ρ is a Gaussian bulge plus an exponential, sech² disk

    ρ = A exp(−r²/Rb²) / (π^(3/2) Rb³) + (1 − A) exp(−u/Rd) sech²(z/Zd) / (4π Rd² Zd), where r and u are the spherical
    and cylindrical radii about the Galactic centre and z is the height. A is `bulge_fraction`, Rb `bulge_radius`, Rd
    `disk_radius` and Zd `disk_height`. Lengths are in kpc and angles in radians. The density is periodic in l.
    """

    dimension = 3
    domains: ClassVar = {
        "bulge_fraction": FRACTION,
        "bulge_radius": POSITIVE,
        "disk_radius": POSITIVE,
        "disk_height": POSITIVE,
        "sun_distance": NOT_NEGATIVE,
    }
    defaults: ClassVar = {"sun_distance": 8.5}

    @property
    def plausible(self) -> Plausible:
        angle = "angles are in radians; add unit: deg to a column in degrees"
        limits = (0.0, 500.0, "distances are in kpc"), (-7.0, 7.0, angle), (-np.pi / 2, np.pi / 2, angle)
        return dict(zip(self.of, limits, strict=False))

    def bounds(self, values: Values) -> dict[str, tuple[Array, Array]]:
        limits = zip(self.of, (0.0, -np.pi, -np.pi / 2), (np.inf, np.pi, np.pi / 2), strict=True)
        return {name: (np.asarray(low), np.asarray(high)) for name, low, high in limits}

    @numerical
    def draw(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> dict[str, Array]:
        s = self._slot_values(values)
        radius, azimuth = s.disk_radius * rng.gamma(2, size=shape), rng.uniform(0, 2 * np.pi, shape)
        disk = radius * np.cos(azimuth), radius * np.sin(azimuth), s.disk_height * rng.logistic(0, 0.5, shape)
        bulge = s.bulge_radius * rng.normal(0, 0.5**0.5, (3, *shape))
        x, y, z = np.where(rng.random(shape) < s.bulge_fraction, bulge, disk)
        x = self._where_valid(x + s.sun_distance, values)
        in_plane = np.hypot(x, y)
        return dict(zip(self.of, (np.hypot(in_plane, z), np.arctan2(y, x), np.arctan2(z, in_plane)), strict=True))

    @numerical
    def prepare(self, points: Values) -> Prepared:
        distance, l, b = (as_points(points[name]) for name in self.of)
        farthest = np.sqrt(np.finfo(distance.dtype).max) / 4  # squares of lengths stay finite
        outside = Scratch(nan_outside(distance, 0, farthest), owned=True) + nan_outside(b, -np.pi / 2, np.pi / 2)
        distance = (outside + distance).array
        in_plane = (Scratch(b).apply(np.cos) * distance).array
        height = (Scratch(b).apply(np.sin) * distance).apply(np.abs).array
        sideways = ((Scratch(l) * 0.5).apply(np.sin).squared() * in_plane).array
        log_jacobian = (Scratch(distance, owned=True) * in_plane).apply(np.log)

        known = {name: points[name] for name in self.needs if name in points}
        sun = self._slots["sun_distance"]
        position, centred = (in_plane, sideways, height), sun.names <= known.keys()
        varying = partial(self._varying, _centre(position, sun(known)) if centred else position, centred, known)
        if len(known) == len(self.needs):
            return Prepared.constant((log_jacobian + varying({})).settled())
        return Prepared(log_jacobian.settled(), varying)

    @numerical
    def _varying(self, position: Coordinates, centred: bool, known: Values, values: Values) -> Array:
        """ln ρ, by sech² h = exp(−2h) (1 + tanh h)², which needs one tanh, one exp and one log a point."""
        s = self._admitted(self._gathered(known, values, position[0].ndim))
        r_squared, u, height = position if centred else _centre(position, s.sun_distance)
        bulge_peak = np.log(s.bulge_fraction / (np.pi**1.5 * s.bulge_radius**3))
        disk_peak = np.log((1 - s.bulge_fraction) / (4 * np.pi * s.disk_radius**2 * s.disk_height))
        if centred:  # a Sun outside its domain has not yet been noticed
            disk_peak = disk_peak + 0 * s.sun_distance

        h = Scratch(height) * (1 / s.disk_height)
        bulge = Scratch(r_squared) * (-1 / s.bulge_radius**2) + bulge_peak
        disk = Scratch(u) * (-1 / s.disk_radius) + disk_peak - h - h
        # ρ = exp(bulge) + exp(disk) (1 + tanh h)². Take out exp(disk), or more wherever the disk is lost to rounding.
        scale = disk.apply(np.maximum, Scratch(bulge.array) - LOG_ROUNDING)
        ratio = (bulge - scale).apply(np.maximum, -LOG_ROUNDING).apply(np.exp)  # the floor avoids slow subnormals
        return ((ratio + (h.apply(np.tanh) + 1).squared()).apply(np.log) + scale).settled()


def _centre(position: Coordinates, sun_distance: Array) -> Coordinates:
    """r², u and |z| from p = distance cos b, p sin²(l/2) and |z|, by u² = (p − R0)² + 4 R0 p sin²(l/2)."""
    in_plane, sideways, height = position
    u_squared = (Scratch(in_plane) - sun_distance).squared() + Scratch(sideways) * (4 * sun_distance)
    r_squared = Scratch(height).squared() + u_squared
    return r_squared.array, u_squared.apply(np.sqrt).array, height
