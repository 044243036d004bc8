"""Break each part of the sampler's moves in turn, and show which tests of tests/sampler then fail.

Usage: python scripts/break_the_move.py
Each failure comes with its drift in standard errors. The exit status is 1 if a fault goes unseen.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np

from hiermc.likelihoods.base import Axis
from hiermc.model import Model
from hiermc.sampler import move, pool, proposal, refresh
from hiermc.sampler.anchors import Anchors
from hiermc.sampler.billiard import Billiard
from hiermc.sampler.components import Components
from hiermc.sampler.jumps import Jumps
from hiermc.sampler.move import PooledMove

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.sampler import test_billiard, test_move

Function = Callable[..., Any]


def zeroed(item: int | None = None) -> Function:
    """A call whose result, or one item of it, is replaced by zeros."""

    def call(sound: Function, *arguments: Any) -> Any:
        result = sound(*arguments)
        if item is None:
            return np.zeros_like(result)
        return (*result[:item], np.zeros_like(result[item]), *result[item + 1 :])

    return call


def no_volume(sound: Function, self: proposal.Proposal, *arguments: Any) -> None:
    sound(self, *arguments)
    self.log_volume *= 0


def stale_weights(sound: Function, self: PooledMove, state: Any, pools: Any, weights: Any, rng: Any) -> Any:
    return sound(self, state, pools, [weight.copy() for weight in weights], rng)


def blind_companions(sound: Function, first: Any, *arguments: Any) -> Any:
    return np.concatenate([first, sound(0 * first, *arguments)[:, :, 1:]], 2)


def by_the_new_weights(sound: Function, self: pool.Pool, weights: Any, hypers: Any, rng: Any, *_: Any) -> Any:
    """As if the weights had not changed since the current pair was chosen."""
    return sound(self, weights, hypers, rng, self.running_shares(weights))


def misdrawn(**draws: Function) -> Function:
    """A glide with some of its random numbers replaced."""

    def call(sound: Function, self: Components, scores: Any, renewal: Any, rng: Any) -> Any:
        right = {name: getattr(rng, name) for name in ("gumbel", "chisquare", "standard_normal")}
        wrong = {name: partial(draw, rng) for name, draw in draws.items()}
        return sound(self, scores, renewal, SimpleNamespace(**right | wrong))

    return call


FAULTS: dict[str, tuple[object, str, Function]] = {
    "current point not in the pool": (
        pool.Block,
        "base",
        lambda _, self, r, h, rng: self.fresh(r.shape[1], 1, rng, r.dtype),
    ),
    "companions blind to the current": (move, "with_companions", blind_companions),
    "no base density": (pool, "log_base_density", zeroed()),
    "no volume of a branch's proposal": (proposal.Proposal, "__init__", no_volume),
    "no Jacobian of 1/d": (Axis, "parameter", zeroed(1)),
    "no carried term": (proposal, "log_normal", zeroed()),
    "no truncation mass": (proposal, "_confine", zeroed(1)),
    "no Hastings factor": (Jumps, "propose", zeroed(1)),
    "no energy of a bounce": (Billiard, "propose", zeroed(1)),
    "walls that do not turn the ball": (Billiard, "_roll", lambda sound, self, z, v, t: sound(self, z, v.copy(), t)),
    "glide in a random component": (Components, "nearby", misdrawn(gumbel=lambda rng, size: 1e9 * rng.random(size))),
    "glide at a wrong scale": (Components, "nearby", misdrawn(chisquare=lambda rng, _, size: rng.chisquare(12, size))),
    "stale weights after an update": (PooledMove, "_update", stale_weights),
    "choice by the weights' roots": (pool.Pool, "choose", lambda sound, self, w, *rest: sound(self, w**0.5, *rest)),
    "old weights forgotten in choosing": (pool.Pool, "choose", by_the_new_weights),
    "current branch at random": (Model, "branch_shares", lambda sound, *arguments: np.ones_like(sound(*arguments))),
    "no density of the refresh": (refresh, "_log_proposal", zeroed()),
    "no density of the anchors": (Anchors, "_log_density", zeroed()),
    "no prior": (Model, "hypers", zeroed(1)),
}


def failures() -> list[str]:
    failed = []
    for label, test in (
        ("", test_move.test_pooled_move_keeps_the_posterior),
        ("choice:", test_move.test_the_choice_follows_the_new_weights_and_leaves_the_old_pair),
        ("anchors:", test_move.test_anchors_keep_the_posterior),
        ("refresh:", test_move.test_refresh_keeps_the_posterior),
        ("bounce:", test_billiard.test_a_wrong_stand_in_keeps_a_normal),
        ("proposal:", test_move.test_each_kind_of_proposal_keeps_a_normal),
    ):
        for name in test.pytestmark[0].args[1]:  # type: ignore[attr-defined]
            try:
                test(name)
            except AssertionError as error:
                failed.append(f"{label}{name} {error}")
    return failed


def failures_with(owner: object, name: str, fault: Function) -> list[str]:
    sound = getattr(owner, name)
    with patch.object(owner, name, lambda *arguments: fault(sound, *arguments)):
        return failures()


def main() -> int:
    wrong = bool(failed := failures())
    print(f"{'nothing broken':34}{', '.join(failed) or 'all pass'}")
    for title, fault in FAULTS.items():
        failed = failures_with(*fault)
        print(f"{title:34}{', '.join(failed) or 'UNSEEN'}", flush=True)
        wrong |= not failed
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
