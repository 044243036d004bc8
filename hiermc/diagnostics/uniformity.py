"""Whether measured values lie among their replicas as one more replica would."""

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc

from hiermc.arrays import Array

ORDER = 6
"""Enough polynomials for a shift, a width, a skew, heavy tails and a second peak."""


def ranks(observed: Array, replicated: Array, rng: np.random.Generator) -> Array:
    """Each source's place among its replicas, from 0 to 1. The jitter makes it uniform for any number of them."""
    below, tied, present = ((replicated < observed).sum(0), (replicated == observed).sum(0), ~np.isnan(replicated))
    return (below + (tied + 1) * rng.random(len(observed))) / (present.sum(0) + 1)


def p_value(uniform: Array) -> float:
    """Neyman's smooth test: n Σ_k (2k + 1) mean(P_k(2u - 1))² is χ² with ORDER degrees of freedom."""
    means = legvander(2 * uniform - 1, ORDER).mean(0)[1:]
    return float(chdtrc(ORDER, len(uniform) * (2 * np.arange(1, ORDER + 1) + 1) @ means**2))
