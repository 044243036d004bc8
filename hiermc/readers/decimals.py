"""Decide whether the commas in a text table's numbers are decimal marks."""

import re

import numpy as np

from hiermc.catalogue import Catalogue
from hiermc.readers.rows import is_number

THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")
EVIDENCE_ROWS = 1000


def adopt_decimal_commas(catalogue: Catalogue) -> None:
    """Turn decimal commas into points, and mark as unusable each column whose numbers can be read in two ways.

    0,5 can only be a fraction, and 1,234 may also be a thousand and more. So a mark is decimal if a number of the first
    sort shows it to be: in the same column, or failing that in the rest of the table, if that uses no other mark.
    """
    columns = catalogue.columns
    if not any((np.strings.find(cells, ",") >= 0).any() for cells in columns.values()):
        return
    proven = {name: _decimal_marks(cells[:EVIDENCE_ROWS].tolist()) for name, cells in columns.items()}
    in_table = set().union(*proven.values())
    for name, cells in columns.items():
        marks = proven[name] or in_table or {"."}
        for row, cell in enumerate(cells):
            mark = "," if "," in cell else "."
            if mark not in cell or not is_number(cell):
                continue
            if marks != {mark} and (mark == "," or "." not in marks):
                doubt = (
                    "the mark may be decimal or separate thousands"
                    if THOUSANDS.fullmatch(cell)
                    else "the column has both decimal points and decimal commas"
                )
                catalogue.refusals[name] = (
                    f"{catalogue.place(row)}, column '{name}': {cell.strip()} is ambiguous, since {doubt}. "
                    "Save the table with decimal points and no thousands separators."
                )
                break
            if mark == ",":
                cells[row] = cell.replace(",", ".")


def _decimal_marks(cells: list[str]) -> set[str]:
    return {
        mark for cell in cells for mark in ".," if mark in cell and is_number(cell) and not THOUSANDS.fullmatch(cell)
    }
