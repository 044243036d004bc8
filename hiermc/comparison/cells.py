"""One set of bins for all models, on which a catalogue has a likelihood under each."""

from collections.abc import Sequence

import numpy as np

from hiermc.arrays import Array, Values
from hiermc.comparison.bins import arranged, depth, split
from hiermc.comparison.models import Sampled

POOL = 200_000


class Cells:
    """Bins of equal pooled weight, as many as a model of `size` effective samples can fill."""

    def __init__(self, models: Sequence[Sampled], of: Sequence[str], size: float, rng: np.random.Generator) -> None:
        self.models, self.of, self.levels = models, of, depth(size, len(of))
        each = POOL // len(models) + 1
        rows = [rng.choice(len(m.weights), each, p=m.weights / m.weights.sum()) for m in models]
        points = {name: np.concatenate([m.points[name][r] for m, r in zip(models, rows, strict=True)]) for name in of}
        pool = arranged(Sampled(points, np.ones(each * len(models))), of)
        _, self.axes, self.cuts = split(pool, pool, self.levels)
        self.leaves = np.unique(self._leaf(points))
        self.places = [self.locate(model.points) for model in models]

    def _leaf(self, points: Values) -> Array:
        table = np.array([points[name] for name in self.of])
        node, rows = np.ones(table.shape[1], int), np.arange(table.shape[1])
        for _ in range(self.levels):
            node = 2 * node + (table[self.axes[node], rows] > self.cuts[node])
        return node

    def locate(self, points: Values) -> Array:
        return np.searchsorted(self.leaves, self._leaf(points)).astype(np.int32)

    def counts(self, index: int, chosen: Array | slice = slice(None)) -> Array:
        """The effective number of a model's samples in each bin."""
        weights = self.models[index].weights[chosen]
        if not weights.size:
            return np.zeros(len(self.leaves))
        weights = weights / weights.sum()
        return np.bincount(self.places[index][chosen], weights, len(self.leaves)) / np.sum(weights**2)


def log_shares(counts: Array) -> Array:
    """Half a sample is added to each bin (Jeffreys' prior): an empty bin does not prove that a model forbids it."""
    return np.log((counts + 0.5) / (counts + 0.5).sum(-1, keepdims=True))
