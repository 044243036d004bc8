"""The exponential, gamma and beta distributions."""

from typing import ClassVar

import numpy as np
from scipy.special import betaln, expit, gammaln, log_ndtr

from hiermc.arrays import Array, Ranges
from hiermc.errors import InputError
from hiermc.populations.arguments import POSITIVE, Domain, known_range
from hiermc.populations.family import SlotValues
from hiermc.populations.incomplete import LOG_GAMMA, LOGIT_BETA
from hiermc.populations.scores import score_of_log
from hiermc.populations.scratch import Scratch
from hiermc.populations.univariate import Features, Logarithmic, Univariate
from hiermc.slots import Computed, Slot


class Exponential(Univariate):
    """p(x) ∝ exp(−x/scale) for x ≥ 0"""

    domains: ClassVar = {"scale": POSITIVE}
    support = (0.0, np.inf)

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        return Scratch(features[0]) * (-1 / s.scale) + (offset - np.log(s.scale))

    def score(self, x: Array, s: SlotValues) -> Array:
        return -score_of_log(-x / s.scale)

    def quantile(self, z: Array, s: SlotValues) -> Array:
        return -s.scale * log_ndtr(-z)


class Gamma(Logarithmic):
    """p(x) ∝ x^(shape − 1) exp(−x/scale) for x > 0"""

    domains: ClassVar = {"shape": POSITIVE, "scale": POSITIVE}
    dear_quantile = True

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        log_x, x = features
        constant = offset - gammaln(s.shape) - s.shape * np.log(s.scale)
        return Scratch(log_x) * (s.shape - 1) - Scratch(x) * (1 / s.scale) + constant

    def score(self, x: Array, s: SlotValues) -> Array:
        return LOG_GAMMA.score(np.log(x / s.scale), s.shape)

    def quantile(self, z: Array, s: SlotValues) -> Array:
        return s.scale * np.exp(LOG_GAMMA.quantile(z, s.shape))


class Beta(Logarithmic):
    """p(x) ∝ x^(alpha − 1) (scale − x)^(beta − 1) for 0 < x ≤ scale, which is 1 by default"""

    domains: ClassVar = {"alpha": POSITIVE, "beta": POSITIVE, "scale": POSITIVE}
    defaults: ClassVar = {"scale": 1.0}
    upper_edges = ("max", "scale")
    dear_quantile = True

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        log_x, x = features
        # A point that rounds to the upper edge gets the density of its neighbour, not an infinite one.
        log_rest = (s.scale - Scratch(x)).apply(np.maximum, s.scale * (np.finfo(x.dtype).epsneg / 2)).apply(np.log)
        constant = offset - betaln(s.alpha, s.beta) - (s.alpha + s.beta - 1) * np.log(s.scale)
        return log_rest * (s.beta - 1) + Scratch(log_x) * (s.alpha - 1) + constant

    def score(self, x: Array, s: SlotValues) -> Array:
        return LOGIT_BETA.score(np.log(x / (s.scale - x)), s.alpha, s.beta)

    def quantile(self, z: Array, s: SlotValues) -> Array:
        return s.scale * expit(LOGIT_BETA.quantile(z, s.alpha, s.beta))


class BetaByMoments(Beta):
    """A beta distribution in which x/scale has this mean and variance

    With ν = mean (1 − mean)/variance − 1, which must be positive, alpha = mean ν and beta = (1 − mean) ν.
    """

    domains: ClassVar = {
        "mean": Domain("strictly between 0 and 1", 0, 1),
        "variance": Domain("strictly between 0 and 0.25", 0, 0.25),
        "scale": POSITIVE,
    }

    def check(self, ranges: Ranges) -> None:
        super().check(ranges)
        mean, variance = (known_range(self.given[name], ranges) for name in ("mean", "variance"))
        if mean and variance and not _is_reachable(np.clip(0.5, *mean), variance[0]):
            raise InputError("must be below mean × (1 − mean). Lower it.", ("variance",))

    def conditions(self) -> list[Slot]:
        return [*super().conditions(), Computed(_is_reachable, (self.given["mean"], self.given["variance"]))]

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        return super().log_pdf(features, _shapes(s), offset)

    def score(self, x: Array, s: SlotValues) -> Array:
        return super().score(x, _shapes(s))

    def quantile(self, z: Array, s: SlotValues) -> Array:
        return super().quantile(z, _shapes(s))


def _is_reachable(mean: Array, variance: Array | float) -> Array:
    return variance < mean * (1 - mean)


def _shapes(s: SlotValues) -> SlotValues:
    total = POSITIVE.admit(s.mean * (1 - s.mean) / s.variance - 1)
    return SlotValues(alpha=s.mean * total, beta=(1 - s.mean) * total, scale=s.scale)
