"""Rank-normalised ESS and R-hat, with each ensemble as one chain.

Walkers of one ensemble share their mistakes, so only ensembles count as independent. Ranks do not depend on the
layout, so they are taken once here, and arviz-stats is given the scores.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hiermc.arrays import Array
from hiermc.loading import import_lightly

MAX_RHAT = 1.01
MIN_STEPS = 10
"""With fewer, the ESS would only count walkers."""
MAX_GROWTH = 1000.0
BLIND_GROWTH = 2.0
"""For a chain whose figures say nothing about the length that it needs."""


@dataclass(frozen=True)
class Mixing:
    """Figures by name. Where they cannot be measured, the ESS is 0 and R-hat is infinite."""

    bulk: Array
    tail: Array
    rhat: Array
    frozen: Array
    """(ensemble, walker, name): whether the value never changed, in a chain that is long enough to tell."""

    def reached(self, ess: float) -> Array:
        """Whether each name has this bulk and tail ESS, a small R-hat, and no frozen walker."""
        return (np.minimum(self.bulk, self.tail) >= ess) & (self.rhat <= MAX_RHAT) & ~self.frozen.any((0, 1))

    def growth(self, ess: float) -> float:
        """The factor on the chain's length at which all names should pass: ESS ∝ steps, R-hat² − 1 ∝ 1 / steps."""
        with np.errstate(divide="ignore"):
            factors = np.maximum(ess / np.minimum(self.bulk, self.tail), (self.rhat**2 - 1) / (MAX_RHAT**2 - 1))
        factors = np.where(np.isfinite(factors), factors, BLIND_GROWTH)
        factors = np.where(self.frozen.any((0, 1)), np.maximum(factors, BLIND_GROWTH), factors)
        return float(min(factors.max(initial=0), MAX_GROWTH))


def mixing(draws: Array) -> Mixing:
    """Bulk ESS, tail ESS and R-hat of each name."""
    bulk, tail, rhat = np.zeros(draws.shape[-1]), np.zeros(draws.shape[-1]), np.full(draws.shape[-1], np.inf)
    for index, column in _measurable(draws).items():
        low, median, high = np.quantile(column, [0.05, 0.5, 0.95])
        scores = _normal_scores(column)
        bulk[index] = _ess(scores)
        tail[index] = min(_ess(column <= low), _ess(column >= high))
        rhat[index] = max(_rhat(scores), _rhat(_normal_scores(np.abs(column - median))))
    frozen = (draws == draws[:, :, :1]).all(2) & (draws.shape[2] >= MIN_STEPS)
    return Mixing(bulk, tail, rhat, frozen)


def bulk_ess(draws: Array) -> Array:
    """The bulk ESS of each name, at a third of the cost of `mixing`."""
    bulk = np.zeros(draws.shape[-1])
    for index, column in _measurable(draws).items():
        bulk[index] = _ess(_normal_scores(column))
    return bulk


def _measurable(draws: Array) -> dict[int, Array]:
    """By index, the (ensemble, walker, step) columns that are long enough, finite, and in which some walker moved."""
    if draws.shape[2] < MIN_STEPS:
        return {}
    columns = enumerate(np.ascontiguousarray(np.moveaxis(draws, -1, 0), float))
    return {index: column for index, column in columns if np.isfinite(column).all() and np.diff(column).any()}


def _normal_scores(column: Array) -> Array:
    """Φ⁻¹((rank − 3/8) / (n + 1/4)). Ties, which every rejected proposal makes, share their mean rank."""
    from scipy.special import ndtri

    _, distinct, repeats = np.unique(column.ravel(), return_inverse=True, return_counts=True)
    ranks = np.cumsum(repeats) - (repeats - 1) / 2
    return ndtri((ranks - 3 / 8) / (column.size + 1 / 4))[distinct].reshape(column.shape)


def _array_stats() -> Any:
    return import_lightly("arviz_stats.base").array_stats


def _ess(column: Array) -> float:
    """With each ensemble's walkers laid end to end, so that the lags follow one walker through time."""
    if column.min() == column.max():  # arviz-stats would count every draw
        return 0.0
    return float(np.nan_to_num(_array_stats().ess(column.reshape(len(column), -1), method="mean")))


def _rhat(column: Array) -> float:
    """The larger of two split R-hats: halving by walker sees walkers that differ, and by step a common drift."""
    layouts = np.stack([layout.reshape(len(column), -1) for layout in (column, column.swapaxes(1, 2))])
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat = float(_array_stats().rhat(layouts, method="split").max())
    return np.inf if np.isnan(rhat) or len(column) < 2 else rhat
