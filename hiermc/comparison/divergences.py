"""The shape term of every pair of models, with a verdict on how far to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array
from hiermc.comparison.integration import integrate
from hiermc.comparison.models import Analytic, Model, Sampled

STATUSES = ("resolved", "lower bound", "not resolved", "infinite")
RESOLVED, LOWER_BOUND, NOT_RESOLVED, INFINITE = range(4)
FEWEST_SAMPLES = 25
"""With fewer, the error is itself too poorly known."""
FEWEST_BINS = 16
"""Fewer lose much of D, and that loss is not in the error."""


@dataclass(frozen=True)
class Divergences:
    """Each is (truth, model)."""

    kl: Array
    error: Array
    variance: Array
    """S, the variance of ln(p*/p)."""
    bins: Array
    """0 where both are densities."""
    status: Array
    sparse: Array
    """Whether the samples are too few for the bins to follow the shapes."""


def divergences(
    models: Sequence[Model], samples: Sequence[Sampled], of: Sequence[str], rng: np.random.Generator
) -> Divergences:
    """`samples` stand in for the models, unless all are densities."""
    figures = np.zeros((5, len(models), len(models)))
    kl, error, variance, uncovered, bins = figures
    densities = {index: model for index, model in enumerate(models) if isinstance(model, Analytic)}
    is_density = np.isin(np.arange(len(models)), list(densities))
    binned = ~np.outer(is_density, is_density) & ~np.eye(len(models), dtype=bool)
    status = np.full(kl.shape, RESOLVED)
    sparse = np.zeros(kl.shape, bool)
    if len(densities) > 1:
        figures[:3, np.outer(is_density, is_density)] = np.reshape(integrate([*densities.values()], rng), (3, -1))
        status[error > 0.05 * kl] = LOWER_BOUND  # a few points far out in a tail carry the integral
    if binned.any():
        sizes = np.array([each.size for each in samples])
        _bin_pairs(samples, sizes, of, binned, figures)
        sparse = binned & (bins < FEWEST_BINS)
        status[sparse | (binned & ((uncovered > 0.01) | (len(of) > 1)))] = LOWER_BOUND
        status[binned & ((np.minimum.outer(sizes, sizes) < FEWEST_SAMPLES) | (bins == 1))] = NOT_RESOLVED
    status[(kl < 2 * error) & ~np.eye(len(models), dtype=bool)] = NOT_RESOLVED
    status[np.isinf(kl)] = INFINITE
    return Divergences(kl, error, variance, bins.astype(int), status, sparse)


def _bin_pairs(samples: Sequence[Sampled], sizes: Array, of: Sequence[str], wanted: Array, figures: Array) -> None:
    from hiermc.comparison.bins import arranged, depth, estimate, split

    sets = [arranged(each, of) for each in samples]
    depths = [depth(size, len(of)) for size in sizes]
    for i, truth in enumerate(sets):
        others = np.flatnonzero(wanted[i])
        totals = np.zeros((2, 2, len(others), 1 << depths[i]))
        for place, j in enumerate(others.tolist()):
            found = split(truth, sets[j], min(depths[i], depths[j]))[0]
            totals[:, :, place, : found.shape[2]] = found
        figures[:4, i, others] = estimate(totals)[:4]
        figures[4, i, others] = np.count_nonzero(totals[1, 0], axis=1)
