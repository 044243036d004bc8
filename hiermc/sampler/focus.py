"""Point a posterior's Monte Carlo sums at where the posterior is, and give a selection the trials that it needs."""

import numpy as np

from hiermc.arrays import Array
from hiermc.model import Model
from hiermc.model.monte_carlo import Focus

LEAST_DRAWS = 24
WIDENING = 1.3
LEAST_TRIALS, MOST_TRIALS = 4000, 2_000_000
CHEAP_TRIALS, TAIL_FACTOR = 24_000, 25
"""The error in a long tail is far larger than in the bulk, so trials go well beyond the aim while they are cheap."""
ERROR = 0.1
"""The aim for the Monte Carlo error of drawn trials, in posterior sds, for each hyper-parameter."""


def refocus(model: Model, scores: Array, settled: bool, rng: np.random.Generator) -> Focus | None:
    """A focus on the posterior that has these draws. It is the model's own if that is good enough.

    Drawn trials are good enough if their error is small. Given samples and injections are once the chain has `settled`.
    """
    if not model.has_sums:
        return None
    few, probes = (scores[rng.permutation(len(scores))[: max(LEAST_DRAWS, 4 * scores.shape[1])]] for _ in range(2))
    seed, focused = int(rng.integers(1 << 62)), len(model.focus.scores) > 0
    if not model.draws_trials:
        return model.focus if settled else Focus(few, 0, seed)
    aim = min(ERROR * model.priors.size**0.5, 0.3)
    if focused and (model.focus.size == MOST_TRIALS or model.selection_error(probes) < 1.4 * aim):
        return model.focus
    pilot = Focus(few + (WIDENING - 1) * (few - scores.mean(0)), 2 * LEAST_TRIALS, seed)
    size = pilot.size * (model.focused(pilot).selection_error(probes) / aim) ** 2
    size = max(size, min(TAIL_FACTOR * size, CHEAP_TRIALS))
    return Focus(
        pilot.scores, int(np.clip(size, max(LEAST_TRIALS, 1.5 * model.focus.size * focused), MOST_TRIALS)), seed
    )
