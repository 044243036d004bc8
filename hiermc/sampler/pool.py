"""Pools: a few weighted points for each source, whose sum stands in for the integral over that source."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array, Values, scaled_exp
from hiermc.likelihoods.base import Index
from hiermc.model import Model
from hiermc.sampler.base_numbers import draw_base, log_base_density, with_companions
from hiermc.sampler.proposal import Plan, Proposal

BLOCK_POINTS = 3 << 16
"""Points weighed in one go: enough to hide Python's overhead, and few enough to stay in the cache."""
FAR = 1e4
"""The base number of a point that lies, to rounding, on an edge."""


def slices(count: int, cost: int) -> Iterator[slice]:
    """Even runs of `count` things, each thing worth `cost` points, that fit a block."""
    runs = min(count, -(-count * cost // BLOCK_POINTS))
    return (slice(count * run // runs, count * (run + 1) // runs) for run in range(runs))


def pick(weights: Array, rng: np.random.Generator) -> Array:
    """An index along the second axis of (walker, option, source), in proportion to the weights."""
    running = weights.copy()
    for option in range(1, weights.shape[1]):  # several times faster than cumsum along a middle axis
        running[:, option] += running[:, option - 1]
    threshold = running[:, -1:] * (1 - rng.random(running[:, -1:].shape, running.dtype))
    return (running[:, :-1] < threshold).sum(1, np.int32, keepdims=True)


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

    def choose(self, weights: Array, hypers: Values, rng: np.random.Generator) -> tuple[Array, Array]:
        """Redraw each source from its points. Returns its residuals, and whether they came from a fresh pair."""
        size, walkers, points, sources = self.base.shape
        branch, point = None, pick(weights, rng)
        if len(self._weighers) > 1:
            branch = point // points
            point -= branch * points
        places = (np.arange(walkers)[:, None, None] * points + point) * sources + np.arange(sources)
        base = self.base.reshape(size, -1).take(places, 1, mode="wrap")  # five times faster than take_along_axis
        residuals = _in_branch([proposal.residuals(base, hypers) for proposal in self.block.proposals], branch)
        return residuals[:, :, 0].swapaxes(0, 1), ((point != 0) & (point != self.pairs))[:, 0]


def _in_branch(options: list[Array], branch: Array | None) -> Array:
    chosen = options[0]
    for number, option in enumerate(options[1:], 1):
        chosen = np.where(branch == number, option, chosen)
    return chosen
