"""The posterior of the hyper-parameters alone, with all its constants, and importance draws from it.

Over thousands of sources, one pool's estimate of ln L is noisy, but nearly all of that noise is the same at every H.
So a batch of draws shares a modest pool, and is measured against a few *anchors*, posterior draws at which ln L is
integrated once to high precision.
"""

from dataclasses import dataclass, replace

import numpy as np

from hiermc.arrays import Array, log_sum_exp, numerical, scaled_exp
from hiermc.model import Model
from hiermc.model.monte_carlo import Focus
from hiermc.model.trials import RUN
from hiermc.sampler.components import Components
from hiermc.sampler.focus import MOST_TRIALS
from hiermc.sampler.integrals import log_integrals
from hiermc.sampler.pool import pick, slices
from hiermc.sampler.proposal import Plan
from hiermc.sampler.terms import rough_terms

ANCHORS, REPEATS, BATCH, DRAWS = 4, 8, 96, 1000
LEAST_PAIRS, MOST_PAIRS, FEW_POINTS, TRIALS = 8, 1 << 15, 4000, 3
DEAR_SUMS, CANDIDATES, LEAST_SAY = 50_000, 8, 0.005
PRIOR_DRAWS, MOST_PRIOR_DRAWS = 256, 1 << 19
POOL_NOISE = 0.02
"""The variance that a batch's pool may add to a difference of ln L. Its bias on ln Z is about half of that."""
MOST_WORK = 3e9
"""Pools stop growing at this many weighed points, and the error then says what was reached."""


@dataclass(frozen=True)
class Guide:
    """What is known of where a posterior lies."""

    plans: list[Plan]
    focus: Focus | None
    proposal: Components
    draws: Array
    """Scores from the posterior, in a random order."""


@dataclass(frozen=True)
class Batch:
    scores: Array
    log_weight: Array
    """ln(prior · L / proposal density). Its mean weight is the evidence."""
    log_likelihood: Array


class Marginal:
    @numerical
    def __init__(self, model: Model, guide: Guide, max_variance: float, error: float, rng: np.random.Generator) -> None:
        """`error` is the aim for `self.error`."""
        self.model, self.guide, self.max_variance = model.focused(guide.focus), guide, max_variance
        self.samples = self.model.sums.samples if model.has_sums else None
        self.anchors, self.pairs = guide.draws[:ANCHORS], LEAST_PAIRS
        self.error = 0.0
        """The part of the error in ln Z that all batches share."""
        valid, valid_error = _valid_share(model, min(error / 5, 0.02), rng)
        self.offset = model.observations.log_constant() - np.log(valid)
        dear = self.samples and self.model.sums.audit_size > DEAR_SUMS
        self.rough = rough_terms(self.model, guide.plans[0], self.anchors, rng) if dear else None
        if not self.samples:
            self._choose_pairs(error / 2, rng)
            self._anchor(0.85 * error, rng)
        if model.draws_trials:
            self._add_trials(error, rng)
        self.error = float(np.hypot(self.error, valid_error))

    @numerical
    def batch(self, rng: np.random.Generator, size: int = BATCH) -> Batch:
        scores, log_proposal = self._propose(size, rng)
        log_likelihood, variance = np.full(size, self.offset), np.zeros(size)
        if not self.samples:
            totals = self._integrals(np.concatenate([self.anchors, scores]), self.pairs, rng).sum(1)
            log_likelihood += totals[len(self.anchors) :] - totals[: len(self.anchors)].mean()
        fraction = self.model.sums.fraction if self.model.detection else None
        for sums, sign in ((self.samples, 1), (fraction, -1)):
            if sums is None:
                continue
            for run in slices(size, RUN):
                log_total, noise = sums.log_total(self.model.hypers(scores[run])[0])
                log_likelihood[run] += sign * log_total
                variance[run] += noise
        log_ratio = self.model.priors.values(scores)[1] - log_proposal
        log_uncut = np.fmax(log_ratio + log_likelihood, -np.inf)
        return Batch(scores, np.where(variance <= self.max_variance, log_uncut, -np.inf), log_likelihood)

    def _propose(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Independent draws, and ln of the density to divide each by.

        Where the sums are dear, each is picked from several candidates by a rough posterior, which evens the weights.
        """
        if not self.rough:
            scores = self.guide.proposal.draw(size, rng)
            return scores, self.guide.proposal.log_density(scores)
        scores = self.guide.proposal.draw(CANDIDATES * size, rng)
        log_proposal = self.guide.proposal.log_density(scores)
        odds = scaled_exp((self.rough(scores).sum(1) - log_proposal).reshape(size, CANDIDATES), 1)[0] + LEAST_SAY
        chosen = np.arange(size) * CANDIDATES + pick(odds[..., None], rng).ravel()
        return scores[chosen], (log_proposal + np.log(odds / odds.mean(1, keepdims=True)).ravel())[chosen]

    def _integrals(self, scores: Array, pairs: int, rng: np.random.Generator) -> Array:
        return log_integrals(self.model, self.guide.plans, scores, pairs, rng)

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

    def _choose_pairs(self, error: float, rng: np.random.Generator) -> None:
        """The log of a pool's sum is biased by its variance, and the anchors cancel that only if they are typical."""
        # Among few sources one can hold most of the noise, in rare pools that these trials would miss.
        while self.pairs * len(self.model) < FEW_POINTS and self.pairs < 4 * LEAST_PAIRS:
            self.pairs *= 2
        while True:
            trials = np.array([self._integrals(self.guide.draws[:12], self.pairs, rng) for _ in range(TRIALS)])
            noise = np.nan_to_num(trials - trials.mean(0), posinf=0, neginf=0) * (TRIALS / (TRIALS - 1)) ** 0.5
            self.error = float((noise * noise.mean(1, keepdims=True)).sum(2).mean(0).std(ddof=1) / ANCHORS**0.5)
            quiet = noise.var(1).mean(0).sum() < min(POOL_NOISE, error) and self.error < error
            if quiet or not self._affordable(2 * self.pairs, BATCH):
                break
            self.pairs *= 2

    def _anchor(self, error: float, rng: np.random.Generator) -> None:
        pairs = 2 * self.pairs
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
        self.error = float(np.hypot(self.error, np.sqrt(variance)))


def _valid_share(model: Model, error: float, rng: np.random.Generator) -> tuple[float, float]:
    """The share of the priors that makes a population, and the error of its log, for which `error` is the aim.

    The rest, such as weights over 1, is not part of the model.
    """
    columns, tried, valid = {name: column[:1] for name, column in model.columns.items()}, 0, 0
    while tried < MOST_PRIOR_DRAWS and 1 / (valid + 1) - 1 / (tried + 2) > error**2:
        count = int(np.clip(tried // 2, PRIOR_DRAWS, 16 * PRIOR_DRAWS))
        hypers, log_prior = model.hypers(model.priors.draw_scores(count, rng))
        drawn = model.population.draw(columns | hypers, (count, 1, 1), rng)
        weights = sum(np.exp(branch.log_weight(columns | drawn | hypers)) for branch in model.branches)
        possible = ~np.isnan(list(drawn.values())).any(0) & (weights > 0)
        tried, valid = tried + count, valid + int((possible.ravel() & np.isfinite(log_prior)).sum())
    return valid / tried, (1 / max(valid, 1) - 1 / tried) ** 0.5
