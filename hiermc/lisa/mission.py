"""A mission: its arms, channels and noise, and the times at which its data are held."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hiermc.arrays import Array
from hiermc.lisa.binaries import LIGHT, YEAR

CHANNELS = {
    "X": np.array([1.0, 0, 0]),
    "A": np.array([-1, 0, 1]) / 2**0.5,
    "E": np.array([1, -2, 1]) / 6**0.5,
    "T": np.array([1, 1, 1]) / 3**0.5,
}
"""Each channel as a sum of the Michelson combinations X, Y and Z."""
STRETCH = 0.99
"""Gauss-Legendre nodes crowd at the ends. This map spreads them almost evenly, which resolves faster terms."""
USUAL_FREQUENCY, USUAL_ARM_PHASE = 0.02, 2.1
"""Unless more are asked for, the nodes reach whichever is lower. This 2π f L/c is 20 mHz with arms of 5e9 m."""


@dataclass(frozen=True)
class Mission:
    """One-sided noise PSDs are P_oms = position_noise (1 + (position_knee/f)⁴), in m²/Hz, and
    P_acc = acceleration_noise (1 + (acceleration_knee/f)^acceleration_slope) (1 + (f/acceleration_rise)⁴), in m²/s⁴/Hz.
    """

    arm_length: float
    position_noise: float
    acceleration_noise: float
    position_knee: float = 0
    acceleration_knee: float = 1e-4
    acceleration_slope: float = 2
    acceleration_rise: float = np.inf
    channels: tuple[str, ...] = ("A", "E")
    years: float = 4
    confusion: bool = False
    least_nodes: int = 0
    projected: bool = False
    """Whether its data are projected on the nodes, which must then interpolate a signal and not only integrate it."""

    @property
    def duration(self) -> float:
        return self.years * YEAR

    @property
    def mixes(self) -> Array:
        return np.array([CHANNELS[name] for name in self.channels])

    def arm_phase(self, frequency: Array | float) -> Array:
        return 2 * np.pi * np.asarray(frequency) * self.arm_length / LIGHT

    def psd(self, frequency: Array) -> Array:
        """The noise of each channel in strain units, (channel, frequency)."""
        f, phase = frequency, self.arm_phase(frequency)
        position = self.position_noise * (1 + (self.position_knee / f) ** 4)
        shape = (1 + (self.acceleration_knee / f) ** self.acceleration_slope) * (1 + (f / self.acceleration_rise) ** 4)
        drift, c = self.acceleration_noise * shape / (2 * np.pi * f) ** 4, np.cos(phase)
        confusion = 0.3 * confusion_noise(f) / (1 + 0.6 * phase**2) * self.arm_length**2 if self.confusion else 0
        psd = {
            "X": position + 2 * (1 + c**2) * drift + confusion,
            "T": (1 - c) * position + 2 * (1 - c) ** 2 * drift,
        } | dict.fromkeys("AE", (1 + c / 2) * position + 2 * (1 + c + c**2) * drift + 1.5 * confusion)
        return np.array([psd[channel] for channel in self.channels]) / self.arm_length**2

    def nodes_needed(self, frequency: float) -> int:
        """Enough nodes for ln L to 0.04 up to this frequency: about one for each cycle in a signal's power.

        The cycles are harmonics of the year, and the constants are fitted to measured errors. Longer arms add
        harmonics, and A and E together cancel those of the triangle's spin.
        """
        phase = float(self.arm_phase(frequency))
        cancels = self.channels == ("A", "E") and phase <= USUAL_ARM_PHASE and not self.projected
        if cancels and self.years == 4:
            return 32  # whose alias falls between two harmonics: 34 nodes err three times as much
        harmonics = 8 + phase if cancels else max(12, 11 + 1.1 * phase)
        needed = max(32, harmonics * self.years)
        return _in_eights(max(64, 1.3 * needed) if self.projected else needed)

    @cached_property
    def nodes(self) -> tuple[Array, Array]:
        """Times and quadrature weights, in seconds."""
        usual = min(USUAL_FREQUENCY, 0.999 * USUAL_ARM_PHASE / float(self.arm_phase(1)))
        x, weights = np.polynomial.legendre.leggauss(max(_in_eights(self.least_nodes), self.nodes_needed(usual)))
        half = self.duration / 2 / np.arcsin(STRETCH)
        times = self.duration / 2 + half * np.arcsin(STRETCH * x)
        return times, half * weights * STRETCH / np.sqrt(1 - (STRETCH * x) ** 2)

    def unstretched(self, times: Array) -> Array:
        """Times in the coordinate from -1 to 1 in which the nodes are those of Gauss and Legendre."""
        return np.sin(np.arcsin(STRETCH) * (2 * times / self.duration - 1)) / STRETCH

    @property
    def window(self) -> float:
        """How far a template's frequency may stray from its source's. At twice this there is an alias."""
        return len(self.nodes[0]) / (2 * self.duration)


MISSIONS = {
    "lisa": Mission(2.5e9, 2.25e-22, 9e-30, position_knee=2e-3, acceleration_knee=4e-4, acceleration_rise=8e-3),
    "classic": Mission(5e9, 4e-22, 9e-30),
    "elisa": Mission(1e9, 1.153e-22, 2.13e-29, acceleration_slope=1, channels=("X",)),
}


def _in_eights(count: float) -> int:
    """Rounded up to fill the vector registers."""
    return 8 * int(np.ceil(count / 8))


def confusion_noise(f: Array) -> Array:
    """The sky-averaged PSD of unresolved binaries, as fitted for four years of `lisa`."""
    return 9e-45 * f ** (-7 / 3) * np.exp(-(f**0.138) - 221 * f * np.sin(521 * f)) * (1 + np.tanh(1680 * (0.00113 - f)))
