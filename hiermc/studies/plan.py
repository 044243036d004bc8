"""From a job's `study` section to its cells."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, reduce
from itertools import product
from operator import getitem
from pathlib import Path
from typing import Any

from hiermc.errors import InputError, Key, under
from hiermc.job import Document
from hiermc.job.build import completed
from hiermc.job.parts import Parts, Reader
from hiermc.job.plain_yaml import dump
from hiermc.job.schema import StudySection
from hiermc.job.validation import validate, validate_section
from hiermc.own import OwnLikelihood
from hiermc.own.trials import code_digest
from hiermc.populations import Distribution
from hiermc.readers import read_catalogue
from hiermc.studies.rows import label
from hiermc.studies.trial import Cell, Grid, Side

MAX_RUNS, MAX_CELLS = 1_000_000, 1000
SIDES = {"simulate_with": "sampler", "fit_with": "sources.simulate"}
"""Each side, and the section that has no effect on it."""
OPENED = ("sources", "sampler")
"""Sections whose nested keys a side changes one by one. Any other value is replaced whole."""
FREE_ON_RESUMING = ("sampler.max_seconds", "sampler.checkpoint_seconds")
TRIES = 3

Change = tuple[str, Any, str]
"""A dotted key, its value, and where that was written."""


@dataclass(frozen=True)
class Plan:
    document: Document
    section: StudySection
    grid: Grid

    def check(self) -> None:
        """Build each cell's model. A cell gets a few tries, since one unlucky realisation is no fault of the job."""
        for cell in self.grid.cells:
            errors = []
            for realisation in range(TRIES):
                try:
                    cell.model(realisation)
                    break
                except InputError as error:
                    errors.append(error)
            else:
                with _in_cell(cell.settings):
                    raise errors[0]

    def inputs(self) -> list[Path]:
        return [file for cell in self.grid.cells for file in cell.simulated.document.inputs()]

    def header(self) -> dict[str, Any]:
        """What a reader needs beside the rows, and what must not change on resuming."""
        digest = cache(_digest)
        cells = [
            {
                "settings": cell.settings,
                "names": [*cell.fitted.priors.names, *(cell.fitted.parts.derived or ())],
                "fingerprint": {
                    "simulation": _fingerprint(cell.simulated.document, digest) | _own_code(cell.simulated.parts),
                    "fit": _fingerprint(cell.fitted.document, digest) | _own_code(cell.fitted.parts),
                },
            }
            for cell in self.grid.cells
        ]
        job = dump(self.document.with_absolute_paths(deepcopy(self.document.data)) | {"study": dict(self.section)})
        header = {"realisations": self.section.realisations, "truth": self.section.truth, "cells": cells, "job": job}
        return json.loads(json.dumps(header), parse_constant=str)  # strict JSON has no infinity


def make_plan(document: Document) -> Plan:
    with document.locating(), under("study"):
        if document.data.get("study") is None:
            raise InputError("is missing. Add study: {realisations: 30} to the job.")
        section = validate_section(StudySection, document.data["study"])
        axes = _axes(document, section)
    read = cache(read_catalogue)
    return Plan(document, section, Grid([_cell(document, section, changes, read) for changes in product(*axes)]))


def _axes(document: Document, section: StudySection) -> list[list[Change]]:
    """For each key of `vary`, the changes that it runs through."""
    axes = {}
    for place, values in _leaves(section.vary):
        key = ".".join(map(str, place))
        with under("vary", *place):
            if not isinstance(values, list) or not values:
                raise InputError("expected a list of the values to try, such as [100, 1000].")
            if key == "output" or (key.split(".")[0] == "study" and not _side_of(key)):
                raise InputError(
                    "cannot vary. A key of the job can, or one under study.simulate_with or study.fit_with."
                )
        wheres = (document.origin(("study", "vary", *place, index)).where for index in range(len(values)))
        axes[key] = [(key, value, where) for value, where in zip(values, wheres, strict=True)]
    if (cells := math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise InputError(f"makes {cells:,} cells, and at most {MAX_CELLS:,} are allowed.", ("vary",))
    if not 1 <= section.realisations <= MAX_RUNS // cells:
        raise InputError(f"must be from 1 to {MAX_RUNS // cells:,}, not {section.realisations}.", ("realisations",))
    return list(axes.values())


def _cell(document: Document, section: StudySection, varied: tuple[Change, ...], read: Reader) -> Cell:
    settings = {key: value for key, value, _ in varied}
    shared = [change for change in varied if not _side_of(change[0])]
    sides = []
    with _in_cell(settings):
        for side in SIDES:
            changed = document
            for key, value, where in [*shared, *_side_changes(document, side, getattr(section, side), varied)]:
                changed = changed.overridden({key: value}, where)
            sides.append(Side.of(changed, read))
    return Cell(settings, sides[0], sides[1], section.truth == "prior")


def _side_of(key: str) -> str | None:
    return next((side for side in SIDES if _within(key, f"study.{side}")), None)


def _within(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")


def _side_changes(
    document: Document, side: str, written: Mapping[str, Any], varied: tuple[Change, ...]
) -> list[Change]:
    """A side's overrides, and then those that `vary` gives it. There too a null removes the job's key."""
    given = [(key, value, document.origin(("study", side, key)).where) for key, value in written.items()]
    for key, value, where in varied:
        if key == f"study.{side}":
            if not isinstance(value, dict | None):
                raise InputError("expected keys with values, such as {selection: null}.", ("study", "vary", key), where)
            given = [(inner, item, where) for inner, item in (value or {}).items()]
        elif _side_of(key) == side:
            given.append((key.removeprefix(f"study.{side}."), value, where))
    changes = []
    for key, value, where in given:
        for place, leaf in _leaves(value, (key,)) if key in OPENED else [((key,), value)]:
            dotted = ".".join(map(str, place))
            if any(_within(dotted, idle) for idle in (SIDES[side], "study", "output")):
                raise InputError("has no effect on this side of the study.", ("study", side, dotted), where)
            changes.append((dotted, leaf, where))
    return changes


def _leaves(value: Any, place: Key = ()) -> Iterator[tuple[Key, Any]]:
    """What nested mappings hold, each with the keys that lead to it."""
    if isinstance(value, dict) and (value or not place):
        for key, item in value.items():
            yield from _leaves(item, (*place, key))
    else:
        yield place, value


@contextmanager
def _in_cell(settings: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.cause += f" This is in the cell {label(settings)}." if settings else ""
        raise


def _fingerprint(document: Document, digest: Any) -> dict[str, Any]:
    """Every value of the completed job, by dotted key. A file is known by its content, so that it may move."""
    data: Any = completed(validate(document.data), document)
    for (*steps, last), file, name in document.code_files():
        reduce(getitem, steps, data)[last] = f"{digest(file)}:{name}"
    values = {".".join(map(str, place)): value for place, value in _leaves(data)}
    values |= {".".join(key): digest(document.path(*key)) for key in document.file_keys()}
    # Draws follow the order of these, which a comparison of mappings would not see.
    values |= {
        "the order of priors": list(data["priors"]),
        "the order of measured": list(data["sources"].get("measured", ())),
    }
    return {key: value for key, value in values.items() if key not in FREE_ON_RESUMING}


def _own_code(parts: Parts) -> dict[str, list[str]]:
    """The content of a named file says nothing of the helpers that it imports."""
    written = [each for each in (*parts.population, *parts.priors.values()) if isinstance(each, Distribution)]
    digests = [code_digest(factor) for each in written for branch in each.branches() for factor in branch.factors]
    if isinstance(parts.likelihood, OwnLikelihood):
        digests.append(parts.likelihood.describe())
    return {"your own code": digests} if any(digests) else {}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
