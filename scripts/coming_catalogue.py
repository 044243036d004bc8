"""Simulate a catalogue of black holes of the size that is coming, and write it with its job into a folder.

Usage: python scripts/coming_catalogue.py FOLDER
Errors are Gaussian in ln m1, q and ln z, and a mock SNR of the measured values decides detection.
"""

import json
import sys
from pathlib import Path

import h5py
import numpy as np
from scipy.special import ndtr, ndtri

import hiermc

EVENTS, SAMPLES, FOUND, BATCH = 300, 10_000, 1_000_000, 500_000
NAMES, ERRORS = ("mass_1", "mass_ratio", "redshift"), np.array([[0.12], [0.2], [0.25]])
MASSES = {"alpha": 3.4, "beta": 1.1, "mmin": 5, "mmax": 87, "lam": 0.04, "mpp": 34, "sigpp": 3.6, "delta_m": 4.8}
RANGES = [-4, 12], [-2, 7], [2, 10], [30, 100], [0, 1], [20, 50], [1, 10], [0, 10], [-6, 10]
LAMB, FARTHEST = 2.9, 1.9


def measure(true: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The measured ln m1, q and ln z, and which are detected."""
    seen = rng.normal([np.log(true[0]), true[1], np.log(true[2])], ERRORS)
    mass, ratio, z = np.exp(seen[0]), seen[1].clip(0.05, 1), np.exp(seen[2])
    chirp_mass = (1 + z) * mass * ratio**0.6 / (1 + ratio) ** 0.2
    return seen, (chirp_mass / 25) ** (5 / 6) > 1.2 * z * (1 + z / 2)


def events(rng: np.random.Generator) -> dict[str, np.ndarray]:
    models = hiermc.PowerLawPeak(NAMES[:2], **MASSES), hiermc.RedshiftPowerLaw(NAMES[2], lamb=LAMB, max=FARTHEST)
    seen, detected = measure(np.array([x for model in models for x in model.draw({}, (BATCH,), rng).values()]), rng)
    seen = np.repeat(seen[:, detected][:, :EVENTS], SAMPLES, 1)
    mass, z = np.exp(rng.normal(seen[::2], ERRORS[::2]))
    ratio = seen[1] + ERRORS[1] * ndtri(rng.uniform(*ndtr((np.array([[0], [1]]) - seen[1]) / ERRORS[1])))
    source = np.repeat(np.arange(EVENTS), SAMPLES)
    return dict(zip(NAMES, (mass, ratio, z), strict=True)) | {"source": source, "prior": 1 / (mass * z)}


def injections(rng: np.random.Generator) -> tuple[dict[str, np.ndarray], int]:
    """Drawn from p(m1) ∝ 1/m1 on 2 to 100, p(q) ∝ q and p(z) ∝ z. Also the number that it took."""
    found, count, generated = [], 0, 0
    while count < FOUND:
        uniform = rng.random((3, BATCH))
        true = np.array([2 * 50 ** uniform[0], uniform[1] ** 0.5, FARTHEST * uniform[2] ** 0.5])
        kept = np.flatnonzero(measure(true, rng)[1])[: FOUND - count]
        found.append(true[:, kept])
        count += len(kept)
        generated += BATCH if count < FOUND else int(kept[-1]) + 1
    mass, ratio, z = table = np.concatenate(found, 1)
    density = 4 * ratio * z / (mass * np.log(50) * FARTHEST**2)
    return dict(zip(NAMES, table, strict=True)) | {"density": density}, generated


def write(folder: Path) -> None:
    rng = np.random.default_rng(0)
    found, generated = injections(rng)
    for name, table in (("events", events(rng)), ("injections", found)):
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file.update(table)
    job = {
        "sources": {"likelihood": "samples", "file": "events.h5", "sample_prior": "prior"},
        "selection": {"injections": "injections.h5", "draw_density": "density", "generated": generated, "years": 1},
        "population": [
            {"model": "power_law_peak", "of": NAMES[:2]} | {name: name for name in MASSES},
            {"model": "redshift_power_law", "of": NAMES[2], "lamb": "lamb", "max": FARTHEST},
        ],
        "priors": dict(zip([*MASSES, "lamb"], RANGES, strict=True)),
        "truth": MASSES | {"lamb": LAMB},
    }
    (folder / "coming.yaml").write_text(json.dumps(job, indent=2))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
