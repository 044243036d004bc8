"""Exact posterior draws stay exact under each move, however badly it is tuned.

scripts/break_the_move.py shows that these tests fail when any one part of a move is broken.
"""

from dataclasses import replace
from itertools import islice

import emcee
import numpy as np
import pytest

from hiermc.sampler.anchors import Anchors, anchored
from hiermc.sampler.jumps import GLIDE, HOP, JUMP
from hiermc.sampler.move import Counts, PooledMove
from hiermc.sampler.pool import Block, Pool
from hiermc.sampler.proposal import Fit
from hiermc.sampler.refresh import refresh
from tests.sampler.invariance import CASES, LIMIT, WALKERS, drift, exact_draws

SWEEPS = 7
PROPOSALS = {"hop": HOP, "jump": JUMP, "glide": GLIDE, "recoil": JUMP}


@pytest.mark.parametrize("name", CASES)
def test_pooled_move_keeps_the_posterior(name):
    model, (scores, residuals) = CASES[name].model(), exact_draws(name)
    move = PooledMove(model, CASES[name].tuning(len(model.branches)), WALKERS)
    state = emcee.State(scores.copy(), np.zeros(WALKERS), residuals.copy())
    with np.errstate(all="ignore"):
        # Sweep 1 would refresh the sources, which could hide a fault in the pools.
        *_, (state, _) = islice(move.walk(state, Counts(np.zeros((WALKERS, len(model)), int)), (0,), 2), SWEEPS)
    assert_moved_without_drift((scores, residuals), (state.coords, state.blobs))
    assert (state.coords != scores).mean() > 0.5


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not case.single_precision])
def test_refresh_keeps_the_posterior(name):
    model, (scores, residuals), rng = CASES[name].model(), exact_draws(name), np.random.default_rng(1)
    moved = residuals
    with np.errstate(all="ignore"):
        for _ in range(SWEEPS):
            moved = refresh(model, moved, model.hypers(scores)[0], rng)[0]
    assert_moved_without_drift((scores, residuals), (scores, moved))


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not case.single_precision])
def test_anchors_keep_the_posterior(name):
    model, (scores, residuals), rng = CASES[name].model(), exact_draws(name), np.random.default_rng(1)
    # A few lopsided anchors, so that a wrong density of theirs would show.
    anchors, moved = Anchors(np.arange(len(model)), residuals[:3].swapaxes(0, 1) + 0.5), residuals
    with np.errstate(all="ignore"):
        for _ in range(SWEEPS):
            moved = anchors.move(model, moved, model.hypers(scores)[0], rng)[0]
    assert_moved_without_drift((scores, residuals), (scores, moved))


def test_anchors_hold_the_most_and_least_stuck_walkers_and_keep_those_of_other_sources():
    residuals, moves = np.arange(64.0 * 2 * 5).reshape(64, 2, 5), np.ones((64, 5))
    moves[40, 3], moves[9, 3] = 0, 7
    anchors = anchored(anchored(None, np.array([3, 1]), -residuals, moves), np.array([4, 3]), residuals, moves)
    assert anchors.index.tolist() == [4, 3, 1]
    np.testing.assert_array_equal(anchors.residuals[:, [0, -1], 1], residuals[[40, 9], :, 3].T)
    np.testing.assert_array_equal(anchors.residuals[:, 0, 2], -residuals[0, :, 1])


@pytest.mark.parametrize("name", PROPOSALS)
def test_each_kind_of_proposal_keeps_a_normal(name):
    jumps = replace(CASES["frozen"].tuning(1).jumps, shares=np.eye(3)[PROPOSALS[name]], recoil=0.6 * (name == "recoil"))
    rng, width = np.random.default_rng(2), 1.5
    scores = moved = width * rng.standard_normal((WALKERS, 2))
    for _ in range(10 * SWEEPS):
        new, log_hastings, _ = jumps.propose(moved, rng)
        log_ratio = (np.square(moved) - np.square(new)).sum(1) / (2 * width**2) + log_hastings
        moved = np.where((np.log(rng.random(WALKERS)) < log_ratio)[:, None], new, moved)
    assert_moved_without_drift((scores[:, :1], scores[:, 1:]), (moved[:, :1], moved[:, 1:]))


def assert_moved_without_drift(before, after):
    assert (found := drift(before, after)) < LIMIT, f"{found:.0f}"
    assert not np.isclose(before[1], after[1]).mean() > 0.5, "still"


@pytest.mark.parametrize("pairs", [2, 3, 5])
def test_the_choice_follows_the_new_weights_and_leaves_the_old_pair(pairs):
    """One pool of unlike pairs, seen from each walker's own current pair, with other weights before and after."""
    rng, model = np.random.default_rng(3), CASES["frozen"].model()
    old, new = np.arange(1.0, 2 * pairs + 1) ** np.array([[2], [-1]])
    old, new = (weights.reshape(2, pairs) / weights.sum() for weights in (old, new))
    turned = (rng.choice(pairs, (WALKERS, 1), p=old.sum(0)) + np.arange(pairs)) % pairs
    before, after = (np.repeat(w[:, turned].swapaxes(0, 1).reshape(WALKERS, -1, 1), 2, 2) for w in (old, new))
    plain = Fit(np.zeros((2, 2), bool), np.zeros((2, 2)), np.eye(2)[..., None].repeat(2, 2))
    pool = Pool(Block.of(model, [plain]), np.broadcast_to(1.0 + turned[..., None], (2, WALKERS, pairs, 2)))
    residuals, moved = pool.choose(after, {}, rng, pool.running_shares(before))
    counts = (residuals[:, 0, 0, None, None] == np.outer([1, -1], 1 + np.arange(pairs))).sum(0)
    assert (found := np.abs((counts - WALKERS * new) / np.sqrt(WALKERS * new)).max()) < LIMIT, f"{found:.0f}"
    assert moved.mean() > 1.05 * (1 - old.sum(0) @ new.sum(0)), "still"
