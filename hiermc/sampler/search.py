"""Find the modes of the hyper-parameters' posterior, with the sources summed out by fixed pools."""

from collections.abc import Callable
from functools import partial

import numpy as np

from hiermc.arrays import Array, stream
from hiermc.model import Model
from hiermc.model.reweighting import agree
from hiermc.sampler.climb import IMPOSSIBLE_SOURCE, Peaks, climb, height, polished, recentred, widened
from hiermc.sampler.labellings import clustered_starts
from hiermc.sampler.matching import match, measured_plan
from hiermc.sampler.proposal import Plan
from hiermc.sampler.terms import FEW_PAIRS, MANY_HYPERS, Terms, pooled_terms, precision, probing_pairs, terms_once

Watch = Callable[[], None]
"""Called often during the search, which it may end by raising."""
SUBSETS = (150, 600, 2400)
"""The search moves on to the next of these numbers of sources while the data leave more than one mode standing."""
FIRST_STARTS, FURTHER_STARTS, PRECISE_STARTS = 16, 32, 4
SOURCES_PER_HYPER = 8
MAX_ROUNDS = 6
PROBES = 8
"""Prior draws weighed for each start."""
MOST_PROBINGS = 200
"""They are drawn again while none makes a population, as when weights seldom add up to less than 1."""
MAX_MODES = 32
NEGLIGIBLE = 12.0
"""A mode with this much less ln mass than the best is dropped."""
DRAGGED = 5.0
"""A source this many errors from its measurement suggests a population that leaves it out."""
SAME_PEAK = 2.0
"""Peaks that lie within this many sds of each other are one."""


def search(model: Model, rng: np.random.Generator, watch: Watch, pairs: int = 0) -> tuple[Peaks, Plan]:
    """The modes, heaviest first, and proposals that suit the heaviest. They are centred with pools of `pairs`."""
    order, peaks = rng.permutation(len(model)), None
    for count in [count for count in SUBSETS if count >= SOURCES_PER_HYPER * model.priors.size] or SUBSETS[-1:]:
        few = model.take(np.sort(order[:count]))
        peaks = _survey(few, peaks, rng, watch)
        if len(peaks.scores) == 1 or count >= len(model):
            break
    assert peaks is not None
    if len(precise := _most_precise(model)) > 1:
        part = model.take(precise)
        terms = pooled_terms(part, measured_plan(part), probing_pairs(model), rng)
        alone = _explore(part, terms, PRECISE_STARTS, rng)
        peaks = Peaks.join([peaks, alone.take([int(alone.heights.argmax())])])
    starts = zip(peaks.scores[:, None], peaks.bases[:, None] * (len(few) / len(model)) ** 0.5, strict=True)
    # Centring mends the slope that very small pools leave, but not the heights by which modes are compared.
    rough = FEW_PAIRS if len(peaks.scores) == 1 and pairs > probing_pairs(model) else probing_pairs(model)
    refined, plans = zip(*(_refine(model, *start, rough, pairs, rng, watch) for start in starts), strict=True)
    peaks = Peaks.join(list(refined))
    plan = plans[int(peaks.log_masses.argmax())]
    # Proposals that suit one mode misjudge the height of another, so no valley can be looked for here.
    peaks = _separate(peaks.take(np.argsort(-peaks.log_masses, kind="stable")))
    return peaks.take(peaks.log_masses >= peaks.log_masses[0] - NEGLIGIBLE), plan


def _watched(terms: Terms, watch: Watch) -> Terms:
    def watched(scores: Array) -> Array:
        watch()
        return terms(scores)

    return watched


def _survey(model: Model, known: Peaks | None, rng: np.random.Generator, watch: Watch) -> Peaks:
    """The peaks that these sources do not rule out, in single precision if that holds at the starts and the peaks."""
    pairs, seed = max(2 if known else 4, 4 * SUBSETS[0] // len(model)), int(rng.integers(1 << 62))
    single, double = (
        _watched(pooled_terms(model, measured_plan(model), pairs, stream(seed), dtype), watch)
        for dtype in (np.float32, np.float64)
    )

    def suffices(scores: Array) -> bool:
        heights = height(double(scores))
        high = heights >= heights.max() - 2 * NEGLIGIBLE
        return agree(height(single(scores[high])), heights[high])

    if suffices(model.priors.draw_scores(FIRST_STARTS, rng)):
        peaks = _peaks(model, single, known, rng, watch)
        if suffices(peaks.scores):
            return peaks
    return _peaks(model, double, known, rng, watch)


def _peaks(model: Model, terms: Terms, known: Peaks | None, rng: np.random.Generator, watch: Watch) -> Peaks:
    """A rugged posterior is searched until a round adds none."""
    found, count = [climb(terms, known.scores, known.bases / 2, 0.05)] if known else [], 0
    starts, clear = clustered_starts(model, rng, watch)
    if starts:
        found.append(_climb_from(terms, np.array(starts), 0.01))
        # With many hyper-parameters, blind starts cannot rival those from clear clusters.
        clear = clear and model.priors.size > MANY_HYPERS and found[-1].heights.max() > IMPOSSIBLE_SOURCE
    for turn in range(MAX_ROUNDS):
        if not (starts and clear):
            found.append(_explore(model, terms, FURTHER_STARTS if turn else FIRST_STARTS, rng))
        peaks = _distinct(Peaks.join(found), terms)
        rugged = len(peaks.scores) > 1
        # A subset's ranking is noisy, so the margin is wide.
        peaks = peaks.take(peaks.heights >= peaks.heights[0] - 2 * NEGLIGIBLE)
        before, count = count, int((peaks.heights >= peaks.heights[0] - NEGLIGIBLE / 2).sum())
        if not rugged or count <= before:
            break
        found = [peaks]
    return peaks


def _explore(model: Model, terms: Terms, starts: int, rng: np.random.Generator) -> Peaks:
    """Climb from stratified prior draws: the highest, which find narrow peaks, and as many taken blindly."""
    for _ in range(MOST_PROBINGS):
        scores = model.priors.draw_scores(PROBES * starts, rng)
        probed = terms(scores)
        if np.isfinite(heights := height(probed)).any():
            break
    highest = np.argsort(-heights, kind="stable")[: starts // 2]
    blind = np.argsort((probed == -np.inf).sum(1), kind="stable")  # first those at which every source is possible
    order = np.concatenate([highest, blind[~np.isin(blind, highest)]])[:starts]
    order = order[np.isfinite(heights[order])] if np.isfinite(heights).any() else order[:1]
    return _climb_from(terms, scores[order], 0.1)


def _climb_from(terms: Terms, scores: Array, width: float) -> Peaks:
    return climb(terms, scores, np.tile(width * np.eye(scores.shape[1]), (len(scores), 1, 1)), 0.05)


def _most_precise(model: Model) -> Array:
    """In a small catalogue, sources far more precise than the rest. If they agree, they make a very narrow mode."""
    if len(model) >= SUBSETS[0] or not model.observations.axes:
        return np.arange(0)
    hypers = model.hypers(np.zeros((1, model.priors.size)))[0]
    errors = sum(np.log(np.abs(axis.line(hypers)[1]) + 1e-300) for axis in model.observations.axes.values())
    errors = np.broadcast_to(errors, (1, 1, len(model))).ravel()
    return np.flatnonzero(errors < min(errors.max() - np.log(10), (errors.min() + errors.max()) / 2))


def _separate(peaks: Peaks) -> Peaks:
    """The peaks without those that coincide with an earlier one."""
    return peaks.take(np.flatnonzero(~np.tril(peaks.distances() < SAME_PEAK, -1).any(1)))


def _distinct(peaks: Peaks, terms: Terms) -> Peaks:
    """The peaks, highest first, without those that no valley parts from a higher one."""
    peaks = _separate(peaks.take(np.argsort(-peaks.heights, kind="stable")))
    kept: list[int] = []
    left = np.arange(len(peaks.scores))
    while len(left) and len(kept) < MAX_MODES:
        top, left = left[0], left[1:]
        kept.append(int(top))
        path = peaks.scores[top] + np.linspace(0, 1, 6)[:, None, None] * (peaks.scores[left] - peaks.scores[top])
        along = height(terms(path.reshape(-1, path.shape[2]))).reshape(6, -1) if len(left) else np.empty((6, 0))
        left = left[along[1:-1].min(0) < np.minimum(along[0], along[-1]) - 1.5]
    return peaks.take(kept)


def _refine(
    model: Model, scores: Array, bases: Array, rough: int, fine: int, rng: np.random.Generator, watch: Watch
) -> tuple[Peaks, Plan]:
    """Alternate between matching the proposals to a peak and climbing it, with `rough` pairs for each source."""
    dtype = precision(model, measured_plan(model), _around(scores, bases), rng)
    plan = match(model, scores, measured_plan(model), rng, dtype)[0]
    if np.min([np.abs(fit.mean).max(0) for fit in plan], 0).max() > DRAGGED:
        # Proposals that were dragged to an edge found on a subset would hide the gain from moving it.
        peak = climb(pooled_terms(model, measured_plan(model), probing_pairs(model), rng), scores, bases, 0.5)
        scores, bases = peak.scores, peak.bases
        plan = match(model, scores, measured_plan(model), rng)[0]
    for _ in range(8):
        terms = _watched(pooled_terms(model, plan, rough, rng, dtype), watch)
        peak = widened(terms, climb(terms, scores, bases, 0.5))
        # Proposals are stale once the move is a fair part of one source's own uncertainty.
        moved = np.square(np.linalg.pinv(peak.bases[0]) @ (peak.scores - scores)[0]).sum()
        scores, bases = peak.scores, peak.bases
        if moved < max(4, 0.2 * len(model)):
            break
        dtype = precision(model, plan, _around(scores, bases), rng)
        plan = match(model, scores, plan, rng, dtype)[0]
    peak = polished(terms, peak, rng)
    finer = partial(terms_once, model, plan, fine, rng, dtype)
    if fine > probing_pairs(model) and (centred := recentred(terms, finer, peak)):
        return centred, plan
    if rough < probing_pairs(model):  # it is too far from normal to be centred, so it needs a better climb
        return _refine(model, peak.scores, peak.bases, probing_pairs(model), 0, rng, watch)
    return peak, plan


def _around(scores: Array, bases: Array) -> Array:
    """One peak, and a point to either side."""
    return scores + np.outer([0, 1, -1], bases[0].sum(1))
