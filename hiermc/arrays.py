"""Array types and the log-space sums that every layer shares."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Values = Mapping[str, Array]
"""Arrays by name that broadcast together: hyper-parameters (walker, 1, 1), source parameters
(walker, point, source) and catalogue columns (source,)."""


def scaled_exp(log_terms: Array, axis: int) -> tuple[Array, Array]:
    """exp(log_terms - peak) and the peak along `axis`, which is kept with length 1. All -inf gives zeros."""
    peak = np.maximum(log_terms.max(axis, keepdims=True), np.finfo(log_terms.dtype).min)
    terms = log_terms - peak
    return np.exp(terms, out=terms), peak


def log_sum_exp(log_terms: Array, axis: int) -> Array:
    """ln Σ exp, in the input's precision. SciPy's is ten times slower, and this is the sampler's inner loop."""
    terms, peak = scaled_exp(log_terms, axis)
    with np.errstate(divide="ignore"):
        return np.log(terms.sum(axis)) + peak.squeeze(axis)
