"""Long text tables at the speed of NumPy's parser. Whatever it cannot vouch for is left to the general reader."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import TextIO

import numpy as np

from hiermc.catalogue import TEXT, Catalogue
from hiermc.readers import limits
from hiermc.readers.layout import Layout, find_layout
from hiermc.readers.rows import BLANK
from hiermc.readers.tables import Table
from hiermc.readers.text import named_columns, read_text, without_text_marks

CELLS_PER_BATCH = 200_000
PLAIN_LINE = re.compile(r"\s*[^\s#]")


def text_table(text: TextIO, line_count: int, origin: str) -> Table:
    layout = find_layout(text, origin)
    header = named_columns(layout, [[0]] * len(layout.names), origin, ())

    def read(numbers: Sequence[str], words: str | None) -> Catalogue:
        wanted = dict.fromkeys(numbers, np.dtype(float)) | ({words: TEXT} if words else {})
        limits.check_shape(line_count, len(wanted), origin)
        try:
            return _read_plain(text, layout, header, wanted, line_count)
        except ValueError:
            text.seek(0)
            return read_text(text, line_count, origin)

    return Table(header, read)


def _read_plain(
    text: TextIO, layout: Layout, header: Catalogue, wanted: dict[str, np.dtype], line_count: int
) -> Catalogue:
    """Raises ValueError unless each line of the table is one whole row, with plain numbers where they are wanted."""
    if any(name.endswith(".mask") for name in header.names):
        raise ValueError("ECSV masks")
    text.seek(0)
    first = max(layout.preamble_end, layout.names_line) + 1
    lines: Iterator[str] = islice(text, first - 1, None)
    for line in lines:  # past the remarks above the first row
        if not (line.isspace() or line.startswith("# ")):
            lines = chain([line], lines)
            break
        first += 1
    # Every column has a field, so that NumPy checks each row's width.
    fields = [(name, "U1" if name not in wanted else "O" if wanted[name] == TEXT else "f8") for name in header.names]
    columns = {name: np.empty(line_count + 1, dtype) for name, dtype in wanted.items()}
    separator, size = None if layout.separator == BLANK else layout.separator, 0
    while batch := list(islice(lines, CELLS_PER_BATCH // len(fields) + 1)):
        if not all(map(PLAIN_LINE.match, batch)):
            plain = next(index for index, line in enumerate(batch) if not PLAIN_LINE.match(line))
            if any(map(str.strip, chain(batch[plain:], lines))):
                raise ValueError("a comment or a gap between rows")
            if not (batch := batch[:plain]):
                break
        parsed = np.loadtxt(batch, fields, comments=None, delimiter=separator, quotechar='"', ndmin=1)
        for name, column in columns.items():
            column[size : size + len(batch)] = parsed[name].reshape(len(batch))  # fails if a quote joined two lines
        size += len(batch)
    for name, column in columns.items():
        columns[name] = without_text_marks(column[:size]) if column.dtype == TEXT else column[:size]
    return Catalogue(columns, header.origin, range(first, first + size))
