"""Proposals for the hyper-parameters, of four kinds. Three rest on a mixture that is fitted to the posterior.

- A *jump* is an independent draw from the mixture. It is best where the fit is good.
- A *glide* renews only a part of the walker's place in the mixture. It suits many dimensions, and frees a walker from
  a tail that the mixture underrates.
- A *hop* is a plain random walk, for necks and walls.
- A *bounce* is a path on a billiard table, for a posterior with many walls. It is tried if jumps fail.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from hiermc.arrays import Array, log_sum_exp
from hiermc.sampler.billiard import Billiard
from hiermc.sampler.components import Components

HOP, JUMP, GLIDE, BOUNCE = range(4)
KINDS = 4
BROAD_SHARE, FRINGE_SHARE, PRIOR_SHARE = 0.05, 0.2, 0.02
FIT_DRAWS = 3000
BOUNCE_TRAVEL = 0.6
SELDOM, TRIAL, MOSTLY = 0.03, 0.8, 0.9
"""Shares of bounces."""


@dataclass(frozen=True)
class Jumps:
    modes: Components
    """One component for each mode of the posterior."""
    shape: Components
    """The same, with further components for skewed and curved posteriors."""
    shares: Array = field(default_factory=lambda: np.array([0.2, 0.5, 0.3]))
    """Of each kind, among the updates that are not bounces."""
    hop: float = 1.0
    """The typical length of a hop, in posterior widths."""
    renewal: float = 0.3
    """The typical share of the variance that a glide renews."""
    recoil: float = 0.0
    """A jump lands around this share of the way to the walker's mirror image, so that successive errors cancel."""
    billiard: Billiard | None = None
    bouncing: float = 0.0
    """The share of updates that are bounces."""

    @cached_property
    def mixture(self) -> Components:
        """The fitted mixture with its safeguards."""
        count, size = self.shape.means.shape
        wider = self.shape.widening
        mixture = self.shape.plus(self.modes.scaled(wider), BROAD_SHARE)
        if count == 1:
            return mixture
        # What is far from normal goes on beyond the draws that were fitted: into a neck, a tail or another mode.
        fringe = Components(np.full(count, 1 / count), self.shape.means, wider * self.shape.roots)
        prior = Components(np.ones(1), np.zeros((1, size)), np.eye(size)[None])
        return mixture.plus(fringe, FRINGE_SHARE).plus(prior, PRIOR_SHARE)

    @property
    def draws_to_fit(self) -> int:
        """The independent draws that a good fit needs. Bounces need no covariance, and so fewer."""
        return (4 if self.bouncing > TRIAL else 12) * self.shape.means.shape[1]

    def propose(self, scores: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """New scores, ln of their Hastings factors, and their kinds."""
        count, size = scores.shape
        if self.billiard and rng.random() < self.bouncing:
            return *self.billiard.propose(scores, rng), np.full(count, BOUNCE)
        centres, offsets = self.mixture.offsets(count, rng)
        choice, spread = rng.random((2, count, 1))
        kind = np.searchsorted(self.shares.cumsum()[:-1], choice)
        # Hops span a decade, and some are up to 100 times shorter in a coordinate, to suit a narrow neck or a wall.
        decades = spread - 0.5 + 2 * np.minimum(rng.random(scores.shape) * (size + 1) - 1, 0)
        # A jump there and back would need these draws from the mixture. A glide has the ratio of its two ends.
        middle, spare = self.modes.means[0], (1 - self.recoil**2) ** 0.5
        there = centres + offsets
        new = middle + spare * (there - middle) - self.recoil * (scores - middle)
        back = middle + (scores - middle + self.recoil * (new - middle)) / spare
        new = np.where(kind == HOP, scores + offsets * self.hop / size**0.5 * 10**decades, new)
        if (gliding := kind == GLIDE).any():
            renewal = np.minimum(self.renewal * 4 ** (spread - 0.5), 1)
            new = np.where(gliding, self.mixture.nearby(scores, renewal, rng), new)
            back, there = np.where(gliding, scores, back), np.where(gliding, new, there)
        old_density, new_density = log_sum_exp(self.mixture.log_terms(np.concatenate([back, there])), 0).reshape(2, -1)
        return new, np.where(kind[:, 0] == HOP, 0, old_density - new_density), kind[:, 0]

    def forgetting(self, rates: Array) -> float:
        """The share of a walker's correlation that one update removes, if each kind is accepted at these rates."""
        travel = np.array([self.hop**2 / self.shape.means.shape[1] / 2, 1, 1 - (1 - self.renewal) ** 0.5])
        others = self.shares @ (rates[:BOUNCE] * np.minimum(travel, 1))
        return float(others + self.bouncing * (BOUNCE_TRAVEL * rates[BOUNCE] - others))

    def with_billiard(self, billiard: Billiard | None, rates: Array) -> Self:
        """Bounces get a trial, and then most updates if they are worth their cost, or else very few."""
        plain = replace(self, billiard=billiard, bouncing=0.0)
        if not (billiard and self.billiard):
            return replace(plain, bouncing=TRIAL * bool(billiard))
        worth = BOUNCE_TRAVEL * rates[BOUNCE] > 1.5 * plain.forgetting(rates)
        return replace(plain, bouncing=MOSTLY if worth else SELDOM)

    def retuned(self, scores: Array, effective: float, rates: Array) -> Self:
        """Fit to new draws. The fewer jumps were accepted, the more of them give way to glides."""
        scores = scores[:: len(scores) // FIT_DRAWS + 1]
        modes = shape = self.modes.refitted(scores, effective)
        if len(self.shape.shares) > len(modes.shares):  # once a posterior is known not to be normal, add more freely
            shape, effective = self.shape.refitted(scores, effective, 8), 3 * effective
        hop_travel = rates[HOP] * self.hop**2 / scores.shape[1]
        gliding = np.clip(1 - 2 * rates[JUMP], 0, 0.8)
        shape = shape.enriched(scores, effective)
        least = 0.03 if len(shape.shares) == 1 and rates[JUMP] > 0.5 else 0.1  # a normal has no neck for hops to enter
        hopping = np.clip(hop_travel / (hop_travel + 4 * rates[JUMP]) * min(3 - 3 * rates[JUMP], 1), least, 0.7)
        return replace(
            self,
            modes=modes,
            shape=shape,
            shares=np.array([hopping, (1 - hopping) * (1 - gliding), (1 - hopping) * gliding]),
            hop=self.hop * float(np.clip(rates[HOP] / 0.35, 0.2, 2) ** 0.7),
            renewal=float(np.clip(self.renewal * np.clip(rates[GLIDE] / 0.35, 0.3, 2), 0.01, 0.6)),
        )
