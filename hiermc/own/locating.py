"""Find where each source's likelihood lies and how wide it is, from its values alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from hiermc.arrays import Array, Values, numerical
from hiermc.own.quadrature import Integral

LogLikelihood = Callable[[Values, Array], Array]
"""From the parameters' values and the index of the source that each belongs to."""
PIECES, MORE_PIECES = 8, 512
TOLERANCE = 1e-3
SWEEPS = 3
STARTS = 256
BATCH = 4096


@dataclass(frozen=True)
class Region:
    """What is known of a parameter before the likelihood is looked at."""

    low: float
    high: float
    draws: Array
    """From the population under its priors. A Student-t like them holds a likelihood that is flat on one side."""
    near: Array | None
    scale: Array | None


@numerical
def locate(function: LogLikelihood, regions: Mapping[str, Region], marks: Array) -> tuple[Values, Values]:
    """Each parameter's centre and width for every source, with NaN widths where the likelihood was zero throughout.

    `marks`, (column, source), are tried as values, since a narrow likelihood tends to lie at one of its columns.
    """
    count = marks.shape[1]
    centre = {name: np.empty(count) for name in regions}
    width = {name: np.full(count, np.nan) for name in regions}
    for batch in np.array_split(np.arange(count), -(-count // BATCH)):
        _start(function, regions, marks, batch, centre)
        for _, name in product(range(SWEEPS if len(regions) > 1 else 1), regions):
            _scan(function, name, regions[name], marks, batch, centre, width[name], PIECES)
            lost = batch[np.isnan(width[name][batch])]
            for first in range(0, len(lost), 32):
                some = lost[first : first + 32]
                _scan(function, name, regions[name], marks, some, centre, width[name], MORE_PIECES)
                if np.isnan(width[name][some]).any():
                    break
    return centre, width


def _start(function: LogLikelihood, regions: Mapping[str, Region], marks: Array, rows: Array, centre: Values) -> None:
    """The best of some joint guesses. With hard edges in two parameters, no scan of one alone would find the source."""
    count = STARTS if len(regions) > 1 else 1
    choices = np.array(list(islice(product(range(len(marks)), repeat=len(regions)), count)))
    guesses = {}
    for choice, (name, region) in zip(choices.T, regions.items(), strict=True):
        drawn = np.resize(region.draws, count)[:, None] + np.zeros(len(rows))
        guesses[name] = np.concatenate([drawn, marks[:, rows][choice]])
        if region.near is not None:
            guesses[name] = np.where(np.isnan(region.near[rows]), guesses[name], region.near[rows])
    best = function(guesses, rows).argmax(0)
    for name, guess in guesses.items():
        centre[name][rows] = guess[best, np.arange(len(rows))]


def _scan(
    function: LogLikelihood,
    name: str,
    region: Region,
    marks: Array,
    rows: Array,
    centre: Values,
    width: Array,
    pieces: int,
) -> None:
    """Move one parameter to its median given the others, and take its width from the 16% and 84% points."""
    below, origin, above = np.quantile(region.draws, [0.16, 0.5, 0.84])
    unit = (above - below) / 2 or 1.0

    def log_value(x: list[Array], row: Array) -> Array:
        points = {other: values[rows[row]] for other, values in centre.items()} | {name: origin + unit * x[0]}
        return function(points, rows[row]) - 2 * np.log1p(x[0] ** 2 / 3)

    low, high = (np.full((1, len(rows)), (edge - origin) / unit) for edge in (region.low, region.high))
    tried = (np.vstack([marks[:, rows], centre[name][rows]]) - origin) / unit
    each = np.arange(len(rows))
    integral = Integral(log_value, low, high, pieces, TOLERANCE, tried)
    x = integral.quantiles(np.array([[0.0], [-1.0], [1.0]]), each)
    possible = log_value([x], each) > -np.inf  # the median may fall in a gap between two modes
    found = possible.any(0)
    centre[name][rows[found]] = (origin + unit * x[possible.argmax(0), each])[found]
    width[rows[found]] = np.maximum(unit * (x[2] - x[1]) / 2, 1e-14 * np.abs(centre[name][rows]))[found]
