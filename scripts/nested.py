"""Nested sampling of a shared job's marginalised likelihood with nautilus, to an error of 0.1 in ln Z.

Usage: python scripts/nested.py JOB.yaml [SEED]
The likelihoods are vectorised: quadrature for toy2_noise, closed form for sculptor, and hiermc's own sums, which are
the fastest at hand, for black_holes. nautilus's error is 1/sqrt(n_eff).
"""

import json
import sys
from pathlib import Path

import numpy as np
from nautilus import Sampler
from ruamel.yaml import YAML

LIVE_POINTS = 300
"""Far fewer than its default of 2000, which would be slower."""


def normal(x, mean, sd):
    return np.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))


def toy2_noise(job, file):
    seen = np.loadtxt(file, delimiter=",", skiprows=1, usecols=0)[:, None]
    nodes, weights = np.polynomial.legendre.leggauss(48)

    def one(alpha, beta):
        low, high = np.maximum(seen - 7 * beta, 0.03), np.maximum(seen + 7 * beta, 0.2 + 3 * beta)
        u = low + (high - low) * (nodes + 1) / 2
        return np.log(2 * normal(1 / u, 0, alpha) / u**2 * normal(seen, u, beta) * (high - low) / 2 @ weights).sum()

    return lambda points: np.array([one(*point) for point in points])


def sculptor(job, file):
    seen, error = np.loadtxt(file, usecols=(6, 7)).T

    def many(points):
        share, mean, sd, field_mean, field_sd = points.T[..., None]
        members, field = normal(seen, mean, np.hypot(sd, error)), normal(seen, field_mean, np.hypot(field_sd, error))
        return np.log(share * members + (1 - share) * field).sum(1)

    return many


def black_holes(job, file):
    from hiermc.job import load_job
    from hiermc.model.monte_carlo import Focus

    model = load_job(job).model
    sums = model.focused(Focus(np.zeros((1, model.priors.size)), 0, 0)).sums

    def few(points):
        hypers = dict(zip(model.priors.names, points.T[..., None, None], strict=True))
        return sums.samples.log_total(hypers)[0] - sums.fraction.log_total(hypers)[0]

    return lambda points: np.concatenate([few(points[start : start + 8]) for start in range(0, len(points), 8)])


if __name__ == "__main__":
    job = Path(sys.argv[1])
    text = YAML(typ="safe").load(job)
    low, high = np.array(list(text["priors"].values()), float).T
    log_likelihood = globals()[job.stem](job, job.parent / text["sources"]["file"])
    sampler = Sampler(
        lambda unit: low + (high - low) * unit,
        lambda points: np.fmax(log_likelihood(points), -np.inf),
        n_dim=len(low),
        n_live=LIVE_POINTS,
        vectorized=True,
        seed=int(sys.argv[2]) if len(sys.argv) > 2 else 0,
    )
    with np.errstate(all="ignore"):
        sampler.run(n_eff=100)
    print(json.dumps({"ln_evidence": sampler.log_z, "error": sampler.n_eff**-0.5, "calls": int(sampler.n_like)}))
