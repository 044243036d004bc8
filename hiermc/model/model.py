"""The joint posterior: prior(H) · Π_i L_i(x_i; H) · population(x_i | H)."""

from collections.abc import Mapping, Sequence
from copy import copy
from os import PathLike
from typing import Any, Self

import numpy as np

from hiermc.arrays import Array, log_sum_exp
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, require_type, under
from hiermc.likelihoods import Likelihood
from hiermc.likelihoods.base import Index, Rows
from hiermc.model.checks import check_names, check_units, covariates, true_hypers, truth_by_name
from hiermc.model.priors import PriorLike, Priors
from hiermc.model.simulation import Simulation
from hiermc.populations import Distribution, Product

Truth = Mapping[str, float | Sequence[float]]


class Model:
    """A population, its priors, and the sources that measure it. Everything is checked here, before any sampling.

    `sources` is a Catalogue, a dict of columns, an astropy Table, a pandas DataFrame or a Simulation.
    """

    def __init__(
        self,
        sources: Any,
        likelihood: Likelihood,
        population: Sequence[Distribution] | Distribution,
        priors: Mapping[str, PriorLike],
        truth: Truth | None = None,
    ) -> None:
        self.likelihood = likelihood
        self.population, self.priors, self.truth = _assemble(likelihood, population, priors, truth)
        true = None
        if isinstance(sources, Simulation):
            sources = _simulate(sources, likelihood, self.population, self.priors, self.truth)
            true = {name: sources.numbers(f"{name}_true") for name in likelihood.parameters}
        if isinstance(sources, str | PathLike):
            raise InputError(f"a Model takes a table, not a file. Use read_catalogue('{sources}').", ("sources",))
        self.catalogue = sources if isinstance(sources, Catalogue) else Catalogue(sources)
        self.columns = covariates(self.population, self.priors, self.catalogue)
        with under("sources"):
            self.observations = likelihood.observe(self.catalogue, self.priors.ranges, true)
        check_units(self.population, self.priors, self.observations, self.catalogue)
        self.branches = self.population.branches()

    def __len__(self) -> int:
        return len(self.observations)

    def take(self, index: Index) -> Self:
        """The posterior from these sources alone. Its `catalogue` is still the whole one."""
        part = copy(self)
        part.observations = self.observations.take(index)
        part.columns = {name: column[index] for name, column in self.columns.items()}
        return part

    def hypers(self, scores: Array) -> tuple[dict[str, Array], Array]:
        """The hyper-parameters of each walker, shaped to broadcast over points and sources, and ln prior."""
        values, log_prior = self.priors.values(scores[:, None, None])
        return values, log_prior[:, 0, 0]

    def locate(self, residuals: Rows, hypers: dict[str, Array]) -> tuple[dict[str, Array], Array]:
        """Every name's value with the sources at these residuals, and the likelihood's weight there."""
        points, log_weight = self.observations.points(residuals, hypers)
        values = self.columns | points | hypers
        return values, log_weight + self.observations.log_reweight(values) if self.observations.reweighs else log_weight

    def branch_shares(self, values: dict[str, Array]) -> Array:
        """The probability of each branch, (branch, ...), for sources at `values`."""
        log_terms = np.stack(
            np.broadcast_arrays(
                *(sum((f.log_density(values) for f in b.factors), b.log_weight(values)) for b in self.branches)
            )
        )
        return np.nan_to_num(np.exp(log_terms - log_sum_exp(log_terms, 0)), nan=1 / len(self.branches))

    def log_posterior(self, scores: Array, residuals: Array) -> Array:
        """The joint density of scores, (walker, score), and residuals, (walker, residual, source)."""
        hypers, log_prior = self.hypers(scores)
        values, log_weight = self.locate(as_rows(residuals), hypers)
        return np.fmax(log_prior + (log_weight + self.population.log_density(values)).sum((1, 2)), -np.inf)


def as_rows(residuals: Array) -> Array:
    """Walkers' residuals, (walker, residual, source), as one point for each source: (residual, walker, 1, source)."""
    return residuals.swapaxes(0, 1)[:, :, None]


def simulate_catalogue(
    simulation: Simulation,
    likelihood: Likelihood,
    population: Sequence[Distribution] | Distribution,
    priors: Mapping[str, PriorLike],
    truth: Truth | None,
) -> Catalogue:
    """The catalogue that a Model of these parts would fit, with a `<name>_true` column for each parameter."""
    return _simulate(simulation, likelihood, *_assemble(likelihood, population, priors, truth))


def _assemble(
    likelihood: Likelihood,
    population: Sequence[Distribution] | Distribution,
    priors: Mapping[str, PriorLike],
    truth: Truth | None,
) -> tuple[Product, Priors, dict[str, float]]:
    require_type(likelihood, Likelihood, "a likelihood, such as Gaussian({'x': Measured()})", "likelihood")
    require_type(population, Distribution | list | tuple, "a distribution or a list of them", "population")
    require_type(priors, Mapping, "a dict with an entry for each hyper-parameter", "priors")
    require_type(truth, Mapping | None, "a dict of hyper-parameters' values", "truth")
    with under("population"):
        product = Product([population] if isinstance(population, Distribution) else list(population))
    checked = Priors(priors)
    check_names(likelihood, product, checked)
    return product, checked, truth_by_name(truth or {}, checked)


def _simulate(
    simulation: Simulation, likelihood: Likelihood, population: Product, priors: Priors, truth: dict[str, float]
) -> Catalogue:
    columns = covariates(population, priors, simulation.template)
    hypers = true_hypers(truth, priors, likelihood, Product([]) if simulation.file else population)
    return simulation.run(likelihood, population, hypers, columns)
