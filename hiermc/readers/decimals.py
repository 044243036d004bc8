"""Decide whether the commas in a text table's numbers are decimal marks."""

import re
from collections.abc import Iterator

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import Catalogue
from hiermc.readers.rows import is_number

THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")


def adopt_decimal_commas(catalogue: Catalogue) -> None:
    """Turn decimal commas into points, and mark as unusable each column whose numbers can be read in two ways.

    0,5 can only be a fraction, and 1,234 may also be a thousand and more. So a mark is decimal if a number of the first
    sort shows it to be: in the same column, or failing that in the rest of the table, if that uses no other mark.
    """
    columns = catalogue.columns
    if not any(any(_numbers_with(",", cells)) for cells in columns.values()):
        return
    proven = {name: {mark for mark in ".," if _proves_decimal(mark, cells)} for name, cells in columns.items()}
    in_table = set().union(*proven.values())
    for name, cells in columns.items():
        marks = proven[name] or in_table or {"."}
        doubtful = next(_numbers_with("." if marks == {","} else ",", cells), None)
        if doubtful:
            row, cell = doubtful
            doubt = "may be a fraction or thousands" if THOUSANDS.fullmatch(cell) else "is among decimal points"
            catalogue.refusals[name] = (
                f"{catalogue.place(row)}, column '{name}': {cell.strip()} is ambiguous, since it {doubt}. "
                "Save the table with decimal points and no thousands separators."
            )
        elif marks == {","}:
            for row, cell in _numbers_with(",", cells):
                cells[row] = cell.replace(",", ".")


def _numbers_with(mark: str, cells: Array) -> Iterator[tuple[int, str]]:
    """The row and text of each number that is written with this mark."""
    rows = np.flatnonzero(np.strings.find(cells, mark) >= 0)
    return ((int(row), cell) for row, cell in zip(rows, cells[rows], strict=True) if is_number(cell))


def _proves_decimal(mark: str, cells: Array) -> bool:
    return any(not THOUSANDS.fullmatch(cell) for _, cell in _numbers_with(mark, cells))
