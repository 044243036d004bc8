"""Find the table in a file of samples or injections, by the file's content."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from hiermc.errors import InputError
from hiermc.readers import formats, limits
from hiermc.readers.astronomical import parsing
from hiermc.readers.bulk import text_table
from hiermc.readers.tables import Table
from hiermc.readers.trees import Group, child, is_compound, table_in

GWTC_1_DEFAULT = "Overall_posterior"
MAX_JSON_BYTES = 2**29  # as Python objects it takes several times as much


@contextmanager
def contents(path: Path) -> Iterator[Any]:
    """A Table, or the nested mappings of an HDF5 or JSON file."""
    origin = str(path)
    with formats.opened(path) as stream:
        if formats.starts_with(formats.HDF5, stream):
            with parsing("readable HDF5 file", origin), h5py.File(stream, "r") as file:
                yield Group(file)
        elif formats.starts_with(formats.JSON, stream):
            limits.survey(stream, origin, is_text=False, max_bytes=MAX_JSON_BYTES)
            with parsing("JSON table", origin):
                yield json.load(stream)
        elif catalogue := formats.read_typed(stream, origin):
            yield Table.holding(catalogue)
        else:
            with formats.as_text(stream, origin) as (text, line_count):
                yield text_table(text, line_count, origin)


def find_table(root: Any, origin: str, labels: Sequence[str] = ()) -> Table:
    """The samples among a file's `contents`. Of several analyses, the first that `labels` names."""
    if isinstance(root, Table):
        return root
    if not isinstance(root, Mapping):
        return table_in([root], origin)
    if "posterior" in root and ("priors" in root or "search_parameter_keys" in root):
        return table_in([child(root["posterior"], "content") or root["posterior"]], origin, "bilby")
    if isinstance(root, Group) and "filetype" in root.attrs and "samples" in root:
        return table_in([root["samples"]], origin, "PyCBC")
    nodes = dict(root)
    compound = {name: [node] for name, node in nodes.items() if is_compound(node)}
    if gwtc := {name: node for name, node in compound.items() if "m1_detector_frame_Msun" in node[0].dtype.names}:
        gwtc.pop("prior", None)
        return _chosen(gwtc, labels or [GWTC_1_DEFAULT] * (GWTC_1_DEFAULT in gwtc), origin, "GWTC-1")
    if analyses := _pesummary_analyses(nodes):
        return _chosen(analyses, labels, origin, "PESummary")
    groups = {name: [node] for name, node in nodes.items() if isinstance(node, Mapping)}
    if compound or (groups and len(groups) == len(nodes)):
        return _chosen(compound or groups, labels, origin, "")
    return table_in([root], origin)


def _pesummary_analyses(nodes: dict[str, Any]) -> dict[str, list[Any]]:
    """Each label's tables: one, or one for each MCMC chain."""
    older = nodes.get("posterior_samples")
    if isinstance(older, Mapping) and (labelled := {name: [node] for name, node in older.items() if _is_table(node)}):
        return labelled
    analyses = {}
    for label, node in nodes.items():
        if _is_table(samples := child(node, "posterior_samples")):
            analyses[label] = [samples]
        elif chains := child(node, "mcmc_chains"):
            analyses[label] = list(chains.values())
    return analyses


def _is_table(node: Any) -> bool:
    return is_compound(node) or isinstance(node, Mapping)


def _chosen(analyses: dict[str, list[Any]], labels: Sequence[str], origin: str, kind: str) -> Table:
    label = next((label for label in labels or (analyses if len(analyses) == 1 else ()) if label in analyses), None)
    if label is None:
        cause = f"has no analysis '{' or '.join(labels)}'" if labels else "holds several analyses, so it needs a label"
        raise InputError(f"{origin} {cause}. Choose from: {', '.join(analyses)}.", ("label",))
    return table_in(analyses[label], f"{origin} ({label})", kind)
