"""A commented first job for a catalogue, which runs as it stands."""

import json
import keyword
import math
import os
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import IS_A_LIMIT, Catalogue
from hiermc.errors import InputError
from hiermc.files import refuse_existing, refuse_input_as_output, replacing, user_path
from hiermc.job.pairs import PARALLAXES, Pair, exact_columns, find_pairs, with_limits
from hiermc.likelihoods.shapes import SIDES
from hiermc.readers import read_catalogue

MOST_PARAMETERS, MOST_LISTED = 3, 12
RESERVED = {"true", "false", "null", "inf", "nan", "pi", *map(str.lower, keyword.kwlist)}
"""YAML or a formula would not read these as names."""


class Lines(NamedTuple):
    """What one parameter adds to each section."""

    measured: str
    population: str
    priors: str


def init(file: str | Path, output: str | Path | None = None, overwrite: bool = False) -> str:
    """The text of a starter job for this catalogue. With `output` it is written there too."""
    file = user_path(file)
    if output is None:
        return _job_text(file, str(file))
    output = user_path(output)
    refuse_input_as_output(output, [file])
    refuse_existing(output, overwrite)
    # A job's paths start from its own folder. That is resolved, since `..` from a link leads elsewhere.
    relative = os.path.relpath(file.parent.resolve() / file.name, output.parent.resolve())
    text = _job_text(file, str(file) if file.is_absolute() else relative)
    with replacing(output) as temporary:
        temporary.write_text(text, encoding="utf-8")
    return text


def _job_text(file: Path, written_path: str) -> str:
    catalogue = read_catalogue(file)
    pairs = find_pairs(catalogue)
    if not (first := pairs[0] if pairs else next(exact_columns(catalogue), None)):
        raise InputError(f"{catalogue.origin} has no column of numbers.")
    # Limits are never left out, or taken for detections, since either would bias the fit.
    catalogue.require(~catalogue.written_limits(first.value, first.values), first.value, IS_A_LIMIT)
    first, *others = with_limits(catalogue, pairs or [first])
    rows = first.usable
    chosen = [first, *(pair for pair in others if pair.usable[rows].all())][:MOST_PARAMETERS]
    taken = {name.lower() for name in catalogue.names}
    ours = {name: _plain(name, taken) for pair in chosen for name in (pair.value, *pair.error, pair.limit) if name}
    parts = [_lines(pair, rows, ours, taken) for pair in chosen]

    text = ["# A starter job. `hiermc check` shows what it means, and `hiermc run` fits it.", "sources:"]
    text.append(f"  file: {_quoted(written_path)}  # relative to this job")
    if renamed := [f"{name}: {_quoted(theirs)}" for theirs, name in ours.items() if name != theirs]:
        text.append(f"  columns: {{{', '.join(renamed)}}}  # plain names, for use below")
    if not rows.all():
        text.append(
            f"  where: {_condition(catalogue, first, ours)}  # leaves out {(~rows).sum():,} of {len(rows):,} rows"
        )
    text.append("  measured:  # each source parameter, and its columns")
    if not pairs:
        text += _comment(
            "EDIT: no column is named like another's error (x_error, x_err, e_x, sigma_x), so this takes one column as "
            "exact. Put your columns in `value` and `error`, where a number also serves, and change the priors to "
            f"match. The columns are {_listed(list(catalogue.names))}."
        )
    text += [part.measured for part in parts]
    used = {pair.value for pair in chosen}
    for label, complete in (("Also measured", True), ("Measured only in some rows", False)):
        if names := [pair.value for pair in others if pair.value not in used and pair.usable[rows].all() == complete]:
            text += _comment(f"{label}: {_listed(names)}.")
    text += ["population:  # a factor for each parameter; `hiermc models` lists the choices"]
    text += [part.population for part in parts]
    text += ["priors:  # [low, high] is uniform. These only span the data: put what you know in their place"]
    return "\n".join([*text, *(part.priors for part in parts), ""])


def _condition(catalogue: Catalogue, pair: Pair, ours: dict[str, str]) -> str:
    """For the usable rows."""
    tests = [f"isfinite({ours[name]})" for name in pair.error]
    tests += [f"{ours[name]} >= 0" for name in pair.error if (pair.errors < 0).any()]
    if pair.limit and tests:
        signs = sorted(sign for sign in set(catalogue.texts(pair.limit)) if SIDES[sign])
        limited = " or ".join(f"{ours[pair.limit]} == '{sign}'" for sign in signs)
        tests = [f"({' and '.join(tests)} or {limited})"]
    return " and ".join([f"isfinite({ours[pair.value]})", *tests])


def _lines(pair: Pair, rows: Array, ours: dict[str, str], taken: set[str]) -> Lines:
    values, errors = pair.values[rows], pair.errors[rows]
    name = ours[pair.value]
    error = ", ".join(ours[column] for column in pair.error) or "0"
    keys, remark = f"value: {name}, error: {f'[{error}]' if len(pair.error) > 1 else error}", ""
    keys += f", limit: {ours[pair.limit]}" if pair.limit else ""
    model, slots, least = "normal", ("mean", "sd"), 0.0
    if pair.value.lower() in (*PARALLAXES, "inverse_distance") and (sizes := np.hypot(values, errors)).all():
        name, model, slots, least = _unused("distance", taken), "log_normal", ("mu", "sigma"), 2
        keys, remark = f"{keys}, in: inverse", "  # Gaussian in 1/distance, so mas give kpc"
        values, errors = -np.log(sizes), np.zeros(1)
    width = max(np.ptp(values), 4 * np.median(errors), least) or abs(values[0]) or 1.0
    step = 10.0 ** math.floor(math.log10(width))
    low, high = math.floor((values.min() - width / 2) / step), math.ceil((values.max() + width / 2) / step)
    centre, spread = (_unused(f"{name}_{slot}", taken) for slot in slots)
    sd = float(f"{width / 2:.2g}")
    return Lines(
        f"    {name}: {{{keys}}}{remark}",
        f"  - {{model: {model}, of: {name}, {slots[0]}: {centre}, {slots[1]}: {spread}}}",
        f"  {centre}: [{low * step:.15g}, {high * step:.15g}]\n  {spread}: {{model: half_normal, sd: {sd:g}}}",
    )


def _plain(name: str, taken: set[str]) -> str:
    """The name, or a stand-in that needs no quotes and cannot be read as arithmetic."""
    plain = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
    if not plain[:1].isalpha() or plain.lower() in RESERVED:
        plain = f"x_{plain}".rstrip("_")
    return name if plain == name else _unused(plain, taken)


def _unused(name: str, taken: set[str]) -> str:
    while name.lower() in taken:
        name += "_"
    taken.add(name.lower())
    return name


def _quoted(text: str) -> str:
    """JSON's strings are YAML's too."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _listed(names: list[str]) -> str:
    shown = [name if name.isidentifier() else _quoted(name) for name in names[:MOST_LISTED]]
    return ", ".join(shown) + f" and {len(names) - MOST_LISTED} more" * (len(names) > MOST_LISTED)


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 110, initial_indent="    # ", subsequent_indent="    # ")
