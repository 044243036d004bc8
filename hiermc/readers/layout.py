"""Work out from its first lines how a text table is laid out: separator, titles, header, units and first row."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from hiermc.errors import InputError
from hiermc.readers import limits
from hiermc.readers.rows import BLANK, COMMENT, SPREADSHEET_ERROR, TEXT_MARK, is_number, split_rows

SEPARATORS = ("\t", ";", "|", ",", BLANK)  # the first wins a tie, since the later ones also occur inside cells
SAMPLE_LINES = 60
NOT_A_NAME = re.compile(rf"[\W\d]*|na|n/a|null|none|{SPREADSHEET_ERROR}", re.IGNORECASE)
RULE = re.compile(r"[-=:+]*")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # one for each column, and empty where it has none
    names_line: int  # 0 with no header
    names_in_comment: bool
    preamble_end: int  # every row after this line is data
    padded_width: int  # rows this wide, or any wider row if 0, may end in empty cells that belong to no column


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """The width without trailing separators."""
        return next((len(self.cells) - index for index, cell in enumerate(reversed(self.cells)) if cell), 1)


class Sample:
    """The first rows as one separator splits them, and the shape that most of those with numbers have."""

    def __init__(self, lines: Sequence[str], separator: str, origin: str) -> None:
        self.separator = separator
        self.rows = [Row(n, [cell.strip() for cell in cells]) for n, cells in split_rows(lines, separator, origin)]
        # The first row has no say unless it is alone, since a name such as "mass 1" can hold a number.
        with_numbers = [row for row in self.rows[1:] or self.rows if any(map(is_number, row.cells))]
        self.has_numbers = bool(with_numbers)
        votes = Counter(len(row.cells) for row in self.rows)
        self.width = max((len(row.cells) for row in with_numbers or self.rows), key=lambda n: (votes[n], n), default=0)
        self.typical = [row for row in with_numbers or self.rows if len(row.cells) == self.width]
        filled = sorted(row.filled for row in self.typical) or [0]
        self.usually_filled, self.filled = filled[(len(filled) - 1) // 2], filled[-1]

    def fits(self, row: Row) -> bool:
        return len(row.cells) == self.width or self.could_name_columns(row)

    def could_name_columns(self, row: Row) -> bool:
        return self.usually_filled <= row.filled <= self.width

    def merit(self) -> tuple[bool, int, bool]:
        """How well the separator suits the file."""
        only_numbers = all(is_number(cell) for row in self.typical for cell in row.cells if cell)
        return self.has_numbers, sum(map(self.fits, self.rows)), only_numbers


def is_name(cell: str) -> bool:
    return cell.startswith(TEXT_MARK) or not (is_number(cell) or NOT_A_NAME.fullmatch(cell))


def find_layout(text: Iterable[str], origin: str) -> Layout:
    """Lines are set aside as titles only above a row of names, so a table without one loses none."""
    lines = _first_lines(text, origin)
    samples = [Sample(lines, mark, origin) for mark in SEPARATORS if mark == BLANK or mark in "".join(lines)]
    sample = max((s for s in samples if s.width > 1), key=Sample.merit, default=None)
    if sample is None or not sample.has_numbers:  # the blanks, if any, are inside the cells
        sample = Sample(lines, sample.separator if sample and sample.separator != BLANK else ",", origin)
    if not sample.rows:
        raise InputError(f"{origin} has no rows of data.")

    if found := _find_header(sample):
        return _layout(sample, *found)
    if commented := _commented_header(lines[: sample.rows[0].line - 1], sample):
        return _layout(sample, commented, 0)
    _refuse_doubtful_first_row(sample, origin)
    return _layout(sample, Row(0, []), 0)


def _layout(sample: Sample, header: Row, preamble_end: int) -> Layout:
    width = max(header.filled, sample.filled)
    # If the last column is often empty, a surplus empty cell may be one that a stray separator pushed along.
    always_filled = all(row.filled == width for row in sample.typical)
    names = [*header.cells, *[""] * width][:width]
    in_comment = header.line > preamble_end
    return Layout(sample.separator, names, header.line, in_comment, preamble_end, 0 if always_filled else sample.width)


def _first_lines(text: Iterable[str], origin: str) -> list[str]:
    lines, rows, size = [], 0, 0
    for line in text:
        lines.append(line)
        rows += not (line.isspace() or COMMENT.match(line))
        size += len(line)
        if rows == SAMPLE_LINES or (size > limits.MAX_LINE_BYTES and rows > 2):  # very wide rows need no more
            break
        limits.check_preamble(size, origin)
    return lines


def _find_header(sample: Sample) -> tuple[Row, int] | None:
    """The row of names, if there is one above the first row of numbers, and the last line before the data."""
    typical = sample.typical
    numeric = [i for i in range(sample.width) if 2 * sum(is_number(row.cells[i]) for row in typical) > len(typical)]

    def over_numbers(row: Row) -> list[str]:
        return [row.cells[i] if i < len(row.cells) else "" for i in numeric] or row.cells

    def is_header(row: Row) -> bool:
        cells = over_numbers(row)
        return sample.could_name_columns(row) and sum(map(is_name, cells)) > sum(map(is_number, cells))

    top = list(takewhile(lambda row: not (sample.fits(row) and all(map(is_number, over_numbers(row)))), sample.rows))
    headers = list(filter(is_header, top))
    # Only a rule of dashes below it proves that a row holds units and not spoilt data.
    for rule in filter(_is_rule, top):
        if above := [row for row in headers if 0 < rule.line - row.line <= 2]:
            return above[0], rule.line
    if not headers:
        return None
    header = headers[0]
    for previous, row in pairwise(headers if numeric else []):
        # A title can have as many cells as the table by chance: easily so when blanks separate them.
        is_apart = sample.separator == BLANK or row.line > previous.line + 1
        is_new = len(set(row.cells)) == len(row.cells) and row.cells != header.cells
        if is_apart and is_new and all(map(is_name, over_numbers(row))):
            header = row
    return header, header.line


def _is_rule(row: Row) -> bool:
    return all(map(RULE.fullmatch, row.cells)) and max(map(len, row.cells)) > 2  # - and -- are missing values


def _commented_header(lines: Sequence[str], sample: Sample) -> Row | None:
    """The last comment above the table that has a name for each column, as numpy.savetxt and TOPCAT write."""
    comments = [(number, line) for number, line in enumerate(lines, 1) if COMMENT.match(line)]
    for number, comment in reversed(comments[-SAMPLE_LINES:]):
        # Names need not be separated as the rows are. Blanks come last, since they also follow other separators.
        for separator in sorted(SEPARATORS, key=lambda mark: (mark == BLANK, mark != sample.separator)):
            cells = next(split_rows([comment.lstrip("# \t")], separator, "a comment"), (0, []))[1]
            row = Row(number, [cell.strip() for cell in cells])
            if cells and row.filled == sample.filled and all(map(is_name, row.cells[: row.filled])):
                return row
    return None


def _refuse_doubtful_first_row(sample: Sample, origin: str) -> None:
    """With no header to mark where the table starts, a first row that differs could be a title, names or data."""
    first, typical = sample.rows[0], sample.typical[-1]
    if len(first.cells) != sample.width and first.filled != sample.filled:
        hint = " Decimal commas need another separator, such as ';'." if sample.separator == "," else ""
        raise InputError(
            f"{origin}, line {first.line} has {first.filled} cells, but line {typical.line} has {sample.width}. "
            f"Give every column one name with no separator in it, and start a title with '# '.{hint}"
        )
    counted = [cell for cell in first.cells if cell]
    if len(counted) > 1 and counted == list(map(str, range(len(counted)))) and "." in typical.cells[-1]:
        raise InputError(f"{origin}, line {first.line} could be data or pandas' column numbers. Add a row of names.")
