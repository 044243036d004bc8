"""Every table that is text: CSV, TSV, ECSV and blank-separated."""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, TextIO

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import TEXT, Catalogue
from hiermc.errors import InputError
from hiermc.readers import limits
from hiermc.readers.decimals import adopt_decimal_commas
from hiermc.readers.layout import Layout, find_layout
from hiermc.readers.rows import BLANK, TEXT_MARK, is_number, split_rows

ROWS_PER_BATCH = 500  # bounds the memory that is held as Python strings


def read_text(text: TextIO, line_count: int, origin: str) -> Catalogue:
    """The table with every cell as text, which becomes a number only if its column is asked for."""
    layout = find_layout(text, origin)
    width = len(layout.names)
    limits.check_shape(line_count, width, origin)
    text.seek(0)
    lines = array("i")
    catalogue = named_columns(layout, _transpose(_data_rows(text, layout, lines, origin), width), origin, lines)
    _refuse_totals(catalogue)
    adopt_decimal_commas(catalogue)
    _apply_ecsv_masks(catalogue)
    return catalogue


def named_columns(layout: Layout, cells: Sequence[Any], origin: str, lines: Sequence[int]) -> Catalogue:
    numbered = [f"col{index + 1}" for index in range(len(cells))]
    names = [name.removeprefix(TEXT_MARK) or number for name, number in zip(layout.names, numbered, strict=True)]
    catalogue = Catalogue(list(zip(names, cells, strict=True)), origin, lines)
    if layout.names_in_comment:  # which may be a remark that happens to have a word for each column
        catalogue.aliases = dict(zip(numbered, names, strict=True))
    catalogue.naming = f" Its header is line {layout.names_line}." if layout.names_line else " It has no row of names."
    return catalogue


def _data_rows(text: TextIO, layout: Layout, lines: "array[int]", origin: str) -> Iterator[list[str]]:
    """The rows below the header, all of one width. Their line numbers are added to `lines`."""
    width = len(layout.names)

    def looks_like_row(line: str) -> bool:
        cells = line.split(None if layout.separator == BLANK else layout.separator)
        return len(cells) >= width and any(map(is_number, cells))

    def refuse_hidden_row(number: int, line: str, opening: str) -> None:
        if number <= max(layout.preamble_end, layout.names_line) or not looks_like_row(line):
            return
        if opening and looks_like_row(opening):
            raise InputError(f"{origin}, line {number} looks like a row, but a quote above it has not been closed.")
        if not opening and re.match(r"\s*#[^\s#]", line):
            raise InputError(
                f"{origin}, line {number} could be a comment or a row. "
                "Put a blank after the # to leave it out, or put its first cell in double quotes to keep it."
            )

    for line, cells in split_rows(text, layout.separator, origin, refuse_hidden_row):
        if line <= layout.preamble_end:
            continue
        if len(cells) != width:
            if len(cells) < width or "".join(cells[width:]).strip() or layout.padded_width not in (0, len(cells)):
                separator = {BLANK: "blanks", "\t": "tabs"}.get(layout.separator, f"'{layout.separator}'")
                raise InputError(
                    f"{origin}, row {len(lines) + 1} (line {line}) has {len(cells)} cells, but the table has {width} "
                    f"columns, separated by {separator}. Put a cell that holds the separator in double quotes, "
                    "and start a note with '# '."
                )
            del cells[width:]
        lines.append(line)
        yield cells


def _transpose(rows: Iterator[list[str]], width: int) -> list[Array]:
    pieces: list[list[Array]] = [[np.empty(0, TEXT)] for _ in range(width)]
    while batch := list(islice(rows, ROWS_PER_BATCH)):
        for column, cells in zip(pieces, zip(*batch, strict=True), strict=True):
            column.append(np.array(cells, TEXT))
    # Each column's pieces are let go as it is joined, so the table is never held twice.
    return [without_text_marks(np.concatenate(pieces.pop(0))) for _ in range(width)]


def without_text_marks(cells: Array) -> Array:
    marked = np.strings.startswith(cells, TEXT_MARK)
    cells[marked] = [cell[1:] for cell in cells[marked]]
    return cells


def _refuse_totals(catalogue: Catalogue) -> None:
    """A spreadsheet's last row would pass for a source. A word that other rows have too is a category."""
    first = catalogue.columns[catalogue.names[0]]
    if re.fullmatch(r"(?i)\s*((grand )?totals?|sum|mean|average)\W*", first[-1]) and (first == first[-1]).sum() == 1:
        raise InputError(
            f"{catalogue.place(len(first) - 1)} starts with '{first[-1].strip()}', so it looks like a row of totals. "
            "Remove it, or rename it if it is a source."
        )


def _apply_ecsv_masks(catalogue: Catalogue) -> None:
    """ECSV may keep the hidden values of a masked column x, and list what is masked in a column x.mask."""
    for name, cells in catalogue.columns.items():
        if (mask := catalogue.columns.get(f"{name}.mask")) is not None:
            cells[mask == "True"] = ""
