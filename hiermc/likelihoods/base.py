"""The contract of a likelihood.

A source is held as *residuals*: a few numbers of order one that say how far it lies from its measurement. They
keep their precision whatever the unit or offset, and they follow a noise level that is a hyper-parameter.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from hiermc.arrays import Array, Ranges, Values
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, Key
from hiermc.likelihoods.coordinates import COORDINATES
from hiermc.measurement import Measurement
from hiermc.slots import Slot

Index = Array | slice
Rows = Sequence[Array] | Array
"""One array for each residual, (walker, point, source)."""

BASE_SCALE = 0.6
"""A logistic of this scale is the closest cover of a unit normal, and its tails are exponential."""


class Limits(NamedTuple):
    side: Array
    """For each source, -1 for an upper limit on y, 1 for a lower one, and 0 for a detection."""
    hard: Array
    """The same, but 0 also for a limit that has an error."""


@dataclass(frozen=True)
class Axis:
    """One measured parameter x of every source: y(x) = centre + gain · (error · residual - offset)."""

    coordinate: str
    centre: Array
    gain: Array
    error: Slot
    offset: Slot
    columns: dict[str, Array]

    def take(self, index: Index) -> Self:
        columns = {name: column[index] for name, column in self.columns.items()}
        return replace(self, centre=self.centre[index], gain=self.gain[index], columns=columns)

    def line(self, hypers: Values) -> tuple[Array, Array]:
        """y at residual 0, and dy per unit of residual. That is 0 for an exactly known value."""
        values = {**self.columns, **hypers}
        return self.centre - self.gain * self.offset(values), self.gain * self.error(values)

    def parameter(self, residual: Array, hypers: Values) -> tuple[Array, Array]:
        """x and ln |dx/dy|."""
        origin, step = (part.astype(residual.dtype, copy=False) for part in self.line(hypers))
        coordinate = COORDINATES[self.coordinate]
        x = coordinate.parameter(origin + step * residual)
        return x, np.log(np.abs(coordinate.slope(x)))

    def residual(self, x: Array, hypers: Values) -> Array:
        origin, step = self.line(hypers)
        return (COORDINATES[self.coordinate].measure(x) - origin) / step

    def beyond(self, side: Array, hypers: Values) -> tuple[Array, Array]:
        """The x at residual 0, and on which side of it x lies when y is on this side. 1/x is taken for x > 0."""
        origin = self.line(hypers)[0]
        if self.coordinate == "inverse":
            return np.where(origin > 0, 1 / origin, np.inf), -side
        return COORDINATES[self.coordinate].parameter(origin), side

    def interval(self, low: Array, high: Array, hypers: Values) -> tuple[Array, Array]:
        """An interval of residuals that holds every x from `low` to `high`."""
        ends = self.residual(low, hypers), self.residual(high, hypers)
        lower, upper = np.minimum(*ends), np.maximum(*ends)
        # y(x) is not monotonic across x = 0, and an exact value has no residual to limit.
        known = (lower < upper) & ((low >= 0) | (self.coordinate == "linear")) & (self.line(hypers)[1] != 0)
        return np.where(known, lower, -np.inf), np.where(known, upper, np.inf)


class Observations(ABC):
    """The data of a catalogue, as a supply of weighted points for all its sources at once."""

    parameters: tuple[str, ...]
    spread: Array
    """Roughly the Cholesky factor of the residuals' covariance under the likelihood, (row, column, source)."""
    needs: frozenset[str]
    """The hyper-parameters that move the points."""
    reweighs: bool = False
    """Whether hyper-parameters change the weights of points that stay put; see `log_reweight`."""
    axes: Mapping[str, Axis]
    """The parameters that each have a residual to themselves, in the residuals' order. It is all of them or none."""
    cost: float = 4
    """The work of making a point and weighing it, in evaluations of a typical population."""
    matchable: bool = True
    """Whether the posterior is smooth in the residuals, so that a proposal can be matched to it."""
    notes: Sequence[str] = ()
    """What a user should know of how the data were read."""

    def __len__(self) -> int:
        return self.spread.shape[-1]

    @abstractmethod
    def take(self, index: Index) -> Self:
        """These sources only."""

    @abstractmethod
    def points(self, residuals: Rows, hypers: Values) -> tuple[dict[str, Array], Array]:
        """The source parameters x at these residuals, and the weight ln(L · |dx/d residuals|)."""

    @abstractmethod
    def content(self) -> Iterator[Array]:
        """Every number that the likelihood rests on, to tell whether the data have changed."""

    def measured_values(self) -> list[Array]:
        """The data without their errors. Evidences can be compared only if these are the same."""
        return [axis.centre / axis.gain for axis in self.axes.values()] or list(self.content())

    def log_constant(self) -> float:
        """What the weights leave out of Σ ln L, as a density of the measured values."""
        return float(sum(np.log(np.abs(axis.gain)).sum() for axis in self.axes.values()))

    def log_reweight(self, values: Values) -> Array:
        """What the hyper-parameters add to the weight, from them and from all that `points` returned."""
        raise NotImplementedError

    def measurements(self, hypers: Values) -> dict[str, Measurement]:
        lines = {name: (*axis.line(hypers), axis.coordinate) for name, axis in self.axes.items()}
        sides = {name: limits.side for name, limits in self.limits().items()}
        return {name: Measurement(y, np.abs(step), kind, sides.get(name)) for name, (y, step, kind) in lines.items()}

    def log_residual_density(self, residuals: Rows) -> Array:
        """The weight without the axes' ln |dx/dy|. Only likelihoods with axes have it."""
        raise NotImplementedError

    def log_axes_weight(self, residuals: Rows, values: Values) -> Array:
        """The same, for a likelihood that also needs `values`: the points and the hyper-parameters."""
        return self.log_residual_density(residuals)

    def limits(self) -> dict[str, Limits]:
        """The parameters of which some sources have only a limit."""
        return {}


Chances = Callable[[Values], Array]
"""From hyper-parameters to the chance of detecting each trial source, (walker if it matters, class, trial)."""


class Detection(ABC):
    """A rule on the noisy data that decides which sources are in the catalogue."""

    counts: Array = np.ones(1)
    """The number of the catalogue's sources in each class that shares a detected fraction."""
    needs: frozenset[str]
    """The hyper-parameters that the chances depend on."""

    @abstractmethod
    def tests(self, catalogue: Catalogue) -> dict[str, Array]:
        """By column, which rows pass."""

    @abstractmethod
    def chances(self, points: Values, rng: np.random.Generator) -> Chances: ...

    def content(self) -> list[Array]:
        """The numbers that the rule rests on, beyond its few settings."""
        return []

    def informed(self, observations: Observations) -> Observations:
        """The observations, given that they were detected. Data that decide their own detection are unchanged."""
        return observations


class Likelihood(ABC):
    """A measurement model. Keys in its errors are relative to the job's `sources`."""

    parameters: tuple[str, ...]
    """The source parameters that need a population."""
    nuisance: tuple[str, ...] = ()
    """Further source parameters, whose distribution the likelihood knows."""
    plausible: ClassVar[Mapping[str, tuple[float, float, str]]] = {}
    """By parameter, the range outside which a value must be in the wrong unit, and advice."""

    @abstractmethod
    def slots(self) -> Iterator[tuple[Key, Slot]]: ...

    @abstractmethod
    def describe(self) -> str:
        """Its settings as text, to tell whether they have changed."""

    def facts(self, hypers: Values) -> dict[str, Any]:
        """Plain data for the plots that are particular to it, at typical hyper-parameters."""
        return {}

    @abstractmethod
    def observe(self, catalogue: Catalogue, hypers: Ranges, true: Values | None = None) -> Observations:
        """Check and read a catalogue, given each hyper-parameter's range, and the true values if it was simulated."""

    @abstractmethod
    def simulate(
        self, true: Values, hypers: Values, like: Catalogue | None, rng: np.random.Generator, noisy: bool
    ) -> dict[str, Array]:
        """The columns of a catalogue that measures these sources, with errors from the rows of `like`.

        A source's random numbers must not depend on how many sources follow it.
        """

    def over(self, parameters: tuple[str, ...]) -> Self:
        """The likelihood for a population of these parameters. Most know their own, and ignore them."""
        return self

    def sources(self, catalogue: Catalogue) -> Catalogue:
        """A row for each source."""
        return catalogue

    def snr_detection(self, least: float) -> Detection:
        raise InputError("goes with likelihood: lisa. For a threshold on a measured value, use selection.measured.")

    def threshold(self, bounds: Ranges) -> Detection:
        raise InputError("goes with likelihood: gaussian.")

    def classify(self, detection: Detection, catalogue: Catalogue, hypers: Ranges) -> None:
        """Tell `detection` which of the catalogue's sources share a detected fraction."""
        detection.counts = np.array([len(catalogue)])
