"""Stock emcee on the joint vector of hyper-parameters and sources: a slow cross-check that shares no move."""

from itertools import count

import emcee
import numpy as np

from hiermc.arrays import Array, stream
from hiermc.errors import InputError
from hiermc.model import Model
from hiermc.sampler.move import Counts, Step, Sweeps

MAX_PARAMETERS = 250


def flat_walkers(model: Model) -> int:
    """The walkers that emcee needs to span the joint vector."""
    if model.limits_variance:
        raise InputError("flat does not take posterior samples or injections. Use pooled.", ("sampler", "method"))
    size = model.priors.size + model.observations.spread[0].size
    if size > MAX_PARAMETERS:
        cause = (
            f"flat takes at most {MAX_PARAMETERS} parameters, and this job has {size}. Use fewer sources, or pooled."
        )
        raise InputError(cause, ("sampler", "method"))
    return max(32, 2 * size + 2)


class FlatWalk:
    def __init__(self, model: Model) -> None:
        self.model = model

    def walk(self, state: emcee.State, counts: Counts, key: tuple[int, ...], first: int) -> Sweeps:
        joint = emcee.State(np.column_stack([state.coords, state.blobs.reshape(len(state.coords), -1)]))
        moves = [(emcee.moves.DEMove(), 0.7), (emcee.moves.StretchMove(), 0.3)]
        sampler = emcee.EnsembleSampler(*joint.coords.shape, self._log_posterior, moves=moves, vectorize=True)
        random = np.random.RandomState()
        for number in count(first):
            random.seed(stream(*key, number).integers(1 << 32, size=4))
            joint.random_state, before = random.get_state(), joint.coords[:, 0]
            joint = next(sampler.sample(joint, store=False, skip_initial_state_check=True))
            counts.moves += (joint.coords[:, 0] != before)[:, None]
            scores, residuals = self._split(joint.coords)
            step = Step(np.column_stack([scores, joint.log_prob]), residuals)
            yield emcee.State(scores, joint.log_prob, residuals), [step]

    def _split(self, joint: Array) -> tuple[Array, Array]:
        size = self.model.priors.size
        return joint[:, :size].copy(), joint[:, size:].reshape(len(joint), -1, len(self.model)).copy()

    def _log_posterior(self, joint: Array) -> Array:
        return self.model.log_posterior(*self._split(joint))
