"""The normal distribution and its transforms."""

from typing import ClassVar

import numpy as np

from hiermc.arrays import Array
from hiermc.populations.arguments import FINITE, POSITIVE
from hiermc.populations.family import SlotValues
from hiermc.populations.scores import LOG_ROOT_TWO_PI, half_normal_quantile, half_normal_score
from hiermc.populations.scratch import Scratch
from hiermc.populations.univariate import Features, Logarithmic, Univariate


def _log_gaussian(deviation: Scratch, sd: Array, offset: Array | float) -> Scratch:
    # Scale before squaring: in float32 the square of a strain, or of a mass in grams, is out of range.
    return (offset - LOG_ROOT_TWO_PI - np.log(sd)) - (deviation * (0.5**0.5 / sd)).squared()


class Normal(Univariate):
    """p(x) ∝ exp(−(x − mean)² / (2 sd²))"""

    domains: ClassVar = {"mean": FINITE, "sd": POSITIVE}

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        return _log_gaussian(Scratch(features[0]) - s.mean, s.sd, offset)

    def score(self, x: Array, s: SlotValues) -> Array:
        return (x - s.mean) / s.sd

    def quantile(self, z: Array, s: SlotValues) -> Array:
        return s.mean + s.sd * z


class HalfNormal(Univariate):
    """p(x) ∝ exp(−x² / (2 sd²)) for x ≥ 0"""

    domains: ClassVar = {"sd": POSITIVE}
    support = (0.0, np.inf)

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        return _log_gaussian(Scratch(features[0]), s.sd, offset + np.log(2))

    def score(self, x: Array, s: SlotValues) -> Array:
        return half_normal_score(x / s.sd)

    def quantile(self, z: Array, s: SlotValues) -> Array:
        return s.sd * half_normal_quantile(z)


class LogNormal(Logarithmic):
    """p(x) ∝ exp(−(ln x − mu)² / (2 sigma²)) / x for x > 0"""

    domains: ClassVar = {"mu": FINITE, "sigma": POSITIVE}

    def log_fixed(self, features: Features) -> Array:
        return -features[0]

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        return _log_gaussian(Scratch(features[0]) - s.mu, s.sigma, offset)

    def score(self, x: Array, s: SlotValues) -> Array:
        return (np.log(x) - s.mu) / s.sigma

    def quantile(self, z: Array, s: SlotValues) -> Array:
        return np.exp(s.mu + s.sigma * z)
