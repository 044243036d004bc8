"""A user's ln L as a likelihood like any other."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hiermc.arrays import Array, Ranges, Values, numerical
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, Key, require_type, suggest, under
from hiermc.likelihoods.base import Axis, Index, Likelihood, Observations, Rows
from hiermc.own.code import Code, Function, first_fault, listed
from hiermc.own.locating import Region, locate
from hiermc.own.trials import require_elementwise
from hiermc.slots import Name, Number, Slot, slot

KEY = ("sources", "likelihood")
HINTS = ("min", "max", "near", "scale")
EMPTY = ("", "nan", "--")


@dataclass(frozen=True)
class Evaluator:
    """The user's function on the rows of one catalogue."""

    function: Function
    catalogue: Catalogue
    columns: dict[str, Array]
    bounds: Ranges

    @numerical
    def __call__(self, values: Values, rows: Array) -> Array:
        """ln L, and -inf outside the bounds, whatever the function says there."""
        variables = {name: values[name] for name in self.function.arguments if name in values}
        given = variables | {name: column[rows] for name, column in self.columns.items()}
        result, inside = self.function.array(given, KEY), np.ones(rows.shape, bool)
        for name, (low, high) in self.bounds.items():
            inside = inside & (values[name] >= low) & (values[name] <= high)
        faulty = np.isnan(result) & inside
        if (index := first_fault(faulty, variables)) is not None:
            place = self.catalogue.place(int(np.broadcast_to(rows, faulty.shape)[index]))
            raise InputError(
                f"{self.function.name} returned NaN for {place}, at {listed(given, faulty.shape, index)}. "
                "Return -inf where the data are impossible, or give min and max under sources.parameters.",
                KEY,
            )
        return np.where(inside & (result < np.inf), result, -np.inf)  # the very tip of a spike holds no probability


@dataclass(frozen=True)
class OwnObservations(Observations):
    """A residual is the distance from where the source was found, in units of the width found there."""

    evaluator: Evaluator
    rows: Array
    axes: dict[str, Axis]
    reweighs: bool
    needs: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        spread = np.eye(len(self.axes))[..., None].repeat(len(self.rows), 2)
        vars(self).update(parameters=tuple(self.axes), spread=spread)

    def take(self, index: Index) -> Self:
        return replace(self, rows=self.rows[index], axes={name: axis.take(index) for name, axis in self.axes.items()})

    def points(self, residuals: Rows, hypers: Values) -> tuple[dict[str, Array], Array]:
        return self._parameters(residuals), self.log_residual_density(residuals)

    def log_residual_density(self, residuals: Rows) -> Array:
        log_weight = sum((np.log(axis.gain) for axis in self.axes.values()), np.zeros(residuals[0].shape))
        if not self.reweighs:
            log_weight = log_weight + self.evaluator(self._parameters([r.astype(float) for r in residuals]), self.rows)
        return log_weight.astype(residuals[0].dtype, copy=False)

    def log_reweight(self, values: Values) -> Array:
        wanted = {name: value for name, value in values.items() if name not in self.evaluator.columns}
        return self.evaluator(wanted, self.rows).astype(values[self.parameters[0]].dtype, copy=False)

    def content(self) -> Iterator[Array]:
        yield from self.evaluator.columns.values()

    def log_constant(self) -> float:
        return 0.0

    def _parameters(self, residuals: Rows) -> dict[str, Array]:
        return {name: axis.parameter(r, {})[0] for (name, axis), r in zip(self.axes.items(), residuals, strict=True)}


class OwnLikelihood(Likelihood):
    """A function that takes source parameters, columns and hyper-parameters by name, and returns ln L.

    `parameters` may give each source parameter `min` and `max`, and the hints `near` and `scale`. The columns in
    `allow_empty` arrive with NaN in their empty cells.
    """

    def __init__(
        self, target: Any, parameters: Mapping[str, Mapping[str, Any]] | None = None, allow_empty: Sequence[str] = ()
    ) -> None:
        with under(*KEY):
            code = Code(target)
            self.function, self.simulator = code.main("log_likelihood"), code.method("simulate")
            if not re.search(r"(?i)log|(^|_)ln|lambda|partial", self.function.name):
                cause = f"a likelihood returns ln L, and its name must say so: rename {code.name} to log_{code.name}."
                raise InputError(cause)
        require_type(allow_empty, list | tuple, "a list of columns", "sources", "allow_empty")
        self.allow_empty, self.parameters = tuple(allow_empty), ()
        self.hints: dict[str, dict[str, Slot]] = {}
        for name, hints in (parameters or {}).items():
            self.hints[name] = {}
            for key, given in hints.items():
                with under("sources", "parameters", name, key):
                    if key not in HINTS:
                        raise InputError(f"unknown key.{suggest(key, HINTS)}")
                    self.hints[name][key] = slot(given)
                    if key in ("min", "max") and self.hints[name][key].names:
                        raise InputError("must be a number. For an edge that moves, return -inf beyond it.")
        self.expected: Values = {}
        self.support: Ranges = {}

    def over(self, parameters: tuple[str, ...]) -> Self:
        arguments = self.function.arguments
        for name in parameters:
            if name not in arguments:
                raise InputError(f"{self.function.name} has no argument '{name}', which the population is over.", KEY)
        for key, names, known in (("parameters", self.hints, parameters), ("allow_empty", self.allow_empty, arguments)):
            for name in names:
                if name not in known:
                    raise InputError(f"'{name}' is not in use.{suggest(name, known)}", ("sources", key, name))
        covering = copy(self)
        covering.parameters = parameters
        return covering

    def expecting(self, draws: Values, support: Ranges) -> Self:
        """A copy that knows where to look: draws of the sources and hyper-parameters, and the population's edges."""
        informed = copy(self)
        informed.expected, informed.support = draws, support
        return informed

    def slots(self) -> Iterator[tuple[Key, Slot]]:
        return ((("likelihood",), Name(name)) for name in self.function.arguments if name not in self.parameters)

    def describe(self) -> str:
        return repr((self.function.code.digest, self.hints))

    def observe(self, catalogue: Catalogue, hypers: Ranges, true: Values | None = None) -> OwnObservations:
        columns = self._columns(self.function, catalogue, [*hypers, *self.parameters])
        typical = {name: np.median(self.expected[name]) for name in self.function.arguments if name in hypers}
        regions = {name: self._region(name, catalogue) for name in self.parameters}
        bounds = {name: (region.low, region.high) for name, region in regions.items()}
        evaluator, rows = Evaluator(self.function, catalogue, columns, bounds), np.arange(len(catalogue))
        marks = [column for column in columns.values() if column.dtype.kind == "f"] or [np.zeros(len(rows))]
        try:
            centre, width = locate(lambda x, index: evaluator({**x, **typical}, index), regions, np.array(marks))
            alone = evaluator({name: x[-1:] for name, x in centre.items()} | typical, rows[-1:])
            require_elementwise(self.function.name, evaluator({**centre, **typical}, rows)[-1:], alone)
        except InputError as error:
            raise InputError(error.cause, ("likelihood",)) from error.__cause__
        axes = {}
        for name, region in regions.items():
            scale = width[name] if region.scale is None else np.where(region.scale > 0, region.scale, width[name])
            if np.isnan(scale).any():
                cause = (
                    f"{catalogue.place(int(np.isnan(scale).argmax()))}: ln L is -inf at every {name} that was tried."
                )
                advice = f"Check the row, or say where to look, with parameters: {{{name}: {{near: COLUMN}}}}."
                raise InputError(f"{cause} {advice}", ("likelihood",))
            axes[name] = Axis("linear", centre[name], scale, Number(1.0), Number(0.0), {})
        return OwnObservations(evaluator, rows, axes, bool(typical))

    def simulate(
        self, true: Values, hypers: Values, like: Catalogue | None, rng: np.random.Generator, noisy: bool
    ) -> dict[str, Array]:
        if not self.simulator or not noisy:
            cause = f"{self.function.code.name} has no method `simulate`, so hiermc cannot make its data."
            raise InputError(cause if noisy else "a likelihood of your own always adds its noise.", ("simulate",))
        columns = self._columns(self.simulator, like, [*hypers, *true, "rng"])
        with under("likelihood"):
            made = self.simulator({**hypers, **true, **columns, "rng": rng})
            shape = true[self.parameters[0]].shape
            if not isinstance(made, Mapping) or any(np.shape(column) not in (shape, ()) for column in made.values()):
                raise InputError(f"{self.simulator.name} must return a dict of columns, with a value for each source.")
        return columns | {name: np.broadcast_to(column, shape) for name, column in made.items()}

    def _columns(self, function: Function, catalogue: Catalogue | None, others: Sequence[str]) -> dict[str, Array]:
        columns = {}
        with under("likelihood"):
            for name in function.arguments:
                if name not in others and catalogue and catalogue.find(name):
                    columns[name] = self._column(name, catalogue)
                elif name not in others and name not in function.optional:
                    advice = suggest(name, [*others, *(catalogue.names if catalogue else ())])
                    cause = f"{function.name} takes '{name}', which is no source parameter, column or hyper-parameter."
                    raise InputError(cause + advice)
                elif catalogue and name in catalogue.names and name in self.expected and name not in self.parameters:
                    raise InputError(f"'{name}' is both a hyper-parameter and a column in use. Rename one of them.")
        return columns

    def _column(self, name: str, catalogue: Catalogue) -> Array:
        cells, numbers = catalogue.cells(name), np.full(len(catalogue), np.nan)
        filled = np.flatnonzero([str(cell).strip().lower() not in EMPTY for cell in cells])
        if len(filled) == len(numbers):
            return catalogue.numbers(name)
        if name not in self.allow_empty:
            cause = "is missing. If this row does not use it, list the column under sources.allow_empty"
            catalogue.require(np.isin(np.arange(len(numbers)), filled), name, cause)
        if len(filled):
            numbers[filled] = catalogue.take(filled).numbers(name)
        return numbers

    def _region(self, name: str, catalogue: Catalogue) -> Region:
        hints: dict[str, Any] = {}
        for key, given in self.hints.get(name, {}).items():
            with under("parameters", name, key):
                hints[key] = given({column: self._column(column, catalogue) for column in given.names})
        low, high = self.support[name]
        low, high = max(low, float(hints.get("min", low))), min(high, float(hints.get("max", high)))
        if low >= high:
            raise InputError("min and max leave no room within the population.", ("parameters", name))
        near, scale = (hints[key] + np.zeros(len(catalogue)) if key in hints else None for key in ("near", "scale"))
        draws = self.expected[name]
        return Region(low, high, np.clip(draws[np.isfinite(draws)], low, high), near, scale)
