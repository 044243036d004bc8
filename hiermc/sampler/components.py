"""A mixture of Student-t's, fitted to draws of the hyper-parameters' scores."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hiermc.arrays import Array, log_sum_exp
from hiermc.sampler.climb import Peaks

MIN_SHARE = 0.02
MAX_SPLITS, MAX_COMPONENTS = 4, 12


@dataclass(frozen=True)
class Components:
    """A mixture of Student-t's over the scores."""

    shares: Array
    means: Array
    roots: Array
    """Cholesky factors of the scale matrices, (component, row, column)."""

    def __post_init__(self) -> None:
        # A product's rounding depends on its layout, which must be the same once a checkpoint has been read back.
        vars(self).update(means=np.ascontiguousarray(self.means), roots=np.ascontiguousarray(self.roots))

    @classmethod
    def of(cls, peaks: Peaks) -> Self:
        """One for each peak. Their masses are rough, so the light ones get more than their share."""
        shares = np.maximum(np.exp(peaks.log_masses - peaks.log_masses.max()), 5 * MIN_SHARE)
        roots = np.linalg.qr(peaks.bases.mT).R.mT  # the Cholesky factors, without squaring the condition number
        return cls(shares / shares.sum(), peaks.scores, roots * np.sign(np.diagonal(roots, 0, 1, 2))[:, None])

    @cached_property
    def dof(self) -> int:
        """It grows with the dimension, since a t's spread of radii must stay near a normal's for jumps to land."""
        return max(12, 4 * self.means.shape[1])

    @cached_property
    def _whiten(self) -> tuple[Array, Array]:
        log_height = np.log(self.shares) - np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(1)
        return np.linalg.inv(self.roots).mT, log_height[:, None]

    def pulls(self, scores: Array) -> Array:
        """(component, draw, score), in each component's own units."""
        return (scores - self.means[:, None]) @ self._whiten[0]

    def log_terms(self, scores: Array) -> Array:
        """(component, draw), up to one constant."""
        return self._whiten[1] - (self.dof + scores.shape[1]) / 2 * np.log1p(
            np.square(self.pulls(scores)).sum(2) / self.dof
        )

    def log_density(self, scores: Array) -> Array:
        size = scores.shape[1]
        constant = (
            math.lgamma((self.dof + size) / 2) - math.lgamma(self.dof / 2) - size / 2 * math.log(self.dof * math.pi)
        )
        return log_sum_exp(self.log_terms(scores), 0) + constant

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return np.add(*self.offsets(count, rng))

    def offsets(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draws, as their component's mean and their offset from it."""
        which = np.minimum(np.searchsorted(self.shares.cumsum(), rng.random(count)), len(self.shares) - 1)
        pulls = rng.standard_normal((count, self.means.shape[1])) / np.sqrt(
            rng.chisquare(self.dof, (count, 1)) / self.dof
        )
        return self.means[which], np.einsum("nij,nj->ni", self.roots[which], pulls)

    def nearby(self, scores: Array, renewal: Array, rng: np.random.Generator) -> Array:
        """Crank-Nicolson steps that renew this share of each draw, (draw, 1), and leave the mixture unchanged.

        A t is a normal of random scale, so the component and that scale are first drawn given the draw.
        """
        count, size = scores.shape
        which = (self.log_terms(scores) + rng.gumbel(size=(len(self.shares), count))).argmax(0)
        pulls = self.pulls(scores)[which, np.arange(count)]
        variance = (self.dof + np.square(pulls).sum(1, keepdims=True)) / rng.chisquare(self.dof + size, (count, 1))
        pulls = np.sqrt(1 - renewal) * pulls + np.sqrt(renewal * variance) * rng.standard_normal(scores.shape)
        return self.means[which] + np.einsum("nij,nj->ni", self.roots[which], pulls)

    @property
    def widening(self) -> float:
        """The scale of a copy that covers the tails. In many dimensions a much wider one would not overlap."""
        return min(2, 1 + 1.5 / self.means.shape[1] ** 0.5)

    def scaled(self, factor: float) -> Self:
        return replace(self, roots=factor * self.roots)

    def plus(self, other: "Components", share: float) -> "Components":
        shares = np.concatenate([(1 - share) * self.shares, share * other.shares])
        return Components(shares, np.concatenate([self.means, other.means]), np.concatenate([self.roots, other.roots]))

    def refitted(self, scores: Array, effective: float, rounds: int = 3) -> Self:
        """Expectation-maximisation on draws worth `effective` independent ones.

        Each component leaves its present value only as far as the draws can tell the difference (James-Stein).
        """
        size, pulls, fitted = scores.shape[1], self.pulls(scores), self
        for _ in range(rounds):
            log_terms = fitted.log_terms(scores)
            belongs = np.exp(log_terms - log_sum_exp(log_terms, 0)) + 1e-300
            shares = belongs.mean(1)
            belongs /= belongs.sum(1, keepdims=True)
            draws = effective * shares + 1e-9
            mean = np.einsum("cn,cni->ci", belongs, pulls)
            centred = pulls - mean[:, None]
            change = (centred * belongs[..., None]).mT @ centred - np.eye(size)
            mean *= _trust(np.square(mean).sum(1), size / draws, draws / (draws + 1))[:, None]
            noise = size * (size + 1) / draws
            change *= _trust(np.square(change).sum((1, 2)), noise, draws / (draws + size + 2))[:, None, None]
            shares = np.maximum(shares, MIN_SHARE)
            fitted = replace(
                self,
                shares=shares / shares.sum(),
                means=self.means + np.einsum("cij,cj->ci", self.roots, mean),
                roots=self.roots @ np.linalg.cholesky(np.eye(size) + change),
            )
        return fitted

    def enriched(self, scores: Array, effective: float, splits: int = MAX_SPLITS) -> "Components":
        """Add components while they explain the draws better than their number of parameters costs (AIC)."""
        size, best = scores.shape[1], self
        for _ in range(min(splits, MAX_COMPONENTS - len(self.shares))):
            trial = best._split(scores).refitted(scores, effective, 8).refitted(scores, effective, 8)
            gain = (log_sum_exp(trial.log_terms(scores), 0) - log_sum_exp(best.log_terms(scores), 0)).mean()
            if not gain * effective > (size + 1) * (size + 2) / 2:
                break
            best = trial
        return best

    def _split(self, scores: Array) -> "Components":
        """Halve the component whose draws are most surely skewed, along the direction of the skew."""
        pulls, own = self.pulls(scores), self.log_terms(scores).argmax(0) == np.arange(len(self.shares))[:, None]
        skews = np.einsum("cn,cni->ci", np.minimum(np.square(pulls).sum(2), 20 + pulls.shape[2]) * own, pulls) + 1e-9
        worst = int((np.square(skews).sum(1) / (own.sum(1) + 1)).argmax())
        shift = 0.6 * self.roots[worst] @ skews[worst] / np.linalg.norm(skews[worst])
        index = np.append(np.arange(len(self.shares)), worst)
        shares, means = self.shares[index], self.means[index]
        shares[[worst, -1]] /= 2
        means[[worst, -1]] += [-shift, shift]
        return Components(shares, means, self.roots[index])


def capped_shares(log_weights: Array, most: float) -> Array:
    """Importance weights that add up to 1, none of which held over `most` / √count: no one draw should decide."""
    weights = np.minimum(np.exp(log_weights - log_sum_exp(log_weights, 0)), most * len(log_weights) ** -0.5)
    return weights / weights.sum()


def _trust(signal: Array, noise: Array, most: Array) -> Array:
    """The share of a measured change that is not noise."""
    return most * np.maximum(1 - noise / (signal + 1e-300), 0.2)
