"""The course of a run: windows of warm-up, then sampling, with every decision taken at a fixed step count."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from hiermc.arrays import Array, keep_freed_memory, numerical, stream
from hiermc.diagnostics import Mixing, bulk_ess, mixing
from hiermc.model import Model
from hiermc.model.monte_carlo import Audit
from hiermc.sampler.anchors import Anchors, anchored
from hiermc.sampler.cut import MOST_CUT, chain_share
from hiermc.sampler.effort import PAIRS, centring_pairs, choose_walkers, together
from hiermc.sampler.flat import FlatWalk, flat_walkers
from hiermc.sampler.focus import refocus
from hiermc.sampler.group import Group, Stretch, Walk, advance, grouped
from hiermc.sampler.jumps import JUMP
from hiermc.sampler.move import PooledMove, Tuning
from hiermc.sampler.search import Watch, search
from hiermc.sampler.team import Team
from hiermc.sampler.warmup import first_tuning, retune, scatter
from hiermc.settings import Settings

OPENING, FIRST_WINDOW = 6, 12
"""Warm-up opens with a few steps that test the search's fit, and a posterior that matches it needs no more."""
TRUSTED_SOURCES = 1000
"""With more, the opening's draws count for less. All lean the way that the sources started, by an amount ∝ √N."""
LONGEST_WINDOW = 384
"""Beyond this many steps a window grows by thinning, so that a slow chain needs no more memory than a fast one."""
LEAST_STEPS = 48
"""Shorter walks cannot show that they are slow."""
GOOD_FIT = 0.55
"""The share of jumps that a posterior accepts if it is nearly normal."""
LEAST_MOVES = 8
"""How often each source must have moved in each ensemble."""
MOSTLY_TRAPPED = 2
"""If a source's walkers average more moves, chance cannot explain that most made none."""
SURELY_TRAPPED, TRAPPED_SHARE = 15, 0.05
"""If they average more than this, it cannot explain that any one made under this share of that."""
STRAGGLERS = 0.01
"""The share of the sources that may be given larger pools without a new warm-up."""
HOPELESS = 5 * MOST_CUT
_SEARCH, _START, _TUNE, _WALK = range(4)


@dataclass
class Course:
    """The whole state of a run. Saving it is all that a checkpoint needs."""

    tuning: Tuning
    groups: list[Group]
    traces: list[Array] = field(default_factory=list)
    """The present window in pieces, each (ensemble, walker, step, column)."""
    review_at: int = OPENING
    thin: int = 1
    windows: int = 0
    warm: bool = False

    @classmethod
    @numerical
    def begin(cls, team: Team, settings: Settings, watch: Watch = lambda: None) -> Self:
        keep_freed_memory()
        model = team.model
        flat = settings.method == "flat"
        walkers, most_steps = (flat_walkers(model), 1) if flat else (choose_walkers(model), OPENING // 3)
        rng = stream(settings.seed, _SEARCH)
        smallest = _together(model, settings, walkers, np.full(len(model), PAIRS[0]))
        tuning = first_tuning(model, *search(model, rng, watch, centring_pairs(model)), walkers * smallest, rng)
        tuning = replace(tuning, steps=min(tuning.steps, most_steps))
        starts = team.share(partial(_starts, settings.seed, tuning, walkers), list(range(settings.ensembles)))
        return cls(tuning, _grouped(model, settings, tuning, starts, 0), thin=walkers // 4 if flat else 1)

    @property
    def steps(self) -> int:
        return sum(trace.shape[2] for trace in self.traces)

    @property
    def trace(self) -> Array:
        self.traces = [np.concatenate(self.traces, 2)]
        return self.traces[0]

    @property
    def scores(self) -> Array:
        return self.trace[..., : self.groups[0].scores.shape[1]]

    @property
    def log_prob(self) -> Array:
        return self.trace[..., self.scores.shape[3]]

    @property
    def audits(self) -> Audit:
        return Audit(*np.moveaxis(self.trace[..., self.scores.shape[3] + 1 :], -1, 0))

    def cut_share(self) -> float:
        stopped = sum(each.counts.cut for each in self.groups) / (self.log_prob.size * self.thin)
        return stopped and chain_share(stopped, self.audits.variance, self.thin)

    def stretch(self, steps: int) -> Stretch:
        """About this many steps, stopping at the next review."""
        left = self.review_at - self.steps
        return Stretch(self.steps, self._in_sweeps(left / max(round(left / steps), 1)), self.thin)

    def advance(self, team: Team, settings: Settings, stretch: Stretch) -> None:
        held = [group.tally.draws for group in self.groups]
        for group in self.groups:  # which would be most of what is sent to a worker
            group.tally.draws = {}
        groups, traces = zip(*team.share(partial(_advanced, settings, self.tuning, stretch), self.groups), strict=True)
        self.groups = list(groups)
        for group, draws in zip(self.groups, held, strict=True):
            group.tally.keep(draws)
        self.traces.append(np.concatenate(traces))

    def _in_sweeps(self, steps: float) -> int:
        """Rounded up to whole sweeps, since pools are not kept between them."""
        return -(-int(steps) // self.tuning.steps) * self.tuning.steps

    def stuck(self) -> Array:
        """The sources that have hardly moved in some ensemble."""
        return np.flatnonzero(self._moves() < LEAST_MOVES)

    def _walkers_moves(self) -> Array:
        return np.concatenate([group.counts.moves for group in self.groups])

    def _moves(self) -> Array:
        """Of each source, in the ensemble that has fewest. They count for less if most walkers made none."""
        moves = self._walkers_moves()
        fewest = moves.reshape(len(self.groups) * self.groups[0].size, -1, moves.shape[1]).sum(1).min(0)
        moving = np.count_nonzero(moves, axis=0) / len(moves)
        trapped = moves.mean(0) > MOSTLY_TRAPPED
        return np.where(moving >= 0.5, fewest, np.minimum(fewest, 2 * LEAST_MOVES * moving) * ~trapped)

    @numerical
    def review(self, model: Model, settings: Settings) -> Mixing | None:
        """Decide what follows a finished window. If `review_at` is still reached, the run is over."""
        if not self.warm:
            self._end_warm_up_window(model, settings)
            return None
        state = mixing(model.priors.table(self.scores))
        if state.reached(settings.ess).all() and not len(self.stuck()):
            return state
        # More steps cannot cure a cut, so the run ends once it shows roughly what is left of the posterior.
        if self.cut_share() > 2 * MOST_CUT and (state.bulk.min() > settings.ess / 5 or self.steps > LONGEST_WINDOW / 2):
            return state
        # A chain this slow has met what its warm-up did not, so it becomes warm-up itself.
        slow = np.minimum(state.bulk, state.tail).min() < self.trace[..., 0].size / (8 * self.tuning.steps**0.5)
        # Each new try must wait twice as long, which bounds what is thrown away.
        waited = self.steps >= min(FIRST_WINDOW * 2 ** (self.windows - 1), 2 * LONGEST_WINDOW)
        freeing = 1 if self._hurry_stragglers() else LEAST_MOVES / max(self._moves().min(), 1)
        growth = max(state.growth(settings.ess), freeing)
        if waited and (growth if slow else freeing) > 3:
            self._end_warm_up_window(model, settings)
        else:
            # The figures of a short chain are rough, so a long way is not gone all at once.
            self.review_at = self._in_sweeps(self.steps * np.clip(1.03 * growth, 1.08, np.clip(0.6 * growth, 1.7, 3)))
        return state

    def _hurry_stragglers(self) -> bool:
        """Give the largest pools to the sources that have hardly moved, if they are very few and can still gain.

        A large catalogue always has some, which would otherwise set the length of the run.
        """
        stuck, pairs = self.stuck(), self.tuning.pairs.copy()
        if not 0 < len(stuck) <= STRAGGLERS * len(pairs) or pairs[stuck].min() >= PAIRS[-1]:
            return False
        pairs[stuck] = np.maximum(pairs[stuck], PAIRS[-1])
        self.tuning = replace(self.tuning, pairs=pairs)
        return True

    def _anchors(self, model: Model, old: Anchors | None) -> Anchors | None:
        """For the sources that trapped a walker or stuck in what was meant to be the chain, and those that had them."""
        moves = self._walkers_moves()
        due = (moves.mean(0) > SURELY_TRAPPED) & (moves.min(0) < TRAPPED_SHARE * moves.mean(0))
        due[self.stuck()] |= self.warm
        if not (due.any() and model.observations.matchable):
            return old
        worst_first = np.flatnonzero(due)[np.argsort(self._moves()[due], kind="stable")]
        return anchored(old, worst_first, np.concatenate([group.residuals for group in self.groups]), moves)

    def _end_warm_up_window(self, model: Model, settings: Settings) -> None:
        scores, steps = self.scores[:, :, int(self.windows == 0) :], self.steps
        before, draws, walkers = self.tuning, scores.reshape(-1, scores.shape[3]), scores[..., 0, 0].size
        if self.windows == 0:  # too short to measure its ESS, but a jump that is accepted forgets the past
            tried, accepted = np.sum([(each.counts.tried, each.counts.accepted) for each in self.groups], 0)
            ess = float(np.clip(accepted[JUMP], 2, len(draws))) / 2
            typical = ess * min(TRUSTED_SOURCES / len(model), 1)
            moves = np.diff(self.scores, axis=2).any(3).mean()
            enough = accepted[JUMP] > GOOD_FIT * tried[JUMP] and moves > GOOD_FIT and not self.cut_share()
        else:
            sizes = np.maximum(bulk_ess(scores), 1)
            ess, typical = float(sizes.min()), float(np.median(sizes))
            # Each walker must have forgotten its start, and the fits must rest on enough draws.
            needed = max(4 * walkers, before.jumps.draws_to_fit)
            enough = ess >= needed or (self.windows > 2 and self.cut_share() > HOPELESS)
        model, rng = model.focused(before.focus), stream(settings.seed, _TUNE, self.windows)
        if settings.method == "pooled":
            self.tuning = retune(model, before, self.groups, draws, typical, rng)
            self.tuning = replace(self.tuning, anchors=self._anchors(model, before.anchors))
        settled = enough and _alike(before, self.tuning) and (self.windows > 0 or _is_plain(self.tuning))
        self.tuning = replace(self.tuning, focus=refocus(model, draws, settled, rng))
        # Walkers that were stuck need a window in which to find their sources' modes.
        freed = self.warm and len(self.stuck()) and self.tuning.anchors is not before.anchors
        self.warm = bool(settled and self.tuning.focus is before.focus and not freed)
        self.windows += 1
        if steps >= LONGEST_WINDOW or (self.warm and steps * walkers > 16 * ess and self.cut_share() < MOST_CUT):
            self.thin *= 2 if not self.warm else int(steps * walkers / (8 * ess) + 1)
        self.review_at = self._in_sweeps(LEAST_STEPS if self.warm else np.clip(2 * steps, FIRST_WINDOW, LONGEST_WINDOW))
        self.traces = []
        starts = [ensemble for group in self.groups for ensemble in group.ensembles()]
        self.groups = _grouped(model, settings, self.tuning, starts, self.groups[0].sweeps)


@numerical
def _starts(seed: int, tuning: Tuning, walkers: int, model: Model, ensembles: list[int]) -> list[tuple[Array, Array]]:
    keep_freed_memory()
    model = model.focused(tuning.focus)
    return [scatter(model, tuning, walkers, number * walkers, stream(seed, _START, number)) for number in ensembles]


def _advanced(
    settings: Settings, tuning: Tuning, stretch: Stretch, model: Model, groups: list[Group]
) -> list[tuple[Group, Array]]:
    move = build_move(model, settings, tuning, len(groups[0].scores))
    return [advance(move, group, stretch) for group in groups]


def _together(model: Model, settings: Settings, walkers: int, pairs: Array) -> int:
    return 1 if settings.method == "flat" else together(model, walkers, pairs, settings.ensembles)


def _grouped(
    model: Model, settings: Settings, tuning: Tuning, starts: list[tuple[Array, Array]], sweeps: int
) -> list[Group]:
    count = _together(model, settings, len(starts[0][0]), tuning.pairs)
    return grouped(model, (settings.seed, _WALK), starts, count, sweeps)


def _is_plain(tuning: Tuning) -> bool:
    """Whether one normal and one plan describe the posterior."""
    return len(tuning.jumps.shape.shares) == len(tuning.plans) == 1


def _alike(before: Tuning, after: Tuning) -> bool:
    """Whether the last window had the kinds of proposal that the next will have, or more."""
    carried = [np.mean([fit.carried.mean() for fit in tuning.plans[-1]]) for tuning in (before, after)]
    return bool(carried[1] < carried[0] + 0.3)


def build_move(model: Model, settings: Settings, tuning: Tuning, walkers: int) -> Walk:
    model = model.focused(tuning.focus)
    return FlatWalk(model) if settings.method == "flat" else PooledMove(model, tuning, walkers, settings.max_variance)
