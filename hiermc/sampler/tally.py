"""Running sums of the sources' posteriors, of a size that does not grow with the chain."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hiermc.arrays import Array
from hiermc.model import Model
from hiermc.model.model import as_rows

MAX_DRAWS, MAX_VALUES = 1024, 1 << 20
"""The draws of sources that all tallies together keep: of each source, and in all."""
MANY_VALUES = 4000


def tally_interval(model: Model) -> int:
    """In steps. A tally of many residuals, counted in all branches, would slow the run if it were taken at each."""
    return 4 if model.observations.spread[0].size * len(model.branches) > MANY_VALUES else 1


@dataclass
class Tally:
    room: int
    """How many draws to keep."""
    count: int
    mean: Array
    """(parameter, source); `squares` likewise, about that mean."""
    squares: Array
    shares: Array
    """Summed branch probabilities, (branch, source)."""
    draws: dict[int, Array]
    """Every `stride`th draw by its number, (parameter, source)."""
    stride: int = 1

    @classmethod
    def empty(cls, model: Model, groups: int) -> Self:
        shape = (len(model.observations.parameters), len(model))
        room = max(1, min(MAX_DRAWS, MAX_VALUES // (shape[0] * shape[1])) // groups)
        shares = np.zeros((len(model.branches), len(model)))
        return cls(room, 0, np.zeros(shape), np.zeros(shape), shares, {})

    def add(self, model: Model, scores: Array, residuals: Array) -> None:
        values = model.locate(as_rows(residuals.astype(float, copy=False)), model.hypers(scores)[0])[0]
        points = np.stack([values[name][:, 0] for name in model.observations.parameters], 1)
        if len(model.branches) > 1:
            self.shares += model.branch_shares(values).sum((1, 2))
        first = self.count
        if not first:  # or the first offsets would be as large as the values
            self.mean = points[0].copy()
        self.count += len(points)
        offsets = points - self.mean  # Welford's update keeps the precision of 220.001 ± 0.0001
        self.mean += offsets.sum(0) / self.count
        self.squares += (offsets * (points - self.mean)).sum(0)
        while self.count > self.room * self.stride:
            self.stride *= 2
        self.keep({number: x.copy() for number, x in enumerate(points, first) if number % self.stride == 0})

    def keep(self, draws: dict[int, Array]) -> None:
        """Add those of these draws that are due, and drop any that no longer are."""
        every = sorted((self.draws | draws).items())
        self.draws = {number: x for number, x in every if number % self.stride == 0}
