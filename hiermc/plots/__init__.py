"""Figures from a record alone. They are plain matplotlib Figures: pyplot's state and rcParams are left as they are."""

from pathlib import Path

from matplotlib.figure import Figure

from hiermc.chain.record import Record
from hiermc.files import replacing, user_path
from hiermc.plots.hypers import corner, trace
from hiermc.plots.milky_way import galaxy
from hiermc.plots.missions import detection
from hiermc.plots.rates import rate
from hiermc.plots.replicas import predictive
from hiermc.plots.sources import population, shrinkage

__all__ = [
    "corner",
    "detection",
    "galaxy",
    "population",
    "predictive",
    "rate",
    "save",
    "save_all",
    "shrinkage",
    "trace",
]

DOTS_PER_INCH = 200
MOST_PIXELS = 4000
"""Along the longer side, which bounds the memory that a large corner plot takes."""


def save_all(record: Record, folder: str | Path) -> list[Path]:
    """Write every plot that applies to this chain, each as a PNG file of its function's name."""
    plots = [corner, trace] + [population] * bool(record.sources.mean) + [shrinkage] * bool(record.measurements)
    plots += [galaxy] * ("galaxy" in record.facts) + [detection] * ("mission" in record.facts)
    plots += [rate] * bool(record.rate)
    plots += [predictive] * ("predictive" in record.facts)
    return [save(plot(record), user_path(folder, f"{plot.__name__}.png")) for plot in plots]


def save(figure: Figure, path: Path) -> Path:
    with replacing(path) as temporary:
        figure.savefig(temporary, format="png", dpi=min(DOTS_PER_INCH, MOST_PIXELS / max(figure.get_size_inches())))
    return path
