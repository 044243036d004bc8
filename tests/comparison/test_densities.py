"""Reference values for models that are densities. They come from closed forms, quadrature or long simulations."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import digamma, gammaln

from hiermc import compare
from hiermc.comparison import confusion, formulas, neighbourhood, ranking
from tests.comparison.models import PAIR_A, gaussian_kl, job, normal


@pytest.fixture(autouse=True)
def few_catalogues(monkeypatch, request):
    if "confusion" not in request.node.name:
        monkeypatch.setattr(confusion, "MOST_CATALOGUES", 20)


def test_likelihood_of_a_catalogue():
    found = compare([normal(expected=4), normal(3, expected=4), normal(min=0, expected=4)], catalogue={"x": [-1, 0, 2]})
    assert found["ranking"][0]["ln_likelihood"] == approx(-6.889692, abs=1e-6)
    assert [each["verdict"] for each in found["ranking"]] == ["best", "disfavoured", "impossible"]


def test_formulas_of_pair_a():
    kl, variance, q = gaussian_kl(0, 1, 0.5, 1.5), 11 / 54, np.log(1.2)
    mean, spread = 20 * np.array(formulas.moments(kl, variance, q))
    assert (20 * formulas.rate_divergence(q), mean, spread) == approx((0.353569, 4.018427, 4.074091), abs=1e-6)
    assert formulas.separation(mean, spread) == approx(1.990860, abs=1e-6)
    cases = (kl, variance, q), (0, 0, q), (kl, variance, 0), (kl, variance, None)
    needed = [formulas.needed(*formulas.moments(*case), 1) for case in cases]
    assert needed == approx([5.04602, 106.362, 7.06659, 6.06659], rel=5e-6)


def test_pair_a_and_its_confusion():
    found = compare(PAIR_A)
    assert found["kl"] == approx(np.array([[0, 0.183243], [0.344535, 0]]), rel=1e-3)
    assert found["log_ratio_variance"] == approx(np.array([[0, 0.203704], [1.343750, 0]]), rel=1e-3)
    keys = "kl_rate", "delta_mean", "delta_variance", "separation", "detections_needed", "detections_needed_rate"
    expected = [0.353569, 4.018427, 4.074091, 1.990860, 5.04602, 106.362]
    assert [found[key][0, 1] for key in keys] == approx(expected, rel=1e-3)
    assert found["confusion"][0, 1] == approx(0.0372, abs=0.009)  # 3 sd, which excludes Φ(-Z) = 0.0232


def test_two_dimensions():
    joint = {"model": "multivariate_normal", "of": ["a", "b"]}
    found = compare(
        [job(joint | {"mean": [0, 0], "sd": [1, 1], "corr": [0.5]}), job(joint | {"mean": [1, 0], "sd": [2**0.5, 1]})]
    )
    assert (found["kl"][0, 1], found["log_ratio_variance"][0, 1]) == approx((0.490415, 0.5), rel=0.01)
    assert abs(found["kl"][0, 1] - 0.490415) < 4 * found["kl_error"][0, 1] < 0.005


@pytest.mark.parametrize(("mean", "sd"), [(1e-4, 1), (0, 1.001), (30, 1), (0, 0.01), (0, 0)])
def test_close_and_distant_models(mean, sd):
    found = compare([normal(), normal(mean, sd or 1)])
    assert found["kl"][0, 1] == approx(gaussian_kl(0, 1, mean, sd or 1), rel=0.01, abs=0)


def test_a_rare_component():
    parts = [{"model": "normal", "mean": 20, "sd": 0.1}, {"model": "normal", "mean": 0, "sd": 1}]
    found = compare([job({"model": "mixture", "of": "x", "components": parts, "weights": [w]}) for w in (1e-6, 2e-6)])
    assert found["kl"][0, 1] == approx(1e-6 * (1 - np.log(2)), rel=0.01)


@pytest.mark.parametrize("excess", [0.5, 1e-4, 1e-8])
def test_a_sliver_of_support(excess):
    found = compare([job({"model": "uniform", "of": "x", "min": 0, "max": top}) for top in (1, 1 + excess)])
    assert found["kl"][0, 1] == approx(np.log1p(excess), rel=0.01)
    assert found.summary()["kl"][1][0] is None and found["status"][1, 0] == "infinite"


def test_a_gap_that_no_draw_reaches_and_a_tail_that_diverges():
    found = compare([normal(), normal(max=9), job({"model": "student_t", "of": "x", "mean": 0, "scale": 1, "dof": 1})])
    assert found["status"][0, 1] == "infinite"
    assert found["status"][2, 0] in ("lower bound", "not resolved")


def test_hessian_of_the_mean_is_the_fisher_matrix():
    steps = [normal(expected=100 * np.exp(1e-3)), normal(1e-3, expected=100), normal(0, 1.001, expected=100)]
    steps += [normal(expected=100 * np.exp(-1e-3)), normal(-1e-3, expected=100), normal(0, 0.999, expected=100)]
    mean = compare([normal(expected=100), *steps])["delta_mean"][0, 1:]
    assert (mean[:3] + mean[3:]) / 1e-6 == approx([100, 100, 200], rel=0.01)


def volume(q_steps, m_steps, threshold):
    q, m = np.meshgrid(q_steps, m_steps)
    mean = 100 * formulas.moments(m**2 / 2, m**2, q)[0].ravel()
    mean = mean[mean > 0]
    nothing = np.zeros(mean.size, bool)
    return neighbourhood.volume(mean, 0 * mean, np.ones(mean.size), nothing, nothing, threshold)


def test_effective_dimension_of_a_grid():
    grid = np.arange(-10, 11) / 100, np.arange(-100, 101) / 100
    for threshold, *expected in ((0.11, 68, 2.042, 0.152), (5.1, 1310, 1.025, 0.028)):
        found = volume(*grid, threshold)
        assert [found[key] for key in ("models", "dimension", "dimension_error")] == approx(expected, abs=5e-4)
    assert volume(*grid, 0.011)["status"] == "grid too coarse"


def test_consistent_volume(monkeypatch):
    monkeypatch.setattr(neighbourhood, "STEP", 1.1)
    grid = (np.arange(-100, 100) + 0.5) / 1000, (np.arange(-2000, 2000) + 0.5) / 2000
    for threshold, size, dimension in (
        (0.1, 0.0062834, 2),
        (1, 0.051412, 1.222),
        (5, 0.124349, 1.035),
        (20, 0.251924, 1.008),
    ):
        assert 0.4 * volume(*grid, threshold)["fraction"] == approx(size, rel=2e-3)
        assert volume(*grid, threshold / 1.1**0.5)["dimension"] == approx(dimension, rel=0.02)


def test_functional_pca():
    vary = {"population.0.mean": [-0.2, 0, 0.2], "population.0.sd": [0.9, 1, 1.1]}
    found = compare(normal(), vary=vary)["pca"]["x"]
    assert found["shares"][:3] == approx([0.7298, 0.2617, 0.0069], abs=3e-4)
    x = np.linspace(-8, 8, 1601)
    p = stats.norm.pdf(x)
    others = [stats.norm.pdf(x, m, s) - p for m in (-0.2, 0, 0.2) for s in (0.9, 1, 1.1) if (m, s) != (0, 1)]
    eigenvalues, modes = neighbourhood.principal_modes(np.array(others), 0.01)
    assert eigenvalues[:3] == approx([4.27248e-3, 1.53222e-3, 4.01952e-5], rel=5e-6)
    for mode, shape in zip(modes, (x * p, (x**2 - 1) * p), strict=False):
        assert abs(mode @ shape) * 0.1 / np.linalg.norm(shape) == approx(1, abs=1e-3)


def test_distinguishability_contour():
    def beyond(q, kl):
        return formulas.separation(*100 * np.array(formulas.moments(kl, 2 * kl, q))) - 1

    ends = brentq(beyond, -1, 0, 0), brentq(beyond, 0, 1, 0), brentq(lambda kl: beyond(0, kl), 0, 1)
    assert ends == approx((-0.214556, 0.187686, 0.020202), abs=1e-6)


@pytest.mark.parametrize(("count", "drop"), [(1, 1.352772), (2, 2.302585), (3, 3.125694)])
def test_probability_region(count, drop):
    side = np.linspace(-5, 5.01, [20001, 601, 101][count - 1])
    depth = sum(x**2 / 2 for x in np.meshgrid(*[side] * count)).ravel()
    assert depth[ranking.in_region(np.exp(-depth) / np.exp(-depth).sum())].max() == approx(drop, rel=2e-3)


def test_coverage_of_the_probability_region():
    rng = np.random.default_rng(0)
    n = rng.poisson(100, 400_000)
    variance = rng.chisquare(n - 1) / n
    shape = (n * (variance - 1 - np.log(variance)) + rng.chisquare(1, n.size)) / 2
    drop = formulas.log_poisson(n, n) - formulas.log_poisson(n, 100) + shape
    assert np.mean(drop < 3.125694) == approx(0.898, abs=0.002)


def test_confusion_of_shapes():
    found = compare([normal(mean) for mean in (0, 0.2, 0.4)], detections=100)
    rows = [0.841345, 0.157305, 0.001350], [0.158655, 0.682689, 0.158655], [0.001350, 0.157305, 0.841345]
    assert found["separation"][0] == approx([0, 1, 2], rel=1e-3)
    assert np.all(abs(found["confusion"] - rows) < 3.5 * found["confusion_error"])
    assert found["confusion_error"].max() < 0.008


def test_confusion_of_rates_ties_and_priors():
    found = compare([normal(expected=10), normal(expected=15)])
    assert [found["confusion"][0, 1], found["confusion"][1, 0]] == approx([0.208444, 0.267611], abs=0.02)
    twins = {"a": normal(), "b": normal()}
    assert compare(twins, detections=5)["confusion"].tolist() == [[0.5, 0.5]] * 2
    assert compare(twins, detections=5, priors={"b": 2})["confusion"].tolist() == [[0, 1]] * 2


def test_measurement_error():
    found = compare(PAIR_A, errors={"x": 1}, detections=10)
    keys = "kl", "log_ratio_variance", "detections_needed"
    assert [found[key][0, 1] for key in keys] == approx([0.088908, 0.121302, 15.346], rel=2e-3)


@pytest.mark.parametrize("sd", [0.01, 0.3, 10])
def test_measurement_error_at_edges(sd):
    def density(y, top):
        return (
            stats.norm.sf((abs(y - top / 2) - top / 2) / sd) - stats.norm.sf((abs(y - top / 2) + top / 2) / sd)
        ) / top

    y = np.linspace(-8 * sd, 1.1 + 8 * sd, 20001)
    expected = np.trapezoid(density(y, 1.1) * np.log(density(y, 1.1) / density(y, 1)), y)
    found = compare([job({"model": "uniform", "of": "x", "min": 0, "max": top}) for top in (1.1, 1)], errors={"x": sd})
    assert found["kl"][0, 1] == approx(expected, rel=0.01)


@pytest.mark.parametrize(("errors", "blur"), [({}, 0), ({"chirp_mass": "20%"}, 0.2)])
def test_selection_comes_before_error(errors, blur):
    models = [job({"model": "log_normal", "of": "chirp_mass", "mu": 0, "sigma": s}, expected=1) for s in (0.3, 0.4)]
    found = compare(models, reference_mass=1, errors=errors)
    assert found["detections"][0] == approx(1.324785, rel=1e-4)
    assert found["kl"][0, 1] == approx(gaussian_kl(0.225, np.hypot(0.3, blur), 0.4, np.hypot(0.4, blur)), rel=0.01)


@pytest.mark.parametrize("error", ["1%", 1e-6])
def test_a_small_error_changes_little(error):
    shape = 0.3 if error == "1%" else 5  # in ln x, the first falls as exp(-exp(u))
    models = [job({"model": "gamma", "of": "x", "shape": each, "scale": 1}) for each in (shape, shape + 0.01)]
    expected = gammaln(shape + 0.01) - gammaln(shape) - 0.01 * digamma(shape)
    assert compare(models, errors={"x": error})["kl"][0, 1] == approx(expected, rel=0.01)


def test_marginals_are_exact_only_where_they_separate():
    second = {"model": "normal", "of": "y", "mean": "x", "sd": 1}
    models = [job(*normal(mean)["population"], second) for mean in (0, 1)]
    exact, binned = compare(models, of="x"), compare(models, of="y")
    assert (exact["kl"][0, 1], exact["bins"][0, 1]) == (approx(0.5, rel=1e-3), 0)
    assert binned["bins"][0, 1] and binned["kl"][0, 1] == approx(0.25, abs=4 * binned["kl_error"][0, 1])


def test_power_laws_against_quadrature():
    def density(x, slope):
        return (slope + 1) * x**slope / (50 ** (slope + 1) - 5 ** (slope + 1))

    found = compare([job({"model": "power_law", "of": "m", "slope": s, "min": 5, "max": 50}) for s in (-2.3, -2.2)])
    expected = quad(lambda x: density(x, -2.3) * np.log(density(x, -2.3) / density(x, -2.2)), 5, 50)[0]
    assert found["kl"][0, 1] == approx(expected, rel=0.01)
