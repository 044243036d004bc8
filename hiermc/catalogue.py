"""A table of sources, as the numerical core sees it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hiermc.arrays import Array
from hiermc.errors import InputError, suggest


class Catalogue:
    """Columns by name. Cells are judged only when a column is asked for, so unused columns may hold anything."""

    def __init__(self, columns: Mapping[str, Any], origin: str = "the catalogue") -> None:
        self.columns = {name: columns[name] for name in columns.keys()}  # noqa: SIM118 (tables iterate over rows)
        self.origin = origin

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def names(self) -> Sequence[str]:
        return list(self.columns)

    def find(self, name: str) -> str | None:
        """The column that `name` means, if any. Exact letter case wins over a match that ignores case."""
        if name in self.columns:
            return name
        return next((column for column in self.columns if column.lower() == name.lower()), None)

    def numbers(self, name: str) -> Array:
        """A column as finite float64 numbers, or an InputError that names the column and the first bad row."""
        column = self.find(name)
        if column is None:
            raise InputError(f"{self.origin} has no column '{name}'.{suggest(name, self.names)}")
        numbers = np.asarray(self.columns[column], float)
        self.require(np.isfinite(numbers), name, "is not a finite number")
        return numbers

    def require(self, allowed: Array, name: str, cause: str) -> None:
        """Refuse the first row that is not `allowed`. `cause` follows the cell's value in the message."""
        if not allowed.all():
            row = int(np.argmin(allowed))
            column = self.find(name) or name
            raise InputError(f"{self.place(row)}, column '{column}': {self.columns[column][row]} {cause}.")

    def place(self, row: int) -> str:
        """Where a user finds the source of this index."""
        return f"{self.origin}, row {row + 1}"

    def renamed(self, columns: Mapping[str, str]) -> "Catalogue":
        """A copy in which each {our name: their name} pair is applied."""
        raise NotImplementedError
