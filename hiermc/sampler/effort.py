"""How much work a sweep deserves: its walkers, pools, updates and precision, by ESS per counted unit of work."""

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from scipy.special import ndtr

from hiermc.arrays import Array
from hiermc.likelihoods.base import Observations
from hiermc.model import Model
from hiermc.sampler.proposal import Plan, follows
from hiermc.sampler.terms import pooled_terms, precision

PAIRS = np.array([2, 3, 5, 7, 11, 17, 23, 31])
"""Primes, which have the most even lattices."""
UPDATES = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32])
STEPS = np.array([[1], [2], [4]])
"""More in a sweep would leave too few fresh draws of the sources."""
GOOD_RATE = 0.9
"""The most of a walker's correlation that one update is expected to remove."""
HARD_SHARES, HARD_FACTORS = np.array([0, 0.02, 0.06, 0.15, 0.3]), (1.5, 2.5, 4)
"""The choices for the share of sources that get a larger pool, and for how much larger."""
LEAST_ODDS = 0.07
"""Each source gets a pool that gives it these odds of moving in a sweep, if it can be afforded."""
MOST_ODDS = 4
PROBE_PAIRS, DECAY_SOURCES = 7, 600
"""How noise falls with the pairs is measured with pools of this size, on this many sources."""
MAX_POINTS = 8_000_000
"""A walker's pools grow beyond the smallest size only up to this many points, which bounds the memory."""
CALL_COST, BLOCK_COST = 60_000, 25_000
"""Python's overhead for one update, and for a second size of pool in it, in weighed points."""
GROUP_POINTS = 200_000
"""Up to this many points in a sweep, stepping ensembles as one gains more than another core would."""
HANDFUL = 120
"""Sources × branches × the cost of a point, below which Python's overhead is all."""
USUAL_HYPERS = 8
"""Beyond this many hyper-parameters, Python's overhead grows with their number."""
MOST_RIPPLE = 0.25
LARGE_SWEEP = 4000
"""With fewer pairs, single precision saves less than its test costs."""
BUILD_CALLS = 4
"""Python's overhead for making a pool and choosing from it, in updates."""


@dataclass(frozen=True)
class Noise:
    """The variance that each source's pool adds to the change in ln posterior between posterior draws."""

    probed: Array
    """With the smallest pool."""
    decay: float
    """It falls as pairs to this power: 1 for independent pairs, and more as far as the strata help."""

    @classmethod
    def of(cls, model: Model, plan: Plan, scores: Array, rng: np.random.Generator, dtype: type) -> "Noise":
        index = np.sort(rng.permutation(len(model))[:DECAY_SOURCES])
        few = model.take(index), [fit.take(index) for fit in plan]
        probed = _variances(model, plan, scores, PAIRS[0], rng, dtype)
        small, large = probed[index].sum() + 1e-30, _variances(*few, scores, PROBE_PAIRS, rng, dtype).sum() + 1e-30
        decay = np.clip(np.log(small / large) / np.log(PROBE_PAIRS / PAIRS[0]), 1, 2)
        return cls(0.8 * probed + 0.2 * probed.mean(), decay)  # so few probes exaggerate how much the sources differ

    def at(self, pairs: Array) -> Array:
        return self.probed * (PAIRS[0] / pairs) ** self.decay

    def acceptance(self, pairs: Array) -> float:
        """The share of ideal independent jumps that survive the noise of these pools."""
        return max(float(2 * ndtr(-np.sqrt(self.at(pairs).sum()) / 2)), 1e-9)


def _variances(model: Model, plan: Plan, scores: Array, pairs: int, rng: np.random.Generator, dtype: type) -> Array:
    probes = int(np.clip(5000 // len(model), 3, 8))
    changes = (np.diff(pooled_terms(model, plan, pairs, rng, dtype)(scores)[:, 1:], axis=0) for _ in range(probes))
    squares = (np.square(np.nan_to_num(new - old).clip(-2, 2)).mean(0) for old, new in pairwise(changes))
    return sum(squares, np.zeros(len(model))) / (2 * (probes - 1))


def centring_pairs(model: Model) -> int:
    """The log of a pool's sum is biased, which moves a mode by a number of sds that grows as √N. This outgrows it."""
    return int(PAIRS[max(len(model) ** 0.5 / 3, PAIRS[0]) >= PAIRS][-1])


def choose_walkers(model: Model) -> int:
    """For each ensemble. More come almost free as far as Python's overhead outweighs a walker's arithmetic."""
    summed = model.sums.audit_size if model.has_sums else 0
    if len(model) * len(model.branches) * model.observations.cost <= HANDFUL and summed < 2000:
        return 16
    return 8 if (len(model) <= 400 or len(model) * model.observations.cost <= 40_000) and summed < 300_000 else 4


def together(model: Model, walkers: int, pairs: Array, ensembles: int) -> int:
    """How many ensembles to step as one: as many as Python's overhead outweighs. The rest can go to other cores."""
    pooled = 2 * len(model.branches) * pairs.sum() * model.observations.cost / Observations.cost
    points = walkers * (pooled + (model.sums.audit_size if model.has_sums else 0))
    most = GROUP_POINTS * max(model.priors.size / USUAL_HYPERS, 1)
    return max(n for n in range(1, 5) if n == 1 or (ensembles % n == 0 and n * points <= most))


def most_pairs(model: Model) -> int:
    return MAX_POINTS // (2 * len(model.branches) * len(model))


def _affordable(model: Model) -> Array:
    return PAIRS[: max(1, np.searchsorted(PAIRS, most_pairs(model), "right"))]


def mobility(turnover: Array, pairs: Array) -> Array:
    """The odds that one fresh pair replaces a source's present one."""
    return np.clip(turnover / np.maximum(1 - turnover, 1e-9) / (pairs - 1), 1e-4, MOST_ODDS)


def choose_effort(
    model: Model, plans: list[Plan], walkers: int, noise: Noise, odds: Array, ideal_rate: float
) -> tuple[Array, int, int]:
    """Each source's pairs, a step's updates and a sweep's steps that give the most independent draws for the work.

    A few sources make most of the noise, so they may get a second, larger size of pool. So do those whose `odds`
    of moving are poor. `ideal_rate` is the share of correlation that an update would remove if pools had no noise.
    """
    points, harm, least = 2 * len(model.branches), noise.probed / odds, 1 + LEAST_ODDS / odds
    affordable = _affordable(model)
    best, best_usual = (np.inf, np.full(len(model), PAIRS[0]), 1, 1), PAIRS[0]
    weighings = STEPS * UPDATES + 1
    making = model.observations.cost * (weighings / 2 + 0.5 if follows(model, plans[0]) else 1)
    for usual, threshold in product(affordable, np.quantile(harm, 1 - HARD_SHARES)):
        if usual > 2.5 * best_usual:
            break
        hard = (harm > threshold) | (least > usual)
        counts, probed, harms = (np.bincount(hard, each, 2) for each in (None, noise.probed, harm))
        for factor in HARD_FACTORS:
            pairs = np.array([usual, min(max(factor * usual, least.max()), HARD_FACTORS[-1] * affordable[-1])], int)
            rate = ideal_rate * Noise(probed, noise.decay).acceptance(pairs)
            stay = (1 - rate * max(rate, 0.6) ** 0.7) ** UPDATES  # refusals come in runs, which costs this much more
            # The precision that pools add in their worst direction, over the posterior's, times how long it lasts.
            added = Noise(probed + harms / (pairs - 1), noise.decay).at(pairs).sum() / (2 * model.priors.size**0.5)
            sweeps = (1 + stay) / (1 - stay + 1e-12) / STEPS + 2 * added / (1 - stay**STEPS + 1e-12)  # for a draw
            calls = (CALL_COST + BLOCK_COST * hard.any()) * (weighings + BUILD_CALLS)
            if model.has_sums:
                calls += walkers * STEPS * (len(model.sums.screen or ()) * (UPDATES + 3) + model.sums.audit_size)
            cost = sweeps * (calls + walkers * points * (pairs @ counts) * (weighings + making))
            if cost.min() < best[0]:
                steps, updates = np.unravel_index(cost.argmin(), cost.shape)
                best = (cost.min(), np.where(hard, *pairs[::-1]), int(UPDATES[updates]), int(STEPS[steps, 0]))
                best_usual = usual
    return best[1:]


def single_precision_pays(model: Model, plans: list[Plan], scores: Array, pairs: int, rng: np.random.Generator) -> bool:
    """For a group that weighs this many pairs in all."""
    # Rounding a constant that all sources share ripples ln posterior on a scale far too fine to move any figure.
    ripple = min(2 * float(np.finfo(np.float32).eps) * len(model), MOST_RIPPLE)
    return pairs >= LARGE_SWEEP and all(precision(model, plan, scores, rng, ripple) is np.float32 for plan in plans)
