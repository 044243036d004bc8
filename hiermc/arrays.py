"""Array types, and the few array operations that every layer shares."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

P = ParamSpec("P")
T = TypeVar("T")
Array = NDArray[Any]
Values = Mapping[str, Array]
"""Arrays by name that broadcast together: hyper-parameters (walker, 1, 1), source parameters
(walker, point, source) and catalogue columns (source,)."""
Ranges = Mapping[str, tuple[float, float]]
"""The lowest and highest value of each name."""
UNDERFLOW = -700.0
"""NumPy's exp in float64 is many times slower on a number that underflows, and on -inf."""


def scaled_exp(log_terms: Array, axis: int) -> tuple[Array, Array]:
    """exp(log_terms - peak) and the peak along `axis`, which is kept with length 1. All -inf gives zeros."""
    peak = log_terms.max(axis, keepdims=True).clip(np.finfo(log_terms.dtype).min, np.finfo(log_terms.dtype).max)
    terms = log_terms - peak
    if terms.dtype != float or not (terms.size and terms.min() < UNDERFLOW):
        return np.exp(terms, out=terms), peak
    kept = terms >= UNDERFLOW
    np.exp(terms.clip(UNDERFLOW, 0, out=terms), out=terms)
    terms *= kept
    return terms, peak


def log_sum_exp(log_terms: Array, axis: int) -> Array:
    """ln Σ exp, in the input's precision. SciPy's is ten times slower, and this is the sampler's inner loop."""
    terms, peak = scaled_exp(log_terms, axis)
    with np.errstate(divide="ignore"):
        return np.log(terms.sum(axis)) + peak.squeeze(axis)


def lower_times(matrix: Array, rows: Sequence[Array] | Array) -> list[Array]:
    """Each source's lower-triangular matrix, (row, column, source), times its vectors, given row by row."""
    matrix = matrix.astype(rows[0].dtype, copy=False)
    products = []
    for i in range(len(rows)):
        total = matrix[i, i] * rows[i]
        for j in range(i):
            total += matrix[i, j] * rows[j]
        products.append(total)
    return products


def by_source(matrices: Array) -> Array:
    """Move the source axis from first, where linear algebra wants it, to last, where the sampler does."""
    return np.ascontiguousarray(np.moveaxis(matrices, 0, -1))


def inverted(matrices: Array) -> Array:
    """The inverse of each source's matrix, (row, column, source)."""
    return by_source(np.linalg.inv(np.moveaxis(matrices, -1, 0)))


def of_sources(array: Array, index: Array | slice) -> Array:
    """`array[..., index]`, with sources still adjacent in memory, which indexing by an array would undo."""
    return array[..., index] if isinstance(index, slice) else array.take(index, -1, mode="wrap")


def evenly(count: int, most: int) -> Array:
    """The indices of up to `most` of `count` draws, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def log_normal(score: Array) -> Array:
    """ln of the standard normal density."""
    return -0.5 * score * score - 0.5 * math.log(2 * math.pi)


def stream(seed: int, *purpose: int) -> np.random.Generator:
    """The random numbers of one purpose. Streams are independent, so there is no random state to save."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=purpose)))


def numerical(function: Callable[P, T]) -> Callable[P, T]:
    """Silence NumPy's warnings in code for which infinities and points outside a support are routine."""
    return np.errstate(all="ignore")(function)


def keep_freed_memory() -> None:
    """Stop glibc from returning temporaries to the system, whose page faults cost a fifth of a run.

    Freeing one large array raises its thresholds for the life of the process (mallopt(3), M_MMAP_THRESHOLD).
    """
    np.empty(31 << 20, np.uint8)
