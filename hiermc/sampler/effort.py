"""How much work a sweep deserves: pool size, number of updates and precision, by ESS per counted unit of work."""

from itertools import product

import numpy as np
from scipy.special import ndtr

from hiermc.arrays import Array, stream
from hiermc.model import Model
from hiermc.sampler.proposal import Plan
from hiermc.sampler.search import pooled_terms

PAIRS = np.array([2, 3, 4, 6, 8, 12, 16, 24, 32])
UPDATES = np.array([1, 2, 3, 4, 6, 8, 12, 16])
GOOD_RATE = 0.8
HARD_SHARES, HARD_FACTOR = np.array([0, 0.02, 0.06, 0.15]), 4
LEAST_ODDS = 0.07
"""Each source gets a pool that gives it these odds of moving in a sweep, if it can be afforded."""
PROBE_PAIRS = 2
MAX_POINTS = 8_000_000
"""A walker's pools grow beyond the smallest size only up to this many points, which bounds the memory."""
CALL_COST, BLOCK_COST = 60_000, 25_000
"""Python's overhead for one update, and for a second size of pool in it, in weighed points."""
BUILD_CALLS = 4
"""Python's overhead for making a pool and choosing from it, in updates."""
ROUNDING = 0.02
"""The error in a difference of ln posterior that single precision may cause. Under it, means move by under 0.01 sd."""


def pool_noise(model: Model, plan: Plan, scores: Array, rng: np.random.Generator) -> Array:
    """The variance that each source's pool of one pair adds to the change in ln posterior between posterior draws."""
    repeats = int(np.clip(2000 // len(model), 3, 8))
    changes = [np.diff(pooled_terms(model, plan, PROBE_PAIRS, rng)(scores)[:, 1:], axis=0) for _ in range(repeats)]
    gaps = np.clip(np.nan_to_num(changes - np.roll(changes, 1, 0)), -2, 2)
    noise = np.square(gaps).mean((0, 1)) / 2 * PROBE_PAIRS
    return (noise + noise.mean()) / 2  # so few probes exaggerate how much the sources differ


def acceptance(noise: Array, pairs: Array) -> float:
    """The share of ideal independent jumps that survive the noise of these pools."""
    return max(float(2 * ndtr(-np.sqrt((noise / pairs).sum()) / 2)), 1e-9)


def mobility(turnover: Array, pairs: Array) -> Array:
    """The odds that one fresh pair replaces a source's present one. They are 1 for a perfect proposal."""
    return np.clip(turnover / np.maximum(1 - turnover, 1e-9) / (pairs - 1), 1e-4, 1)


def choose_effort(model: Model, walkers: int, noise: Array, odds: Array, ideal_rate: float) -> tuple[Array, int]:
    """Each source's pairs, and the updates, that give the most independent draws for the work.

    A few sources make most of the noise, so they may get a second, larger size of pool. So do those whose `odds`
    of moving are poor. `ideal_rate` is the chance of an accepted independent jump if pools had no noise.
    """
    # A rate measured before a refit understates the next, so the guess leans towards that of a good fit.
    rate, harm, least = (ideal_rate * GOOD_RATE) ** 0.5, noise / odds, 1 + LEAST_ODDS / odds
    points = 2 * len(model.branches)
    affordable = PAIRS[: max(1, np.searchsorted(PAIRS, MAX_POINTS // (points * len(model)), "right"))]
    best = (np.inf, np.full(len(model), PAIRS[0]), int(UPDATES[0]))
    for usual, threshold in product(affordable, np.quantile(harm, 1 - HARD_SHARES)):
        hard = (harm > threshold) | (least > usual)
        pairs = np.where(hard, int(min(max(HARD_FACTOR * usual, least.max()), HARD_FACTOR * affordable[-1])), usual)
        stay = (1 - rate * acceptance(noise, pairs)) ** UPDATES
        # The precision that pools add in their worst direction, relative to the posterior's, times how long it lasts.
        added = (noise / pairs * (1 + 1 / ((pairs - 1) * odds))).sum() / (2 * model.priors.size**0.5)
        correlation = stay + (1 - stay) * added / (1 + added)
        calls = (CALL_COST + BLOCK_COST * hard.any()) * (UPDATES + 1 + BUILD_CALLS)
        work = calls + walkers * points * pairs.sum() * (UPDATES + 1 + model.observations.cost)
        cost = work * (1 + correlation) / (1 - correlation + 1e-12)
        if cost.min() < best[0]:
            best = (cost.min(), pairs, int(UPDATES[cost.argmin()]))
    return best[1:]


def single_precision_suffices(model: Model, plan: Plan, scores: Array, rng: np.random.Generator) -> bool:
    """Whether float32 pools give the same posterior as float64 ones, source by source and in sum."""
    seed = int(rng.integers(1 << 62))
    single, double = (pooled_terms(model, plan, 2, stream(seed), dtype)(scores) for dtype in (np.float32, np.float64))
    error = np.where(single == double, 0, single - double)
    return bool(np.abs(error).max() < ROUNDING and np.ptp(error.sum(1)) < ROUNDING)
