"""The detected fraction as a function of the hyper-parameters, from one fixed set of reweighted trial sources."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from hiermc.arrays import Array, Values
from hiermc.model.reweighting import Reweighted, in_enough_precision
from hiermc.model.trials import REPLICATES, Trials
from hiermc.populations import Distribution

LEAST_EFFECTIVE = 10
"""Hyper-parameters at which fewer trial sources than this decide the fraction are ruled out."""
CALIBRATIONS, LEEWAY = 3, 0.03


@dataclass(frozen=True)
class DetectedFraction:
    """fraction(H) = Σ w P / Σ w, with w = population(x | H) / the trials' density and P the chance of detection.

    Found injections come without the missed ones, so for them the number `generated` stands for Σ w.
    """

    trials: list[Trials]
    runs: list[Reweighted]
    counts: Array
    generated: float | None
    guarded: bool = True
    """Whether LEAST_EFFECTIVE applies."""

    @classmethod
    def of(
        cls,
        population: Distribution,
        trials: list[Trials],
        counts: Array,
        generated: float | None,
        hypers: Values,
        exact: bool = False,
    ) -> "DetectedFraction":
        """Unless `exact`, single precision is tried at `hypers`, a few typical values."""
        constants = {name: value for name, value in hypers.items() if not value.ndim}

        def build(precision: type) -> "DetectedFraction":
            runs = [Reweighted.of(population, each.values, constants, each.log_weight, precision) for each in trials]
            return cls(trials, runs, counts, generated)

        return (
            build(np.float64) if exact else in_enough_precision(build, lambda fraction: fraction.log_total(hypers)[0])
        )

    def __len__(self) -> int:
        return sum(len(run.log_weight) for run in self.runs)

    def log_total(self, hypers: Values) -> tuple[Array, Array]:
        """Σ_i ln fraction_i for each walker, and its variance if the trials are found injections.

        Where it is unknown it is inf, since the posterior divides by the fraction.
        """
        found, total, squares = self._sums(hypers)
        inverse_size = squares / found[:, 0] ** 2
        known = (inverse_size < (1 / LEAST_EFFECTIVE if self.guarded else np.inf)) & (found > 0).all(1)
        variance = self.counts.sum() ** 2 * (inverse_size - 1 / self.generated) if self.generated else 0 * squares
        return np.where(known, (np.log(found / total) * self.counts).sum(1), np.inf), variance

    def error(self, hypers: Values) -> float:
        """How far the trials' randomness moves the posterior that has these draws, in its sds, in all directions.

        It is the sd of the part of the error in ln posterior that differs between the draws.
        """
        errors = self._replicate_errors(hypers)
        return float(np.sqrt(errors.var(0).sum() * REPLICATES / (REPLICATES - 1))) if len(errors) > 1 else np.inf

    def level_error(self, hypers: Values) -> float:
        """The sd of the part of that error that the draws share. It moves no posterior, but it moves the evidence."""
        return float(np.sqrt(self._replicate_errors(hypers).mean(0).var(ddof=1) * REPLICATES))

    def _replicate_errors(self, hypers: Values) -> Array:
        """(draw at which the fraction is known, replicate)."""
        parts = [
            [np.bincount(each.replicate, row, REPLICATES) for row in rows] for each, rows in self._influences(hypers)
        ]
        errors = np.sum(parts, 0)
        return errors[np.isfinite(errors).all(1)]

    def thinned(self, hypers: Values, size: int, rng: np.random.Generator) -> list[Trials]:
        """About `size` of the trials, kept by their influence at these hyper-parameters and reweighted for it."""
        sway = [np.sqrt(np.square(np.nan_to_num(each, posinf=0)).mean(0)) for _, each in self._influences(hypers)]
        scale, kept = 0.85 * size / (sum(each.sum() for each in sway) + 1e-300), []
        for trials, each in zip(self.trials, sway, strict=True):
            chance = np.minimum(scale * each + 0.15 * size / len(self), 1)
            chosen = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + (start := rng.random())), prepend=start // 1))
            kept.append(replace(trials, log_weight=trials.log_weight - np.log(chance)).take(chosen))
        return Trials.join(kept).runs()

    def calibrated(self, hypers: Values, log_totals: Array) -> "DetectedFraction":
        """Reweighted as little as will give these values of `log_total` at these hyper-parameters.

        Its error is smooth in them, so what is right at a cloud of points is nearly right between them.
        """
        fraction = self
        for _ in range(CALIBRATIONS):
            misses = log_totals - fraction.log_total(hypers)[0]
            known = np.isfinite(misses)
            sway = np.concatenate([each for _, each in fraction._influences(hypers)], 1, dtype=float)[known]
            leeway = LEEWAY + 0.01 * np.linalg.norm(sway, axis=1)  # far points must not bend the weights for near ones
            change = np.linalg.solve(sway @ sway.T + np.diag(leeway**2), misses[known]) @ sway
            changes = np.split(change.clip(-1, 1), np.cumsum([len(run.log_weight) for run in self.runs])[:-1])
            fraction = replace(
                fraction, runs=[run.times(each) for run, each in zip(fraction.runs, changes, strict=True)]
            )
        return fraction

    def _terms(self, hypers: Values) -> Iterator[tuple[Trials, Array, Array]]:
        """Each run's trials, weights, (walker, trial), and chances, (walker or 1, class, trial)."""
        for trials, run in zip(self.trials, self.runs, strict=True):
            weights = np.exp(run.log_terms(hypers))
            chances = trials.chances(hypers) if callable(trials.chances) else trials.chances
            yield trials, weights, chances.astype(weights.dtype, copy=False).reshape(-1, *chances.shape[-2:])

    def _sums(self, hypers: Values) -> tuple[Array, Array, Array]:
        """Σ w P for each class, Σ w, and Σ (w P)² for the first class."""
        found = total = squares = np.zeros(())
        for _, weights, chances in self._terms(hypers):
            detected = weights[:, None] if self.generated else weights[:, None] * chances
            found = found + detected.sum(2).astype(float)
            total = np.asarray(self.generated or total + weights.sum(1, keepdims=True).astype(float))
            squares = squares + np.einsum("wn,wn->w", detected[:, 0], detected[:, 0]).astype(float)
        return found, total, squares

    def _influences(self, hypers: Values) -> Iterator[tuple[Trials, Array]]:
        """What each trial adds to Σ_i ln fraction_i, to first order, (walker, trial)."""
        found, total, _ = self._sums(hypers)
        diluting = 0 if self.generated else self.counts.sum() / total
        for trials, weights, chances in self._terms(hypers):
            yield trials, weights * (((self.counts / found)[..., None] * chances).sum(1) - diluting)
