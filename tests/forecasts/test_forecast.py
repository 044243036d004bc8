"""Forecasts against closed forms, posterior widths and the Cramer-Rao floors of the Galaxy."""

import numpy as np
import pytest
from scipy.stats import norm

import hiermc
from tests.runner.jobs import SHARED, needs_shared

TOY = {
    "sources": {"simulate": {"n": 1000}, "measured": {"x": {"error": 1}}},
    "population": [{"model": "normal", "of": "x", "mean": 0, "sd": "alpha"}],
    "priors": {"alpha": [0.1, 10]},
    "truth": {"alpha": 2},
}
NOISE = 0.04
"""Three times the Monte Carlo error of an sd from 20,000 chi-square gradients."""


def sds(job, **options):
    return {name: each["sd"] for name, each in hiermc.forecast(job, **options).summary()["parameters"].items()}


def test_errors_side_by_side_and_against_n():
    cases = hiermc.forecast(TOY, vary={"sources.measured.x.error": [0, 1, 3]}).summary()["cases"]
    for case, error in zip(cases, [0, 1, 3], strict=True):
        assert case["parameters"]["alpha"]["sd"] == pytest.approx((4 + error**2) / (2 * 2000**0.5), rel=NOISE)
        assert case["against_n"]["sd"]["alpha"][-1] == pytest.approx(case["parameters"]["alpha"]["sd"] / 10, rel=0.01)


@pytest.mark.parametrize(("least", "total"), [(2, 4000), (5, 100_000)])
def test_a_selection_takes_sources_and_information(least, total):
    changes = {"sources.simulate": {"n_total": total}, "selection": {"measured": {"x": [least, None]}}}
    cut, z = least / 5**0.5, np.linspace(least / 5**0.5, 9, 4000)
    variance = np.cov(z**2 * 2 / 5, aweights=norm.pdf(z), ddof=0)  # d ln p / d alpha = (z² - 1) alpha / (alpha² + 1)
    assert sds(TOY, set=changes)["alpha"] == pytest.approx((total * norm.sf(cut) * variance) ** -0.5, rel=2 * NOISE)


def test_perfect_measurements_of_the_galaxy_reach_the_floors():
    floors = {"A": 0.0069, "Rb": 0.0067, "Rd": 0.0302, "Zd": 0.0028, "M0": 0.00082, "rise": 0.42, "fall": 0.076}
    truth = dict(zip(floors, [0.25, 0.5, 2.5, 0.2, 0.2, 12, 5], strict=True))
    shape = dict(zip(["bulge_fraction", "bulge_radius", "disk_radius", "disk_height"], floors, strict=False))
    job = {
        "sources": {"simulate": {"n": 5000}, "measured": {name: {"error": 0} for name in ("d", "l", "b", "m")}},
        "population": [
            {"model": "galaxy", "of": ["d", "l", "b"], **shape},
            {"model": "chirp_mass", "of": "m", "peak": "M0", "rise": "rise", "fall": "fall", "max": 1.2},
        ],
        "priors": {name: [value / 2, 2 * value] for name, value in truth.items()},
        "truth": truth,
    }
    assert sds(job) == pytest.approx(floors, rel=0.1)


SIMULATED = {"sources.file": None, "sources.simulate": {"n": 1000}}
POSTERIORS = {
    "toy1": ("toy1", SIMULATED | {"sources.measured.x.error": 1}, [0.056]),
    "toy2": ("toy2_study", {}, [0.048]),
    "toy2_noise": ("toy2_noise", SIMULATED, [0.0499, 0.0098]),
    "lisa_1000": ("lisa", {"sources.simulate.n": 1000}, [0.0168, 0.020, 0.075, 0.0074, 0.0020, 1.15, 0.185]),
    "lisa_5000": ("lisa", {}, [0.0075, 0.0083, 0.033, 0.0033, 0.00094, 0.50, 0.078]),
    "elisa": ("lisa_study", {"sources.mission": "elisa"}, [0.0233, 0.0325, 0.115, 0.0116, 0.0032, 2.28, 0.215]),
}
"""The sds in docs/experiments.md, in the priors' order. For 5000 they are from docs/lisa.md, which has more digits."""


@needs_shared
@pytest.mark.parametrize("case", POSTERIORS)
def test_forecasts_match_the_posterior_widths(case):
    job, changes, widths = POSTERIORS[case]
    ratios = np.array(list(sds(SHARED / f"jobs/{job}.yaml", set=changes).values())) / widths
    assert ratios == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"truth.alpha": 20}, r"truth\.alpha: must lie inside its prior"),
        ({"sources.simulate": {"n_total": 9}, "selection": {"measured": {"x": [7.5, None]}}}, "too few for a forecast"),
        ({"sources.simulate": {"n": 0}}, "must be from 1"),
    ],
)
def test_bad_jobs_are_explained(changes, message):
    with pytest.raises(hiermc.InputError, match=message):
        hiermc.forecast(TOY, set=changes)


def test_files_are_written_only_when_asked(tmp_path):
    assert [file.name for file in hiermc.forecast(TOY).save(tmp_path)] == ["forecast.json", "errors_against_n.png"]
