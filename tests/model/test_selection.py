"""A threshold on measured values, against closed forms."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

import hiermc
from hiermc import Gaussian, InputError, Measured, Model, Normal, Selection, Simulation
from hiermc.model.monte_carlo import Focus
from hiermc.sampler.focus import refocus

CUT = 0.5
POPULATION = Normal(of="x", mean="mu", sd="tau")
PRIORS = {"mu": (-2, 2), "tau": (0.3, 3)}
ABOVE = Selection(measured={"x": [CUT, None]})


def detected(errors, seed=3):
    value = np.random.default_rng(seed).normal(0.3, np.hypot(1, errors))
    return {"x": value[value > CUT], "x_error": errors[value > CUT]}


def log_likelihood(data, mu, sd):
    return (norm.logpdf(data["x"], mu, sd) - norm.logsf(CUT, mu, sd)).sum(-1)


def assert_matches(result, grids, log_density):
    weight = np.exp(log_density - log_density.max())
    summary = result.summary()
    assert summary["converged"]
    for name, grid in grids.items():
        mean = np.average(grid, weights=weight)
        sd = np.average((grid - mean) ** 2, weights=weight) ** 0.5
        found = summary["parameters"][name]
        tolerance = 4 * np.hypot(found["ess"] ** -0.5, summary["selection"]["error"])
        assert summary["selection"]["error"] < 0.2
        assert abs(found["mean"] - mean) < tolerance * sd
        assert abs(found["sd"] / sd - 1) < tolerance


@pytest.mark.parametrize("kinds", [1, 3, 500], ids=["one error", "three errors", "an error each"])
def test_posterior_is_the_truncated_normals(kinds):
    data = detected(np.resize(np.geomspace(0.2, 2, kinds), 500))
    result = hiermc.run(Model(data, Gaussian({"x": Measured()}), POPULATION, PRIORS, selection=ABOVE), workers=1)
    mu, tau = np.meshgrid(np.linspace(-2, 2, 120), np.linspace(0.3, 3, 120))
    exact = log_likelihood(data, mu[..., None], np.hypot(tau[..., None], data["x_error"]))
    assert_matches(result, {"mu": mu, "tau": tau}, exact)


def test_the_screen_holds_far_along_the_tail():
    """The posterior of precise data runs from mu = 0.5 to the prior's edge, along this ridge."""
    model = Model(detected(np.full(500, 0.2)), Gaussian({"x": Measured()}), POPULATION, PRIORS, selection=ABOVE)
    ridge = np.array([[0.6, -0.94], [0.19, -0.62], [-0.19, -0.4], [-0.67, -0.19], [-1.04, -0.09]])
    core = np.random.default_rng(0).multivariate_normal([0.35, -0.73], [[0.03, -0.02], [-0.02, 0.018]], 24)
    with np.errstate(all="ignore"):
        focused = [model.focused(Focus(core, 24_000, seed)) for seed in range(4)]
        assert len(focused[0].sums.screen) < len(focused[0].sums.fraction) / 3
        assert max(np.abs(each.audit(ridge).correction).max() for each in focused) < 1


def test_the_fraction_follows_a_noise_level_that_is_free():
    data = detected(np.full(300, 0.8))
    priors = {"mu": 0.3, "tau": 1, "noise": (0.1, 3)}
    model = Model(data, Gaussian({"x": Measured(error="noise")}), POPULATION, priors, selection=ABOVE)
    noise = np.linspace(0.1, 3, 600)
    assert_matches(
        hiermc.run(model, workers=1), {"noise": noise}, log_likelihood(data, 0.3, np.hypot(1, noise[:, None]))
    )


def test_reported_error_matches_the_scatter_of_repeated_trials():
    data = detected(np.full(2000, 0.5))
    model = Model(data, Gaussian({"x": Measured()}), POPULATION, PRIORS, selection=ABOVE)
    scores = np.random.default_rng(0).normal([0.2, -0.6], 0.1, (24, 2))
    mu, tau = model.priors.table(scores).T
    exact = len(model) * norm.logsf(CUT, mu, np.hypot(tau, 0.5))
    with np.errstate(all="ignore"):
        fractions = [model.focused(Focus(scores, 4000, seed)).sums.fraction for seed in range(60)]
        misses = np.array([each.log_total(model.hypers(scores)[0])[0] - exact for each in fractions])
        reported = np.mean([each.error(model.hypers(scores)[0]) ** 2 for each in fractions])
    # A variance from 60 repeats is good to sqrt(2/60), and the test allows three times that.
    assert misses.var(1).mean() == pytest.approx(reported, rel=0.55)
    assert abs(misses.mean()) < 4 * misses.mean(1).std() / 60**0.5


def test_the_trials_hold_in_a_long_tail():
    """Few sources leave a ridge towards populations far below the cut, of which little is detected."""
    data, priors = detected(np.full(300, 0.7)), {"mu": (-3, 4), "tau": (0.1, 4)}
    model = Model(data, Gaussian({"x": Measured()}), POPULATION, priors, selection=ABOVE)
    shares = np.stack(np.meshgrid(*[np.linspace(0.01, 0.99, 60)] * 2), -1).reshape(-1, 2)
    mu, tau = model.priors.table(norm.ppf(shares)).T
    exact = log_likelihood(data, mu[:, None], np.hypot(tau, 0.7)[:, None])
    near = exact > exact.max() - 10
    scores, mu, tau, exact = norm.ppf(shares[near]), mu[near], tau[near], exact[near]

    def moments(log_density):
        weight = softmax(log_density)
        return weight @ mu, (weight @ mu**2 - (weight @ mu) ** 2) ** 0.5

    mean, sd = moments(exact)
    misses = []
    for rng in map(np.random.default_rng, range(12)):
        with np.errstate(all="ignore"):
            focus = refocus(model, rng.choice(scores, 500, p=softmax(exact)), False, rng)
            gap = norm.logsf(CUT, mu, np.hypot(tau, 0.7)) - model.focused(focus).audit(scores).log_fraction
        found = moments(exact + len(model) * gap)
        misses.append([(found[0] - mean) / sd, found[1] / sd - 1])
    assert np.sqrt(np.square(misses).mean(0)).max() < 0.1


def simulated(**how):
    likelihood, truth = Gaussian({"x": Measured(error=0.5)}), {"mu": 0, "tau": 1}
    selection = how.pop("selection", ABOVE)
    return Model(Simulation(seed=2, **how), likelihood, POPULATION, PRIORS, truth, selection).catalogue


def test_simulation_cuts_on_the_noisy_value():
    everything, kept = simulated(n=3000, selection=None), simulated(n_total=3000)
    assert np.array_equal(kept.numbers("x"), everything.numbers("x")[everything.numbers("x") >= CUT])
    assert (kept.numbers("x_true") < CUT).any()
    assert np.array_equal(simulated(n=200).numbers("x"), kept.numbers("x")[:200])


def test_a_cut_that_nothing_passes_is_refused():
    with pytest.raises(InputError, match=r"selection: only 0 of"):
        simulated(n=1000, selection=Selection(measured={"x": [50, None]}))


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        (Selection(measured={"x": [2, None]}), r"row 1, column 'x': 1\.0 fails the selection"),
        (Selection(measured={"y": [0, 1]}), r"selection\.measured\.y: 'y' is not measured"),
        (Selection(measured={"x": [1, 0]}), "must be below the upper"),
        (Selection(measured={"x": [1]}), r"must be \[low, high\]"),
        (Selection(min_snr=7), "goes with likelihood: lisa"),
        (Selection(), "needs one of"),
    ],
)
def test_bad_selections_are_explained(selection, message):
    with pytest.raises(InputError, match=message):
        Model({"x": [1.0, 3.0]}, Gaussian({"x": Measured(error=1)}), POPULATION, PRIORS, selection=selection)


def test_resuming_keeps_the_trials(tmp_path):
    model = Model(detected(np.full(200, 0.5)), Gaussian({"x": Measured()}), POPULATION, PRIORS, selection=ABOVE)
    whole = hiermc.run(model, ess=200, workers=1)
    assert not hiermc.run(model, ess=200, workers=1, output=tmp_path / "a.h5", max_seconds=1e-6).converged
    resumed = hiermc.run(model, ess=200, workers=1, output=tmp_path / "a.h5", resume=True)
    assert np.array_equal(resumed["mu"], whole["mu"])
