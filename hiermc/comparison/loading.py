"""From the files that a user names to models of the detected sources."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hiermc.arrays import stream
from hiermc.comparison.jobs import chain_document, job_model
from hiermc.comparison.models import Analytic, Model
from hiermc.comparison.quantities import Noise, Volume
from hiermc.comparison.tables import TableSection, own_names, read_table
from hiermc.errors import InputError, suggest
from hiermc.files import matching, user_path
from hiermc.job import Document, Overrides, Source, read_document
from hiermc.job.document import Origin, assignment_texts, varied_keys
from hiermc.job.schema import JobSection
from hiermc.job.validation import validate_section
from hiermc.readers.formats import HDF5, opened, starts_with

MOST_MODELS = 5000


@dataclass(frozen=True)
class Entry:
    """One model, not yet built. `file` is its table, job or chain."""

    name: str
    document: Document
    file: Path | None

    @property
    def is_table(self) -> bool:
        return "samples" in self.document.data

    @contextmanager
    def locating(self) -> Iterator[None]:
        try:
            with self.document.locating():
                yield
        except InputError as error:
            if not error.where and str(self.file) not in error.cause:
                error.where = str(self.file or self.name)
            raise


def entries(
    sources: Sequence[Source] | Mapping[str, Source],
    table_keys: Mapping[str, Any],
    overrides: Overrides,
    vary: Overrides,
    notes: list[str],
) -> list[Entry]:
    labelled = sources.items() if isinstance(sources, Mapping) else [("", source) for source in sources]
    given = [Entry(label, each, each.file) for label, source in labelled for each in _documents(source, notes)]
    given = [replace(e, document=e.document.overridden(table_keys, "options")) if e.is_table else e for e in given]
    for key, text in assignment_texts(overrides, "--set"):
        given = _assigned(given, key, text)
    found = _named([each for entry in given for each in _expanded(entry)])
    if vary and all(entry.is_table for entry in found):
        raise InputError("makes a grid from a job, but every model is a table.", (), "--vary")
    axes = varied_keys(vary)
    varied = (each for entry in found for each in ([entry] if entry.is_table else _varied(entry, axes)))
    found = list(itertools.islice(varied, MOST_MODELS + 1))
    if not 2 <= len(found) <= MOST_MODELS:
        count = len(found) if len(found) < 2 else "more"
        raise InputError(f"a comparison takes from 2 to {MOST_MODELS} models, not {count}.")
    return found


def build(
    found: Sequence[Entry], of: Sequence[str], volume: Volume | None, errors: Mapping[str, Noise], seed: int
) -> tuple[list[Model], Sequence[str]]:
    """The models as they are detected, and the parameters that they are compared on."""
    parts: list[Analytic | TableSection] = []
    for entry in found:
        with entry.locating():
            data = entry.document.data
            parts.append(validate_section(TableSection, data) if entry.is_table else job_model(entry.document))
    of = list(dict.fromkeys(of or _parameters(found, parts)))
    for name in errors.keys() - set(of):
        raise InputError(f"'{name}' is not being compared.{suggest(name, of)}", (), "--error")
    models = []
    for index, (entry, part) in enumerate(zip(found, parts, strict=True)):
        with entry.locating():
            names = dict.fromkeys([*of, *([volume.of] if volume else [])])
            model = part if isinstance(part, Analytic) else read_table(entry.file or Path(), part, names)
            models.append(model.observed(of, volume, errors, stream(seed, 0, index)))
    return models, of


def _parameters(found: Sequence[Entry], parts: Sequence[Analytic | TableSection]) -> Sequence[str]:
    for part in parts:
        if isinstance(part, TableSection) and part.of:
            return [part.of] if isinstance(part.of, str) else part.of
    jobs = {e.name: part.population.of for e, part in zip(found, parts, strict=True) if isinstance(part, Analytic)}
    for (one, first), (other, second) in itertools.pairwise(jobs.items()):
        if set(first) != set(second):
            cause = f"{one} is over {', '.join(first)}, but {other} is over {', '.join(second)}."
            raise InputError(f"{cause} Choose what to compare with --of.")
    if isinstance(parts[0], TableSection) and not jobs:
        with found[0].locating():
            return own_names(found[0].file or Path(), parts[0])
    return next(iter(jobs.values()))


def _documents(source: Source, notes: list[str]) -> Iterator[Document]:
    if isinstance(source, Mapping):
        yield read_document(source)
        return
    for file in _files(user_path(source)):
        if file.suffix.lower() in (".yaml", ".yml", ".json"):
            yield read_document(file)
            continue
        with opened(file) as opening:
            is_chain = starts_with(HDF5, opening)
        yield chain_document(file, notes) if is_chain else Document({"samples": str(file)}, {(): Origin()}, file)


def _files(pattern: Path) -> list[Path]:
    if not (files := matching(pattern)):
        raise InputError(f"No file matches {pattern}.", ("samples",))
    return files


def _assigned(given: Sequence[Entry], key: str, text: str) -> list[Entry]:
    """A key goes to the kind of model that has it. NAME:KEY goes only to the file of that name."""
    target, _, key = key.rpartition(":")
    section = key.partition(".")[0].strip()
    stems = [entry.name or (entry.file.stem if entry.file else "") for entry in given]
    known = [(TableSection if entry.is_table else JobSection).model_fields for entry in given]
    chosen = [target in ("", stem) and section in keys for stem, keys in zip(stems, known, strict=True)]
    if target and target not in stems:
        raise InputError(f"there is no model '{target}'.{suggest(target, stems)}", (), "--set")
    if not any(chosen):
        raise InputError(f"unknown key.{suggest(section, sorted(set().union(*known)))}", (section,), "--set")
    return [
        replace(entry, document=entry.document.overridden([f"{key}={text}"])) if applies else entry
        for entry, applies in zip(given, chosen, strict=True)
    ]


def _expanded(entry: Entry) -> list[Entry]:
    """A model for each file that `samples` matches."""
    if not entry.is_table:
        return [entry]
    with entry.locating():
        validate_section(TableSection, entry.document.data)
        pattern = entry.document.path("samples")
        files = _files(pattern)
    if files == [pattern] and entry.file and entry.file != pattern:
        return [replace(entry, name=entry.name or entry.file.stem, file=pattern)]
    return [replace(entry, file=file) for file in files]


def _named(found: Sequence[Entry]) -> list[Entry]:
    """A name is the file's stem. Where stems repeat, the folders that tell them apart come before them."""
    files = [entry.file.absolute() for entry in found if entry.file and not entry.name]
    repeats = len({file.stem for file in files}) < len(set(files))
    root = os.path.commonpath([file.parent for file in files]) if repeats else None
    named, uses = [], Counter[str]()
    for entry in found:
        file = entry.file.absolute() if entry.file else None
        name = entry.name or (str(file.relative_to(root or file.parent).with_suffix("")) if file else "model")
        uses[name] += 1
        named.append(replace(entry, name=name if uses[name] == 1 else f"{name}#{uses[name]}"))
    return named


def _varied(entry: Entry, vary: Mapping[str, Sequence[Any]]) -> Iterator[Entry]:
    """The job itself, and then each point of the grid that differs from it."""
    yield entry
    for values in itertools.product(*vary.values()):
        changes = dict(zip(vary, values, strict=True))
        document = entry.document.overridden(changes, "--vary")
        if document.data != entry.document.data:
            label = " ".join(f"{key.removeprefix('truth.')}={value}" for key, value in changes.items())
            yield Entry(f"{entry.name} {label}", document, entry.file)
