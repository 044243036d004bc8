"""Detection by a threshold on measured values with Gaussian errors."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import ndtr

from hiermc.arrays import Array, Values
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError
from hiermc.likelihoods.base import Axis, Chances, Detection

MAX_CLASSES = 24
"""Sources with the same errors share a detected fraction. With more classes than this, it is interpolated."""


class Threshold(Detection):
    """A source is detected if each of these value columns lies within its bounds."""

    def __init__(self, bounds: Mapping[str, tuple[float, float]], columns: Mapping[str, str]) -> None:
        self.bounds, self.columns = dict(bounds), dict(columns)
        self.axes: dict[str, Axis] = {}

    def tests(self, catalogue: Catalogue) -> dict[str, Array]:
        values = {name: catalogue.numbers(self.columns[name]) for name in self.bounds}
        return {self.columns[n]: (low <= values[n]) & (values[n] <= high) for n, (low, high) in self.bounds.items()}

    def classify(self, axes: Mapping[str, Axis], correlated: Mapping[tuple[str, str], bool]) -> None:
        """Take the errors of a catalogue. Each source is divided by the fraction detected with its own errors."""
        for pair in combinations(self.bounds, 2):
            if correlated[pair]:
                raise InputError(f"the errors of {' and '.join(pair)} are correlated. Cut on only one of them.")
        columns = {name: column for cut in self.bounds for name, column in axes[cut].columns.items()}
        table = np.column_stack([np.zeros(len(next(iter(axes.values())).centre)), *columns.values()])
        rows, self.counts = np.unique(table, axis=0, return_counts=True)
        if len(rows) > MAX_CLASSES:
            rows, self.counts = _interpolated(table, ["", *columns])
        classes = dict(zip(columns, rows.T[1:, :, None], strict=True))
        for name in self.bounds:
            gain = axes[name].gain[0]
            self.axes[name] = replace(axes[name], centre=np.array(self.bounds[name]) * gain, gain=gain, columns=classes)
        needs = (axis.error.names | axis.offset.names for axis in self.axes.values())
        self.needs = frozenset().union(*needs) - set(columns)

    def chances(self, points: Values, rng: np.random.Generator) -> Chances:
        def at(hypers: Values) -> Array:
            chance = np.ones((len(self.counts), 1))
            for name, axis in self.axes.items():
                # The noise that would put the measured value on each bound, in sds.
                low, high = (-replace(axis, centre=edge).residual(points[name], hypers) for edge in axis.centre)
                chance = chance * np.where(low > 0, ndtr(-low) - ndtr(-high), ndtr(high) - ndtr(low))
            return np.nan_to_num(chance)

        return at


def _interpolated(table: Array, names: list[str]) -> tuple[Array, Array]:
    """Rows along the one column that varies, and the weights that interpolate linearly between them."""
    varying = np.flatnonzero(np.ptp(table, axis=0))
    if len(varying) > 1:
        listed = " and ".join(names[index] for index in varying)
        raise InputError(f"the columns {listed} all differ between sources. A cut can follow only one such column.")
    column, levels = table[:, varying[0]], np.linspace(0, 1, MAX_CLASSES // 2)
    nodes = np.unique([*np.quantile(column, levels), *(column.min() + np.ptp(column) * levels[1:-1] ** 2)])
    rows = np.tile(table[0], (len(nodes), 1))
    rows[:, varying[0]] = nodes
    return rows, np.array([np.interp(column, nodes, hat).sum() for hat in np.eye(len(nodes))])
