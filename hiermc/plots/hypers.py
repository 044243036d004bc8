"""Figures of the hyper-parameters."""

import warnings
from collections.abc import Mapping
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, TransformedBbox

from hiermc.arrays import Array
from hiermc.chain.digits import figure_text
from hiermc.chain.record import Record
from hiermc.plots.style import ENSEMBLES, PLAIN, POSTERIOR, TRUTH, extent, new_figure, panels, shared_legend

CONTOURS = {0.9: to_rgba(POSTERIOR, 0.25), 0.5: to_rgba(POSTERIOR, 0.6)}
"""The fill for each enclosed probability, from the outside in."""
BINS, JOINT_BINS = 30, 60
TRACED_WALKERS = 2
TRACED_STEPS = 1000


def corner(record: Record) -> Figure:
    """Each marginal posterior with its 90% interval, and each pair's 50% and 90% regions."""
    count = len(record.names)
    side, before, after = 3.0 if count == 1 else 2.0 if count <= 3 else 1.45, 1.05, 0.6  # inches
    size = before + count * side + after
    figure = new_figure(record, size, size, laid_out=False)  # Solving a layout for hundreds of panels takes minutes.
    first, last = before / size, 1 - after / size
    grid = figure.add_gridspec(count, count, left=first, bottom=first, right=last, top=last, wspace=0.06, hspace=0.06)
    columns = record.draws.reshape(-1, count).T
    figures = [record.summary["parameters"][name] for name in record.names]
    truths = [each["truth"] for each in figures]
    ess = max(min(each["ess"] for each in figures), 1)
    spans = [extent(column) for column in columns]  # Bins follow the draws alone, so none straddles a prior's edge.
    limits = [extent(column, include=truth) for column, truth in zip(columns, truths, strict=True)]

    for column, row in combinations_with_replacement(range(count), 2):
        panel = figure.add_subplot(grid[row, column])
        if row == column:
            _marginal(panel, record.names[row], columns[row], spans[row], figures[row])
        else:
            _joint(panel, columns[column], columns[row], [spans[column], spans[row]], ess)
            panel.set_ylim(limits[row])
            if truths[row] is not None:
                panel.axhline(truths[row], color=TRUTH, lw=1)
        if truths[column] is not None:
            panel.axvline(truths[column], color=TRUTH, lw=1)
        panel.set_xlim(limits[column])
        outer = record.names[column] if row == count - 1 else None, record.names[row] if column == 0 < row else None
        _label(panel, *outer, diagonal=row == column)

    figure.align_labels()
    key: list[Any] = [Patch(color=fill, lw=0, label=f"{share:.0%}") for share, fill in CONTOURS.items()][:count]
    if any(truth is not None for truth in truths):
        key.append(Line2D([], [], color=TRUTH, lw=1, label="truth"))
    figure.legend(handles=key, loc="upper right", bbox_to_anchor=(last, last), frameon=False, fontsize=10)
    return figure


def trace(record: Record) -> Figure:
    """Each hyper-parameter by step: a few walkers of each ensemble, and in bold the ensemble's median."""
    count, steps = len(record.names), record.draws.shape[2]
    figure, axes = panels(record, count, 5.5, 1.5, columns=1 if count <= 4 else 2 if count <= 16 else 3)
    shown = np.unique(np.linspace(0, steps - 1, min(steps, TRACED_STEPS)).astype(int))
    for index, (name, panel) in enumerate(zip(record.names, axes, strict=True)):
        figures = record.summary["parameters"][name]
        for number, walkers in enumerate(record.draws[:, :, shown, index]):
            look: dict[str, Any] = {"color": ENSEMBLES[number % len(ENSEMBLES)], "marker": "." if steps == 1 else None}
            label = f"ensemble {number}" if len(record.draws) <= len(ENSEMBLES) else None
            panel.plot(shown, walkers[:TRACED_WALKERS].T, lw=0.4, alpha=0.3, zorder=1, rasterized=True, **look)
            panel.plot(shown, np.median(walkers, 0), lw=0.8, label=label, **look)
        if figures["truth"] is not None:
            panel.axhline(figures["truth"], color=TRUTH, lw=1.2, ls="--", label="truth")
        rhat = "" if figures["rhat"] is None else f", R-hat {figures['rhat']:.3f}"
        panel.set_title(name, loc="left", size=10, pad=3, **PLAIN)
        panel.set_title(f"ESS {int(figures['ess'])}{rhat}", loc="right", size=8, pad=3)
        panel.ticklabel_format(axis="y", useOffset=False)
        panel.margins(x=0)
    figure.supxlabel("step after warm-up", size=10)
    shared_legend(figure, columns=4 if count <= 4 else 7)
    return figure


def _marginal(panel: Axes, name: str, draws: Array, limits: tuple[float, float], figures: Mapping[str, Any]) -> None:
    counts, edges = np.histogram(draws, int(np.clip(2 * figures["ess"] ** (1 / 3), 12, BINS)), limits)
    panel.stairs(counts, edges, color=POSTERIOR, lw=1.2)
    if figures["q05"] is not None:
        panel.stairs(counts, edges.clip(figures["q05"], figures["q95"]), fill=True, color=CONTOURS[0.9], lw=0)
    if (hidden := 1 - counts.sum() / len(draws)) >= 0.01:
        panel.text(0.97, 0.97, f"{hidden:.0%} out of view", ha="right", va="top", size=7, transform=panel.transAxes)
    panel.set_ylim(0, 1.15 * max(counts.max(), 1))
    panel.set_title(f"{name}\n{figure_text(figures, 'mean')} ± {figure_text(figures, 'sd')}", size=9, pad=4, **PLAIN)


def _joint(panel: Axes, x: Array, y: Array, limits: list[tuple[float, float]], ess: float) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # corner imports ArviZ if it can, which announces its plans.
        from corner import hist2d

    inside = np.logical_and(*((low <= z) & (z <= high) for z, (low, high) in zip((x, y), limits, strict=True)))
    if inside.sum() < 4 * BINS or np.ptp(x) == 0 or np.ptp(y) == 0:
        panel.plot(x[:1000], y[:1000], ".", ms=2, color=POSTERIOR)
    else:
        hist2d(
            x,
            y,
            ax=panel,
            bins=JOINT_BINS,
            range=limits,
            smooth=_smoothing(x[inside], y[inside], limits, ess),
            # hist2d counts only the draws in view.
            levels=np.minimum(np.array(sorted(CONTOURS)) / inside.mean(), [0.98, 0.99]),
            color=POSTERIOR,
            quiet=True,
            plot_datapoints=False,
            no_fill_contours=True,
            fill_contours=True,
            contourf_kwargs={"colors": [(0, 0, 0, 0), *CONTOURS.values()]},
            contour_kwargs={"linewidths": 0.7},
        )
        for contours in panel.collections:  # hist2d pads its bins, which would carry them across a prior's edge.
            contours.set_clip_box(TransformedBbox(Bbox(np.transpose(limits)), panel.transData))


def _smoothing(x: Array, y: Array, limits: list[tuple[float, float]], ess: float) -> float:
    """A kernel's sd in bins, near Scott's rule for the cloud's narrow direction, so that a ridge stays a ridge."""
    in_bins = JOINT_BINS * np.stack([x, y]) / np.ptp(limits, axis=1, keepdims=True)
    narrowest = np.sqrt(max(np.linalg.eigvalsh(np.cov(in_bins))[0], 0))
    return float(max(0.9 * narrowest * ess ** (-1 / 6), 0.7))


def _label(panel: Axes, below: str | None, left: str | None, diagonal: bool) -> None:
    panel.ticklabel_format(useOffset=False, scilimits=(-5, 6))
    panel.tick_params(direction="in", length=3, labelsize=8, labelrotation=45)
    panel.tick_params(labelbottom=below is not None, labelleft=left is not None)
    for axis, name in ((panel.xaxis, below), (panel.yaxis, left)):
        low, high = axis.get_view_interval()
        ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 4, 5, 10]).tick_values(low, high))
        # A label at a panel's very end would run into its neighbour's.
        axis.set_ticks(ticks[np.abs(ticks - (low + high) / 2) < 0.46 * (high - low)])
        axis.get_offset_text().set(visible=name is not None, size=8)
        if name is not None:
            axis.set_label_text(name, size=10, **PLAIN)
    if diagonal:
        panel.set_yticks([])
