"""The posterior of the hyper-parameters alone, with all its constants, and importance draws from it.

Over thousands of sources, one pool's estimate of ln L is noisy, but nearly all of that noise is the same at every H.
So a batch of draws shares a modest pool, and is measured against a few *anchors*, posterior draws at which ln L is
integrated once to high precision.
"""

from dataclasses import dataclass, replace

import numpy as np

from hiermc.arrays import Array, log_sum_exp, numerical
from hiermc.model import Model
from hiermc.sampler.focus import MOST_TRIALS
from hiermc.sampler.integrals import log_integrals
from hiermc.sampler.pool import slices
from hiermc.sampler.schedule import Course

ANCHORS, REPEATS, BATCH = 4, 8, 96
LEAST_PAIRS, MOST_PAIRS = 8, 1 << 15
POOL_NOISE = 0.02
"""The variance that a batch's pool may add to a difference of ln L. Its bias on ln Z is about half of that."""
MOST_WORK = 3e9
"""Pools stop growing at this many weighed points, and the error then says what was reached."""


@dataclass(frozen=True)
class Batch:
    scores: Array
    log_weight: Array
    """ln(prior · L / proposal density). Its mean weight is the evidence."""
    log_likelihood: Array


class Marginal:
    @numerical
    def __init__(
        self, model: Model, course: Course, max_variance: float, error: float, rng: np.random.Generator
    ) -> None:
        """`error` is the aim for the anchors' part of the error in ln Z."""
        self.model, self.plans, self.max_variance = (
            model.focused(course.tuning.focus),
            course.tuning.plans,
            max_variance,
        )
        draws = course.scores.reshape(-1, model.priors.size)
        self.proposal = course.tuning.jumps.retuned(draws, len(draws) / 4, np.full(3, 0.35)).source
        self.draws = draws[rng.permutation(len(draws))[:1000]]
        self.anchors, self.pairs = self.draws[:ANCHORS], LEAST_PAIRS
        self.offset = model.observations.log_constant() - np.log(_valid_share(model, rng))
        self.error = 0.0
        """The part of the error in ln Z that all batches share."""
        if not self._has_samples:
            self._choose_pairs(rng)
            self._anchor(error, rng)
        if model.draws_trials:
            self._add_trials(error, rng)

    @numerical
    def batch(self, rng: np.random.Generator) -> Batch:
        scores = np.add(*self.proposal.offsets(BATCH, rng))
        log_likelihood = self._log_sources(scores, rng) + self.offset
        log_prior = self.model.priors.values(scores)[1]
        if self.model.has_sums:
            for run in slices(BATCH, 1 << 14):
                audit = self.model.audit(scores[run])
                within = audit.sample_variance + audit.injection_variance <= self.max_variance
                log_likelihood[run] += np.where(within, -audit.log_fraction * len(self.model), -np.inf)
        log_weight = np.fmax(log_prior + log_likelihood - self.proposal.log_density(scores), -np.inf)
        return Batch(scores, log_weight, log_likelihood)

    @property
    def _has_samples(self) -> bool:
        return self.model.has_sums and self.model.sums.samples is not None

    def _log_sources(self, scores: Array, rng: np.random.Generator) -> Array:
        if self._has_samples and (samples := self.model.sums.samples):
            return np.concatenate(
                [samples.log_total(self.model.hypers(scores[run])[0])[0] for run in slices(BATCH, 1 << 14)]
            )
        totals = self._integrals(np.concatenate([self.anchors, scores]), self.pairs, rng).sum(1)
        return totals[ANCHORS:] - totals[:ANCHORS].mean()

    def _integrals(self, scores: Array, pairs: int, rng: np.random.Generator) -> Array:
        return log_integrals(self.model, self.plans, scores, pairs, rng)

    def _affordable(self, pairs: int, draws: int) -> bool:
        work = 2 * pairs * len(self.model) * len(self.model.branches) * (draws + self.model.observations.cost)
        return pairs < MOST_PAIRS and work * REPEATS < MOST_WORK

    def _add_trials(self, error: float, rng: np.random.Generator) -> None:
        """The chain's trials give the detected fraction's shape, but its level needs far more of them."""
        hypers, focus = self.model.hypers(self.anchors)[0], self.model.focus
        assert self.model.sums.fraction
        needed = focus.size * (self.model.sums.fraction.level_error(hypers) / error) ** 2
        size, levels, errors = int(np.clip(needed, focus.size, MOST_TRIALS // 2)), [], []
        for _ in range(int(np.clip(np.ceil(needed / size), 1, REPEATS))):
            fraction = self.model.focused(replace(focus, size=size, seed=int(rng.integers(1 << 62)))).sums.fraction
            assert fraction
            levels.append(fraction.log_total(hypers)[0].mean())
            errors.append(fraction.level_error(hypers))
        self.offset += self.model.audit(self.anchors).log_fraction.mean() * len(self.model) - np.mean(levels)
        self.error = float(np.hypot(self.error, np.linalg.norm(errors) / len(errors)))

    def _choose_pairs(self, rng: np.random.Generator) -> None:
        while self._affordable(2 * self.pairs, BATCH):
            first, second = (self._integrals(self.draws[:12], self.pairs, rng) for _ in range(2))
            if (first - second).var(0).sum() / 2 < POOL_NOISE:
                break
            self.pairs *= 2

    def _anchor(self, error: float, rng: np.random.Generator) -> None:
        pairs = 4 * self.pairs
        while True:
            estimates = np.array([self._integrals(self.anchors, pairs, rng) for _ in range(REPEATS)])
            means = log_sum_exp(estimates, 0) - np.log(REPEATS)
            ratios = np.exp(estimates - means)
            variance = ratios.mean(1).var(0, ddof=1).sum() / REPEATS
            if variance < error**2 or not self._affordable(pairs * 2, ANCHORS):
                break
            pairs *= 4 if variance > 16 * error**2 and self._affordable(pairs * 4, ANCHORS) else 2
        # The log of a mean is low by half its relative variance.
        self.offset += (means + ratios.var(0, ddof=1) / (2 * REPEATS)).sum(1).mean()
        self.error = float(np.sqrt(variance))


def _valid_share(model: Model, rng: np.random.Generator) -> float:
    """The share of the priors that makes a population. The rest, such as weights over 1, is not part of the model."""
    hypers, log_prior = model.hypers(model.priors.draw_scores(4096, rng))
    columns = {name: column[:1] for name, column in model.columns.items()}
    drawn = model.population.draw(columns | hypers, (len(log_prior), 1, 1), rng)
    weights = sum(np.exp(branch.log_weight(columns | drawn | hypers)) for branch in model.branches)
    valid = ~np.isnan(list(drawn.values())).any(0) & (weights > 0)
    return float((valid.ravel() & np.isfinite(log_prior)).mean())
