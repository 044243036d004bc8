"""The joint posterior: prior(H) · Π_i L_i(x_i; H) · population(x_i | H) / detected_fraction(H)."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hiermc.arrays import Array, evenly, scaled_exp, stream
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, under
from hiermc.likelihoods import Likelihood
from hiermc.likelihoods.base import Index, Rows
from hiermc.likelihoods.samples import SampleObservations
from hiermc.model.assembly import Truth, assemble, detection_of, simulate
from hiermc.model.checks import (
    check_detected,
    check_limits,
    check_units,
    covariates,
)
from hiermc.model.derived import Derived
from hiermc.model.evaluation import Evaluation, evaluate
from hiermc.model.injections import MOST_BEYOND, FoundInjections
from hiermc.model.monte_carlo import Audit, Focus, MonteCarlo
from hiermc.model.priors import PriorLike
from hiermc.model.rehearsal import check_at_sources, rehearsed
from hiermc.model.selection import Selection
from hiermc.model.simulation import Simulation
from hiermc.populations import Distribution
from hiermc.slots import SlotLike

FIRST_TRIALS = 16_000
"""Trial sources from all over the priors, for the detected fraction until the posterior has been found."""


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
        selection: Selection | None = None,
        derived: Mapping[str, SlotLike] | None = None,
    ) -> None:
        if isinstance(sources, str | PathLike):
            raise InputError(f"a Model takes a table, not a file. Use read_catalogue('{sources}').", ("sources",))
        sources = sources if isinstance(sources, Catalogue | Simulation) else Catalogue(sources)
        likelihood, self.population, self.priors, self.truth = assemble(sources, likelihood, population, priors, truth)
        self.likelihood, self.selection, self.detection = likelihood, selection, detection_of(selection, likelihood)
        self.injections = self.detection if isinstance(self.detection, FoundInjections) else None
        self.derived = Derived(derived, self.priors, self.population.of)
        if isinstance(sources, Simulation):
            sources = simulate(sources, likelihood, self.population, self.priors, self.truth, self.detection)
        table = sources
        with under("sources"):
            self.catalogue = likelihood.sources(table)
        self.rows = np.arange(len(self.catalogue))
        self.columns = covariates(self.population, self.priors, self.catalogue)
        likelihood = rehearsed(likelihood, self.population, self.priors, self.columns)
        true = {name: table.numbers(f"{name}_true") for name in likelihood.parameters if table.simulated}
        with under("sources"):
            self.observations = likelihood.observe(table, self.priors.ranges, true or None)
        if self.detection:
            with under("selection"):
                check_detected(self.detection, self.catalogue, self.columns)
                self.likelihood.classify(self.detection, self.catalogue, self.priors.ranges)
                self._check_reach()
            self.observations = self.detection.informed(self.observations)
        check_units(self.population, self.priors, self.observations, self.catalogue)
        check_at_sources(self.population, self.priors, self.observations, self.columns, self.catalogue)
        check_limits(self.population, self.priors, self.observations)
        self.branches = self.population.branches()
        self.focus = Focus(np.empty((0, self.priors.size)), FIRST_TRIALS, 0)
        self._make_sums = partial(
            MonteCarlo, self.population, self.priors, self.observations, self.columns, self.detection
        )
        self._sums: list[MonteCarlo] = []

    def _check_reach(self) -> None:
        """Refuse injections that no population of the priors stays within."""
        if not self.injections:
            return
        hypers = self.hypers(self.priors.draw_scores(32, stream(0)))[0]
        for name, shares in self.injections.beyond(self.population, hypers).items():
            if shares.min() > MOST_BEYOND:
                raise InputError(f"at least {self.injections.describe_reach(name, shares.min())}")

    def __len__(self) -> int:
        return len(self.observations)

    def evaluate(self, hypers: Mapping[str, ArrayLike]) -> Evaluation:
        """ln L, its Monte Carlo variances and the detected fraction at these values, which may be arrays.

        It is for posterior samples. Neither the priors nor sampler.max_variance enter.
        """
        if not isinstance(self.observations, SampleObservations):
            raise InputError("evaluate() needs likelihood: samples, whose sources can be summed out.")
        return evaluate(self.population, self.priors, self.observations, self.columns, self.injections, hypers)

    def take(self, index: Index) -> Self:
        """The posterior from these sources alone. Its `catalogue` is still the whole one."""
        part = copy(self)
        part.observations = self.observations.take(index)
        part.rows = self.rows[index]
        part.columns = {name: column[index] for name, column in self.columns.items()}
        return part

    @property
    def has_sums(self) -> bool:
        """Whether the posterior has Monte Carlo sums, over posterior samples or for a selection."""
        return self.detection is not None or isinstance(self.observations, SampleObservations)

    @property
    def draws_trials(self) -> bool:
        return self.detection is not None and self.injections is None

    @property
    def limits_variance(self) -> bool:
        """Whether its sums are over the user's samples or injections, of which hiermc cannot draw more."""
        return self.has_sums and not self.draws_trials

    def focused(self, focus: Focus | None) -> Self:
        """The same posterior, with its Monte Carlo sums made ready for other hyper-parameters."""
        if focus is None:
            return self
        model = copy(self)
        model.focus = focus
        model.observations = model.sums.observations
        return model

    @property
    def sums(self) -> MonteCarlo:
        """All copies of a model share the last that were made."""
        if not self._sums or self._sums[0].focus.key != self.focus.key:
            self._sums.clear()
            self._sums.append(self._make_sums(self.focus))
        return self._sums[0]

    def log_shared(self, scores: Array) -> tuple[dict[str, Array], Array]:
        """The hyper-parameters, and what no one source adds to ln posterior: ln prior - N ln detected fraction.

        The fraction is the screen's, which `audit` corrects.
        """
        hypers, log_prior = self.hypers(scores)
        if self.detection is None:
            return hypers, log_prior
        return hypers, log_prior - self.sums.log_screened(hypers) * (len(self) / len(self.catalogue))

    def audit(self, scores: Array) -> Audit:
        return self.sums.audit(scores, self.hypers(scores)[0])

    def beyond_injections(self, scores: Array) -> list[str]:
        """A sentence for each parameter in which too much of these populations lies where nothing was injected."""
        if not self.injections:
            return []
        beyond = self.injections.beyond(self.population, self.hypers(scores[evenly(len(scores), 300)])[0])
        return [self.injections.describe_reach(name, s.mean()) for name, s in beyond.items() if s.mean() > MOST_BEYOND]

    def selection_error(self, scores: Array) -> float:
        assert self.sums.fraction
        return self.sums.fraction.error(self.hypers(scores)[0])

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
        shares = scaled_exp(log_terms, 0)[0]
        total = shares.sum(0)
        unknown = ~((total > 0) & (total < np.inf))  # no branch is possible, or a density is infinite
        shares[:, unknown], total[unknown] = 1, len(shares)
        return np.divide(shares, total, out=shares)

    def log_posterior(self, scores: Array, residuals: Array) -> Array:
        """The joint density of scores, (walker, score), and residuals, (walker, residual, source)."""
        hypers, log_prior = self.log_shared(scores)
        if self.detection:
            log_prior = log_prior + self.audit(scores).correction
        values, log_weight = self.locate(as_rows(residuals), hypers)
        return np.fmax(log_prior + (log_weight + self.population.log_density(values)).sum((1, 2)), -np.inf)


def as_rows(residuals: Array) -> Array:
    """Walkers' residuals, (walker, residual, source), as one point for each source: (residual, walker, 1, source)."""
    return residuals.swapaxes(0, 1)[:, :, None]
