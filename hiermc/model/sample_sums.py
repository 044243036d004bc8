"""Sums over all the posterior samples of every source."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hiermc.arrays import Array, Values
from hiermc.likelihoods.samples import SampleObservations
from hiermc.model.reweighting import Reweighted, in_enough_precision
from hiermc.model.trials import RUN
from hiermc.populations import Distribution


@dataclass(frozen=True)
class SampleSums:
    runs: list[tuple[Reweighted, Array, Array]]
    """Whole sources: their samples, where each source starts, and the samples' own weights."""

    @classmethod
    def of(
        cls,
        population: Distribution,
        observations: SampleObservations,
        columns: Values,
        hypers: Values,
        exact: bool = False,
    ) -> "SampleSums":
        """`columns` are by source. Unless `exact`, single precision is tried at `hypers`, a few typical values."""
        starts, constants = observations.starts, {name: value for name, value in hypers.items() if not value.ndim}
        points = observations.samples | {name: np.repeat(column, np.diff(starts)) for name, column in columns.items()}
        log_weight = np.log(observations.share) - observations.log_prior
        firsts = np.append(np.unique(starts[:-1] // RUN, return_index=True)[1], len(starts) - 1)

        def build(precision: type) -> "SampleSums":
            runs: list[tuple[Reweighted, Array, Array]] = []
            for first, last in pairwise(firsts):
                rows = slice(starts[first], starts[last])
                run = Reweighted.of(
                    population, {n: x[rows] for n, x in points.items()}, constants, log_weight[rows], precision
                )
                runs.append((run, starts[first : last + 1] - starts[first], observations.share[rows].astype(precision)))
            return cls(runs)

        return build(np.float64) if exact else in_enough_precision(build, lambda sums: sums.log_total(hypers)[0])

    def __len__(self) -> int:
        return sum(len(shares) for *_, shares in self.runs)

    def log_total(self, hypers: Values) -> tuple[Array, Array]:
        """Σ_i ln L_i for each walker, and its variance, Σ (share after reweighting - share before)²."""
        total = variance = np.zeros(())
        for log_means, after, before in self._shares(hypers):
            after -= before
            total, variance = total + log_means.sum(1, dtype=float), variance + np.einsum("wn,wn->w", after, after)
        return total, variance

    def importance(self, hypers: Values) -> Array:
        """Each sample's share of its source's sum, averaged over these hyper-parameters."""
        return np.concatenate([np.nan_to_num(after).mean(0, float) for _, after, _ in self._shares(hypers)])

    def _shares(self, hypers: Values) -> Iterator[tuple[Array, Array, Array]]:
        for run, starts, before in self.runs:
            log_terms, counts = run.log_terms(hypers), np.diff(starts)
            peaks = np.maximum(np.maximum.reduceat(log_terms, starts[:-1], 1), np.finfo(log_terms.dtype).min)
            terms = np.exp(log_terms - np.repeat(peaks, counts, 1))
            sums = np.add.reduceat(terms, starts[:-1], 1)
            terms *= np.repeat(1 / sums, counts, 1)
            yield np.log(sums) + peaks, terms, before
