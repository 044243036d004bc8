"""Nested sampling of a shared job's marginalised likelihood with nautilus, to an error of 0.1 in ln Z.

Usage: python scripts/nested.py JOB.yaml [--seed S] [--live N] [--networks N] [--timeout SECONDS]
The likelihoods are vectorised: quadrature for toy2_noise, closed form for sculptor, and hiermc's own sums, which are
the fastest at hand, for black_holes. nautilus's error is 1/sqrt(n_eff). Its own defaults are --live 2000 --networks 4.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from nautilus import Sampler
from ruamel.yaml import YAML

CHEAPEST = {"toy2_noise": (50, 0, False), "sculptor": (50, 0, False), "black_holes": (100, 1, True)}
"""Live points, neural networks and discard_exploration: the quickest that were found to give ln Z to 0.1.

With 30 live points the first two miss by more. With its exploration kept, the last comes out 0.1 to 0.2 low.
"""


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
    from hiermc.arrays import keep_freed_memory
    from hiermc.job import load_job
    from hiermc.model.monte_carlo import Focus

    keep_freed_memory()
    model = load_job(job).model
    sums = model.focused(Focus(np.zeros((1, model.priors.size)), 0, 0)).sums

    def few(points):
        hypers = dict(zip(model.priors.names, points.T[..., None, None], strict=True))
        return sums.samples.log_total(hypers)[0] - sums.fraction.log_total(hypers)[0]

    return lambda points: np.concatenate([few(points[start : start + 8]) for start in range(0, len(points), 8)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--live", type=int)
    parser.add_argument("--networks", type=int)
    parser.add_argument("--timeout", type=float, default=np.inf)
    given = parser.parse_args()
    if (job := given.job).stem not in CHEAPEST:
        parser.error(f"the job must be one of {', '.join(CHEAPEST)}")
    text, (live, networks, discard) = YAML(typ="safe").load(job), CHEAPEST[job.stem]
    low, high = np.array(list(text["priors"].values()), float).T
    log_likelihood = globals()[job.stem](job, job.parent / text["sources"]["file"])
    sampler = Sampler(
        lambda unit: low + (high - low) * unit,
        lambda points: np.fmax(log_likelihood(points), -np.inf),
        n_dim=len(low),
        n_live=given.live or live,
        n_networks=networks if given.networks is None else given.networks,
        n_batch=min((given.live or live) // 2, 100),
        vectorized=True,
        seed=given.seed,
    )
    with np.errstate(all="ignore"):
        finished = sampler.run(n_eff=100, f_live=0.1, timeout=given.timeout, discard_exploration=discard)
    figures = {"ln_evidence": sampler.log_z, "error": sampler.n_eff**-0.5} if finished else {}
    print(json.dumps(figures | {"calls": int(sampler.n_like), "finished": bool(finished)}))
