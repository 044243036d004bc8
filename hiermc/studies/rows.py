"""The record of one run, and the tidy table of them."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

Row = dict[str, Any]
Place = tuple[int, int]
"""A run's cell and realisation."""

CONVERGED, UNCONVERGED, FAILED = "converged", "unconverged", "failed"
FACTS = ("realisation", "status", "sources", "seconds", "simulate_seed", "sampler_seed")
FIGURES = ("truth", "map", "mean", "sd", "q05", "q95", "rank", "ess", "rhat")
"""What is kept of each hyper-parameter. `rank` is the posterior probability below the truth."""


def as_text(value: Any) -> str:
    """A setting as a user would type it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False).replace('"', "")


def label(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={as_text(value)}" for key, value in settings.items())


def tidy(cells: Sequence[Mapping[str, Any]], rows: Sequence[Row]) -> dict[str, list[Any]]:
    """Columns with an entry for each run, which is NaN where there is no number."""
    columns = {"cell": [row["cell"] for row in rows]}
    for key in cells[0]["settings"]:
        values = [cell["settings"][key] for cell in cells]
        if not all(type(value) in (int, float) for value in values):
            values = [as_text(value) for value in values]
        columns[key] = [values[row["cell"]] for row in rows]
    columns |= {key: [row[key] for row in rows] for key in FACTS}
    for name in dict.fromkeys(name for cell in cells for name in cell["names"]):
        columns |= {f"{name}_{key}": [row["parameters"].get(name, {}).get(key) for row in rows] for key in FIGURES}
    columns["reason"] = [row["reason"] for row in rows]
    return {name: [math.nan if value is None else value for value in values] for name, values in columns.items()}
