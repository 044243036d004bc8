"""Evidences and reversible jump, against quadrature."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

import hiermc
from hiermc import Gaussian, InputError, Measured, Mixture, Model, Normal, OwnLikelihood, Selection

JOBS = Path(__file__).resolve().parents[3] / "shared/jobs"
X = np.random.default_rng(5).normal(0.25, np.hypot(1, 0.7), 120)
MIDPOINTS = (np.arange(300) + 0.5) / 300
MU, TAU = 2 * MIDPOINTS[:, None, None] - 1, 3 * MIDPOINTS[:, None]


def model(mean="mu", error=0.7, x=X, **more):
    priors = {"tau": (0, 3)} | ({"mu": (-1, 1)} if mean == "mu" else {})
    return Model({"x": x}, Gaussian({"x": Measured(error=error)}), Normal(of="x", mean=mean, sd="tau"), priors, **more)


def integral(log_terms):
    """Over a grid that fills uniform priors."""
    totals = log_terms.sum(-1)
    return logsumexp(totals) - np.log(totals.size)


def exact(mean=MU, error=0.7):
    return integral(norm.logpdf(X, mean, np.hypot(TAU, error)))


def rows(models, **options):
    summary = hiermc.select(models, workers=1, **options).summary()
    assert summary["converged"]
    return summary["models"]


def assert_near(row, expected):
    assert row["error"] < 0.1
    assert abs(row["ln_evidence"] - expected) < 4 * row["error"]


@pytest.mark.parametrize("method", ["evidence", "jump"])
def test_models_of_other_dimensions_and_errors(method):
    found = rows({"free": model(), "zero": model(0), "noisy": model(error=1.3)}, method=method)
    logs = np.array([exact(), exact(0), exact(error=1.3)])
    for row, log, share in zip(found.values(), logs, np.exp(logs - logsumexp(logs)), strict=True):
        assert_near(row, log)
        assert abs(row["probability"] - share) < 4 * row["probability_error"] < 0.06


def job_in(tmp_path, error=0.7):
    np.savetxt(tmp_path / "x.csv", X, header="x", comments="")
    return {
        "sources": {"file": str(tmp_path / "x.csv"), "measured": {"x": {"error": error}}},
        "population": [{"model": "normal", "of": "x", "mean": "mu", "sd": "tau"}],
        "priors": {"mu": [-1, 1], "tau": [0, 3]},
    }


@pytest.mark.parametrize("chain", [True, False])
def test_the_quoted_error_matches_the_scatter(tmp_path, chain):
    given = job_in(tmp_path)
    if chain:
        given = hiermc.run(given, output=tmp_path / "fit.h5", ess=200, workers=1)
    choices = [hiermc.select({"fit": given}, seed=seed, workers=1) for seed in range(25)]
    assert all(bool(choice.results) == chain for choice in choices)
    found = [choice.summary()["models"]["fit"] for choice in choices]
    misses, errors = np.array([(row["ln_evidence"] - exact(), row["error"]) for row in found]).T
    # An rms of 25 values is good to 14%, and the test allows three times that.
    assert np.sqrt(np.mean(misses**2) / np.mean(errors**2)) == pytest.approx(1, abs=0.42)


def test_errors_that_outgrow_the_population_get_a_chain():
    choice = hiermc.select([model(error=3)], workers=1)
    assert choice.results["model_1"].converged
    assert_near(choice.summary()["models"]["model_1"], exact(error=3))


def test_kept_chains_are_not_sampled_again(tmp_path, monkeypatch):
    given = {"fit": job_in(tmp_path)}
    first = rows(given, chains=tmp_path / "kept")
    monkeypatch.setattr("hiermc.sampler.schedule.Course.advance", lambda *_: pytest.fail("it was sampled again"))
    assert rows(given, chains=tmp_path / "kept") == first
    with pytest.raises(InputError, match="differ from its run"):
        rows({"fit": job_in(tmp_path, 0.5)}, chains=tmp_path / "kept")


def log_own(x, seen, spare):
    return -0.5 * ((x - seen) / 0.7) ** 2 - np.log(0.7 * np.sqrt(2 * np.pi))


def own(mean, x=X):
    columns = {"seen": x, "spare": np.where(X > 0, 1, np.nan)}
    likelihood = OwnLikelihood(log_own, allow_empty=["spare"])
    return Model(columns, likelihood, Normal(of="x", mean=mean, sd="tau"), {"tau": (0, 3)})


def test_own_likelihoods_beside_a_built_in_one():
    found = rows([own(0), own(0.4), model(0)])
    for row, mean in zip(found.values(), (0, 0.4, 0), strict=True):
        assert_near(row, exact(mean))


def test_jump_returns_the_prior_when_the_data_say_nothing():
    two = Mixture(of="x", weights=["w"], components=[Normal(mean="a", sd=1), Normal(mean="b", sd=2)])
    priors = {"w": (0, 1), "a": (-1, 1), "b": (-1, 1)}
    vague = {
        "one": model(error=1e4, x=X[:5]),
        "two": Model({"x": X[:5]}, Gaussian({"x": Measured(error=1e4)}), two, priors),
    }
    row = rows(vague, method="jump")["two"]
    assert abs(row["probability"] - 0.5) < 4 * row["probability_error"] < 0.04


def test_with_a_selection():
    x, sd = X[X > 0], np.hypot(TAU, 0.7)
    (row,) = rows([model(x=x, selection=Selection(measured={"x": [0, None]}))]).values()
    assert_near(row, integral(norm.logpdf(x, MU, sd) - norm.logsf(0, MU, sd)))


def test_weights_that_exceed_one_are_no_part_of_the_prior():
    three = Mixture(of="x", weights=["u", "v"], components=[Normal(mean=0.2, sd=1)] * 3)
    (row,) = rows([Model({"x": X}, Gaussian({"x": Measured(error=0.7)}), three, {"u": (0, 1), "v": (0, 1)})]).values()
    assert_near(row, norm.logpdf(X, 0.2, np.hypot(1, 0.7)).sum())


def test_doubling_a_pinned_prior_costs_ln_2():
    assert rows([model(0)])["model_1"]["change_if_priors_doubled"] == pytest.approx(-np.log(2), abs=0.03)


@pytest.mark.parametrize("build", [model, own])
def test_other_data_are_refused(build):
    with pytest.raises(InputError, match="do not fit the same measured values"):
        hiermc.select([build(0), build(0, x=X + 1e-6)])


def test_a_negative_seed_is_explained():
    with pytest.raises(InputError, match="seed: must not be negative"):
        hiermc.select([model()], seed=-1)


def test_the_averaged_population_is_normalised_and_saved(tmp_path):
    choice = hiermc.select({"$free$": model(), "zero": model(0)}, workers=1)
    curve = choice.averaged()["x"]
    assert np.trapezoid(curve.density.mean(0), curve.grid) == pytest.approx(1, abs=0.01)
    assert [file.name for file in choice.save(tmp_path)] == ["select.json", "averaged_population.png"]


@pytest.mark.skipif(not JOBS.exists(), reason="needs ../shared")
@pytest.mark.parametrize("name", ["toy1", "toy2", "toy2_noise", "sculptor", "stacked_samples"])
def test_shared_jobs_through_the_command(name, tmp_path):
    command = [sys.executable, "-m", "hiermc", "select", JOBS / f"{name}.yaml", "--json", "--workers", "1"]
    row = json.loads(subprocess.run(command, capture_output=True, check=True, cwd=tmp_path).stdout)["models"][name]
    assert abs(row["ln_evidence"] - json.loads((JOBS / "expected.json").read_text())[name]["ln_evidence"]) < 0.1
    assert not list(tmp_path.iterdir())


def test_models_of_the_same_samples_may_take_their_parameters_in_any_order():
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=(2, 20, 1)) + 0.2 * rng.normal(size=(2, 20, 300))).reshape(2, -1)
    table = {"source": np.repeat(np.arange(20), 300), "x": x, "y": y}
    factors = [hiermc.Normal(name, mean="centre", sd=1) for name in "xy"]
    models = [
        hiermc.Model(table, hiermc.Samples("flat"), each, {"centre": [-3, 3]}) for each in (factors, factors[::-1])
    ]
    rows = hiermc.select(models, workers=1).summary()["models"]
    assert rows["model_1"]["probability"] == pytest.approx(0.5, abs=4 * rows["model_1"]["probability_error"])


@pytest.mark.parametrize("method", ["evidence", "jump"])
def test_draws_picked_by_a_rough_posterior_that_is_wrong(method, monkeypatch):
    def misleading(*_):
        return lambda scores: np.where(scores[:, :1] > 0.4, -np.inf, -np.square(scores - 0.2))

    monkeypatch.setattr("hiermc.evidence.marginal.DEAR_SUMS", 0)
    monkeypatch.setattr("hiermc.evidence.marginal.rough_terms", misleading)
    samples = X[:20, None] + 0.3 * np.random.default_rng(0).normal(size=(20, 200))
    table = {"source": np.repeat(np.arange(20), 200), "x": samples.ravel()}
    given = [Model(table, hiermc.Samples("flat"), Normal("x", mean="mu", sd=sd), {"mu": (-1, 1)}) for sd in (1, 1.5)]
    for row, sd in zip(rows(given, method=method).values(), (1, 1.5), strict=True):
        assert_near(row, integral(np.log(norm.pdf(samples, MU, sd).mean(-1))))


def test_edges_that_cross_are_no_part_of_the_prior():
    x, grid = X[:15], 10 * MIDPOINTS - 5
    box = hiermc.Uniform(of="x", min="low", max="high")
    (row,) = rows(
        [Model({"x": x}, Gaussian({"x": Measured(error=0.7)}), box, {"low": (-5, 5), "high": (-5, 5)})]
    ).values()
    low, high = (grid[index, None] for index in np.triu_indices(len(grid), 1))
    assert_near(row, integral(np.log((norm.cdf(high, x, 0.7) - norm.cdf(low, x, 0.7) + 1e-300) / (high - low))))


def test_weights_that_seldom_add_up_to_less_than_one():
    names, x = list("abcdef"), X[:15]
    alike = Mixture(of="x", weights=names, components=[Normal(mean=0.2, sd=1)] * 7)
    (row,) = rows([Model({"x": x}, Gaussian({"x": Measured(error=0.7)}), alike, dict.fromkeys(names, (0, 1)))]).values()
    assert_near(row, norm.logpdf(x, 0.2, np.hypot(1, 0.7)).sum())
