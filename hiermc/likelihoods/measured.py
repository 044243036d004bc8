"""What a job says of one measured parameter, and the reading and checking of its columns and errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array, Ranges, Values
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, suggest
from hiermc.likelihoods.coordinates import COORDINATES
from hiermc.probes import check_rows
from hiermc.slots import Computed, Expression, Name, Number, Slot, SlotLike, slot

UNITS = {None: 1.0, "rad": 1.0, "deg": math.pi / 180}


@dataclass(frozen=True)
class Measured:
    """How one source parameter x was measured: value - offset = y(x) + Normal(0, error).

    `value` is a column, by default the parameter's name, and `error` defaults to the column `<value>_error`.
    `error` may be a pair, (below, above). `limit` is a column of `<`, `>` or nothing.
    """

    value: str | None = None
    error: SlotLike | Sequence[SlotLike] | None = None
    offset: SlotLike = 0
    coordinate: str = "linear"
    unit: str | None = None
    limit: str | None = None


def check_coordinate(coordinate: str, key: str) -> None:
    if coordinate not in COORDINATES:
        raise InputError(f"'{coordinate}' is not a coordinate.{suggest(coordinate, COORDINATES)}", (key,))


def error_slots(given: SlotLike | Sequence[SlotLike]) -> list[Slot]:
    if not isinstance(given, list | tuple):
        return [slot(given)]
    if len(given) != 2:
        raise InputError(f"an asymmetric error is [below, above], not a list of {len(given)}.")
    return [slot(each) for each in given]


def error_size(error: Slot) -> Slot:
    """Where an expression gives a negative error, there is no likelihood."""
    return Computed(_nan_if_negative, (error,)) if isinstance(error, Expression) else error


def _nan_if_negative(error: Array) -> Array:
    return np.where(error < 0, np.nan, error)


def check_error(error: Slot, catalogue: Catalogue, columns: Values, hypers: Ranges) -> None:
    check_rows(error, lambda e: e >= 0, "negative, which an error cannot be,", catalogue, columns, hypers)
    if isinstance(error, Number) and not 0 <= error.value < math.inf:
        raise InputError(f"an error must be finite and not negative, not {error.value:g}.")
    if isinstance(error, Name) and error.name in columns:
        catalogue.require(columns[error.name] >= 0, error.name, "is negative, which an error cannot be")
    elif isinstance(error, Name) and error.name in hypers and hypers[error.name][0] < 0:
        raise InputError(f"the prior of '{error.name}' allows negative errors. Give it `min: 0`.")


def read_column(catalogue: Catalogue, name: str, hypers: Ranges, may_be_empty: Array | None = None) -> Array:
    """An empty cell counts as 0 in the rows where that is allowed."""
    if name in hypers:
        raise InputError(f"'{name}' is both a hyper-parameter and a column in use. Rename one of them.")
    if catalogue.find(name) is None:
        raise InputError(f"{catalogue.origin} has no column '{name}'.{suggest(name, [*catalogue.names, *hypers])}")
    if may_be_empty is None or not may_be_empty.any():
        return catalogue.numbers(name)
    numbers, filled = np.zeros(len(catalogue)), np.flatnonzero(~may_be_empty | (catalogue.texts(name) != ""))
    numbers[filled] = catalogue.take(filled).numbers(name) if len(filled) else 0
    return numbers
