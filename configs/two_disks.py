"""A thin and a thick exponential disk, seen from the Sun. Lengths are in kpc and angles in radians."""

import numpy as np

SUN = 8.2


class TwoDisks:
    min, max = (0, -np.pi, -np.pi / 2), (np.inf, np.pi, np.pi / 2)
    normalised = True

    def density(self, distance, l, b, radius, thin, thick, thick_share):
        in_plane, z = distance * np.cos(b), np.abs(distance * np.sin(b))
        u = np.hypot(in_plane * np.cos(l) - SUN, in_plane * np.sin(l))
        vertical = (1 - thick_share) * np.exp(-z / thin) / thin + thick_share * np.exp(-z / thick) / thick
        return np.exp(-u / radius) / (4 * np.pi * radius**2) * vertical * distance * in_plane  # dV = d² cos b

    def draw(self, rng, shape, radius, thin, thick, thick_share):
        u, azimuth = radius * rng.gamma(2, size=shape), rng.uniform(0, 2 * np.pi, shape)
        x, y = SUN + u * np.cos(azimuth), u * np.sin(azimuth)
        z = np.where(rng.random(shape) < thick_share, thick, thin) * rng.laplace(size=shape)
        return np.sqrt(x**2 + y**2 + z**2), np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
