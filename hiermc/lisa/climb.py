"""From a start to the peak of the F statistic, for many binaries at once."""

import numpy as np

from hiermc.arrays import Array
from hiermc.lisa import fisher
from hiermc.lisa.binaries import Binaries, chirp_mass, sky_frame
from hiermc.lisa.response import Detector, packed

SCAN_FREQUENCY, SCAN_DRIFT = np.arange(-4, 4.1, 0.25), np.arange(-8, 8.1)
"""Trial changes of the mid-mission frequency, and of its drift over the mission, in bins."""
ON_PEAK = 0.6
MASS_PULL = 0.25
"""The sd of ln(chirp mass) about its start. It holds a binary whose chirp the data do not measure."""
SKY_DAMPING = 0.2
"""In radians. It shortens a step in direction, and does not move the peak."""
_FRACTIONS = np.array([0, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 1, 2])[:, None]
_MOST_STEPS, _NO_GAIN = 30, 1e-4


def scan(detector: Detector, data: Array, start: Binaries) -> Binaries:
    """The best of a grid in frequency and chirp around each start, since the peak is only a bin wide."""
    duration = detector.mission.duration
    shift, drift = (axis.reshape(-1, 1) / duration for axis in np.meshgrid(SCAN_FREQUENCY, SCAN_DRIFT))
    rate = np.maximum(start.chirp_rate + drift / duration, start.chirp_rate / 4)
    frequency = start.frequency + shift - (rate - start.chirp_rate) * duration / 2
    trials = start._replace(frequency=frequency, chirp_mass=chirp_mass(frequency, rate))
    best, heights = _best(detector, packed(data), trials, start)
    unmoved, height = _best(detector, packed(data), Binaries(*np.array(start)[:, None]), start)
    # A start that is on a peak stays there, though a neighbour's may be a little higher.
    return Binaries(*np.where(height[0] > ON_PEAK * heights.max(0), unmoved, best))


def climb(detector: Detector, data: Array, fit: Binaries, start: Binaries) -> Binaries:
    """Gauss-Newton steps from `fit`, with the amplitudes solved for at each trial length."""
    found, rows = np.array(fit), np.arange(len(data))
    for _ in range(_MOST_STEPS):
        own, seen, here, origin = detector.take(rows), data[rows], Binaries(*found[:, rows]), start.take(rows)
        step = _FRACTIONS * _newton_step(own, seen, here, origin)[:, None]
        towards, along_l, along_b = sky_frame(here.l, here.b)[:, :, None]
        trials = here._replace(
            frequency=here.frequency + step[0],
            chirp_mass=here.chirp_mass * np.maximum(1 + 5 / 3 * step[1] / here.chirp_mass, 0.1) ** 0.6,
        ).facing(towards + step[3] * np.cos(here.b) * along_l + step[4] * along_b)
        best, heights = _best(own, packed(seen), trials, origin)
        found[:, rows] = best
        if not len(rows := rows[heights.max(0) - heights[0] > _NO_GAIN]):
            break
    return Binaries(*found)


def _newton_step(detector: Detector, data: Array, here: Binaries, start: Binaries) -> Array:
    information, score = fisher.linearised(detector, data, here)
    prior = np.tile(fisher.ORIENTATION_PRIOR, (len(data), 1))
    prior[:, 1] = (MASS_PULL * here.chirp_mass) ** -2
    prior[:, 3:5] = np.stack([np.cos(here.b) ** 2, np.ones(len(data))], 1) / SKY_DAMPING**2
    # The priors must survive rounding beside the information, however loud the data are.
    prior += 1e-12 * np.diagonal(information, axis1=1, axis2=2)
    score[:, 1] -= np.log(here.chirp_mass / start.chirp_mass) / (MASS_PULL**2 * here.chirp_mass)
    return np.einsum("npq,nq->pn", fisher.covariance(information, prior), score)


def _best(detector: Detector, data: Array, trials: Binaries, start: Binaries) -> tuple[Binaries, Array]:
    """The highest of each source's trials, (trial, source), with its best amplitudes; and every trial's height."""
    trials = Binaries(*np.broadcast_arrays(*trials))
    linear = detector.products(trials.frequency, trials.chirp_rate, trials.direction, data)
    polarisations = linear.best_polarisations
    heights = linear.gain(polarisations) - np.square(np.log(trials.chirp_mass / start.chirp_mass) / MASS_PULL) / 2
    highest = heights.argmax(0), np.arange(len(data))
    return Binaries(*(column[highest] for column in trials)).polarised(polarisations[:, *highest]), heights
