"""What must hold between the parts of a model: names, ranges and units."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from hiermc.arrays import Array, numerical
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, require_type, suggest, under
from hiermc.likelihoods import Likelihood, Observations
from hiermc.likelihoods.base import Detection
from hiermc.model.priors import Priors
from hiermc.populations import Product, Univariate
from hiermc.probes import check_rows
from hiermc.slots import Name, refuse_non_name

UNIT_MARGIN = 5
"""A value is refused as being in the wrong unit only if it is implausible even this many errors away."""


def check_names(likelihood: Likelihood, population: Product, priors: Priors) -> None:
    """The population covers the measured parameters, and none of them is a hyper-parameter too."""
    for name in population.of:
        if name not in likelihood.parameters:
            index = next(i for i, factor in enumerate(population.factors) if name in factor.of)
            cause = f"'{name}' is not a measured parameter.{suggest(name, likelihood.parameters)}"
            raise InputError(cause, ("population", index, "of"))
        if name in priors.ranges:
            raise InputError(f"'{name}' is both a source parameter and a hyper-parameter.", ("priors", name))
    for name in likelihood.parameters:
        if name not in population.of:
            raise InputError(f"no factor covers '{name}'. Add one with `of: {name}`.", ("population",))
    slots = [(("population", *place), given) for place, given in population.slots()]
    slots += [(("sources", *place), given) for place, given in likelihood.slots()]
    used = _needs(likelihood, population).union(*(prior.needs for prior in priors.written.values()))
    for key in (*priors.written, *priors.fixed):
        covered = priors.written[key].of if key in priors.written else [key]
        if key in used and key not in priors.ranges:
            cause = f"this is a prior on {', '.join(covered)}, which leaves '{key}' without one."
            raise InputError(f"{cause} Remove `of`, or name the parameters in the slots.", ("priors", key))
        if used.isdisjoint(covered):
            # A slip in a slot is the likelier fault, and it has a line of its own.
            for place, given in slots:
                for name in sorted(given.names - {*priors.ranges, *population.of}):
                    with under(*place):
                        if key in name:
                            refuse_non_name(name)
                        if "Did you mean" in (advice := suggest(name, [key])):
                            raise InputError(f"'{name}' has no prior.{advice}")
            raise InputError("nothing uses this hyper-parameter. Put it in a slot, or remove it.", ("priors", key))


def covariates(population: Product, priors: Priors, catalogue: Catalogue | None) -> dict[str, Array]:
    """The columns that the population reads. Its slots are checked against their ranges and the priors'."""
    columns = {}
    for place, given in population.slots():
        with under("population", *place):
            for name in sorted(given.names - {*priors.ranges, *population.of}):
                if catalogue is None or catalogue.find(name) is None:
                    refuse_non_name(name)
                    advice = suggest(name, [*priors.ranges, *population.of, *(catalogue.names if catalogue else ())])
                    raise InputError(f"'{name}' has no prior, and is no source parameter or column.{advice}")
                columns[name] = catalogue.numbers(name)
            usable = _is_number if place[-1] in ("min", "max") else np.isfinite
            check_rows(given, usable, "not a finite number", catalogue, columns, priors.ranges)
    with under("population"):
        population.check(priors.ranges | {name: (column.min(), column.max()) for name, column in columns.items()})
    return columns


@numerical
def check_units(population: Product, priors: Priors, observations: Observations, catalogue: Catalogue) -> None:
    """Refuse values that cannot be in a physical model's units. A free error or offset is at its prior's median."""
    typical = priors.values(np.zeros(priors.size))[0]
    for name, (low, high, advice) in population.plausible.items():
        if name in observations.axes:
            residuals = np.array([[0.0], [-UNIT_MARGIN], [UNIT_MARGIN]])
            x = observations.axes[name].parameter(residuals, typical)[0]
            wrong = (np.abs(x).min(0) > max(-low, high)) | ((x.max(0) < low) & (low > 0))
            if wrong.any():
                cause = f"{catalogue.place(int(wrong.argmax()))}: {name} = {x[0, wrong.argmax()]:.6g} is out of range"
                raise InputError(f"{cause}: {advice}.", ("sources", "measured", name))


def check_limits(population: Product, priors: Priors, observations: Observations) -> None:
    """The sampler draws a source that has only a limit from the population, by its quantiles."""
    for name in observations.limits():
        with under("sources", "measured", name, "limit"):
            factors = [factor for branch in population.branches() for factor in branch.factors if name in factor.of]
            if not all(isinstance(factor, Univariate) for factor in factors):
                raise InputError(f"needs a distribution of '{name}' that has quantiles, as one-dimensional ones do.")
            if observations.axes[name].coordinate == "inverse" and population.bounds(priors.fixed)[name][0].min() < 0:
                raise InputError(f"a limit on 1/{name} needs a population of positive values. Give it `min: 0`.")


def check_detected(detection: Detection, catalogue: Catalogue, covariates: Mapping[str, Array]) -> None:
    if covariates:
        raise InputError(f"cannot go with a population that reads columns, as this one does ({', '.join(covariates)}).")
    for column, passes in detection.tests(catalogue).items():
        catalogue.require(passes, column, "fails the selection, so this is not the catalogue that it describes")


def truth_by_name(truth: Mapping[str, float | Sequence[float]], priors: Priors) -> dict[str, float]:
    """True values of single hyper-parameters: a list for `w` becomes `w[0]`, `w[1]` and so on."""
    named: dict[str, float] = {}
    for key, value in truth.items():
        given: Any = value
        entries = {f"{key}[{i}]": item for i, item in enumerate(given)} if np.ndim(given) else {key: given}
        for name, item in entries.items():
            if name not in priors.ranges:
                raise InputError(f"'{name}' is not a hyper-parameter.{suggest(name, priors.ranges)}", ("truth", key))
            require_type(item, Real, "a number", "truth", key)
            if not np.isfinite(item):
                raise InputError(f"must be a finite number, not {item}.", ("truth", key))
            named[name] = float(item)
    return named


def true_hypers(
    truth: Mapping[str, float], priors: Priors, likelihood: Likelihood, population: Product
) -> dict[str, Array]:
    """The values to simulate with. They may lie outside the priors, but must make a distribution."""
    needed = _needs(likelihood, population)
    if missing := [name for name in priors.names if name in needed and name not in truth]:
        raise InputError(f"simulated sources need a true value for {', '.join(missing)}.", ("truth",))
    hypers = priors.fixed | {name: np.asarray(value) for name, value in truth.items()}
    # A range may touch the edge of a slot's domain, which lets a true width of 0 through.
    ranges = {name: (float(value), float(value) or np.finfo(float).tiny) for name, value in hypers.items()}
    try:
        population.check(ranges)
    except InputError as error:
        raise InputError(f"these values make no distribution: population.{error}", ("truth",)) from None
    for place, given in likelihood.slots():
        if "error" in place[2:] and isinstance(given, Name) and truth.get(given.name, 0) < 0:
            raise InputError(f"is an error, so it cannot be {truth[given.name]:g}.", ("truth", given.name))
    return hypers


def _is_number(value: Array) -> Array:
    return ~np.isnan(value)


def _needs(likelihood: Likelihood, population: Product) -> frozenset[str]:
    return population.needs.union(*(given.names for _, given in likelihood.slots()))
