"""The Fisher information that one detected source holds on the hyper-parameters.

It is the covariance, over simulated sources, of the gradient of ln ∫ L · population. A selection subtracts the same
gradient of ln(detected fraction) from every source, so taking the covariance over detected sources accounts for it.
"""

import numpy as np

from hiermc.arrays import Array, numerical
from hiermc.errors import InputError
from hiermc.model import Model
from hiermc.sampler.integrals import log_integrals
from hiermc.sampler.matching import match, measured_plan

PAIRS = 32
CHANGE = 0.02
"""The rms change in a source's ln L across a central difference."""
PILOT = 500


@numerical
def information(model: Model, truth: Array, rng: np.random.Generator) -> Array:
    """Per source, in the scores. Two pools give independent gradients, so that their noise adds nothing on average."""
    plans = match(model, truth[None], measured_plan(model), rng)[:1]
    few, steps = model.take(slice(PILOT)), np.full(len(truth), 1e-4)
    for _ in range(2):
        pilot = _gradients(few, [[fit.take(slice(PILOT)) for fit in plans[0]]], truth, steps, rng)
        steps = np.minimum(CHANGE / np.nan_to_num(pilot, posinf=0, neginf=0).std(1), 0.1)
    first, second = (_gradients(model, plans, truth, steps, rng) for _ in range(2))
    usable = np.isfinite(first + second)
    if usable.all(0).mean() < 0.999:
        name = model.priors.joint.of[int(usable.mean(1).argmin())]
        raise InputError(
            f"the likelihood jumps as '{name}' moves, so it has no Fisher matrix. Run a study.", ("priors",)
        )
    first, second = (each[:, usable.all(0)] - each[:, usable.all(0)].mean(1, keepdims=True) for each in (first, second))
    values, vectors = np.linalg.eigh((first @ second.T + second @ first.T) / (2 * first.shape[1]))
    return vectors * np.maximum(values, 0) @ vectors.T


def _gradients(model: Model, plans: list, truth: Array, steps: Array, rng: np.random.Generator) -> Array:
    """(score, source)."""
    moves = np.diag(steps)
    above, below = np.split(log_integrals(model, plans, truth + np.vstack([moves, -moves]), PAIRS, rng), 2)
    return (above - below) / (2 * steps[:, None])
