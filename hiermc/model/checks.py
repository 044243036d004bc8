"""What must hold between the parts of a model: names, ranges and units."""

from collections.abc import Mapping, Sequence, Set

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, suggest, under
from hiermc.likelihoods import Likelihood, Observations
from hiermc.model.priors import Priors
from hiermc.populations import Product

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
    likelihood_needs = frozenset().union(*(given.names for _, given in likelihood.slots()))
    used = population.needs.union(likelihood_needs, *(prior.needs for prior in priors.written.values()))
    for key in (*priors.written, *priors.fixed):
        if used.isdisjoint(priors.written[key].of if key in priors.written else [key]):
            # A misspelt slot is the likelier fault, and it has a line of its own.
            for place, given in population.slots():
                for name in given.names - {*priors.ranges, *population.of}:
                    if "Did you mean" in (advice := suggest(name, [key])):
                        raise InputError(f"'{name}' has no prior.{advice}", ("population", *place))
            raise InputError("nothing uses this hyper-parameter. Put it in a slot, or remove it.", ("priors", key))


def covariates(population: Product, priors: Priors, catalogue: Catalogue | None) -> dict[str, Array]:
    """The columns that the population reads. Its slots are checked against their ranges and the priors'."""
    columns = {}
    for place, given in population.slots():
        with under("population", *place):
            for name in sorted(given.names - {*priors.ranges, *population.of}):
                if catalogue is None or catalogue.find(name) is None:
                    advice = suggest(name, [*priors.ranges, *population.of, *(catalogue.names if catalogue else ())])
                    raise InputError(f"'{name}' has no prior, and is no source parameter or column.{advice}")
                columns[name] = catalogue.numbers(name)
    with under("population"):
        population.check(priors.ranges | {name: (column.min(), column.max()) for name, column in columns.items()})
    return columns


def check_units(population: Product, observations: Observations, catalogue: Catalogue) -> None:
    for name, (low, high, advice) in population.plausible.items():
        if name in observations.axes:
            residuals = np.array([[0.0], [-UNIT_MARGIN], [UNIT_MARGIN]])
            with np.errstate(all="ignore"):
                x = observations.axes[name].parameter(residuals, dict.fromkeys(observations.needs, np.zeros(())))[0]
            wrong = (np.abs(x).min(0) > max(-low, high)) | ((x.max(0) < low) & (low > 0))
            if wrong.any():
                cause = f"{catalogue.place(int(wrong.argmax()))}: {name} = {x[0, wrong.argmax()]:.6g} is out of range"
                raise InputError(f"{cause}: {advice}", ("sources", "measured", name))


def truth_by_name(truth: Mapping[str, float | Sequence[float]], priors: Priors) -> dict[str, float]:
    """True values of single hyper-parameters: a list for `w` becomes `w[0]`, `w[1]` and so on."""
    named: dict[str, float] = {}
    for key, value in truth.items():
        entries = {f"{key}[{i}]": item for i, item in enumerate(value)} if isinstance(value, Sequence) else {key: value}
        for name, item in entries.items():
            if name not in priors.ranges:
                raise InputError(f"'{name}' is not a hyper-parameter.{suggest(name, priors.ranges)}", ("truth", key))
            if not np.isfinite(item):
                raise InputError(f"must be a finite number, not {item}.", ("truth", key))
            named[name] = float(item)
    return named


def true_hypers(truth: Mapping[str, float], priors: Priors, needed: Set[str]) -> dict[str, Array]:
    """The values to simulate with."""
    if missing := [name for name in priors.names if name in needed and name not in truth]:
        raise InputError(f"simulated sources need a true value for {', '.join(missing)}.", ("truth",))
    return priors.fixed | {name: np.asarray(value) for name, value in truth.items()}
