"""Families that have no scale but their edges: uniform, log-uniform and the power law."""

from typing import ClassVar

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from hiermc.arrays import Array, Ranges
from hiermc.errors import InputError
from hiermc.populations.arguments import FINITE, NOT_NEGATIVE, POSITIVE, Domain, known_range
from hiermc.populations.family import SlotValues
from hiermc.populations.scores import log_one_minus_exp, score_of_tails
from hiermc.populations.scratch import Scratch
from hiermc.populations.univariate import Features, Logarithmic, Univariate


def _uniform_score(x: Array, low: Array, high: Array) -> Array:
    below, above = x - low, high - x
    return np.copysign(ndtri(np.minimum(below, above) / (high - low)), below - above)


def uniform_quantile(z: Array, low: Array, high: Array) -> Array:
    from_edge = (high - low) * ndtr(-np.abs(z))
    return np.where(z < 0, low + from_edge, high - from_edge)


class Uniform(Univariate):
    """p(x) = 1 / (max − min) for min ≤ x ≤ max"""

    domains: ClassVar = {"min": FINITE, "max": FINITE}

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        return Scratch(features[0]) * 0 + (offset - np.log(POSITIVE.admit(s.max - s.min)))

    def score(self, x: Array, s: SlotValues) -> Array:
        return _uniform_score(x, s.min, s.max)

    def quantile(self, z: Array, s: SlotValues) -> Array:
        return uniform_quantile(z, s.min, s.max)


class LogUniform(Logarithmic):
    """p(x) ∝ 1/x for min ≤ x ≤ max"""

    domains: ClassVar = {"min": POSITIVE, "max": POSITIVE}

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        return (offset - np.log(POSITIVE.admit(np.log(s.max / s.min)))) - Scratch(features[0])

    def score(self, x: Array, s: SlotValues) -> Array:
        return _uniform_score(np.log(x), np.log(s.min), np.log(s.max))

    def quantile(self, z: Array, s: SlotValues) -> Array:
        return np.clip(np.exp(uniform_quantile(z, np.log(s.min), np.log(s.max))), s.min, s.max)


class PowerLaw(Logarithmic):
    """p(x) ∝ x^slope for min ≤ x ≤ max

    In ln x this is an exponential of rate |slope + 1| that falls away from one edge, the head, to the other.
    """

    domains: ClassVar = {"slope": FINITE, "min": NOT_NEGATIVE, "max": Domain("positive", 0, closed=True)}

    def check(self, ranges: Ranges) -> None:
        super().check(ranges)
        slope, low, high = (known_range(self.given[name], ranges) for name in self.domains)
        if slope and low == (0, 0) and (slope[0] < -1 or slope[1] <= -1):
            raise InputError("a power law can start at 0 only if its slope is above -1. Raise min.", ("min",))
        if slope and high == (np.inf, np.inf) and (slope[1] > -1 or slope[0] >= -1):
            raise InputError("a power law can reach infinity only if its slope is below -1. Lower max.", ("max",))

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        rate, head, _, log_kept = self._decay(s)
        log_head = FINITE.holds(np.log(head)) * np.log(head)  # NaN if the integral diverges at the head
        constant = offset + np.log(rate) - log_kept - log_head
        return (Scratch(features[0]) - log_head) * s.slope + constant

    def score(self, x: Array, s: SlotValues) -> Array:
        rate, head, foot, log_kept = self._decay(s)
        from_head, to_foot = (-rate * np.fmax(np.abs(np.log(x / edge)), 0) for edge in (head, foot))
        z = score_of_tails(log_one_minus_exp(from_head) - log_kept, from_head + log_one_minus_exp(to_foot) - log_kept)
        return np.where(s.slope < -1, z, -z)

    def quantile(self, z: Array, s: SlotValues) -> Array:
        rate, head, _, log_kept = self._decay(s)
        sign = np.where(s.slope < -1, 1.0, -1.0)
        log_fall = np.logaddexp(-rate * np.log(s.max / s.min), log_kept + log_ndtr(-sign * z))
        return np.clip(head * np.exp(-sign * log_fall / rate), s.min, s.max)

    @staticmethod
    def _decay(s: SlotValues) -> tuple[Array, Array, Array, Array]:
        """The rate, the head, the other edge, and ln of the share of the exponential that lies between them."""
        rate = np.maximum(np.abs(s.slope + 1), 1e-20)  # the floor gives the limit at slope −1 to within a rounding
        falls = s.slope < -1
        span = np.log(s.max / s.min)
        log_kept = log_one_minus_exp(-rate * np.where((span > 0) & ((s.slope != -1) | (span < np.inf)), span, np.nan))
        return rate, np.where(falls, s.min, s.max), np.where(falls, s.max, s.min), log_kept
