"""A start for a mixture of many components, whose best mode no blind start would find."""

from contextlib import suppress

import numpy as np

from hiermc.arrays import Array, Values
from hiermc.errors import InputError
from hiermc.model import Model
from hiermc.sampler.climb import IMPOSSIBLE_SOURCE

LEAST_BRANCHES = 3
TRIES, CYCLES = 20, 6
STRIDES = np.outer([-1, 1], 2.0 ** np.arange(-11, 1)).ravel()
"""In units of a hyper-parameter's range."""


def clustered_start(model: Model, rng: np.random.Generator) -> Array | None:
    """Scores at which each branch fits one cluster of the measured values. Priors may order them either way."""
    if not LEAST_BRANCHES <= len(model.branches) <= len(model) / 3:
        return None
    hypers = model.hypers(np.zeros((1, model.priors.size)))[0]
    located = model.locate(np.zeros((len(model.observations.spread), 1, 1, len(model))), hypers)[0]
    measured = {name: x.ravel() for name, x in located.items() if name not in hypers}
    first, last = model.branches[0].factors, model.branches[-1].factors
    mixed = [name for factor in first if factor not in last for name in factor.of] or model.population.of
    points = np.column_stack([measured[name] for name in mixed])
    if not np.isfinite(points).all() or not points.std(0).all():
        return None
    rising = _clusters(points / points.std(0), len(model.branches), rng)
    for members in (rising, len(model.branches) - 1 - rising):
        with suppress(InputError):  # the fit lies outside the priors
            return model.priors.scores(_fitted(model, measured, members, rng))
    return None


def _clusters(points: Array, count: int, rng: np.random.Generator) -> Array:
    """By k-means, numbered along the first coordinate."""
    from scipy.cluster.vq import kmeans, vq

    # Starting from quantiles suits components of like weights, and random starts the rest.
    even = points[np.argsort(points[:, 0])[(2 * np.arange(count) + 1) * len(points) // (2 * count)]]
    centres = min(kmeans(points, even), kmeans(points, count, TRIES, rng=rng), key=lambda fit: fit[1])[0]
    return vq(points, centres[np.argsort(centres[:, 0])])[0]


def _fitted(model: Model, measured: Values, members: Array, rng: np.random.Generator) -> dict[str, float]:
    """The best values for sources that are held to these branches, which uncouples them: one at a time will do."""
    priors = model.priors
    drawn = priors.values(priors.draw_scores(200, rng))[0]
    best = {name: np.asarray(np.median(drawn[name])) for name in priors.joint.of}
    parts = [{name: x[members == index] for name, x in measured.items()} for index in range(len(model.branches))]
    shaping = {name for branch in model.branches for factor in branch.factors for name in factor.needs}
    for name in [*best] * CYCLES:
        low, high = priors.ranges[name]
        tried = best[name] + np.append(0, STRIDES) * (high - low if np.isfinite(high - low) else np.ptp(drawn[name]))
        tried = tried[(tried > low) & (tried < high)]
        hypers, heights = priors.completed(best | {name: tried[:, None]}), np.zeros(len(tried))
        for branch, part in zip(model.branches, parts, strict=True):
            values = part | hypers
            terms = [factor.log_density(values) for factor in branch.factors if name in factor.needs]
            if name not in shaping:
                terms.append(branch.log_weight(values) + np.zeros(len(values[model.population.of[0]])))
            heights += sum(np.fmax(term, IMPOSSIBLE_SOURCE).sum(-1) for term in terms)
        best[name] = np.asarray(tried[heights.argmax()] if len(tried) else best[name])
    return {name: float(value) for name, value in best.items()}
