"""A one-dimensional density as it is measured: weighted by selection, then convolved with the error by quadrature."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicHermiteSpline, CubicSpline, PchipInterpolator
from scipy.special import ndtr

from hiermc.arrays import Array, Ranges, Values, log_normal, log_sum_exp, numerical
from hiermc.comparison.quantities import Noise, Volume
from hiermc.errors import Key
from hiermc.populations.base import Distribution, Factor, Prepared
from hiermc.slots import Slot

SCORES = np.linspace(-7, 7, 113)
GAUSS = 0.5 + np.array([-1, 1]) / np.sqrt(12)
"""The two Gauss-Legendre points of a unit cell."""


class Blurred(Factor):
    """ln p is a spline in the coordinate u in which the error is Gaussian."""

    @numerical
    def __init__(self, true: Distribution, hypers: Values, noise: Noise, volume: Volume | None) -> None:
        self.of, self.coordinate = true.of, noise.coordinate
        (name,) = true.of
        knots = _knots(true, hypers)
        noise.check(name, knots[1:])
        knots = self.coordinate.measure(knots)
        knots = knots[np.isfinite(knots)]
        grid = _grid(knots, noise.sd)
        # Cells follow the population, the error about each grid point, and the gap between them.
        rows = np.broadcast_to(knots, (len(grid), len(knots)))
        bridge = np.linspace(np.median(knots), grid, 48, axis=1)
        edges = np.sort(np.hstack([rows, grid[:, None] + noise.sd * SCORES[::2], bridge]))
        widths = np.diff(edges)[..., None]
        u = edges[:, :-1, None] + widths * GAUSS
        x = {name: self.coordinate.parameter(u)}
        terms = true.log_density({**hypers, **x}) + np.log(self.coordinate.slope(x[name]) * widths)
        terms += log_normal((u - grid[:, None, None]) / noise.sd) + (np.log(volume(x)) if volume else 0)
        log_density = log_sum_exp(np.where(terms < np.inf, terms, -np.inf).reshape(len(grid), -1), 1)
        grid, log_density = grid[np.isfinite(log_density)], log_density[np.isfinite(log_density)]
        self.spline = _spline(grid, log_density - log_density.max())
        self.fine = np.interp(np.arange(0, len(grid) - 1, 1 / 32), np.arange(len(grid)), grid)
        mass = cumulative_trapezoid(np.exp(self.spline(self.fine)), self.fine, initial=0)
        self.shares, self.log_total = mass / mass[-1], np.log(mass[-1])

    def from_score(self, z: Array, values: Values) -> Array:
        return self.coordinate.parameter(np.interp(ndtr(z), self.shares, self.fine))

    def draw(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> dict[str, Array]:
        return {self.of[0]: self.from_score(rng.standard_normal(shape), values)}

    @numerical
    def prepare(self, points: Values) -> Prepared:
        x = points[self.of[0]]
        u = np.clip(self.coordinate.measure(x), self.fine[0], self.fine[-1])
        log_density = self.spline(u) - self.log_total - np.log(self.coordinate.slope(x))
        return Prepared.constant(np.where(log_density < np.inf, log_density, -np.inf))

    def bounds(self, values: Values) -> dict[str, tuple[Array, Array]]:
        return {self.of[0]: (self.coordinate.parameter(np.asarray(-np.inf)), np.asarray(np.inf))}

    def named(self, *of: str) -> Self:
        return self

    def slots(self) -> Iterator[tuple[Key, Slot]]:
        return iter(())

    def check(self, ranges: Ranges) -> None:
        """The true density has been checked."""


def _spline(grid: Array, log_density: Array) -> CubicHermiteSpline:
    """Smooth near the peak, and monotone far below it, where huge steps would make a smooth spline ring."""
    smooth, monotone = CubicSpline(grid, np.maximum(log_density, -100)), PchipInterpolator(grid, log_density)
    return CubicHermiteSpline(grid, log_density, np.where(log_density > -30, smooth(grid, 1), monotone(grid, 1)))


def _knots(true: Distribution, hypers: Values) -> Array:
    """Quantiles of each component, which crowd at its edges."""
    knots = []
    for branch in true.branches():
        (factor,) = branch.factors
        if hasattr(factor, "from_score"):
            knots.append(factor.from_score(SCORES, hypers))
        else:
            drawn = factor.draw(hypers, (100_000,), np.random.default_rng(0))[true.of[0]]
            knots.append(np.quantile(drawn, ndtr(SCORES)))
    return np.unique(np.concatenate(knots))


def _grid(knots: Array, sd: float) -> Array:
    """Points that resolve the blurred density, and then reach far out for the sake of other models."""
    crowded = knots[np.r_[0, np.flatnonzero(np.diff(knots) < sd), -1]]
    between = np.linspace(knots[:-1], knots[1:], 4, endpoint=False)
    near = np.union1d(crowded[:, None] + sd * np.arange(-8, 9), between)
    kept = [near[0]]
    for point in near:  # nothing is sharper than the error, and a spline rings between points that nearly coincide
        if point - kept[-1] > sd / 4:
            kept.append(point)
    beyond = sd * np.cumsum(1.15 ** np.arange(70))
    return np.concatenate([kept[0] - beyond[::-1], kept, kept[-1] + beyond])
