"""The population's marginal densities as tables, so that plots need no model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from hiermc.arrays import Array, Values
from hiermc.chain.record import Curve
from hiermc.populations.base import Branch, Distribution, Factor

CURVES = 64
GRID_POINTS = 240
POOLED_POINTS = 400
"""Sources drawn for each curve, all independent. Together they set the grid and the curves' common shape."""
COMMON_POINTS = 1000
"""Sources drawn for each curve from the same random numbers. They set how the curves differ."""
LEVELS = ndtr(np.linspace(-3.1, 3.1, 63))
"""The quantiles of each branch that the grid follows. Beyond them lies 0.1% on each side."""
SMOOTHING = 2.0
"""The kernel's sd, in grid points."""


def tabulate(population: Distribution, hypers: Values, columns: Values, seed: int) -> dict[str, Curve]:
    """Each source parameter's marginal density, for up to CURVES of the posterior draws in `hypers`.

    `hypers` are (draw,) arrays or fixed numbers. The density is averaged over the catalogue's `columns`.
    """
    count = max((np.size(draws) for draws in hypers.values() if np.ndim(draws)), default=1)
    if count == 0 or any(np.size(draws) == 0 for draws in hypers.values()):
        return {}
    chosen = np.linspace(0, count - 1, min(count, CURVES)).astype(int)
    rows = {name: np.broadcast_to(draws, count)[chosen, None].astype(float) for name, draws in hypers.items()}
    with np.errstate(all="ignore"):  # A prior-wide component may overflow; such points fall off the grid.
        terms = [_Term.of(branch, rows, columns, len(chosen), seed) for branch in population.branches()]
        grids = {name: _grid([term.pooled.points[name] for term in terms]) for name in population.of}
        return {
            name: Curve(grid, sum((term.density(name, grid, rows) for term in terms), np.zeros(len(grid))))
            for name, grid in grids.items()
            if len(grid) > 2
        }


@dataclass(frozen=True)
class _Sample:
    """Sources drawn from one branch, and the branch's weight at each, all (curve, point)."""

    points: Mapping[str, Array]
    weights: Array

    def smoothed(self, name: str, grid: Array) -> Array:
        """Smoothed mass over smoothed cell width: the kernel narrows where the grid does, and edges lose nothing."""
        edges = np.r_[grid[0], (grid[1:] + grid[:-1]) / 2, grid[-1]]
        curves, size = self.weights.shape
        cells = np.searchsorted(edges, self.points[name]) + (len(edges) + 1) * np.arange(curves)[:, None]
        mass = np.bincount(cells.ravel(), self.weights.ravel(), curves * (len(edges) + 1)).reshape(curves, -1)
        places = np.arange(len(grid))
        kernel = np.exp(-0.5 * ((places[:, None] - places) / SMOOTHING) ** 2)
        return mass[:, 1:-1] @ kernel / (size * np.diff(edges) @ kernel)


@dataclass(frozen=True)
class _Term:
    """One branch's part in the marginal densities."""

    exact: Mapping[str, Factor]
    """The factors that are marginal densities as they stand."""
    pooled: _Sample
    common: _Sample | None

    @classmethod
    def of(cls, branch: Branch, rows: Values, columns: Values, curves: int, seed: int) -> "_Term":
        exact = {
            factor.of[0]: factor
            for factor in branch.factors
            if len(factor.of) == 1 and factor.needs <= rows.keys() and factor.of[0] not in branch.log_weight.names
        }
        pooled = _draw(branch, branch.factors, rows, columns, (curves, POOLED_POINTS), seed)
        others = [factor for factor in branch.factors if factor.of[0] not in exact]
        if not others:
            return cls(exact, pooled, None)
        needed = branch.log_weight.names.union(*(factor.needs | set(factor.of) for factor in others))
        factors = [factor for factor in branch.factors if needed & set(factor.of)]
        singles = [
            _draw(branch, factors, {name: row[[i]] for name, row in rows.items()}, columns, (1, COMMON_POINTS), seed)
            for i in range(curves)
        ]
        points = {name: np.vstack([single.points[name] for single in singles]) for name in singles[0].points}
        return cls(exact, pooled, _Sample(points, np.vstack([single.weights for single in singles])))

    def density(self, name: str, grid: Array, rows: Values) -> Array:
        if name in self.exact or self.common is None:
            density = np.exp(self.exact[name].log_density({**rows, name: grid[None]}))
            return self.pooled.weights.mean(1, keepdims=True) * np.nan_to_num(density, posinf=0)
        # Common random numbers give all curves the same wiggles, which the larger pooled sample then divides out.
        each, shape = self.common.smoothed(name, grid), self.pooled.smoothed(name, grid).mean(0)
        return np.where(each.any(0), each / each.mean(0), 1) * shape


def _draw(
    branch: Branch, factors: Sequence[Factor], rows: Values, columns: Values, shape: tuple[int, int], seed: int
) -> _Sample:
    rng = np.random.default_rng(seed)
    sources = rng.integers(min(map(len, columns.values())), size=shape) if columns else None
    given = {name: column[sources] for name, column in columns.items()} | dict(rows)
    points: dict[str, Array] = {}
    for factor in factors:
        points |= factor.draw(given | points, shape, rng)
    return _Sample(points, np.broadcast_to(np.exp(branch.log_weight(given | points)), shape))


def _grid(samples: Sequence[Array]) -> Array:
    """An equal share of the points for each branch, whatever its width: half by quantile, half evenly spaced."""
    finite = [sample[np.isfinite(sample)] for sample in samples]
    knots = [np.quantile(np.sort(sample), LEVELS) for sample in finite if sample.size]
    if not knots:
        return np.empty(0)
    places = np.unique(knots)
    progress = sum(
        np.interp(places, own, np.linspace(0, 1, len(own))) + np.interp(places, own[[0, -1]], [0, 1]) for own in knots
    )
    return np.unique(np.interp(np.linspace(0, 2 * len(knots), GRID_POINTS), progress, places))
