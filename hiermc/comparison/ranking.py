"""Models in the order of a catalogue's likelihood."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hiermc.arrays import Array, Values, numerical, scaled_exp
from hiermc.comparison.confusion import Survey
from hiermc.comparison.models import Analytic

if TYPE_CHECKING:
    from hiermc.comparison.cells import Cells

REGION = 0.9


def of_densities(models: Sequence[Analytic], points: Values) -> tuple[Array, Array]:
    """Each model's sum of ln p, and its error."""
    return np.array([model.log_density(points).sum() for model in models]), np.zeros(len(models))


def of_samples(cells: "Cells", points: Values) -> tuple[Array, Array]:
    """The same for the bins' probabilities. The error is that of the model's samples, to first order."""
    from hiermc.comparison.cells import log_shares

    seen = np.bincount(cells.locate(points), minlength=len(cells.leaves))
    counts = np.array([cells.counts(index) for index in range(len(cells.models))])
    variance = (seen**2 / (counts + 0.5)).sum(1) - seen.sum() ** 2 / (counts + 0.5).sum(1)
    return log_shares(counts) @ seen, np.sqrt(np.maximum(variance, 0))


def in_region(probability: Array) -> Array:
    """The fewest models that together hold 90% of the posterior, and any that tie with them."""
    ordered = np.sort(probability)[::-1]
    return probability >= ordered[np.argmax(np.cumsum(ordered) >= REGION)]


@numerical
def rank(names: Sequence[str], shapes: Array, error: Array, count: int, survey: Survey) -> list[dict[str, Any]]:
    """Probabilities are given only if no model that could matter has an error that would change them."""
    log_likelihood = survey.log_likelihood(shapes[None], np.array([count]))[0]
    error = np.hypot(error, (count - survey.sizes) * survey.noise)  # d ln L / d ln mu = n - mu
    score = log_likelihood + np.log(survey.prior)
    order = np.argsort(-score, kind="stable")
    gap, doubt = score[order[0]] - score, 2 * np.hypot(error, error[order[0]])
    probability = scaled_exp(score, 0)[0]
    probability /= probability.sum()
    verdicts = np.where(in_region(probability), "consistent", "disfavoured").astype(object)
    rivals = (gap - doubt < 5) & (np.arange(len(names)) != order[0])
    if np.any(rivals & (doubt > 0.5)):
        probability[:] = np.nan
        verdicts = np.where(gap - doubt < np.log(REGION / (1 - REGION)), "not resolved", "disfavoured").astype(object)
    verdicts[order[0]] = "best"
    verdicts[np.isinf(score)] = "impossible"
    columns = {"ln_likelihood": log_likelihood, "error": error, "probability": probability, "verdict": verdicts}
    return [{"name": names[i]} | {key: column[i] for key, column in columns.items()} for i in order]
