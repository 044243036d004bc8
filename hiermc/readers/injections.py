"""Found injections, from any table or from the LVK's O3 and O4 layouts, in the population's coordinates."""

import os
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, by_default_under, require_type
from hiermc.files import user_path
from hiermc.likelihoods.sample_priors import (
    SPIN_RANGES,
    check_coordinates,
    cosmology_named,
    log_spin_prior,
)
from hiermc.lisa.binaries import YEAR
from hiermc.model import Injections
from hiermc.readers.coordinates import Coordinates, columns_of, evaluate, merger_formulas
from hiermc.readers.posteriors import contents, find_table
from hiermc.readers.samples import as_names
from hiermc.readers.tables import Table
from hiermc.readers.trees import Group, child, is_compound, table_in

LOG_DENSITY = "lnpdraw_mass1_source_mass2_source_redshift_spin1x_spin1y_spin1z_spin2x_spin2y_spin2z"
SEMIANALYTIC_SNR = "semianalytic_observed_phase_maximized_snr_net"
THRESHOLDS = {"ifar": 1.0, "snr": 10.0}
STATED_BOUNDS = {"mass_1": "mass1", "mass_2": "mass2", "redshift": "redshift"}
"""The attributes min_<this> and max_<this> give the range that was drawn from."""
DENSITY = "draw_density"


def read_injections(
    file: str | os.PathLike[str],
    parameters: Sequence[str] | str,
    *,
    draw_density: str | None = None,
    generated: float | None = None,
    years: float | None = None,
    bounds: Mapping[str, Sequence[float]] | None = None,
    columns: Mapping[str, str] | None = None,
    ifar: float | None = None,
    snr: float | None = None,
    optional: Sequence[str] = (),
) -> Injections:
    """The found injections in the population's `parameters`. The keywords replace what an LVK file states."""
    require_type(file, str | os.PathLike, "a file's name", "injections")
    path, parameters = user_path(file), as_names(parameters, "parameters")
    thresholds = {key: value for key, value in (("ifar", ifar), ("snr", snr)) if value is not None}
    for key, value in thresholds.items():
        if not (isinstance(value, Real) and value > 0):
            raise InputError(f"must be a positive number, not {value!r}.", (key,))
    with by_default_under("injections"), contents(path) as root:
        if lvk := _lvk_table(root, str(path)):
            table, attributes = lvk
            if draw_density:
                raise InputError(f"has no use with {path}, whose LVK layout holds the density.", ("draw_density",))
            coordinates = Coordinates(table, columns or {}, merger_formulas(cosmology_named(None)))
            found, draw_density = _read_lvk(coordinates, parameters, THRESHOLDS | thresholds), DENSITY
        else:
            for key in thresholds:
                raise InputError(f"applies to the LVK's layouts. In {path}, every row counts as found.", (key,))
            if not draw_density:
                cause = f"is missing. Give the column of {path} that holds the density the injections were drawn from."
                raise InputError(cause, ("draw_density",))
            # The density belongs to the file's own coordinates, so none may be derived.
            coordinates, attributes = Coordinates(find_table(root, str(path)), columns or {}, []), {}
            routes = coordinates.routes([*parameters, draw_density, *filter(coordinates.route, optional)])
            found = evaluate(routes, coordinates.table.read(columns_of(routes), None))
        generated = _stated(attributes, "total_generated") if generated is None else generated
        if generated is None:
            raise InputError(
                f"is missing. It is how many injections were made for {path}, found or not.", ("generated",)
            )
        seconds = _stated(attributes, "analysis_time_s", "total_analysis_time", "analysis_time")
        stated = _stated_bounds(attributes, parameters)
    found.notes = [f"In {path}, {note}." for note in coordinates.notes]
    years = seconds / YEAR if years is None and seconds else years
    return Injections(found, draw_density, generated, years, stated | dict(bounds or {}))


def _lvk_table(root: Any, origin: str) -> tuple[Table, dict[str, Any]] | None:
    """The table and the attributes of a file in either layout."""
    older, newer = child(root, "injections"), child(root, "events")
    if isinstance(older, Group) and "sampling_pdf" in older:
        return table_in([older], origin, "O3"), {**root.attrs, **older.attrs}
    if is_compound(newer) and any(name.startswith("lnpdraw") for name in newer.dtype.names):
        return table_in([newer], origin, "O4"), dict(root.attrs)
    return None


def _read_lvk(coordinates: Coordinates, parameters: list[str], thresholds: dict[str, float]) -> Catalogue:
    table = coordinates.table
    check_coordinates(parameters, f"The LVK layout of {table.origin}")
    if not ({"mass_1", "redshift"} <= set(parameters) and {"mass_ratio", "mass_2"} & set(parameters)):
        raise InputError(f"{table.origin} needs a population of mass_1, redshift, and mass_ratio or mass_2.")
    density, weight = ("sampling_pdf", "mixture_weight") if table.kind == "O3" else (LOG_DENSITY, "weights")
    weights = [weight] if table.header.find(weight) else []
    routes = coordinates.routes([*parameters, "mass_ratio", "a_1", "a_2", density, *weights])
    rows = np.flatnonzero(_is_found(table, thresholds["ifar"], thresholds["snr"]))
    if not len(rows):
        raise InputError(
            f"No injection in {table.origin} passes ifar {thresholds['ifar']:g} or snr {thresholds['snr']:g}."
        )
    found = evaluate(routes, table.read(columns_of(routes), None).take(rows))
    values = found.columns
    with np.errstate(all="ignore"):
        drawn = (values[density] if table.kind == "O3" else np.exp(values[density])) / values.get(weight, 1)
        # From Cartesian spins to (a, cos tilt), and from m2 to q.
        drawn *= (2 * np.pi * values["a_1"] * values["a_2"]) ** 2 * (1 if "mass_2" in parameters else values["mass_1"])
        # What the population leaves out of the spins follows the samples' prior, however the injections were drawn.
        everything = sum(np.log(high - low) for low, high in SPIN_RANGES.values())
        drawn *= np.exp(log_spin_prior(found, parameters) + everything)
    found.require(
        np.isfinite(drawn) & (drawn > 0), density, "gives no positive density with this row's spins and weight"
    )
    found.columns = {name: values[name] for name in parameters} | {DENSITY: drawn}
    found.headings = {name: name for name in found.columns}
    return found


def _is_found(table: Table, ifar: float, snr: float) -> Array:
    """By any search, or by SNR for the runs that have no searches. NaN means not found."""
    names, is_older = table.header.names, table.kind == "O3"
    searches = [name for name in names if re.search(r"^ifar_" if is_older else r"(^|_)far(_|$)", name)]
    loudness = [name for name in names if name == ("optimal_snr_net" if is_older else SEMIANALYTIC_SNR)]
    runs = "name" if is_older and "name" in names else None
    if not searches and not (runs if is_older else loudness):
        raise InputError(f"{table.origin} has no false-alarm rates, so it does not say which injections were found.")
    read = table.read([*searches, *loudness], runs)
    found = np.zeros(len(read), bool)
    for name in searches:
        found |= read.columns[name] > ifar if is_older else read.columns[name] < 1 / ifar
    for name in loudness:
        by_snr = np.isin(np.asarray(read.columns[runs], "S"), [b"o1", b"o2"]) if runs else not is_older
        found |= by_snr & (read.columns[name] > snr)
    return found


def _stated(attributes: Mapping[str, Any], *names: str) -> float | None:
    return next((float(np.asarray(attributes[name]).item()) for name in names if name in attributes), None)


def _stated_bounds(attributes: Mapping[str, Any], parameters: list[str]) -> dict[str, Any]:
    return {
        ours: (_stated(attributes, f"min_{theirs}") or 0.0, high)
        for ours, theirs in STATED_BOUNDS.items()
        if ours in parameters and (high := _stated(attributes, f"max_{theirs}"))
    }
