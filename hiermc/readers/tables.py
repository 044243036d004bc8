"""A table whose names are known and whose columns are read on request, since sample files are large."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from hiermc.catalogue import Catalogue

Read = Callable[[Sequence[str], str | None], Catalogue]
"""Takes the columns that should hold numbers and one that holds text, if any. The result may have others too."""


class Table:
    def __init__(self, header: Catalogue, read: Read, kind: str = "") -> None:
        self.header, self.origin = header, header.origin
        self.read = read
        self.kind = kind  # the program or release whose conventions its names follow; "" for a plain table

    @classmethod
    def named(cls, names: Iterable[str], origin: str, read: Read, kind: str = "") -> Self:
        return cls(Catalogue([(name, [0]) for name in names], origin), read, kind)

    @classmethod
    def holding(cls, catalogue: Catalogue) -> Self:
        return cls(catalogue, lambda *_: catalogue)
