import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import hiermc
from hiermc import InputError, Model, Normal, OwnLikelihood, own_distribution
from hiermc.job import load_job
from hiermc.runner.fingerprint import fingerprint
from hiermc.runner.workers import Workers
from hiermc.sampler.schedule import Course

CODE = """import numpy as np
open(__file__ + ".ran", "w").close()
HALF = 0.5
def bell_log_density(x, centre):
    return -HALF * (x - centre) ** 2
def broken_log_density(x, centre):
    return x / undefined
"""
JOB = """sources:
  simulate: {n: 30}
  measured: {x: {error: 0.3}}
population:
  - {model: mine.py:bell_log_density, of: x, centre: mu, min: -20, max: 20}
priors: {mu: [-3, 3]}
truth: {mu: 1}
sampler: {ess: 100}
"""


@pytest.fixture
def job(tmp_path):
    (tmp_path / "mine.py").write_text(CODE)
    (tmp_path / "job.yaml").write_text(JOB)
    return tmp_path / "job.yaml"


def bell_log_density(x, mean, sd):
    return -0.5 * ((x - mean) / sd) ** 2


def model_of(factor, x=(0.5, 1.5)):
    return Model({"x": list(x)}, hiermc.Gaussian({"x": hiermc.Measured(error=0.1)}), factor, {"a": [1, 2]})


@pytest.mark.parametrize(("low", "high", "sd"), [(-np.inf, np.inf, 2), (2, np.inf, 2), (0, 100, 1e-5)])
def test_density_and_scores_match_scipy(low, high, sd):
    own = own_distribution(bell_log_density, of="x", mean=3.1, sd=sd, min=low, max=high)
    exact, z = stats.truncnorm((low - 3.1) / sd, (high - 3.1) / sd, 3.1, sd), np.linspace(-3, 3, 13)
    x = exact.ppf(stats.norm.cdf(z))
    assert own.log_density({"x": x}) == pytest.approx(exact.logpdf(x), abs=1e-6)
    assert own.to_score(x, {}) == pytest.approx(z, abs=2e-3)
    assert own.from_score(z, {}) == pytest.approx(x, abs=2e-3 * sd)


def test_two_parameters_are_normalised_and_drawn():
    def log_density(x, y):
        return -(x**2 - 1.2 * x * y + y**2) / 1.28

    own = own_distribution(log_density, of=["x", "y"], min=[-9, -9], max=[9, 9])
    exact = stats.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]]).logpdf([1, 2])
    assert own.log_density({"x": np.ones(1), "y": np.full(1, 2.0)}) == pytest.approx(exact, abs=1e-5)
    drawn = own.draw({}, (10_000,), np.random.default_rng(0))
    assert np.cov(drawn["x"], drawn["y"]).ravel() == pytest.approx([1, 0.6, 0.6, 1], abs=0.05)


def test_three_parameters_are_normalised_and_drawn_at_each_value_of_a_slot():
    def log_density(x, y, z, a):
        return -np.sqrt(x**2 + y**2 + (2 * z) ** 2) / a

    own = own_distribution(log_density, of=["x", "y", "z"], a="a", min=[-np.inf] * 3, max=[np.inf] * 3)
    measured = hiermc.Gaussian({name: hiermc.Measured(error=0.1) for name in "xyz"})
    model = Model({name: [0.5, 1.5] for name in "xyz"}, measured, own, {"a": [1, 2]})
    a, point = np.array([[1.0], [2.0]]), {"x": np.full(1, 3.0), "y": np.zeros(1), "z": np.full(1, 2.0)}
    assert model.population.log_density(point | {"a": a}) == pytest.approx(-5 / a - np.log(4 * np.pi * a**3), abs=1e-4)
    for count in (100, 5000):  # a few draws get many proposals each
        drawn = own.draw({"a": a}, (2, count), np.random.default_rng(0))
        for radii in -log_density(**drawn, a=a):
            assert stats.kstest(radii, stats.gamma(3).cdf).pvalue > 1e-3


class WrongDraws:
    min, max = 0, np.inf

    def log_density(self, x, a):
        return -x / a

    def draw(self, rng, shape, a):
        return rng.exponential(2 * a, shape)


@pytest.mark.parametrize(
    ("target", "keys", "message"),
    [
        (lambda x, a: x**a, {"normalised": True}, "integrates to"),
        (lambda x, a: np.sum(x**a), {}, "returned shape"),
        (lambda x, a: np.sqrt(a - x), {}, "returned nan at x = "),
        (lambda x, a: a + 1e4 * (np.abs(x - 1.2345) < 1e-4), {}, "too narrow"),
        (WrongDraws, None, "does not follow the density"),
    ],
)
def test_faulty_densities_are_refused(target, keys, message):
    keys = {} if keys is None else keys | {"min": 0, "max": 3, "returns": "density"}
    with pytest.raises(InputError, match=message):
        model_of(own_distribution(target, of="x", a="a", **keys))


def test_a_log_must_be_declared():
    with pytest.raises(InputError, match="density or log_density"):
        own_distribution(lambda x: x, of="x", min=0, max=1)


def test_sources_are_located_whatever_their_width():
    def log_box(x, a, error):
        return np.where(np.abs(x - a) < error, 0, -np.inf)

    table = {"a": [1.4398, 2.3, -40.0], "error": [0.0002, 0.7, 1e-6]}
    model = Model(table, OwnLikelihood(log_box), Normal(of="x", mean="mu", sd=30), {"mu": [0, 3]})
    seen = model.observations.measurements({})["x"]
    assert (seen.value - table["a"]) / table["error"] == pytest.approx(0, abs=0.03)
    assert seen.error / table["error"] == pytest.approx(0.683, abs=0.03)


def test_a_nan_names_its_source():
    def log_likelihood(x, y, error):
        return -0.5 * ((x - y) / error) ** 2

    table, rest = {"y": [1, 2], "error": [1, None]}, (Normal(of="x", mean="mu", sd=1), {"mu": [0, 3]})
    with pytest.raises(InputError, match=r"row 2.*allow_empty"):
        Model(table, OwnLikelihood(log_likelihood), *rest)
    with pytest.raises(InputError, match=r"NaN for the catalogue, row 2, at x = .*error = nan"):
        Model(table, OwnLikelihood(log_likelihood, allow_empty=["error"]), *rest)


def test_a_likelihood_with_a_hyper_parameter_gives_the_exact_posterior():
    def log_likelihood(x, y, error, shift):
        return -0.5 * ((y - x - shift) / error) ** 2

    error = np.geomspace(0.3, 3, 12)
    y, weights = np.random.default_rng(1).normal(1, error), 1 / (error**2 + 0.04)
    job = Model(
        {"y": y, "error": error}, OwnLikelihood(log_likelihood), Normal(of="x", mean=0, sd=0.2), {"shift": [-3, 5]}
    )
    draws, sd = hiermc.run(job, workers=1)["shift"], weights.sum() ** -0.5
    assert draws.mean() == pytest.approx(np.average(y, weights=weights), abs=0.13 * sd)
    assert draws.std() == pytest.approx(sd, rel=0.1)


def test_an_exception_gives_the_users_line(job):
    job.write_text(JOB.replace("bell_", "broken_"))
    with pytest.raises(InputError, match=r"NameError at .*mine.py:7"):
        load_job(job)


def test_only_a_real_change_of_the_code_is_noticed(job):
    before = fingerprint(load_job(job))
    job.with_name("mine.py").write_text(f"# a comment\n{CODE}")
    assert fingerprint(load_job(job)) == before
    job.with_name("mine.py").write_text(CODE.replace("0.5", "0.6"))
    assert fingerprint(load_job(job))["the population"] != before["the population"]


def test_code_travels_by_value(job):
    sent = pickle.dumps(load_job(job).model.population)
    job.with_name("mine.py").unlink()
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).log_density({'x': 0.0, 'mu': 0.0}))"
    printed = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True, check=True).stdout
    assert float(printed) == pytest.approx(stats.norm.logpdf(0))


def test_a_study_and_a_chain_load_without_running_the_code(job):
    result = hiermc.run(job, output=job.with_name("chain.h5"), workers=1)
    assert result["mu"].std() == pytest.approx((1.09 / 30) ** 0.5, rel=0.25)
    hiermc.study(job, set={"study.realisations": 1}, output=job.with_name("study"), workers=1)
    job.with_name("mine.py.ran").unlink()
    assert hiermc.load(job.with_name("chain.h5")).converged
    assert hiermc.load(job.with_name("study")).summary()["cells"][0]["realisations"] == 1
    assert not job.with_name("mine.py.ran").exists()


def test_a_nan_that_only_sampling_meets_names_its_source():
    def log_density(x, a):
        return np.where((np.ndim(x) == 3) & (x > 1.6) & (x < 1.7), np.nan, -x / a)

    factor = own_distribution(log_density, of="x", a="a", min=0, max=50)
    with pytest.raises(InputError, match=r"row 2, .*returned nan at x = 1\.6"):
        hiermc.run(model_of(factor), workers=1)


def test_a_chain_is_not_resumed_with_changed_code(job):
    hiermc.run(job, output=job.with_name("chain.h5"), workers=1, max_seconds=1e-6)
    job.with_name("mine.py").write_text(CODE.replace("0.5", "0.6"))
    with pytest.raises(InputError, match=r"differ from its run: .*the population"):
        hiermc.run(job, output=job.with_name("chain.h5"), workers=1, resume=True)


def test_another_process_steps_the_ensembles_to_the_same_draws(job):
    loaded, traces = load_job(job, ["sampler.ensembles=8"]), []
    job.with_name("mine.py").unlink()
    for count in (1, 2):
        with Workers(loaded.model, count, count) as team:
            team.start_at = 0
            team.start_if_due()
            assert [ready.result(timeout=120) for _, ready in team.others] == [None] * (count - 1)
            course = Course.begin(team, loaded.settings)
            course.advance(team, loaded.settings, course.stretch(4))
        traces.append(course.trace)
    assert np.array_equal(*traces)


def test_a_prior_and_a_mixture_component_given_as_functions_in_a_dict():
    def bell(**slots):
        return {"model": bell_log_density, "min": -12, "max": 12} | slots

    def job(make):
        parts = [make(mean="mu", sd=1), {"model": "normal", "mean": 4, "sd": 1}]
        return {
            "sources": {"simulate": {"n": 20}, "measured": {"x": {"error": 0.3}}},
            "population": [{"model": "mixture", "of": "x", "weights": [0.6], "components": parts}],
            "priors": {"mu": make(mean=0.5, sd=2)},
            "truth": {"mu": 0},
        }

    scores, residuals = np.array([[-0.4], [0.3]]), np.zeros((2, 1, 20))
    own, built_in = (load_job(job(make)).model for make in (bell, lambda **slots: {"model": "normal"} | slots))
    own.observations = built_in.observations
    assert own.log_posterior(scores, residuals) == pytest.approx(built_in.log_posterior(scores, residuals), abs=0.02)
