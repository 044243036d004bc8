"""Scores and quantiles of the gamma and beta distributions, carried on to where SciPy's probabilities underflow.

Both work in the coordinate y that covers the whole line, ln x or logit x, where the density is log-concave.
"""

from abc import ABC, abstractmethod
from functools import partial

import numpy as np
from numpy.polynomial.laguerre import laggauss
from scipy import special

from hiermc.arrays import Array, log_sum_exp
from hiermc.populations.scores import DEEP_SCORE, LOG_ROOT_TWO_PI, patched, score_of_log

NODES, WEIGHTS = laggauss(8)
DEEP_COORDINATE = 650.0  # exp(-y) is about to underflow
TRUSTED_SCORE = 8.0  # SciPy's inverses can fail further out
NEAR_ONE = 0.99  # beyond this, subtracting from 1 loses digits
NEWTON_STEPS = 60


class LogConcave(ABC):
    """A density on the line. `shapes` are its shape parameters."""

    @abstractmethod
    def log_pdf(self, y: Array, *shapes: Array) -> Array: ...

    @abstractmethod
    def slope(self, y: Array, *shapes: Array) -> Array:
        """The derivative of `log_pdf`."""

    @abstractmethod
    def central_score(self, y: Array, *shapes: Array) -> Array: ...

    @abstractmethod
    def central_quantile(self, z: Array, *shapes: Array) -> Array: ...

    def score(self, y: Array, *shapes: Array) -> Array:
        z = self.central_score(y, *shapes)
        deep = (np.abs(z) > DEEP_SCORE) | (np.abs(y) > DEEP_COORDINATE)
        return patched(z, deep & np.isfinite(y), self._deep_score, y, *shapes)

    def quantile(self, z: Array, *shapes: Array) -> Array:
        y = self.central_quantile(np.clip(z, -TRUSTED_SCORE, TRUSTED_SCORE), *shapes)
        deep = (np.abs(z) > TRUSTED_SCORE) | (np.abs(y) > DEEP_COORDINATE)
        return patched(y, deep, self._deep_quantile, z, y, *shapes)

    def _deep_score(self, y: Array, *shapes: Array) -> Array:
        """So far out the density falls almost as an exponential, for which Gauss–Laguerre quadrature is exact."""
        slope = self.slope(y, *shapes)
        log_terms = self.log_pdf(y - NODES[:, None] / slope, *shapes) + (NODES + np.log(WEIGHTS))[:, None]
        log_tail = np.fmax(log_sum_exp(log_terms, 0) - np.log(np.abs(slope)), -np.inf)
        return np.sign(slope) * score_of_log(log_tail)

    def _deep_quantile(self, z: Array, start: Array, *shapes: Array) -> Array:
        """Newton's method on asinh(score), which is nearly linear in y even where the tail falls as exp(−e^y)."""
        y = np.clip(start, -DEEP_COORDINATE, DEEP_COORDINATE)
        for _ in range(NEWTON_STEPS):
            score = self.score(y, *shapes)
            rate = np.exp(self.log_pdf(y, *shapes) + score**2 / 2 + LOG_ROOT_TWO_PI) / np.hypot(1, score)
            miss = np.arcsinh(z) - np.arcsinh(score)
            y = y + miss / rate
            if not np.any(np.abs(miss) > 1e-9):  # the step just taken squares this error
                break
        return np.where(np.isinf(z), z, y)


class LogGamma(LogConcave):
    """y = ln x for x ~ Gamma(shape)."""

    def log_pdf(self, y: Array, *shapes: Array) -> Array:
        return shapes[0] * y - np.exp(y) - special.gammaln(shapes[0])

    def slope(self, y: Array, *shapes: Array) -> Array:
        return shapes[0] - np.exp(y)

    def central_score(self, y: Array, *shapes: Array) -> Array:
        x = np.exp(y)
        below = special.gammainc(*shapes, x)
        return patched(special.ndtri(below), below > NEAR_ONE, partial(_upper_score, special.gammaincc), *shapes, x)

    def central_quantile(self, z: Array, *shapes: Array) -> Array:
        below = special.ndtr(z)
        x = special.gammaincinv(*shapes, below)
        return np.log(patched(x, below > NEAR_ONE, lambda a, z: special.gammainccinv(a, special.ndtr(-z)), *shapes, z))


class LogitBeta(LogConcave):
    """y = logit x for x ~ Beta(a, b). Exchanging a and b mirrors it, which keeps SciPy's arguments away from 1."""

    def log_pdf(self, y: Array, *shapes: Array) -> Array:
        a, b = shapes
        return a * special.log_expit(y) + b * special.log_expit(-y) - special.betaln(a, b)

    def slope(self, y: Array, *shapes: Array) -> Array:
        a, b = shapes
        return a * special.expit(-y) - b * special.expit(y)

    def central_score(self, y: Array, *shapes: Array) -> Array:
        sign, a, b = _mirrored(y, *shapes)
        x = special.expit(sign * y)
        below = special.betainc(a, b, x)
        return sign * patched(special.ndtri(below), below > NEAR_ONE, partial(_upper_score, special.betaincc), a, b, x)

    def central_quantile(self, z: Array, *shapes: Array) -> Array:
        sign, a, b = _mirrored(z, *shapes)
        below = special.ndtr(sign * z)
        x = special.betaincinv(a, b, below)
        y = patched(special.logit(x), x > NEAR_ONE, lambda *bap: -special.logit(special.betainccinv(*bap)), b, a, below)
        return sign * y


def _upper_score(upper_tail: np.ufunc, *arguments: Array) -> Array:
    return -special.ndtri(upper_tail(*arguments))


def _mirrored(coordinate: Array, *shapes: Array) -> tuple[Array, Array, Array]:
    """The sign that makes the coordinate negative, and the beta's shapes after that reflection."""
    a, b = shapes
    flip = coordinate > 0
    return np.where(flip, -1.0, 1.0), np.where(flip, b, a), np.where(flip, a, b)


LOG_GAMMA, LOGIT_BETA = LogGamma(), LogitBeta()
