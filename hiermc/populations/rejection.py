"""Exact draws from a one-dimensional density that has no quantile function, by rejection under a staircase."""

from collections.abc import Callable

import numpy as np

from hiermc.arrays import Array, numerical, scaled_exp

HEADROOM = 0.4
"""How far the log density may rise, inside a cell, above the higher of its two ends."""


@numerical
def draw_under_stairs(
    log_density: Callable[[Array, Array], Array],
    knots: Array,
    rows: Array,
    rng: np.random.Generator,
    below: Array | float = np.inf,
) -> Array:
    """One draw for each of `rows`, from that row's density cut above at `below`. NaN where there is no density.

    `log_density(x, rows)` need not be normalised. `knots`, (row, knot), rise across the support and resolve its peaks.
    """
    ends = log_density(knots, np.arange(len(knots))[:, None])
    log_steps = np.fmax(np.fmax(ends[:, :-1], ends[:, 1:]), -np.inf) + HEADROOM
    steps = scaled_exp(log_steps, 1)[0]
    areas = np.pad(np.cumsum(steps * np.diff(knots), 1), [(0, 0), (1, 0)])

    shape, limit, rows = rows.shape, np.minimum(below, knots[rows, -1]).ravel(), rows.ravel()
    last = _cells(knots, rows, limit)
    totals = areas[rows, last] + steps[rows, last] * (limit - knots[rows, last])
    drawn, waiting = np.full(len(rows), np.nan), np.flatnonzero(totals > 0)
    while len(waiting):
        row, area = rows[waiting], totals[waiting] * rng.random(len(waiting))
        cell = _cells(areas, row, area)
        x = drawn[waiting] = knots[row, cell] + (area - areas[row, cell]) / steps[row, cell]
        waiting = waiting[~(log_density(x, row) > log_steps[row, cell] - rng.exponential(size=len(x)))]
    return drawn.reshape(shape)


def _cells(table: Array, rows: Array, x: Array) -> Array:
    """The cell that holds each x, in its own row of a rising table, by bisection."""
    cell, last = np.zeros(len(x), np.intp), table.shape[1] - 2
    for bit in reversed(range(last.bit_length())):
        trial = np.minimum(cell + (1 << bit), last)
        cell = np.where(table[rows, trial] <= x, trial, cell)
    return cell
