"""A guide to the posterior without a chain, by adaptive importance sampling from the modes.

Most posteriors of hyper-parameters are near enough to a few normals for this, and it costs a fraction of a chain's
warm-up. Wherever there is doubt it gives up, and a chain is run.
"""

import time

import numpy as np

from hiermc.arrays import Array, numerical, scaled_exp
from hiermc.evidence.marginal import DRAWS, Guide
from hiermc.model import Model
from hiermc.sampler.components import Components
from hiermc.sampler.cut import MOST_CUT, audited
from hiermc.sampler.focus import refocus
from hiermc.sampler.jumps import KINDS, Jumps
from hiermc.sampler.matching import match, measured_plan
from hiermc.sampler.proposal import Plan
from hiermc.sampler.search import Watch, search
from hiermc.sampler.terms import rough_terms
from hiermc.settings import Settings

ROUNDS, LEAST_DRAWS, DRAWS_PER_SCORE, MATCHED = 16, 96, 32, 12
AUDITED = 72, 500
"""Draws whose Monte Carlo variance is checked: the first number, and the second if those leave a doubt."""
SCOUTS = ((2.0, 0.2), (6.0, 0.15))
"""Wider copies of the fit, which look for mass that it misses: their widths in two dimensions, and their shares."""
NORMAL = 4.0
"""The modes' own fit will do if the posterior is nowhere this many times as dense."""
STEADY = 0.15
"""Otherwise two rounds in a row must have this effective share of their draws."""
RATES = np.full(KINDS, 0.35)
"""Acceptance rates that leave the sizes of a chain's moves, which are not used here, as they are."""


@numerical
def adapt(model: Model, settings: Settings, rng: np.random.Generator) -> Guide | None:
    if model.draws_trials:  # only a chain's warm-up finds how many trials a selection needs
        return None
    try:
        peaks, plan = search(model, rng, _watch(settings.max_seconds))
    except TimeoutError:
        return None
    modes = Components.of(peaks)
    jumps, focus = Jumps(modes, modes), refocus(model, modes.draw(200, rng), False, rng)
    plans = match(model, peaks.scores, measured_plan(model), rng) if len(peaks.scores) > 1 else [plan]
    size, steady = max(LEAST_DRAWS, DRAWS_PER_SCORE * model.priors.size), 0
    model, scores, worths = model.focused(focus), [], []
    draws = modes.draw(4, rng)
    for turn in range(ROUNDS):
        proposal = _scouting(jumps)
        drawn = proposal.draw(size, rng)
        heights = rough_terms(model, plans[0], draws[:4], rng)(drawn).sum(1)
        weights = scaled_exp(np.fmax(heights - proposal.log_density(drawn), -np.inf), 0)[0]
        if not (effective := weights.sum() ** 2 / np.square(weights).sum()) > 0:
            return None
        excess = weights * np.exp(proposal.log_density(drawn) - jumps.mixture.log_density(drawn))
        normal = turn == 0 and excess.max() < NORMAL * weights.mean()
        steady = steady + 1 if effective > STEADY * size else 0
        # While a few draws hold all the weight, clipping them walks the proposal towards the posterior.
        clipped = np.minimum(weights, np.sort(weights[weights > 0])[-model.priors.size - 1 :][0])
        scores.append(drawn)
        worths.append(clipped / clipped.sum() * effective)
        worth = np.concatenate(worths)
        draws = rng.choice(np.concatenate(scores), DRAWS, p=worth / worth.sum())
        jumps = jumps.retuned(draws, max(worth.sum(), model.priors.size), RATES)
        centres = jumps.modes.means if len(peaks.scores) > 1 else draws[:0]
        plans = match(model, np.concatenate([draws[-MATCHED:], centres]), plans[0], rng)
        if _is_weak(model, plans):
            return None
        if normal or steady == 2:
            guide = Guide(plans, focus, jumps.mixture if normal else _scouting(jumps), draws)
            return guide if _sums_suffice(model, draws, settings.max_variance) else None
    return None


def _watch(seconds: float) -> Watch:
    deadline = time.perf_counter() + seconds

    def watch() -> None:
        if time.perf_counter() > deadline:
            raise TimeoutError

    return watch


def _scouting(jumps: Jumps) -> Components:
    proposal, shape = jumps.mixture, jumps.shape
    power = min(2 / shape.means.shape[1], 1) ** 0.5  # in many dimensions a much wider copy would find nothing
    for width, share in SCOUTS:
        proposal = proposal.plus(shape.scaled(width**power), share)
    return proposal


def _is_weak(model: Model, plans: list[Plan]) -> bool:
    """Whether errors can outgrow the population. Its posterior then has a neck, which only a chain walks into."""
    pairs = zip(plans[-1], measured_plan(model), strict=True)
    return any((fit.carried != plain.carried).any() for fit, plain in pairs)


def _sums_suffice(model: Model, scores: Array, max_variance: float) -> bool:
    if not model.has_sums:
        return True
    within = (np.mean(audited(model, scores[:count]).variance <= max_variance) for count in AUDITED)
    return any(share > 1 - MOST_CUT / 1.5 for share in within) and not model.beyond_injections(scores)
