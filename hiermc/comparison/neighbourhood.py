"""The models that a survey cannot tell from the reference: their prior volume, its dimension and their shapes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hiermc.arrays import Array
from hiermc.comparison.models import Analytic, Model, Sampled

FEWEST_MODELS = 10
STEP = 4
"""The ratio of the two thresholds between which the dimension is measured."""
MODES = 5
FINE, COARSE = 800, 30
"""Cells for densities and for samples."""


def nearest(found: Mapping[str, Any]) -> tuple[int, list[int]]:
    """The reference's index, and the others' in the order of T, resolved or not."""
    truth = found["names"].index(found["reference"])
    mean = found["detections"][truth] * found["kl"][truth] + (found["kl_rate"][truth] if found["rates"] else 0)
    return truth, [index for index in np.argsort(mean, kind="stable").tolist() if index != truth]


def default_threshold(mean: Array) -> float:
    """2, which is Z = 1 for close models, or else just enough to hold ten models."""
    return max(2.0, 1.001 * float(np.sort(mean[np.isfinite(mean)])[:FEWEST_MODELS].max(initial=0)))


def volume(mean: Array, error: Array, prior: Array, bounded: Array, sparse: Array, threshold: float) -> dict[str, Any]:
    """The prior's share with T below the threshold, and 2 dlnV/dlnt. The arrays leave out the reference.

    `bounded` marks the models whose T may be too low, and `sparse` those with too few samples to say how low.
    """
    inner, outer = mean < threshold, mean < STEP * threshold
    found = {"threshold": threshold, "models": int(inner.sum()), "fraction": prior[inner].sum() / prior.sum()}
    found["upper_bound"] = bool((bounded | sparse)[inner].any())
    unknown = {"dimension": np.nan, "dimension_error": np.nan}
    if inner.any() and 3 * np.median(error[inner]) > threshold:
        return found | unknown | {"fraction": np.nan, "status": "not resolved"}
    if inner.sum() < FEWEST_MODELS:
        return found | unknown | {"status": "grid too coarse"}
    if sparse[inner].mean() > 0.2:
        return found | unknown | {"status": "not resolved"}
    first, second = prior[inner].sum(), prior[outer].sum()
    # With equal weights this is 1/N1 - 1/N2. An empty shell counts as one model, since it does not prove a zero.
    variance = max(np.sum((prior * (outer / second - inner / first)) ** 2), 1 / outer.sum() ** 2)
    dimension, spread = 2 * np.array([np.log(second / first), np.sqrt(variance)]) / np.log(STEP)
    return found | {"dimension": dimension, "dimension_error": spread, "status": "resolved"}


def principal_modes(differences: Array, width: float) -> tuple[Array, Array]:
    """Eigenvalues and unit modes of p - p*, which is (model, cell)."""
    _, singular, modes = np.linalg.svd(differences * np.sqrt(width / len(differences)), full_matrices=False)
    return singular**2, modes / np.sqrt(width)


def shapes(models: Sequence[Model], name: str, rng: np.random.Generator) -> dict[str, Any]:
    """Functional PCA of one parameter's marginal density, about the first model."""
    reaches = np.array([_reach(model, name, rng) for model in models])
    low, high = reaches[:, 0].min(), reaches[:, 1].max()
    exact = all(isinstance(model, Analytic) and len(model.population.of) == 1 for model in models)
    edges, width = np.linspace(low, high if high > low else low + 1, (FINE if exact else COARSE) + 1, retstep=True)
    grid = edges[1:] - width / 2
    densities, noise = np.zeros((len(models), len(grid))), np.zeros(len(models))
    for index, model in enumerate(models):
        if exact and isinstance(model, Analytic):
            densities[index] = np.exp(model.log_density({name: grid}))
        else:
            drawn = model.sampled(rng)
            densities[index] = np.histogram(drawn.points[name], edges, weights=drawn.weights)[0]
            densities[index] /= drawn.weights.sum() * width
            noise[index] = 1 / (width * drawn.size)  # the integral of a histogram's variance
    eigenvalues, modes = principal_modes(densities[1:] - densities[0], float(width))
    floor = noise[0] + noise[1:].mean() + 1e-12 * eigenvalues[0]
    return {
        "eigenvalues": eigenvalues[:MODES],
        "shares": eigenvalues[:MODES] / (eigenvalues.sum() or 1),
        "noise_floor": floor,
        "resolved_modes": int(np.sum(eigenvalues > floor)),
        "grid": grid,
        "reference": densities[0],
        "modes": modes[:MODES],
    }


def _reach(model: Model, name: str, rng: np.random.Generator) -> Array:
    drawn = model if isinstance(model, Sampled) else model.sampled(rng, 10_000)
    return np.quantile(drawn.points[name], [0.001, 0.999], weights=drawn.weights, method="inverted_cdf")
