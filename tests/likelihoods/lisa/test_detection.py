"""The observed SNR, the detected fraction, and the Fisher covariance that follows the truth."""

import numpy as np
import pytest
from scipy import stats

from hiermc import ChirpMass, Galaxy, Lisa, Model, PowerLaw, Selection, Simulation
from hiermc.likelihoods.lisa.injection import MEASURED, NO_NOISE, measure
from hiermc.lisa.binaries import Binaries
from hiermc.lisa.response import Detector
from hiermc.model.monte_carlo import Focus

POPULATION = [
    Galaxy(of=["distance", "l", "b"], bulge_fraction=0.25, bulge_radius=0.5, disk_radius="Rd", disk_height=0.2),
    ChirpMass(of="chirp_mass", peak=0.2, rise=12, fall=5, max=1.2),
    PowerLaw(of="frequency", slope=-11 / 3, min=0.004, max=0.02),
]


def galaxy(likelihood, selection=None, **how):
    return Model(Simulation(seed=4, **how), likelihood, POPULATION, {"Rd": (1, 5)}, {"Rd": 2.5}, selection)


def test_observed_snr_is_non_central_chi_square():
    catalogue = galaxy(Lisa("elisa", fisher={"distance": "inverse"}), n=2000).catalogue
    ranks = stats.ncx2.cdf(catalogue.numbers("observed_snr") ** 2, 8, catalogue.numbers("snr") ** 2)
    assert stats.kstest(ranks, "uniform").pvalue > 1e-3


def test_detected_fraction_is_the_share_that_a_simulation_keeps():
    model = galaxy(Lisa("elisa", fisher={"distance": "inverse"}), Selection(min_snr=7), n_total=8000)
    at_truth = np.full((8, 1), stats.norm.ppf(1.5 / 4))
    with np.errstate(all="ignore"):
        audit = model.focused(Focus(at_truth, 40_000, 1)).audit(at_truth[:1])
    share = len(model) / 8000
    assert np.exp(audit.log_fraction[0]) == pytest.approx(share, abs=4 * (share * (1 - share) / 6000) ** 0.5)


@pytest.mark.parametrize("coordinate", ["inverse", "linear"])
def test_following_equals_the_plain_form_at_the_truth(coordinate):
    plain, following = (
        galaxy(Lisa("classic", fisher={"distance": coordinate}, fisher_covariance=form), n=50)
        for form in ("fixed", "following")
    )
    axes = plain.observations.axes
    truth = np.array([axis.residual(plain.catalogue.numbers(f"{name}_true"), {}) for name, axis in axes.items()])
    expected, found = (model.observations.points(truth[:, None, None], {})[1] for model in (plain, following))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_following_is_the_density_under_the_covariance_of_the_candidate():
    """The reference computes the Fisher matrix afresh at a candidate one sd from the truth."""
    likelihood = Lisa("classic", fisher={"distance": "inverse"})
    model = galaxy(likelihood, n=200)
    catalogue, plain = model.catalogue, model.observations.fixed
    true = {name: catalogue.numbers(f"{name}_true") for name in likelihood.parameters + likelihood.nuisance}
    shift = np.exp(np.minimum(catalogue.numbers("inverse_distance_error") * true["distance"], 0.2))
    candidate = true | {"distance": true["distance"] * shift, "chirp_mass": true["chirp_mass"] * 1.001}
    binaries = Binaries.named(candidate)
    afresh = measure(
        Detector.tuned(likelihood.mission, binaries.frequency), binaries, np.full(200, NO_NOISE), np.ones(200)
    )
    pulls = np.array([(catalogue.numbers(name) - afresh[name]) / afresh[f"{name}_error"] for name in MEASURED]).T
    correlation = np.array(
        [[afresh.get(f"{a}_{b}_corr", afresh.get(f"{b}_{a}_corr", np.ones(200))) for a in MEASURED] for b in MEASURED]
    ).T
    exact = np.array(
        [stats.multivariate_normal(cov=each).logpdf(pull) for each, pull in zip(correlation, pulls, strict=True)]
    )
    exact += sum(np.log(catalogue.numbers(f"{name}_error") / afresh[f"{name}_error"]) for name in MEASURED)
    exact += 2 * np.log(candidate["distance"])

    rows = np.array([axis.residual(candidate[name], {}) for name, axis in plain.axes.items()])[:, None, None]
    following, fixed = (
        np.median(np.abs(each.points(rows, {})[1][0, 0] - exact)) for each in (model.observations, plain)
    )
    assert following < 0.02 < fixed / 5
