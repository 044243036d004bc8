"""The divergence between two sets of weighted samples, on bins of equal pooled weight.

Every pair has its own bins, so the loops are compiled. A cell is a run of each set's sorted rows, and running sums
give its weight, so a cut costs a bisection. Only with several coordinates do rows ever move.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from hiermc.arrays import Array
from hiermc.comparison.models import Sampled

FEWEST = 10 * (1 - 1e-9)
"""The candidate's effective size in a bin. Ten equal weights must pass, whatever the rounding."""
Sorted = tuple[Array, Array]
"""Rows of coordinates and weight, (axis sorted by, sample, column), and the running sums of w and w² before each."""
compiled = njit(cache=True, error_model="numpy")


def arranged(model: Sampled, of: Sequence[str]) -> Sorted:
    table = np.column_stack([*(model.points[name] for name in of), model.weights / model.weights.sum()])
    rows = np.array([table[np.argsort(table[:, axis])] for axis in range(len(of))])
    return rows, np.pad(np.cumsum(rows[..., -1:] ** [1, 2], 1), ((0, 0), (1, 0), (0, 0)))


def depth(size: float, dimensions: int) -> int:
    return max(1, int(np.log2(min(size / 25, size ** ((dimensions + 1) / (dimensions + 3))) * (1 + 1e-9))))


@compiled
def _rank(rows: Array, axis: int, low: int, high: int, cut: float) -> int:
    """The end of the rows that are at most `cut`."""
    while low < high:
        middle = (low + high) // 2
        if rows[axis, middle, axis] <= cut:
            low = middle + 1
        else:
            high = middle
    return low


@compiled
def _excess(one: Sorted, two: Sorted, axis: int, cell: Array, cut: float) -> float:
    """The pooled weight at or below `cut`, less that above it."""
    excess = 0.0
    for side, (rows, sums) in enumerate((one, two)):
        low, high = cell[side, 0], cell[side, 1]
        excess += 2 * sums[axis, _rank(rows, axis, low, high, cut), 0] - sums[axis, low, 0] - sums[axis, high, 0]
    return excess


@compiled
def _median(one: Sorted, two: Sorted, axis: int, cell: Array) -> float:
    """The value that comes closest to halving the cell's pooled weight."""
    below, above = -np.inf, np.inf
    for side, (rows, _) in enumerate((one, two)):
        low, high = _rank(rows, axis, cell[side, 0], cell[side, 1], below), cell[side, 1]
        while low < high:
            middle = (low + high) // 2
            value = rows[axis, middle, axis]
            if value >= above or _excess(one, two, axis, cell, value) >= 0:
                above, high = min(above, value), middle
            else:
                below, low = value, middle + 1
    return below if -_excess(one, two, axis, cell, below) <= _excess(one, two, axis, cell, above) else above


@compiled
def _is_enough(sums: Array, axis: int, low: int, high: int) -> bool:
    weight = sums[axis, high, 0] - sums[axis, low, 0]
    return high - low >= FEWEST and weight > 0 and weight**2 >= FEWEST * (sums[axis, high, 1] - sums[axis, low, 1])


@compiled
def _regroup(samples: Sorted, axis: int, cut: float, low: int, middle: int, high: int) -> None:
    """In the order of every other axis too, put the rows at or below the cut first."""
    rows, sums = samples
    for other in range(len(rows)):
        if other == axis:
            continue
        left, right = low, middle
        before = rows[other, low:high].copy()
        for row in range(high - low):
            is_left = before[row, axis] <= cut
            place = left if is_left else right
            left, right = left + is_left, right + (not is_left)
            for column in range(before.shape[1]):
                rows[other, place, column] = before[row, column]
        total, squares = sums[other, low, 0], sums[other, low, 1]
        for row in range(low + 1, high):
            weight = rows[other, row - 1, -1]
            total, squares = total + weight, squares + weight**2
            sums[other, row, 0], sums[other, row, 1] = total, squares


@compiled
def split(one: Sorted, two: Sorted, levels: int) -> tuple[Array, Array, Array]:
    """Each bin's sums (set, power of w, bin), and each node's axis and cut. Node n has the children 2n and 2n + 1."""
    dimensions, nodes = len(one[0]), 1 << levels
    if dimensions > 1:
        one, two = (one[0].copy(), one[1].copy()), (two[0].copy(), two[1].copy())
    cells = np.zeros((2 * nodes, 2, 2), np.int64)  # node, set, (first row, end)
    cells[1, 0, 1], cells[1, 1, 1] = one[0].shape[1], two[0].shape[1]
    axes, cuts = np.zeros(nodes, np.int64), np.full(nodes, np.inf)
    totals, count = np.empty((2, 2, nodes)), 0
    for level in range(levels + 1):
        for node in range(1 << level, 2 << level):
            cell = cells[node]
            if cell[1, 0] == cell[1, 1]:  # its parent was left whole
                continue
            for turn in range(dimensions if level < levels else 0):
                axis = (level + turn) % dimensions
                cut = _median(one, two, axis, cell)
                middle = _rank(two[0], axis, cell[1, 0], cell[1, 1], cut)
                if _is_enough(two[1], axis, cell[1, 0], middle) and _is_enough(two[1], axis, middle, cell[1, 1]):
                    axes[node], cuts[node] = axis, cut
                    break
            for side, samples in enumerate((one, two)):
                low, high = cell[side, 0], cell[side, 1]
                if level < levels and cuts[node] < np.inf:
                    middle = _rank(samples[0], axes[node], low, high, cuts[node])
                    cells[2 * node, side, 0], cells[2 * node, side, 1] = low, middle
                    cells[2 * node + 1, side, 0], cells[2 * node + 1, side, 1] = middle, high
                    if level + 1 < levels:
                        _regroup(samples, axes[node], cuts[node], low, middle, high)
                else:
                    sums = samples[1][axes[node // 2]]
                    for power in range(2):
                        totals[side, power, count] = sums[high, power] - sums[low, power]
                    count += side
    return totals[:, :, :count], axes, cuts


def estimate(totals: Array) -> Array:
    """D, its error, S, the truth's share that the candidate barely covers, and the bias taken off D.

    `totals` is (set, power of w, ..., bin), and may be padded with empty bins.
    """
    (p, a), (q, c) = totals
    with np.errstate(all="ignore"):
        ratio, inverse_p, inverse_q = (np.where(p > 0, each, 0) for each in (p / q, 1 / p, 1 / q))
        log_ratio = np.where(p > 0, np.log(ratio), 0)
    var_p, var_q = (s * (1 - 2 * w) + w**2 * s.sum(-1, keepdims=True) for w, s in totals)
    raw = (p * log_ratio).sum(-1)
    bias = (var_p * inverse_p + ratio * var_q * inverse_q).sum(-1) / 2
    spread = (log_ratio - raw[..., None]) ** 2
    error = np.sqrt((a * spread + c * (1 - ratio) ** 2).sum(-1))
    return np.array(
        [raw - bias, error, np.maximum((p * spread).sum(-1) - 2 * bias, 0), (p * (ratio > 10)).sum(-1), bias]
    )
