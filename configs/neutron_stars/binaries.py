"""The likelihood of a neutron star's mass, measured directly or through a binary's mass function."""

import numpy as np


def log_likelihood(mass, pull, measured, mass_error, mass_function, total_mass, total_mass_error, q, q_error):
    direct = -0.5 * ((measured - mass) / mass_error) ** 2
    # `pull` is the error of the total mass or of q, in sds. Its population is a standard normal.
    companion = np.where(np.isnan(q), total_mass + pull * total_mass_error - mass, mass / (q + pull * q_error))
    sine = np.cbrt(mass_function * (mass + companion) ** 2) / companion
    # Isotropic orbits give p(f) = sin² i / (3 f cos i).
    isotropic = np.log(sine**2 / (3 * mass_function * np.sqrt(1 - sine**2)))
    return np.where(np.isnan(mass_function), direct, np.where((sine > 0) & (sine < 1), isotropic, -np.inf))
