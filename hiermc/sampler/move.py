"""The pooled move: one exact Gibbs sweep over the hyper-parameters and every source, as an emcee move."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import emcee
import numpy as np

from hiermc.arrays import Array, of_sources, stream
from hiermc.model import Model
from hiermc.model.model import as_rows
from hiermc.sampler.jumps import Jumps
from hiermc.sampler.pool import Block, Pool, slices
from hiermc.sampler.proposal import Plan
from hiermc.sampler.refresh import refresh

REFRESH_EVERY = 16


@dataclass(frozen=True)
class Tuning:
    """Everything that warm-up learns. It sets the speed, never the answer."""

    plans: list[Plan]
    """Sweeps take them in turn. There are two where the population may be far narrower or far wider than the errors."""
    jumps: Jumps
    pairs: Array
    """How many mirrored pairs of points each source's pool holds."""
    updates: int
    single_precision: bool


@dataclass
class Counts:
    """What a run of sweeps did."""

    turnover: Array
    """How often each source moved, summed over walkers."""
    tried: Array = field(default_factory=lambda: np.zeros(2))
    """Updates of the hyper-parameters, as (local steps, independent jumps); `accepted` likewise."""
    accepted: Array = field(default_factory=lambda: np.zeros(2))


class PooledMove(emcee.moves.Move):
    """Walkers' coordinates are the scores of the hyper-parameters, and their blobs the residuals of the sources."""

    def __init__(self, model: Model, tuning: Tuning, walkers: int) -> None:
        self.model, self.tuning = model, tuning
        groups = {int(pairs): np.flatnonzero(tuning.pairs == pairs) for pairs in np.unique(tuning.pairs)}
        runs = [group[run] for pairs, group in groups.items() for run in slices(len(group), walkers * 2 * pairs)]
        self.blocks = [[Block.of(model, plan, run) for run in runs] for plan in tuning.plans]

    def walk(self, state: emcee.State, counts: Counts, key: tuple[int, ...], first: int) -> Iterator[emcee.State]:
        """The state after each sweep from number `first` on. A sweep's random numbers depend on its key alone."""
        self.counts, self.key, self.numbers = counts, key, count(first)
        sampler = emcee.EnsembleSampler(*state.coords.shape, log_prob_fn=None, moves=self)
        return sampler.sample(state, iterations=None, store=False, skip_initial_state_check=True)

    def propose(self, _: Any, state: emcee.State) -> tuple[emcee.State, Array]:
        number = next(self.numbers)
        rng = stream(*self.key, number)
        blocks = self.blocks[number % len(self.blocks)]
        hypers, log_prior = self.model.hypers(state.coords)
        pools = [self._pool(block, of_sources(state.blobs, block.index), hypers, rng) for block in blocks]
        weights, state.log_prob = self._weigh(pools, hypers, log_prior)
        moved = self._update(state, pools, weights, rng)
        hypers = self.model.hypers(state.coords)[0]
        for pool, weight in zip(pools, weights, strict=True):
            index = pool.block.index
            residuals, pair = pool.choose(weight, hypers, rng)
            self.counts.turnover[index] += (pair > 0).sum(0)
            if number % REFRESH_EVERY == 1:
                residuals, changed = refresh(pool.block.model, residuals, hypers, rng)
                self.counts.turnover[index] += changed.sum(0)
            state.blobs[..., index] = residuals
        return state, moved

    def _pool(self, block: Block, residuals: Array, hypers: dict[str, Array], rng: np.random.Generator) -> Pool:
        """The current point of each source, as pair 0, among fresh ones."""
        dtype = np.float32 if self.tuning.single_precision else np.float64
        current = block.base(as_rows(residuals), hypers, rng).astype(dtype)
        fresh = block.fresh(len(residuals), self.tuning.pairs[block.index][0] - 1, rng, dtype)
        return Pool(block, np.concatenate([current, fresh], 2))

    def _weigh(self, pools: list[Pool], hypers: dict[str, Array], log_prior: Array) -> tuple[list[Array], Array]:
        weights, log_sums = zip(*(pool.weights(hypers) for pool in pools), strict=True)
        return list(weights), sum((log_sum.sum(1, dtype=float) for log_sum in log_sums), log_prior)

    def _update(self, state: emcee.State, pools: list[Pool], weights: list[Array], rng: np.random.Generator) -> Array:
        """Metropolis-Hastings on the hyper-parameters with the base numbers fixed. `weights` follow the walkers."""
        moved = np.zeros(len(state.coords), bool)
        for _ in range(self.tuning.updates):
            scores, log_hastings, independent = self.tuning.jumps.propose(state.coords, rng)
            new_weights, log_prob = self._weigh(pools, *self.model.hypers(scores))
            accept = np.log(rng.random(len(scores))) < log_prob - state.log_prob + log_hastings
            state.coords[accept], state.log_prob[accept] = scores[accept], log_prob[accept]
            for old, new in zip(weights, new_weights, strict=True):
                old[accept] = new[accept]
            moved |= accept
            self.counts.tried += np.bincount(independent, minlength=2)
            self.counts.accepted += np.bincount(independent, accept, minlength=2)
        return moved
