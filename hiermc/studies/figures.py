"""The figures of a study. Each has a panel for every hyper-parameter, and shows converged runs only."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.stats import binom

from hiermc.plots.style import ENSEMBLES, PLAIN, panels, plain_log_ticks, shared_legend
from hiermc.studies.rows import Row, label
from hiermc.studies.statistics import Sample, samples

SIZES = ("simulate.n", "simulate.n_total")
LINES, MARKERS = ("-", "--", ":", "-."), "osD^"
BANDS = (0.683, 0.954, 0.997)
MOST_LABELS = 24

Entries = dict[int, tuple[Sample, dict[str, Any]]]
"""One hyper-parameter, by cell: its sample, and the cell's summary with that hyper-parameter's figures."""


def draw_all(
    header: Mapping[str, Any], by_cell: Sequence[Sequence[Row]], summary: Mapping[str, Any]
) -> dict[str, Figure]:
    by_name: dict[str, Entries] = {}
    for index, (sampled, cell) in enumerate(zip(samples(header, by_cell), summary["cells"], strict=True)):
        for name, sample in sampled.items():
            if len(sample["map"]):
                by_name.setdefault(name, {})[index] = sample, cell | cell["parameters"][name]
    with_truth = {
        name: known
        for name, entries in by_name.items()
        if (known := {index: entry for index, entry in entries.items() if entry[1]["bias"] is not None})
    }
    sized = by_name if any(key.endswith(SIZES) for key in summary["cells"][0]["settings"]) else {}
    left_out = summary["missing"] + sum(cell["unconverged"] + cell["failed"] for cell in summary["cells"])
    warning = f"Runs left out as unconverged, failed or not done: {left_out:,}. " * bool(left_out)
    fixed = "The truth is fixed, so this is no test of calibration. " * (summary["truth"] == "fixed")
    plans = [
        (running_mean, by_name, "Shading: the standard error of the mean."),
        (bias, with_truth, "Bars: the standard error. Shading: the mean posterior sd."),
        (error_against_n, sized, "Lines: the mean posterior sd. Markers: the MAP's rms error."),
        (pp, with_truth, f"{fixed}Bands: 1, 2 and 3 σ at each point."),
    ]
    return {draw.__name__: _figure(draw, shown, caption, warning) for draw, shown, caption in plans if shown}


def running_mean(panel: Axes, name: str, entries: Entries) -> None:
    """The mean MAP as realisations are added, or its mean error where the truth moves."""
    truths = np.unique(np.concatenate([sample["truth"] for sample, _ in entries.values()]))
    moving = np.isfinite(truths).all() and len(truths) > 1
    for index, (sample, cell) in entries.items():
        values = sample["error" if moving else "map"]
        count = np.arange(1, len(values) + 1)
        mean, spread = np.cumsum(values) / count, (cell["scatter"] or 0) / np.sqrt(count)
        panel.plot(count, mean, marker="o" * (len(values) == 1), **_look(index, cell["settings"], marked=False))
        panel.fill_between(count, mean - spread, mean + spread, color=_colour(index), alpha=0.15, linewidth=0)
    if np.isfinite(truths[0]):
        panel.axhline(0 if moving else truths[0], color="0.3", linewidth=0.8, label="truth")
    panel.xaxis.set_major_locator(MaxNLocator(7, steps=(1, 2, 5, 10), integer=True))
    _name_axes(panel, "realisations", f"{name}: mean MAP{' − truth' * bool(moving)}")


def bias(panel: Axes, name: str, entries: Entries) -> None:
    panel.use_sticky_edges = False  # a bar would otherwise end on the frame
    for index, (_, cell) in entries.items():
        panel.bar(index, 2 * cell["mean_sd"], 0.6, -cell["mean_sd"], color="0.88")
        look: dict[str, Any] = _look(index, cell["settings"]) | {"linestyle": "none"}
        panel.errorbar(index, cell["bias"], cell["bias_error"], capsize=3, **look)
    panel.axhline(0, color="0.3", linewidth=0.8)
    panel.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    _name_axes(panel, "cell", f"{name}: bias of the MAP")


def error_against_n(panel: Axes, name: str, entries: Entries) -> None:
    """A line for each group of cells that differ in their size alone."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for _, cell in entries.values():
        others = {key: value for key, value in cell["settings"].items() if not key.endswith(SIZES)}
        groups.setdefault(label(others) or "this job", []).append(cell)
    for index, (text, cells) in enumerate(groups.items()):
        cells.sort(key=lambda cell: cell["sources"])
        sizes, sd, rms = (np.array([cell[key] for cell in cells], float) for key in ("sources", "mean_sd", "rms_error"))
        look = _look(index, {}) | {"label": text if index < MOST_LABELS else None}
        panel.loglog(sizes, sd, **look | {"marker": ""})
        panel.loglog(sizes, rms, **look | {"linestyle": "none", "label": None})
        if index == 0:
            panel.loglog(sizes, 0.7 * sd[-1] * np.sqrt(sizes[-1] / sizes), ":", color="0.5", label="slope of 1/√N")
    plain_log_ticks(panel)
    _name_axes(panel, "sources", f"{name}: error")


def pp(panel: Axes, name: str, entries: Entries) -> None:
    """The distribution of the truth's posterior rank. The bands are those of the cell with the fewest runs."""
    runs, levels = min(len(sample["rank"]) for sample, _ in entries.values()), np.linspace(0, 1, 201)
    for band in BANDS:
        low, high = binom.interval(band, runs, levels)
        panel.fill_between(levels, low / runs, high / runs, color="0.5", alpha=0.16, linewidth=0)
    panel.plot([0, 1], [0, 1], color="0.3", linewidth=0.8)
    for index, (sample, cell) in entries.items():
        ranks = np.concatenate([[0], np.sort(sample["rank"]), [1]])
        shares = np.minimum(np.arange(len(ranks)) / (len(ranks) - 2), 1)
        panel.step(ranks, shares, where="post", **_look(index, cell["settings"], marked=False))
    panel.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    _name_axes(panel, f"{name}: posterior probability below the truth", "share of runs")


def _figure(draw: Callable[..., None], by_name: Mapping[str, Entries], caption: str, warning: str) -> Figure:
    figure, axes = panels(None, len(by_name), 3.9, 3.1, 4)
    for panel, (name, entries) in zip(axes, by_name.items(), strict=True):
        draw(panel, name, entries)
    width, height = figure.get_size_inches()
    labels = {text for panel in axes for text in panel.get_legend_handles_labels()[1]}
    widest = 0.8 + 0.068 * max((len(line) for text in labels for line in text.splitlines()), default=0)
    columns = max(int(width / widest), 1)
    if labels:
        shared_legend(figure, columns)
    figure.set_size_inches(max(width, widest), height + 0.2 * sum(text.count("\n") + 1 for text in labels) / columns)
    figure.supxlabel(textwrap.fill(warning + caption, int(14 * width)), size=9, color="red" if warning else "0.3")
    return figure


def _colour(index: int) -> str:
    return ENSEMBLES[index % len(ENSEMBLES)]


def _look(index: int, settings: Mapping[str, Any], marked: bool = True) -> dict[str, Any]:
    """The same for a cell in every figure. Lines and markers change when the colours run out."""
    turn = index // len(ENSEMBLES) % len(LINES)
    text = textwrap.fill(f"{index}: {label(settings)}", 90, max_lines=3) if settings and index < MOST_LABELS else None
    look = {"color": _colour(index), "linestyle": LINES[turn], "linewidth": 1.4, "label": text}
    return look | ({"marker": MARKERS[turn], "markersize": 5} if marked else {})


def _name_axes(panel: Axes, x: str, y: str) -> None:
    panel.set_xlabel(x, **PLAIN)
    panel.set_ylabel(y, **PLAIN)
