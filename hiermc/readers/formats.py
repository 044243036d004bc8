"""Open a catalogue and tell its format from its first bytes, since file names are not to be trusted."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, suggest
from hiermc.files import user_path
from hiermc.readers import limits
from hiermc.readers.astronomical import read_fits, read_votable
from hiermc.readers.parquet import read_parquet
from hiermc.readers.text import read_text

HDF5 = rb"\x89HDF"
JSON = rb'[\s\[]*(\{\s*"|\[\s*\[\s*-?\d)'
TYPED = {rb"SIMPLE  =": read_fits, rb"\W*<(\?xml|!--|!DOCTYPE VOT|VOTABLE)": read_votable, rb"PAR1\x15": read_parquet}
UNREADABLE = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a spreadsheet or a zip archive",
    HDF5: "an HDF5 file",
    rb"\x93NUMPY": "a NumPy array, whose columns have no names",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed, but not with gzip",
    JSON: "a JSON file",
    rb"\s*<(?i:!doctype html|html)": "a web page",
    rb"([^\x00]*\x00){4}": "binary, or text that is not in UTF-8",
}


def read_catalogue(path: str | os.PathLike[str]) -> Catalogue:
    """The table in a CSV, TSV, ECSV, blank-separated, FITS, VOTable or Parquet file, which may be gzipped."""
    with opened(path := user_path(path)) as stream:
        origin = str(path)
        limits.check_bytes(os.path.getsize(path), origin)
        if catalogue := read_typed(stream, origin):
            return catalogue
        with as_text(stream, origin) as (text, line_count):
            return read_text(text, line_count, origin)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes, with any gzip undone."""
    try:
        check_is_file(path, "a catalogue file")
        with path.open("rb") as raw:
            yield cast(BinaryIO, gzip.GzipFile(fileobj=raw)) if raw.peek(2).startswith(b"\x1f\x8b") else raw
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def check_is_file(path: Path, kind: str) -> None:
    if not path.exists():
        neighbours = os.listdir(path.parent) if path.parent.is_dir() else []
        raise InputError(f"There is no file {path}.{suggest(path.name, sorted(neighbours))}")
    if not path.is_file():
        raise InputError(f"{path} is {'a folder' if path.is_dir() else 'a pipe or a device'}, not {kind}.")


def starts_with(signature: bytes, stream: BinaryIO) -> bool:
    start = stream.read(4096)
    stream.seek(0)
    return bool(re.match(signature, start, re.DOTALL))


def read_typed(stream: BinaryIO, origin: str) -> Catalogue | None:
    """The table, if this is a FITS, VOTable or Parquet file."""
    for signature, reader in TYPED.items():
        if starts_with(signature, stream):
            limits.survey(stream, origin, is_text=False)
            return reader(stream, origin)
    return None


@contextmanager
def as_text(stream: BinaryIO, origin: str) -> Iterator[tuple[TextIO, int]]:
    """The text and the number of its lines."""
    for signature, kind in UNREADABLE.items():
        if starts_with(signature, stream):
            raise InputError(f"{origin} is {kind}. Save the table as CSV (UTF-8), FITS or VOTable.")
    line_count = limits.survey(stream, origin, is_text=True)
    # A stray byte in a column of names does no harm, and in a number it is refused with its row.
    with TextIOWrapper(stream, encoding="utf-8-sig", errors="replace") as text:
        yield text, line_count
