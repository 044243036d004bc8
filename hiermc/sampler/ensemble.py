"""One ensemble of walkers, and the steps that it takes under fixed tuning."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import emcee
import numpy as np

from hiermc.arrays import Array, keep_freed_memory, numerical
from hiermc.model import Model
from hiermc.sampler.move import Counts
from hiermc.sampler.tally import Tally

TALLY_VALUES = 4000
"""Catalogues with more residuals than this, in all branches, are tallied at every fourth step only."""


class Walk(Protocol):
    model: Model

    def walk(self, state: emcee.State, counts: Counts, key: tuple[int, ...], first: int) -> Iterator[emcee.State]: ...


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
    """An order to take `steps` steps of `thin` sweeps each, the first being step `first` of its window."""

    first: int
    steps: int
    thin: int


@numerical
def advance(move: Walk, ensemble: Ensemble, stretch: Stretch) -> tuple[Ensemble, Array]:
    """The ensemble after the stretch, and its trace: (walker, step, column), of scores, ln posterior and any audit."""
    keep_freed_memory()
    state = emcee.State(ensemble.scores, np.zeros(len(ensemble.scores)), ensemble.residuals)
    states = move.walk(state, ensemble.counts, ensemble.key, ensemble.sweeps)
    tally_every = 4 if ensemble.residuals[0].size * len(move.model.branches) > TALLY_VALUES else 1
    trace = []
    for step in range(stretch.first, stretch.first + stretch.steps):
        for _ in range(stretch.thin):
            state = next(states)
        audit = () if ensemble.counts.audit is None else ensemble.counts.audit
        trace.append(np.column_stack([state.coords, state.log_prob, *audit]))
        if step % tally_every == 0:
            ensemble.tally.add(move.model, state.coords, state.blobs)
    ensemble.scores, ensemble.residuals = state.coords, state.blobs
    ensemble.sweeps += stretch.steps * stretch.thin
    return ensemble, np.stack(trace, 1)
