"""A table of sources, as the numerical core sees it."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np

from hiermc.arrays import Array
from hiermc.errors import InputError, suggest, under

TEXT = np.dtypes.StringDType()
LIMIT_SIGN = "[<>≤≥≲≳⩽⩾]"
LIMIT = re.compile(rf"\$?\s*({LIMIT_SIGN}|\\(leq?|geq?|lesssim|gtrsim))[=~$\s]*[-−+.\d]")
IS_A_LIMIT = "is a limit, not a number. Put the sign in a column of its own, and name that in `limit`"
OTHER_SPELLINGS = str.maketrans("−dD", "-ee")  # the typeset minus, and Fortran's exponents


class Catalogue:
    """Columns by name. Cells are judged only when a column is asked for, so unused columns may hold anything.

    `columns` is a dict of arrays or lists, an astropy Table, a pandas DataFrame, a structured array or a list of
    (name, cells) pairs. `lines` gives each row's line in a text file.
    """

    def __init__(self, columns: Any, origin: str = "the catalogue", lines: Sequence[int] = ()) -> None:
        self.origin, self.lines = origin, lines
        self.simulated = False  # whether its <name>_true columns may be used, as a Fisher forecast does
        self.notes: list[str] = []  # what a user should know of how it was read
        self.labels: Sequence[str] = ()  # the names of the sources, if they have any
        self.columns: dict[str, Any] = {}
        self.headings: dict[str, str] = {}  # what the file calls each column, which renaming leaves alone
        self.refusals: dict[str, str] = {}  # by heading: why a column cannot be used, should it be asked for
        self.aliases: dict[str, str] = {}  # further names for headings, left out of `names`
        self.naming = ""  # where the names came from, for the message about an unknown one
        for heading, cells in _named_columns(columns, origin):
            name = str(heading).strip()
            if name in self.columns:
                self.refusals[name] = f"{origin} has more than one column named '{name}'. Give each its own name."
            if not _is_sequence(cells):
                raise InputError(f"{origin}, column '{name}': expected a list or array with a value for each source.")
            self.columns[name], self.headings[name] = cells, name
        if not self.columns or not any(map(len, self.columns.values())):
            raise InputError(f"{origin} has no rows of data.")
        for name, cells in self.columns.items():
            if len(cells) != len(self):
                lengths = f"'{self.names[0]}' has {len(self)} values and '{name}' has {len(cells)}"
                raise InputError(f"{origin} has columns of unequal length: {lengths}.")
        self.rows: range | Array = range(len(self))

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def names(self) -> Sequence[str]:
        return list(self.columns)

    def find(self, name: str) -> str | None:
        """The column that `name` means, if any. Exact letter case wins over a match that ignores case."""
        if name in self.columns:
            return name
        matches = [column for column in self.columns if column.lower() == name.lower()]
        if len(matches) > 1:
            raise InputError(
                f"{self.origin} has columns '{matches[0]}' and '{matches[1]}', and '{name}' could mean either. "
                "Use the exact letter case."
            )
        matches += [column for column, heading in self.headings.items() if heading == self.aliases.get(name.lower())]
        return next(iter(matches), None)

    def cells(self, name: str) -> np.ma.MaskedArray:
        """A column as it stands, one number or one piece of text for each row, with missing values masked."""
        column = self._column(name)
        heading, given = self.headings[column], self.columns[column]
        if heading in self.refusals:
            raise InputError(self.refusals[heading])
        # A list goes in as objects, since it may mix numbers with None, text or further lists.
        cells = np.fromiter(given, object) if isinstance(given, list | tuple) else np.asarray(given)
        if cells.ndim > 1 or (cells.dtype == object and any(map(_is_sequence, cells))):
            raise InputError(f"{self.origin}, column '{heading}' holds an array in each row, not one number.")
        if cells.dtype.kind not in "biufT":
            cells = np.array([_as_text(cell) for cell in cells], TEXT)
        return np.ma.MaskedArray(cells, np.ma.getmask(given))

    def texts(self, name: str) -> Array:
        """A column as text, which is empty where a value is missing."""
        cells = self.cells(name)
        texts = np.strings.strip(cells.data.astype(TEXT))
        texts[np.ma.getmaskarray(cells) | (texts == "nan")] = ""  # pandas has NaN for an empty cell
        return texts

    def loose_numbers(self, name: str) -> Array:
        """A column as float64, with NaN wherever a row has no number."""
        cells = self.cells(name)
        numbers = _parse(cells.data) if cells.dtype.kind == "T" else cells.data.astype(float)
        return np.where(np.ma.getmaskarray(cells), np.nan, numbers)

    def numbers(self, name: str) -> Array:
        """A column as finite float64 numbers, or an InputError that names the column and the first bad row."""
        numbers = self.loose_numbers(name)
        if not (usable := np.isfinite(numbers)).all():
            cells = self.cells(name)
            from_text = len(self.lines) > 0 and cells.dtype.kind == "T"
            could_be_units = from_text and not usable[0] and cells[0] != "" and to_number(cells[0]) is None
            hint = ". If this row holds units, start it with '# '" if could_be_units else ""
            self.require(usable, name, _fault(cells[np.argmin(usable)]) + hint)
        return numbers

    def written_limits(self, name: str, numbers: Array) -> Array:
        """Which of the gaps in a column's `loose_numbers` are really cells such as <0.3."""
        limits = np.isnan(numbers)
        limits[limits] = [bool(LIMIT.match(_as_text(cell))) for cell in self.cells(name)[limits]]
        return limits

    def require(self, allowed: Array, name: str, cause: str) -> None:
        """Refuse the first row that is not `allowed`. `cause` follows the cell's value in the message."""
        if not allowed.all():
            row = int(np.argmin(allowed))
            value = _as_text(self.cells(name)[row])[:60] or "the value"
            raise InputError(f"{self.place(row)}, column '{self.headings[self._column(name)]}': {value} {cause}.")

    def place(self, row: int) -> str:
        """Where a user finds the source of this index."""
        if self.labels:
            return f"{self.origin}, source '{self.labels[row]}'"
        row = self.rows[row]
        return f"{self.origin}, row {row + 1}" + (f" (line {self.lines[row]})" if len(self.lines) else "")

    def renamed(self, columns: Mapping[str, str]) -> "Catalogue":
        """A copy in which each {our name: their name} pair is applied.

        The pairs apply at once, so names can be swapped. Our name hides any column that already had it.
        """
        sources = {}
        for ours, theirs in columns.items():
            with under(ours):
                sources[ours] = self._column(theirs)
        sources |= {name: name for name in self.columns if name not in sources and name not in sources.values()}
        renamed = copy(self)
        renamed.columns = {name: self.columns[source] for name, source in sources.items()}
        renamed.headings = {name: self.headings[source] for name, source in sources.items()}
        return renamed

    def take(self, rows: Array) -> "Catalogue":
        """These rows only. Messages still name each one's place in the whole."""
        part = copy(self)
        part.columns = {name: np.asanyarray(cells)[rows] for name, cells in self.columns.items()}
        part.rows = np.asarray(self.rows)[rows]
        return part

    def without_cells(self) -> "Catalogue":
        """A copy that can only count the rows and name their places."""
        bare = copy(self)
        bare.columns = {"row": self.rows}
        return bare

    def _column(self, name: str) -> str:
        column = self.find(name)
        if column is None:
            raise InputError(f"{self.origin} has no column '{name}'.{self.naming}{suggest(name, self.names)}")
        return column


def _named_columns(table: Any, origin: str) -> list[tuple[Any, Any]]:
    if hasattr(table, "items"):
        return list(table.items())
    if isinstance(table, np.ndarray) and table.dtype.names:
        return [(name, table[name]) for name in table.dtype.names]
    if isinstance(table, list) and all(isinstance(pair, tuple) and len(pair) == 2 for pair in table):
        return table
    raise InputError(f"{origin} must be a dict of columns, a Table or a DataFrame, not a {type(table).__name__}.")


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _as_text(cell: Any) -> str:
    if cell is None or cell is np.ma.masked:
        return ""
    return (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()


def to_number(text: str) -> float | None:
    """The number that a cell spells, if any."""
    try:
        # Python allows underscores between digits, but 4_3660053 is an identifier.
        return None if "_" in text else float(text)
    except ValueError:
        respelt = text.translate(OTHER_SPELLINGS)
        return to_number(respelt) if respelt != text else None


def _parse(cells: Array) -> Array:
    """Text to float64, with NaN wherever there is no number."""
    return np.fromiter(map(to_number, cells), float, len(cells))


def _fault(cell: Any) -> str:
    """What is wrong with a cell that gave no finite number."""
    text = _as_text(cell)
    if not text:
        return "is missing. Fill it in or remove the row"
    if LIMIT.match(text):
        return IS_A_LIMIT
    if re.fullmatch(r"[-+]?\d[\d.,'’\s]*\d", text) and to_number(text) is None:
        return "is not a plain number. Write it with a decimal point and no thousands separator"
    return "is not a number" if to_number(text) is None else "is not a finite number"
