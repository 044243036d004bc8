"""Adaptive integration of many functions at once, each over its own box of one to three dimensions.

Each box is mapped to the unit cube, which is cut into pieces until two Clenshaw-Curtis rules agree on every piece.
Neighbours share their end points and values are held as logs, so even a peak far narrower than the grid is followed
up its flanks.
"""

from collections.abc import Callable
from functools import cache, reduce

import numpy as np

from hiermc.arrays import Array, numerical
from hiermc.populations.scores import score_of_tails

LogFunction = Callable[[list[Array], Array], Array]
"""From coordinates, each (piece, ...), and the row of each piece, shaped to broadcast with them."""
REACH = 4.5
"""An infinite side ends at exp(sinh(REACH)), about 1e19."""
NARROWEST = 1e-14
MAX_POINTS = 1 << 23
"""In one round of splitting."""
CELLS = 48
"""Of each piece, in a table of scores."""
PROPOSALS = 2048
"""The fewest in a round of rejection, so that the last few draws do not take hundreds of rounds."""
FARTHEST = 38.0
"""The score of the smallest probability that a float holds."""


def stretch(u: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """x for u in [0, 1], and dx/du. Points crowd towards a finite end, which tames a spike there."""
    below, above = np.isfinite(low), np.isfinite(high)
    angle = np.clip(u, 1e-7, 1 - 1e-7) * (np.pi / 2)
    x, slope = low + (high - low) * np.sin(angle) ** 2, (high - low) * (np.pi / 2) * np.sin(2 * angle)
    if not (below & above).all():
        t = np.sinh(REACH * (2 * u - 1))
        rising, falling = np.exp(t) * ~above, np.exp(-t) * ~below
        x = np.where(below & above, x, np.where(below, low, np.where(above, high, 0)) + rising - falling)
        slope = np.where(below & above, slope, (rising + falling) * np.hypot(1, t) * (2 * REACH))
    return np.clip(x, np.nextafter(low, high), np.nextafter(high, low)), slope


def squeeze(x: Array, low: Array, high: Array) -> Array:
    """The inverse of `stretch`."""
    below, above, x = np.isfinite(low), np.isfinite(high), np.clip(x, low, high)
    t = np.where(below, np.log(x - low), np.where(above, -np.log(high - x), np.arcsinh(x / 2)))
    finite = np.arctan2(np.sqrt(x - low), np.sqrt(high - x)) * (2 / np.pi)
    return np.clip(np.where(below & above, finite, (np.arcsinh(t) / REACH + 1) / 2), 0, 1)


@cache
def _rule(order: int) -> tuple[Array, Array, Array]:
    """Nodes on [0, 1], their weights, and how those differ from the weights of every other node alone."""
    angles = np.linspace(np.pi, 0, order + 1)
    moments = np.array([0 if k % 2 else 1 / (1 - k * k) for k in range(order + 1)])
    weights = np.linalg.solve(np.cos(np.outer(np.arange(order + 1), angles)), moments)
    difference = weights.copy()
    difference[::2] -= _rule(order // 2)[1] if order > 2 else 0
    return (1 + np.cos(angles)) / 2, weights, difference


class Integral:
    """`low` and `high` are (dimension, row). The first cuts are `pieces` even ones a side, and in one dimension also
    `marks`, (mark, row): values of x at which something may happen.
    """

    @numerical
    def __init__(
        self, function: LogFunction, low: Array, high: Array, pieces: int, tolerance: float, marks: Array | None = None
    ) -> None:
        self.function, self.low, self.high = function, low, high
        size, count = low.shape
        nodes, weights, difference = _rule(16 if size == 1 else 8)
        rules = [[difference if axis == odd else weights for axis in range(size)] for odd in range(-1, size)]
        sums = np.array([reduce(np.multiply.outer, rule).ravel() for rule in rules]).T
        row, start, width = self._first_pieces(pieces, marks)
        self.log_total, self.settled, kept = np.full(count, -np.inf), np.ones(count, bool), []
        while len(row):
            log_values = self._on_grid(row, start, width, nodes)
            peak = log_values.max(1)
            parts = np.log(np.abs(np.exp(log_values - np.fmax(peak, -1e300)[:, None]) @ sums)).T
            parts += peak + np.log(width.prod(0))
            total = self.log_total.copy()
            np.logaddexp.at(total, row, parts[0])
            axis, error = parts[1:].argmax(0), parts[1:].max(0) - total[row]
            split = (error > np.log(tolerance)) & (width[axis, np.arange(len(row))] > NARROWEST)
            split &= np.bincount(row, split)[row] * len(sums) * 4 < MAX_POINTS
            self.settled[row[~split & (error > np.log(max(tolerance, 1e-4)))]] = False
            np.logaddexp.at(self.log_total, row[~split], parts[0, ~split])
            kept.append([part[..., ~split] for part in (row, start, width, peak)])
            row, start, width = _split(row[split], start[:, split], width[:, split], axis[split], 4 if size == 1 else 2)
        self.row, self.start, self.width, self.peak = (np.concatenate(part, -1) for part in zip(*kept, strict=True))

    @numerical
    def score_table(self) -> tuple[Array, Array, Array]:
        """In one dimension: rows, u and Φ⁻¹(CDF) on a fine grid, in order. Each tail is summed from its own end."""
        order = np.lexsort((self.start[0], self.row))
        row, start, width = self.row[order], self.start[:, order], self.width[:, order]
        cells = self._on_grid(row, start, width, (np.arange(CELLS) + 0.5) / CELLS)
        place = np.arange(len(row)) - np.searchsorted(row, row)
        masses = np.zeros((len(self.log_total), place.max() + 1, CELLS))
        masses[row, place] = np.exp(np.fmax(cells + np.log(width.T) - self.log_total[row, None], -np.inf))
        flat = masses.reshape(len(masses), -1)
        tails = flat.cumsum(1), flat[:, ::-1].cumsum(1)[:, ::-1]
        below, above = (tail.reshape(masses.shape)[row, place] / tails[0][row, -1:] for tail in tails)
        # A piece's first point repeats the last of the piece before it.
        first = np.where(place > 0, np.roll(below[:, -1], 1), 0)
        last = np.where(np.roll(place, -1) > 0, np.roll(above[:, 0], -1), 0)
        z = score_of_tails(np.log(np.c_[first, below]), np.log(np.c_[above, last]))
        u = start.T + width.T * np.linspace(0, 1, CELLS + 1)
        return row.repeat(CELLS + 1), u.ravel(), np.fmin(np.fmax(z.ravel(), -FARTHEST), FARTHEST)

    @numerical
    def quantiles(self, z: Array, row: Array) -> Array:
        rows, u, scores = self.score_table()
        # Rows lie end to end, so that one search serves them all.
        found = np.interp(np.clip(z, 1 - FARTHEST, FARTHEST - 1) + 128 * row, scores + 128 * rows, u)
        return np.where(self.log_total[row] > -np.inf, stretch(found, self.low[0, row], self.high[0, row])[0], np.nan)

    @numerical
    def scores(self, x: Array, row: Array) -> Array:
        rows, u, scores = self.score_table()
        z = np.interp(squeeze(x, self.low[0, row], self.high[0, row]) + 2 * row, u + 2 * rows, scores)
        return np.where(self.log_total[row] > -np.inf, np.where(np.abs(z) < FARTHEST, z, z * np.inf), np.nan)

    @numerical
    def draws(self, row: Array, rng: np.random.Generator) -> Array:
        """(dimension, draw), by rejection under 1.5 times the highest value seen in each piece."""
        order = np.argsort(self.row, kind="stable")
        shares = np.nan_to_num(np.exp(self.peak - self.log_total[self.row]) * self.width.prod(0))
        ladder = np.cumsum(np.nan_to_num(shares / np.bincount(self.row, shares)[self.row])[order])
        possible = self.log_total > -np.inf
        result, left = np.full((len(self.low), len(row)), np.nan), np.flatnonzero(possible[row])
        while len(left):
            tried = left.repeat(-(-PROPOSALS // len(left)))
            rung = np.cumsum(possible)[row[tried]] - rng.random(len(tried))
            piece = order[np.searchsorted(ladder[:-1], rung)]
            u = self.start[:, piece] + self.width[:, piece] * rng.random((len(self.low), len(tried)))
            x, log_value = self._at(list(u), row[tried])
            accepted = np.log(1.5 * rng.random(len(tried))) < log_value - self.peak[piece]
            result[:, tried[accepted]] = np.array(x)[:, accepted]
            left = np.setdiff1d(left, tried[accepted])
        return result

    def _first_pieces(self, pieces: int, marks: Array | None) -> tuple[Array, Array, Array]:
        size, count = self.low.shape
        row, start, width = np.arange(count), np.zeros((size, count)), np.ones((size, count))
        if marks is None or size > 1:
            for axis in range(size):
                row, start, width = _split(row, start, width, np.full(len(row), axis), pieces)
            return row, start, width
        marked = np.nan_to_num(squeeze(marks, self.low, self.high)).T
        cuts = np.sort(np.c_[np.tile(np.linspace(0, 1, pieces + 1), (count, 1)), marked])
        row, place = np.nonzero(np.diff(cuts))
        return row, cuts[None, row, place], np.diff(cuts)[None, row, place]

    def _on_grid(self, row: Array, start: Array, width: Array, nodes: Array) -> Array:
        """(piece, node). The function sees an open grid, so what depends on one coordinate costs little."""
        size, step = len(start), max((1 << 17) // len(nodes) ** len(start), 1)
        grids, runs = np.ix_(*[nodes] * size), []
        for first in range(0, len(row), step):
            run = (slice(first, first + step), *[None] * size)
            u = [start[axis][run] + width[axis][run] * grid for axis, grid in enumerate(grids)]
            runs.append(self._at(u, row[run])[1].reshape(-1, len(nodes) ** size))
        return np.concatenate(runs)

    def _at(self, u: list[Array], row: Array) -> tuple[list[Array], Array]:
        x, slopes = zip(*map(stretch, u, self.low[:, row], self.high[:, row]), strict=True)
        return list(x), np.fmax(sum(map(np.log, slopes), self.function(list(x), row)), -np.inf)


def _split(row: Array, start: Array, width: Array, axis: Array, parts: int) -> tuple[Array, Array, Array]:
    row, start, width, axis = (part.repeat(parts, -1) for part in (row, start, width, axis))
    each = np.arange(len(row))
    width[axis, each] /= parts
    start[axis, each] += width[axis, each] * (each % parts)
    return row, start, width
