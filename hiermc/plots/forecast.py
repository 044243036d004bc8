"""Forecast errors against the size of the catalogue."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from hiermc.plots.style import ENSEMBLES, PLAIN, panels, shared_legend


def errors_against_n(cases: Mapping[str, Mapping[str, Any]]) -> Figure:
    """A line for each case, with a dot at its own number of sources."""
    names = list(dict.fromkeys(name for case in cases.values() for name in case["parameters"]))
    figure, axes = panels(None, len(names), 3.2, 2.6, 4)
    for panel, name in zip(axes, names, strict=True):
        for number, (label, case) in enumerate(cases.items()):
            if name in case["parameters"]:
                colour = ENSEMBLES[number % len(ENSEMBLES)]
                panel.loglog(case["against_n"]["n"], case["against_n"]["sd"][name], color=colour, label=f" {label}")
                panel.plot(case["sources"], case["parameters"][name]["sd"], "o", color=colour)
        panel.set_xlabel("detected sources")
        panel.set_ylabel(f"sd of {name}", **PLAIN)
    if len(cases) > 1:
        shared_legend(figure, 2 if len(names) < 3 else 4)
    return figure
