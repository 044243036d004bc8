"""Sources known only through posterior samples: L_i(H) = mean over the samples of population / sample prior."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from hiermc.arrays import Array, Ranges, Values
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, Key, under
from hiermc.likelihoods.base import BASE_SCALE, Index, Likelihood, Observations, Rows
from hiermc.likelihoods.sample_priors import log_sample_prior
from hiermc.measurement import Measurement
from hiermc.slots import Slot

LEAST_SAMPLES = 2


@dataclass(frozen=True)
class SampleObservations(Observations):
    """A source's one residual picks one of its samples, as a quantile of `chance`. So a pool is a few of the samples,
    and the chain still has the target of the sum over all of them.
    """

    samples: dict[str, Array]
    """By parameter, the samples of all sources end to end."""
    starts: Array
    """Where each source's samples start, and last where they all end."""
    share: Array
    """Each sample's weight. A source's add up to 1."""
    log_prior: Array
    chance: Array
    """How often each sample is picked. A source's add up to 1."""
    sources: Array
    """The sources that these observations hold."""
    notes: Sequence[str] = ()
    axes: dict = field(default_factory=dict)
    needs: frozenset[str] = frozenset()
    cost: float = 10
    matchable: bool = False

    def __post_init__(self) -> None:
        vars(self).update(parameters=tuple(self.samples), ladder=np.cumsum(self.chance))
        vars(self).update(log_weight=np.log(self.share / self.chance) - self.log_prior)

    @property
    def spread(self) -> Array:  # type: ignore[override]
        return np.ones((1, 1, len(self.sources)))

    def take(self, index: Index) -> Self:
        part = copy(self)
        vars(part).update(sources=self.sources[index])
        return part

    def favouring(self, importance: Array) -> Self:
        """The same, picking samples by their `importance`, which adds up to 1 or 0 for each source."""
        return replace(self, chance=self.normalised(0.9 * importance + 0.1 * self.share))

    def normalised(self, weights: Array) -> Array:
        return weights / np.repeat(np.add.reduceat(weights, self.starts[:-1]), np.diff(self.starts))

    def points(self, residuals: Rows, hypers: Values) -> tuple[dict[str, Array], Array]:
        precision, quantile = residuals[0].dtype, 1 / (1 + np.exp(residuals[0].astype(float) / -BASE_SCALE))
        picked = np.searchsorted(vars(self)["ladder"], self.sources + quantile)
        picked = np.clip(picked, self.starts[self.sources], self.starts[self.sources + 1] - 1)
        log_weight = vars(self)["log_weight"][picked] + np.log(quantile * (1 - quantile) / BASE_SCALE)
        return {name: x[picked].astype(precision) for name, x in self.samples.items()}, log_weight.astype(precision)

    def measurements(self, hypers: Values) -> dict[str, Measurement]:
        seen = {}
        for name, x in self.samples.items():
            mean = np.add.reduceat(self.share * x, self.starts[:-1])
            variance = np.add.reduceat(self.share * (x - np.repeat(mean, np.diff(self.starts))) ** 2, self.starts[:-1])
            seen[name] = Measurement(mean, np.sqrt(variance), "linear")
        return seen

    def measured_values(self) -> list[Array]:
        return [np.concatenate(list(map(np.sort, np.split(x, self.starts[1:-1])))) for x in self.samples.values()]

    def content(self) -> Iterator[Array]:
        yield from (*self.samples.values(), self.starts, self.share, self.log_prior.astype(np.float32))


class Samples(Likelihood):
    """For a table with a row for each sample, whose column `name` says which source it belongs to.

    `sample_prior` is the prior that the samples were drawn under: a column, or flat, euclidean or comoving.
    """

    def __init__(
        self,
        sample_prior: str | None = None,
        name: str | None = None,
        weight: str | None = None,
        cosmology: str | None = None,
    ) -> None:
        self.sample_prior, self.name, self.weight, self.cosmology = sample_prior, name or "source", weight, cosmology
        self.parameters = ()

    def over(self, parameters: tuple[str, ...]) -> Self:
        covering = copy(self)
        covering.parameters = parameters
        return covering

    def slots(self) -> Iterator[tuple[Key, Slot]]:
        return iter(())

    def describe(self) -> str:
        return "samples"

    def sources(self, catalogue: Catalogue) -> Catalogue:
        order, starts = self._grouped(catalogue)
        firsts = catalogue.take(order[starts[:-1]])
        firsts.labels = [str(label) for label in firsts.cells(self.name)]
        return firsts

    def observe(self, catalogue: Catalogue, hypers: Ranges, true: Values | None = None) -> SampleObservations:
        order, starts = self._grouped(catalogue)
        log_prior = log_sample_prior(self.sample_prior, catalogue, self.parameters, self.cosmology)
        with under("file"):
            samples = {name: catalogue.numbers(name) for name in self.parameters}
        weights = np.ones(len(catalogue))
        if self.weight:
            with under("weight"):
                weights = catalogue.numbers(self.weight)
                catalogue.require(weights >= 0, self.weight, "is negative, which a weight cannot be")
        counts = np.add.reduceat(weights[order] > 0, starts[:-1], dtype=int)
        if counts.min() < LEAST_SAMPLES:
            cause = f"{self.sources(catalogue).place(int(counts.argmin()))} has {counts.min()} sample of any weight"
            raise InputError(f"{cause}, and each source needs many. Does '{self.name}' name the sources?", ("name",))
        order, starts = order[weights[order] > 0], np.append(0, np.cumsum(counts))
        # In order of the first parameter, so that a pool's strata spread its samples over that.
        first = samples[self.parameters[0]]
        order = np.concatenate([rows[first[rows].argsort(kind="stable")] for rows in np.split(order, starts[1:-1])])
        share = weights[order] / np.repeat(np.add.reduceat(weights[order], starts[:-1]), counts)
        samples = {name: x[order] for name, x in samples.items()}
        return SampleObservations(
            samples, starts, share, log_prior[order], share, np.arange(len(counts)), catalogue.notes
        )

    def simulate(
        self, true: Values, hypers: Values, like: Catalogue | None, rng: np.random.Generator, noisy: bool
    ) -> dict[str, Array]:
        raise InputError("posterior samples cannot be simulated. Simulate with likelihood: gaussian.", ("simulate",))

    def _grouped(self, catalogue: Catalogue) -> tuple[Array, Array]:
        """The rows sorted by source, with sources in order of first appearance, and where each source starts."""
        with under("name"):
            labels = catalogue.cells(self.name)
            catalogue.require(~np.ma.getmaskarray(labels) & (labels.data != ""), self.name, "is missing")
        runs = np.flatnonzero(np.append(True, labels.data[1:] != labels.data[:-1]))  # far fewer to sort than rows
        _, first, kind = np.unique(labels.data[runs], return_index=True, return_inverse=True)
        source = np.repeat(np.argsort(np.argsort(first))[kind], np.diff(runs, append=len(labels)))
        return np.argsort(source, kind="stable"), np.append(0, np.cumsum(np.bincount(source)))
