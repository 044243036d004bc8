"""Detection by the observed SNR: the part of the data that the best-fitting template explains.

To first order about the truth that template lies in the span of the signal's eight derivatives, so the square of the
observed SNR is non-central chi-square, with eight degrees of freedom about the square of the true one.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chndtr

from hiermc.arrays import Array, Values
from hiermc.catalogue import Catalogue
from hiermc.likelihoods.base import Chances, Detection, Observations
from hiermc.likelihoods.lisa.following import FollowingObservations
from hiermc.lisa.binaries import Binaries, isotropic
from hiermc.lisa.mission import Mission
from hiermc.lisa.response import Detector, packed
from hiermc.slots import Slot

RUN = 4096


class MinSnr(Detection):
    def __init__(self, least: float, mission: Mission, noise_scale: Slot) -> None:
        self.least, self.mission, self.noise_scale, self.needs = least, mission, noise_scale, noise_scale.names

    def tests(self, catalogue: Catalogue) -> dict[str, Array]:
        """A table of starting values has no such column, and is taken on trust."""
        return (
            {"observed_snr": catalogue.numbers("observed_snr") >= self.least} if catalogue.find("observed_snr") else {}
        )

    def informed(self, observations: Observations) -> Observations:
        return (
            replace(observations, least_snr=self.least)
            if isinstance(observations, FollowingObservations)
            else observations
        )

    def chances(self, points: Values, rng: np.random.Generator) -> Chances:
        binaries = Binaries.named({**points, **isotropic(len(points["distance"]), rng)})
        detector, snr = Detector.tuned(self.mission, binaries.frequency), []
        silence = packed(np.zeros((RUN, len(self.mission.channels), len(self.mission.nodes[0])), complex))
        for start in range(0, len(binaries.frequency), RUN):
            part = binaries.take(run := slice(start, start + RUN))
            products = detector.take(run).products(part.frequency, part.chirp_rate, part.direction, silence)
            snr.append(np.sqrt(-2 * products.gain(part.polarisations)))
        grid = np.linspace(max(self.least - 12, 0), self.least + 7, 1000)
        table, true_snr = 1 - chndtr(self.least**2, 8, grid**2), np.nan_to_num(np.concatenate(snr))[None]
        return lambda hypers: np.interp(true_snr / self.noise_scale(hypers), grid, table)
