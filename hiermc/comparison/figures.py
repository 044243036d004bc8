"""The figures of a comparison."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from hiermc.arrays import Array
from hiermc.comparison import formulas
from hiermc.comparison.neighbourhood import nearest
from hiermc.plots import save
from hiermc.plots.style import DATA, ENSEMBLES, PLAIN, POSTERIOR, TRUTH, new_figure, panels, shared_legend

Found = Mapping[str, Any]
MOST_LABELS, MOST_NUMBERED = 40, 8
MARKS = {"lower bound": "^", "not resolved": "x", "infinite": "$∞$"}


def save_all(found: Found, folder: Path) -> list[Path]:
    plots = [divergence, detections, difference, confusion, volume, contours]
    plots += [pca] * bool(found["pca"]) + [ranking] * ("ranking" in found)
    return [save(plot(found), folder / f"{plot.__name__}.png") for plot in plots]


def divergence(found: Found) -> Figure:
    shape = np.where(found["status"] == "not resolved", np.nan, found["kl"])
    return _matrices(found, {"shape: D": shape} | ({"rate term": found["kl_rate"]} if found["rates"] else {}))


def detections(found: Found) -> Figure:
    return _matrices(found, {f"detections needed for Z = {found['z']:g}": found["detections_needed"]})


def confusion(found: Found) -> Figure:
    figure = new_figure(None, 8, 7)
    title = "how often the model is picked (grey: not simulated)"
    _matrix(figure.add_subplot(), found["names"], found["confusion"], title, Normalize(0, 1))
    return figure


def _matrices(found: Found, matrices: Mapping[str, Array]) -> Figure:
    """The first is marked where the shape term is in doubt."""
    figure, axes = panels(None, len(matrices), 8, 6.6, 2)
    for panel, (title, matrix) in zip(axes, matrices.items(), strict=True):
        shown = np.where(np.isfinite(matrix) & (matrix > 0), matrix, np.nan)
        norm = LogNorm(1, 10) if np.isnan(shown).all() else LogNorm(0.9 * np.nanmin(shown), 1.1 * np.nanmax(shown))
        _matrix(panel, found["names"], shown, title, norm)
    if len(found["names"]) <= MOST_LABELS:
        for status, mark in MARKS.items():
            if (places := np.argwhere(found["status"] == status)).size:
                axes[0].plot(*places.T[::-1], ls="", marker=mark, color=TRUTH, ms=4, label=f"D: {status}")
    if axes[0].lines:
        shared_legend(figure, 3)
    return figure


def _matrix(panel: Axes, names: Sequence[str], matrix: Array, title: str, norm: Normalize) -> None:
    image = panel.imshow(matrix, norm=norm, cmap="viridis", interpolation="nearest")
    panel.figure.colorbar(image, ax=panel, shrink=0.8)
    panel.set(title=title, xlabel="model", ylabel="truth", facecolor="0.88")
    if len(names) <= MOST_LABELS:
        size = 10 if len(names) <= MOST_NUMBERED else 7
        panel.set_xticks(range(len(names)), names, rotation=90, size=size, **PLAIN)
        panel.set_yticks(range(len(names)), names, size=size, **PLAIN)
    for row, column in np.argwhere(np.isfinite(matrix)) if len(names) <= MOST_NUMBERED else ():
        colour = "black" if norm(value := matrix[row, column]) > 0.6 else "white"
        # Above the middle, which any mark of doubt takes.
        panel.annotate(f"{value:.3g}", (column, row), (0, 5), textcoords="offset points", ha="center", color=colour)


def _intervals(names: Sequence[str], centres: Array, spreads: Array, label: str) -> Figure:
    figure = new_figure(None, 7.5, 1.5 + 0.22 * len(names))
    panel, rows = figure.add_subplot(), np.arange(len(names))
    shown = np.isfinite(centres)
    panel.errorbar(centres[shown], rows[shown], xerr=spreads[shown], fmt="o", ms=4, color=POSTERIOR)
    panel.axvline(0, color=DATA, lw=1)
    panel.set_yticks(rows, names, size=8, **PLAIN)
    if (high := (centres + spreads)[shown].max(initial=0)) > 50:
        panel.set_xscale("symlog", linthresh=10)
        panel.set_xlim(1.1 * (centres - spreads)[shown].min(initial=-0.5), 1.3 * high)
        panel.xaxis.set_major_formatter("{x:g}")
    panel.set_ylim(len(names) - 0.5, -0.5)
    panel.set_xlabel(label, **PLAIN)
    return figure


def difference(found: Found) -> Figure:
    truth, order = nearest(found)
    mean, variance, status = (found[key][truth] for key in ("delta_mean", "delta_variance", "status"))
    order = order[:MOST_LABELS]
    names = [found["names"][j] + (f" ({status[j]})" if status[j] in MARKS else "") for j in order]
    label = f"ln L(truth) - ln L(model): mean and sd\ntruth: {found['reference']}"
    return _intervals(names, mean[order], np.sqrt(variance[order]), label)


def ranking(found: Found) -> Figure:
    best = found["ranking"][:MOST_LABELS]
    values, errors = (np.array([each[key] for each in best]) for key in ("ln_likelihood", "error"))
    names = [f"{each['name']} ({each['verdict']})" for each in best]
    return _intervals(names, np.nan_to_num(values[0], neginf=0) - values, errors, "ln L(best) - ln L(model)")


def volume(found: Found) -> Figure:
    figure, (left, right) = panels(None, 2, 4.5, 3.4, 2)
    threshold, fraction, dimension, error = (
        np.array([each[key] for each in found["volume"]])
        for key in ("threshold", "fraction", "dimension", "dimension_error")
    )
    left.plot(threshold, fraction, "o-", ms=3, color=POSTERIOR)
    if any(each["upper_bound"] for each in found["volume"]):
        left.set_title("an upper bound, since some D are lower bounds", size=9)
    left.set(ylabel="share of the prior with mean ΔlnL < t", ylim=(-0.03, 1.03))
    right.errorbar(threshold, dimension, error, fmt="o", ms=3, color=POSTERIOR)
    right.set_ylabel("effective dimension between t and 4t")
    if np.isnan(dimension).all():
        right.text(0.5, 0.5, found["consistent"]["status"], ha="center", transform=right.transAxes)
        right.set_yticks([])
    for panel in (left, right):
        panel.set(xscale="log", xlabel="t", xlim=threshold[[0, -1]])
        panel.axvline(found["consistent"]["threshold"], color=DATA, lw=1, ls=":")
    return figure


def contours(found: Found) -> Figure:
    """Lines of equal Z: in rate and shape with S = 2D, or for a fixed count in S and D."""
    truth = nearest(found)[0]
    size, kl, status = found["detections"][truth], found["kl"][truth], found["status"][truth]
    figure, (panel,) = panels(None, 1, 6.5, 4.6, 1)
    shown = np.isfinite(kl) & (kl > 0) & (status != "not resolved")
    scale = found["z"] ** 2 / size
    heights = np.geomspace(kl[shown].min(initial=scale) / 10, 3 * kl[shown].max(initial=20 * scale), 300)
    if found["rates"]:
        x = np.log(found["detections"] / size)
        across = np.linspace(-1.15, 1.15, 300) * abs(x).max(initial=min(7 * np.sqrt(scale), 5))
        mean, variance = formulas.moments(heights[:, None], 2 * heights[:, None], across)
        panel.set_xlabel("q = ln(μ / μ of the truth); the lines take S = 2D")
    else:
        x = found["log_ratio_variance"][truth]
        seen = x[shown & (x > 0)]
        across = np.geomspace(seen.min(initial=heights[0]) / 2, 2 * seen.max(initial=heights[-1]), 300)
        mean, variance = np.broadcast_arrays(heights[:, None], across)
        panel.set(xscale="log", xlabel="S, the variance of ln(p*/p)")
    separation = formulas.separation(size * mean, size * variance)
    panel.contourf(across, heights, separation, [0, found["z"]], colors=[POSTERIOR], alpha=0.15)
    for level, style in zip(found["z"] * np.array([1, 2, 3]), ("-", "--", ":"), strict=True):
        panel.contour(across, heights, separation, [level], colors=POSTERIOR, linestyles=style)
        panel.plot([], [], style, color=POSTERIOR, label=f"Z = {level:g}")
    for kind, mark in (("resolved", "o"), ("lower bound", "^"), ("not resolved", "x")):
        if (chosen := (status == kind) & (np.arange(len(kl)) != truth)).any():
            y = np.where(shown, kl, 1.2 * heights[0])[chosen]
            panel.plot(np.maximum(x, across[0])[chosen], y, mark, ms=4, color=TRUTH, label=f"D: {kind}")
    panel.set(yscale="log", ylabel="D")
    panel.set_title(f"truth: {found['reference']}, {size:.4g} detections", size=10, **PLAIN)
    shared_legend(figure, 3)
    return figure


def pca(found: Found) -> Figure:
    figure, axes = panels(None, 2 * len(found["pca"]), 5, 3.2, 2)
    for left, right, (name, each) in zip(axes[::2], axes[1::2], found["pca"].items(), strict=True):
        count = min(each["resolved_modes"], 3)
        scaled = each["reference"] * abs(each["modes"][0]).max() / (each["reference"].max() or 1)
        left.fill_between(each["grid"], scaled, color="0.88", label="reference (scaled)")
        for index, mode in enumerate(each["modes"][:count]):
            left.plot(each["grid"], mode, color=ENSEMBLES[index], label=f"mode {index + 1}")
        left.set_xlabel(name, **PLAIN)
        left.set_ylabel("mode" if count else "no mode is resolved")
        ranks = np.arange(1, len(each["eigenvalues"]) + 1)
        right.plot(ranks, np.where(each["shares"] > 1e-12, each["eigenvalues"], np.nan), "o", color=POSTERIOR)
        right.set(yscale="log" if each["shares"][0] else "linear", xlabel="mode", ylabel="eigenvalue", xticks=ranks)
        if each["noise_floor"] > 1e-9 * each["eigenvalues"][0]:
            right.axhline(each["noise_floor"], color=TRUTH, ls="--", label="Monte Carlo noise")
    shared_legend(figure, 5)
    return figure
