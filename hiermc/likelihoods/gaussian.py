"""Measurements with Gaussian errors, correlated or not, in a coordinate of the user's choice."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Self

import numpy as np

from hiermc.arrays import Array, Values, by_source, lower_times, numerical, of_sources
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, Key, require_type, suggest, under
from hiermc.likelihoods.base import Axis, Detection, Index, Likelihood, Observations, Ranges, Rows
from hiermc.likelihoods.coordinates import COORDINATES
from hiermc.likelihoods.threshold import Threshold
from hiermc.slots import Name, Number, Slot, SlotLike, refuse_non_name, slot

UNITS = {None: 1.0, "rad": 1.0, "deg": math.pi / 180}


@dataclass(frozen=True)
class Measured:
    """How one source parameter x was measured: value - offset = y(x) + Normal(0, error).

    `value` is a column, by default the parameter's name, and `error` defaults to the column `<value>_error`.
    """

    value: str | None = None
    error: SlotLike | None = None
    offset: SlotLike = 0
    coordinate: str = "linear"
    unit: str | None = None


@dataclass(frozen=True)
class GaussianObservations(Observations):
    """Residuals are errors in units of their sd, so they are normal with the errors' correlations."""

    axes: dict[str, Axis]
    spread: Array
    whiten: Array
    log_norm: Array
    notes: tuple[str, ...] = ()

    @classmethod
    def correlated(cls, axes: dict[str, Axis], correlation: Array, notes: tuple[str, ...] = ()) -> Self:
        root = np.linalg.cholesky(correlation)
        log_norm = -np.log(np.diagonal(root, axis1=1, axis2=2) * math.sqrt(2 * math.pi)).sum(1)
        return cls(axes, by_source(root), by_source(np.linalg.inv(root)), log_norm, notes)

    def __post_init__(self) -> None:
        needs = ((axis.error.names | axis.offset.names) - set(axis.columns) for axis in self.axes.values())
        vars(self).update(parameters=tuple(self.axes), needs=frozenset().union(*needs))

    def take(self, index: Index) -> Self:
        axes = {name: axis.take(index) for name, axis in self.axes.items()}
        spread, whiten, log_norm = (of_sources(part, index) for part in (self.spread, self.whiten, self.log_norm))
        return type(self)(axes, spread, whiten, log_norm)

    def points(self, residuals: Rows, hypers: Values) -> tuple[dict[str, Array], Array]:
        points, log_weight = {}, self.log_residual_density(residuals)
        for (name, axis), residual in zip(self.axes.items(), residuals, strict=True):
            points[name], log_slope = axis.parameter(residual, hypers)
            if log_slope.ndim:
                log_weight = log_weight + log_slope
        return points, log_weight

    def log_residual_density(self, residuals: Rows) -> Array:
        total, *others = (np.square(pull, out=pull) for pull in lower_times(self.whiten, residuals))
        for square in others:
            total += square
        total *= -0.5
        total += self.log_norm.astype(total.dtype, copy=False)
        return total

    def content(self) -> Iterator[Array]:
        yield self.spread
        for axis in self.axes.values():
            yield from (axis.centre, axis.gain, *axis.columns.values())


class Gaussian(Likelihood):
    """Gaussian errors on each parameter in `measured`; columns `<a>_<b>_corr` correlate them.

    `fisher` maps a parameter to another coordinate, in which its error is then taken to be Gaussian.
    """

    def __init__(self, measured: Mapping[str, Measured], fisher: Mapping[str, str] | None = None) -> None:
        require_type(measured, Mapping, "a dict, such as {'x': Measured()}", "sources", "measured")
        require_type(fisher, Mapping | None, "a dict, such as {'distance': 'linear'}", "sources", "fisher")
        for name, how in measured.items():
            require_type(how, Measured, "Measured(...)", "sources", "measured", name)
        if not measured:
            raise InputError("name at least one source parameter.", ("sources", "measured"))
        self.measured, self.fisher, self.parameters = dict(measured), dict(fisher or {}), tuple(measured)
        self.value = {name: how.value or name for name, how in measured.items()}
        self.error: dict[str, Slot] = {}
        self.offset: dict[str, Slot] = {}
        for name, how in measured.items():
            with under("sources", "measured", name):
                _check_coordinate(how.coordinate, "in")
                if how.unit not in UNITS or (how.unit and how.coordinate != "linear"):
                    raise InputError("must be deg or rad, and goes only with `in: linear`.", ("unit",))
                with under("error"):
                    self.error[name] = slot(f"{self.value[name]}_error" if how.error is None else how.error)
                with under("offset"):
                    self.offset[name] = offset = slot(how.offset)
                    if isinstance(offset, Number) and math.isinf(offset.value):
                        raise InputError(f"must be finite, not {offset.value:g}.")
        for name, coordinate in self.fisher.items():
            with under("sources", "fisher"):
                if name not in measured:
                    raise InputError(f"'{name}' is not a measured parameter.{suggest(name, measured)}", (name,))
                _check_coordinate(coordinate, name)

    def slots(self) -> Iterator[tuple[Key, Slot]]:
        for name in self.parameters:
            yield ("measured", name, "error"), self.error[name]
            yield ("measured", name, "offset"), self.offset[name]

    def describe(self) -> str:
        coordinates = {name: self.fisher.get(name, how.coordinate) for name, how in self.measured.items()}
        return repr((coordinates, list(self.slots())))

    def observe(self, catalogue: Catalogue, hypers: Ranges, true: Values | None = None) -> GaussianObservations:
        axes = {}
        for name in self.parameters:
            with under("measured", name, "value"):
                value = _column(catalogue, self.value[name], hypers)
            axis = self._axis(name, value, catalogue, hypers)
            if self.fisher.get(name, axis.coordinate) != axis.coordinate:
                with under("fisher", name):
                    axis = self._expanded(name, axis, catalogue, true)
            axes[name] = axis
        correlation, found = self._correlation(catalogue)
        listed = ", ".join(found) if len(found) <= 3 else f"{len(found)} columns, {found[0]} and the like"
        note = f"Correlations read from {listed}." if found else "No <a>_<b>_corr columns: errors are independent."
        return GaussianObservations.correlated(axes, correlation, (note,) if len(axes) > 1 else ())

    @numerical
    def simulate(
        self, true: Values, hypers: Values, like: Catalogue | None, rng: np.random.Generator, noisy: bool
    ) -> dict[str, Array]:
        count = len(true[self.parameters[0]])
        if like is None:
            for key, given in self.slots():
                if missing := sorted(given.names - set(hypers)):
                    with under(*key):
                        refuse_non_name(missing[0])
                    cure = "Give a number or a hyper-parameter, or take the column from a catalogue with simulate.like."
                    raise InputError(f"simulated sources have no column '{missing[0]}'. {cure}", key)
            like = Catalogue({"source": np.arange(count)})
        correlation, found = self._correlation(like)
        pulls = rng.standard_normal((count, len(self.parameters))).T * noisy
        residuals = lower_times(by_source(np.linalg.cholesky(correlation)), pulls)
        columns = {}
        for name, residual in zip(self.parameters, residuals, strict=True):
            axis = self._axis(name, np.zeros(count), like, {key: (float(h), float(h)) for key, h in hypers.items()})
            origin, step = axis.line(hypers)
            value = (COORDINATES[axis.coordinate].measure(true[name]) + step * residual - origin) / axis.gain
            if not np.isfinite(value).all():
                cause = f"the population gives {name} = {true[name][np.argmin(np.isfinite(value))]:.4g}"
                raise InputError(f"{cause}, which has no {axis.coordinate}. Give it a `min`.", ("measured", name, "in"))
            columns[self.value[name]] = value
            if (error_column := f"{self.value[name]}_error") not in hypers:
                columns[error_column] = step / axis.gain
            columns |= axis.columns
        return columns | {name: like.numbers(name) for name in found}

    def threshold(self, bounds: Ranges) -> Threshold:
        """Bounds are on value columns, which may be named as such or by their parameters."""
        owners = {column: name for name, column in self.value.items()} | {name: name for name in self.parameters}
        for name in bounds:
            if name not in owners:
                raise InputError(f"'{name}' is not measured.{suggest(name, owners)}", (name,))
        return Threshold({owners[name]: pair for name, pair in bounds.items()}, self.value)

    def group(self, detection: Detection, catalogue: Catalogue, hypers: Ranges) -> None:
        assert isinstance(detection, Threshold)
        axes = {name: self._axis(name, np.zeros(len(catalogue)), catalogue, hypers) for name in detection.bounds}
        correlated = np.abs(self._correlation(catalogue)[0]).max(0) > 0
        pairs = product(enumerate(self.parameters), repeat=2)
        detection.group(axes, {(a, b): correlated[i, j] for (i, a), (j, b) in pairs})

    def _axis(self, name: str, value: Array, catalogue: Catalogue, hypers: Ranges) -> Axis:
        error, offset = self.error[name], self.offset[name]
        columns = {}
        for key, given in (("error", error), ("offset", offset)):
            with under("measured", name, key):
                for used in sorted(given.names):
                    if used not in hypers and catalogue.find(used) is None and used != f"{self.value[name]}_error":
                        refuse_non_name(used)
                    if used in catalogue.names or used not in hypers:
                        columns[used] = _column(catalogue, used, hypers)
        with under("measured", name, "error"):
            if isinstance(error, Number) and not 0 <= error.value < math.inf:
                raise InputError(f"an error must be finite and not negative, not {error.value:g}.")
            if isinstance(error, Name) and error.name in columns:
                catalogue.require(columns[error.name] >= 0, error.name, "is negative, which an error cannot be")
            elif isinstance(error, Name) and hypers[error.name][0] < 0:
                raise InputError(f"the prior of '{error.name}' allows negative errors. Give it `min: 0`.")
        how = self.measured[name]
        return Axis(
            how.coordinate, value * UNITS[how.unit], np.full(len(value), UNITS[how.unit]), error, offset, columns
        )

    @numerical
    def _expanded(self, name: str, axis: Axis, catalogue: Catalogue, true: Values | None) -> Axis:
        """The axis in its Fisher coordinate, to first order about the true value if known, else the measured one."""
        old, new = COORDINATES[axis.coordinate], COORDINATES[self.fisher[name]]
        offset = 0 if axis.offset.names - set(axis.columns) else axis.gain * axis.offset(axis.columns)
        x = old.parameter(axis.centre - offset) if true is None else true[name]
        slope = old.slope(x) / new.slope(x)
        centre = new.measure(x) + slope * (axis.centre - old.measure(x))
        cause = f"is not at a positive {name}, so its error cannot be expanded in the {self.fisher[name]} coordinate"
        catalogue.require((x > 0) & np.isfinite(centre), self.value[name], cause)
        return replace(axis, coordinate=self.fisher[name], centre=centre, gain=axis.gain * slope)

    def _correlation(self, catalogue: Catalogue) -> tuple[Array, list[str]]:
        """Each source's correlation matrix, and the columns that it came from."""
        correlation = np.tile(np.eye(len(self.parameters)), (len(catalogue), 1, 1))
        found = []
        with under("measured"):
            for (i, a), (j, b) in combinations(enumerate(self.value.values()), 2):
                if column := catalogue.find(f"{a}_{b}_corr") or catalogue.find(f"{b}_{a}_corr"):
                    correlation[:, i, j] = correlation[:, j, i] = catalogue.numbers(column)
                    catalogue.require(np.abs(correlation[:, i, j]) < 1, column, "is not strictly between -1 and 1")
                    found.append(column)
            if len(found) > 1:
                cause = f"cannot hold together with {', '.join(found[1:])}: the matrix is not positive definite"
                catalogue.require(np.linalg.eigvalsh(correlation)[:, 0] > 1e-14, found[0], cause)
        return correlation, found


def _check_coordinate(coordinate: str, key: str) -> None:
    if coordinate not in COORDINATES:
        raise InputError(f"'{coordinate}' is not a coordinate.{suggest(coordinate, COORDINATES)}", (key,))


def _column(catalogue: Catalogue, name: str, hypers: Ranges) -> Array:
    if name in hypers:
        raise InputError(f"'{name}' is both a hyper-parameter and a column in use. Rename one of them.")
    if catalogue.find(name) is None:
        raise InputError(f"{catalogue.origin} has no column '{name}'.{suggest(name, [*catalogue.names, *hypers])}")
    return catalogue.numbers(name)
