"""Trial sources for the detected fraction, drawn here when the rule of detection is known."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from hiermc.arrays import Array, log_sum_exp, of_sources
from hiermc.likelihoods.base import Chances, Detection
from hiermc.model.priors import Priors
from hiermc.populations import Distribution

RUN = 1 << 14
"""Points that are weighed in one go."""
REPLICATES = 12
"""Drawn trials are stratified, so their error is read from the scatter of this many independent sets."""


@dataclass(frozen=True)
class Trials:
    values: dict[str, Array]
    log_weight: Array
    """-ln of the density that they were drawn from."""
    replicate: Array
    chances: Chances | Array
    """Of detection, (class, trial). It is a function only if a free hyper-parameter changes them."""

    def take(self, index: Array | slice) -> Self:
        assert not callable(self.chances)
        values = {name: x[index] for name, x in self.values.items()}
        return type(self)(values, self.log_weight[index], self.replicate[index], of_sources(self.chances, index))

    @classmethod
    def join(cls, several: list[Self]) -> Self:
        values = {name: np.concatenate([each.values[name] for each in several]) for name in several[0].values}
        others = ([getattr(each, name) for each in several] for name in ("log_weight", "replicate", "chances"))
        return cls(values, *(np.concatenate(parts, -1) for parts in others))

    def runs(self) -> list[Self]:
        edges = np.linspace(0, len(self.log_weight), -(-len(self.log_weight) // RUN) + 1).astype(int)
        return [self.take(slice(*ends)) for ends in pairwise(edges)]


class _Stratified(np.random.Generator):
    """Normal numbers that fill their quantiles evenly along the last axis: a Latin hypercube."""

    def standard_normal(self, size: Any) -> Array:  # type: ignore[override]
        uniform = self.random(size)
        strata = self.permuted(np.broadcast_to(np.arange(uniform.shape[-1]), uniform.shape), axis=-1)
        return ndtri((strata + uniform) / uniform.shape[-1])


def draw_trials(
    population: Distribution, priors: Priors, detection: Detection, scores: Array, size: int, rng: np.random.Generator
) -> list[Trials]:
    """Runs of sources from an even mixture of the populations at these scores."""
    rng, hypers, runs = _Stratified(rng.bit_generator), priors.values(scores[:, None])[0], -(-size // RUN)
    shape = (REPLICATES, len(scores), -(-size // (runs * REPLICATES * len(scores))))
    trials = []
    for _ in range(runs):
        drawn = population.draw(hypers, shape, rng)
        real = np.isfinite(list(drawn.values())).all(0)  # priors may allow values that make no distribution
        points = {name: x[real] for name, x in drawn.items()}
        density = population.prepare(priors.fixed | points)
        log_densities = np.broadcast_to(density.fixed + density.varying(hypers), (len(scores), real.sum()))
        log_weight = np.nan_to_num(-log_sum_exp(log_densities, 0), posinf=-np.inf)
        chances = detection.chances(points, rng)
        constant = detection.needs <= priors.fixed.keys()
        trials.append(Trials(points, log_weight, np.nonzero(real)[0], chances(priors.fixed) if constant else chances))
    return trials
