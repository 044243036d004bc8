"""Test the calibration of posterior samples with found injections: the truth's posterior rank must be uniform.

Each realisation draws its truth from the prior, and then its own sources, samples and injections.
Exits with 1 if the fit with the selection fails, the fit without it passes, or a run does not converge.
"""

import argparse
import sys

import numpy as np
from scipy.stats import kstest, norm

import hiermc

SOURCES, SAMPLES, GENERATED = 40, 600, 40_000
CENTRES, WIDTH, ERROR, THRESHOLD = [-1.0, 2.0], 1.0, 0.7, 0.5
SAMPLE_PRIOR, INJECTED = norm(2, 2.5), norm(1, 1.5)
FALSE_ALARM = 0.01


def detected(true: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The true and measured values of those whose measurement passes the threshold."""
    seen = rng.normal(true, ERROR)
    return true[seen > THRESHOLD], seen[seen > THRESHOLD]


def rank(number: int, corrected: bool) -> tuple[float, bool]:
    """The posterior probability below the truth, and whether the run converged."""
    rng = np.random.default_rng(number)
    centre = rng.uniform(*CENTRES)
    seen = detected(rng.normal(centre, WIDTH, 100 * SOURCES), rng)[1][:SOURCES]
    variance = 1 / (ERROR**-2 + 1 / SAMPLE_PRIOR.var())
    means = variance * (seen / ERROR**2 + SAMPLE_PRIOR.mean() / SAMPLE_PRIOR.var())
    x = rng.normal(np.repeat(means, SAMPLES), variance**0.5)
    samples = {"source": np.repeat(np.arange(SOURCES), SAMPLES), "x": x, "prior": SAMPLE_PRIOR.pdf(x)}
    found = detected(INJECTED.rvs(GENERATED, rng), rng)[0]
    injections = hiermc.Injections({"x": found, "density": INJECTED.pdf(found)}, "density", GENERATED)
    selection = hiermc.Selection(injections=injections) if corrected else None
    population = hiermc.Normal("x", mean="centre", sd=WIDTH)
    model = hiermc.Model(samples, hiermc.Samples("prior"), population, {"centre": CENTRES}, selection=selection)
    result = hiermc.run(model, ess=200, seed=number, workers=1)
    for problem in result.summary()["problems"]:
        print(f"Realisation {number}: {problem}", flush=True)
    return float(np.mean(result["centre"] < centre)), result.converged


def as_it_should_be(realisations: int, corrected: bool) -> bool:
    ranks, converged = np.transpose([rank(number, corrected) for number in range(realisations)])
    p, covered = kstest(ranks, "uniform").pvalue, [np.mean(np.abs(ranks - 0.5) < share / 2) for share in (0.68, 0.9)]
    print(
        f"{'With' if corrected else 'Without'} the selection: {converged.sum():.0f} of {realisations} runs converged. "
        f"68% and 90% intervals cover {covered[0]:.3f} and {covered[1]:.3f}. "
        f"The PP test {'passes' if p >= FALSE_ALARM else 'fails'}, with p = {p:.2g}.",
        flush=True,
    )
    return bool(converged.all() and (p >= FALSE_ALARM) == corrected)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--realisations", type=int, default=200, help="with the selection; a tenth are fitted without")
    count = parser.parse_args().realisations
    verdicts = as_it_should_be(count, True), as_it_should_be(max(count // 10, 10), False)
    sys.exit(not all(verdicts))
