"""Normal scores: a probability p is held as z = Φ⁻¹(p), which keeps its precision however deep in either tail."""

from collections.abc import Callable

import numpy as np
from scipy.special import erf, erfc, erfinv, log_ndtr, ndtr, ndtri, ndtri_exp

from hiermc.arrays import Array

LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
ROOT_TWO = np.sqrt(2)
DEEP_SCORE = 35.0
"""Beyond this score, probabilities near the smallest float and must be held as logs."""


def patched(result: Array, mask: Array, function: Callable[..., Array], *arguments: Array) -> Array:
    """`result`, overwritten by function(*arguments) under the mask. The function sees only those elements."""
    result = np.asarray(result)
    if mask.any():
        mask = np.broadcast_to(mask, result.shape)
        result[mask] = function(*(np.broadcast_to(argument, result.shape)[mask] for argument in arguments))
    return result


def log_one_minus_exp(x: Array) -> Array:
    return np.log(-np.expm1(x))


def score_of_log(log_p: Array) -> Array:
    """Φ⁻¹(exp(log_p)). Far out SciPy's loses four digits, which one Newton step restores."""
    z = ndtri_exp(log_p)
    far = (z < -DEEP_SCORE) & (z > -1e100)
    return patched(z, far, lambda z, log_p: z + (log_ndtr(z) - log_p) / (z + 1 / z), z, log_p)


def score_of_tails(log_below: Array, log_above: Array) -> Array:
    """The score of a point, from the smaller of the probabilities below and above it."""
    return np.copysign(score_of_log(np.minimum(log_below, log_above)), log_below - log_above)


def log_normal_mass(low: Array, high: Array) -> tuple[Array, Array]:
    """ln(Φ(high) − Φ(low)), and the log of the smaller tail that holds the interval. An empty one gives -inf."""
    log_tail = log_ndtr(np.minimum(high, -low))
    log_rest = log_ndtr(np.minimum(low, -high))
    return np.fmax(log_tail + log_one_minus_exp(log_rest - log_tail), -np.inf), log_tail


def half_normal_score(x: Array) -> Array:
    """The score of x ≥ 0 under the standard half-normal."""
    z = -ndtri(erfc(x / ROOT_TWO))
    z = patched(z, x < 0.01, lambda x: ndtri(erf(x / ROOT_TWO)), x)
    return patched(z, x > DEEP_SCORE, lambda x: -score_of_log(log_ndtr(-x) + np.log(2)), x)


def half_normal_quantile(z: Array) -> Array:
    x = -ndtri(0.5 * ndtr(-z))
    x = patched(x, z < -2.5, lambda z: ROOT_TWO * erfinv(ndtr(z)), z)
    return patched(x, z > DEEP_SCORE, lambda z: -score_of_log(log_ndtr(-z) - np.log(2)), z)
