"""Lines of text to rows of cells."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator

from hiermc.catalogue import to_number
from hiermc.errors import InputError

BLANK = " "
TEXT_MARK = "'"  # keeps a cell as text in a spreadsheet, and is no part of its value
SPREADSHEET_ERROR = r"#(N/A|[A-Z/0]+[!?])"
COMMENT = re.compile(rf"\s*(?!{SPREADSHEET_ERROR})#")
SEPARATOR_NOTE = re.compile(r'"?sep=\W*$')  # a first line that is meant for Excel
END_OF_LINE_COMMENT = re.compile(r' # [^"]*$')


def is_number(cell: str) -> bool:
    """Whether a cell spells a number, with either decimal mark."""
    return to_number(cell.replace(",", ".")) is not None


def split_rows(
    lines: Iterable[str], separator: str, origin: str, hidden: Callable[[int, str, str], None] = lambda *_: None
) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number and its cells, leaving out comments and empty rows.

    `hidden` is called for each line that starts no row, with its number, its text and the line whose quoted cell it
    continues, which is "" for a comment.
    """
    first_line = 0  # of the row being read; 0 between rows

    def wanted_lines() -> Iterator[str]:
        nonlocal first_line
        opening = ""
        for number, line in enumerate(lines, 1):
            if first_line:
                hidden(number, line, opening)
            elif "#" in line and COMMENT.match(line):
                hidden(number, line, "")
                continue
            elif line.isspace() or (number == 1 and SEPARATOR_NOTE.match(line)):
                continue
            else:
                first_line, opening = number, line
            yield END_OF_LINE_COMMENT.sub("", BLANK.join(line.split())) if separator == BLANK else line

    try:
        for cells in csv.reader(wanted_lines(), delimiter=separator, skipinitialspace=True):
            # Bare separators are a spreadsheet's empty row. Where there are none, "" is a missing value.
            if "".join(cells).strip() or len(cells) == 1 or separator == BLANK:
                yield first_line, cells
            first_line = 0
    except csv.Error as error:
        raise InputError(f"{origin}, line {first_line}: {error}. Is a closing quote missing?") from error
