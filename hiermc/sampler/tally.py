"""Running sums of the sources' posteriors, of a size that does not grow with the chain."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hiermc.arrays import Array
from hiermc.model import Model
from hiermc.model.model import as_rows

MAX_DRAWS, MAX_VALUES = 1024, 1 << 20
"""The draws of sources that all tallies together keep: of each source, and in all."""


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
    draws: Array
    """Every `stride`th draw, (draw, parameter, source)."""
    stride: int = 1

    @classmethod
    def empty(cls, model: Model, groups: int) -> Self:
        shape = (len(model.observations.parameters), len(model))
        room = max(1, min(MAX_DRAWS, MAX_VALUES // (shape[0] * shape[1])) // groups)
        shares = np.zeros((len(model.branches), len(model)))
        return cls(room, 0, np.zeros(shape), np.zeros(shape), shares, np.empty((0, *shape)))

    def add(self, model: Model, scores: Array, residuals: Array) -> None:
        values = model.locate(as_rows(residuals.astype(float, copy=False)), model.hypers(scores)[0])[0]
        points = np.stack([values[name][:, 0] for name in model.observations.parameters], 1)
        if len(model.branches) > 1:
            self.shares += model.branch_shares(values).sum((1, 2))
        numbers = self.count + np.arange(len(points))
        self.count += len(points)
        offsets = points - self.mean  # Welford's update keeps the precision of 220.001 ± 0.0001
        self.mean += offsets.sum(0) / self.count
        self.squares += (offsets * (points - self.mean)).sum(0)
        if (due := numbers % self.stride == 0).any():
            self.draws = np.concatenate([self.draws, points[due]])
        while len(self.draws) > self.room:
            self.draws, self.stride = self.draws[::2].copy(), 2 * self.stride
