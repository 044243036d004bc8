"""What a user's function or class is made of: its bytecode, and the helpers and constants that it reads."""

import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

LIBRARIES = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), str(Path(__file__).parents[1]))
MAX_DEPTH = 24


def in_library(file: str) -> bool:
    return file.startswith((*(f"{folder}/" for folder in LIBRARIES), "<frozen")) or "site-packages" in file


def is_own(module: str) -> bool:
    """Whether a module is the user's, and so may be missing on another machine."""
    if module not in sys.modules or module == "__main__":
        return True
    file = getattr(sys.modules[module], "__file__", None)
    return bool(file and not in_library(file))


def digest(target: Any) -> str:
    """It ignores comments, line numbers and where the file lies."""
    return Walk(target).hash.hexdigest()


class Walk:
    def __init__(self, target: Any) -> None:
        self.hash = hashlib.sha256()
        self.modules: set[str] = set()
        """The user's modules that were met."""
        self._seen: dict[int, Any] = {}
        self._visit(target, 0)

    def _visit(self, item: Any, depth: int) -> None:
        if isinstance(item, str | bytes | int | float | complex | np.generic | None):
            self.hash.update(repr(item).encode())
        elif isinstance(item, np.ndarray) and not item.dtype.hasobject:
            self.hash.update(item.tobytes())
        elif id(item) not in self._seen and depth < MAX_DEPTH:
            if not isinstance(item, tuple | frozenset):  # whether equal constants are one object is chance
                self._seen[id(item)] = item
            for part in self._parts(item):
                self._visit(part, depth + 1)

    def _parts(self, item: Any) -> Iterator[Any]:
        if isinstance(item, CodeType):
            yield from (item.co_code, item.co_names, item.co_varnames, item.co_consts)
        elif isinstance(item, FunctionType | type) and is_own(item.__module__):
            self.modules.add(item.__module__)
            yield from self._of_function(item) if isinstance(item, FunctionType) else self._of_class(item)
        elif isinstance(item, MethodType):
            yield from (item.__func__, item.__self__)
        elif isinstance(item, partial):
            yield from (item.func, item.args, item.keywords)
        elif isinstance(item, property):
            yield item.fget
        elif isinstance(item, dict):
            yield from item.items()
        elif isinstance(item, list | tuple | set | frozenset):
            yield from item if isinstance(item, list | tuple) else sorted(item, key=repr)
        elif hasattr(item, "__name__"):  # a library's function or module, or a decorator around the user's
            yield from (item.__name__, getattr(item, "__wrapped__", None))
        else:
            yield from (type(item), getattr(item, "__dict__", None))

    def _of_function(self, function: FunctionType) -> Iterator[Any]:
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        names = sorted(_names(function.__code__))
        read = [function.__globals__[name] for name in names if name in function.__globals__]
        for item in [*read, *(cell.cell_contents for cell in function.__closure__ or ())]:
            yield item
            if isinstance(item, ModuleType) and is_own(item.__name__):
                self.modules.add(item.__name__)
                yield [vars(item)[name] for name in names if name in vars(item)]

    def _of_class(self, kind: type) -> Iterator[Any]:
        yield kind.__bases__
        for name, item in sorted(vars(kind).items()):
            if not name.startswith(("__", "_abc")) or name in ("__init__", "__call__"):
                yield name, item


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
