"""A binary's distance and orientation from four residuals, face-on binaries included.

At fixed frequency, chirp and direction, ln L is Gaussian in the two circular amplitudes c_R and c_L. With s = sqrt|c|,
h0 = (s_R + s_L)²/4 and cos(inclination) = (s_R - s_L)/(s_R + s_L), and an isotropic orientation has the density
1 / (32 π² s_R³ s_L³) per unit h0 in these two complex planes. Face-on, one amplitude is lost in the noise. The spike of
that density at zero then matters: it is the degeneracy between distance and inclination. So each amplitude comes from
a mixture of its Gaussian and of the spike, which keeps the weights bounded all along the degeneracy.
"""

from typing import NamedTuple

import numpy as np

from hiermc.arrays import Array
from hiermc.likelihoods.base import BASE_SCALE
from hiermc.lisa.response import Products


class Amplitudes(NamedTuple):
    right: Array
    left: Array
    gain: Array
    """ln L + <D, D>/2, at the noise level that the products assume."""
    log_volume: Array
    """ln of the orientation's prior probability times dh0, per unit of residuals."""


def circular(plus: Array, cross: Array) -> tuple[Array, Array]:
    return plus + 1j * cross, plus - 1j * cross


def place_amplitudes(linear: Products, residuals: Array, level: Array) -> Amplitudes:
    """c_R from its marginal likelihood, then c_L given c_R. `level` is the noise level, roughly."""
    on_right, on_left = circular(linear.on_plus / 2, linear.on_cross / 2)
    trace, twist = (linear.plus_plus + linear.cross_cross) / 4, linear.plus_cross.imag / 2
    left_left = trace - twist
    coupling = ((linear.plus_plus - linear.cross_cross) / 4 + 0.5j * linear.plus_cross.real) / left_left
    right_right = trace + twist - _power(coupling) * left_left
    best_right = (on_right - coupling * on_left) / right_right
    right, right_volume = _one_amplitude(best_right, level / np.sqrt(right_right), *residuals[:2])
    best_left = on_left / left_left - coupling.conj() * right
    left, left_volume = _one_amplitude(best_left, level / np.sqrt(left_left), *residuals[2:])
    explained = right_right * (_power(best_right) - _power(right - best_right)) + _power(on_left) / left_left
    gain = (explained - left_left * _power(left - best_left)) / 2
    return Amplitudes(right, left, gain, np.log(right_volume * left_volume / (32 * np.pi**2)))


def _one_amplitude(best: Array, sd: Array, radial: Array, angular: Array) -> tuple[Array, Array]:
    """An amplitude, and its area per unit of residuals times |c|^(-3/2).

    In units of `sd`, the spike is uniform in sqrt|c| and in phase out to |c| = 1. It takes the lowest values of
    `radial`, so that h0 grows with `radial` throughout.
    """
    snr = np.sqrt(_power(best)) / sd
    ratio = snr / 2.1
    share = 0.8 / (1 + ratio * np.square(ratio * ratio))  # close to the spike's share of the posterior
    above = 1 / (1 + np.exp(radial / BASE_SCALE))
    below = 1 / (1 + np.exp(radial / -BASE_SCALE))
    unit = snr + BASE_SCALE * np.log((below - share) / above) + 1j * angular
    spike = below <= share
    turn = 1 / (1 + np.exp(angular[spike] / -BASE_SCALE))
    unit[spike] = np.square(below[spike] / share[spike]) * np.exp(2j * np.pi * turn)
    radius = np.sqrt(_power(unit))
    from_gaussian = (1 - share) * _logistic(unit.real - snr) * _logistic(unit.imag) * radius * np.sqrt(radius)
    density = from_gaussian + (radius <= 1) * share / (4 * np.pi)
    return unit * (best / snr), above * below / BASE_SCALE * _logistic(angular) * np.sqrt(sd) / density


def _logistic(x: Array) -> Array:
    tail = np.exp(np.abs(x) / -BASE_SCALE)
    return tail / (BASE_SCALE * np.square(1 + tail))


def _power(z: Array) -> Array:
    return z.real * z.real + z.imag * z.imag
