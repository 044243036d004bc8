"""Each listed binary's best fit and its data on the nodes, from a spectrum that holds them all."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from hiermc.arrays import Array
from hiermc.lisa import vetting
from hiermc.lisa.binaries import Binaries
from hiermc.lisa.climb import climb, scan
from hiermc.lisa.mission import Mission
from hiermc.lisa.projection import Residual
from hiermc.lisa.response import Detector
from hiermc.lisa.spectrum import Spectrum

SETTLED = 0.1
"""A fit stands once a new climb would change its signal by less than this SNR."""
MOST_ROUNDS = 16
_RUN = 256


class Extracted(NamedTuple):
    detector: Detector
    data: Array
    """Whitened, with every other binary's fit subtracted."""
    fit: Binaries
    notes: tuple[str, ...]


def extract(
    spectrum: Spectrum, mission: Mission, start: Binaries, level: float, place: Callable[[int], str]
) -> Extracted:
    """`level` multiplies the noise's amplitude, and `place` names a row of the starts in a message.

    A binary's data are its fit at the nodes plus the projection of what all the fits leave. So neither the cut in bins
    nor the interpolation between nodes touches the signal itself, however loud it is.
    """
    vetting.check_band(spectrum, mission, start, place)
    residual = Residual(spectrum, mission, start)
    vetting.check_not_quiet(spectrum, residual, start, level)
    found, everyone = np.array(start), np.arange(len(start.l))
    data = np.empty((len(everyone), len(mission.channels), len(mission.nodes[0])), complex)

    loudness = np.empty(len(everyone))
    for rows, detector, own in _runs(mission, start, everyone):
        loudness[rows] = detector.snr(scan(detector, residual.project(detector, own), own))
    # The loudest go first, so that their tails do not mislead a faint neighbour.
    octave = np.floor(np.log2(loudness))
    tiers = [np.flatnonzero(octave == each) for each in np.unique(octave)[::-1]]
    for tier in tiers:
        for rows, detector, own in _runs(mission, start, tier):
            seen = residual.project(detector, own)
            found[:, rows] = fit = climb(detector, seen, scan(detector, seen, own), own)
            residual.add(fit, -1)

    for _ in range(MOST_ROUNDS):
        vetting.check_apart(mission, Binaries(*found), place)
        moved = np.zeros(len(everyone), bool)
        for tier in tiers:
            for rows, detector, old in _runs(mission, Binaries(*found), tier):
                signal = detector.signal(old)
                data[rows] = signal + residual.project(detector, old)
                new = climb(detector, data[rows], old, start.take(rows))
                moved[rows] = changed = np.linalg.norm(detector.signal(new) - signal, axis=(1, 2)) > SETTLED * level
                if changed.any():
                    residual.add(old.take(changed), +1)
                    residual.add(new.take(changed), -1)
                    found[:, rows[changed]] = new.take(changed)
        if not moved.any():
            break
    fit = Binaries(*found)
    detector = Detector.tuned(mission, fit.frequency)
    notes = vetting.check_noise(spectrum, residual, start, level) + vetting.check_fits(
        detector, data, fit, moved, level, place
    )
    return Extracted(detector, data, fit, notes)


def _runs(mission: Mission, binaries: Binaries, rows: Array) -> Iterator[tuple[Array, Detector, Binaries]]:
    for run in np.split(rows, range(_RUN, len(rows), _RUN)):
        yield run, Detector.tuned(mission, binaries.frequency[run]), binaries.take(run)
