"""A model's parts, checked against one another, and the catalogue that they simulate."""

from collections.abc import Mapping, Sequence
from typing import Any

from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, require_type, under
from hiermc.expressions import CONSTANTS
from hiermc.likelihoods import Likelihood
from hiermc.likelihoods.base import Detection
from hiermc.model.checks import (
    check_names,
    covariates,
    true_hypers,
    truth_by_name,
)
from hiermc.model.derived import Derived
from hiermc.model.injections import FoundInjections
from hiermc.model.priors import PriorLike, Priors
from hiermc.model.rehearsal import rehearsed
from hiermc.model.selection import Selection
from hiermc.model.simulation import Simulation
from hiermc.populations import Distribution, Product
from hiermc.slots import SlotLike, with_names

Truth = Mapping[str, float | Sequence[float]]


def simulate_catalogue(
    simulation: Simulation,
    likelihood: Likelihood,
    population: Sequence[Distribution] | Distribution,
    priors: Mapping[str, PriorLike],
    truth: Truth | None,
    selection: Selection | None = None,
    derived: Mapping[str, SlotLike] | None = None,
) -> Catalogue:
    """The catalogue that a Model of these parts would fit, with a `<name>_true` column for each parameter."""
    parts = assemble(simulation, likelihood, population, priors, truth)
    rehearsed(*parts[:3], covariates(parts[1], parts[2], simulation.template))
    Derived(derived, parts[2], parts[1].of)
    return simulate(simulation, *parts, detection_of(selection, parts[0]))


def detection_of(selection: Selection | None, likelihood: Likelihood) -> Detection | None:
    require_type(selection, Selection | None, "Selection(...)", "selection")
    return selection.detection(likelihood) if selection else None


def assemble(
    sources: Any,
    likelihood: Likelihood,
    population: Sequence[Distribution] | Distribution,
    priors: Mapping[str, PriorLike],
    truth: Truth | None,
) -> tuple[Likelihood, Product, Priors, dict[str, float]]:
    require_type(likelihood, Likelihood, "a likelihood, such as Gaussian({'x': Measured()})", "likelihood")
    require_type(population, Distribution | list | tuple, "a distribution or a list of them", "population")
    require_type(priors, Mapping, "a dict with an entry for each hyper-parameter", "priors")
    require_type(truth, Mapping | None, "a dict of hyper-parameters' values", "truth")
    with under("population"):
        product = Product([population] if isinstance(population, Distribution) else list(population))
    checked, likelihood = Priors(priors), likelihood.over(product.of)
    table = sources.template if isinstance(sources, Simulation) else sources

    def known(name: str) -> bool:
        column = table and (name in table.names if name in CONSTANTS else table.find(name))
        return bool(name in checked.ranges or name in product.of or column)

    product, likelihood = with_names(product, known), with_names(likelihood, known)
    check_names(likelihood, product, checked)
    return likelihood, product, checked, truth_by_name(truth or {}, checked)


def simulate(
    simulation: Simulation,
    likelihood: Likelihood,
    population: Product,
    priors: Priors,
    truth: dict[str, float],
    detection: Detection | None,
) -> Catalogue:
    if isinstance(detection, FoundInjections):
        raise InputError("give no rule by which to detect a simulated source.", ("selection", "injections"))
    columns = covariates(population, priors, simulation.template)
    hypers = true_hypers(truth, priors, likelihood, Product([]) if simulation.file else population)
    return simulation.run(likelihood, population, hypers, columns, detection)
