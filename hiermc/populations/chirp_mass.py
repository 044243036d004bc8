"""The chirp masses of Galactic white-dwarf binaries."""

from typing import ClassVar

import numpy as np

from hiermc.arrays import Array, Values, numerical
from hiermc.populations.arguments import POSITIVE, Domain
from hiermc.populations.base import Plausible
from hiermc.populations.family import SlotValues
from hiermc.populations.incomplete import LOGIT_BETA
from hiermc.populations.scratch import LOG_ROUNDING, Scratch
from hiermc.populations.univariate import Features, Logarithmic


class ChirpMass(Logarithmic):
    """p(M) ∝ 1 / (x^−rise + (rise/fall) x^fall), with x = M/peak

    y = ln(rise/fall) + (rise + fall) ln x is the logit of a Beta(k, 1 − k) variable, k = (rise + 1)/(rise + fall).
    So p(M) = (rise + fall) sin(πk)/π · exp(k y) / ((1 + exp(y)) M).
    """

    domains: ClassVar = {"peak": POSITIVE, "rise": POSITIVE, "fall": Domain("above 1 and finite", 1)}

    @property
    def plausible(self) -> Plausible:
        return dict.fromkeys(self.of, (1e-3, 1e3, "chirp masses are in solar masses"))

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        steepness, intercept, k, _ = self._logit(s)
        y = (Scratch(features[0]) * steepness + intercept).array
        # ln(1 + exp(y)), which is y itself once the 1 is lost to rounding
        softplus = (Scratch(y).apply(np.minimum, LOG_ROUNDING).apply(np.exp) + 1).apply(np.log).apply(np.maximum, y)
        constant = offset + np.log(steepness * np.sin(np.pi * k) / np.pi) + intercept / steepness
        return Scratch(y, owned=True) * (s.rise / steepness) - softplus + constant

    def score(self, x: Array, s: SlotValues) -> Array:
        steepness, intercept, *shapes = self._logit(s)
        return LOGIT_BETA.score(np.log(x) * steepness + intercept, *shapes)

    def quantile(self, z: Array, s: SlotValues) -> Array:
        steepness, intercept, *shapes = self._logit(s)
        return np.exp((LOGIT_BETA.quantile(z, *shapes) - intercept) / steepness)

    @numerical
    def draw(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> dict[str, Array]:
        """exp(y) is a ratio of gamma variates. Only what falls beyond a cut needs the far slower quantile."""
        if not all(np.all(condition(values)) for condition in self.conditions()):
            return super().draw(values, shape, rng)
        steepness, intercept, *shapes = self._logit(self._slot_values(values))
        # Gamma(k) = Gamma(k + 1) U^(1/k), whose log does not underflow at small k
        over, under = (np.log(rng.gamma(k + 1, size=shape)) - rng.exponential(size=shape) / k for k in shapes)
        mass, (low, high) = np.exp((over - under - intercept) / steepness), self._edges(values)
        if (cut := (mass < low) | (mass > high)).any():
            there = {name: np.broadcast_to(values[name], shape)[cut] for name in self.needs}
            mass[cut] = self.from_score(rng.standard_normal(cut.sum()), there)
        return {self.of[0]: mass}

    @staticmethod
    def _logit(s: SlotValues) -> tuple[Array, Array, Array, Array]:
        """The slope and intercept of y against ln M, then k and 1 − k."""
        steepness = s.rise + s.fall
        intercept = np.log(s.rise / s.fall) - steepness * np.log(s.peak)
        return steepness, intercept, (s.rise + 1) / steepness, (s.fall - 1) / steepness
