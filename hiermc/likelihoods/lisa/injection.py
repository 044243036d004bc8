"""Simulated data of given binaries, and the Fisher measurement that the same noise makes of them."""

from itertools import combinations

import numpy as np

from hiermc.arrays import Array, stream
from hiermc.lisa import fisher
from hiermc.lisa.binaries import Binaries
from hiermc.lisa.response import Detector

MEASURED = ("inverse_distance", "l", "b", "chirp_mass", "frequency")
NO_NOISE = -1
SEED_RUN = 1024
"""A source's noise is row `seed % SEED_RUN` of the stream `seed // SEED_RUN`, so a catalogue's row fixes its data."""


def noise_seeds(count: int, rng: np.random.Generator) -> Array:
    return rng.integers(1 << 38) * SEED_RUN + np.arange(count)


def unit_noise(detector: Detector, seeds: Array) -> tuple[Array, Array]:
    """Whitened noise, (source, channel, node), and a normal draw for the prior of each parameter."""
    shape = detector.mixes.shape[1], detector.orbit.shape[1]
    size = 2 * shape[0] * shape[1]
    normals = np.zeros((len(seeds), size + 8))
    streams, rows = np.divmod(seeds.astype(np.int64), SEED_RUN)
    for number in np.unique(streams[seeds != NO_NOISE]):
        own = streams == number
        normals[own] = stream(int(number)).standard_normal((rows[own].max() + 1, size + 8))[rows[own]]
    return normals[:, :size].copy().view(complex).reshape(-1, *shape), normals[:, size:]


def measure(detector: Detector, binaries: Binaries, seeds: Array, level: Array) -> dict[str, Array]:
    """Catalogue columns. The measurement is the truth plus a draw from Normal(0, Σ), made from the data's own noise."""
    noise, prior_noise = unit_noise(detector, seeds)
    slopes = fisher.slopes(detector, binaries) / level[:, None, None]
    information, noise = slopes @ slopes.mT, fisher.as_real(noise)
    covariance = fisher.covariance(information)
    score = np.einsum("npk,nk->np", slopes, noise) + fisher.ORIENTATION_PRIOR**0.5 * prior_noise
    seen = Binaries(*(np.array(binaries) + np.einsum("npq,nq->pn", covariance, score)))
    signal = slopes[:, 2] * binaries.inverse_distance[:, None]  # it is linear in 1/d
    explained = np.einsum("nkp,nk->np", np.linalg.qr(slopes.mT).Q, signal + noise)
    # How the error in ln A, where A ∝ M^(5/3)/d, would fall if the binary were louder.
    log_amplitude = np.pad(np.array([5 / 3 / binaries.chirp_mass, 1 / binaries.inverse_distance]).T, ((0, 0), (1, 5)))
    fainter, louder = (
        np.einsum("np,npq,nq->n", log_amplitude, fisher.covariance(information * gain**2), log_amplitude)
        for gain in (1 / 1.2, 1.2)
    )
    return fisher_columns(seen, covariance) | {
        "snr": np.linalg.norm(signal, axis=1),
        "observed_snr": np.linalg.norm(explained, axis=1),
        "amplitude_slope": np.log(fainter / louder) / (4 * np.log(1.2)),
    }


def fisher_columns(seen: Binaries, covariance: Array) -> dict[str, Array]:
    """Values, errors and correlations, named as the Gaussian likelihood reads them."""
    place = {name: Binaries._fields.index(name) for name in MEASURED}
    errors = {name: np.sqrt(covariance[:, i, i]) for name, i in place.items()}
    columns: dict[str, Array] = {}
    for name in MEASURED:
        columns |= {name: getattr(seen, name), f"{name}_error": errors[name]}
    for a, b in combinations(MEASURED, 2):
        columns[f"{a}_{b}_corr"] = covariance[:, place[a], place[b]] / (errors[a] * errors[b])
    return columns
