"""Tables of weighted samples: the keys that describe them, and their columns."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from hiermc.arrays import Array
from hiermc.catalogue import Catalogue, to_number
from hiermc.comparison.models import Sampled
from hiermc.comparison.quantities import DERIVED, ingredients, quantity
from hiermc.errors import InputError, under
from hiermc.job.schema import Names, Positive, Section, Text, Whole
from hiermc.readers import read_catalogue
from hiermc.readers.formats import opened


class HeaderRate(Section):
    """Where a file's header gives a number of events, and what they are per. All count from 1."""

    line: Whole = Field(ge=1)
    count: Whole = Field(ge=1)
    per: Whole | None = Field(None, ge=1)


class TableSection(Section):
    samples: Text
    of: Names | None = None
    columns: dict[str, Text] = Field(default_factory=dict)
    masses: list[Text] | None = None
    weight: Text | None = None
    expected_detections: Positive | None = None
    header_rate: HeaderRate | None = None
    exposure: Positive | None = None

    @model_validator(mode="after")
    def check_together(self) -> Self:
        if self.masses is not None and len(self.masses) != 2:
            raise InputError(f"expected the two columns of a binary's masses, not {len(self.masses)}.", ("masses",))
        if self.expected_detections and (self.header_rate or self.exposure):
            raise InputError("cannot be given with header_rate or exposure.", ("expected_detections",))
        return self


def read_table(file: Path, keys: TableSection, names: Iterable[str]) -> Sampled:
    with under("samples"):
        table = read_catalogue(file)
    points, weights = quantities(table, names, keys.masses, keys.columns), np.ones(len(table))
    if keys.weight:
        with under("weight"):
            weights = table.numbers(column := _column(table, keys.weight))
            table.require(weights >= 0, column, "is negative, and so cannot be a weight")
    expected = keys.expected_detections
    if keys.header_rate:
        with under("header_rate"):
            expected = _header_rate(file, keys.header_rate) * (keys.exposure or 1)
    elif not expected and (keys.weight or keys.exposure):
        expected = weights.sum() * (keys.exposure or 1)
    return Sampled(points, weights, expected, counted=not keys.expected_detections)


def own_names(file: Path, keys: TableSection) -> list[str]:
    """What a table is compared on, if nothing else says."""
    if keys.masses or keys.columns:
        return ["chirp_mass"] if keys.masses else list(keys.columns)
    table = read_catalogue(file)
    with under("weight"):
        names = [name for name in table.names if not keys.weight or name != table.find(_column(table, keys.weight))]
    if len(names) != 1:
        listed = ", ".join(names[:8]) + ", ..." * (len(names) > 8)
        raise InputError(f"{file} has the columns {listed}. Choose among them with --of, --masses and --weight.")
    return names


def quantities(
    table: Catalogue, names: Iterable[str], masses: Sequence[str] | None, columns: dict[str, str]
) -> dict[str, Array]:
    """A name is a renamed column, else comes from `masses`, else is a column, else comes from mass_1 and mass_2."""
    found = {}
    for name in names:
        if name in columns:
            with under("columns", name):
                found[name] = table.numbers(_column(table, columns[name]))
        elif name in DERIVED and masses:
            with under("masses"):
                found[name] = DERIVED[name](*(_mass(table, each) for each in masses))
        elif name in DERIVED and (parts := _binary(table, name, columns)):
            found[name] = quantity(name, {part: _mass(table, columns.get(part, part)) for part in parts})
        else:
            found[name] = table.numbers(_column(table, name))
    return found


def _binary(table: Catalogue, name: str, columns: dict[str, str]) -> tuple[str, ...]:
    try:
        return ingredients(name, [*table.names, *columns])
    except InputError:
        return ()


def _mass(table: Catalogue, name: str) -> Array:
    masses = table.numbers(column := _column(table, name))
    table.require(masses > 0, column, "is not above 0")
    return masses


def _column(table: Catalogue, name: str) -> str:
    """A heading such as col.3:m1rem/Msun also answers to m1rem."""
    matches = [each for each in table.names if re.fullmatch(rf"(.*:)?{re.escape(name)}(/\w+)?", each)]
    return matches[0] if len(matches) == 1 and not table.find(name) else name


def _header_rate(file: Path, place: HeaderRate) -> float:
    with opened(file) as stream:
        words = next(islice(stream, place.line - 1, None), b"").decode(errors="replace").replace(",", " ").split()

    def number(position: int) -> float:
        value = to_number(words[position - 1]) if position <= len(words) else None
        if value is None or not 0 < value < np.inf:
            raise InputError(f"{file}, line {place.line}: word {position} is not a number above 0.")
        return value

    return number(place.count) / (number(place.per) if place.per else 1)
