"""What all figures share."""

import io
import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.ticker import LogLocator, NullFormatter
from scipy.ndimage import gaussian_filter

from hiermc.arrays import Array
from hiermc.chain.record import Record

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
POSTERIOR, TRUTH, SOURCES, DATA = "#0072B2", "#D55E00", "#E69F00", "0.45"
ENSEMBLES = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#000000")
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For text that holds a user's names, in which $ and _ are only characters."""


class InlineFigure(Figure):
    """A notebook shows an ordinary Figure only once pyplot has been started."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(record: Record | None, width: float, height: float, laid_out: bool = True) -> Figure:
    """An empty figure of this size in inches, stamped if the run has not converged."""
    if record:
        record.require_draws()
    figure = InlineFigure((width, height), layout="constrained" if laid_out else None)
    if record and not record.summary["converged"]:
        size, angle = 5.5 * math.hypot(width, height), math.degrees(math.atan2(height, width))
        look: dict[str, Any] = {"ha": "center", "va": "center", "color": "red", "alpha": 0.3, "weight": "bold"}
        figure.text(0.5, 0.5, "NOT CONVERGED", size=size, rotation=angle, **look)
    return figure


def panels(record: Record | None, count: int, width: float, height: float, columns: int) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels of this size, in rows of about equal length and of at most `columns`."""
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    figure = new_figure(record, max(columns * width, 5.5), rows * height + 0.6)
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for panel in axes:
        panel.tick_params(which="both", direction="in", top=True, right=True, labelsize=9)
    return figure, axes


def limit_arrows(panel: Axes, x: Array, side: Array, y: Array | None = None, colour: str = "black") -> None:
    """An arrow from each limit on x towards the side that it allows. Without `y` they lie in rows at the bottom."""
    for sign, kind, height in ((-1, "upper", 0.04), (1, "lower", 0.09)):
        if (chosen := (side == sign) & np.isfinite(x)).any():
            # A marker scales about the origin, so the arrow's tail stays on the limit.
            corners = [(0, 0.2), (0, -0.2), (0, 0), (sign, 0), (0.65 * sign, 0.2), (sign, 0), (0.65 * sign, -0.2)]
            heights = np.full(len(x), height) if y is None else y
            place = panel.get_xaxis_transform() if y is None else panel.transData
            look: dict[str, Any] = {
                "ls": "",
                "marker": Path(corners),
                "ms": 18,
                "mew": 0.7,
                "mfc": "none",
                "mec": colour,
            }
            panel.plot(x[chosen], heights[chosen], transform=place, label=f"{kind} limit", zorder=3, **look)


def credible_bands(panel: Axes, grid: Array, curves: Array, subject: str, smooth: bool) -> tuple[Array, Array]:
    """Draw the median and the 50% and 90% bands of `curves`, (draw, point). Returns the bands' tops."""
    bands = np.quantile(curves, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
    # The quantiles' Monte Carlo spikes grow with the band's width, and so does the smoothing.
    width = (bands[3] - bands[1]).sum() / (bands[3].sum() or 1) if smooth else 0
    low, lower, median, upper, high = gaussian_filter(bands, (0, 8 * width**2), mode="nearest")
    panel.fill_between(grid, low, high, color=POSTERIOR, alpha=0.25, lw=0, label=f"{subject}, 90%")
    panel.fill_between(grid, lower, upper, color=POSTERIOR, alpha=0.45, lw=0, zorder=3)
    panel.plot(grid, median, color=POSTERIOR, lw=1, label=f"{subject}, median and 50%", zorder=3)
    return upper, high


def plain_log_ticks(panel: Axes) -> None:
    """On a logarithmic axis of a few decades near 1, write 0.1, 0.2, 0.5 and so on in place of powers of ten."""
    for axis in (panel.xaxis, panel.yaxis):
        low, high = axis.get_view_interval()
        if axis.get_scale() == "log" and low > 1e-4 and high < 1e5 and 4 < high / low < 1e3:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 100 else (1, 3)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())


def shared_legend(figure: Figure, columns: int) -> None:
    """One legend above all panels, with each label once."""
    entries = {
        label: handle for panel in figure.axes for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    legend = figure.legend(
        entries.values(), entries, loc="outside upper center", ncols=columns, frameon=False, fontsize=9
    )
    for text in legend.get_texts():
        text.set(**PLAIN)


def extent(values: Array, tail: float = 0.002, include: float | None = None) -> tuple[float, float]:
    """Limits that leave out `tail` on each side, more if the tails are heavy, and that are never of zero width."""
    values = values[np.isfinite(values)].astype(float)
    if not values.size:
        return 0.0, 1.0
    low, near_low, near_high, high = np.quantile(values, [tail, 0.05, 0.95, 1 - tail])
    if reach := 1.5 * (near_high - near_low):
        low, high = max(low, near_low - reach), min(high, near_high + reach)
    if include is not None:
        margin = 0.05 * (max(high, include) - min(low, include))
        low, high = min(low, include - margin), max(high, include + margin)
    if high - low <= 1e-12 * abs(high):
        margin = 0.05 * abs(high) or 1
        low, high = low - margin, high + margin
    return float(low), float(high)
