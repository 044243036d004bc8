"""The taper at low masses, and the normaliser of the mass ratio that it leaves without a closed form."""

import numpy as np

from hiermc.arrays import Array
from hiermc.populations.scratch import Scratch

CELLS, SPAN = 256, 11.0
STEP = SPAN / CELLS
LOG_GRID = np.linspace(-SPAN, 0, CELLS + 1)
GRID = np.exp(LOG_GRID)
"""The knots of the normaliser, as fractions of the way from mmin to the highest mass."""
DEEPEST = 600.0
"""The table keeps the taper above exp(−DEEPEST), which float64 can still sum."""


def sharpness(delta_m: Array) -> Array:
    """1/delta_m, with a width of 0 replaced by one that no pair of masses can resolve."""
    return 1 / np.maximum(delta_m, 1e-25)


def suppression(excess: Scratch, sharpness: Array) -> Scratch:
    """−ln S = ln(1 + exp(1/x − 1/(1−x))), with x = excess/delta_m kept in [0, 1]. The excess is m − mmin."""
    x = np.asarray((excess * sharpness).array.clip(0, 1))
    falling = (1 - Scratch(x)).apply(np.reciprocal)
    return (Scratch(x, owned=True).apply(np.reciprocal) - falling).apply(np.exp).apply(np.log1p)


class RatioNormaliser:
    """ln G, where G(m1) = ∫ q^beta S(q m1)/S(m1) dq from mmin/m1 to 1. The arguments are (row, 1).

    G is m1^(−beta−1)/S(m1) times one cumulative integral. Against u = ln(m1 − mmin) its log is smooth, and straight
    as m1 → mmin, so a table of lines in u leaves the edge exact.
    """

    def __init__(self, beta: Array, mmin: Array, sharpness: Array, highest: Array, like: Array) -> None:
        """`like` has the shape in which the rows meet the points, and the points' precision."""
        reach = highest - mmin
        log_reach, excess = np.log(reach), reach * GRID
        log_mass, u = np.log(mmin + excess), log_reach + LOG_GRID
        log_height = beta * log_mass - np.minimum(suppression(Scratch(excess), sharpness).array, DEEPEST)
        table = _balanced(np.log(_cumulative(_balanced(log_height + u))) - log_height - log_mass)

        slopes = (table[:, 1:] - table[:, :-1]) * (1 / STEP)
        self._slopes = slopes.astype(like.dtype)
        self._intercepts = (table[:, :-1] - slopes * u[:, :-1]).astype(like.dtype)
        self._origin = (log_reach - SPAN).reshape(like.shape).astype(like.dtype)
        self._first_cell = np.arange(0, slopes.size, CELLS).reshape(like.shape)

    def __call__(self, excess: Scratch) -> Scratch:
        """ln G at m1 = mmin + excess. NaN if the excess is negative."""
        u = excess.apply(np.log).array
        cell = ((Scratch(u) - self._origin) * (1 / STEP)).array.clip(0, CELLS - 1).astype(np.intp)
        cell += self._first_cell
        return excess * self._slopes.take(cell, mode="clip") + self._intercepts.take(cell, mode="clip")


def _balanced(table: Array) -> Array:
    """Shift each knot by −1/12 of its second difference, so that the lines between knots err by 0 on average."""
    rise = table[:, 1:] - table[:, :-1]
    shift = (rise[:, 1:] - rise[:, :-1]) * (1 / 12)
    return table - np.concatenate([shift[:, :1], shift, shift[:, -1:]], 1)


def _cumulative(log_integrand: Array) -> Array:
    """The integral in u from −∞ to each knot. The log is straight in each cell, and the first line runs on below it."""
    rise, height = log_integrand[:, 1:] - log_integrand[:, :-1] + 1e-300, np.exp(log_integrand)
    areas = np.concatenate([height[:, :1] / rise[:, :1], height[:, :-1] * np.expm1(rise) / rise], 1)
    return STEP * areas.cumsum(1)
