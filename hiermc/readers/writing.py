"""Write a catalogue as CSV."""

import csv
import os

import numpy as np

from hiermc.catalogue import Catalogue, to_number
from hiermc.errors import InputError
from hiermc.files import refuse_existing, replacing, user_path
from hiermc.readers.layout import is_name
from hiermc.readers.rows import SEPARATOR_NOTE, TEXT_MARK

# A spreadsheet runs a cell that starts with one of the first four; our reader gives the other two a meaning.
NEEDS_TEXT_MARK = ("=", "+", "-", "@", "#", TEXT_MARK)
CSV_SUFFIXES = (".csv", ".txt", ".dat", "")


def write_catalogue(catalogue: Catalogue, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Write a CSV file that `read_catalogue` reads back with the same names and numbers, bit for bit."""
    path = user_path(path)
    if path.suffix.lower() not in CSV_SUFFIXES:
        raise InputError(f"{path} would hold CSV, the only format that is written. Name it {path.stem}.csv.")
    refuse_existing(path, overwrite)
    columns = [catalogue.cells(name) for name in catalogue.names]
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_written_name, catalogue.names))
        writer.writerows(zip(*map(_written_cells, columns), strict=True))


def _written_name(name: str) -> str:
    return _as_text(name) if is_name(name) and not SEPARATOR_NOTE.match(name) else TEXT_MARK + name


def _written_cells(cells: np.ma.MaskedArray) -> list[object]:
    """Python's own numbers print with just enough digits to be read back."""
    if cells.dtype.kind == "T":
        values = [_as_text(cell) if to_number(cell) is None else cell for cell in cells.data]
    else:
        values = cells.data.astype(int if cells.dtype == bool else cells.dtype).tolist()
    # A row of empty cells would be read back as no row at all.
    return ["nan" if masked else value for value, masked in zip(values, np.ma.getmaskarray(cells), strict=True)]


def _as_text(cell: str) -> str:
    return TEXT_MARK + cell if cell.lstrip().startswith(NEEDS_TEXT_MARK) else cell
