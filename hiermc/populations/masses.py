"""The mass models of compact binaries, over the primary mass m1 and the mass ratio q."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hiermc.arrays import Array
from hiermc.populations.arguments import FINITE, FRACTION, NOT_NEGATIVE, POSITIVE
from hiermc.populations.family import SlotValues
from hiermc.populations.scratch import Scratch
from hiermc.populations.spectrum import Masses, Piece

COMMON = {"beta": FINITE, "mmin": POSITIVE, "mmax": POSITIVE, "delta_m": NOT_NEGATIVE}
PEAK_REACH = 7.0
"""A peak is integrated out to this many sd."""


@dataclass
class Slope(Piece):
    """m^−alpha from mmin to mmax"""

    s: SlotValues
    share: Array | float = 1.0

    def knots(self) -> Sequence[Array]:
        return self.s.mmin, self.s.mmax

    def log_shape(self, mass: Array, log_mass: Array, level: Array | float) -> Scratch:
        # The bound is inf below mmax and -inf above it. At mmax it is NaN, which fmin passes over.
        return self._uncut(log_mass, level).apply(np.fmin, (self.s.mmax - Scratch(mass)) * np.inf)

    def _uncut(self, log_mass: Array, level: Array | float) -> Scratch:
        return level - Scratch(log_mass) * self.s.alpha


class BrokenSlope(Slope):
    """(m/m_b)^−alpha_1 from mmin to m_b, and (m/m_b)^−alpha_2 from there to mmax"""

    @property
    def _break(self) -> Array:
        return self.s.mmin + self.s.break_fraction * (self.s.mmax - self.s.mmin)

    def knots(self) -> Sequence[Array]:
        return self.s.mmin, self._break, self.s.mmax

    def _uncut(self, log_mass: Array, level: Array | float) -> Scratch:
        beyond = (Scratch(log_mass) - np.log(self._break)).array
        bend = Scratch(beyond).apply(np.maximum, 0) * (self.s.alpha_1 - self.s.alpha_2)
        return bend - Scratch(beyond, owned=True) * self.s.alpha_1 + level


@dataclass
class Peak(Piece):
    """exp(−(m − mean)² / (2 sd²)) from mmin to the ceiling"""

    s: SlotValues
    share: Array
    mean: Array
    sd: Array

    def knots(self) -> Sequence[Array]:
        centre, reach = np.minimum(np.maximum(self.mean, self.s.mmin), self.s.ceiling), PEAK_REACH * self.sd
        return np.maximum(centre - reach, self.s.mmin), np.minimum(centre + reach, self.s.ceiling)

    def log_shape(self, mass: Array, log_mass: Array, level: Array | float) -> Scratch:
        return level - ((Scratch(mass) - self.mean) * (0.5**0.5 / self.sd)).squared()


class TruncatedPowerLaw(Masses):
    """p(m1) ∝ m1^−alpha S(m1) up to mmax, and p(q | m1) ∝ q^beta S(q m1), where S tapers from mmin over delta_m"""

    domains: ClassVar = {"alpha": FINITE, **COMMON}
    defaults: ClassVar = {"delta_m": 0.0}

    @staticmethod
    def pieces(s: SlotValues) -> list[Piece]:
        return [Slope(s)]


class BrokenPowerLaw(Masses):
    """As truncated_power_law, with the slopes −alpha_1 below and −alpha_2 above mmin + break_fraction (mmax − mmin)"""

    domains: ClassVar = {"alpha_1": FINITE, "alpha_2": FINITE, "break_fraction": FRACTION, **COMMON}
    defaults: ClassVar = {"delta_m": 0.0}

    @staticmethod
    def pieces(s: SlotValues) -> list[Piece]:
        return [BrokenSlope(s)]


class Peaked(Masses):
    """A model with normal peaks, which run past mmax to a fixed ceiling."""

    defaults: ClassVar = {"delta_m": 0.0, "ceiling": 100.0}
    numbers_only = ("ceiling",)
    highest = "ceiling"


class PowerLawPeak(Peaked):
    """As truncated_power_law, with the share lam of m1, before the taper, in a normal peak at mpp of sd sigpp"""

    domains: ClassVar = {
        "alpha": FINITE,
        **COMMON,
        "lam": FRACTION,
        "mpp": FINITE,
        "sigpp": POSITIVE,
        "ceiling": POSITIVE,
    }

    @staticmethod
    def pieces(s: SlotValues) -> list[Piece]:
        return [Slope(s, 1 - s.lam), Peak(s, s.lam, s.mpp, s.sigpp)]


class MultiPeak(Peaked):
    """As power_law_peak, with two peaks that hold the shares lam lam_1 and lam (1 − lam_1)"""

    domains: ClassVar = {
        "alpha": FINITE,
        **COMMON,
        "lam": FRACTION,
        "lam_1": FRACTION,
        "mpp_1": FINITE,
        "sigpp_1": POSITIVE,
        "mpp_2": FINITE,
        "sigpp_2": POSITIVE,
        "ceiling": POSITIVE,
    }

    @staticmethod
    def pieces(s: SlotValues) -> list[Piece]:
        first = s.lam * s.lam_1
        return [Slope(s, 1 - s.lam), Peak(s, first, s.mpp_1, s.sigpp_1), Peak(s, s.lam - first, s.mpp_2, s.sigpp_2)]
