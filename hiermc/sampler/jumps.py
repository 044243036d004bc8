"""Proposals for the hyper-parameters: jumps from a mixture of Student-t's fitted to the posterior, and local steps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hiermc.arrays import Array, log_sum_exp

DOF = 12
BROAD_SHARE, BROAD_SCALE = 0.05, 2.0
MIN_SHARE = 0.02
MAX_SPLITS = 4


@dataclass(frozen=True)
class Components:
    """A mixture of Student-t's over the scores."""

    shares: Array
    means: Array
    roots: Array
    """Cholesky factors of the scale matrices, (component, row, column)."""

    @cached_property
    def _whiten(self) -> tuple[Array, Array]:
        log_height = np.log(self.shares) - np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(1)
        return np.linalg.inv(self.roots).mT, log_height[:, None]

    def pulls(self, scores: Array) -> Array:
        """(component, draw, score), in each component's own units."""
        return (scores - self.means[:, None]) @ self._whiten[0]

    def log_terms(self, scores: Array) -> Array:
        """(component, draw), up to one constant."""
        return self._whiten[1] - (DOF + scores.shape[1]) / 2 * np.log1p(np.square(self.pulls(scores)).sum(2) / DOF)

    def offsets(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draws, as their component's mean and their offset from it."""
        which = np.minimum(np.searchsorted(self.shares.cumsum(), rng.random(count)), len(self.shares) - 1)
        pulls = rng.standard_normal((count, self.means.shape[1])) / np.sqrt(rng.chisquare(DOF, (count, 1)) / DOF)
        return self.means[which], np.einsum("nij,nj->ni", self.roots[which], pulls)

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

    def enriched(self, scores: Array, effective: float) -> "Components":
        """Add components while they explain the draws better than their number of parameters costs (AIC)."""
        size, best = scores.shape[1], self
        for _ in range(MAX_SPLITS):
            trial = best._split(scores).refitted(scores, effective, 8).refitted(scores, effective, 8)
            gain = (log_sum_exp(trial.log_terms(scores), 0) - log_sum_exp(best.log_terms(scores), 0)).mean()
            if not gain * effective > (size + 1) * (size + 2) / 2:
                break
            best = trial
        return best

    def _split(self, scores: Array) -> "Components":
        """Halve the heaviest component along the direction in which its draws are most skewed."""
        heaviest = int(self.shares.argmax())
        pulls = self.pulls(scores)[heaviest, self.log_terms(scores).argmax(0) == heaviest]
        skew = np.square(pulls).sum(1) @ pulls + 1e-9
        shift = 0.6 * self.roots[heaviest] @ skew / np.linalg.norm(skew)
        index = np.append(np.arange(len(self.shares)), heaviest)
        shares, means = self.shares[index], self.means[index]
        shares[[heaviest, -1]] /= 2
        means[[heaviest, -1]] += [-shift, shift]
        return Components(shares, means, self.roots[index])


def _trust(signal: Array, noise: Array, most: Array) -> Array:
    """The share of a measured change that is not noise."""
    return most * np.maximum(1 - noise / (signal + 1e-300), 0.2)


@dataclass(frozen=True)
class Jumps:
    modes: Components
    """One component for each mode of the posterior."""
    shape: Components
    """The same, with further components for skewed and curved posteriors."""
    independent_share: float = 0.7
    step: float = 1.0
    """The typical length of a local step, in posterior widths."""

    @cached_property
    def _source(self) -> Components:
        return self.shape.plus(replace(self.modes, roots=BROAD_SCALE * self.modes.roots), BROAD_SHARE)

    def propose(self, scores: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """New scores, ln of their Hastings factors, and which of them are independent of the old."""
        count, size = scores.shape
        centres, offsets = self._source.offsets(count, rng)
        kind, spread = rng.random((2, count, 1))
        independent = kind < self.independent_share
        # Steps span a decade, so that some suit a narrow neck or a tail.
        new = np.where(independent, centres + offsets, scores + offsets * self.step / size**0.5 * 10 ** (spread - 0.5))
        old_density, new_density = log_sum_exp(self._source.log_terms(np.concatenate([scores, new])), 0).reshape(2, -1)
        return new, np.where(independent[:, 0], old_density - new_density, 0), independent[:, 0]

    def retuned(self, scores: Array, effective: float, tried: Array, accepted: Array) -> Self:
        """Fit to new draws, and favour the kind of proposal that travels further."""
        local_rate, independent_rate = (accepted + 0.3) / (tried + 1)
        local_travel = local_rate * self.step**2 / scores.shape[1]
        modes = self.modes.refitted(scores, effective)
        return replace(
            self,
            modes=modes,
            shape=modes.enriched(scores, effective),
            independent_share=float(np.clip(4 * independent_rate / (4 * independent_rate + local_travel), 0.3, 0.9)),
            step=self.step * float(np.clip(local_rate / 0.35, 0.2, 2) ** 0.7),
        )
