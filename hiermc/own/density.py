"""A user's density on a box: its values, its integral and its draws, at any values of its slots."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from hiermc.arrays import Array, Values, numerical
from hiermc.errors import InputError, PointError
from hiermc.own.code import Function, first_fault, listed
from hiermc.own.quadrature import Integral
from hiermc.populations.scratch import stacked

PIECES = {1: 16, 2: 4, 3: 2}
TOLERANCES = {1: 1e-7, 2: 1e-5, 3: 1e-4}
"""By dimension, on each piece. It bounds the coarser of two rules, and the finer one is far better."""
ROWS = {1: 512, 2: 32, 3: 4}
"""Integrals that are done together."""
LOOSE = 1e-3
"""The tolerance for draws by rejection, which need only an envelope."""


def edge_names(size: int) -> list[tuple[str, str]]:
    return [("min", "max")] if size == 1 else [(f"min[{axis}]", f"max[{axis}]") for axis in range(size)]


@dataclass(frozen=True)
class Density:
    """The first `size` arguments of `function` are the point. Every `s` holds the slots' values, edges included."""

    function: Function
    size: int
    is_log: bool
    normalised: bool
    sampler: Function | None
    pieces: int
    _recent: dict[bytes, Array] = field(default_factory=dict, init=False, compare=False)

    def __str__(self) -> str:
        return f"{self.function.code.digest} {self.is_log} {self.normalised} {self.pieces}"

    def log_value(self, x: list[Array], s: Values) -> Array:
        """ln of the function as it is written, and -inf outside the bounds, where it is never called."""
        inside, points = np.asarray(True), {}
        for name, value, (low, high) in zip(self.function.arguments, x, edge_names(self.size), strict=False):
            within = (value >= s[low]) & (value <= s[high])
            points[name] = value if within.all() else np.where(within, value, _inner(s[low], s[high]))
            inside = inside & within
        given = points | {name: s[name] for name in self.function.arguments[self.size :] if name in s}
        returned = self.function.array(given)
        result = returned if self.is_log else np.log(returned)
        if not (result < np.inf).all():
            faulty = np.isnan(result) & inside
            if (index := first_fault(faulty, given)) is not None:
                value, zero = np.broadcast_to(returned, faulty.shape)[index], "-inf" if self.is_log else "0"
                error = PointError(
                    f"{self.function.name} returned {value:g} at {listed(given, faulty.shape, index)}. "
                    f"Return {zero} where there is no density, or narrow min, max or the priors."
                )
                error.shape, error.index = faulty.shape, index
                raise error
            inside = inside & (result < np.inf)  # the very tip of a spike holds no probability
        return np.where(inside, result, -np.inf)

    def log_density(self, x: list[Array], s: Values) -> Array:
        """NaN where the slots' values give nothing to normalise."""
        return self.log_value(x, s) if self.normalised else self.log_value(x, s) - self.log_norm(s)

    def log_norm(self, s: Values) -> Array:
        table = stacked(list(s.values()))
        key = table.tobytes()
        if (known := self._recent.get(key)) is None:  # each block of sources asks for the same
            known = self._by_row(s, np.zeros(table.shape[1:]), lambda integral, _, row: integral.log_total[row])
            self._recent.clear()
            self._recent[key] = known
        return known.reshape(table.shape[1:])

    def scores(self, x: Array, s: Values) -> Array:
        return self._by_row(s, x, Integral.scores)

    def quantiles(self, z: Array, s: Values) -> Array:
        return self._by_row(s, z, Integral.quantiles)

    def draws(self, s: Values, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        """(parameter, *shape), from the user's `draw` if there is one."""
        if not self.sampler:
            return self.numerical_draws(s, shape, rng)
        drawn = self.sampler({**s, "rng": rng, "shape": shape})
        drawn = [drawn] if self.size == 1 else drawn
        if not np.iterable(drawn) or [np.shape(part) for part in drawn] != [shape] * self.size:
            wanted = "an array" if self.size == 1 else f"{self.size} arrays, each"
            raise InputError(f"{self.sampler.name} must return {wanted} of the `shape` that it is given.")
        return np.asarray(drawn, float)

    def numerical_draws(self, s: Values, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        if self.size == 1:
            return self.quantiles(rng.standard_normal(shape), s)[None]
        result = np.empty((self.size, *shape))
        for integral, chosen, row in self._integrals(s, shape, LOOSE):
            result[:, chosen] = integral.draws(row, rng)
        return result

    @numerical
    def integral(self, table: Mapping[str, Array], tolerance: float, pieces: int) -> Integral:
        """For slots that are each (row,). Their values are marks, since a narrow peak or a break tends to be at one."""
        if self.size not in PIECES:
            raise InputError(f"{self.function.name} has over 3 parameters, so it must be normalised and have a draw.")
        low, high = (np.array([table[name] for name in side]) for side in zip(*edge_names(self.size), strict=True))
        marks = np.array(list(table.values()))
        return Integral(partial(self._of_rows, table), low, high, pieces, tolerance, marks)

    def _of_rows(self, table: Values, x: list[Array], row: Array) -> Array:
        return self.log_value(x, {name: column[row] for name, column in table.items()})

    def _by_row(self, s: Values, given: Array, compute: Callable[[Integral, Array, Array], Array]) -> Array:
        shape = np.broadcast_shapes(np.shape(given), *map(np.shape, s.values()))
        result = np.empty(shape)
        for integral, chosen, row in self._integrals(s, shape, TOLERANCES.get(self.size, LOOSE)):
            result[chosen] = compute(integral, np.broadcast_to(given, shape)[chosen], row)
        return result

    def _integrals(
        self, s: Values, shape: tuple[int, ...], tolerance: float
    ) -> Iterator[tuple[Integral, Array, Array]]:
        """Batches of integrals, each with the places in `shape` that it serves, and their rows in it."""
        table = stacked(list(s.values()))
        row = np.broadcast_to(np.arange(table[0].size).reshape(table.shape[1:]), shape)
        table, step = table.reshape(len(s), -1), ROWS.get(self.size, 1)
        for first in range(0, table.shape[1], step):
            chosen = (row >= first) & (row < first + step)
            columns = dict(zip(s, table[:, first : first + step], strict=True))
            yield self.integral(columns, tolerance, self.pieces), chosen, row[chosen] - first


def _inner(low: Array, high: Array) -> Array:
    """Some point between two edges, which may be infinite."""
    margin = np.minimum((high - low) / 2, 1)
    return np.clip(0, low + margin, high - margin)
