"""Which columns of a catalogue look like measured values and their errors."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError

_WORD = "error|err|uncertainty|unc|sigma|stddev|std|sd"
SPELLINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (rf"(.+?)[_ .-]?(?:{_WORD})", r"(.+)_e", rf"(?:{_WORD}|sig)[_ .-]?(.+)", r"[ed]_?(.+)")
]
"""Names of errors, in which the group is the value's name."""
BELOW = re.compile(r"(.+?)[_ .-]?(?:lo|low|lower|minus|down)", re.IGNORECASE)
ABOVE = re.compile(r"(.+?)[_ .-]?(?:hi|high|upper|plus|up)", re.IGNORECASE)
PARALLAXES = ("parallax", "plx")
FAVOURITES = (*PARALLAXES, "pmra", "pmdec", "pmde", "radial_velocity", "rv")
POSITIONS = re.compile(r"(ra|dec?)(_icrs|j2000)?", re.IGNORECASE)
"""Archives give these in degrees and their errors in milliarcseconds."""


class Pair(NamedTuple):
    value: str
    error: tuple[str, ...]
    """No column, one, or those of the errors below and above."""
    values: Array
    errors: Array
    """The smaller one of an asymmetric error."""

    @property
    def usable(self) -> Array:
        return np.isfinite(self.values) & np.isfinite(self.errors) & (self.errors >= 0)


def find_pairs(catalogue: Catalogue) -> list[Pair]:
    """Those that have a usable row, the likeliest to be wanted first."""
    names = {name.lower(): name for name in catalogue.names} | {name: name for name in catalogue.names}
    offered = _error_candidates(catalogue)
    errors: dict[str, tuple[str, ...]] = {}
    for spelling in SPELLINGS:
        for name, columns in offered.items():
            match = spelling.fullmatch(name)
            value = match and (names.get(match[1]) or names.get(match[1].lower()))
            if value and columns not in errors.values() and not POSITIONS.fullmatch(value):
                errors.setdefault(value, columns)
    if not errors:  # a bare `error` belongs to the column before it
        for name, columns in offered.items():
            if re.fullmatch(_WORD, name, re.IGNORECASE) and (place := min(map(catalogue.names.index, columns))):
                errors[catalogue.names[place - 1]] = columns
    pairs = [
        Pair(value, columns, _numbers(catalogue, value), np.min([_numbers(catalogue, name) for name in columns], 0))
        for value, columns in errors.items()
    ]
    order = {name: place for place, name in enumerate(FAVOURITES)}
    return sorted(
        (pair for pair in pairs if pair.usable.any()),
        key=lambda pair: (order.get(pair.value.lower(), len(order)), -pair.usable.sum()),
    )


def _error_candidates(catalogue: Catalogue) -> dict[str, tuple[str, ...]]:
    """Every column; and the two sides of an asymmetric error, under the name that they share."""
    names = catalogue.names
    below, above = ({match[1]: name for name in names if (match := side.fullmatch(name))} for side in (BELOW, ABOVE))
    offered: dict[str, tuple[str, ...]] = {stem: (below[stem], above[stem]) for stem in below if stem in above}
    # In VizieR, E_x beside e_x is the upper error.
    offered |= {name: (name, f"E{name[1:]}") for name in names if name.startswith("e_") and f"E{name[1:]}" in names}
    return offered | {name: (name,) for name in names if name not in offered}


def exact_columns(catalogue: Catalogue) -> Iterator[Pair]:
    """Columns of numbers with no errors. Fractions come before whole numbers, which are often identifiers."""
    later = []
    for name in catalogue.names:
        pair = Pair(name, (), _numbers(catalogue, name), np.zeros(len(catalogue)))
        if pair.usable.all() and np.ptp(pair.values) and (pair.values % 1).any():
            yield pair
        elif pair.usable.any():
            later.append(pair)
    yield from sorted(later, key=lambda pair: -pair.usable.sum())


def _numbers(catalogue: Catalogue, name: str) -> Array:
    """NaN wherever a row has no number."""
    try:
        return catalogue.loose_numbers(name)
    except InputError:
        return np.full(len(catalogue), np.nan)
