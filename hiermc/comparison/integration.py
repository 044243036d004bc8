"""Divergences between densities. All pairs share one set of points, so that the sums are matrix products."""

from collections.abc import Sequence

import numpy as np

from hiermc.arrays import Array, Values, log_sum_exp, numerical
from hiermc.comparison.models import Analytic, stratified
from hiermc.populations import Product

GOAL = 0.002
"""The relative error at which batches stop, so that 1% is five standard errors."""
FEWEST_BATCHES, MOST_BATCHES = 16, 256
BATCH, MOST_VALUES, BUDGET = 2**15, 2**23, 2**28
"""Points in a batch; densities held at once; and densities in all, after which no further batch starts."""
ROUNDING = 1e-13


@numerical
def integrate(models: Sequence[Analytic], rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """D, its error and S, each (truth, model). The error is the scatter of independent batches."""
    # Each mixture component gets the same number of points, so a rare one is not missed.
    parts = [Analytic(Product(b.factors), model.hypers) for model in models for b in model.population.branches()]
    each = max(4, min(BATCH, MOST_VALUES // len(parts)) // len(parts))
    infinite = _uncovered(_densities(models, _beside_edges(parts, rng)))
    sums, squares = np.zeros((2, 3, len(models), len(models)))
    for count in range(1, MOST_BATCHES + 1):
        points = _joined([stratified(part.population.parts, part.hypers, each, rng) for part in parts])
        log_density = _densities(models, points)
        infinite |= _uncovered(log_density)
        terms = _batch(models, log_density, log_sum_exp(_densities(parts, points), 0) + np.log(each))
        sums += terms
        squares += terms**2
        if count < FEWEST_BATCHES:
            continue
        plain, balanced, second = mean = sums / count
        errors = np.sqrt(np.maximum(squares / count - mean**2, 0) / (count - 1))
        # The balanced form misses a sliver of support that no point has hit. It then disagrees with the plain one.
        use_plain = (errors[0] < errors[1]) | (abs(plain - balanced) > 6 * np.hypot(errors[0], errors[1]))
        kl, error = np.where(use_plain, (plain, errors[0]), (balanced, errors[1]))
        if np.all(infinite | (error <= GOAL * kl + ROUNDING)) or count * each * len(parts) ** 2 > BUDGET:
            break
    results = np.where(abs(kl) < ROUNDING, 0, (kl, error, np.maximum(second - kl**2, 0)))
    results[:, infinite] = [[np.inf], [np.nan], [np.inf]]
    return results[0], results[1], results[2]


def _batch(models: Sequence[Analytic], log_density: Array, log_pool: Array) -> Array:
    """With l = ln(p*/p): ∫ p* l, the balanced form ∫ (p* l - p* + p) of the same, and ∫ p* l².

    The balanced integrand is p* l²/2 for close models, so its relative error does not grow as they approach.
    """
    log_mass = np.where(np.isfinite(log_pool), log_density - log_pool, -np.inf)
    selected = [model.volume is not None for model in models]
    log_mass[selected] -= log_sum_exp(log_mass[selected], 1)[:, None]  # their norms are only estimates
    mass = np.exp(log_mass)
    log_mass[~np.isfinite(log_mass)] = 0
    own, total = mass * log_mass, mass.sum(1)
    plain = own.sum(1)[:, None] - mass @ log_mass.T
    second = (own * log_mass).sum(1)[:, None] - 2 * own @ log_mass.T + mass @ (log_mass**2).T
    return np.array([plain, plain - total[:, None] + total, second])


def _densities(models: Sequence[Analytic], points: Values) -> Array:
    return np.array([model.log_density(points) for model in models])


def _joined(sets: Sequence[Values]) -> Values:
    return {name: np.concatenate([points[name] for points in sets]) for name in sets[0]}


def _uncovered(log_density: Array) -> Array:
    """(truth, model): whether the model has no density at some point where the truth has."""
    inside = (log_density > -np.inf).astype(np.float32)
    inside = inside[:, ~inside.all(0)]
    return inside @ (1 - inside).T > 0


def _beside_edges(parts: Sequence[Analytic], rng: np.random.Generator) -> Values:
    """Points just outside each edge, which find a gap in a support that lies too far out for any draw."""
    sets = []
    for part in parts:
        points = part.population.draw(part.hypers, (2,), rng)
        sets.append(points)
        for name, edges in part.population.bounds(part.hypers).items():
            beside = np.array(edges, float).ravel()
            beside += np.array([-1e-9, 1e-9]) * (abs(beside) + 1e-9)
            sets.append(points | {name: np.where(np.isfinite(beside), beside, points[name])})
    return _joined(sets)
