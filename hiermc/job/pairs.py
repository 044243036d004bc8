"""Which columns of a catalogue look like measured values and their errors."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import Catalogue, to_number
from hiermc.errors import InputError

_WORD = "error|err|uncertainty|unc|sigma|stddev|std|sd"
SPELLINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (rf"(.+?)[_ .-]?(?:{_WORD})", r"(.+)_e", rf"(?:{_WORD}|sig)[_ .-]?(.+)", r"[ed]_?(.+)")
]
"""Names of errors, in which the group is the value's name."""
PARALLAXES = ("parallax", "plx")
FAVOURITES = (*PARALLAXES, "pmra", "pmdec", "pmde", "radial_velocity", "rv")
POSITIONS = re.compile(r"(ra|dec?)(_icrs|j2000)?", re.IGNORECASE)
"""Archives give these in degrees and their errors in milliarcseconds."""


class Pair(NamedTuple):
    value: str
    error: str | None
    values: Array
    errors: Array

    @property
    def usable(self) -> Array:
        return np.isfinite(self.values) & np.isfinite(self.errors) & (self.errors >= 0)


def find_pairs(catalogue: Catalogue) -> list[Pair]:
    """Those that have a usable row, the likeliest to be wanted first."""
    names = {name.lower(): name for name in catalogue.names} | {name: name for name in catalogue.names}
    errors: dict[str, str] = {}
    for spelling in SPELLINGS:
        for error in catalogue.names:
            match = spelling.fullmatch(error)
            value = match and (names.get(match[1]) or names.get(match[1].lower()))
            if value and error not in errors.values() and not POSITIONS.fullmatch(value):
                errors.setdefault(value, error)
    if not errors:  # a bare `error` belongs to the column before it
        neighbours = zip(catalogue.names, catalogue.names[1:], strict=False)
        errors = {value: error for value, error in neighbours if re.fullmatch(_WORD, error, re.IGNORECASE)}
    pairs = [Pair(value, error, *(_numbers(catalogue, n) for n in (value, error))) for value, error in errors.items()]
    order = {name: place for place, name in enumerate(FAVOURITES)}
    return sorted(
        (pair for pair in pairs if pair.usable.any()),
        key=lambda pair: (order.get(pair.value.lower(), len(order)), -pair.usable.sum()),
    )


def exact_columns(catalogue: Catalogue) -> Iterator[Pair]:
    """Columns of numbers with no errors. Fractions come before whole numbers, which are often identifiers."""
    later = []
    for name in catalogue.names:
        pair = Pair(name, None, _numbers(catalogue, name), np.zeros(len(catalogue)))
        if pair.usable.all() and np.ptp(pair.values) and (pair.values % 1).any():
            yield pair
        elif pair.usable.any():
            later.append(pair)
    yield from sorted(later, key=lambda pair: -pair.usable.sum())


def _numbers(catalogue: Catalogue, name: str) -> Array:
    """NaN wherever a row has no number."""
    try:
        cells = catalogue.cells(name)
    except InputError:
        return np.full(len(catalogue), np.nan)
    numbers = np.array([*map(to_number, cells.data)] if cells.dtype.kind == "T" else cells.data, float)
    return np.where(np.ma.getmaskarray(cells), np.nan, numbers)
