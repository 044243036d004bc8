"""The share of a posterior that the limit on the Monte Carlo variance keeps out."""

import numpy as np

from hiermc.arrays import Array, stream
from hiermc.model import Model
from hiermc.model.monte_carlo import Audit
from hiermc.model.trials import RUN
from hiermc.sampler.components import Components, capped_shares
from hiermc.sampler.pool import slices
from hiermc.sampler.proposal import Plan
from hiermc.sampler.terms import pooled_terms, probing_pairs

MOST_CUT = 0.02
"""The share of the posterior that the limit on the variance may keep out of a converged run."""
LEAST_DRAWS, MOST_DRAWS, MOST_POINTS = 200, 2000, 10**8


def audited(model: Model, scores: Array) -> Audit:
    """The audit of many draws, a few at a time."""
    return Audit(*np.hstack([model.audit(scores[run]) for run in slices(len(scores), RUN)]))


def chain_share(stopped: float, variance: Array, thin: int) -> float:
    """Roughly, from the share of steps that the limit `stopped` and the `variance`, (ensemble, walker, step).

    By reversibility, it stops the share that it keeps out times the chance that a walker there would leave in one
    step. The draws of highest variance stand in for such walkers.
    """
    variance = np.nan_to_num(variance)
    high = variance >= np.quantile(variance, 0.9)
    if not (changes := np.diff(high, axis=2)).any():
        return stopped
    leaving = 1 - max(1 - changes.mean() / (2 * high.var()), 0) ** (1 / thin)
    return float(min(stopped / leaving, 1))


def weighed_share(model: Model, shape: Components, plan: Plan, max_variance: float) -> float:
    """By importance sampling, which reaches further past the limit than a chain's proposals. It is 0 if too dear."""
    if (count := min(MOST_POINTS // model.sums.audit_size, MOST_DRAWS)) < LEAST_DRAWS:
        return 0.0
    rng = stream(0)
    proposal = shape.scaled(shape.widening).plus(shape.scaled(shape.widening**2), 0.3)
    scores = proposal.draw(count, rng)
    audit = audited(model, scores)
    heights = pooled_terms(model, plan, probing_pairs(model), rng)(scores).sum(1) + audit.correction
    shares = capped_shares(np.fmax(heights - proposal.log_density(scores), -np.inf), 1)
    return float(np.nansum(shares[~(audit.variance <= max_variance)]))
