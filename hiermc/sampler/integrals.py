"""Each source's ∫ L · population to high precision, from large pools of quasi-random points."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from hiermc.arrays import Array
from hiermc.model import Model
from hiermc.sampler.pool import Block, Pool, slices
from hiermc.sampler.proposal import BASE_SCALE, Plan

BITS = 30


def log_integrals(model: Model, plans: list[Plan], scores: Array, pairs: int, rng: np.random.Generator) -> Array:
    """(draw, source), from one pool of `pairs`, a power of 2, that all the draws share.

    Each source has its own digital shift of one Sobol sequence, so the sources' errors are independent.
    """
    size, hypers = len(model.observations.spread), model.hypers(scores)[0]
    sobol = (_sobol(size, pairs, rng) * 2**BITS).astype(np.int64)[:, None, :, None]
    # Even points converge far faster if the weights die out in the tails. In many dimensions width only wastes them.
    plans = [[replace(fit, root=fit.root * (1 + size**-2)) for fit in plan] for plan in plans]
    result = np.empty((len(scores), len(model)))
    for run in slices(len(model), 2 * pairs):
        count = run.stop - run.start
        half = BASE_SCALE * logit(((sobol ^ rng.integers(2**BITS, size=(size, 1, 1, count))) + 0.5) / 2**BITS)
        pools = [Pool(Block.of(model, plan, run), half) for plan in plans]
        for some in slices(len(scores), 2 * pairs * count):
            values = {name: value[some] if value.ndim else value for name, value in hypers.items()}
            result[some, run] = _evenest([pool.weights(values) for pool in pools])
    return np.fmax(result, -np.inf)


def _sobol(size: int, count: int, rng: np.random.Generator) -> Array:
    """(coordinate, point). In one dimension the points are an even grid, which spares the slow import."""
    if size == 1:
        return np.arange(count)[None] / count
    from scipy.stats import qmc

    return qmc.Sobol(size, bits=BITS, rng=rng).random(count).T


def _evenest(estimates: list[tuple[Array, Array]]) -> Array:
    """Of several plans' (weights, ln sum), the sum whose weights are most even."""
    if len(estimates) == 1:
        return estimates[0][1]
    best = np.argmax([weights.sum(1) for weights, _ in estimates], 0)  # weights peak at 1
    return np.choose(best, [log_sum for _, log_sum in estimates])
