"""Arithmetic on point-sized arrays that keeps their precision and reuses their memory.

Inside a density NaN stands for "outside the support" or "no such distribution". It passes through any formula
without a mask, and `Scratch.settled` turns it into -inf at the end.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Self, TypeAlias

import numpy as np

from hiermc.arrays import Array

Operand: TypeAlias = "Scratch | Array | float"

LOG_ROUNDING = 40.0
"""A term is lost to rounding beside another that is this much larger in the log. Its exp fits in float32."""
LONG = 8000
_COMPARING = frozenset({np.maximum, np.minimum, np.fmax, np.fmin})


class Scratch:
    """A running result. The first operation copies the array given, and later ones overwrite that copy.

    Operands are cast to the array's precision. Each operation changes and returns the same object.
    """

    __slots__ = ("_owned", "array")
    __array_ufunc__ = None  # so that `array - scratch` reaches __rsub__

    def __init__(self, array: Array, owned: bool = False) -> None:
        self.array, self._owned = np.asarray(array), owned

    def _cast(self, operand: Operand) -> Array:
        return np.asarray(operand.array if isinstance(operand, Scratch) else operand, self.array.dtype)

    def _run(self, function: np.ufunc, *operands: Array) -> Self:
        if self._owned:
            try:
                function(*operands, out=self.array)
                return self
            except ValueError:  # broadcasting makes the result larger than the array
                pass
        self.array, self._owned = np.asarray(function(*operands)), True
        return self

    def apply(self, function: np.ufunc, *operands: Operand) -> Self:
        cast = map(self._cast, operands)
        if function in _COMPARING and self.array.size > LONG:
            cast = map(self._as_rows, cast)
        return self._run(function, self.array, *cast)

    def _as_rows(self, operand: Array) -> Array:
        """NumPy's maximum and its kin are five times slower against a constant than against a row of it."""
        if operand.shape[-1:] == self.array.shape[-1:] or self.array.shape[-1] == 1:
            return operand
        return np.full((*operand.shape[:-1], self.array.shape[-1]), operand)

    def __add__(self, operand: Operand) -> Self:
        return self._run(np.add, self.array, self._cast(operand))

    def __sub__(self, operand: Operand) -> Self:
        return self._run(np.subtract, self.array, self._cast(operand))

    def __rsub__(self, operand: Operand) -> Self:
        return self._run(np.subtract, self._cast(operand), self.array)

    def __mul__(self, operand: Operand) -> Self:
        return self._run(np.multiply, self.array, self._cast(operand))

    def squared(self) -> Self:
        return self._run(np.square, self.array)

    def settled(self) -> Array:
        """The finished log density, with -inf for NaN."""
        return self.apply(np.fmax, -np.inf).array


def log_add(terms: Sequence[Scratch]) -> Scratch:
    """ln Σ exp(term), which uses up the terms. NaN where all are -inf."""
    if len(terms) == 1:
        return terms[0]
    peak = reduce(np.maximum, (term.array for term in terms))
    return reduce(Scratch.__add__, ((term - peak).apply(np.exp) for term in terms)).apply(np.log) + peak


def stacked(arrays: Sequence[Array]) -> Array:
    """Small arrays broadcast together along a new first axis, in float64. np.stack takes five times as long."""
    table = np.empty((len(arrays), *np.broadcast_shapes(*{np.shape(array) for array in arrays})))
    for index, array in enumerate(arrays):
        table[index] = array
    return table


def as_points(given: Array) -> Array:
    """A float32 array as it is, and anything else as float64."""
    points = np.asarray(given)
    return points if points.dtype == np.float32 else np.asarray(points, float)


def nan_outside(x: Array, low: Array | float, high: Array | float) -> Array:
    """0 where low ≤ x ≤ high, and NaN elsewhere. A division has no branch to mispredict, as np.where has."""
    inside = (x >= np.asarray(low, x.dtype)) & (x <= np.asarray(high, x.dtype))
    return (Scratch(inside.astype(x.dtype), owned=True).apply(np.reciprocal) * 0).array
