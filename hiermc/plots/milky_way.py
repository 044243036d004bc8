"""The inferred Galaxy, from above and edge-on."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.interpolate import interpn
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from hiermc.arrays import Array, Values
from hiermc.chain.record import Record
from hiermc.errors import InputError
from hiermc.plots.style import TRUTH, new_figure, shared_legend

ENCLOSED = (0.95, 0.9, 0.75, 0.5, 0.25)
"""The share of the population inside each contour, from the outside in."""
NEIGHBOURS, CELLS = 300, 100
MOST_POINTS = 1500


def galaxy(record: Record) -> Figure:
    """The population's projected density, under each source's posterior mean position."""
    figure = new_figure(record, 6.2, 9.45)
    if "galaxy" not in record.facts:
        raise InputError("the chain's population has no galaxy factor.")
    names, sun = record.facts["galaxy"]["of"], record.facts["galaxy"]["sun_distance"]
    population = _galactocentric(record.predicted, names, sun)
    sources = _galactocentric(record.sources.mean, names, sun)
    shown = np.random.default_rng(0).permutation(sources.shape[1])[:MOST_POINTS]
    label = "sources" if len(shown) == sources.shape[1] else f"{len(shown):,} of {sources.shape[1]:,} sources"
    radius = max(np.quantile(np.hypot(*population[:2]), 0.98), 1.1 * sun)
    height = 1.5 * np.quantile(np.abs(population[2]), 0.99)

    above, side = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    for panel, axis, reach in ((above, 1, radius), (side, 2, height)):
        contours = _density(panel, population[[0, axis]], np.array([radius, reach]))
        look: dict[str, Any] = {"ls": "", "mec": "black", "mew": 0.8}
        dots = {"ms": 4 if len(shown) < 300 else 2.8, "mew": 0, "alpha": 0.8}
        panel.plot(*sources[[0, axis]][:, shown], ".", color=TRUTH, label=f"{label}, posterior means", **dots)
        panel.plot(-sun, 0, marker="*", ms=13, color="gold", label="Sun", **look)
        panel.plot(0, 0, marker="P", ms=7, color="white", label="Galactic centre", **look)
        panel.set(xlim=(-radius, radius), ylim=(-reach, reach), ylabel=f"{'xyz'[axis]} (kpc)")
        panel.tick_params(direction="in", top=True, right=True, labelsize=9)
    above.set_title("from above", loc="left", size=10)
    above.set_aspect("equal")
    side.set_title("edge-on, with its own vertical scale", loc="left", size=10)
    side.set_xlabel("x (kpc)")
    bar = figure.colorbar(contours, ax=side, location="bottom", shrink=0.6, aspect=30, pad=0.08)
    bar.set_ticks(contours.levels[:-1], labels=[f"{share:.0%}" for share in ENCLOSED], size=9)
    bar.set_label("share of the inferred population inside the contour", size=9)
    shared_legend(figure, columns=3)
    return figure


def _galactocentric(values: Values, names: list[str], sun_distance: float) -> Array:
    """(x, y, z), with the Sun on the negative x axis."""
    distance, l, b = (values[name] for name in names)
    in_plane = distance * np.cos(b)
    return np.array([in_plane * np.cos(l) - sun_distance, in_plane * np.sin(l), distance * np.sin(b)])


def _density(panel: Axes, points: Array, reach: Array) -> Any:
    """Contours of the distance to the kth neighbour, which resolves the bulge and still smooths the outer disk."""
    scaled = points.T[np.isfinite(points).all(0)] / reach
    line = np.sinh(np.linspace(-2, 2, CELLS)) / np.sinh(2)  # finer at the centre
    grid = np.stack(np.meshgrid(line, line), -1)
    closeness = gaussian_filter(-np.log(KDTree(scaled).query(grid, [NEIGHBOURS])[0][..., 0]), 2, mode="nearest")
    inside = (np.abs(scaled) < 1).all(1)
    at_points = np.where(inside, interpn((line, line), closeness.T, scaled.clip(-1, 1)), closeness.min())
    levels = [*np.quantile(at_points, 1 - np.array(ENCLOSED)), closeness.max()] + 1e-9 * np.arange(len(ENCLOSED) + 1)
    colours = colormaps["Blues"](np.linspace(0.1, 0.7, len(ENCLOSED)))
    return panel.contourf(line * reach[0], line * reach[1], closeness, levels, colors=colours)
