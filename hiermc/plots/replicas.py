"""The data against the catalogues that the priors, or the posterior, would give."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import bdtr

from hiermc.arrays import Array
from hiermc.chain.record import Record
from hiermc.chain.report import p_text
from hiermc.errors import InputError
from hiermc.plots.sources import MEASURED_LABELS
from hiermc.plots.style import PLAIN, POSTERIOR, limit_arrows, panels, shared_legend


def predictive(record: Record) -> Figure:
    """For each parameter, the measured values against their replicas, and their ranks among them."""
    if not (checks := record.facts.get("predictive")):
        raise InputError("the chain has no posterior predictive check.")
    figure, axes = panels(record, 2 * len(checks), 4.2, 3.0, columns=2)
    for (name, check), values, ranks in zip(checks.items(), axes[::2], axes[1::2], strict=True):
        _values_panel(values, name, check, "replicas")
        _ranks_panel(ranks, name, check)
    shared_legend(figure, columns=3)
    return figure


def prior_predictive(checks: Mapping[str, Mapping[str, Any]]) -> Figure:
    figure, axes = panels(None, len(checks), 4.2, 3.4, columns=3)
    for (name, check), panel in zip(checks.items(), axes, strict=True):
        _values_panel(panel, name, check, "from the priors")
    shared_legend(figure, columns=3 if len(checks) > 1 else 2)
    return figure


def _values_panel(panel: Axes, name: str, check: Mapping[str, Any], label: str) -> None:
    edges = np.array(check["edges"])
    stretched = bool(np.ptp(edges) > check["stretch"][1])
    widths = np.diff(edges) if stretched else np.ones(1)
    low, high, mean, observed = np.array([*check["band"], check["mean"], check["observed"]]) / widths
    panel.stairs(high, edges, baseline=low, fill=True, color=POSTERIOR, alpha=0.25, lw=0, label=f"{label}, 90%")
    panel.stairs(mean, edges, color=POSTERIOR, lw=1.2, label=f"{label}, mean")
    limits, sides = np.array(check.get("limits", [[], []]))
    limit_arrows(panel, limits, sides)
    if observed.any() or limits.size:
        panel.stairs(observed, edges, color="black", lw=1.3, label="measured")
        name = f"measured {MEASURED_LABELS[check['coordinate']].format(name)}"
    peak = np.max([high, mean, observed]) or 1
    if stretched:
        _stretch_x(panel, edges[[0, -1]], *check["stretch"])
        panel.set(yscale="log", ylim=(0.3 / widths.max(), 2 * peak), ylabel="sources per unit")
    else:
        # On a square-root scale Poisson noise has one size everywhere, and a few outliers show.
        panel.set_yscale("function", functions=(lambda count: np.sqrt(np.maximum(count, 0)), np.square))
        panel.set(ylim=(0, 1.15 * peak), ylabel="sources per bin")
    panel.set_xlim(edges[0], edges[-1])
    panel.set_xlabel(name + " (asinh scale)" * stretched, **PLAIN)


def _stretch_x(panel: Axes, ends: Array, centre: float, scale: float) -> None:
    forward, back = (lambda y: np.arcsinh((y - centre) / scale)), (lambda t: centre + scale * np.sinh(t))
    panel.set_xscale("function", functions=(forward, back))
    # Each tick is rounded to a fraction of the distance to its neighbours.
    ticks = back(np.linspace(forward(ends[0]), forward(ends[1]), 11)[1::2])
    ticks = [round(tick, -math.floor(math.log10(math.hypot(scale, tick - centre) / 2))) for tick in ticks]
    panel.set_xticks(ticks, [f"{tick + 0:.10g}" for tick in ticks])


def _ranks_panel(panel: Axes, name: str, check: Mapping[str, Any]) -> None:
    counts = check["ranks"]
    total, bins = sum(counts), len(counts)
    low, high = np.searchsorted(bdtr(np.arange(total + 1), total, 1 / bins), [0.05, 0.95])
    panel.axhspan(low, high, color=POSTERIOR, alpha=0.25, lw=0)
    panel.axhline(total / bins, color=POSTERIOR, lw=1.2)
    panel.stairs(counts, np.linspace(0, 1, bins + 1), color="black", lw=1.3)
    panel.set(xlim=(0, 1), ylim=(0, 1.2 * max(high, *counts)), ylabel="sources per bin")
    panel.set_xlabel(f"rank of {name} among the source's replicas", **PLAIN)
    panel.set_title(p_text(check["p"]), loc="right", size=9)
