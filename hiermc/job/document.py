"""A job as plain data that remembers where each value was written, and overrides of it."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

from hiermc.errors import InputError, Key, require_type, suggest
from hiermc.files import matching, user_path
from hiermc.job.plain_yaml import MAX_BYTES, MAX_DEPTH, TOO_DEEP, YamlError, parse
from hiermc.own.references import IN_FILE, METHODS, token

Source = str | Path | Mapping[str, Any]
Overrides = Sequence[str] | Mapping[str, Any]
"""Either texts such as `sampler.ess=200`, whose values are YAML, or a mapping such as {"sampler.ess": 200}."""
FILE_KEYS = ("sources.file", "sources.data", "sources.simulate.like", "sources.simulate.file", "selection.injections")


class Origin(NamedTuple):
    where: str = ""
    """How an error names the place, such as job.yaml:12."""
    folder: Path = Path()
    """What a path written there is relative to."""


@dataclass(frozen=True)
class Document:
    data: dict[str, Any] = field(default_factory=dict)
    origins: dict[Key, Origin] = field(default_factory=dict)
    file: Path | None = None

    def origin(self, key: Key) -> Origin:
        """Where this key was written, or else the nearest section above it."""
        while key and key not in self.origins:
            key = key[:-1]
        return self.origins.get(key, Origin())

    def path(self, *key: str) -> Path:
        """The file named at this key."""
        return self.origin(key).folder / user_path(self._at(key))

    def file_keys(self) -> list[tuple[str, ...]]:
        """The keys at which this job names a file to read."""
        return [key for key in (tuple(dotted.split(".")) for dotted in FILE_KEYS) if self._at(key)]

    def code_files(self) -> list[tuple[Key, Path, str]]:
        """Each key that names FILE.py:NAME, with that file and name."""
        return [
            (key, self.origin(key).folder / user_path(match["file"]), match["name"])
            for key, text in _texts(self.data)
            if key[0] != "study" and key[-1] in ("model", "likelihood") and (match := IN_FILE.fullmatch(text))
        ]

    def inputs(self) -> list[Path]:
        """The job file and the files that it names."""
        named = [file for key in self.file_keys() for file in matching(self.path(*key))]
        named += [file for _, file, _ in self.code_files()]
        return named + ([self.file] if self.file else [])

    def with_absolute_paths(self, data: dict[str, Any]) -> dict[str, Any]:
        """Change `data`, which is a copy of this job's, so that it names the same files from any folder."""
        for *sections, key in self.file_keys():
            reduce(getitem, sections, data)[key] = str(self.path(*sections, key).resolve())
        for (*steps, last), file, name in self.code_files():
            section: Any = data
            reduce(getitem, steps, section)[last] = f"{file.resolve()}:{name}"
        return data

    def _at(self, key: Key) -> Any:
        value: Any = self.data
        for part in key:
            value = value.get(part) if isinstance(value, dict) else None
        return value

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Give the file and line to any InputError raised inside that has a key."""
        try:
            yield
        except InputError as error:
            if error.key and not error.where:
                error.where = self.origin(error.key).where
            raise

    def overridden(self, overrides: Overrides, where: str = "--set") -> "Document":
        """A copy in which each override, in turn, has replaced the whole value at its key. A null removes the key."""
        copy = replace(self, data=deepcopy(self.data), origins=dict(self.origins))
        for parts, value in _parsed(overrides, where):
            copy._assign(parts, value, Origin(where))
        return copy

    def _assign(self, parts: list[str], value: Any, origin: Origin) -> None:
        section: Any = self.data
        key: Key = ()
        for remaining, part in zip(reversed(range(len(parts))), parts, strict=True):
            step = _step(section, part, key, origin.where)
            key = (*key, step)
            present = step < len(section) if isinstance(step, int) else step in section
            if present and remaining and section[step] is not None:
                section = section[step]
            elif value is None:
                if present and not remaining:
                    del section[step]
                    self._forget(key, closing_up=isinstance(step, int))
                return
            else:
                if not present and isinstance(section, list):
                    section.append(None)
                section[step] = {} if remaining else value
                section = section[step]
                self._forget(key)
                self.origins[key] = origin

    def _forget(self, key: Key, closing_up: bool = False) -> None:
        """Drop the origins at and below `key`. When it leaves a list, the later items move up with theirs."""
        above, depth = key[:-1], len(key) - 1
        siblings = {old: self.origins.pop(old) for old in list(self.origins) if old[:depth] == above and old != above}
        for old, origin in siblings.items():
            step = old[depth]
            if step != key[-1]:
                moves_up = closing_up and int(step) > int(key[-1])
                self.origins[(*above, int(step) - 1, *old[depth + 1 :]) if moves_up else old] = origin


def read_document(source: Source) -> Document:
    """The document in a job file, or in a mapping of the same form."""
    file = None if isinstance(source, Mapping) else user_path(source)

    def origin(line: int | None = None) -> Origin:
        return Origin(f"{file}:{line}" if line else str(file), file.parent) if file else Origin()

    try:
        data, lines = parse(_read(file) if file else _as_yaml(source).encode())
    except YamlError as error:
        raise error.at(origin(error.line).where) from None
    if not isinstance(data, dict):
        found = "is empty" if data is None else "is not a job"
        raise InputError(f"{found}. A job is YAML with the sections sources, population and priors.", (), str(file))
    return Document(data, {(): origin()} | {key: origin(line) for key, line in lines.items()}, file)


def _texts(value: Any, key: Key = ()) -> Iterator[tuple[Key, str]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(item, (*key, step))
    elif isinstance(value, str):
        yield key, value


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        advice = suggest(file.name, sorted(job.name for job in file.parent.glob("*.y*ml"))) if missing else ""
        raise InputError(f"cannot read the job: {error.strerror}.{advice}", (), str(file)) from None


def _as_yaml(value: Any) -> str:
    """Python values as JSON, which is YAML, so that they meet the same checks and limits as a file."""

    def plain(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if isinstance(item, Mapping):
            return dict(item)
        if callable(item) or any(hasattr(item, name) for name in METHODS):
            return token(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise TypeError(f"it has a value of type {type(item).__name__}")

    try:
        return json.dumps(value, default=plain, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a job holds only dicts, lists, text and numbers: {error}.") from None


def varied_keys(vary: Overrides) -> dict[str, list[Any]]:
    """The list of values that `--vary` gives each dotted key."""
    axes = {".".join(parts): values for parts, values in _parsed(vary, "--vary")}
    for key, values in axes.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"expected a list such as [1, 2], not {values!r}.", (key,), "--vary")
    return axes


def _parsed(overrides: Overrides, where: str) -> Iterator[tuple[list[str], Any]]:
    for dotted, text in assignment_texts(overrides, where):
        parts = [part.strip() for part in dotted.split(".")]
        if not all(parts):
            raise InputError(f"'{dotted}' is not a key. Write it as in sampler.ess or population.0.max.", (), where)
        if len(parts) > MAX_DEPTH:
            raise InputError(TOO_DEEP, (), where)
        try:
            yield parts, parse(os.fsencode(text))[0]
        except YamlError as error:
            raise error.at(where, *parts) from None


def assignment_texts(overrides: Overrides, where: str) -> Iterator[tuple[str, str]]:
    if isinstance(overrides, Mapping):
        yield from ((str(dotted), _as_yaml(value)) for dotted, value in overrides.items())
        return
    for assignment in [overrides] if isinstance(overrides, str) else overrides:
        require_type(assignment, str, "KEY=VALUE", where)
        dotted, _, text = assignment.partition("=")
        if not text.strip():  # as an unset shell variable leaves it, which must not remove the key
            raise InputError(f"'{assignment}' has no value. Write KEY=VALUE, or KEY=null to remove a key.", (), where)
        yield dotted, text


def _step(section: Any, part: str, key: Key, where: str) -> str | int:
    """The key or index that one part of a dotted key means inside `section`."""
    if isinstance(section, dict):
        return part
    if not isinstance(section, list):
        raise InputError(f"is the single value {section!r}, which has no '{part}' inside. Set it whole.", key, where)
    if part not in map(str, range(len(section) + 1)):
        cause = f"is a list, so '{part}' must be an index, counted from 0. Index {len(section)} adds an item."
        raise InputError(cause, key, where)
    return int(part)
