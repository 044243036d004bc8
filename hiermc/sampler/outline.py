"""The shape of a posterior that is not normal, traced into its tails before any walker starts.

A chain can pass every test without having entered a long, curved tail that its proposals miss. Importance sampling of
a flattened posterior finds one far sooner, since each round starts from the furthest points of the last.
"""

from dataclasses import replace

import numpy as np

from hiermc.arrays import Array, log_sum_exp
from hiermc.sampler.components import Components, capped_shares
from hiermc.sampler.terms import Terms

ROUNDS, DRAWS, RESAMPLED = 5, 160, 600
STRICT, LENIENT, DEAR_SOURCES = 0.1, 0.3, 3000
"""How far ln posterior's fall from the peak may differ from a normal's, as a share of that, for no tracing to be done.
Large catalogues, for which it is dear, are given more latitude."""


def outline(terms: Terms, peak: Components, sources: int, rng: np.random.Generator) -> Components:
    """A mixture that covers the posterior whose one mode is near `peak`."""
    if _departure(terms, peak, rng) < (STRICT if sources < DEAR_SOURCES else LENIENT):
        return peak
    size, wider = peak.means.shape[1], peak.widening
    flat, proposals = peak.scaled(wider), []
    scores, heights = np.empty((0, size)), np.empty(0)
    for _ in range(ROUNDS):
        even = replace(flat, shares=np.full(len(flat.shares), 1 / len(flat.shares)))
        proposals.append(flat.plus(even.scaled(wider**0.5), 0.5))
        new = proposals[-1].draw(DRAWS, rng)
        scores, heights = np.concatenate([scores, new]), np.append(heights, terms(new).sum(1))
        log_proposal = log_sum_exp(np.array([each.log_density(scores) for each in proposals]), 0)
        draws, ess = _resampled(scores, heights / wider**2 - log_proposal, rng)
        if not ess > 2 * size:  # too many dimensions for so few draws
            return peak
        flat = flat.refitted(draws, ess).enriched(draws, 2 * ess, 1)
    draws, ess = _resampled(scores, heights - log_proposal, rng)
    return flat.scaled(1 / wider).refitted(draws, ess, 8) if len(flat.shares) > 1 else peak


def _departure(terms: Terms, peak: Components, rng: np.random.Generator) -> float:
    size = peak.means.shape[1]
    pulls = rng.standard_normal((min(size**3, 16), size))
    pulls *= (size**0.5 + 2.5) / np.linalg.norm(pulls, axis=1, keepdims=True)
    pulls = np.concatenate([np.zeros((1, size)), pulls, -pulls])
    heights = np.array([terms(scores[None]).sum() for scores in peak.means + pulls @ peak.roots[0].T])
    fall = np.square(pulls).sum(1) / 2
    return float((np.abs(heights[0] - heights - fall) / (fall + 1)).max())


def _resampled(scores: Array, log_weights: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """Draws of even weight, and how many independent ones they are worth. That is NaN if all are impossible."""
    weights = capped_shares(log_weights, 0.5)
    chosen = np.searchsorted(weights.cumsum(), (np.arange(RESAMPLED) + rng.random()) / RESAMPLED)
    return scores[np.minimum(chosen, len(scores) - 1)], float(1 / np.square(weights).sum())
