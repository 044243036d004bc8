"""Which columns of a catalogue look like measured values and their errors."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import LIMIT_SIGN, Catalogue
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
BARE_LIMIT = re.compile(r"(is|upper)?[_ .-]?(limit|lim|flag|sign|upper|up|ul)\W*", re.IGNORECASE)
SIGN = re.compile(f"{LIMIT_SIGN}+[=~:]?")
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
    """The pairs, each with its column of limit signs. Any doubt about such a column is refused."""
    marked = {pair.value: pair for pair in pairs}
    head = catalogue.take(np.arange(min(len(catalogue), 10)))
    for name in catalogue.names:
        if bare := BARE_LIMIT.fullmatch(name):
            value = pairs[0].value if len(pairs) == 1 and pairs[0].error else None
        else:
            value = next(filter(None, (_named_in(name, spelling, catalogue) for spelling in LIMIT_SPELLINGS)), None)
        # A column whose name says nothing is read whole only if it starts as signs would, which spares most.
        suspect = value in marked if value else bare or _marks(head, name) <= SIDES.keys()
        if not (suspect and any(map(SIGN.fullmatch, _marks(catalogue, name)))):
            continue
        if not value:
            cause = "marks limits, but its name does not say of what. Name it after its values, as in"
            raise InputError(f"{catalogue.origin}: the column '{name}' {cause} '{pairs[0].value}_limit'.")
        if other := marked[value].limit:
            raise InputError(f"{catalogue.origin}: both '{other}' and '{name}' mark limits of '{value}'. Keep one.")
        marked[value] = _limited(catalogue, marked[value], name)
    return list(marked.values())


def _limited(catalogue: Catalogue, pair: Pair, column: str) -> Pair:
    limits = (read_sides(catalogue, column) != 0) & np.isfinite(pair.values)
    for name in pair.error:
        sound = (_numbers(catalogue, name) >= 0) | (catalogue.texts(name) == "")
        catalogue.require(sound | ~limits, name, "is no error. Leave it empty for a hard limit")
    return pair._replace(errors=np.where(limits & np.isnan(pair.errors), 0, pair.errors), limit=column)


def _marks(catalogue: Catalogue, name: str) -> set[str]:
    try:
        return set(catalogue.texts(name))
    except InputError:  # as for a column of arrays
        return set()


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
