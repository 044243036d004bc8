"""Fixed points, reweighted to many values of the hyper-parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from hiermc.arrays import Array, Values
from hiermc.populations import Distribution, Prepared

ROUNDING = 0.02
"""The error in ln posterior that single precision may cause. Under it, means move by under 0.01 sd."""
Sums = TypeVar("Sums")


@dataclass(frozen=True)
class Reweighted:
    density: Prepared
    log_weight: Array

    @classmethod
    def of(
        cls, population: Distribution, points: Values, constants: Values, log_weight: Array, precision: type
    ) -> Self:
        density = population.prepare({**constants, **{name: x.astype(precision) for name, x in points.items()}})
        return cls(density, np.fmax(log_weight + density.fixed, -np.inf).astype(precision))

    def times(self, log_factor: Array) -> Self:
        return type(self)(self.density, self.log_weight + log_factor.astype(self.log_weight.dtype))

    def log_terms(self, hypers: Values) -> Array:
        """ln(weight · population), (walker, point)."""
        walkers = max(len(value) for value in hypers.values() if value.ndim)
        return np.broadcast_to(self.log_weight + self.density.varying(hypers), (walkers, 1, len(self.log_weight)))[:, 0]


def in_enough_precision(build: Callable[[type], Sums], log_total: Callable[[Sums], Array]) -> Sums:
    """Single precision is twice as fast, and is used if it gives the same totals."""
    double = log_total(build(np.float64))
    return sums if agree(log_total(sums := build(np.float32)), double) else build(np.float64)


def agree(single: Array, double: Array) -> bool:
    """Whether values of ln posterior are as good in single precision as in double."""
    return bool(np.all((single == double) | (np.abs(single - double) < ROUNDING)))
