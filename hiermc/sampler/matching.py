"""Match each source's proposal to its posterior, given a few draws of the hyper-parameters."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from hiermc.arrays import Array, Values, by_source, scaled_exp
from hiermc.likelihoods.base import BASE_SCALE
from hiermc.model import Model
from hiermc.model.model import as_rows
from hiermc.populations import Branch, Univariate
from hiermc.sampler.base_numbers import log_base_density
from hiermc.sampler.pool import Block, Pool, slices
from hiermc.sampler.proposal import Fit, Plan, Proposal

MAX_ROUNDS = 40
FEW_SOURCES = 10
"""With fewer well-measured sources than this, the population's width can shrink far below the errors."""
WELL_MEASURED_SHARE = 0.2
"""With this share of well-measured sources, they hold the hyper-parameters, and the rest need not be carried."""
UNCOVERED = 4.5
"""A base number that a proposal matched to its source's posterior hardly ever needs, unless there are very many."""


def measured_plan(model: Model) -> Plan:
    """Proposals shaped like the likelihood alone. A limit says too little for that, so the population carries it."""
    spread = model.observations.spread
    return [Fit(_limited(model), np.zeros(spread.shape[1:]), spread)] * len(model.branches)


def _limited(model: Model) -> Array:
    """Whether there is only a limit, (coordinate, source)."""
    limited = np.zeros(model.observations.spread.shape[1:], bool)
    for name, limits in model.observations.limits().items():
        limited[list(model.observations.axes).index(name)] = limits.side != 0
    return limited


def match(model: Model, scores: Array, plan: Plan, rng: np.random.Generator, dtype: type = np.float64) -> list[Plan]:
    """One or two plans for these draws, starting from `plan`. Frozen points are weighed in `dtype`."""
    if not model.observations.matchable:
        return [measured_plan(model)]
    hypers = model.hypers(scores)[0]
    members = _membership(model, scores[:2], plan, rng)
    lean, eager, limited = [], [], _limited(model)
    for branch, fit, share in zip(model.branches, plan, members, strict=True):
        widths = np.where(limited[:, None], 0, _widths(model, branch, hypers, len(scores)))
        usual, extreme = (carried | limited for carried in _carriers(widths, share))
        lean.append(_matched(model, branch, _recast(model, fit, usual), hypers, 0.45, rng, dtype))
        differs = (extreme != usual).any()
        eager.append(
            _matched(model, branch, _recast(model, fit, extreme), hypers, 0.1, rng, dtype) if differs else lean[-1]
        )
    same = all(np.array_equal(first.carried, second.carried) for first, second in zip(lean, eager, strict=True))
    return [lean] if same else [lean, eager]


def cover(model: Model, plan: Plan, scores: Array, residuals: Array) -> Plan:
    """Widen the proposals that miss where walkers really are, as at the second mode of a source."""
    if not model.observations.matchable:
        return plan
    hypers, rows = model.hypers(scores)[0], as_rows(residuals.astype(float, copy=False))
    shares = model.branch_shares(model.locate(rows, hypers)[0])[:, :, 0] if len(plan) > 1 else np.ones((1, 1, 1))
    covering, far = [], max(UNCOVERED, np.sqrt(2 * np.log(residuals.size)) + 0.8)
    for branch, fit, share in zip(model.branches, plan, shares, strict=True):
        base = np.nan_to_num(Proposal(model, branch, fit).base(rows, hypers)[:, :, 0], posinf=0, neginf=0)
        base *= (np.abs(base).max(0) > far) & (share > 0.5)
        missed, root = base.any((0, 1)), fit.root.copy()
        excess = np.einsum("iwn,jwn->nij", base[..., missed], base[..., missed]) / min(len(scores), 8)
        root[..., missed] = _stretched(root[..., missed], np.eye(len(base)) + excess)
        covering.append(replace(fit, root=root))
    return covering


def _membership(model: Model, scores: Array, plan: Plan, rng: np.random.Generator) -> Array:
    """Roughly the probability of each branch, (branch, source)."""
    if len(plan) == 1:
        return np.ones((1, len(model)))
    shares = []
    for run in slices(len(model), 16 * len(scores)):
        block = Block.of(model, plan, run)
        weights = Pool(block, block.fresh(len(scores), 8, rng)).weights(model.hypers(scores)[0])[0]
        sums = weights.reshape(len(scores), len(plan), -1, len(block.model)).sum((0, 2)) + 1e-300
        shares.append(sums / sums.sum(0))
    return np.concatenate(shares, 1)


def _widths(model: Model, branch: Branch, hypers: dict[str, Array], draws: int) -> Array:
    """The population's central width in units of each error, (coordinate, draw, source); inf if it cannot carry."""
    axes = model.observations.axes
    widths = np.full((len(model.observations.spread), draws, len(model)), np.inf)
    values = model.locate(np.zeros((len(widths), 1, 1, len(model))), hypers)[0]
    for factor in branch.factors:
        if axes and isinstance(factor, Univariate):
            (name,) = factor.of
            x = factor.from_score(np.array([[[-1.0], [0.0], [1.0]]]), values)
            values[name] = x[:, 1:2]
            residual = axes[name].residual(x, hypers)
            widths[list(axes).index(name)] = np.fmin(np.abs(residual[:, 2] - residual[:, 0]) / 2, np.inf)
    return widths


def _carriers(widths: Array, members: Array) -> tuple[Array, Array]:
    """What the population should carry at typical hyper-parameters, and at those where it is narrowest."""
    # A source's information on the population's width, relative to a perfect measurement, is (1 + 1/width²)^-2.
    informative = ((1 + widths**-2.0) ** -2 * members).sum(2).min(1)[:, None]
    needed = informative < max(FEW_SOURCES, WELL_MEASURED_SHARE * members.sum())
    usual = needed & (np.sort(widths, 1)[:, widths.shape[1] // 2] < 1)
    return usual & (widths.max(1) < 3), usual | ((informative < FEW_SOURCES) & (widths.min(1) < 4))


def _recast(model: Model, fit: Fit, carried: Array) -> Fit:
    """`fit` with other carriers. A source whose coordinates change starts again from the likelihood and population."""
    changed = (carried != fit.carried).any(0)
    either = carried[:, None] | carried[None]
    start = np.where(either, np.eye(len(carried))[..., None], model.observations.spread)
    return Fit(carried, np.where(changed, 0, fit.mean), np.where(changed, start, fit.root))


def _matched(
    model: Model, branch: Branch, fit: Fit, hypers: Values, least_sd: float, rng: np.random.Generator, dtype: type
) -> Fit:
    """Match moments. A source whose data pin its score to under `least_sd`, as an outlier's do, is not carried."""
    fit = _anneal(model, branch, fit, hypers, np.arange(len(model)), rng, dtype)
    pinned = fit.carried & (np.square(fit.root).sum(1) < least_sd**2) & ~_limited(model)
    fit = _recast(model, fit, fit.carried & ~pinned)
    return _anneal(model, branch, fit, hypers, np.flatnonzero(pinned.any(0)), rng, dtype)


def _anneal(
    model: Model, branch: Branch, fit: Fit, hypers: Values, unsettled: Array, rng: np.random.Generator, dtype: type
) -> Fit:
    """Repeat moment matching on the sources whose proposals are still far off."""
    start, fit = fit, Fit(fit.carried, fit.mean.copy(), fit.root.copy())
    draws = max(len(value) for value in hypers.values() if value.ndim)
    for _ in range(MAX_ROUNDS):
        if not len(unsettled):
            break
        size = len(fit.mean)
        points = int(np.clip(40_000 / len(unsettled), 48 + 16 * size, 512 * size))
        base = _even_base(size, draws, max(points // (2 * draws), 4), rng)
        again = []
        for run in slices(len(unsettled), base[0].size):
            index = unsettled[run]
            part = fit.take(index)
            proposal = Proposal(model.take(index), branch, part)
            cast: Array = base[..., None].astype(np.float64 if proposal.follows else dtype)
            log_terms = proposal.weigh(np.broadcast_to(cast, (*base.shape, len(index))), log_base_density(cast))(hypers)
            log_terms = np.fmax(log_terms, -np.inf, dtype=float)
            shift, covariance, settled = _moments(log_terms, base, bool(branch.components))
            fit.mean[:, index] += np.einsum("ijn,nj->in", part.root, shift)
            fit.root[..., index] = _stretched(part.root, covariance)
            again.append(index[~settled])
        unsettled = np.concatenate(again)
    # A source that is impossible at these draws has only been widened, round after round.
    lost = unsettled[(np.diagonal(fit.root) / np.diagonal(start.root))[unsettled].min(1) > 2.0**MAX_ROUNDS]
    fit.mean[:, lost], fit.root[..., lost] = start.mean[:, lost], start.root[..., lost]
    return fit


def _even_base(size: int, draws: int, pairs: int, rng: np.random.Generator) -> Array:
    """Mirrored base numbers, (coordinate, draw, point), whose covariance is exactly the logistic's.

    All sources share them. Even weights then leave a proposal as it is, so that matching adds little noise.
    """
    strata = rng.permuted(np.broadcast_to(np.arange(pairs), (size, draws, pairs)), axis=2)
    half = logit(0.5 + (strata + rng.random(strata.shape)) / (2 * pairs)) * rng.choice([-1, 1], strata.shape)
    half = half.reshape(size, -1)
    half = np.linalg.solve(np.linalg.cholesky(half @ half.T / half.shape[1]), half) * BASE_SCALE * np.pi / 3**0.5
    return np.concatenate([half.reshape(strata.shape), -half.reshape(strata.shape)], 2)


def _moments(log_terms: Array, base: Array, in_mixture: bool) -> tuple[Array, Array, Array]:
    """The weighted mean and covariance of the base numbers for each source, and whether they can be trusted.

    Where a few points hold all the weight it is tempered, which walks the proposal towards the posterior.
    In a mixture, only the draws at which a source may belong to the branch count: where components trade places,
    the proposal is then right in every mode.
    """
    size, draws, points = base.shape
    weights, peak = scaled_exp(log_terms, 1)
    say = np.minimum(4 * scaled_exp(peak + np.log(weights.sum(1, keepdims=True)), 0)[0], 1) if in_mixture else 1.0
    poor = np.square((say * weights).sum(1)).sum(0) < 0.25 * points * np.square(say * weights).sum((0, 1))
    found = weights.any((0, 1))
    drops = (peak - log_terms)[..., poor]
    quartile = np.median(np.partition(np.fmin(drops, 1e300), points // 4, 1)[:, points // 4], 0)
    weights[..., poor] = np.where(drops < np.inf, np.exp(-drops * np.minimum(1, 2 / quartile)), 0)
    weights = (say * weights / (weights.sum(1, keepdims=True) + 1e-300)).reshape(draws * points, -1)
    weights /= weights.sum(0) + 1e-300
    flat = base.reshape(size, -1)
    shift = weights.T @ flat.T
    covariance = (weights.T @ (flat[:, None] * flat).reshape(size * size, -1).T).reshape(-1, size, size)
    # While it walks, the proposal keeps the stride in its width: otherwise it shrinks before it arrives.
    covariance[~poor] -= shift[~poor, :, None] * shift[~poor, None]
    covariance[~found] = 9 * np.eye(size)
    covariance += 0.01 * np.eye(size)
    volume = np.linalg.slogdet(covariance)[1] / size
    arrived = (np.square(shift).sum(1) < 0.1 * size) & (np.abs(volume) < 0.25)
    near = ~poor & (np.square(shift).sum(1) < 0.4) & (np.diagonal(covariance, 0, 1, 2).min(1) > 0.4)
    return shift, covariance, found & (arrived | near)


def _stretched(root: Array, covariance: Array) -> Array:
    """The Cholesky factors that give this covariance, (source, row, column), to the base numbers."""
    return by_source(np.moveaxis(root, -1, 0) @ np.linalg.cholesky(covariance))
