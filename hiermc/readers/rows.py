"""Lines of text to rows of cells."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator

from hiermc.catalogue import to_number
from hiermc.errors import InputError

BLANK = " "
COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")  # #N/A and #DIV/0! are a spreadsheet's cells
END_OF_LINE_COMMENT = re.compile(r' # [^"]*$')


def is_number(cell: str) -> bool:
    """Whether a cell spells a number, with either decimal mark."""
    return to_number(cell.replace(",", ".")) is not None


def split_rows(
    lines: Iterable[str], separator: str, origin: str, hidden: Callable[[int, str], None] = lambda *_: None
) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number and its cells, leaving out comments and empty rows.

    `hidden` is shown each line that starts no row: a comment, or the rest of a quoted cell.
    """
    first_line = 0  # of the row being read; 0 between rows

    def wanted_lines() -> Iterator[str]:
        nonlocal first_line
        for number, line in enumerate(lines, 1):
            if first_line:
                hidden(number, line)
            elif "#" in line and COMMENT.match(line):
                hidden(number, line)
                continue
            elif line.isspace():
                continue
            else:
                first_line = number
            yield END_OF_LINE_COMMENT.sub("", BLANK.join(line.split())) if separator == BLANK else line

    try:
        for cells in csv.reader(wanted_lines(), delimiter=separator, skipinitialspace=True):
            if len(cells) == 1 or "".join(cells).strip():  # a lone "" is how a missing value is written
                yield first_line, cells
            first_line = 0
    except csv.Error as error:
        raise InputError(f"{origin}, line {first_line}: {error}. Is a closing quote missing?") from error
