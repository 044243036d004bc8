"""Work out from its first lines how a text table is laid out: separator, titles, header, units and first row."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from hiermc.errors import InputError
from hiermc.readers.rows import BLANK, COMMENT, is_number, split_rows

SEPARATORS = ("\t", ";", "|", ",", BLANK)  # the first wins a tie, since the later ones also occur inside cells
SAMPLE_LINES = 60
NOT_A_NAME = re.compile(r"[\W\d]*|na|n/a|#n/a|null|none", re.IGNORECASE)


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
        with_numbers = [row for row in self.rows if any(map(is_number, row.cells))]
        self.has_numbers = bool(with_numbers)
        votes = Counter(len(row.cells) for row in self.rows)
        self.width = max((len(row.cells) for row in with_numbers or self.rows), key=lambda n: (votes[n], n), default=0)
        self.typical = [row for row in with_numbers or self.rows if len(row.cells) == self.width]
        self.filled = max((row.filled for row in self.typical), default=0)

    def fits(self, row: Row) -> bool:
        return len(row.cells) == self.width or self.filled <= row.filled <= self.width

    def merit(self) -> tuple[bool, int, bool]:
        only_numbers = all(is_number(cell) for row in self.typical for cell in row.cells if cell)
        return self.has_numbers, sum(map(self.fits, self.rows)), only_numbers


def is_name(cell: str) -> bool:
    return not is_number(cell) and not NOT_A_NAME.fullmatch(cell)


def find_layout(text: Iterable[str], origin: str) -> Layout:
    lines = _first_lines(text)
    samples = [Sample(lines, mark, origin) for mark in SEPARATORS if any(mark in line for line in lines)]
    sample = max((s for s in samples if s.width > 1), key=Sample.merit, default=None)
    if sample is None or not sample.has_numbers:  # the blanks, if any, are inside the cells
        sample = Sample(lines, sample.separator if sample and sample.separator != BLANK else ",", origin)
    if not sample.rows:
        raise InputError(f"{origin} has no rows of data.")

    header, preamble_end = _find_header(sample)
    if header is None or any(map(is_number, header.cells)):
        if commented := _commented_header(lines[: sample.rows[0].line - 1], sample):
            return _layout(sample, commented, 0)
    if header is None:
        _refuse_doubtful_first_row(sample, origin)
        return _layout(sample, Row(0, [""] * sample.filled), 0)
    return _layout(sample, header, preamble_end)


def _layout(sample: Sample, header: Row, preamble_end: int) -> Layout:
    width = max(header.filled, sample.filled)
    # If the last column is often empty, a surplus empty cell may be one that a stray separator pushed along.
    always_filled = all(row.filled == width for row in sample.typical)
    names = [*header.cells, *[""] * width][:width]
    in_comment = header.line > preamble_end
    return Layout(sample.separator, names, header.line, in_comment, preamble_end, 0 if always_filled else sample.width)


def _first_lines(text: Iterable[str]) -> list[str]:
    lines, wanted = [], SAMPLE_LINES
    for line in text:
        lines.append(line)
        wanted -= not (line.isspace() or COMMENT.match(line))
        if not wanted:
            break
    return lines


def _find_header(sample: Sample) -> tuple[Row | None, int]:
    """The row of names, if there is one above the first row of numbers, and the last line before the data."""
    typical = sample.typical
    numeric = [i for i in range(sample.width) if 2 * sum(is_number(row.cells[i]) for row in typical) > len(typical)]

    def over_numbers(row: Row) -> list[str]:
        return [row.cells[i] if i < len(row.cells) else "" for i in numeric] or row.cells

    top = list(takewhile(lambda row: not (sample.fits(row) and all(map(is_number, over_numbers(row)))), sample.rows))
    # Only a rule of dashes below it proves that a row holds units and not spoilt data.
    rule = next(
        (
            row
            for row in top
            if re.fullmatch(r"[-=:+]*[-=]{3}[-=:+]*", "".join(row.cells)) and max(map(len, row.cells)) > 2
        ),
        None,
    )
    headers = [
        row for row in top if sample.filled <= row.filled <= sample.width and any(map(is_name, over_numbers(row)))
    ]
    if rule and (above := [row for row in headers if 0 < rule.line - row.line <= 2]):
        return above[0], rule.line
    if not headers or not sample.has_numbers:
        return (headers[0], headers[0].line) if headers else (None, 0)

    headers = [row for row in headers if not any(map(is_number, row.cells))] or headers[:1]
    header = headers[0]
    for previous, row in pairwise(headers):
        # A title can have as many cells as the table by chance: easily so when blanks separate them.
        is_apart = sample.separator == BLANK or row.line > previous.line + 1
        if is_apart and all(map(is_name, over_numbers(row))) and len(set(row.cells)) == len(row.cells):
            header = row
    return header, header.line


def _commented_header(lines: Sequence[str], sample: Sample) -> Row | None:
    """The last comment above the table that has a name for each column, as numpy.savetxt and TOPCAT write."""
    for number, line in reversed(list(enumerate(lines, 1))):
        for separator in (sample.separator, *SEPARATORS):
            for _, cells in split_rows([line.lstrip("# \t")], separator, "a comment"):
                row = Row(number, [cell.strip() for cell in cells])
                names = row.cells[: row.filled]
                if sample.filled <= len(names) <= sample.width and all(map(is_name, names)):
                    if not any(name.endswith((",", ";")) for name in names):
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
