"""Fisher matrices of binaries, over their eight parameters in the order of `Binaries`."""

import numpy as np

from hiermc.arrays import Array
from hiermc.lisa.binaries import Binaries
from hiermc.lisa.response import Detector

ORIENTATION_PRIOR = np.array([0, 0, 0, 0, 0, 3, 12 / np.pi**2, 3 / np.pi**2])
"""The inverse variances of the uniform priors on the orientation. Without them a face-on binary is singular."""
_SHAPES_THE_BASES = ("frequency", "chirp_mass", "l", "b")


def slopes(detector: Detector, binaries: Binaries) -> Array:
    """The whitened signal's derivatives by central differences, as real vectors: (source, parameter, number)."""
    duration, one = detector.mission.duration, np.ones(len(detector.reference))
    mass_step = binaries.chirp_mass * np.minimum(1e-4, 2e-4 / (binaries.chirp_rate * duration**2))
    angles = np.multiply.outer([1e-5, 1e-5, 1e-4, 1e-4, 1e-4], one)
    steps = Binaries(2e-4 / duration * one, mass_step, 1e-4 * binaries.inverse_distance, *angles)
    bases, rows = detector.bases(binaries), []
    for name, centre, step in zip(Binaries._fields, binaries, steps, strict=True):
        known = None if name in _SHAPES_THE_BASES else bases
        above, below = (detector.signal(binaries._replace(**{name: centre + way * step}), known) for way in (1, -1))
        rows.append(as_real(above - below) / (2 * step[:, None]))
    return np.stack(rows, 1)


def linearised(detector: Detector, data: Array, binaries: Binaries) -> tuple[Array, Array]:
    """The Fisher matrices and the gradients of ln L at these binaries, for noise of level 1."""
    rows = slopes(detector, binaries)
    return rows @ rows.mT, np.einsum("npk,nk->np", rows, as_real(data - detector.signal(binaries)))


def as_real(signals: Array) -> Array:
    """(source, channel, node) as (source, number), in which Re<g, h> is the dot product."""
    return np.ascontiguousarray(signals).reshape(len(signals), -1).view(float)


def covariance(fisher: Array, prior: Array = ORIENTATION_PRIOR) -> Array:
    """The inverse of Fisher matrices with the inverse variances `prior` added, taken at unit diagonal."""
    precision = fisher + prior[..., None] * np.eye(8)
    scale = np.diagonal(precision, axis1=1, axis2=2) ** -0.5
    outer = scale[:, :, None] * scale[:, None]
    return np.linalg.inv(precision * outer) * outer
