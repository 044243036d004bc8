"""The population averaged over models."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from hiermc.chain.record import Curve, Record
from hiermc.plots.style import ENSEMBLES, PLAIN, panels, shared_legend


def averaged_population(
    curves: Mapping[str, Curve], models: Mapping[str, Mapping[str, Curve]], unconverged: Record | None
) -> Figure:
    """The average's 90% band, under each model's own median."""
    # A density that is fixed says nothing about the models. Its curves differ only where their grids end.
    curves = {name: curve for name, curve in curves.items() if np.median(np.ptp(curve.density, 0)) > 0} or curves
    figure, axes = panels(unconverged, len(curves), 4.5, 3.4, 3)
    for panel, (name, curve) in zip(axes, curves.items(), strict=True):
        low, high = np.quantile(curve.density, [0.05, 0.95], 0)
        panel.fill_between(curve.grid, low, high, color="0.8", lw=0, label=" model average, 90%")
        for number, (label, model) in enumerate(models.items()):
            own = model[name]
            panel.plot(own.grid, np.median(own.density, 0), color=ENSEMBLES[number % len(ENSEMBLES)], label=f" {label}")
        panel.set_xlabel(name, **PLAIN)
        panel.set_ylabel("density")
        panel.set_ylim(0)
    shared_legend(figure, 2 if len(curves) == 1 else 4)
    return figure
