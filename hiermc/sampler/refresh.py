"""An untuned move of the sources at fixed hyper-parameters, which reaches what warm-up never saw.

A weakly measured outlier of a heavy-tailed population has two modes: one at its measurement and one in the
population's core. Proposing from an even mixture of the likelihood and the population finds both.
"""

import numpy as np

from hiermc.arrays import Array, inverted, log_normal, lower_times
from hiermc.model import Model
from hiermc.model.model import as_rows

LEAST_INTERVAL, INTERVAL_PER_COORDINATE = 16, 8


def is_due(model: Model, sweep: int) -> bool:
    """The more coordinates a source has, the dearer a refresh is, and the less often a blind draw lands."""
    return sweep % max(LEAST_INTERVAL, INTERVAL_PER_COORDINATE * len(model.observations.axes)) == 1


def refresh(model: Model, residuals: Array, hypers: dict[str, Array], rng: np.random.Generator) -> tuple[Array, Array]:
    """One independence Metropolis update of each source, (walker, residual, source), and whether it moved."""
    observations = model.observations
    shape = (len(residuals), 1, len(model))
    if not observations.axes:
        return residuals, np.zeros(shape[::2], bool)
    steps = np.broadcast_arrays(*(np.abs(axis.line(hypers)[1]) for axis in observations.axes.values()))
    log_cell = np.log(steps).sum(0)  # -inf for a source with an exact value, which no draw of the population hits
    drawn = model.population.draw(model.columns | hypers, shape, rng)
    proposed = np.where(
        (rng.random(shape) < 0.5) & np.isfinite(log_cell),
        [axis.residual(drawn[name], hypers) for name, axis in observations.axes.items()],
        lower_times(observations.spread, rng.standard_normal((len(steps), *shape))),
    )

    def log_importance(rows: Array) -> Array:
        values, log_weight = model.locate(rows, hypers)
        log_population = model.population.log_density(values)
        slopes = (axis.parameter(row, hypers)[1] for axis, row in zip(observations.axes.values(), rows, strict=True))
        return log_weight + log_population - _log_proposal(model, rows, values, sum(slopes, log_population + log_cell))

    accept = np.log(rng.random(shape)) < log_importance(proposed) - log_importance(as_rows(residuals))
    return np.where(accept, proposed[:, :, 0].swapaxes(0, 1), residuals), accept[:, 0]


def _log_proposal(model: Model, rows: Array, values: dict[str, Array], from_population: Array) -> Array:
    """ln of the sum of the two densities of residuals: the population's, and a normal as wide as the likelihood."""
    spread = model.observations.spread
    pulls = lower_times(inverted(spread), rows)
    from_likelihood = sum(map(log_normal, pulls), -np.log(np.diagonal(spread)).sum(1))
    for name, (low, high) in model.population.bounds(values).items():  # a periodic density is drawn in one turn
        from_population[(values[name] < low) | (values[name] > high)] = -np.inf
    return np.logaddexp(from_likelihood, from_population)
