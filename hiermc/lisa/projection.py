"""A spectrum less the binaries fitted so far, and its projection on each binary's nodes.

Sampling data at the nodes would fold broadband noise in. So they are integrated against the nodes' Lagrange
polynomials, once the binary's own fast phase has been taken out.
"""

from collections.abc import Iterator

import numpy as np
from numpy.polynomial import legendre
from scipy import fft

from hiermc.arrays import Array
from hiermc.lisa.binaries import Binaries
from hiermc.lisa.mission import Mission
from hiermc.lisa.response import DOPPLER, Detector
from hiermc.lisa.spectrum import Spectrum

LEAST_BINS = 4096
"""The ends of the data give a signal tails in 1/frequency, and this many bins hold all but 1e-4 of its power."""
BINS_PER_SNR, MOST_BINS_FOR_SNR = 16, 1 << 16
"""A binary's tail beyond the bins that are subtracted then moves another's fit by SNR/(8π SNR) = 0.04 sd at most."""
_BATCH_BINS, _BLOCK_TIMES = 1 << 18, 4096


def span(mission: Mission, binaries: Binaries) -> tuple[Array, Array]:
    """The lowest and highest bin that each binary's frequency can visit, Doppler shift included."""
    gained = binaries.chirp_rate * mission.duration
    last = binaries.frequency + gained + 11 / 6 * gained**2 / binaries.frequency
    return binaries.frequency * (1 - DOPPLER) * mission.duration, last * (1 + DOPPLER) * mission.duration


def middle(mission: Mission, binaries: Binaries) -> Array:
    """The bin in the middle of each span."""
    return np.rint(np.mean(span(mission, binaries), 0)).astype(int)


class Residual:
    """The band around some binaries, in strain."""

    def __init__(self, spectrum: Spectrum, mission: Mission, binaries: Binaries) -> None:
        self.mission = mission
        low, high = span(mission, binaries)
        margin = self._widths(binaries, 0) // 2
        first, stop = max(int((low - margin).min()), spectrum.bins.start, 1), int((high + margin).max())
        self.bins = range(first, min(stop, spectrum.bins.stop))
        phase = mission.arm_phase(np.arange(first, self.bins.stop) / mission.duration)
        self.usable = ~spectrum.nulled(phase)
        self.strain = spectrum.read(mission.channels, self.bins)
        self.strain /= np.where(self.usable, spectrum.factor(phase), 1)

    def add(self, binaries: Binaries, sign: int) -> None:
        """Add these binaries' signals, or subtract them."""
        snr = Detector.tuned(self.mission, binaries.frequency).snr(binaries)
        least = np.fmin(BINS_PER_SNR * snr, MOST_BINS_FOR_SNR)
        for rows, dense, places, inside in self._batches(binaries, least):
            width = places.shape[1]
            spectra = fft.fft(dense.signal(binaries.take(rows)), overwrite_x=True)[..., :width]
            spectra *= _half_step(width).conj() * (sign * self.mission.duration / (4 * width))
            for channel, strain in enumerate(self.strain):
                np.add.at(strain, places[inside], spectra[:, channel][inside])

    def project(self, detector: Detector, binaries: Binaries) -> Array:
        """Whitened data, (source, channel, node), which are valid for templates near these binaries."""
        x, weights = legendre.leggauss(len(self.mission.nodes[0]))
        degree = len(x) - 1
        moments = np.zeros((len(binaries.l), len(self.strain), len(x)), complex)
        for rows, dense, places, inside in self._batches(binaries, 0):
            times, width = dense.orbit[0], places.shape[1]
            spectra = self.strain[:, places].swapaxes(0, 1) * (inside * _half_step(width))[:, None]
            slow = fft.ifft(spectra, 2 * width) * dense.carrier(binaries.take(rows)).conj()[:, None]
            for start in range(0, len(times), _BLOCK_TIMES):
                block = slice(start, start + _BLOCK_TIMES)
                polynomials = legendre.legvander(self.mission.unstretched(times[block]), degree)
                moments[rows] += 2 * np.tensordot(slow[..., block], polynomials, 1)
        lagrange = weights[:, None] * legendre.legvander(x, degree) * (np.arange(len(x)) + 0.5)
        whiten = (self.mission.psd(detector.reference).T[..., None] * self.mission.nodes[1]) ** -0.5
        return moments @ lagrange.T * detector.carrier(binaries)[:, None] * whiten

    def power(self, binaries: Binaries) -> Array:
        """Each channel's median power around these binaries, over that of the mission's noise."""
        near = np.zeros(len(self.bins), bool)
        for _, _, places, inside in self._batches(binaries, 0):
            near[places[inside]] = True
        duration = self.mission.duration
        expected = self.mission.psd((np.flatnonzero(near) + self.bins.start) / duration) * duration / 2 * np.log(2)
        return np.median(np.square(np.abs(self.strain[:, near])) / expected, 1)

    def _widths(self, binaries: Binaries, least: Array | float) -> Array:
        low, high = span(self.mission, binaries)
        needed = np.maximum(
            high - low + 8 * len(self.mission.nodes[0]) + LEAST_BINS // 2, np.maximum(least, LEAST_BINS)
        )
        return 2 ** np.ceil(np.log2(needed)).astype(int)

    def _batches(self, binaries: Binaries, least: Array | float) -> Iterator[tuple[Array, Detector, Array, Array]]:
        """Rows of equal bandwidth, their detector on even times, their bins' places in the band, and which are used."""
        widths, centre = self._widths(binaries, least), middle(self.mission, binaries)
        for width in np.unique(widths):
            alike, size = np.flatnonzero(widths == width), max(1, _BATCH_BINS // width)
            bins = centre - width // 2
            times = (np.arange(2 * width) + 0.5) * self.mission.duration / (2 * width)
            dense = Detector.in_strain(self.mission, bins / self.mission.duration, times)
            for rows in np.split(alike, range(size, len(alike), size)):
                own = bins[rows, None] + np.arange(width)
                places = np.clip(own - self.bins.start, 0, len(self.bins) - 1)
                # Far below a binary's frequency the noise is steep, and would leak in through the tails.
                inside = (places == own - self.bins.start) & self.usable[places] & (2 * own > centre[rows, None])
                yield rows, dense.take(rows), places, inside


def _half_step(width: int) -> Array:
    """Shifts an FFT of twice this length from the starts of its time steps to their midpoints."""
    return np.exp(0.5j * np.pi * np.arange(width) / width)
