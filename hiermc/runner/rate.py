"""The merger rate, which the likelihood has integrated out under a prior ∝ 1/R0."""

from typing import Any, NamedTuple

import numpy as np

from hiermc.arrays import Array, Values, evenly, stream
from hiermc.chain import Curve
from hiermc.diagnostics.summary import finite_or_none
from hiermc.model import Model
from hiermc.populations.redshift import RedshiftModel

PURPOSE = 100
"""Keeps these random numbers apart from the sampler's."""
CURVES, GRID_POINTS = 2000, 60
QUOTED_REDSHIFTS = (0.2, 0.5, 1.0, 2.0)


class Rate(NamedTuple):
    today: Array
    """R0 for each draw."""
    evolution: Curve
    redshift: str
    """The name of the source parameter."""
    figures: dict[str, Any]


def merger_rate(model: Model, hypers: Values, fraction: Array | None, seed: int) -> Rate | None:
    """R0 = g / (ξ V T) with g ~ Gamma(N), and R(z) = R0 ψ(z). `hypers` are fixed numbers or, like ξ, by draw."""
    redshift = _redshift_model(model, hypers)
    if fraction is None or not (redshift and model.injections and model.injections.years):
        return None
    fraction = fraction.ravel()
    volume_time = fraction * np.exp(redshift.log_volume(hypers)) * model.injections.years
    today = stream(seed, PURPOSE).gamma(len(model), size=len(fraction)) / volume_time

    def at(z: Array, draws: Array | slice) -> Array:
        rows = {name: np.broadcast_to(values, len(today))[draws, None] for name, values in hypers.items()}
        return today[draws, None] * np.exp(redshift.log_evolution(z[None], rows))

    grid, quoted = np.linspace(0, redshift.max, GRID_POINTS), [z for z in QUOTED_REDSHIFTS if z <= redshift.max]
    later = zip(quoted, at(np.array(quoted, float), slice(None)).T, strict=True)
    figures = _figures(today) | {"unit": "Gpc^-3 yr^-1", "evolution": [{"redshift": z} | _figures(r) for z, r in later]}
    return Rate(today, Curve(grid, at(grid, evenly(len(today), CURVES)).astype(np.float32)), redshift.of[0], figures)


def _redshift_model(model: Model, hypers: Values) -> RedshiftModel | None:
    """The one that all sources share. Components with an evolution each have no common ψ."""
    first, *others = ([f for f in branch.factors if isinstance(f, RedshiftModel)] for branch in model.branches)
    shared = len(first) == 1 and all(other == first for other in others) and first[0].needs <= hypers.keys()
    return first[0] if shared else None


def _figures(draws: Array) -> dict[str, Any]:
    values = draws.mean(), draws.std(), *np.quantile(draws, [0.5, 0.05, 0.95])
    return dict(zip(("mean", "sd", "median", "q05", "q95"), map(finite_or_none, values), strict=True))
