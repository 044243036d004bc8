"""Measurements that are not plain Gaussians: asymmetric errors, limits, and errors that depend on the true values.

With d = y(x) + offset - value, and s the error on d's side (`below` for d < 0, else `above`):

    a detection   L = 2 / (√(2π) (below + above)) · exp(-d² / (2 s²))
    `<`           L = the integral of that from d to ∞, which is Φ(-d / s) for equal errors
    `>`           L = the integral from -∞ to d
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from hiermc.arrays import Array, Values
from hiermc.catalogue import TEXT, Catalogue
from hiermc.likelihoods.base import Axis, Index
from hiermc.slots import Computed, Name, Slot

SIDES = {"": 0, "=": 0, "<": -1, "<=": -1, "≤": -1, ">": 1, ">=": 1, "≥": 1}
_STAND_IN, _SIDE = " stand-in", " side"
"""Columns of our own. No user's name starts with a space."""


@dataclass(frozen=True)
class Shape:
    """The likelihood of one parameter. Its Axis then only sets the origin and unit of the residuals."""

    below: Slot
    above: Slot
    offset: Slot
    true: frozenset[str]
    """The source parameters that these slots read."""
    side: Array
    """For each source, -1 for `<`, 1 for `>` and 0 for a detection."""
    sharp: Array
    """Whether its errors are always 0: a hard limit, or an exact value."""

    def take(self, index: Index) -> Self:
        return replace(self, side=self.side[index], sharp=self.sharp[index])

    def ruled(self, axis: Axis) -> Axis:
        """`axis` with a unit that is positive but for exact values. Its columns stand in for true values."""
        values = axis.centre / axis.gain
        typical = np.std(values) or np.abs(values[0]) or 1.0
        own = {_STAND_IN: np.where(self.sharp & (self.side == 0), 0, typical), _SIDE: self.side}
        unit = Computed(_unit, (self.below, self.above, Name(_STAND_IN), Name(_SIDE)))
        return replace(axis, error=unit, offset=Computed(_origin, (self.offset,)), columns=axis.columns | own)

    def weigh(self, axis: Axis, residual: Array, values: Values) -> tuple[Array, Array]:
        """The pull d / s, and what ln(L · unit) has beyond the standard normal density of that pull."""
        true = {**axis.columns, **values}
        seen = {**values, **axis.columns}
        unit = axis.error(seen)
        gap = unit * residual + (self.offset(true) - axis.offset(seen))
        below = self.below(true)
        above = below if self.above is self.below else self.above(true)
        pull = gap / (below if above is below else np.where(gap < 0, below, above))
        excess = np.log(2 * unit / np.where(np.minimum(below, above) >= 0, below + above, np.nan))
        if len(limits := np.flatnonzero(self.side)):
            pull, excess = (np.array(part) for part in np.broadcast_arrays(pull, excess))
            gap, low, high, scale = (np.broadcast_to(a, pull.shape)[..., limits] for a in (gap, below, above, unit))
            upper = self.side[limits] < 0
            inside = _log_chance(gap * self.side[limits], np.where(upper, low, high), np.where(upper, high, low))
            pull[..., limits], excess[..., limits] = 0, inside + np.log(scale * np.sqrt(2 * np.pi))
        if (exact := self.sharp & (self.side == 0)).any():  # its residual is a spare standard normal
            pull, excess = np.where(exact, residual, pull), np.where(exact, 0, excess)
        return pull, excess


def _unit(below: Array, above: Array, stand_in: Array, side: Array) -> Array:
    mean = (below + above) / 2
    return np.where((mean > 0) & (mean < np.inf) & (side == 0), mean, stand_in)


def _origin(offset: Array) -> Array:
    return np.where(np.isfinite(offset), offset, 0)


def _log_chance(depth: Array, inner: Array, outer: Array) -> Array:
    """ln L of a limit, `depth` inside the side that it allows, given the errors towards that side and away from it."""
    total, width = inner + outer, np.where(depth > 0, inner, outer)
    log_tail = np.log(2 * width / total) + log_ndtr(-np.abs(depth) / width)
    return np.where(
        total == 0, np.log(depth >= 0, dtype=float), np.where(depth > 0, np.log1p(-np.exp(log_tail)), log_tail)
    )


def draw_gaps(scores: Array, below: Array, above: Array) -> Array:
    """Values of d, from standard normal scores."""
    share, total = ndtr(scores), below + above
    lower, upper = below * ndtri(share * total / (2 * below)), -above * ndtri((1 - share) * total / (2 * above))
    return np.where(total == 0, 0, np.where(share * total < below, lower, upper))


def read_sides(catalogue: Catalogue, column: str) -> Array:
    marks = catalogue.texts(column)
    catalogue.require(np.isin(marks, np.array([*SIDES], TEXT)), column, "is not <, > or empty")
    return np.array([SIDES[mark] for mark in marks], float)
