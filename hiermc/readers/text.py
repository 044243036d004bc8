"""Every table that is text: CSV, TSV, ECSV and blank-separated."""

import re
from array import array
from collections.abc import Iterator
from itertools import islice
from typing import TextIO

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import TEXT, Catalogue
from hiermc.errors import InputError
from hiermc.readers import limits
from hiermc.readers.decimals import adopt_decimal_commas
from hiermc.readers.layout import Layout, find_layout
from hiermc.readers.rows import BLANK, COMMENT, is_number, split_rows

CELLS_PER_BATCH = 20_000  # bounds the memory that is held as Python strings


def read_text(text: TextIO, line_count: int, origin: str) -> Catalogue:
    layout = find_layout(text, origin)
    width = len(layout.names)
    limits.check_shape(line_count, width, origin)
    text.seek(0)
    lines = array("i")
    rows = _data_rows(text, layout, lines, origin)
    cells = array_of(rows, width)
    numbered = [f"col{index + 1}" for index in range(width)]
    names = [name.removeprefix("'") or number for name, number in zip(layout.names, numbered, strict=True)]
    catalogue = Catalogue(list(zip(names, cells, strict=True)), origin, lines)
    adopt_decimal_commas(catalogue)
    _apply_ecsv_masks(catalogue)
    if layout.names_in_comment:  # which may be a remark that happens to have a word for each column
        catalogue.aliases = dict(zip(numbered, names, strict=True))
    catalogue.naming = f" Its header is line {layout.names_line}." if layout.names_line else " It has no header."
    return catalogue


def _data_rows(text: TextIO, layout: Layout, lines: "array[int]", origin: str) -> Iterator[list[str]]:
    """The rows below the header, all of one width. Their line numbers are added to `lines`."""
    width = len(layout.names)

    def refuse_hidden_row(number: int, line: str) -> None:
        cells = line.split(None if layout.separator == BLANK else layout.separator)
        if (
            number <= max(layout.preamble_end, layout.names_line)
            or len(cells) < width
            or not any(map(is_number, cells))
        ):
            return
        if not COMMENT.match(line):
            raise InputError(f"{origin}, line {number} looks like a row, but a quote above it has not been closed.")
        if len(cells) == width and re.match(r"\s*#[^\s#]", line):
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


def array_of(rows: Iterator[list[str]], width: int) -> list[Array]:
    batches = [np.empty((0, width), TEXT)]
    while batch := list(islice(rows, CELLS_PER_BATCH // width + 1)):
        batches.append(np.array(batch, TEXT))
    columns = [np.concatenate([batch[:, index] for batch in batches]) for index in range(width)]
    for column in columns:  # a spreadsheet's mark for text, which write_catalogue puts before formulas
        marked = np.strings.startswith(column, "'")
        column[marked] = np.strings.replace(column[marked], "'", "", 1)
    return columns


def _apply_ecsv_masks(catalogue: Catalogue) -> None:
    """ECSV may keep the hidden values of a masked column x, and list what is masked in a column x.mask."""
    for name, cells in catalogue.columns.items():
        if (mask := catalogue.columns.get(f"{name}.mask")) is not None:
            cells[mask == "True"] = ""
