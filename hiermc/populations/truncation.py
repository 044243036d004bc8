"""A one-dimensional family cut to an interval. In normal scores every such cut is a truncated standard normal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from hiermc.arrays import Array
from hiermc.populations.family import SlotValues
from hiermc.populations.scores import log_normal_mass, patched, score_of_log, score_of_tails

LOG_SLIVER = np.log(1e-5)
"""An interval that holds less than this share of its tail is a sliver: a difference of probabilities would lose
digits there, while width × central density is good to the square of the share."""
NEGLIGIBLE = 75.0
"""An edge whose squared score exceeds a point's by this changes the point's tail by under e^(−75/2), a rounding."""


class Uncut(Protocol):
    def score(self, x: Array, s: SlotValues) -> Array: ...
    def quantile(self, z: Array, s: SlotValues) -> Array: ...
    def uncut_log_density(self, x: Array, s: SlotValues) -> Array: ...


@dataclass
class Truncation:
    """A family with float64 slot_values, cut to [low, high]. An edge that does not cut has an infinite score."""

    family: Uncut
    slot_values: SlotValues
    low: Array
    high: Array
    low_score: Array
    high_score: Array

    @cached_property
    def log_mass(self) -> Array:
        """ln of the probability that is kept. NaN if there is none."""
        log_mass = self._log_mass_between(self.low, self.high, self.low_score, self.high_score)
        return np.where(log_mass > -np.inf, log_mass, np.nan)

    def quantile(self, z: Array) -> Array:
        if self._is_out_of_reach(z):
            return np.clip(self.family.quantile(z, self.slot_values), self.low, self.high)
        # Count from whichever end keeps the uncut probability below 1/2: Φ(±uncut) = Φ(±edge) + mass · Φ(±z).
        lower = z < self._median_score
        sign = np.where(lower, 1.0, -1.0)
        log_cut = np.where(lower, log_ndtr(self.low_score), log_ndtr(-self.high_score))
        uncut = sign * score_of_log(np.logaddexp(log_cut, self.log_mass + log_ndtr(sign * z)))
        x = self.family.quantile(uncut, self.slot_values)
        for side, edge, limit in zip((1, -1), (self.low, self.high), self._sliver_scores, strict=True):
            x = self._patched(x, side * z < limit, partial(self._across_sliver, side), edge, z, self.log_mass)
        return np.clip(x, self.low, self.high)

    def score(self, x: Array) -> Array:
        """The score of points that lie in [low, high]."""
        uncut = self.family.score(x, self.slot_values)
        if self._is_out_of_reach(uncut):
            return uncut
        log_below = self._log_mass_between(self.low, x, self.low_score, uncut)
        log_above = self._log_mass_between(x, self.high, uncut, self.high_score)
        return score_of_tails(log_below - self.log_mass, log_above - self.log_mass)

    def _is_out_of_reach(self, z: Array) -> bool:
        nearest_edge = np.minimum(-self.low_score, self.high_score).min(initial=np.inf)
        return bool(nearest_edge > np.sqrt(np.abs(z).max(initial=0) ** 2 + NEGLIGIBLE))

    @cached_property
    def _median_score(self) -> Array:
        """The score, after the cut, of the median before it."""
        share = np.fmax((0.5 - ndtr(self.low_score)) / np.exp(self.log_mass), 0)
        return ndtri(np.minimum(share, 1))

    @cached_property
    def _sliver_scores(self) -> list[Array]:
        """The z, and the −z, below which a point is only a sliver away from the low and the high edge."""
        log_tails = (log_ndtr(-np.abs(edge)) for edge in (self.low_score, self.high_score))
        # The cap is just over 1/2, so that the two ranges meet when the whole interval is a sliver.
        return [ndtri_exp(np.minimum(LOG_SLIVER + log_tail - self.log_mass, -0.6)) for log_tail in log_tails]

    def _log_mass_between(self, low: Array, high: Array, low_score: Array, high_score: Array) -> Array:
        log_mass, log_tail = log_normal_mass(low_score, high_score)
        return self._patched(log_mass, log_mass < log_tail + LOG_SLIVER, self._log_sliver, low, high)

    def _log_sliver(self, slot_values: SlotValues, low: Array, high: Array) -> Array:
        return np.log(high - low) + self.family.uncut_log_density((low + high) / 2, slot_values)

    def _across_sliver(self, side: int, slot_values: SlotValues, edge: Array, z: Array, log_mass: Array) -> Array:
        """Invert `_log_sliver`, with the density first at the edge and then at the centre."""
        log_sliver, x = log_mass + log_ndtr(side * z), edge
        for _ in range(2):
            x = edge + side * np.exp(log_sliver - self.family.uncut_log_density((edge + x) / 2, slot_values))
        return x

    def _patched(self, result: Array, mask: Array, function: Callable[..., Array], *arguments: Array) -> Array:
        """As `patched`, for a function that takes the masked slot_values first."""
        slot_values = vars(self.slot_values)

        def call(*masked: Array) -> Array:
            return function(SlotValues(**dict(zip(slot_values, masked, strict=False))), *masked[len(slot_values) :])

        return patched(result, mask, call, *slot_values.values(), *arguments)
