"""The pooled move: one exact Gibbs sweep over the hyper-parameters and every source, as an emcee move."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, product
from typing import Any, NamedTuple

import emcee
import numpy as np

from hiermc.arrays import Array, of_sources, stream
from hiermc.model import Model
from hiermc.model.model import as_rows
from hiermc.model.monte_carlo import Audit, Focus
from hiermc.sampler.anchors import Anchors
from hiermc.sampler.base_numbers import with_companions
from hiermc.sampler.jumps import KINDS, Jumps
from hiermc.sampler.pool import Block, Pool, alike_runs
from hiermc.sampler.proposal import Plan
from hiermc.sampler.refresh import is_due, refresh
from hiermc.sampler.tally import tally_interval

UNSTRATIFIED_EVERY = 7
"""Some sweeps do without strata, since no companion could reach a posterior that lies within one."""


class Step(NamedTuple):
    trace: Array
    """(walker, column): the scores, ln posterior and any audit."""
    residuals: Array | None
    """A large catalogue's are drawn only at the end of a sweep."""


Sweeps = Iterator[tuple[emcee.State, list[Step]]]
"""The state after each sweep, and the steps that led to it."""


@dataclass(frozen=True)
class Tuning:
    """Everything that warm-up learns. It sets the speed, never the answer."""

    plans: list[Plan]
    """Sweeps take them in turn. There are two where the population may be far narrower or far wider than the errors."""
    jumps: Jumps
    pairs: Array
    """How many mirrored pairs of points each source's pool holds."""
    updates: int
    """Of the hyper-parameters, in one step."""
    steps: int
    """In one sweep. They share its pools, and each is a draw of the chain."""
    single_precision: bool
    focus: Focus | None = None
    """Of the Monte Carlo sums, if any. It fixes a selection's trials, so it touches the answer, by a known error."""
    anchors: Anchors | None = None

    @property
    def dtype(self) -> type:
        return np.float32 if self.single_precision else np.float64


@dataclass
class Counts:
    """What a run of sweeps did."""

    moves: Array
    """How often each source moved, (walker, source)."""
    tried: Array = field(default_factory=lambda: np.zeros(KINDS))
    """Updates of the hyper-parameters, by kind; `accepted` likewise."""
    accepted: Array = field(default_factory=lambda: np.zeros(KINDS))
    audit: Array | None = None
    """The walkers' last audit, (field, walker), which is too dear to repeat."""
    cut: float = 0.0
    """How often the limit on the variance held a walker back."""


class PooledMove(emcee.moves.Move):
    """Walkers' coordinates are the scores of the hyper-parameters, and their blobs the residuals of the sources."""

    def __init__(self, model: Model, tuning: Tuning, walkers: int, max_variance: float = np.inf) -> None:
        self.model, self.tuning, self.max_variance = model, tuning, max_variance
        runs = alike_runs(tuning.pairs, walkers)
        self.blocks = [[Block.of(model, plan, run, tuning.dtype) for run in runs] for plan in tuning.plans]
        self.places = np.argsort(np.concatenate(runs), kind="stable")
        """Of each source, among those of all blocks end to end."""

    def walk(self, state: emcee.State, counts: Counts, key: tuple[int, ...], first: int) -> Sweeps:
        """The sweeps from number `first` on. A sweep's random numbers depend on its key alone."""
        self.counts, self.key, self.numbers = counts, key, count(first)
        state.blobs = state.blobs.astype(self.tuning.dtype, copy=False)
        sampler = emcee.EnsembleSampler(*state.coords.shape, log_prob_fn=None, moves=self)
        states = sampler.sample(state, iterations=None, store=False, skip_initial_state_check=True)
        return ((each, self.steps) for each in states)

    def propose(self, _: Any, state: emcee.State) -> tuple[emcee.State, Array]:
        number = next(self.numbers)
        rng, refreshing = stream(*self.key, number), is_due(self.model, number)
        blocks = self.blocks[number % len(self.blocks)]
        hypers, log_prior = self.model.log_shared(state.coords)
        pools = [self._pool(block, state.blobs, hypers, number % UNSTRATIFIED_EVERY != 1, rng) for block in blocks]
        weights, state.log_prob = self._weigh(pools, hypers, log_prior)
        before = [pool.running_shares(weight) for pool, weight in zip(pools, weights, strict=True)]
        update, moved = self._audited_update if self.model.has_sums else self._update, np.zeros(len(log_prior), bool)
        self.steps: list[Step] = []
        for _ in range(self.tuning.steps - 1):
            moved |= update(state, pools, weights, rng)
            glimpse = self._glimpse(state, pools, weights, rng) if tally_interval(self.model) == 1 else None
            self.steps.append(Step(self._trace(state), glimpse))
        moved |= update(state, pools, weights, rng)
        hypers, chosen, moves = self.model.hypers(state.coords)[0], [], []
        for pool, weight, shares in zip(pools, weights, before, strict=True):
            residuals, changed = pool.choose(weight, hypers, rng, shares)
            moves.append(changed)
            if refreshing:
                residuals, changed = refresh(pool.block.model, residuals.astype(float), hypers, rng)
                moves[-1] |= changed
            chosen.append(residuals)
        state.blobs = self._joined(chosen, self.tuning.dtype)
        self.counts.moves += self._joined(moves, bool)
        if anchors := self.tuning.anchors:
            few = anchors.index
            state.blobs[..., few], changed = anchors.move(self.model.take(few), state.blobs[..., few], hypers, rng)
            self.counts.moves[:, few] += changed
        self.steps.append(Step(self._trace(state), state.blobs))
        return state, moved

    def _trace(self, state: emcee.State) -> Array:
        audit = () if self.counts.audit is None else self.counts.audit
        return np.column_stack([state.coords, state.log_prob, *audit])

    def _glimpse(self, state: emcee.State, pools: list[Pool], weights: list[Array], rng: np.random.Generator) -> Array:
        """A draw of the sources in mid-sweep, for the tally alone."""
        hypers = self.model.hypers(state.coords)[0]
        chosen = [pool.choose(weight, hypers, rng)[0] for pool, weight in zip(pools, weights, strict=True)]
        return self._joined(chosen, self.tuning.dtype)

    def _joined(self, by_block: list[Array], dtype: type) -> Array:
        return of_sources(np.concatenate(by_block, -1, dtype=dtype), self.places)

    def _pool(
        self, block: Block, residuals: Array, hypers: dict[str, Array], stratified: bool, rng: np.random.Generator
    ) -> Pool:
        """The current point of each source, as pair 0, among fresh ones."""
        pairs = int(self.tuning.pairs[block.index][0])
        current = block.base(as_rows(of_sources(residuals, block.index)), hypers, rng)
        return Pool(block, with_companions(current, pairs, pairs if stratified else 1, rng))

    def _weigh(self, pools: list[Pool], hypers: dict[str, Array], log_prior: Array) -> tuple[list[Array], Array]:
        weights, log_sums = zip(*(pool.weights(hypers) for pool in pools), strict=True)
        return list(weights), sum((log_sum.sum(1, dtype=float) for log_sum in log_sums), log_prior)

    def _audited_update(
        self, state: emcee.State, pools: list[Pool], weights: list[Array], rng: np.random.Generator
    ) -> Array:
        """Delayed acceptance: the updates are reversible on the screened target, so together they are a proposal."""
        if self.counts.audit is None:
            self.counts.audit = np.array(self.model.audit(state.coords))
        changing = [state.coords, state.log_prob, *weights]
        before = [array.copy() for array in changing]
        moved = self._update(state, pools, weights, rng)
        old, new = Audit(*self.counts.audit), self.model.audit(state.coords)
        old_excess, excess = (
            np.fmin(np.maximum(audit.variance - self.max_variance, 0), np.inf) for audit in (old, new)
        )
        fair = np.log(rng.random(len(moved))) < new.correction - old.correction
        # A walker that starts beyond the limit takes any step towards it, and never returns.
        kept = np.where(old_excess > 0, excess < old_excess, fair & (excess == 0))
        self.counts.cut += float(((old_excess > 0) | (fair & (excess > 0))).sum())
        for array, earlier in zip(changing, before, strict=True):
            array[~kept] = earlier[~kept]
        self.counts.audit = np.where(kept, new, old)
        return moved & kept

    def _update(self, state: emcee.State, pools: list[Pool], weights: list[Array], rng: np.random.Generator) -> Array:
        """Metropolis-Hastings on the hyper-parameters with the base numbers fixed. `weights` follow the walkers."""
        moved = np.zeros(len(state.coords), bool)
        for _ in range(self.tuning.updates):
            scores, log_hastings, kinds = self.tuning.jumps.propose(state.coords, rng)
            new_weights, log_prob = self._weigh(pools, *self.model.log_shared(scores))
            accept = np.log(rng.random(len(scores))) < log_prob - state.log_prob + log_hastings
            state.coords[accept], state.log_prob[accept] = scores[accept], log_prob[accept]
            for walker, (old, new) in product(np.flatnonzero(accept), zip(weights, new_weights, strict=True)):
                old[walker] = new[walker]
            moved |= accept
            self.counts.tried += np.bincount(kinds, minlength=KINDS)
            self.counts.accepted += np.bincount(kinds, accept, minlength=KINDS)
        return moved
