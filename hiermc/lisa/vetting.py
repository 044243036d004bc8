"""What must hold of a spectrum and its listed binaries for each to have a likelihood of its own."""

from collections.abc import Callable

import numpy as np

from hiermc.arrays import Array
from hiermc.errors import InputError
from hiermc.lisa import fisher
from hiermc.lisa.binaries import Binaries
from hiermc.lisa.mission import Mission
from hiermc.lisa.projection import Residual, middle, span
from hiermc.lisa.response import DOPPLER, Detector
from hiermc.lisa.spectrum import Spectrum

Place = Callable[[int], str]
MARGIN_BINS = 128
"""Usable bins beyond the nodes' window on each side of a binary. The tails outside them hold 0.1% of the power."""
LEAST_SNR = 6
"""A climb through noise alone reaches about 4, and seldom 5.5."""
MOST_OVERLAP = 0.5
"""Holding a neighbour at its best fit understates an error by at most 1 - sqrt(1 - overlap²), which is 13%."""
SAME_BINARY = 0.99
"""The overlap at which two starts are refused before any fit, since the second would find no signal left."""
WRONG_UNITS, WRONG_LEVEL = 10, 1.5
"""Ratios of the data's noise power to the mission's, either way round, that are refused and remarked on."""
_RUN, _SAMPLE, _MOST_IN_WINDOW, _MOST_LISTED = 1024, 64, 32, 500


def check_band(spectrum: Spectrum, mission: Mission, binaries: Binaries, place: Place) -> None:
    margin = MARGIN_BINS + mission.window * mission.duration
    low, high = span(mission, binaries)
    low, high, bin_width = low - margin, high + margin, 1 / mission.duration
    if (outside := (low < max(spectrum.bins.start, 1)) | (high >= spectrum.bins.stop)).any():
        row = int(outside.argmax())
        held = (
            f"{spectrum.origin} holds {spectrum.bins.start * bin_width:.6g} to {spectrum.bins[-1] * bin_width:.6g} Hz"
        )
        needs = f"needs data from {low[row] * bin_width:.6g} to {high[row] * bin_width:.6g} Hz"
        raise InputError(f"{place(row)}: this binary {needs}, but {held}.", ("file",))
    if (nulled := spectrum.nulled(mission.arm_phase(np.linspace(low, high, 65) * bin_width)).any(0)).any():
        row = int(nulled.argmax())
        cause = f"{binaries.frequency[row]:g} Hz is too near a zero of TDI generation {spectrum.generation}"
        raise InputError(f"{place(row)}: {cause}, where the data keep no signal. Remove the row.", ("file",))


def check_not_quiet(spectrum: Spectrum, residual: Residual, binaries: Binaries, level: float) -> None:
    """Signals only add power, so this can be told before any fit."""
    power = _noise_power(residual, binaries) / level**2
    if not spectrum.noiseless and power.min() < 1 / WRONG_UNITS:
        cause = _power_found(spectrum, residual, power, int(power.argmin()))
        raise InputError(f"{cause} If it holds no noise, give it the attribute noiseless = 1.", ("data",))


def check_noise(spectrum: Spectrum, residual: Residual, binaries: Binaries, level: float) -> tuple[str, ...]:
    """Judge what the fits leave."""
    power = _noise_power(residual, binaries) / level**2
    mismatch = power if spectrum.noiseless else np.maximum(power, 1 / power)
    found = _power_found(spectrum, residual, power, int(mismatch.argmax()))
    if not mismatch.max() < WRONG_UNITS:
        raise InputError(found, ("data",))
    return (found,) if mismatch.max() > WRONG_LEVEL else ()


def _noise_power(residual: Residual, binaries: Binaries) -> Array:
    return residual.power(binaries.take(slice(None, None, len(binaries.l) // _SAMPLE + 1)))


def _power_found(spectrum: Spectrum, residual: Residual, power: Array, channel: int) -> str:
    return (
        f"Near the binaries, {residual.mission.channels[channel]} in {spectrum.origin} has {power[channel]:.2g} times "
        "the power of the mission's noise. Check the mission, the file's generation, and that its values are dt times "
        "the FFT of fractional frequency."
    )


def check_apart(mission: Mission, binaries: Binaries, limit: float, place: Place) -> None:
    """Refuse two binaries that share a window, if a change in one can mimic a change in the other."""
    centre = middle(mission, binaries) / mission.duration
    order = np.argsort(centre)
    worst, involved = (0.0, 0, 0), np.zeros(len(order), bool)
    for step in range(1, min(len(order), _MOST_IN_WINDOW)):
        pairs: Array = np.stack([order[:-step], order[step:]])
        pairs = pairs[:, centre[pairs[1]] - centre[pairs[0]] < mission.window]
        pairs = pairs[:, _stray(mission, binaries.take(pairs[0]), binaries.take(pairs[1])) < mission.window]
        for start in range(0, pairs.shape[1], _RUN):
            run = pairs[:, start : start + _RUN]
            overlap = _overlap(mission, binaries.take(run[0]), binaries.take(run[1]))
            involved[run[:, overlap > limit]] = True
            worst = max(worst, (overlap.max(), *np.sort(run[:, overlap.argmax()])))
    if involved.any():
        most, first, second = worst
        raise InputError(
            f"{place(first)} and {place(second)} overlap by {most:.0%} at {binaries.frequency[first]:.8g} Hz, so they "
            "cannot be fitted one at a time. If they are one binary, remove one row. Otherwise remove both."
            + _all_rows(np.flatnonzero(involved), 2),
            ("file",),
        )


def _all_rows(rows: Array, named: int) -> str:
    """So that a long table can be mended in one go."""
    listed = ", ".join(map(str, rows[:_MOST_LISTED] + 1)) + ", .." * (len(rows) > _MOST_LISTED)
    return f" This holds for {len(rows)} rows: {listed}." * (len(rows) > named)


def _stray(mission: Mission, one: Binaries, other: Binaries) -> Array:
    """The largest difference between two binaries' frequencies, as the detector receives them."""
    times = mission.nodes[0][:, None]
    drift = np.abs(other.frequency - one.frequency + (other.chirp_rate - one.chirp_rate) * times).max(0)
    return drift + one.frequency * DOPPLER * np.linalg.norm((other.direction - one.direction)[:2], axis=0)


def _overlap(mission: Mission, one: Binaries, other: Binaries) -> Array:
    """The cosine of the least angle between the spaces that the two binaries' derivatives span."""
    detector = Detector.tuned(mission, one.frequency)
    first, second = (np.linalg.qr(fisher.slopes(detector, each).mT).Q for each in (one, other))
    return np.linalg.svdvals(first.mT @ second)[:, 0]


def check_signal(snr: Array, place: Place) -> None:
    if (faint := np.flatnonzero(~(snr >= LEAST_SNR))).size:
        raise InputError(
            f"{place(faint[0])}: there is no signal near this start. The best fit has an SNR of {snr[faint[0]]:.1f}, "
            f"and noise alone can approach {LEAST_SNR}. Correct the row or remove it.{_all_rows(faint, 1)}",
            ("file",),
        )


def check_fits(
    detector: Detector, data: Array, fit: Binaries, unsettled: Array, level: float, place: Place
) -> tuple[str, ...]:
    signal = detector.signal(fit)
    check_signal(np.linalg.norm(signal, axis=(1, 2)) / level, place)
    if unsettled.any():
        cause = "the fit does not settle, so another signal must overlap it. Correct the row or remove it"
        raise InputError(f"{place(int(unsettled.argmax()))}: {cause}.", ("file",))
    # Noise alone gives 1, with an sd of 1/sqrt(the number of complex values).
    left = np.square(np.abs(data - signal)).mean((1, 2)) / (2 * level**2)
    excess = np.flatnonzero(left > 1 + 6 / np.sqrt(data[0].size))
    note = (
        f"{len(excess)} of the fits leave more power than noise does, the worst {left.max():.1f} times at "
        f"{place(int(left.argmax()))}. A start may be on a side peak, or a binary nearby may be missing from the table."
    )
    return (note,) * bool(len(excess))
