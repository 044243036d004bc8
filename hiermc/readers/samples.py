"""Posterior samples of many sources, from any of their layouts, as one long catalogue."""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hiermc.catalogue import TEXT, Catalogue
from hiermc.errors import InputError, by_default_under, require_type, suggest, under
from hiermc.files import is_pattern, matching, user_path
from hiermc.likelihoods.sample_priors import CHOICES, DISTANCE_PRIORS, cosmology_named, further_columns, names_column
from hiermc.readers import limits
from hiermc.readers.coordinates import Coordinates, Formula, columns_of, evaluate, merger_formulas
from hiermc.readers.posteriors import contents, find_table
from hiermc.readers.ragged import read_lines
from hiermc.readers.white_dwarfs import adopt_chain, read_chain

DEFAULT_NAME = "source"
LAYOUTS = ("long", "row_per_source", "file_per_source")


class Joined(Catalogue):
    """Catalogues one below the other, which give up their columns. Messages name a row's place in its own file."""

    def __init__(self, parts: Iterable[Catalogue], origin: str) -> None:
        self.parts: list[Catalogue] = []
        self.starts = [0]
        for part in parts:
            self.parts.append(part)
            self.starts.append(self.starts[-1] + len(part))
            limits.check_shape(self.starts[-1], len(part.names), origin)
        if not self.parts:
            raise InputError(f"{origin} has no rows of data.")
        names = dict.fromkeys(name for part in self.parts for name in part.names)
        for part in self.parts:
            if lacking := [name for name in names if name not in part.columns]:
                raise InputError(f"{part.origin} has no column '{lacking[0]}', which other files have.", ("file",))
        pieces = ((name, [part.columns.pop(name) for part in self.parts]) for name in names)
        super().__init__({name: np.concatenate(cells) if cells[1:] else cells[0] for name, cells in pieces}, origin)

    def place(self, row: int) -> str:
        if self.labels:
            return super().place(row)
        row = self.rows[row]
        part = bisect_right(self.starts, row) - 1
        return self.parts[part].place(row - self.starts[part])


def read_samples(
    file: str | os.PathLike[str],
    parameters: Sequence[str] | str,
    *,
    sample_prior: str | None = None,
    name: str | None = None,
    layout: str = "long",
    label: Sequence[str] | str = (),
    weight: str | None = None,
    cosmology: str | None = None,
    columns: Mapping[str, str] | None = None,
    optional: Sequence[str] = (),
) -> Catalogue:
    """A row for each sample in a file, or in the files that a pattern matches.

    It has the `parameters`, the columns that the keywords name, and those of `optional` that the files have. The column
    `name`, by default "source", says which source a row belongs to.
    """
    require_type(file, str | os.PathLike, "a file's name or a pattern", "file")
    if layout not in LAYOUTS:
        raise InputError(f"cannot be '{layout}'.{suggest(str(layout), LAYOUTS)}", ("layout",))
    path, parameters = user_path(file), as_names(parameters, "parameters")
    files = matching(path)
    if not files:
        raise InputError(f"No file matches {path}.", ("file",))
    if layout == "row_per_source":
        if len(parameters) != 1:
            raise InputError(f"holds one parameter, but the population has {len(parameters)}.", ("layout",))
        if given := [key for key, value in (("label", label), ("weight", weight), ("columns", columns)) if value]:
            raise InputError("has no use with layout: row_per_source, which has only samples.", (given[0],))
        with under("file"):
            lines = enumerate((line for each in files for line in read_lines(each, parameters[0])), 1)
            return Joined((_named(line, name, str(number)) for number, line in lines), str(path))
    request = Request(
        parameters,
        sample_prior,
        name,
        as_names(label, "label") if label else [],
        [*parameters, *further_columns(sample_prior, parameters), *([weight] if weight else [])],
        list(optional),
        columns or {},
        merger_formulas(cosmology_named(cosmology)),
        one_source=layout == "file_per_source" or is_pattern(path),
    )
    folder = os.path.commonpath([each.parent for each in files])
    joined = Joined((request.read(each, str(each.relative_to(folder))) for each in files), str(path))
    for note, origins in request.notes.items():
        joined.notes.append(f"In {origins[0]}{f' and {len(origins) - 1} more' if origins[1:] else ''}, {note}.")
    return joined


@dataclass
class Request:
    """What is wanted of each file."""

    parameters: list[str]
    prior: str | None
    name: str | None
    labels: list[str]
    required: list[str]
    optional: list[str]
    renames: Mapping[str, str]
    formulas: list[Formula]
    one_source: bool
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The files to which each remark applies."""

    def read(self, path: Path, source: str) -> Catalogue:
        with by_default_under("file"), contents(path) as root:
            table = find_table(root, str(path), self.labels)
            coordinates = Coordinates(table, self.renames, self.formulas)
            density = [self.prior] if self.prior and names_column(self.prior) else []
            if not self.name and adopt_chain(coordinates, self.parameters):
                part = _named(read_chain(coordinates, self.required, self.parameters, self.prior), None, source)
            elif density and not coordinates.route(density[0]):
                hint = suggest(density[0], [*table.header.names, "flat", *DISTANCE_PRIORS])
                raise InputError(f"{table.origin} has no column '{self.prior}'.{hint} {CHOICES}", ("sample_prior",))
            else:
                if density:  # it belongs to the file's own coordinates, so none may be derived
                    coordinates.formulas = []
                part = self._read_table(coordinates, source, density)
        for note in coordinates.notes:
            self.notes[note].append(table.origin)
        return part

    def _read_table(self, coordinates: Coordinates, source: str, density: list[str]) -> Catalogue:
        table = coordinates.table
        routes = coordinates.routes([*self.required, *density, *filter(coordinates.route, self.optional)])
        names = None
        if self.name or not (self.one_source or table.kind):
            if not (self.name or coordinates.route(DEFAULT_NAME)):
                raise InputError(
                    f"is missing. Give the column of {table.origin} that says which source each row belongs to. "
                    "If all are one source's, set layout: file_per_source; if each is a source's, row_per_source.",
                    ("name",),
                )
            with under("name"):
                [names] = columns_of(coordinates.routes([self.name or DEFAULT_NAME]))
        whole = table.read(columns_of(routes), names)
        part = evaluate(routes, whole)
        for name in self.parameters if table.kind and len(part) > 1 else ():
            if not np.ptp(part.columns[name]):
                coordinates.notes.append(f"{name} was held fixed, so the samples cannot be reweighted in it")
        if names is None:
            return _named(part, None, source)
        cells = whole.cells(names)
        labels = np.strings.strip(cells.data.astype(TEXT, copy=False))
        whole.require(
            (labels != "") & ~np.ma.getmaskarray(cells), names, "is missing. Each row needs its source's name"
        )
        return _named(part, self.name, labels)


def as_names(given: Sequence[str] | str, key: str) -> list[str]:
    if not (given and isinstance(given, str | list | tuple)):
        raise InputError(f"expected a name or a list of names, not {given!r}.", (key,))
    return [given] if isinstance(given, str) else list(map(str, given))


def _named(part: Catalogue, column: str | None, names: str | np.ndarray) -> Catalogue:
    part.columns[column or DEFAULT_NAME] = np.full(len(part), names, TEXT) if isinstance(names, str) else names
    return part
