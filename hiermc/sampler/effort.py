"""How much work a sweep deserves: pool size, number of updates and precision, by ESS per counted unit of work."""

import numpy as np
from scipy.special import ndtr

from hiermc.arrays import Array, stream
from hiermc.model import Model
from hiermc.sampler.proposal import Plan
from hiermc.sampler.search import pooled_terms

PAIRS = np.array([2, 3, 4, 6, 8, 12, 16, 24, 32])
UPDATES = np.array([1, 2, 3, 4, 6, 8, 12, 16])
GOOD_RATE = 0.8
PROBE_PAIRS = 4
PROBE_SOURCES = 4000
MAX_POINTS = 8_000_000
"""A walker's pools grow beyond the smallest size only up to this many points, which bounds the memory."""
CALL_COST = 60_000
"""Python's overhead for one update, in weighed points."""
BUILD_CALLS = 4
"""Python's overhead for making a pool and choosing from it, in updates."""
ROUNDING = 0.02
"""The error in a difference of ln posterior that single precision may cause. Under it, means move by under 0.01 sd."""


def pool_noise(model: Model, plan: Plan, scores: Array, rng: np.random.Generator) -> float:
    """The variance that a pool of one pair adds to the change in ln posterior between two posterior draws."""
    few = np.sort(rng.permutation(len(model))[:PROBE_SOURCES])
    part, fits = model.take(few), [fit.take(few) for fit in plan]
    repeats = int(np.clip(2000 // len(few), 2, 8))
    changes = [np.diff(pooled_terms(part, fits, PROBE_PAIRS, rng)(scores)[:, 1:], axis=0) for _ in range(repeats)]
    gaps = np.clip(np.nan_to_num(np.diff(changes, axis=0)), -2, 2)
    return float(np.square(gaps).mean((0, 1)).sum() / 2 * PROBE_PAIRS * len(model) / len(few))


def acceptance(noise: Array | float) -> Array:
    """The share of ideal independent jumps that survive this much pool noise."""
    return 2 * ndtr(-np.sqrt(noise) / 2)


def choose_effort(model: Model, walkers: int, noise: float, ideal_rate: float, least_pairs: int) -> tuple[int, int]:
    """The pairs and updates that give the most independent draws for the work.

    `ideal_rate` is the chance of an accepted independent jump if pools had no noise.
    """
    points = 2 * len(model) * len(model.branches)
    affordable = PAIRS[: max(1, np.searchsorted(PAIRS, MAX_POINTS // points, "right"))]
    pairs = affordable[affordable >= min(least_pairs, affordable[-1])][:, None]
    # A rate measured before a refit understates the next, so the guess leans towards that of a good fit.
    stay = (1 - (ideal_rate * GOOD_RATE) ** 0.5 * acceptance(noise / pairs)) ** UPDATES
    # The precision that a pool adds in its worst direction, relative to the posterior's; a shared pair prolongs it.
    added = noise / (pairs - 1) / (2 * model.priors.size**0.5)
    correlation = stay + (1 - stay) * added / (1 + added)
    work = CALL_COST * (UPDATES + 1 + BUILD_CALLS) + walkers * points * pairs * (UPDATES + 1 + model.observations.cost)
    best = np.unravel_index(np.argmin(work * (1 + correlation) / (1 - correlation + 1e-12)), work.shape)
    return int(pairs[best[0], 0]), int(UPDATES[best[1]])


def single_precision_suffices(model: Model, plan: Plan, scores: Array, rng: np.random.Generator) -> bool:
    """Whether float32 pools give the same posterior as float64 ones, source by source and in sum."""
    seed = int(rng.integers(1 << 62))
    single, double = (pooled_terms(model, plan, 2, stream(seed), dtype)(scores) for dtype in (np.float32, np.float64))
    error = np.where(single == double, 0, single - double)
    return bool(np.abs(error).max() < ROUNDING and np.ptp(error.sum(1)) < ROUNDING)
