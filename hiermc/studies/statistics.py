"""From the rows to the summary, as `--json` prints it. Only converged runs enter the statistics."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hiermc.arrays import Array, numerical
from hiermc.diagnostics.summary import finite_or_none
from hiermc.studies.journal import FORMAT
from hiermc.studies.rows import CONVERGED, FAILED, FIGURES, UNCONVERGED, Row

Sample = dict[str, Array]
"""One hyper-parameter in one cell: each figure of a run, over the converged runs. What is unknown is NaN."""


def samples(header: Mapping[str, Any], by_cell: Sequence[Sequence[Row]]) -> list[dict[str, Sample]]:
    """By cell and hyper-parameter."""
    return [
        {name: _sample([row for row in rows if row["status"] == CONVERGED], name) for name in cell["names"]}
        for cell, rows in zip(header["cells"], by_cell, strict=True)
    ]


def summarise(header: Mapping[str, Any], by_cell: Sequence[Sequence[Row]]) -> dict[str, Any]:
    cells, sampled = [], samples(header, by_cell)
    for index, (cell, rows) in enumerate(zip(header["cells"], by_cell, strict=True)):
        statuses = Counter(row["status"] for row in rows)
        first = sampled[0] if index else {}
        cells.append(
            {
                "settings": cell["settings"],
                "realisations": len(rows),
                "unconverged": statuses[UNCONVERGED],
                "failed": statuses[FAILED],
                "sources": finite_or_none(_mean(np.array([row["sources"] for row in rows if row["sources"]]))),
                "parameters": {name: _figures(sample, first.get(name)) for name, sample in sampled[index].items()},
            }
        )
    rows = [row for rows in by_cell for row in rows]
    missing = len(cells) * header["realisations"] - len(rows)
    return {
        "format": FORMAT,
        "converged": not missing and all(row["status"] == CONVERGED for row in rows),
        "missing": missing,
        "truth": header["truth"],
        "seconds": round(sum(row["seconds"] or 0 for row in rows), 3),
        "cells": cells,
        "problems": _problems(rows),
    }


def _sample(rows: Sequence[Row], name: str) -> Sample:
    sample = {key: np.array([row["parameters"][name][key] for row in rows], float) for key in FIGURES}
    error = sample["map"] - sample["truth"]
    # Differences and scatter are of the error, which leaves out a truth that moves. With no truth they are the MAP's.
    offset = np.where(np.isnan(error), sample["map"], error)
    return sample | {"error": error, "offset": offset, "realisation": np.array([row["realisation"] for row in rows])}


@numerical
def _figures(sample: Sample, first: Sample | None) -> dict[str, float | None]:
    from scipy.stats import kstest

    error, rank, pull = sample["error"], sample["rank"], sample["error"] / sample["sd"]
    ranked = len(rank) > 0 and not np.isnan(rank).any()
    difference = np.empty(0)
    if first:
        _, here, there = np.intersect1d(sample["realisation"], first["realisation"], return_indices=True)
        key = "error" if np.isfinite([*error, *first["error"]]).all() else "map"
        difference = sample[key][here] - first[key][there]
    figures = {
        "truth": sample["truth"][0] if len(set(sample["truth"])) == 1 else np.nan,
        "mean_map": _mean(sample["map"]),
        "bias": _mean(error),
        "bias_error": _standard_error(error),
        "scatter": _sd(sample["offset"]),
        "rms_error": np.sqrt(_mean(error**2)),
        "mean_sd": _mean(sample["sd"]),
        "pull_mean": _mean(pull),
        "pull_sd": _sd(pull),
        "coverage68": _mean(abs(rank - 0.5) <= 0.34) if ranked else np.nan,
        "coverage90": _mean(abs(rank - 0.5) <= 0.45) if ranked else np.nan,
        "pp_pvalue": kstest(rank, "uniform").pvalue if ranked else np.nan,
        "difference": _mean(difference),
        "difference_error": _standard_error(difference),
    }
    return {key: finite_or_none(value) for key, value in figures.items()}


def _problems(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """The first run of each cell that failed, and the first that did not converge."""
    firsts: dict[tuple[int, str], Row] = {}
    for row in rows:
        if row["status"] != CONVERGED:
            firsts.setdefault((row["cell"], row["status"]), row)
    return [{key: row[key] for key in ("cell", "realisation", "status", "reason")} for row in firsts.values()]


def _mean(values: Array) -> float:
    return values.mean() if len(values) else np.nan


def _sd(values: Array) -> float:
    return values.std(ddof=1) if len(values) > 1 else np.nan


def _standard_error(values: Array) -> float:
    return _sd(values) / max(len(values), 1) ** 0.5
