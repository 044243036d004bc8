"""From the divergence D, the variance S of ln(p*/p) and q = ln(mu/mu*), to what a survey can tell. * is the truth."""

import numpy as np
from scipy.special import gammaln, xlogy

from hiermc.arrays import Array, numerical


def log_poisson(count: Array, expected: Array) -> Array:
    return xlogy(count, expected) - expected - gammaln(count + 1)


def rate_divergence(q: Array) -> Array:
    """For each expected detection."""
    return np.expm1(q) - q


@numerical
def moments(kl: Array, variance: Array, q: Array | None) -> tuple[Array, Array]:
    """The mean and variance of ln L(truth) - ln L(model), for each detection. Without q the count is fixed."""
    if q is None:
        return kl, variance
    return rate_divergence(q) + kl, (kl - q) ** 2 + variance


@numerical
def separation(mean: Array, variance: Array) -> Array:
    """Z, which is 0 for identical models."""
    return np.where(np.isinf(mean), np.inf, np.where(mean == 0, 0, mean / np.sqrt(variance)))


@numerical
def needed(mean: Array, variance: Array, z: float) -> Array:
    """The detections that bring Z up to z, from the moments for one."""
    return z**2 * variance / mean**2
