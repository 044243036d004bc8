"""The evidence by importance sampling, from a mixture that is fitted to the chain."""

from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array, log_sum_exp
from hiermc.evidence.marginal import BATCH, Batch, Marginal

LEAST_BATCHES, MOST_BATCHES = 10, 400


@dataclass(frozen=True)
class Evidence:
    log: float
    error: float
    information: float
    """The divergence of the posterior from the prior: ln Z is the posterior mean of ln L less this."""


def evidence(marginal: Marginal, error: float, rng: np.random.Generator) -> Evidence:
    """Add independent batches until their scatter and the marginal's own error give this error."""
    # If the marginal's own error is too large, more batches soon stop helping.
    aim = max(error**2 - marginal.error**2, error**2 / 2, marginal.error**2 / 4) ** 0.5
    size = int(np.clip(1 / (LEAST_BATCHES * aim**2), BATCH / 6, BATCH))
    batches: list[Batch] = []
    while len(batches) < MOST_BATCHES:
        batches += [marginal.batch(rng, size) for _ in range(len(batches) // 3 or LEAST_BATCHES)]
        log_weights = np.array([batch.log_weight for batch in batches])
        log = float(log_sum_exp(log_weights.ravel(), 0) - np.log(log_weights.size))
        weights = np.exp(log_weights - log)
        # A few batches can agree by chance, but never better than their draws would if all were independent.
        if (reached := max(mean_error(weights.mean(1)), mean_error(weights.ravel()))) < aim:
            break
    log_likelihoods = np.where(weights > 0, [batch.log_likelihood for batch in batches], log)
    return Evidence(log, float(np.hypot(reached, marginal.error)), float((weights * (log_likelihoods - log)).mean()))


def mean_error(independent: Array) -> float:
    return float(independent.std(ddof=1) / np.sqrt(len(independent)))
