"""The population averaged over models."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from hiermc.chain.record import Curve, Record
from hiermc.plots.style import ENSEMBLES, PLAIN, panels, shared_legend


def averaged_population(curves: Mapping[str, Curve], records: Mapping[str, Record]) -> Figure:
    """The average's 90% band, under each model's own median."""
    unconverged = next((record for record in records.values() if not record.summary["converged"]), None)
    figure, axes = panels(unconverged, len(curves), 4.5, 3.4, 3)
    for panel, (name, curve) in zip(axes, curves.items(), strict=True):
        low, high = np.quantile(curve.density, [0.05, 0.95], 0)
        panel.fill_between(curve.grid, low, high, color="0.8", lw=0, label="model average, 90%")
        for number, (label, record) in enumerate(records.items()):
            own = record.curves[name]
            panel.plot(own.grid, np.median(own.density, 0), color=ENSEMBLES[number % len(ENSEMBLES)], label=f" {label}")
        panel.set_xlabel(name, **PLAIN)
        panel.set_ylabel("density")
        panel.set_ylim(0)
    shared_legend(figure, 2)
    return figure
