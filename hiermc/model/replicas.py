"""Catalogues that the model might have given in place of the real one, for checks of the priors and of the fit."""

from typing import NamedTuple

import numpy as np

from hiermc.arrays import Array, Values, lower_times, numerical
from hiermc.catalogue import Catalogue
from hiermc.likelihoods import Gaussian
from hiermc.likelihoods.coordinates import COORDINATES
from hiermc.likelihoods.gaussian_observations import GaussianObservations
from hiermc.likelihoods.threshold import Threshold
from hiermc.model.model import Model


class Replicas(NamedTuple):
    """One measured quantity: its value and error for all sources, and replicas of some."""

    observed: Array
    """Empty if the likelihood has no measured value of the parameter."""
    error: Array
    coordinate: str
    rows: Array
    """The sources that were replicated."""
    replicated: Array
    """(replica, row), NaN where the replica is not detected."""
    side: Array | int = 0
    """For each source, -1 if `observed` is an upper limit and 1 if it is a lower one."""

    @property
    def detections(self) -> Array:
        return np.broadcast_to(self.side == 0, self.observed.shape)


def obstacle(model: Model) -> str:
    """Why the data cannot be replicated exactly and cheaply, if they cannot."""
    likelihood = model.likelihood
    if type(likelihood) is not Gaussian or type(model.observations) is not GaussianObservations:
        return "it needs measured values with plain Gaussian errors"
    if likelihood.fisher:
        return "the errors of sources.fisher depend on the values"
    if not isinstance(model.detection, Threshold | None):
        return "injections give no rule by which to detect a replica"
    return ""


@numerical
def replicate(model: Model, hypers: Values, shape: tuple[int, int], rng: np.random.Generator) -> dict[str, Replicas]:
    """Sources drawn anew, (replica, source), with their own errors and covariates. `hypers` are (replica, 1) or fixed.

    With an `obstacle` they are true values, with no errors and no selection.
    """
    rows = np.sort(rng.choice(len(model), shape[1], replace=False))
    columns = {name: column[rows] for name, column in model.columns.items()}
    true = model.population.draw({**columns, **hypers}, shape, rng)
    seen = model.observations.measurements({name: np.nanmedian(values) for name, values in hypers.items()})
    found = {name: Replicas(np.empty(0), np.empty(0), "linear", rows, x) for name, x in true.items()}
    if obstacle(model):
        for name in found.keys() & seen.keys():
            value, error, coordinate, side = seen[name]
            replicated = COORDINATES[coordinate].measure(true[name])
            found[name] = Replicas(value, error, coordinate, rows, replicated, 0 if side is None else side)
        return found
    pulls = rng.standard_normal((len(true), *shape), np.float32)
    part = model.observations.take(rows)
    for (name, axis), residual in zip(part.axes.items(), lower_times(part.spread, pulls), strict=True):
        origin, step = axis.line(hypers)
        # In the catalogue's own terms: with the offset put back, and in its unit.
        centre = COORDINATES[axis.coordinate].measure(true[name]) + step * residual + (axis.centre - origin)
        whole, unit = model.observations.axes[name], axis.gain[0]
        found[name] = Replicas(whole.centre / unit, seen[name].error / unit, axis.coordinate, rows, centre / unit)
    if isinstance(cut := model.detection, Threshold):
        values = {cut.columns[name]: np.nan_to_num(found[name].replicated).ravel() for name in cut.bounds}
        missed = ~np.logical_and.reduce(list(cut.tests(Catalogue(values)).values())).reshape(shape)
        for replicas in found.values():
            replicas.replicated[missed] = np.nan
    return found
