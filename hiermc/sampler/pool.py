"""Pools: a few weighted points for each source, whose sum stands in for the integral over that source."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array, Values, scaled_exp
from hiermc.likelihoods.base import Index
from hiermc.model import Model
from hiermc.sampler.base_numbers import draw_base, log_base_density, uniform, with_companions
from hiermc.sampler.proposal import Plan, Proposal

BLOCK_POINTS = 3 << 16
"""Points weighed in one go: enough to hide Python's overhead, and few enough to stay in the cache."""
FAR = 1e4
"""The base number of a point that lies, to rounding, on an edge."""


def slices(count: int, cost: int) -> Iterator[slice]:
    """Even runs of `count` things, each thing worth `cost` points, that fit a block."""
    runs = min(count, -(-count * cost // BLOCK_POINTS))
    return (slice(count * run // runs, count * (run + 1) // runs) for run in range(runs))


def alike_runs(pairs: Array, walkers: int) -> list[Array]:
    """The sources in runs that fit a block, each with one size of pool."""
    groups = {int(size): np.flatnonzero(pairs == size) for size in np.unique(pairs)}
    return [group[run] for size, group in groups.items() for run in slices(len(group), walkers * 2 * size)]


def pick(weights: Array, rng: np.random.Generator) -> Array:
    """An index along the second axis of (walker, option, source), in proportion to the weights."""
    running = _accumulated(weights.copy())
    return _reached(running, running[:, -1:] * uniform(running[:, -1:].shape, running.dtype, rng))


def _accumulated(weights: Array) -> Array:
    """In place, which is several times faster than cumsum along a middle axis."""
    for option in range(1, weights.shape[1]):
        weights[:, option] += weights[:, option - 1]
    return weights


def _reached(running: Array, threshold: Array) -> Array:
    return (running[:, :-1] < threshold).sum(1, np.int32, keepdims=True)


def _at(array: Array, option: Array) -> Array:
    """From (..., walker, option, source), five times faster than by take_along_axis."""
    *others, walkers, options, sources = array.shape
    places = option * np.intp(sources) + (np.arange(walkers)[:, None, None] * options * sources + np.arange(sources))
    return array.reshape(*others, -1).take(places, -1, mode="wrap")


@dataclass(frozen=True)
class Block:
    """A run of sources with their proposals, one for each branch."""

    index: Index
    model: Model
    proposals: list[Proposal]

    @classmethod
    def of(cls, model: Model, plan: Plan, index: Index = slice(None), dtype: type = np.float64) -> "Block":
        part, fits = model.take(index), (fit.take(index, dtype) for fit in plan)
        return cls(index, part, [Proposal(part, *each) for each in zip(model.branches, fits, strict=True)])

    def fresh(self, walkers: int, pairs: int, rng: np.random.Generator, dtype: type = np.float64) -> Array:
        first = draw_base((len(self.model.observations.spread), walkers, 1, len(self.model)), dtype, rng)
        return with_companions(first, pairs, pairs, rng)

    def base(self, residuals: Array, hypers: dict[str, Array], rng: np.random.Generator) -> Array:
        """The base numbers of the current sources, each in a branch drawn from its conditional probability."""
        bases = [proposal.base(residuals, hypers) for proposal in self.proposals]
        branch = None
        if len(bases) > 1:
            shares = self.model.branch_shares(self.model.locate(residuals, hypers)[0])
            branch = pick(shares[:, :, 0].swapaxes(0, 1), rng)
        base = _in_branch(bases, branch)
        return base if -FAR <= base.min() <= base.max() <= FAR else np.fmin(np.fmax(base, -FAR), FAR)


class Pool:
    """The points of these base numbers, (residual, walker, pair, source), and of their mirror images.

    Every branch has its own points, made from the same base numbers.
    """

    def __init__(self, block: Block, half: Array) -> None:
        self.block, self.pairs = block, half.shape[2]
        self.base = np.concatenate([half, -half], 2)
        log_base = np.concatenate([log_base_density(half) + float(np.log(2 * self.pairs))] * 2, 1)
        self._weighers = [proposal.weigh(self.base, log_base) for proposal in block.proposals]

    def log_terms(self, hypers: Values) -> Array:
        """(walker, branch · point, source). Their sum for a source estimates ∫ L · population without bias."""
        terms = [weigh(hypers) for weigh in self._weighers]
        return np.concatenate(np.broadcast_arrays(*terms), 1) if len(terms) > 1 else terms[0]

    def weights(self, hypers: Values) -> tuple[Array, Array]:
        """The terms scaled to a peak of 1 for each source, and ln of each source's sum."""
        log_terms = self.log_terms(hypers)
        weights, peak = scaled_exp(log_terms, 1)
        if np.isnan(peak.sum()):  # inf - inf at a point on the rim of the floats, such as 1/d = 0
            weights, peak = scaled_exp(np.fmax(log_terms, -np.inf), 1)
        return weights, np.log(weights.sum(1)) + peak[:, 0]

    def running_shares(self, weights: Array) -> Array:
        """The share of each source's weight in its pairs up to each, (walker, pair, source)."""
        running = _accumulated(weights.reshape(len(weights), -1, self.pairs, weights.shape[2]).sum(1))
        running /= running[:, -1:] + np.finfo(running.dtype).tiny
        return running

    def choose(
        self, weights: Array, hypers: Values, rng: np.random.Generator, before: Array | None = None
    ) -> tuple[Array, Array]:
        """Redraw each source from its points. Returns its residuals, and whether they came from a fresh pair.

        `before` are the running shares when pair 0 was current. Laid round a circle from a random one, the pairs made
        a uniform spot in pair 0's arc a uniform spot of the circle. So is the spot opposite, which picks the new pair.
        """
        shares = self.running_shares(weights)
        spot = uniform(shares[:, :1].shape, shares.dtype, rng)
        if before is not None:
            spot *= self.pairs
            start = np.ceil(spot) - 1
            spot = (spot - start) * before[:, :1] + 0.5 + _at(shares - before, start.astype(np.int32))
            spot -= np.ceil(spot) - 1
        pair = _reached(shares, spot)
        within = np.arange(0, weights.shape[1], self.pairs, dtype=np.int32)[:, None]
        branch, mirrored = None, pick(_at(weights, within + pair), rng)
        if len(self._weighers) > 1:
            branch, mirrored = mirrored >> 1, mirrored & 1
        base = _at(self.base, mirrored * self.pairs + pair)
        residuals = _in_branch([proposal.residuals(base, hypers) for proposal in self.block.proposals], branch)
        return residuals[:, :, 0].swapaxes(0, 1), pair[:, 0] > 0


def _in_branch(options: list[Array], branch: Array | None) -> Array:
    chosen = options[0]
    for number, option in enumerate(options[1:], 1):
        chosen = np.where(branch == number, option, chosen)
    return chosen
