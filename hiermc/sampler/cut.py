"""The share of a posterior that the limit on the Monte Carlo variance keeps out, where that share is large."""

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


def weighed_share(model: Model, shape: Components, plan: Plan, max_variance: float) -> float:
    """By importance sampling, which reaches further past the limit than a chain's proposals. It is 0 if too dear."""
    if (count := min(MOST_POINTS // model.sums.audit_size, MOST_DRAWS)) < LEAST_DRAWS:
        return 0.0
    rng = stream(0)
    proposal = shape.scaled(shape.widening).plus(shape.scaled(shape.widening**2), 0.3)
    scores = np.add(*proposal.offsets(count, rng))
    audit = audited(model, scores)
    heights = pooled_terms(model, plan, probing_pairs(model), rng)(scores).sum(1) + audit.correction
    shares = capped_shares(np.fmax(heights - proposal.log_density(scores), -np.inf), 1)
    return float(np.nansum(shares[~(audit.variance <= max_variance)]))
