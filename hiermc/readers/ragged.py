"""Text with a line of samples for each source."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hiermc.catalogue import TEXT, Catalogue
from hiermc.readers import formats
from hiermc.readers.rows import BLANK, COMMENT, SEPARATOR_NOTE, split_rows


class Line(Catalogue):
    def place(self, row: int) -> str:
        return f"{self.origin}, sample {self.rows[row] + 1}"


def read_lines(path: Path, parameter: str) -> Iterator[Catalogue]:
    """A catalogue for each line, whose one column holds finite numbers."""
    with formats.opened(path) as stream, formats.as_text(stream, str(path)) as (text, _):
        first = next(
            (line for line in text if not (COMMENT.match(line) or SEPARATOR_NOTE.match(line)) and line.strip()), ""
        )
        # Between decimal commas there are blanks that touch no comma.
        marks = "\t;|" if re.search(r"[^,\s] +[^,\s]", first) else "\t;|,"
        separator = next((mark for mark in marks if mark in first), BLANK)
        text.seek(0)
        for number, cells in split_rows(text, separator, str(path)):
            while len(cells) > 1 and not cells[-1].strip():  # a spreadsheet pads the short rows
                cells.pop()
            line = Line({parameter: np.array(cells, TEXT)}, f"{path}, line {number}")
            line.columns[parameter] = line.numbers(parameter)
            yield line
