"""Reversible-jump MCMC over models that need have no hyper-parameter in common.

A jump picks a model and draws all its hyper-parameters afresh from that model's fitted mixture. So the dimensions match
with a Jacobian of 1, and the acceptance ratio is that of the importance weights, each over the chance of picking its
model. Those chances are tuned, and pseudo-priors make the chain visit even an improbable model often.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array, log_sum_exp
from hiermc.evidence.marginal import Marginal

TUNING_BATCHES = 2
FIRST_STEPS, MOST_STEPS = 2000, 128_000
BLOCKS, RESAMPLES = 20, 400


@dataclass(frozen=True)
class Visits:
    probability: Array
    probability_error: Array
    log_evidence: Array
    """Relative to one another from the visits. Their common constant is from the importance weights."""
    error: Array
    steps: int
    jump_rate: float


def jump(marginals: list[Marginal], error: float, rng: np.random.Generator) -> Visits:
    """Walk until every model's probability is known to `error`."""
    pilots = [np.concatenate([marginal.batch(rng).log_weight for _ in range(TUNING_BATCHES)]) for marginal in marginals]
    pseudo = np.array([log_sum_exp(pilot, 0) - np.log(len(pilot)) for pilot in pilots])
    # A model whose proposals are often refused is proposed more often.
    picks = np.array([np.mean(np.exp(2 * (pilot - level))) ** 0.5 for pilot, level in zip(pilots, pseudo, strict=True)])
    picks /= picks.sum()
    supplies = [_weights(marginal, rng) for marginal in marginals]
    path: list[int] = []
    model, height, weights = 0, -np.inf, []
    while len(path) < MOST_STEPS:
        count = max(FIRST_STEPS, len(path) // 2)
        for proposed, luck in zip(rng.choice(len(picks), count, p=picks), np.log(rng.random(count)), strict=True):
            new_height = next(supplies[proposed]) - pseudo[proposed] - np.log(picks[proposed])
            weights.append(np.exp(new_height))
            if luck < new_height - height:
                model, height = proposed, new_height
            path.append(model)
        visits = _tally(np.array(path), np.array(weights), pseudo, marginals, rng)
        if visits.probability_error.max() < error:
            break
    return visits


def _weights(marginal: Marginal, rng: np.random.Generator) -> Iterator[float]:
    """Proposals do not depend on the chain, so they are weighed a batch at a time."""
    while True:
        yield from marginal.batch(rng).log_weight


def _tally(path: Array, weights: Array, pseudo: Array, marginals: list[Marginal], rng: np.random.Generator) -> Visits:
    """Undo the pseudo-priors. Errors are from resampling blocks of the path, and from each model's own."""
    blocks = np.array([np.bincount(block, minlength=len(pseudo)) for block in np.array_split(path, BLOCKS)]) + 1e-3
    levels = np.array([block.mean() for block in np.array_split(weights, BLOCKS)])
    chosen = np.vstack([np.arange(BLOCKS), rng.integers(BLOCKS, size=(RESAMPLES, BLOCKS))])
    counts = blocks[chosen].sum(1)
    logs = np.log(counts / counts.sum(1, keepdims=True) * levels[chosen].mean(1, keepdims=True)) + pseudo
    logs[1:] += rng.normal(0, [marginal.error for marginal in marginals], logs[1:].shape)
    shares = probabilities(logs)
    return Visits(shares[0], shares[1:].std(0), logs[0], logs[1:].std(0), len(path), float(np.mean(np.diff(path) != 0)))


def probabilities(log_evidences: Array) -> Array:
    """Along the last axis, for equal prior odds."""
    return np.exp(log_evidences - log_sum_exp(log_evidences, -1)[..., None])
