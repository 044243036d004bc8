"""From nothing to tuned walkers: the first tuning, the walkers' start, and retuning from their draws."""

from dataclasses import replace

import numpy as np

from hiermc.arrays import Array
from hiermc.errors import InputError
from hiermc.model import Model
from hiermc.sampler.billiard import Billiard, Table
from hiermc.sampler.climb import Peaks
from hiermc.sampler.components import MIN_SHARE, Components
from hiermc.sampler.effort import (
    GOOD_RATE,
    Noise,
    centring_pairs,
    choose_effort,
    mobility,
    most_pairs,
    single_precision_pays,
)
from hiermc.sampler.focus import refocus
from hiermc.sampler.group import Group
from hiermc.sampler.jumps import BOUNCE, JUMP, KINDS, Jumps
from hiermc.sampler.matching import cover, match, measured_plan
from hiermc.sampler.move import Tuning
from hiermc.sampler.outline import outline
from hiermc.sampler.pool import Block, Pool, alike_runs
from hiermc.sampler.proposal import Plan
from hiermc.sampler.terms import pooled_terms, precision, probing_pairs, rough_terms

LEAST_BOUNCING, POOR_FIT, MOST_GAINS = 5, 0.6, 5_000_000
"""Bounces need this many hyper-parameters, at most this share of jumps landing, and at most this many slopes."""
NEARLY_ALL, QUIET, RECOIL = 0.75, 0.85, 0.35
"""Where this share of jumps land, and this share would survive the pools' noise, they recoil by this much."""
LARGER_POOLS, BEST_MODE, TURNED, GIVEN_UP = 4, 8, 11, 28
"""The attempts from which a walker that has no possible start gets each further kind of help."""


def first_tuning(model: Model, peaks: Peaks, plan: Plan, walkers: int, rng: np.random.Generator) -> Tuning:
    modes, scores = Components.of(peaks), peaks.scores
    if len(scores) > 1:
        plan = match(model, scores, measured_plan(model), rng)[0]
    nearby = scores[0] + rng.standard_normal((4, scores.shape[1])) @ modes.roots[0].T
    dtype = precision(model, plan, nearby, rng)
    noise = Noise.of(model, plan, nearby, rng, dtype)
    pairs, updates, steps = choose_effort(model, [plan], walkers, noise, np.ones(len(model)), GOOD_RATE)
    single = dtype is np.float32 or single_precision_pays(model, [plan], nearby, walkers * pairs.sum(), rng)
    shape, focus = modes, refocus(model, modes.draw(200, rng), False, rng)
    if len(scores) == 1:
        terms = pooled_terms(model.focused(focus), plan, probing_pairs(model), rng, np.float32 if single else dtype)
        shape = outline(terms, modes, len(model), rng)
    if shape is not modes:
        focus = refocus(model.focused(focus), shape.draw(200, rng), False, rng)
    return Tuning([plan], Jumps(modes, shape), pairs, updates, steps, single, focus)


def scatter(model: Model, tuning: Tuning, walkers: int, first: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Scores and residuals of walkers spread over the modes in turn, each at a finite probability."""
    modes = tuning.jumps.modes
    mode = (first + np.arange(walkers)) % len(modes.shares)
    offsets = 1.2 * np.einsum("wij,wj->wi", modes.roots[mode], rng.standard_normal((walkers, model.priors.size)))
    scores, residuals = np.empty(offsets.shape), np.empty((walkers, *model.observations.spread.shape[1:]))
    waiting = np.arange(walkers)
    hard = tuning.pairs > tuning.pairs.min()  # these would be slow to leave a poor start
    for attempt in range(GIVEN_UP):
        scores[waiting] = modes.means[mode[waiting]] + offsets[waiting] * (-0.7) ** attempt
        hypers, log_prior = model.log_shared(scores[waiting])
        pairs = np.where(hard, max(7, centring_pairs(model)), 3) if attempt < LARGER_POOLS else np.full(len(model), 32)
        possible = np.empty((len(waiting), len(model)), bool)
        for run in alike_runs(pairs, len(waiting)):
            block = Block.of(model, tuning.plans[0], run, tuning.dtype)
            pool = Pool(block, block.fresh(len(waiting), int(pairs[run[0]]), rng, tuning.dtype))
            weights, log_sums = pool.weights(hypers)
            residuals[np.ix_(waiting, np.arange(residuals.shape[1]), run)] = pool.choose(weights, hypers, rng)[0]
            possible[:, run] = np.isfinite(log_sums)
        waiting = waiting[~(possible.all(1) & np.isfinite(log_prior))]
        if not len(waiting):
            return scores, residuals
        mode[waiting] *= attempt < BEST_MODE  # a mode at which some source is impossible is no mode
        if attempt >= TURNED:  # at a corner of the support, both ways along a line may lead out of it
            offsets[waiting] *= rng.choice([-1, 1], offsets[waiting].shape)
    raise _impossible(model, modes.means[0], int(possible.sum(0).argmin()))


def retune(
    model: Model, tuning: Tuning, groups: list[Group], scores: Array, ess: float, rng: np.random.Generator
) -> Tuning:
    """Learn from a window of draws, (draw, score), that is worth `ess` independent ones."""
    tried, accepted = np.sum([(each.counts.tried, each.counts.accepted) for each in groups], 0)
    walkers = len(groups[0].scores)
    few = scores[rng.permutation(len(scores))[: int(np.clip(4000 // len(model), 4, 16))]]
    expected = (accepted + 0.35) / (tried + 1)
    rates = np.where(np.arange(KINDS) == BOUNCE, accepted / (tried + 1), expected)  # a bounce must prove itself
    jumps = tuning.jumps.retuned(scores, ess, rates)
    # Every mode must stay within reach, but only one that the walkers stay in is worth larger pools.
    centres = jumps.modes.means if len(jumps.modes.shares) > 1 else few[:0]
    held = centres[jumps.modes.shares[: len(centres)] > 2 * MIN_SHARE]
    plans = match(model, np.concatenate([few, centres]), tuning.plans[0], rng, tuning.dtype)
    for group in groups:
        plans = [cover(model, plan, group.scores, group.residuals) for plan in plans]
    few = np.concatenate([few, held]) if len(held) > 1 else few
    noise = min((Noise.of(model, plan, few, rng, tuning.dtype) for plan in plans), key=lambda each: each.probed.sum())
    turnover = sum(each.counts.moves.sum(0) for each in groups) * tuning.updates * tuning.steps / tried.sum()
    if _may_bounce(model, jumps, rates[JUMP] / noise.acceptance(tuning.pairs)):
        probes = scores[rng.permutation(len(scores))[: 4 * model.priors.size + 20]]
        ample = min(6 * int(np.median(tuning.pairs)) + 1, most_pairs(model))  # every bounce meets this pool's noise
        terms = rough_terms(model, plans[0], few[:4], rng, ample)
        jumps = jumps.with_billiard(Billiard.fitted(Table(model.priors.simplices()), terms, probes), rates)
    rate = min(jumps.forgetting(expected) / noise.acceptance(tuning.pairs), GOOD_RATE)
    pairs, updates, steps = choose_effort(model, plans, walkers, noise, mobility(turnover, tuning.pairs), rate)
    # Two recoils in one step would undo each other, and where nearly every jump lands one update is enough.
    lands = rates[JUMP] > NEARLY_ALL and noise.acceptance(pairs) > QUIET
    recoils = bool(len(jumps.shape.shares) == 1 and lands and updates <= 2)
    jumps, updates = replace(jumps, recoil=RECOIL * recoils), 1 if recoils else updates
    return Tuning(
        plans, jumps, pairs, updates, steps, single_precision_pays(model, plans, few, walkers * pairs.sum(), rng)
    )


def _may_bounce(model: Model, jumps: Jumps, fit: float) -> bool:
    """`fit` is the share of jumps that pools without noise would accept."""
    suits = len(jumps.modes.shares) == 1 and LEAST_BOUNCING <= model.priors.size <= MOST_GAINS / len(model)
    return suits and (fit < POOR_FIT or jumps.billiard is not None)


def _impossible(model: Model, scores: Array, source: int) -> InputError:
    best = ", ".join(f"{n} = {v:.6g}" for n, v in zip(model.priors.names, model.priors.table(scores), strict=True))
    return InputError(
        f"{model.catalogue.place(source)}: this source has zero probability under every population that was tried "
        f"(the best had {best}). Its value lies outside the population's support, or the priors allow no valid "
        "population. Check the row, and the `min`, `max` and priors.",
        ("population",),
    )
