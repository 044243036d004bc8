"""The coordinates y(x) in which a source parameter x can be measured."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array


@dataclass(frozen=True)
class Coordinate:
    measure: Callable[[Array], Array]
    """y(x)."""
    parameter: Callable[[Array], Array]
    """x(y)."""
    slope: Callable[[Array], Array]
    """dx/dy, as a function of x."""


def _same(x: Array) -> Array:
    return x


def _one(x: Array) -> Array:
    return np.ones((), x.dtype)


def _minus_square(x: Array) -> Array:
    return -(x * x)


def _exp10(y: Array) -> Array:
    return np.exp(y * math.log(10))


def _times_ln10(x: Array) -> Array:
    return x * math.log(10)


COORDINATES = {
    "linear": Coordinate(_same, _same, _one),
    "inverse": Coordinate(np.reciprocal, np.reciprocal, _minus_square),
    "log": Coordinate(np.log, np.exp, _same),
    "log10": Coordinate(np.log10, _exp10, _times_ln10),
}
