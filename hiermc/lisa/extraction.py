"""Each listed binary's best fit and its data on the nodes, from a spectrum that holds them all."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from hiermc.arrays import Array
from hiermc.lisa import vetting
from hiermc.lisa.binaries import Binaries
from hiermc.lisa.climb import climb, scan
from hiermc.lisa.mission import Mission
from hiermc.lisa.projection import Residual, middle
from hiermc.lisa.response import Detector
from hiermc.lisa.spectrum import Spectrum

SETTLED = 0.1
"""A fit stands once a new climb would change its signal by less than this SNR."""
MOST_ROUNDS = 40
NEIGHBOUR_BINS = 32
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
    vetting.check_apart(mission, start, vetting.SAME_BINARY, place)
    residual = Residual(spectrum, mission, start)
    vetting.check_not_quiet(spectrum, residual, start, level)
    found, everyone = np.array(start), np.arange(len(start.l))
    data = np.empty((len(everyone), len(mission.channels), len(mission.nodes[0])), complex)

    loudness = np.empty(len(everyone))
    for rows, detector, own in _runs(mission, start, everyone):
        loudness[rows] = detector.snr(scan(detector, residual.project(detector, own), own))
    if np.isnan(loudness).any():  # data of zeros, which give no orientation to climb from
        vetting.check_signal(np.where(np.isnan(loudness), 0, np.inf), place)
    tiers = list(_tiers(mission, start, loudness))
    for tier in tiers:
        for rows, detector, own in _runs(mission, start, tier):
            seen = residual.project(detector, own)
            found[:, rows] = fit = climb(detector, seen, scan(detector, seen, own), own)
            residual.add(fit, -1)

    active = np.ones(len(everyone), bool)
    for _ in range(MOST_ROUNDS):
        moved = np.zeros(len(everyone), bool)
        for tier in tiers:
            for rows, detector, old in _runs(mission, Binaries(*found), tier[active[tier]]):
                signal = detector.signal(old)
                data[rows] = signal + residual.project(detector, old)
                new = climb(detector, data[rows], old, start.take(rows))
                moved[rows] = changed = np.linalg.norm(detector.signal(new) - signal, axis=(1, 2)) > SETTLED * level
                if changed.any():
                    residual.add(old.take(changed), +1)
                    residual.add(new.take(changed), -1)
                    found[:, rows[changed]] = new.take(changed)
        if active.all() and not moved.any():
            break
        # Those still moving settle among themselves, and then all are projected again.
        active = moved if moved.any() else ~moved
    fit = Binaries(*found)
    detector = Detector.tuned(mission, fit.frequency)
    notes = vetting.check_noise(spectrum, residual, start, level)
    vetting.check_apart(mission, fit, vetting.MOST_OVERLAP, place)
    notes += vetting.check_fits(detector, data, fit, moved, level, place)
    return Extracted(detector, data, fit, notes)


def _tiers(mission: Mission, binaries: Binaries, loudness: Array) -> Iterator[Array]:
    """Rows to fit together. Each follows its louder neighbours, so that it is not drawn to their signals."""
    octave, bins = np.floor(np.log2(loudness)), middle(mission, binaries)
    for each in np.unique(octave)[::-1]:
        rows = np.flatnonzero(octave == each)
        rows = rows[np.argsort(bins[rows])]
        group = np.cumsum(np.diff(bins[rows], prepend=0) > NEIGHBOUR_BINS)
        rows, rank = rows[np.lexsort((-loudness[rows], group))], np.arange(len(rows)) - np.searchsorted(group, group)
        yield from (rows[rank == turn] for turn in range(rank.max() + 1))


def _runs(mission: Mission, binaries: Binaries, rows: Array) -> Iterator[tuple[Array, Detector, Binaries]]:
    for start in range(0, len(rows), _RUN):
        run = rows[start : start + _RUN]
        yield run, Detector.tuned(mission, binaries.frequency[run]), binaries.take(run)
