"""Find the modes of the hyper-parameters' posterior, with the sources summed out by fixed pools."""

import numpy as np

from hiermc.arrays import Array
from hiermc.model import Model
from hiermc.sampler.climb import Peaks, Terms, climb, height
from hiermc.sampler.matching import match, measured_plan
from hiermc.sampler.pool import Block, Pool, slices
from hiermc.sampler.proposal import Plan

SUBSET = 150
FIRST_STARTS, FURTHER_STARTS = 16, 48
MAX_MODES = 8
NEGLIGIBLE = 12.0
"""A mode with this much less ln mass than the best is dropped."""


def search(model: Model, rng: np.random.Generator) -> tuple[Peaks, Plan]:
    """The modes, heaviest first, and proposals for the sources that suit the heaviest."""
    few = model.take(np.sort(rng.permutation(len(model))[:SUBSET]))
    terms = pooled_terms(few, measured_plan(few), max(4, 4 * SUBSET // len(few)), rng)
    peaks = _distinct(_explore(few, terms, FIRST_STARTS, rng), terms)
    if len(peaks.scores) > 1:  # a rugged posterior may hide more
        peaks = _distinct(Peaks.join([peaks, _explore(few, terms, FURTHER_STARTS, rng)]), terms)
    # The subset's ranking is noisy, so the margin is wide.
    peaks = peaks.take(peaks.heights >= peaks.heights[0] - 2 * NEGLIGIBLE)
    shrink = (len(few) / len(model)) ** 0.5
    starts = zip(peaks.scores[:MAX_MODES, None], peaks.bases[:, None] * shrink, strict=False)
    refined, plans = zip(*(_refine(model, scores, bases, rng) for scores, bases in starts), strict=True)
    peaks = Peaks.join(list(refined))
    plan = plans[int(peaks.log_masses.argmax())]
    if len(plans) > 1:
        peaks = _distinct(peaks, pooled_terms(model, plan, _pairs(model), rng))
    peaks = peaks.take(np.argsort(-peaks.log_masses, kind="stable"))
    return peaks.take(peaks.log_masses >= peaks.log_masses[0] - NEGLIGIBLE), plan


def pooled_terms(model: Model, plan: Plan, pairs: int, rng: np.random.Generator, dtype: type = np.float64) -> Terms:
    """ln prior and each source's ln ∫ L · population, estimated from one fixed pool."""
    blocks = [Block.of(model, plan, run) for run in slices(len(model), 2 * pairs)]
    pools = [Pool(block, block.fresh(1, pairs, rng).astype(dtype)) for block in blocks]

    def terms(scores: Array) -> Array:
        result = np.empty((len(scores), 1 + len(model)))
        for run in slices(len(scores), 2 * pairs * len(model)):
            hypers, result[run, 0] = model.hypers(scores[run])
            for pool in pools:
                result[run, 1:][:, pool.block.index] = pool.weights(hypers)[1]
        return np.fmax(result, -np.inf)

    return terms


def _pairs(model: Model) -> int:
    return int(np.clip(8000 // len(model), 4, 128))


def _explore(model: Model, terms: Terms, starts: int, rng: np.random.Generator) -> Peaks:
    """Climb from stratified prior draws, taking first those at which every source is possible."""
    scores = model.priors.draw_scores(4 * starts, rng)
    probed = terms(scores)
    order = np.argsort((probed == -np.inf).sum(1), kind="stable")[:starts]
    order = order[np.isfinite(height(probed[order]))] if np.isfinite(height(probed)).any() else order[:1]
    return climb(terms, scores[order], np.tile(0.1 * np.eye(scores.shape[1]), (len(order), 1, 1)), 0.05)


def _distinct(peaks: Peaks, terms: Terms) -> Peaks:
    """The peaks, highest first, without those that no valley parts from a higher one."""
    peaks = peaks.take(np.argsort(-peaks.heights, kind="stable"))
    kept, left = [], np.arange(len(peaks.scores))
    while len(left) and len(kept) < MAX_MODES:
        top, left = left[0], left[1:]
        kept.append(int(top))
        path = peaks.scores[top] + np.linspace(0, 1, 6)[:, None, None] * (peaks.scores[left] - peaks.scores[top])
        along = height(terms(path.reshape(-1, path.shape[2]))).reshape(6, -1) if len(left) else np.empty((6, 0))
        left = left[along[1:-1].min(0) < np.minimum(along[0], along[-1]) - 1.5]
    return peaks.take(kept)


def _refine(model: Model, scores: Array, bases: Array, rng: np.random.Generator) -> tuple[Peaks, Plan]:
    """Alternate between matching the proposals to a peak and climbing it, on all sources."""
    plan = measured_plan(model)
    for _ in range(8):
        plan = match(model, scores, plan, rng)[0]
        peak = climb(pooled_terms(model, plan, _pairs(model), rng), scores, bases, 0.5)
        # Proposals are stale once the move is a fair part of one source's own uncertainty.
        moved = np.square(np.linalg.solve(peak.bases[0], (peak.scores - scores)[0])).sum()
        scores, bases = peak.scores, peak.bases
        if moved < max(4, 0.2 * len(model)):
            break
    return peak, plan
