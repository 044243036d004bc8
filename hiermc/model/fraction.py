"""The detected fraction as a function of the hyper-parameters, from one fixed set of reweighted trial sources."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from hiermc.arrays import Array, Values, log_sum_exp, stream
from hiermc.likelihoods.base import Chances, Detection
from hiermc.model.priors import Priors
from hiermc.populations import Distribution, Prepared

RUN = 1 << 14
REPLICATES = 12
"""Trials are stratified, so their error is read from the scatter of this many independent sets."""
FOCUSED_PER_BROAD = 4
"""Some trials come from populations all over the priors, so that no region is blind."""
LEAST_EFFECTIVE = 10
"""Hyper-parameters at which fewer trial sources than this decide the fraction are ruled out."""


@dataclass(frozen=True)
class Focus:
    """Where the fraction must be precise, and how many trial sources it takes. These fix the trials."""

    scores: Array
    size: int
    seed: int

    @property
    def key(self) -> tuple[bytes, int, int]:
        return self.scores.tobytes(), self.size, self.seed


class _Stratified(np.random.Generator):
    """Normal numbers that fill their quantiles evenly along the last axis: a Latin hypercube."""

    def standard_normal(self, size: Any) -> Array:  # type: ignore[override]
        uniform = self.random(size)
        strata = self.permuted(np.broadcast_to(np.arange(uniform.shape[-1]), uniform.shape), axis=-1)
        return ndtri((strata + uniform) / uniform.shape[-1])


@dataclass(frozen=True)
class _Trials:
    """Sources from an even mixture of populations, with -ln of that mixture's density."""

    values: dict[str, Array]
    log_weight: Array
    replicate: Array
    chances: Chances | Array
    """An array if no free hyper-parameter changes them."""


@dataclass(frozen=True)
class _Run:
    """Trials made ready in one precision."""

    density: Prepared
    log_weight: Array
    replicate: Array
    chances: Chances | Array

    @classmethod
    def of(cls, population: Distribution, trials: _Trials, precision: type) -> "_Run":
        density = population.prepare({name: x.astype(precision) if x.ndim else x for name, x in trials.values.items()})
        log_weight = np.fmax(trials.log_weight + density.fixed, -np.inf).astype(precision)
        chances = trials.chances if callable(trials.chances) else trials.chances.astype(precision)
        return cls(density, log_weight, trials.replicate, chances)


class DetectedFraction:
    """fraction(H) = Σ w P / Σ w, with w = population(x | H) / the trials' density and P the chance of detection."""

    def __init__(self, population: Distribution, priors: Priors, detection: Detection, focus: Focus) -> None:
        self.priors, self.detection, self.focus = priors, detection, focus
        rng = _Stratified(stream(focus.seed).bit_generator)
        scores = np.concatenate([focus.scores, priors.draw_scores(len(focus.scores) // FOCUSED_PER_BROAD or 32, rng)])
        runs = -(-focus.size // RUN)
        trials = [self._trials(population, scores, focus.size // runs, rng) for _ in range(runs)]
        # Single precision is twice as fast, and is used if it gives the same answer.
        versions = [[_Run.of(population, each, precision) for each in trials] for precision in (np.float64, np.float32)]
        hypers = priors.values(scores[:4, None, None])[0]
        double, single = (self._log_total(runs, hypers) for runs in versions)
        self.runs = versions[bool(np.all((single == double) | (np.abs(single - double) < 0.02)))]

    def log_total(self, hypers: Values, share: float = 1) -> Array:
        """Σ_i ln fraction_i for each walker. A share of the catalogue needs only that share of the trials."""
        return share * self._log_total(self.runs[: int(np.ceil(share * len(self.runs)))], hypers)

    def error(self, scores: Array) -> float:
        """How far the trials' randomness moves the posterior that has these draws, in its sds, in all directions.

        It is the sd of the part of the error in ln posterior that differs between the draws.
        """
        hypers, counts = self.priors.values(scores[:, None, None])[0], self.detection.counts
        found, total, _ = self._sums(self.runs, hypers)
        errors = np.zeros((len(scores), REPLICATES))
        for run, weights, chances in self._terms(self.runs, hypers):
            influence = weights * (((counts / found)[..., None] * chances).sum(1) - counts.sum() / total)
            errors += [np.bincount(run.replicate, row, REPLICATES) for row in influence]
        known = errors[np.isfinite(errors).all(1)]
        return float(np.sqrt(known.var(0).sum() * REPLICATES / (REPLICATES - 1))) if len(known) > 1 else np.inf

    def _trials(self, population: Distribution, scores: Array, size: int, rng: np.random.Generator) -> _Trials:
        hypers, fixed = self.priors.values(scores[:, None])[0], self.priors.fixed
        shape = (REPLICATES, len(scores), -(-size // (REPLICATES * len(scores))))
        drawn = population.draw(hypers, shape, rng)
        real = np.isfinite(list(drawn.values())).all(0)  # priors may allow values that make no distribution
        points = {name: x[real] for name, x in drawn.items()}
        density = population.prepare(fixed | points)
        log_densities = np.broadcast_to(density.fixed + density.varying(hypers), (len(scores), real.sum()))
        log_weight = np.nan_to_num(-log_sum_exp(log_densities, 0), posinf=-np.inf)
        chances = self.detection.chances(points, rng)
        constant = self.detection.needs <= fixed.keys()
        return _Trials(fixed | points, log_weight, np.nonzero(real)[0], chances(fixed) if constant else chances)

    def _terms(self, runs: list[_Run], hypers: Values) -> Iterator[tuple[_Run, Array, Array]]:
        """Each run with its weights, (walker, trial), and its chances, (walker or 1, group, trial)."""
        walkers = max(len(value) for value in hypers.values() if value.ndim)
        for run in runs:
            weights = np.exp(run.log_weight + run.density.varying(hypers))
            weights = np.broadcast_to(weights, (walkers, 1, len(run.log_weight)))[:, 0]
            chances = run.chances(hypers) if callable(run.chances) else run.chances
            yield run, weights, chances.reshape(-1, *chances.shape[-2:])

    def _sums(self, runs: list[_Run], hypers: Values) -> tuple[Array, Array, Array]:
        """Σ w P for each group, Σ w, and Σ (w P)² for the first group."""
        found = total = squares = np.zeros(())
        for _, weights, chances in self._terms(runs, hypers):
            detected = weights[:, None] * chances
            found, total = found + detected.sum(2).astype(float), total + weights.sum(1, keepdims=True).astype(float)
            squares = squares + np.einsum("wn,wn->w", detected[:, 0], detected[:, 0]).astype(float)
        return found, total, squares

    def _log_total(self, runs: list[_Run], hypers: Values) -> Array:
        """Where it is unknown it is inf, since the posterior divides by the fraction."""
        found, total, squares = self._sums(runs, hypers)
        known = (found[:, 0] ** 2 > LEAST_EFFECTIVE * squares) & (found > 0).all(1)
        return np.where(known, (np.log(found / total) * self.detection.counts).sum(1), np.inf)
