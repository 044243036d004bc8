"""Measurements with Gaussian errors, correlated or not, in a coordinate of the user's choice."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from hiermc.arrays import Array, Ranges, Values, by_source, lower_times, numerical
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, Key, require_type, suggest, under
from hiermc.likelihoods.base import Axis, Detection, Likelihood
from hiermc.likelihoods.coordinates import COORDINATES
from hiermc.likelihoods.gaussian_observations import GaussianObservations, ShapedObservations
from hiermc.likelihoods.measured import (
    UNITS,
    Measured,
    check_coordinate,
    check_error,
    error_size,
    error_slots,
    read_column,
)
from hiermc.likelihoods.shapes import Shape, draw_gaps, read_sides
from hiermc.likelihoods.threshold import Threshold
from hiermc.probes import check_rows, ever
from hiermc.slots import Name, Number, Slot, refuse_non_name, slot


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
        self.error: dict[str, list[Slot]] = {}
        self.offset: dict[str, Slot] = {}
        for name, how in measured.items():
            with under("sources", "measured", name):
                check_coordinate(how.coordinate, "in")
                if how.unit not in UNITS or (how.unit and how.coordinate != "linear"):
                    raise InputError("must be deg or rad, and goes only with `in: linear`.", ("unit",))
                with under("error"):
                    self.error[name] = (
                        [Name(f"{self.value[name]}_error")] if how.error is None else error_slots(how.error)
                    )
                with under("offset"):
                    self.offset[name] = offset = slot(how.offset)
                    if isinstance(offset, Number) and math.isinf(offset.value):
                        raise InputError(f"must be finite, not {offset.value:g}.")
        for name, coordinate in self.fisher.items():
            with under("sources", "fisher"):
                if name not in measured:
                    raise InputError(f"'{name}' is not a measured parameter.{suggest(name, measured)}", (name,))
                check_coordinate(coordinate, name)

    def slots(self) -> Iterator[tuple[Key, Slot]]:
        for name in self.parameters:
            yield from self._slots(name)

    def _slots(self, name: str) -> Iterator[tuple[Key, Slot]]:
        for index, error in enumerate(self.error[name]):
            yield ("measured", name, "error", *[index] * (len(self.error[name]) > 1)), error
        yield ("measured", name, "offset"), self.offset[name]

    def describe(self) -> str:
        coordinates = {name: self.fisher.get(name, how.coordinate) for name, how in self.measured.items()}
        return repr((coordinates, list(self.slots())))

    def observe(self, catalogue: Catalogue, hypers: Ranges, true: Values | None = None) -> GaussianObservations:
        axes, shapes, notes = {}, {}, list(catalogue.notes)
        for name in self.parameters:
            with under("measured", name, "value"):
                value = read_column(catalogue, self.value[name], hypers)
            axis = self._axis(name, value, catalogue, hypers)
            if self.fisher.get(name, axis.coordinate) != axis.coordinate:
                with under("fisher", name):
                    self._require_plain(name, catalogue)
                    axis = self._expanded(name, axis, catalogue, true)
            axes[name] = axis
            for used in sorted(axis.columns.keys() & set(self.parameters)):
                notes.append(f"Under measured.{name}, '{used}' is the column, not the source parameter's true value.")
        with np.errstate(all="ignore"):
            seen = {name: COORDINATES[axis.coordinate].parameter(axis.centre) for name, axis in axes.items()}
        for name in self.parameters:
            if self._oddity(name, catalogue):
                shape = shapes[name] = self._shape(name, axes[name], catalogue, hypers)
                columns = axes[name].columns | {used: seen[used] for used in sorted(shape.true)}
                axes[name] = shape.ruled(replace(axes[name], columns=columns))
                if count := np.count_nonzero(shape.side):
                    hard = np.count_nonzero(shape.side * shape.sharp)
                    notes.append(f"Limits on {name}: {count:,}. Hard ones, with an error of 0 or none: {hard:,}.")
        correlation, found = self._correlation(catalogue)
        listed = ", ".join(found) if len(found) <= 3 else f"{len(found)} columns, {found[0]} and the like"
        note = f"Correlations read from {listed}." if found else "No <a>_<b>_corr columns: errors are independent."
        plain = GaussianObservations.correlated(axes, correlation, (*notes, *[note] * (len(axes) > 1)))
        for name, shape in shapes.items():
            skewed = (shape.side != 0) | (shape.below is not shape.above)
            if (clash := skewed & (np.count_nonzero(correlation[:, self.parameters.index(name)], 1) > 1)).any():
                cause = "a limit or an asymmetric error cannot be correlated with another error"
                raise InputError(f"{catalogue.place(int(clash.argmax()))}: {cause} ({listed}).", ("measured", name))
        return (
            ShapedObservations(axes, plain.spread, plain.whiten, plain.log_norm, plain.notes, shapes)
            if shapes
            else plain
        )

    @numerical
    def simulate(
        self, true: Values, hypers: Values, like: Catalogue | None, rng: np.random.Generator, noisy: bool
    ) -> dict[str, Array]:
        count = len(true[self.parameters[0]])
        for key, given in self.slots():
            if own := sorted(given.names & set(self.value.values())):
                cure = "To mean the true value, give the measured one another name with `value`."
                raise InputError(f"a simulated error or offset cannot read '{own[0]}', a measured column. {cure}", key)
        for name, how in self.measured.items():
            if how.limit:
                cause = "cannot be simulated, because the job does not say which sources get a limit."
                raise InputError(cause, ("measured", name, "limit"))
        if like is None:
            for key, given in self.slots():
                if missing := sorted(given.names - {*hypers, *self.parameters}):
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
            values = {**true, **axis.columns, **hypers}
            origin, step = axis.line(values)
            errors = [error_size(error)(values) for error in self.error[name]]
            if not np.isfinite(sum(errors, origin)).all():
                raise InputError(
                    "the error is negative or the error or offset is no number, for a simulated source.",
                    ("measured", name),
                )
            if len(errors) > 1:
                if np.count_nonzero(correlation[:, self.parameters.index(name)]) > count:
                    raise InputError("an asymmetric error cannot be correlated with another.", ("measured", name))
                residual, step = -draw_gaps(residual, *errors) * noisy, axis.gain
            value = (COORDINATES[axis.coordinate].measure(true[name]) + step * residual - origin) / axis.gain
            if not np.isfinite(value).all():
                cause = f"the population gives {name} = {true[name][np.argmin(np.isfinite(value))]:.4g}"
                raise InputError(f"{cause}, which has no {axis.coordinate}. Give it a `min`.", ("measured", name, "in"))
            columns[self.value[name]] = value
            if (error_column := f"{self.value[name]}_error") not in hypers and len(errors) == 1:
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

    def classify(self, detection: Detection, catalogue: Catalogue, hypers: Ranges) -> None:
        if not isinstance(detection, Threshold):
            super().classify(detection, catalogue, hypers)
            return
        for name in detection.bounds:
            with under("measured", name):
                self._require_plain(name, catalogue)
        axes = {name: self._axis(name, np.zeros(len(catalogue)), catalogue, hypers) for name in detection.bounds}
        correlated = np.abs(self._correlation(catalogue)[0]).max(0) > 0
        pairs = product(enumerate(self.parameters), repeat=2)
        detection.classify(axes, {(a, b): correlated[i, j] for (i, a), (j, b) in pairs})

    def _true_names(self, name: str, catalogue: Catalogue) -> frozenset[str]:
        """The source parameters whose true values this one's error or offset reads."""
        read = frozenset().union(*(given.names for _, given in self._slots(name)))
        return read.intersection(self.parameters).difference(catalogue.names)

    def _oddity(self, name: str, catalogue: Catalogue) -> str:
        """What makes this parameter's likelihood other than a Gaussian in y, if anything."""
        if self.measured[name].limit:
            return "limits"
        if len(self.error[name]) > 1:
            return "an asymmetric error"
        return "an error or offset that reads a true value" if self._true_names(name, catalogue) else ""

    def _require_plain(self, name: str, catalogue: Catalogue) -> None:
        if oddity := self._oddity(name, catalogue):
            raise InputError(f"needs a plain Gaussian error on '{name}', which has {oddity}.")

    def _sides(self, name: str, catalogue: Catalogue) -> Array:
        with under("measured", name, "limit"):
            return read_sides(catalogue, limit) if (limit := self.measured[name].limit) else np.zeros(len(catalogue))

    def _shape(self, name: str, axis: Axis, catalogue: Catalogue, hypers: Ranges) -> Shape:
        errors, true = [error_size(error) for error in self.error[name]], self._true_names(name, catalogue)
        sharp = ~np.any([ever(lambda e: e > 0, error, axis.columns, hypers, len(catalogue)) for error in errors], 0)
        if sharp.any() and not true.isdisjoint(axis.offset.names):
            cause = f"{catalogue.place(int(sharp.argmax()))}: an offset that reads a true value needs an error above 0."
            raise InputError(cause, ("measured", name, "offset"))
        return Shape(errors[0], errors[-1], axis.offset, true, self._sides(name, catalogue), sharp)

    def _axis(self, name: str, value: Array, catalogue: Catalogue, hypers: Ranges) -> Axis:
        true, limits, columns = self._true_names(name, catalogue), self._sides(name, catalogue) != 0, {}
        for key, given in self._slots(name):
            with under(*key):
                for used in sorted(given.names - true):
                    if used not in hypers and catalogue.find(used) is None and used != f"{self.value[name]}_error":
                        refuse_non_name(used)
                    if used in catalogue.names or used not in hypers:
                        columns[used] = read_column(catalogue, used, hypers, limits if key[2] == "error" else None)
                check_rows(given, np.isfinite, "not a finite number", catalogue, columns, hypers)
                if key[2] == "error":
                    check_error(given, catalogue, columns, hypers)
        how = self.measured[name]
        gain = np.full(len(value), UNITS[how.unit])
        return Axis(how.coordinate, value * gain, gain, error_size(self.error[name][0]), self.offset[name], columns)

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
