"""From a file's columns to the population's coordinates: other names, the masses' frames, and formulas."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import Catalogue
from hiermc.cosmology import Cosmology
from hiermc.errors import InputError, require_type, under
from hiermc.likelihoods.sample_priors import COORDINATES
from hiermc.readers.tables import Table

Formula = tuple[str, str, Callable[..., Array]]
"""A name, the names that give it, and how."""

MASSES = ("mass_1", "mass_2", "chirp_mass", "total_mass")
"""In a population these are source-frame. Here each has the suffix _source or _detector."""
OTHER_NAMES = {
    "mass_1_source": ("mass1_source", "srcmass1"),
    "mass_2_source": ("mass2_source", "srcmass2"),
    "mass_1_detector": ("m1_detector_frame_Msun",),
    "mass_2_detector": ("m2_detector_frame_Msun",),
    "luminosity_distance": ("luminosity_distance_Mpc",),
    **{f"a_{i}": (f"spin{i}_a",) for i in "12"},
    **{f"tilt_{i}": (f"spin{i}_polar",) for i in "12"},
    **{f"cos_tilt_{i}": (f"costilt{i}",) for i in "12"},
    **{f"spin_{i}{axis}": (f"spin{i}{axis}",) for i in "12" for axis in "xyz"},
}
OWN_NAMES = {
    "GWTC-1": {"a_1": "spin1", "a_2": "spin2"},
    "PyCBC": {"mass_1_detector": "mass1", "mass_2_detector": "mass2", "luminosity_distance": "distance"},
}
"""Names that mean this only in one kind of file."""
BILBY_COLUMNS = ("luminosity_distance", "geocent_time")
"""Beside these a plain mass_1 could be bilby's, in the detector's frame."""


def merger_formulas(cosmology: Cosmology) -> list[Formula]:
    formulas: list[Formula] = [
        ("redshift", "luminosity_distance", cosmology.redshift),
        ("mass_ratio", "mass_2_source mass_1_source", np.divide),
        ("mass_ratio", "mass_2_detector mass_1_detector", np.divide),
        ("chi_eff", "spin_1z spin_2z mass_ratio", lambda first, second, q: (first + q * second) / (1 + q)),
        *((f"{mass}_source", f"{mass}_detector redshift", lambda m, z: m / (1 + z)) for mass in MASSES),
        ("mass_1_source", "chirp_mass_source mass_ratio", lambda chirp, q: chirp * (1 + q) ** 0.2 / q**0.6),
        ("mass_2_source", "mass_1_source mass_ratio", np.multiply),
        ("chirp_mass_source", "mass_1_source mass_ratio", lambda mass, q: mass * q**0.6 / (1 + q) ** 0.2),
    ]
    for i in "12":
        formulas += [
            (f"a_{i}", f"spin_{i}x spin_{i}y spin_{i}z", lambda x, y, z: np.sqrt(x * x + y * y + z * z)),
            (f"cos_tilt_{i}", f"tilt_{i}", np.cos),
            (f"cos_tilt_{i}", f"spin_{i}z a_{i}", np.divide),
            (f"spin_{i}z", f"a_{i} cos_tilt_{i}", np.multiply),
        ]
    return formulas


class Route(NamedTuple):
    """How to get a coordinate from the file's `columns`."""

    columns: tuple[str, ...]
    compute: Callable[[Catalogue], Array] | None = None
    """None if it is the one column as it stands."""

    def numbers(self, catalogue: Catalogue) -> Array:
        return self.compute(catalogue) if self.compute else catalogue.numbers(self.columns[0])


class Coordinates:
    """What a table can give, worked out from its names alone. `renames` is {our name: the file's}."""

    def __init__(self, table: Table, renames: Mapping[str, str], formulas: Sequence[Formula]) -> None:
        require_type(renames, Mapping, "a dict of {our name: the file's}", "columns")
        self.table, self.formulas = table, formulas
        self.notes: list[str] = []
        self.known = self._other_names()
        self.doubtful = self._place_masses()
        renamed = {}
        for ours, theirs in renames.items():
            with under("columns", ours):
                heading = self.heading(theirs)
                if ours in MASSES and heading in [self.known.get(f"{mass}_detector") for mass in MASSES]:
                    raise InputError(
                        f"'{heading}' in {table.origin} is a detector-frame mass, but {ours} is source-frame. "
                        f"Leave this out, and {ours} is worked out."
                    )
            renamed[_framed(ours)] = heading
        self.known = {name: taken for name, taken in self.known.items() if taken not in renamed.values()} | renamed

    def heading(self, name: str) -> str:
        self.table.header.cells(name)  # refuses a name that is missing or doubled
        return str(self.table.header.find(name))

    def route(self, name: str, above: tuple[str, ...] = ()) -> Route | None:
        """The way to a coordinate that does not pass through those `above` it."""
        name = _framed(name)
        if heading := self.known.get(name) or self.table.header.find(name):
            return Route((self.heading(heading),))
        for result, names, formula in self.formulas:
            if result == name and not set(names.split()) & set(above):
                inputs = [route for given in names.split() if (route := self.route(given, (*above, name)))]
                if len(inputs) == len(names.split()):
                    return _through(formula, inputs)
        return None

    def routes(self, names: Iterable[str]) -> dict[str, Route]:
        routes = {name: self.route(name) or self._missing(name) for name in names}
        for name, route in routes.items():
            if name in MASSES and self.table.header.find(name) not in (None, *route.columns) and not self.table.kind:
                self.notes.append(f"{name} is read from {' and '.join(route.columns)}, as it is source-frame")
        return routes

    def _other_names(self) -> dict[str, str]:
        find = self.table.header.find
        spellings = [(ours, theirs) for ours, others in OTHER_NAMES.items() for theirs in others]
        spellings += OWN_NAMES.get(self.table.kind, {}).items()
        return {ours: heading for ours, theirs in spellings if (heading := find(theirs)) and not find(ours)}

    def _place_masses(self) -> list[str]:
        """Give each plain mass its frame, or else list it as doubtful."""
        find = self.table.header.find
        plain = {mass: heading for mass in MASSES if (heading := find(mass))}

        def has(frame: str) -> bool:
            return any(f"{mass}_{frame}" in self.known or find(f"{mass}_{frame}") for mass in MASSES)

        if self.table.kind in ("bilby", "PESummary") or has("source"):
            frame = "detector"
        elif any(map(find, BILBY_COLUMNS)) and not has("detector"):
            return list(plain)
        else:
            frame = "source"
        self.known |= {f"{mass}_{frame}": heading for mass, heading in plain.items() if not find(f"{mass}_{frame}")}
        return []

    def _missing(self, name: str) -> Route:
        origin = self.table.origin
        if self.doubtful and name in (*MASSES, "mass_ratio"):
            source, detector = (", ".join(f"{m}{end}: {m}" for m in self.doubtful) for end in ("", "_detector"))
            raise InputError(
                f"{origin} does not show whether its masses are source-frame or, as bilby writes them, detector-frame. "
                f"Say which, with columns: {{{source}}} or columns: {{{detector}}}."
            )
        if name in MASSES and self.route(f"{name}_detector"):
            raise InputError(
                f"{origin} has {name} only in the detector's frame. It needs a column {name}_source"
                + (", redshift or luminosity_distance." if self.formulas else ", since the density is a column.")
            )
        if not self.formulas and name in COORDINATES:
            self.table.header.naming += " Nothing is derived, since the density is a column in the file's coordinates."
        return Route((self.heading(name),))


def evaluate(routes: Mapping[str, Route], catalogue: Catalogue) -> Catalogue:
    """The same rows with a column of finite numbers for each route."""
    columns: dict[str, Any] = {}
    for name, route in routes.items():
        with np.errstate(all="ignore"):
            values = route.numbers(catalogue)
        catalogue.require(np.isfinite(values), route.columns[0], f"gives no {name}")
        # A column that is float64 already is not held twice.
        given = catalogue.columns[route.columns[0]]
        columns[name] = given if not route.compute and type(given) is np.ndarray and given.dtype == float else values
    result = copy(catalogue)
    result.columns, result.refusals, result.aliases = columns, {}, {}
    result.headings = {name: name if route.compute else route.columns[0] for name, route in routes.items()}
    return result


def columns_of(routes: Mapping[str, Route]) -> list[str]:
    return [column for route in routes.values() for column in route.columns]


def _framed(name: str) -> str:
    return f"{name}_source" if name in MASSES else name


def _through(formula: Callable[..., Array], inputs: list[Route]) -> Route:
    columns = tuple(column for route in inputs for column in route.columns)
    return Route(columns, lambda catalogue: formula(*(route.numbers(catalogue) for route in inputs)))
