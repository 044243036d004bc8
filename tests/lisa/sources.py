"""Binaries for tests, and templates drawn from their posteriors."""

import numpy as np

from hiermc.lisa import fisher
from hiermc.lisa.binaries import Binaries, chirp_mass, sky_frame
from hiermc.lisa.response import Detector, packed


def binaries(*rows):
    return Binaries(*np.array(rows, float).T.copy())


TEST_SOURCE = binaries((0.006, 0.25, 0.125, 0.3, -0.05, 0.5, 0.7, 1.1))


def scattered(mission, frequency, snr, rng):
    """Binaries all over the sky with these SNRs. The heaviest chirp by a tenth of their frequency, the limit."""
    u = rng.random((6, len(snr)))
    frequency = np.broadcast_to(frequency, len(snr)).astype(float)
    mass = np.minimum(0.15 * 8 ** u[0], chirp_mass(frequency, 0.099 * frequency / mission.duration))
    angles = 2 * np.pi * u[1], np.arcsin(2 * u[2] - 1), 2 * u[3] - 1, np.pi * u[4], 2 * np.pi * u[5]
    unit = Binaries(frequency, mass, np.ones(len(snr)), *angles)
    return unit._replace(inverse_distance=snr / Detector.tuned(mission, frequency).snr(unit))


def posterior_draws(detector, true, count, rng):
    """Templates (frequency, chirp rate, direction, polarisations), each (..., draw, source), for noise-free data."""
    slopes, one = fisher.slopes(detector, true), np.ones(len(true.l))
    limits = np.array([1e-4 * one, true.chirp_mass / 2, true.inverse_distance, one / 2 / np.cos(true.b), one / 2]).T
    prior = fisher.ORIENTATION_PRIOR + np.pad(limits**-2, ((0, 0), (0, 3)))
    root = np.linalg.cholesky(fisher.covariance(slopes @ slopes.mT, prior))
    step = Binaries(*np.einsum("npq,dnq->pdn", root, rng.standard_normal((count, len(one), 8))))
    rate = true.chirp_rate * np.abs(1 + 5 / 3 * step.chirp_mass / true.chirp_mass)
    shape = true.frequency + step.frequency, rate, sky_frame(true.l + step.l, true.b + step.b)[0]
    linear = detector.products(*shape, packed(detector.signal(true)))
    gram = np.array([[linear.plus_plus, linear.plus_cross], [linear.plus_cross.conj(), linear.cross_cross]])
    spread = np.linalg.cholesky(np.linalg.inv(np.moveaxis(gram, (0, 1), (2, 3))))
    normals = rng.standard_normal((count, len(one), 4)).view(complex)
    return *shape, linear.best_polarisations + np.einsum("dnab,dnb->adn", spread, normals)


def log_likelihood(detector, data, templates):
    *shape, polarisations = templates
    return detector.products(*shape, packed(data)).gain(polarisations) - np.square(np.abs(data)).sum((1, 2)) / 2
