"""Data files for tests, and jobs that read them."""

import h5py
import numpy as np

from hiermc.job import load_job
from hiermc.lisa.projection import span
from hiermc.lisa.response import Detector

POPULATION = [
    {"model": "uniform", "of": "distance", "min": 0.01, "max": "far"},
    {"model": "uniform", "of": "l", "min": -7, "max": 7},
    {"model": "uniform", "of": "b", "min": -1.5708, "max": 1.5708},
    {"model": "uniform", "of": "chirp_mass", "min": 0.05, "max": 1.5},
    {"model": "uniform", "of": "frequency", "min": 1e-4, "max": 0.1},
]


def strain_spectrum(mission, true, pad=4096):
    """Bins, and the binaries' signals there, from a finely sampled envelope."""
    low, high = span(mission, true)
    bins = np.arange(max(int(low.min()) - pad, 1), int(high.max()) + pad)
    count = 1 << int(np.ceil(np.log2(4 * len(bins))))
    times = (np.arange(count) + 0.5) / count * mission.duration
    envelope = Detector.in_strain(mission, np.full(len(low), bins[0] / mission.duration), times).signal(true).sum(0)
    midpoints = np.exp(-1j * np.pi * (bins - bins[0]) / count)
    return bins, np.fft.fft(envelope)[:, : len(bins)] * midpoints * mission.duration / (2 * count)


def strain_noise(mission, bins, seed):
    normals = np.random.default_rng(seed).standard_normal((len(mission.channels), 2 * len(bins))).view(complex)
    return normals * np.sqrt(mission.psd(bins / mission.duration) * mission.duration / 4)


def tdi_factor(mission, bins, generation):
    """K = 2iw (1 - exp(-2iw)) = -4w sin(w) exp(-iw), and 1 - exp(-4iw) more for the second generation."""
    w = mission.arm_phase(bins / mission.duration)
    return [1, -4 * w * np.sin(w) * np.exp(-1j * w), -8j * w * np.sin(w) * np.sin(2 * w) * np.exp(-3j * w)][generation]


def write_tdi(path, frequency, channels, **attributes):
    with h5py.File(path, "w") as file:
        file.update({"frequency": frequency, **channels})
        file.attrs.update(attributes)
    return path


def record(folder, mission, true, seed=0, generation=1, gain=1, pad=4096):
    """Write tdi.h5, without noise if there is no seed. Returns the bins and the strain."""
    bins, strain = strain_spectrum(mission, true, pad)
    strain = strain if seed is None else strain + strain_noise(mission, bins, seed)
    channels = dict(zip(mission.channels, gain * strain * tdi_factor(mission, bins, generation), strict=True))
    write_tdi(folder / "tdi.h5", bins / mission.duration, channels, generation=generation, noiseless=seed is None)
    return bins, strain


def job(folder, start, **sources):
    columns = ("frequency", "chirp_mass", "l", "b")
    rows = np.array([getattr(start, name) for name in columns]).T
    np.savetxt(folder / "starts.csv", rows, delimiter=",", header=",".join(columns), comments="")
    sources = {"likelihood": "lisa", "data": folder / "tdi.h5", "file": folder / "starts.csv"} | sources
    return {"sources": sources, "population": POPULATION, "priors": {"far": [50, 100]}}


def observed(folder, start, **sources):
    return load_job(job(folder, start, **sources)).model.observations
