"""Nested data as a JSON outline and one block of bytes: exact, and with no way to build other objects.

One block, because HDF5 spends more time on a few hundred small datasets than on all the rest of a chain file.
"""

from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from hiermc.arrays import Array


def plain(value: Any) -> Any:
    """Nested dataclasses as dicts. Unlike dataclasses.asdict, it copies no array."""
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return [plain(item) for item in value] if isinstance(value, list) else value


def rebuilt(kind: Any, value: Any) -> Any:
    """The inverse of `plain`. Only the classes that `kind` names are built, whatever a file holds."""
    if isinstance(kind, UnionType) and value is not None:
        kind = get_args(kind)[0]
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: rebuilt(hint, value[name]) for name, hint in get_type_hints(kind).items()})
    return [rebuilt(get_args(kind)[0], item) for item in value] if get_origin(kind) is list else value


def pack(tree: Any) -> tuple[Any, Array]:
    """The outline and bytes of dicts, lists and tuples of arrays, numbers, text and None."""
    parts, size = [np.empty(0, np.uint8)], 0

    def outline(node: Any) -> Any:
        nonlocal size
        if isinstance(node, dict):
            return {"dict": [[outline(key), outline(value)] for key, value in node.items()]}
        if isinstance(node, list | tuple):
            return {"list" if isinstance(node, list) else "tuple": [outline(item) for item in node]}
        if isinstance(node, np.ndarray | np.generic | float):
            array = np.asarray(node)
            if array.dtype.kind not in "biufcSU":
                raise TypeError(f"an array of {array.dtype} cannot be stored")
            kind = "array" if isinstance(node, np.ndarray) else "scalar" if isinstance(node, np.generic) else "float"
            start, size = size, size + array.nbytes
            parts.append(np.frombuffer(np.ascontiguousarray(array).data, np.uint8) if array.nbytes else parts[0])
            return {kind: [array.dtype.str, array.shape, start]}
        if node is None or isinstance(node, int | str):
            return node
        raise TypeError(f"a {type(node).__name__} cannot be stored")

    return outline(tree), np.concatenate(parts)


def unpack(outline: Any, block: Array) -> Any:
    """The tree that `pack` was given."""
    if not isinstance(outline, dict):
        return outline
    [(kind, content)] = outline.items()
    if kind == "dict":
        return {unpack(key, block): unpack(value, block) for key, value in content}
    if kind in ("list", "tuple"):
        items = [unpack(item, block) for item in content]
        return items if kind == "list" else tuple(items)
    dtype, shape, start = content
    array = np.frombuffer(block, dtype, int(np.prod(shape)), start).reshape(shape).copy()
    return array if kind == "array" else array[()] if kind == "scalar" else float(array)
