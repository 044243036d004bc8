"""The posterior predictive check, and the histograms that its plot and the prior's are drawn from."""

from dataclasses import replace
from typing import Any

import numpy as np

from hiermc.arrays import Array, Values, stream
from hiermc.chain.record import Record
from hiermc.diagnostics.uniformity import p_value, ranks
from hiermc.model import Model
from hiermc.model.replicas import Replicas, obstacle, replicate

MOST_SOURCES, CELLS, MOST_REPLICAS = 2000, 40_000, 200
"""CELLS is sources times replicas, which sets the cost whatever the catalogue's size."""
FOR_SELECTION = 4
"""A selection loses replicas, so this many times more are drawn."""
ALARM = 0.01
RANK_BINS = 10


def with_fit_check(record: Record, model: Model, hypers: Values) -> Record:
    """The record with the check in its summary and facts."""
    fit, panels = check_fit(model, hypers, record.seed)
    summary = record.summary | {"fit": fit}
    if misfits := [name for name, p in fit["parameters"].items() if len(panels) * p < ALARM]:
        note = (
            f"The population does not fit the measured {', '.join(misfits)}. See predictive.png from `hiermc plot`: "
            "it may need another component or heavier tails, or the errors may be wrong."
        )
        summary["notes"] = [*summary["notes"], note]
    return replace(record, summary=summary, facts=record.facts | ({"predictive": panels} if panels else {}))


def check_fit(model: Model, hypers: Values, seed: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The p-values, and what the plot shows of each parameter. `hypers` are (draw,) arrays or fixed numbers."""
    if skipped := obstacle(model):
        return {"p": None, "parameters": {}, "skipped": skipped}, {}
    rng, sources = stream(seed), min(len(model), MOST_SOURCES)
    count = min(CELLS // sources, MOST_REPLICAS) * (FOR_SELECTION if model.detection else 1)
    chosen = rng.integers(max(map(np.size, hypers.values())), size=(count, 1))
    rows = {name: draws[chosen] if np.ndim(draws) else draws for name, draws in hypers.items()}
    panels = {}
    for name, whole in replicate(model, rows, (count, sources), rng).items():
        replicas = whole._replace(observed=whole.observed[whole.rows])
        uniform = ranks(replicas.observed, replicas.replicated, rng)
        places = np.bincount((uniform * RANK_BINS).astype(int), minlength=RANK_BINS)
        panels[name] = histograms(replicas) | {"p": p_value(uniform), "ranks": places.tolist()}
    each = {name: panel["p"] for name, panel in panels.items()}
    # Bonferroni's factor keeps false alarms from growing with the number of parameters.
    return {"p": min(1.0, len(each) * min(each.values())), "parameters": each, "skipped": None}, panels


def histograms(replicas: Replicas, tail: float = 0.001) -> dict[str, Any]:
    """Counts of the data and of the replicas, as plain data. `tail` of the replicas on each side is out of view.

    Bins are even in asinh((value - centre) / scale), so that a narrow cluster shows beside a broad field.
    """
    observed, ordered = replicas.observed, np.sort(replicas.replicated)  # NaN goes last
    pooled = ordered[np.isfinite(ordered)]
    ends = _quantiles(pooled, tail, 1 - tail) if pooled.size else []
    low, high = _quantiles(np.r_[observed, ends], 0, 1)
    left, centre, right = _quantiles(observed if observed.size else pooled, 0.25, 0.5, 0.75)
    span = high - low or abs(centre) or 1.0
    scale = right - left if 0 < 10 * (right - left) < span else 100 * span
    count = int(np.clip(1.5 * np.sqrt(ordered.shape[1]), 10, 50))
    first, last = np.arcsinh((np.array([low, high]) + np.array([-0.02, 0.02]) * span - centre) / scale)
    edges = centre + scale * np.sinh(np.linspace(first, last, count + 1))
    counts = np.diff([row.searchsorted(edges) for row in ordered])
    detected = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1), 1)
    counts = counts * ((len(observed) or ordered.shape[1]) / detected[:, None])
    limits = ~replicas.detections
    return {
        "coordinate": replicas.coordinate,
        "stretch": [centre, scale],
        "edges": edges.tolist(),
        "observed": np.histogram(observed[replicas.detections], edges)[0].tolist(),
        "limits": [observed[limits].tolist(), np.broadcast_to(replicas.side, limits.shape)[limits].tolist()],
        "mean": counts.mean(0).round(3).tolist(),
        "band": np.quantile(counts, [0.05, 0.95], axis=0).round(3).tolist(),
    }


def _quantiles(values: Array, *levels: float) -> list[float]:
    return np.sort(values)[np.rint(np.array(levels) * (len(values) - 1)).astype(int)].tolist()
