"""The likelihood of a neutron star's mass, measured directly or through a binary's mass function f."""

import numpy as np

NODES = (np.arange(16) + 0.5) / 16


def log_likelihood(mass, measured, mass_error, mass_function, total_mass, total_mass_error, q, q_error):
    result = -0.5 * ((measured - mass) / mass_error) ** 2
    *columns, binary = np.broadcast_arrays(mass, mass_function, total_mass, total_mass_error, q, q_error, result)
    rows = np.isnan(binary)
    result[rows] = log_binary(*(column[rows, None] for column in columns))
    return result


def log_binary(mass, f, total, total_error, q, q_error):
    """Average p(f) = sin² i / (3 f cos i), for isotropic orbits, over the error of the total mass or of q."""
    lightest = np.cbrt(f * mass**2)  # the companion of an edge-on orbit
    for _ in range(12):
        lightest = np.cbrt(f * (mass + lightest) ** 2)
    edge = np.where(np.isnan(q), (mass + lightest - total) / total_error, (q - mass / lightest) / q_error)
    # The error, in sds, is edge + t², which takes out the spike at the edge.
    first, last = np.sqrt(np.maximum(-5 - edge, 0)), np.sqrt(np.hypot(np.maximum(edge, 0), 5) - edge)
    t = first + (last - first) * NODES
    companion = np.where(np.isnan(q), lightest + t**2 * total_error, mass / (mass / lightest - t**2 * q_error))
    sine = np.cbrt(f * (mass + companion) ** 2) / companion
    terms = np.exp(-0.5 * (edge + t**2) ** 2) * sine**2 / (3 * f * np.sqrt(1 - sine**2)) * 2 * t * (last - first)
    return np.log(np.where((sine > 0) & (sine < 1), terms, 0).mean(1))
