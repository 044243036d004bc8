"""ln posterior of the hyper-parameters alone, with the sources summed out by one fixed pool. Tuning rests on it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from hiermc.arrays import Array, stream
from hiermc.model import Model
from hiermc.model.reweighting import ROUNDING
from hiermc.sampler.pool import Block, Pool, slices
from hiermc.sampler.proposal import Plan, follows

Terms = Callable[[Array], Array]
"""From scores, (draw, score), to the terms of ln posterior, (draw, 1 + source): the prior's, then the sources'."""

MANY_HYPERS, FEW_PAIRS = 16, 3
"""With more hyper-parameters a climb needs so many probes that its pools may be this small."""
PROBING_WORK = 32_000
"""Pairs times the cost of a point, for all sources. It is about Python's overhead for one probe."""


def pooled_terms(model: Model, plan: Plan, pairs: int, rng: np.random.Generator, dtype: type = np.float64) -> Terms:
    """ln prior and each source's ln ∫ L · population. Only frozen points are weighed in `dtype`."""
    return partial(_terms, model, pairs, list(_pools(model, plan, pairs, rng, dtype)))


def terms_once(model: Model, plan: Plan, pairs: int, rng: np.random.Generator, dtype: type, scores: Array) -> Array:
    """The same at these scores alone. The pools are not kept, so they can be large."""
    return _terms(model, pairs, _pools(model, plan, pairs, rng, dtype), scores)


def _pools(model: Model, plan: Plan, pairs: int, rng: np.random.Generator, dtype: type) -> Iterator[Pool]:
    dtype = np.float64 if follows(model, plan) else dtype
    for run in slices(len(model), 2 * pairs):
        block = Block.of(model, plan, run, dtype)
        # The base numbers are the same in either precision, so that the two can be compared.
        yield Pool(block, block.fresh(1, pairs, rng, np.float32).astype(dtype, copy=False))


def _terms(model: Model, pairs: int, pools: Iterable[Pool], scores: Array) -> Array:
    result = np.empty((len(scores), 1 + len(model)))
    runs = []
    for run in slices(len(scores), 2 * pairs * len(model)):
        hypers, result[run, 0] = model.log_shared(scores[run])
        runs.append((result[run, 1:], hypers))
    for pool in pools:
        for of_sources, hypers in runs:
            of_sources[:, pool.block.index] = pool.weights(hypers)[1]
    return np.fmax(result, -np.inf)


def probing_pairs(model: Model) -> int:
    affordable = PROBING_WORK // (len(model) * model.observations.cost)
    return int(np.clip(affordable, 7 if model.priors.size <= MANY_HYPERS else FEW_PAIRS, 127))


def rough_terms(model: Model, plan: Plan, scores: Array, rng: np.random.Generator, pairs: int = 0) -> Terms:
    """For many draws like these few, in the least precision that holds there, from a pool of at least `pairs`."""
    return pooled_terms(model, plan, max(pairs, probing_pairs(model)), rng, precision(model, plan, scores, rng))


def precision(model: Model, plan: Plan, scores: Array, rng: np.random.Generator, ripple: float = 0) -> type:
    """float32 if it gives the posterior of float64 at these scores, source by source and, but for `ripple`, in sum."""
    if follows(model, plan):
        return np.float64
    seed = int(rng.integers(1 << 62))
    single, double = (pooled_terms(model, plan, 1, stream(seed), dtype)(scores) for dtype in (np.float32, np.float64))
    error = np.where(single == double, 0, single - double)
    return np.float32 if np.abs(error).max() < ROUNDING and np.ptp(error.sum(1)) < ROUNDING + ripple else np.float64
