"""One ensemble of walkers, and the steps that it takes under fixed tuning."""

from dataclasses import dataclass
from typing import Protocol

import emcee
import numpy as np

from hiermc.arrays import Array, keep_freed_memory, numerical
from hiermc.model import Model
from hiermc.sampler.move import Counts, Sweeps
from hiermc.sampler.tally import Tally

TALLY_VALUES = 4000
"""Catalogues with more residuals than this, in all branches, are tallied at every fourth step only."""


class Walk(Protocol):
    model: Model

    def walk(self, state: emcee.State, counts: Counts, key: tuple[int, ...], first: int) -> Sweeps: ...


@dataclass
class Ensemble:
    key: tuple[int, ...]
    """The seed and the ensemble's number, which with `sweeps` fix its random numbers."""
    scores: Array
    """(walker, score)."""
    residuals: Array
    """(walker, residual, source)."""
    counts: Counts
    tally: Tally
    sweeps: int = 0


@dataclass(frozen=True)
class Stretch:
    """An order for `steps` steps, from step `first` of the window. Each is the last of `thin` that are taken."""

    first: int
    steps: int
    thin: int


@numerical
def advance(move: Walk, ensemble: Ensemble, stretch: Stretch) -> tuple[Ensemble, Array]:
    """The ensemble after the stretch, and its trace: (walker, step, column)."""
    keep_freed_memory()
    state = emcee.State(ensemble.scores, np.zeros(len(ensemble.scores)), ensemble.residuals)
    sweeps = move.walk(state, ensemble.counts, ensemble.key, ensemble.sweeps)
    tally_every = 4 if ensemble.residuals[0].size * len(move.model.branches) > TALLY_VALUES else 1
    trace: list[Array] = []
    while len(trace) < stretch.steps:
        taken = []
        for _ in range(stretch.thin):
            state, steps = next(sweeps)
            taken += steps
        trace += taken[stretch.thin - 1 :: stretch.thin]
        ensemble.sweeps += stretch.thin
        if (stretch.first + len(trace)) % tally_every == 0 or not ensemble.tally.count:
            ensemble.tally.add(move.model, state.coords, state.blobs)
    ensemble.scores, ensemble.residuals = state.coords, state.blobs
    return ensemble, np.stack(trace, 1)
