"""The quantiles of a population at many scores, interpolated where each exact one costs a root search."""

import numpy as np

from hiermc.arrays import Array, Values, log_normal
from hiermc.populations import Univariate

STEP = 1 / 8
KNOTS = STEP * np.arange(-40, 41.0)[:, None]
BEND = 0.005
"""A cell whose mean slope is further than this from that of its ends is worked out exactly. In the other cells, the
density of the interpolated points is right to about 1e-4."""


def quantiles(factor: Univariate, scores: Array, values: Values) -> Array:
    """`factor.from_score` for scores of shape (walker, point, source), by cubic Hermite interpolation if that pays."""
    needed = {name: values[name] for name in factor.needs}
    per_source = any(value.ndim and value.size != value.shape[0] ** (value.ndim == 3) for value in needed.values())
    if not factor.dear_quantile or per_source or scores[0].size < 3 * len(KNOTS):
        return factor.from_score(scores, values)
    knots = factor.from_score(KNOTS[None], needed)
    slopes = STEP * np.exp(log_normal(KNOTS) - factor.log_density(needed | {factor.of[0]: knots}))
    rise, start, end = np.diff(knots, axis=1), slopes[:, :-1], slopes[:, 1:]
    cubic = np.where(np.abs(start + end - 2 * rise) < 2 * BEND * rise, start + end - 2 * rise, np.nan)

    position = (scores - KNOTS[0]) / STEP
    cell = np.clip(position.astype(np.intp), 0, len(KNOTS) - 2)
    within = position - cell
    cell = cell + (len(KNOTS) - 1) * np.arange(len(knots))[:, None, None]
    x = cubic.take(cell) * within
    for coefficient in (3 * rise - 2 * start - end, start):
        x += coefficient.take(cell)
        x *= within
    x += knots[:, :-1].take(cell)
    exact = np.isnan(x) | ~(np.abs(scores) <= KNOTS[-1])
    if exact.any():
        there = {name: np.broadcast_to(value, x.shape)[exact] for name, value in needed.items()}
        x[exact] = factor.from_score(np.broadcast_to(scores, x.shape)[exact], there)
    return x
