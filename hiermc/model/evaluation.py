"""ln L = Σ_i ln L_i - N ln ξ at given hyper-parameters, from all the samples and injections, in double precision."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hiermc.arrays import Array, Values, numerical
from hiermc.errors import InputError, require_type, suggest
from hiermc.likelihoods.samples import SampleObservations
from hiermc.model.fraction import DetectedFraction
from hiermc.model.injections import FoundInjections
from hiermc.model.priors import Priors
from hiermc.model.sample_sums import SampleSums
from hiermc.populations import Distribution

AT_ONCE = 16


class Evaluation(NamedTuple):
    """Each has the shape of the hyper-parameters' values."""

    log_likelihood: Array
    variance_of_samples: Array
    variance_of_injections: Array
    detected_fraction: Array

    @property
    def variance(self) -> Array:
        """The Monte Carlo variance of ln L, which sampler.max_variance limits."""
        return self.variance_of_samples + self.variance_of_injections


@numerical
def evaluate(
    population: Distribution,
    priors: Priors,
    observations: SampleObservations,
    columns: Values,
    injections: FoundInjections | None,
    given: Mapping[str, ArrayLike],
) -> Evaluation:
    free = _checked(given, priors)
    samples, fraction = SampleSums.of(population, observations, columns, priors.fixed, exact=True), None
    if injections:
        trials, counts, generated = injections.trials.runs(), injections.counts, injections.generated
        fraction = DetectedFraction.of(population, trials, counts, generated, priors.fixed, exact=True)
        fraction = replace(fraction, guarded=False)
    shape, parts = next(iter(free.values())).shape, []
    for first in range(0, int(np.prod(shape)), AT_ONCE):
        hypers = priors.completed({name: x.reshape(-1, 1, 1)[first : first + AT_ONCE] for name, x in free.items()})
        log_total, variance = samples.log_total(hypers)
        log_fractions, of_injections = fraction.log_total(hypers) if fraction else np.zeros((2, len(variance)))
        found = np.where(log_fractions < np.inf, np.exp(log_fractions / len(observations)), 0)
        parts.append([log_total - log_fractions, variance, of_injections, found])
    return Evaluation(*np.concatenate(parts, 1).reshape(4, *shape))


def _checked(given: Mapping[str, ArrayLike], priors: Priors) -> dict[str, Array]:
    """The free hyper-parameters' values, in one shape."""
    require_type(given, Mapping, "a dict of hyper-parameters' values", "hypers")
    for name in given:
        if name not in priors.names:
            raise InputError(f"'{name}' is not a free hyper-parameter.{suggest(str(name), priors.names)}")
    if lacking := [name for name in priors.joint.of if name not in given]:
        raise InputError(f"these hyper-parameters need a value: {', '.join(lacking)}.")
    try:
        values = np.broadcast_arrays(*(np.asarray(given[name], float) for name in priors.joint.of))
    except (TypeError, ValueError):
        values = ()
    if not values or not values[0].size:
        raise InputError("the hyper-parameters' values must be numbers, or arrays of numbers that broadcast together.")
    return dict(zip(priors.joint.of, values, strict=True))
