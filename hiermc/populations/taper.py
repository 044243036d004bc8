"""The taper at low masses, and the normaliser of the mass ratio that it leaves without a closed form."""

import numpy as np

from hiermc.arrays import Array
from hiermc.populations.scratch import Scratch

CELLS = 256
FRACTIONS = np.linspace(0, 1, CELLS + 1)
FIRST_IN_TAPER = 0.01
"""The first knot lies this far through the taper, where S is e^−99, ..."""
FIRST_IN_MMIN = 1e-6
"""... but no nearer to mmin than this share of it."""


def log_excesses(mmin: Array, delta_m: Array, highest: Array) -> Array:
    """Evenly spaced knots in ln(m − mmin), (row, knot), that resolve the taper. The arguments are (row, 1)."""
    reach = highest - mmin
    first = np.minimum(np.maximum(FIRST_IN_TAPER * delta_m, FIRST_IN_MMIN * mmin), reach / 2)
    return np.log(first) + np.log(reach / first) * FRACTIONS


def sharpness(delta_m: Array) -> Array:
    """1/delta_m, with a width of 0 replaced by one that no pair of masses can resolve."""
    return 1 / np.maximum(delta_m, 1e-25)


def suppression(excess: Scratch, sharpness: Array) -> Scratch:
    """−ln S = ln(1 + exp(1/x − 1/(1−x))), with x = excess/delta_m kept in [0, 1]. The excess is m − mmin."""
    x = np.asarray((excess * sharpness).array.clip(0, 1))
    falling = (1 - Scratch(x)).apply(np.reciprocal)
    odds = (Scratch(x, owned=True).apply(np.reciprocal) - falling).apply(np.exp)
    return (odds + 1).apply(np.log)  # log1p is ten times slower at inf and NaN


class RatioNormaliser:
    """ln G, where G(m1) = ∫ q^beta S(q m1)/S(m1) dq from mmin/m1 to 1. The arguments are (row, 1).

    G is m1^(−beta−1)/S(m1) times one cumulative integral. Against u = ln(m1 − mmin) its log is smooth, and straight
    as m1 → mmin, so a table of lines in u leaves the edge exact.
    """

    def __init__(self, beta: Array, mmin: Array, delta_m: Array, highest: Array, like: Array) -> None:
        """`like` has the shape in which the rows meet the points, and the points' precision."""
        u = log_excesses(mmin, delta_m, highest)
        step, excess = u[:, 1:2] - u[:, :1], np.exp(u)
        log_mass = np.log(mmin + excess)
        log_height = beta * log_mass - suppression(Scratch(excess, owned=True), sharpness(delta_m)).array
        table = _balanced(np.log(step * _cumulative(_balanced(log_height + u))) - log_height - log_mass)

        slopes = (table[:, 1:] - table[:, :-1]) / step
        self._slopes = slopes.astype(like.dtype)
        self._intercepts = (table[:, :-1] - slopes * u[:, :-1]).astype(like.dtype)
        self._origin, self._rate = (a.reshape(like.shape).astype(like.dtype) for a in (u[:, 0], 1 / step))
        self._first_cell = np.arange(0, slopes.size, CELLS).reshape(like.shape)

    def __call__(self, excess: Scratch) -> Scratch:
        """ln G at m1 = mmin + excess. NaN if the excess is negative."""
        u = excess.apply(np.log).array
        cell = ((Scratch(u) - self._origin) * self._rate).array.clip(0, CELLS - 1).astype(np.intp)
        cell += self._first_cell
        return excess * self._slopes.take(cell, mode="clip") + self._intercepts.take(cell, mode="clip")


def _balanced(table: Array) -> Array:
    """Shift each knot by −1/12 of its second difference, so that the lines between knots err by 0 on average."""
    rise = table[:, 1:] - table[:, :-1]
    shift = (rise[:, 1:] - rise[:, :-1]) * (1 / 12)
    return table - np.concatenate([shift[:, :1], shift, shift[:, -1:]], 1)


def _cumulative(log_integrand: Array) -> Array:
    """The integral up to each knot, in steps. The log is straight in each cell, and the first line runs on below it."""
    rise, height = log_integrand[:, 1:] - log_integrand[:, :-1] + 1e-300, np.exp(log_integrand)
    areas = np.concatenate([height[:, :1] / rise[:, :1], height[:, :-1] * np.expm1(rise) / rise], 1)
    return areas.cumsum(1)
