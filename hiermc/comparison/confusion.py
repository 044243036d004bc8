"""How often each model has the highest posterior, in catalogues simulated from each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hiermc.arrays import Array
from hiermc.comparison.formulas import log_poisson
from hiermc.comparison.models import DRAWS, Analytic

if TYPE_CHECKING:
    from hiermc.comparison.cells import Cells

MOST_CATALOGUES, FEWEST_CATALOGUES = 4000, 20
BUDGET, MOST_SOURCES = 2e8, 2e6
"""Densities evaluated in all, and sources held at once."""
SPLITS = 10
FEWEST_SAMPLES = 100
"""A model with fewer cannot stand in for the truth."""


@dataclass(frozen=True)
class Survey:
    """Catalogues of a Poisson count about each model's `sizes`, or of exactly that count."""

    sizes: Array
    poisson: bool
    prior: Array
    noise: Array
    """The relative error of each size."""

    def counts(self, truth: int, catalogues: int, rng: np.random.Generator) -> Array:
        size = self.sizes[truth]
        return rng.poisson(size, catalogues) if self.poisson else np.full(catalogues, int(size))

    def log_likelihood(self, shapes: Array, counts: Array) -> Array:
        """(catalogue, model), from the sums of ln p."""
        return shapes + log_poisson(counts[:, None], self.sizes) if self.poisson else shapes

    def picks(self, shapes: Array, counts: Array) -> Array:
        """Each model's share of the wins. Ties are shared."""
        score = self.log_likelihood(shapes, counts) + np.log(self.prior)
        best = score >= score.max(1, keepdims=True) - 1e-9
        return (best / best.sum(1, keepdims=True)).mean(0)


def of_densities(models: Sequence[Analytic], survey: Survey, rng: np.random.Generator) -> tuple[Array, Array]:
    """The matrix (truth, pick) and its error. It is NaN where it would cost too much."""
    cost = len(models) * max(survey.sizes.sum(), 1)
    catalogues = int(min(MOST_CATALOGUES, MOST_SOURCES / survey.sizes.max(), max(BUDGET / cost, FEWEST_CATALOGUES)))
    matrix = np.full((len(models), len(models)), np.nan)
    if catalogues < FEWEST_CATALOGUES or catalogues * cost > 20 * BUDGET:
        return matrix, matrix
    for index, truth in enumerate(models):
        counts = survey.counts(index, catalogues, rng)
        total = int(counts.sum())
        drawn = truth.sampled(rng, max(total, 20 * DRAWS if truth.volume else 1))
        rows = rng.choice(len(drawn.weights), total, p=drawn.weights / drawn.weights.sum()) if truth.volume else None
        points = {name: x[:total] if rows is None else x[rows] for name, x in drawn.points.items()}
        owner = np.repeat(np.arange(catalogues), counts)
        shapes = [np.bincount(owner, model.log_density(points), catalogues) for model in models]
        matrix[index] = survey.picks(np.transpose(shapes), counts)
    return matrix, np.sqrt(np.maximum(matrix * (1 - matrix), 1 / catalogues) / catalogues)


def of_samples(cells: "Cells", survey: Survey, rng: np.random.Generator) -> tuple[Array, Array]:
    """Catalogues come from one half of a model's samples, and are judged by the other.

    With the same samples on both sides, a model would be recognised by its own Monte Carlo noise. The error is the
    scatter between splits, which stands for that noise.
    """
    from hiermc.comparison.cells import log_shares

    count = len(cells.models)
    catalogues = int(np.clip(BUDGET / count**2, 5 * FEWEST_CATALOGUES, MOST_CATALOGUES)) // SPLITS
    sums, squares = np.zeros((2, count, count))
    usable = np.array([model.size >= FEWEST_SAMPLES * (1 - 1e-9) for model in cells.models])
    for _ in range(SPLITS):
        halves = [rng.random(len(model.weights)) < 0.5 for model in cells.models]
        judges = log_shares(np.array([cells.counts(index, half) for index, half in enumerate(halves)]))
        for index in np.flatnonzero(usable).tolist():
            held_out, counts = cells.counts(index, ~halves[index]), survey.counts(index, catalogues, rng)
            picks = survey.picks(rng.multinomial(counts, held_out / held_out.sum()) @ judges.T, counts)
            sums[index] += picks
            squares[index] += picks**2
    matrix = np.where(usable[:, None], sums / SPLITS, np.nan)
    return matrix, np.sqrt(np.maximum(squares / SPLITS - matrix**2, (catalogues * SPLITS) ** -2.0))
