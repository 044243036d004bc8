"""The rows of a catalogue that meet a condition."""

from typing import Any

import numpy as np

from hiermc.arrays import numerical
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, require_type
from hiermc.expressions import CONDITIONS, CONSTANTS, Match, evaluate, leaves, parse, substituted


@numerical
def select_rows(sources: Any, where: str) -> Catalogue:
    """The rows of a table at which `where` holds. Messages about them still give their places in the whole."""
    require_type(where, str, "a condition, such as 'parallax > 0'")
    table = sources if isinstance(sources, Catalogue) else Catalogue(sources)
    tree = substituted(parse(where), {name: value for name, value in CONSTANTS.items() if name not in table.names})
    if not isinstance(tree, Match) and not (isinstance(tree, tuple) and tree[0] in CONDITIONS):
        raise InputError(f"'{where}' is not a condition. Compare it with something, as in 'parallax > 0'.")
    read = sorted(leaves(tree), key=str)
    values = {
        leaf: table.texts(leaf.column) == leaf.text if isinstance(leaf, Match) else table.loose_numbers(leaf)
        for leaf in read
    }
    holds = np.broadcast_to(evaluate(tree, values), len(table))
    if (unknown := np.isnan(holds)).any():
        row = int(unknown.argmax())
        missing = [leaf for leaf in read if np.isnan(values[leaf][row])]
        advice = f"'{missing[0]}' is missing or not a number" if missing else "its arithmetic gives no number"
        guard = f" To leave such rows out, start with: isfinite({missing[0] if missing else '...'}) and"
        raise InputError(f"{table.place(row)}: the condition cannot be decided, because {advice}.{guard}")
    if not holds.any():
        raise InputError(f"keeps none of the {len(table):,} rows of {table.origin}.")
    kept = table.take(np.flatnonzero(holds))
    kept.notes = [*table.notes, f"where kept {len(kept):,} of {len(table):,} rows."]
    for name in (leaf for leaf in read if isinstance(leaf, str)):
        if limits := np.count_nonzero(table.written_limits(name, values[name]) & (holds == 0)):
            kept.notes.append(f"where left out limits in '{name}' ({limits:,}), which biases a fit of it. See `limit`.")
    return kept
