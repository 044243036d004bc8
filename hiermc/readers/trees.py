"""HDF5 and JSON files as nested mappings, and the tables in them. Nothing outside the file is ever read."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import Any

import h5py
import numpy as np

from hiermc.catalogue import Catalogue
from hiermc.errors import InputError
from hiermc.readers import limits
from hiermc.readers.tables import Table


class Group(Mapping[str, Any]):
    """An HDF5 group without its links, which could lead to other files."""

    def __init__(self, group: h5py.Group) -> None:
        self.group, self.attrs, self.names = group, group.attrs, dict.fromkeys(group)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, name: str) -> Any:
        """A Group, a dataset, or None for a link."""
        if name not in self.names:
            raise KeyError(name)
        if not isinstance(self.group.get(name, getlink=True), h5py.HardLink):
            return None
        node = self.group[name]
        return Group(node) if isinstance(node, h5py.Group) else node


def child(node: Any, name: str) -> Any:
    return node.get(name) if isinstance(node, Mapping) else None


def is_compound(node: Any) -> bool:
    return isinstance(node, h5py.Dataset) and bool(node.dtype.names)


def table_in(nodes: Sequence[Any], origin: str, kind: str = "") -> Table:
    """The table that these nodes make, one below the other."""
    names = _names(nodes[0], origin)

    def read(numbers: Sequence[str], words: str | None) -> Catalogue:
        wanted = list(dict.fromkeys([*numbers, *([words] if words else [])]))
        parts, rows = [], 0
        for node in nodes:
            parts.append(Catalogue(_columns(node, wanted, origin), origin))
            limits.check_shape(rows := rows + len(parts[-1]), len(wanted), origin)
        if len(parts) == 1:
            return parts[0]
        return Catalogue({name: np.concatenate([part.columns[name] for part in parts]) for name in wanted}, origin)

    return Table.named(names, origin, read, kind)


def _names(node: Any, origin: str) -> list[str]:
    if is_compound(node):
        return list(node.dtype.names)
    if not isinstance(node, Mapping):
        raise InputError(f"{origin} holds no table with named columns.")
    if "parameter_names" not in node:
        return list(node)
    listed = Catalogue({"name": _load(node["parameter_names"], 1, "parameter_names", origin)}, origin)
    return list(listed.cells("name"))


def _columns(node: Any, wanted: list[str], origin: str) -> dict[str, Any]:
    if is_compound(node):
        records = _load(node, len(wanted), node.name, origin, wanted)
        return {name: records[name] for name in wanted}
    if "parameter_names" not in node:
        return {name: _load(node[name], len(wanted), name, origin) for name in wanted}
    names, rows = _names(node, origin), _load(node.get("samples"), 1, "samples", origin)
    if uneven := [index for index, row in enumerate(rows) if len(row) != len(names)]:
        raise InputError(f"{origin}, row {uneven[0] + 1} does not have a value for each of the {len(names)} names.")
    places = {name: names.index(name) for name in wanted}
    return {name: [row[i] for row in rows] if isinstance(rows, list) else rows[:, i] for name, i in places.items()}


def _load(node: Any, width: int, name: str, origin: str, fields: list[str] | None = None) -> Any:
    """The values of a list or a dataset, which is one of `width` that are being read."""
    if isinstance(node, list):
        return np.array(node) if set(map(type, node)) == {float} else node
    if not isinstance(node, h5py.Dataset) or not node.shape:
        raise InputError(f"{origin}: '{name}' is not a column of values. Links are not followed.")
    if node.external or node.is_virtual:
        raise InputError(f"{origin}: '{name}' is stored in other files, which are never read. Save it with its data.")
    limits.check_shape(len(node), width * prod(node.shape[1:]), origin)
    item = sum(node.dtype[field].itemsize for field in fields) if fields else width * node.dtype.itemsize
    limits.check_bytes(max(node.size * item, prod(node.chunks or ()) * node.dtype.itemsize), origin)
    return node.fields(fields)[()] if fields else node[()]
