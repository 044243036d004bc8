"""Give a selection's trial sources the place and the number that the posterior needs."""

import numpy as np

from hiermc.arrays import Array
from hiermc.model import Model
from hiermc.model.fraction import Focus

DRAWS = 24
WIDENING = 1.3
LEAST_TRIALS, MOST_TRIALS = 4000, 2_000_000
ERROR = 0.1
"""The aim for the Monte Carlo error, in posterior sds, for each hyper-parameter."""


def aim(model: Model) -> float:
    """The same for all hyper-parameters together."""
    return min(ERROR * model.priors.size**0.5, 0.3)


def refocus(model: Model, scores: Array, rng: np.random.Generator) -> Focus | None:
    """A focus on the posterior that has these draws. It is the model's own if that is good enough or cannot improve."""
    if model.detection is None:
        return None
    few = scores[rng.permutation(len(scores))[:DRAWS]]
    if len(model.focus.scores) and model.fraction.error(few) < 1.4 * aim(model):
        return model.focus
    wide = few + (WIDENING - 1) * (few - scores.mean(0))
    pilot = Focus(wide, 2 * LEAST_TRIALS, int(rng.integers(1 << 62)))
    probes = scores[rng.permutation(len(scores))[:DRAWS]]
    size = np.clip(
        pilot.size * (model.focused(pilot).fraction.error(probes) / aim(model)) ** 2, LEAST_TRIALS, MOST_TRIALS
    )
    if len(model.focus.scores):
        if model.focus.size == MOST_TRIALS:
            return model.focus
        size = np.clip(size, 1.5 * model.focus.size, MOST_TRIALS)
    return Focus(wide, int(size), pilot.seed)
