"""The population's marginal densities as tables, so that plots need no model.

A factor of one parameter that depends only on hyper-parameters is its own marginal, and a mass model knows its two.
For any other parameter, sources are drawn under all the posterior draws together and smoothed, and then reweighted to
each draw. All curves thus share their noise, and the band between them shows only the posterior's width.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from hiermc.arrays import Array, Values, evenly, scaled_exp
from hiermc.chain.record import Curve
from hiermc.populations import MultivariateNormal, Product
from hiermc.populations.base import Branch, Distribution, Factor
from hiermc.populations.redshift import RedshiftModel
from hiermc.populations.spectrum import Masses

CURVES, EXACT_CURVES = 64, 400
"""Exact curves cost little, and more of them smooth the edges of a wide band."""
GRID_POINTS = 240
DRAWN_SOURCES = 32_000
"""For each branch of the population. They set the grid, and the common shape of curves that are not exact."""
REWEIGHTED_SOURCES = 4800
"""Fewer, since each costs a density for each curve."""
LEVELS = ndtr(np.linspace(-3.1, 3.1, 63))
"""The quantiles of each branch that the grid follows. Beyond them lies 0.1% on each side."""
SMOOTHING = 3.5
"""The kernel's sd, in grid points, so that it narrows where the grid does."""


def tabulate(population: Distribution, hypers: Values, columns: Values, seed: int) -> dict[str, Curve]:
    """Each source parameter's marginal density, for some of the posterior draws in `hypers`.

    `hypers` are (draw,) arrays or fixed numbers. The density is averaged over the catalogue's `columns`.
    """
    sizes = [np.size(draws) for draws in hypers.values()]
    if 0 in sizes:
        return {}
    count, rng = max(sizes, default=1), np.random.default_rng(seed)
    branches = _uncorrelated(population).branches()
    exact = all(len(_exact_marginals(branch, hypers)) == len(population.of) for branch in branches)
    chosen = evenly(count, EXACT_CURVES if exact else CURVES)
    rows = {name: np.broadcast_to(draws, count)[chosen, None].astype(float) for name, draws in hypers.items()}
    with np.errstate(all="ignore"):  # A prior-wide component may overflow; such points fall off the grid.
        terms = [_Term(branch, rows, columns, len(chosen), rng) for branch in branches]
        grids = {name: _grid([each for term in terms for each in term.spread(name)]) for name in population.of}
        return {
            name: Curve(grid, np.sum([term.density(name, grid) for term in terms], axis=0))
            for name, grid in grids.items()
            if len(grid) > 2
        }


def _uncorrelated(population: Distribution) -> Distribution:
    """A population with the same marginals, without the correlations that no other factor depends on."""
    factors = population.factors if type(population) is Product else (population,)
    read = frozenset().union(*(factor.needs for factor in factors))
    pieces = (f.marginals() if isinstance(f, MultivariateNormal) and read.isdisjoint(f.of) else [f] for f in factors)
    return Product([factor for piece in pieces for factor in piece])


def _exact_marginals(branch: Branch, hypers: Values) -> dict[str, Factor]:
    if any(branch.log_weight.names.intersection(factor.of) for factor in branch.factors):
        return {}
    known = (factor for factor in branch.factors if len(factor.of) == 1 or isinstance(factor, Masses))
    return {name: factor for factor in known if factor.needs <= hypers.keys() for name in factor.of}


class _Term:
    """One branch's part in the marginal densities. `rows` are the hyper-parameters, each (curve, 1)."""

    def __init__(self, branch: Branch, rows: Values, columns: Values, curves: int, rng: np.random.Generator) -> None:
        self.branch, self.rows, self.curves = branch, rows, curves
        shape = curves, DRAWN_SOURCES // curves
        self.points = {}
        if columns:
            sources = rng.integers(min(map(len, columns.values())), size=shape)
            self.points = {name: column[sources] for name, column in columns.items() if name not in rows}
        for factor in branch.factors:
            self.points |= factor.draw({**self.points, **rows}, shape, rng)
        self.few = {
            name: drawn[:, : REWEIGHTED_SOURCES // curves].reshape(1, -1) for name, drawn in self.points.items()
        }
        self.weight = np.exp(branch.log_weight({**self.few, **rows})) * np.ones((curves, 1))
        self.exact = _exact_marginals(branch, rows)

    def spread(self, name: str) -> list[Array]:
        """Samples that the grid should follow. Heavy and nearby mergers are rare, but they are those that are seen."""
        factor = self.exact.get(name)
        if isinstance(factor, Masses | RedshiftModel) and name == factor.of[0]:
            low, high = factor.bounds(self.rows)[name]
            return [self.points[name], np.linspace(low.min(), high.max(), DRAWN_SOURCES)]
        return [self.points[name]]

    def density(self, name: str, grid: Array) -> Array:
        """(curve, grid point), the branch's weight included."""
        if factor := self.exact.get(name):
            if isinstance(factor, Masses):
                density = factor.marginal(name, grid[None], self.rows)
            else:
                density = np.exp(factor.log_density({**self.rows, name: grid[None]}))
            return self.weight.mean(1, keepdims=True) * np.nan_to_num(density, posinf=0)
        edges = np.r_[grid[0], (grid[1:] + grid[:-1]) / 2, grid[-1]]
        places, widths = np.arange(len(grid)), np.diff(edges)
        kernel = np.exp(-0.5 * ((places[:, None] - places) / SMOOTHING) ** 2)
        # Smoothed counts over those that the last estimate predicts: the first pass loses nothing at an edge, and
        # the second restores the peaks that the first flattened.
        shares, shape = np.histogram(self.points[name], edges)[0] @ kernel / self.points[name].size, np.ones(len(grid))
        for _ in range(2):
            shape *= np.nan_to_num(shares / ((shape * widths) @ kernel))

        cells = np.searchsorted(edges, self.few[name][0])
        sums = [np.bincount(cells, weights, len(edges) + 1)[1:-1] for weights in (None, *self.importance)] @ kernel
        return shape * np.where(sums[0] > 0, sums[1:] / sums[0], self.weight.mean(1, keepdims=True))

    @cached_property
    def importance(self) -> Array:
        """(curve, source): the weight times p(x | H) over its mean across the curves, from which x was drawn."""
        others = [factor for factor in self.branch.factors if factor.of[0] not in self.exact]
        needed = frozenset().union(*(factor.needs | set(factor.of) for factor in others))
        log_density = np.zeros((self.curves, 1))
        for factor in self.branch.factors:
            if not needed.isdisjoint(factor.of):
                log_density = log_density + factor.log_density({**self.few, **self.rows})
        density = scaled_exp(log_density, 0)[0]
        return self.weight * np.nan_to_num(density / density.mean(0), nan=1)


def _grid(samples: Sequence[Array]) -> Array:
    """An equal share of the points for each branch, whatever its width: half by normal score, half evenly spaced."""
    finite = [np.sort(sample[np.isfinite(sample)]) for sample in samples]
    knots = [ordered[(LEVELS * len(ordered)).astype(int)] for ordered in finite if ordered.size]
    if not knots:
        return np.empty(0)
    places = np.unique(knots)
    progress = sum(
        np.interp(places, own, np.linspace(0, 1, len(own))) + np.interp(places, own[[0, -1]], [0, 1]) for own in knots
    )
    return np.unique(np.interp(np.linspace(0, 2 * len(knots), GRID_POINTS), progress, places))
