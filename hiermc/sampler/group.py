"""A group of ensembles, and the steps that it takes under fixed tuning.

The pooled move keeps walkers independent, so ensembles that are cheap can share each call into NumPy.
"""

from dataclasses import dataclass
from typing import Protocol

import emcee
import numpy as np

from hiermc.arrays import Array, keep_freed_memory, numerical
from hiermc.model import Model
from hiermc.sampler.move import Counts, Sweeps
from hiermc.sampler.tally import Tally, tally_interval


class Walk(Protocol):
    model: Model

    def walk(self, state: emcee.State, counts: Counts, key: tuple[int, ...], first: int) -> Sweeps: ...


@dataclass
class Group:
    key: tuple[int, ...]
    """The seed and the number of its first ensemble, which with `sweeps` fix its random numbers."""
    size: int
    """In ensembles."""
    scores: Array
    """(walker, score), with the ensembles' walkers end to end."""
    residuals: Array
    """(walker, residual, source)."""
    counts: Counts
    tally: Tally
    sweeps: int

    def ensembles(self) -> list[tuple[Array, Array]]:
        """The scores and residuals of each."""
        return list(zip(np.split(self.scores, self.size), np.split(self.residuals, self.size), strict=True))


def grouped(
    model: Model, key: tuple[int, ...], starts: list[tuple[Array, Array]], together: int, sweeps: int
) -> list[Group]:
    """Groups of `together` ensembles, from each one's scores and residuals, with nothing counted yet."""
    return [
        Group(
            (*key, first),
            together,
            np.concatenate([scores for scores, _ in starts[first : first + together]]),
            np.concatenate([residuals for _, residuals in starts[first : first + together]]),
            Counts(np.zeros((together * len(starts[0][0]), len(model)), np.int32)),
            Tally.empty(model, len(starts) // together),
            sweeps,
        )
        for first in range(0, len(starts), together)
    ]


@dataclass(frozen=True)
class Stretch:
    """An order for `steps` steps, from step `first` of the window. Each is the last of `thin` that are taken."""

    first: int
    steps: int
    thin: int


@numerical
def advance(move: Walk, group: Group, stretch: Stretch) -> tuple[Group, Array]:
    """The group after the stretch, and its trace: (ensemble, walker, step, column)."""
    keep_freed_memory()
    state = emcee.State(group.scores, np.zeros(len(group.scores)), group.residuals)
    sweeps = move.walk(state, group.counts, group.key, group.sweeps)
    interval = tally_interval(move.model)
    trace: list[Array] = []
    while len(trace) < stretch.steps:
        taken = []
        for _ in range(stretch.thin):
            state, steps = next(sweeps)
            taken += steps
        group.sweeps += stretch.thin
        for row, residuals in taken[stretch.thin - 1 :: stretch.thin]:
            trace.append(row)
            if residuals is not None and ((stretch.first + len(trace)) % interval == 0 or not group.tally.count):
                group.tally.add(move.model, row[:, : group.scores.shape[1]], residuals)
    group.scores, group.residuals = state.coords, state.blobs
    return group, np.stack(np.split(np.stack(trace, 1), group.size))
