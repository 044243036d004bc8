"""Single binaries against plain emcee and plain integrals, in the physical parameters."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

import hiermc
from hiermc.catalogue import Catalogue
from hiermc.likelihoods.lisa.injection import unit_noise
from hiermc.lisa.mission import MISSIONS
from hiermc.lisa.response import Detector
from tests.likelihoods.lisa.plain import NAMES, Plain, log_population

LEVEL = 1.5
CASES = {
    "loud, face-on": ((0.008, 0.3, 6, 0.3, -0.03, 0.97, 0.7, 1.1), 100),
    "loud, edge-on": ((0.009, 0.35, 3, -0.8, 0.05, 0.05, 2.0, 4.0), 100),
    "faint, face-on": ((0.005, 0.2, 26, 0.2, 0.005, -0.98, 1.2, 0.3), 8),
    "faint, edge-on": ((0.0052, 0.21, 11, -0.1, -0.02, -0.1, 0.3, 5.5), 8),
}
"""True parameters, and roughly the SNR."""
COPIES, WALKERS, STEPS = 32, 256, 4500
each_case = pytest.mark.parametrize("case", CASES)


@cache
def catalogue():
    true = dict(zip(NAMES, np.array([true for true, _ in CASES.values()]).T, strict=True))
    return build(hiermc.Simulation(file=true, seed=3)).catalogue


def build(sources):
    population = [
        hiermc.Galaxy(
            of=["distance", "l", "b"], bulge_fraction=0.2, bulge_radius=0.7, disk_radius=2.6, disk_height=0.3
        ),
        hiermc.ChirpMass(of="chirp_mass", peak=0.25, rise=12, fall=5, max=1),
        hiermc.PowerLaw(of="frequency", slope="slope", min=0.004, max=0.02),
    ]
    return hiermc.Model(sources, hiermc.Lisa(noise_scale=LEVEL), population, {"slope": [-6, 0]})


@cache
def hiermc_distances():
    """(draw, copy, case). Copies of a row have the same data, and so are independent chains of one posterior."""
    rows = np.tile(np.arange(len(CASES)), COPIES)
    result = hiermc.run(build(Catalogue(catalogue().take(rows).columns)), ess=4000, workers=1)
    assert result.converged
    return result.source_draws("distance").reshape(-1, COPIES, len(CASES))


@cache
def reference(case):
    row, (true, snr) = list(CASES).index(case), CASES[case]
    assert catalogue().numbers("snr")[row] == pytest.approx(snr, rel=0.15)
    noise = unit_noise(Detector.tuned(MISSIONS["lisa"], np.array(true[:1])), catalogue().numbers("noise_seed")[[row]])
    plain = Plain(MISSIONS["lisa"], true, noise[0], LEVEL)
    return plain, plain.sample(WALKERS, STEPS)


def estimate(independent):
    return independent.mean(), stats.sem(independent)


def assert_agree(one, other, precision):
    """Within four Monte Carlo errors, which must themselves be below `precision`."""
    (a, a_error), (b, b_error) = estimate(one), estimate(other)
    print(f"{a:.4g} ± {a_error:.2g} against {b:.4g} ± {b_error:.2g}")  # pytest -rP shows these
    assert abs(a - b) < 4 * np.hypot(a_error, b_error) < 4 * precision


@each_case
def test_distance_matches_plain_emcee(case):
    ours, theirs = hiermc_distances()[..., list(CASES).index(case)], reference(case)[1][..., 2]
    assert_agree(ours.mean(0), theirs.mean(0), 0.03 * theirs.std())
    for level in (0.05, 0.5, 0.95):
        point = np.quantile(theirs, level)
        assert_agree((ours < point).mean(0), (theirs < point).mean(0), 0.03 * np.sqrt(level * (1 - level)))


@each_case
@np.errstate(all="ignore")
def test_weights_integrate_to_the_evidence(case):
    plain, chain = reference(case)
    observations = build(catalogue()).observations.take(np.array([list(CASES).index(case)]))
    proposal = stats.multivariate_t(np.zeros(8), df=6, seed=2)
    residuals = proposal.rvs(200_000)
    points, log_weight = observations.points(residuals.T[:, None, :, None], {})
    x = np.stack([points[name].ravel() for name in NAMES], 1)
    # The weights hold L over its typical value, which is exp(-1) for each complex datum.
    log_weight = log_weight.ravel() - plain.data.size
    ours = np.nan_to_num(np.exp(log_weight + log_population(x) - proposal.logpdf(residuals)))
    assert_agree(ours / ours.mean(), plain.integral(chain, 300_000) / ours.mean(), 0.02)

    usable = np.flatnonzero(ours)[:500]
    np.testing.assert_allclose(points["misfit"].ravel()[usable] / LEVEL**2, -plain.log_likelihood(x[usable]), atol=1e-5)
