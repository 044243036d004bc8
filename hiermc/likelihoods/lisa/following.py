"""The Fisher approximation with a covariance that follows the true distance and mass.

The errors depend on the truth through the amplitude A ∝ M^(5/3)/d and through df/dt ∝ M^(5/3). Holding them fixed
gives a louder source's small errors to fainter candidates, which biases the Galaxy's scale. Here, with t = A/A_true:

    sd(frequency), sd(l), sd(b) ∝ 1/t        sd(ln M) ∝ 1/(t M^(5/3))        sd(ln A) ∝ t^-slope

The slope is below 1 where the prior on the inclination, not the noise, limits the amplitude. Correlations stay fixed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.special import log_ndtr

from hiermc.arrays import Array, Values, by_source, lower_times, of_sources
from hiermc.likelihoods.base import Index, Observations, Rows
from hiermc.likelihoods.coordinates import COORDINATES
from hiermc.likelihoods.gaussian_observations import GaussianObservations
from hiermc.measurement import Measurement

_ORDER = ("frequency", "l", "b", "chirp_mass", "distance")
"""With ln A in the distance's place, last."""


@dataclass(frozen=True)
class FollowingObservations(Observations):
    fixed: GaussianObservations
    """The plain approximation, whose residuals these are."""
    whiten: Array
    """Of the errors in frequency, l, b, ln M and ln A at the truth."""
    log_norm: Array
    true_distance: Array
    true_mass: Array
    slope: Array
    snr: Array
    least_snr: float = 0
    axes: dict = field(default_factory=dict)
    needs: frozenset[str] = frozenset()
    cost: float = 6

    @classmethod
    def about(cls, fixed: GaussianObservations, true: Values, slope: Array, snr: Array) -> Self:
        errors = _natural_errors(fixed, fixed.spread, true)
        root = np.linalg.cholesky(np.einsum("ikn,jkn->nij", errors, errors))
        log_norm = fixed.log_norm + np.linalg.slogdet(np.moveaxis(fixed.spread, -1, 0))[1]
        log_norm -= np.log(np.diagonal(root, axis1=1, axis2=2)).sum(1)
        log_norm += sum(np.log(np.abs(axis.line({})[1])) for axis in fixed.axes.values())
        return cls(fixed, by_source(np.linalg.inv(root)), log_norm, true["distance"], true["chirp_mass"], slope, snr)

    def __post_init__(self) -> None:
        vars(self).update(parameters=self.fixed.parameters, spread=self.fixed.spread)

    def take(self, index: Index) -> Self:
        names = ("whiten", "log_norm", "true_distance", "true_mass", "slope", "snr")
        parts: dict[str, Any] = {name: of_sources(getattr(self, name), index) for name in names}
        return replace(self, fixed=self.fixed.take(index), **parts)

    def points(self, residuals: Rows, hypers: Values) -> tuple[dict[str, Array], Array]:
        precision = residuals[0].dtype
        true_distance, true_mass, slope, snr, log_norm = (
            part.astype(precision) for part in (self.true_distance, self.true_mass, self.slope, self.snr, self.log_norm)
        )
        axes = self.fixed.axes
        points = {name: axis.parameter(row, {})[0] for (name, axis), row in zip(axes.items(), residuals, strict=True)}
        log_chirp = 5 / 3 * np.log(points["chirp_mass"] / true_mass)
        log_gain = log_chirp + np.log(true_distance / points["distance"])
        gain = np.exp(log_gain)
        *others, mass, amplitude = _natural_errors(self.fixed, residuals, points)
        scaled = [error * gain for error in others] + [
            mass * gain * np.exp(log_chirp),
            amplitude * np.exp(slope * log_gain),
        ]
        *pulls, amplitude_pull = lower_times(self.whiten, scaled)
        chi_square = np.square(pulls).sum(0)
        log_weight = log_norm + (4 + slope) * log_gain + log_chirp - (chi_square + amplitude_pull**2) / 2
        log_weight += self._log_jacobian(points)
        if self.least_snr:
            log_weight += self._log_detected(snr * gain, amplitude_pull, chi_square, np.exp((slope - 1) * log_gain))
        return points, np.fmax(log_weight, -np.inf)

    def _log_jacobian(self, points: Values) -> Array:
        """|d(ln M, ln A)/dy| |dx/dy| for the measured coordinates y."""
        slopes = [COORDINATES[self.fixed.axes[name].coordinate].slope(points[name]) for name in _ORDER]
        return 2 * np.log(np.abs(slopes[3] * slopes[4])) - np.log(points["chirp_mass"] * points["distance"])

    def _log_detected(self, snr: Array, pull: Array, chi_square: Array, ratio: Array) -> Array:
        """The chance of detection given the measurement, which holds only part of the noise that decided it.

        The noise along the signal has the covariance 1/SNR with the error in ln A. Three more directions are unseen.
        """
        share = np.minimum((self.whiten[-1, -1] / self.snr).astype(snr.dtype) * ratio, 1)
        needed = np.sqrt(np.maximum(self.least_snr**2 - 3 - chi_square, 0))
        margin = (snr - share * pull - needed) / np.sqrt(1 - share * share + 1.5 / self.least_snr**2)
        near = margin < 4.5
        log_chance = np.zeros_like(margin)
        log_chance[near] = log_ndtr(margin[near])
        return log_chance

    def measurements(self, hypers: Values) -> dict[str, Measurement]:
        return self.fixed.measurements(hypers)

    def measured_values(self) -> list[Array]:
        return self.fixed.measured_values()

    def log_constant(self) -> float:
        return self.fixed.log_constant()

    def content(self) -> Iterator[Array]:
        return self.fixed.content()


def _natural_errors(fixed: GaussianObservations, residuals: Rows, points: Values) -> list[Array]:
    """Truth less measurement, to first order at the points, in frequency, l, b, ln M and ln A."""
    errors = {}
    for (name, axis), row in zip(fixed.axes.items(), residuals, strict=True):
        errors[name] = axis.line({})[1].astype(row.dtype) * row
        if name in _ORDER[3:]:
            errors[name] = errors[name] * (COORDINATES[axis.coordinate].slope(points[name]) / points[name])
    return [errors[name] for name in _ORDER[:4]] + [5 / 3 * errors["chirp_mass"] - errors["distance"]]
