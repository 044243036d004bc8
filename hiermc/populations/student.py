"""Families with power-law tails: Student's t and the half-Cauchy."""

from typing import ClassVar

import numpy as np
from scipy.special import betaln, ndtr, ndtri

from hiermc.arrays import Array
from hiermc.populations.arguments import FINITE, POSITIVE
from hiermc.populations.family import SlotValues
from hiermc.populations.incomplete import LOGIT_BETA
from hiermc.populations.scores import half_normal_quantile, half_normal_score
from hiermc.populations.scratch import Scratch
from hiermc.populations.univariate import Features, Univariate

HALF = np.asarray(0.5)


class StudentT(Univariate):
    """p(x) ∝ (1 + t²/dof)^(−(dof + 1)/2), with t = (x − mean) / scale

    ln(t²/dof) is the logit of a Beta(1/2, dof/2) variable, which gives the scores of |t|.
    """

    domains: ClassVar = {"mean": FINITE, "scale": POSITIVE, "dof": POSITIVE}
    dear_quantile = True

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        width = s.scale * np.sqrt(s.dof)
        log_base = ((Scratch(features[0]) - s.mean) * (1 / width)).squared().apply(np.log1p)
        return (offset - np.log(width) - betaln(0.5, s.dof / 2)) - log_base * ((s.dof + 1) / 2)

    def score(self, x: Array, s: SlotValues) -> Array:
        logit = 2 * np.log(np.abs(x - s.mean) / (s.scale * np.sqrt(s.dof)))
        return np.copysign(half_normal_quantile(LOGIT_BETA.score(logit, HALF, s.dof / 2)), x - s.mean)

    def quantile(self, z: Array, s: SlotValues) -> Array:
        logit = LOGIT_BETA.quantile(half_normal_score(np.abs(z)), HALF, s.dof / 2)
        return s.mean + s.scale * np.sqrt(s.dof) * np.copysign(np.exp(logit / 2), z)


class HalfCauchy(Univariate):
    """p(x) ∝ 1 / (1 + (x/scale)²) for x ≥ 0

    x/scale and its reciprocal have the same distribution, so each tail is worked out as the lower one.
    """

    domains: ClassVar = {"scale": POSITIVE}
    support = (0.0, np.inf)

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        log_base = (Scratch(features[0]) * (1 / s.scale)).squared().apply(np.log1p)
        return (offset - np.log(np.pi / 2 * s.scale)) - log_base

    def score(self, x: Array, s: SlotValues) -> Array:
        return np.copysign(ndtri(2 / np.pi * np.arctan(np.minimum(x / s.scale, s.scale / x))), x - s.scale)

    def quantile(self, z: Array, s: SlotValues) -> Array:
        ratio = np.tan(np.pi / 2 * ndtr(-np.abs(z)))
        return s.scale * np.where(z < 0, ratio, 1 / ratio)
