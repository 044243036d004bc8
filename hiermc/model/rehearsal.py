"""Try the user's own code on draws from the priors, so that a fault in it shows before sampling."""

from collections.abc import Iterator

import numpy as np

from hiermc.arrays import Array, Values, numerical, stream
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, Key, under
from hiermc.likelihoods import Likelihood, Observations
from hiermc.model.priors import Priors
from hiermc.own import OwnLikelihood
from hiermc.own.code import explained
from hiermc.own.distributions import OwnFactor
from hiermc.own.trials import code_digest, try_factor
from hiermc.populations import Distribution, Factor, Product

SETTINGS, DRAWS_EACH = 8, 32
TRIALS = 3


@numerical
def rehearsed(likelihood: Likelihood, population: Product, priors: Priors, columns: Values) -> Likelihood:
    """Check the distributions of the user's own, and tell a likelihood of their own where to look for its sources."""
    own = list(_own_factors(population, priors))
    if not own and not isinstance(likelihood, OwnLikelihood):
        return likelihood
    rng = stream(0)
    # Halved scores keep away from the ends of the priors, where a density may be degenerate.
    values = priors.values(priors.draw_scores(SETTINGS, rng)[:, None] / 2)[0]
    values |= {name: rng.choice(column, (SETTINGS, 1)) for name, column in columns.items()}
    for index, part in ((population.factors.index(part), part) for part in population.parts):
        with under("population", index):
            values |= part.draw(values, (SETTINGS, DRAWS_EACH), rng)
    draws = {name: np.broadcast_to(value, (SETTINGS, DRAWS_EACH)).T.ravel() for name, value in values.items()}
    for key, factor in own:
        for trial in range(TRIALS if len(factor.of) == 1 else 1):
            _try(key, factor, {name: np.asarray(column[trial]) for name, column in draws.items()})
    if not isinstance(likelihood, OwnLikelihood):
        return likelihood
    edges = population.bounds(priors.fixed)
    return likelihood.expecting(draws, {name: (float(low), float(high)) for name, (low, high) in edges.items()})


@numerical
def check_at_sources(
    population: Product, priors: Priors, observations: Observations, columns: Values, catalogue: Catalogue
) -> None:
    """Evaluate the user's densities where the sources were measured, so that a NaN there can name its source."""
    for key, factor in _own_factors(population, priors):
        if key[0] == "population" and isinstance(factor, OwnFactor):
            hypers = priors.values(np.zeros(priors.size))[0]
            points = observations.points(np.zeros(observations.spread.shape[1:]), hypers)[0]
            rows = np.arange(len(observations))
            if _fault(factor, hypers, {**columns, **points}, rows):
                while len(rows) > 1:
                    first, rest = np.array_split(rows, 2)
                    rows = first if _fault(factor, hypers, {**columns, **points}, first) else rest
                cause = _fault(factor, hypers, {**columns, **points}, rows)
                raise InputError(f"for {catalogue.place(int(rows[0]))}, {cause}", key)


def _fault(factor: OwnFactor, hypers: Values, sources: Values, rows: Array) -> str:
    values = {name: column[rows] for name, column in sources.items()} | dict(hypers)
    try:
        factor.density.log_value([values[name] for name in factor.of], factor.slot_values(values))
    except InputError as error:
        return error.cause
    return ""


def _try(key: Key, factor: Factor, values: Values) -> None:
    with under(*key):
        if isinstance(factor, OwnFactor):
            try_factor(factor, values)
        else:  # no wrapper stands between a subclass and its caller
            with explained(type(factor).__name__):
                try_factor(factor, values)


def _own_factors(population: Product, priors: Priors) -> Iterator[tuple[Key, Factor]]:
    written: list[tuple[Key, Distribution]] = [(("priors", name), prior) for name, prior in priors.written.items()]
    written += [(("population", index), factor) for index, factor in enumerate(population.factors)]
    for key, distribution in written:
        factors = dict.fromkeys(factor for branch in distribution.branches() for factor in branch.factors)
        yield from ((key, factor) for factor in factors if code_digest(factor))
