"""Which columns of a catalogue look like measured values and their errors."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError
from hiermc.likelihoods.shapes import SIDES, read_sides

_WORD = "error|err|uncertainty|unc|sigma|stddev|std|sd"
SPELLINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (rf"(.+?)[_ .-]?(?:{_WORD})", r"(.+)_e", rf"(?:{_WORD}|sig)[_ .-]?(.+)", r"[ed]_?(.+)")
]
"""Names of errors, in which the group is the value's name."""
BELOW = re.compile(r"(.+?)[_ .-]?(?:lo|low|lower|minus|down)", re.IGNORECASE)
ABOVE = re.compile(r"(.+?)[_ .-]?(?:hi|high|upper|plus|up)", re.IGNORECASE)
LIMIT_SPELLINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (r"(.+?)[_ .-]?(?:limit|lim|flag|sign)", r"(?:limit|lim|l|f)_?(.+)")
]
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
    """The smaller one of an asymmetric error. It is 0 for a limit that has none."""
    limit: str = ""
    """The column that marks limits, if any."""

    @property
    def usable(self) -> Array:
        return np.isfinite(self.values) & np.isfinite(self.errors) & (self.errors >= 0)


def find_pairs(catalogue: Catalogue) -> list[Pair]:
    """Those that have a usable row, the likeliest to be wanted first."""
    offered = _error_candidates(catalogue)
    errors: dict[str, tuple[str, ...]] = {}
    for spelling in SPELLINGS:
        for name, columns in offered.items():
            value = _named_in(name, spelling, catalogue)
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


def with_limits(catalogue: Catalogue, pairs: list[Pair]) -> list[Pair]:
    """The pairs, each with its column of limit signs."""
    marked = {pair.value: pair for pair in pairs}
    head = catalogue.take(np.arange(min(len(catalogue), 10)))  # which spares reading most columns
    for name in catalogue.names:
        if not (_holds_only_signs(head, name) and _holds_only_signs(catalogue, name)):
            continue
        if not (limited := read_sides(catalogue, name) != 0).any():
            continue
        named = (_named_in(name, spelling, catalogue) for spelling in LIMIT_SPELLINGS)
        if not (value := next(filter(None, named), pairs[0].value if len(pairs) == 1 else None)):
            raise InputError(
                f"{catalogue.origin}: the column '{name}' marks limits, but its name does not say of what. "
                f"Name it after its values, as in '{pairs[0].value}_limit'."
            )
        if pair := marked.get(value):
            hard = np.isnan(pair.errors) & limited
            marked[value] = pair._replace(errors=np.where(hard, 0, pair.errors), limit=name)
    return list(marked.values())


def _holds_only_signs(catalogue: Catalogue, name: str) -> bool:
    try:
        return {*catalogue.texts(name)} <= SIDES.keys()
    except InputError:  # as for a column of arrays
        return False


def _named_in(name: str, spelling: re.Pattern[str], catalogue: Catalogue) -> str | None:
    """The column whose name this one holds, in its own letter case if there is one."""
    if not (match := spelling.fullmatch(name)):
        return None
    alike = (other for other in catalogue.names if other.lower() == match[1].lower())
    return match[1] if match[1] in catalogue.names else next(alike, None)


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
