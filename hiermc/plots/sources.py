"""Figures of the sources and of their population."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from scipy.integrate import cumulative_trapezoid

from hiermc.arrays import Array
from hiermc.chain.record import Curve, Record
from hiermc.errors import InputError
from hiermc.likelihoods.coordinates import COORDINATES
from hiermc.measurement import Measurement
from hiermc.plots.style import (
    DATA,
    PLAIN,
    POSTERIOR,
    SOURCES,
    credible_bands,
    extent,
    limit_arrows,
    panels,
    plain_log_ticks,
    shared_legend,
)

MOST_POINTS = 300
SPIKE = 25
"""The ratio of the peak density to that at the thinnest tenth of the population, from which y is logarithmic."""
MEASURED_LABELS = {"linear": "{}", "inverse": "1 / {}", "log": "ln {}", "log10": "log₁₀ {}"}


def population(record: Record) -> Figure:
    """The population's 50% and 90% credible bands, over the measured values and the sources' posteriors."""
    # A nuisance parameter, such as a binary's phase, has neither a population nor a measurement.
    names = _informative(record, [name for name in record.sources.mean if name in record.curves | record.measurements])
    if not names:
        raise InputError("the chain has no source parameters to plot.")
    figure, axes = panels(record, len(names), 4.2, 3.4, columns=3)
    for name, panel in zip(names, axes, strict=True):
        _population_panel(panel, record, name)
    shared_legend(figure, columns=2 if len(names) == 1 else 4)
    return figure


def shrinkage(record: Record) -> Figure:
    """Each source's posterior against its measurement, which stays in its own coordinate so that all can be shown."""
    if not record.measurements:
        raise InputError("the chain has no measured values to plot.")
    names = _informative(record, list(record.measurements))
    figure, axes = panels(record, len(names), 4.2, 3.8, columns=3)
    for name, panel in zip(names, axes, strict=True):
        _shrinkage_panel(panel, name, record.measurements[name], record.sources.mean[name], record.sources.sd[name])
    shared_legend(figure, columns=2)
    return figure


def _population_panel(panel: Axes, record: Record, name: str) -> None:
    curve, draws = record.curves.get(name), record.sources.draws.get(name, np.empty(0))
    fitted = draws.ravel() if draws.size else record.sources.mean[name]
    # Even quantiles of the population and of the sources stand for everything that should be in view.
    levels = np.linspace(0.001, 0.999, 500)
    typical = np.nanquantile(fitted, levels) if np.isfinite(fitted).any() else np.empty(0)
    if curve:
        typical = np.r_[typical, _quantiles(curve, levels)]
    logarithmic = _spans_decades(typical)
    scale = COORDINATES["log10" if logarithmic else "linear"]
    forward, back = scale.measure, scale.parameter
    typical = forward(typical)
    edges = _bins(typical, len(record.sources.mean[name]))
    # The means of posterior samples are narrower than the population, so their histogram would mislead.
    sampled, selected = record.summary.get("monte_carlo", {}).get("variance_of_samples"), "selection" in record.summary
    if sampled and np.ptp(typical):  # no bin then needs to straddle an edge of the population
        edges = np.unique(edges.clip(typical.min(), typical.max()))

    def histogram(values: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.histogram(forward(values.astype(float)), edges)[0] / (len(values) * np.diff(edges))

    heights = [histogram(fitted)]
    label = "detected " * selected + "sources, posterior " + ("draws" if draws.size else "means")
    panel.stairs(heights[0], back(edges), color=SOURCES, lw=1.2, label=label, zorder=2)
    if not sampled and (measured := record.measurements.get(name)):
        values = _as_parameter(measured.value, measured.coordinate)
        heights.append(histogram(np.where(measured.sides == 0, values, np.nan)))
        panel.stairs(heights[1], back(edges), fill=True, color=DATA, alpha=0.3, lw=0, label="measured")
        limit_arrows(panel, values, -measured.sides if measured.coordinate == "inverse" else measured.sides)
        if lost := np.count_nonzero(np.isnan(values)):
            panel.set_title(f"{lost:,} of {len(values):,} measurements give no {name}", loc="right", size=8, **PLAIN)
    if curve:
        density, subject = curve.density * scale.slope(curve.grid), "whole population" if selected else "population"
        upper, high = credible_bands(panel, curve.grid, density, subject, smooth=True)
        heights.append(np.interp(back(typical), curve.grid, upper))

    peak = max(height.max(initial=0) for height in heights) or 1
    thin = np.quantile(heights[-1], 0.05) if curve else 0
    if thin > 0 and peak > SPIKE * thin:
        panel.set(yscale="log", ylim=(thin / 20, 2 * peak))
    else:
        # The band of a population whose width may be zero has no useful top.
        panel.set_ylim(0, 1.15 * np.clip(high.max() if curve else 0, peak, 2.5 * peak))
    panel.set(xscale="log" if logarithmic else "linear", xlim=back(edges[[0, -1]]))
    plain_log_ticks(panel)
    panel.set_xlabel(name, **PLAIN)
    panel.set_ylabel("density per dex" if logarithmic else "density")


def _shrinkage_panel(panel: Axes, name: str, measured: Measurement, mean: Array, sd: Array) -> None:
    shown = np.random.default_rng(0).permutation(len(mean))[:MOST_POINTS]
    value, error = measured.value[shown], np.abs(np.broadcast_to(measured.error, measured.value.shape)[shown])
    label = "source, ±1 sd" if len(shown) == len(mean) else f"{len(shown)} of {len(mean):,} sources, ±1 sd"
    bars = to_rgba(POSTERIOR, 0.6 if len(shown) < 40 else 0.2)
    side = measured.sides[shown]
    error = np.where(side == 0, error, np.nan)
    panel.errorbar(
        value, mean[shown], sd[shown], error, "o", ms=2.5, mew=0, color=POSTERIOR, ecolor=bars, lw=0.7, label=label
    )
    limit_arrows(panel, value, side, mean[shown], SOURCES)
    (xscale, xlim), (yscale, ylim) = _view(value, error), _view(mean[shown], sd[shown])
    if measured.coordinate != "linear" and (mean > 0).all():  # a bar may reach below 0, but the parameter cannot
        ylim = max(ylim[0], 0), ylim[1]
    panel.set(xscale=xscale, xlim=xlim, yscale=yscale, ylim=ylim)
    along = np.geomspace(*xlim, 500) if xscale == "log" else np.linspace(*xlim, 500)
    panel.plot(along, _as_parameter(along, measured.coordinate), color=DATA, lw=1, ls="--", label="no shrinkage")
    plain_log_ticks(panel)
    panel.set_xlabel(f"measured {MEASURED_LABELS[measured.coordinate].format(name)}", **PLAIN)
    panel.set_ylabel(f"posterior {name}", **PLAIN)


def _as_parameter(value: Array, coordinate: str) -> Array:
    """NaN where no parameter has this value, as for a negative parallax."""
    with np.errstate(over="ignore"):
        return COORDINATES[coordinate].parameter(np.where((value > 0) | (coordinate != "inverse"), value, np.nan))


def _view(centres: Array, errors: Array) -> tuple[str, tuple[float, float]]:
    """A scale, and limits that hold the points, outliers too, and a typical error bar on each side."""
    if logarithmic := _spans_decades(centres):
        centres, errors = np.log(centres), errors / centres
    centres, errors = centres[np.isfinite(centres)], errors[np.isfinite(errors)]
    low, high = (centres.min(), centres.max()) if centres.size and np.ptp(centres) else extent(centres)
    margin = 0.04 * (high - low) + 1.2 * (np.median(errors) if errors.size else 0)
    low, high = low - margin, high + margin
    return ("log", (np.exp(low), np.exp(high))) if logarithmic else ("linear", (low, high))


def _spans_decades(values: Array) -> bool:
    """Whether the values are positive, and better centred on a logarithmic axis than on a linear one."""
    if not values.size or not (values > 0).all():
        return False
    low, median, high = np.quantile(values, [0.005, 0.5, 0.995])
    return bool(high > 8 * low and median - low < 0.2 * (high - low))


def _informative(record: Record, names: list[str]) -> list[str]:
    """Without the parameters whose population is fixed and uniform, unless that is all of them."""
    flat = {name for name, curve in record.curves.items() if np.ptp(curve.density) <= 1e-9 * curve.density.max()}
    return [name for name in names if name not in flat] or names


def _quantiles(curve: Curve, levels: Array) -> Array:
    mass = cumulative_trapezoid(curve.density.mean(0), curve.grid, initial=0)
    return np.interp(levels * mass[-1], mass, curve.grid)


def _bins(typical: Array, sources: int) -> Array:
    """Edges that are partly even and partly of equal mass, so that a narrow cluster shows beside a broad field."""
    if not typical.size or np.ptp(typical) <= 1e-12 * np.abs(typical).max():
        return np.linspace(*extent(typical), 10)
    low, high = np.quantile(typical, [0.002, 0.998])
    margin = 0.04 * (high - low) or 0.04 * np.ptp(typical)
    start = max(low - margin, 0) if low >= 0 else low - margin  # no bin suggests a negative distance or mass
    places = np.r_[start, np.sort(typical[(low <= typical) & (typical <= high)]), high + margin]
    progress = 0.6 * (places - places[0]) / np.ptp(places) + 0.4 * np.linspace(0, 1, len(places))
    count = int(np.clip(1.3 * np.sqrt(sources), 10, 70))
    return np.unique(np.interp(np.linspace(0, 1, count + 1), progress, places))
