"""The figure of the merger rate."""

from matplotlib.figure import Figure

from hiermc.chain.record import Record
from hiermc.plots.style import credible_bands, panels, plain_log_ticks, shared_legend


def rate(record: Record) -> Figure:
    """R(z) with its 50% and 90% credible bands."""
    curve = record.require_rate()
    figure, [panel] = panels(record, 1, 5.5, 3.6, columns=1)
    credible_bands(panel, curve.grid, curve.density, "rate", smooth=False)
    panel.set(yscale="log", xlim=curve.grid[[0, -1]], xlabel="redshift")
    panel.set_ylabel(r"merger rate (Gpc$^{-3}$ yr$^{-1}$)")
    plain_log_ticks(panel)
    shared_legend(figure, columns=2)
    return figure
