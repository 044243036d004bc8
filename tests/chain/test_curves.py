import numpy as np
import pytest
from scipy import stats
from scipy.integrate import cumulative_trapezoid

from hiermc.chain.curves import CURVES, DRAWN_SOURCES, tabulate
from hiermc.populations import Galaxy, LogNormal, Mixture, MultivariateNormal, Normal, Product, Uniform

pytestmark = pytest.mark.filterwarnings("error")
# Kolmogorov's 0.1% point for the pooled sample, plus the tails that the grid leaves out.
CDF_ERROR = 1.95 / np.sqrt(DRAWN_SOURCES) + 0.002


def cumulative(curve):
    return cumulative_trapezoid(curve.density, curve.grid, initial=0)


def test_a_narrow_cluster_in_a_broad_field_is_exact_and_resolved():
    components = [Normal(mean="centre", sd=0.003), LogNormal(mu="mu", sigma=1)]
    members, centre = np.linspace(0.5, 0.7, 9), np.linspace(0.1345, 0.1355, 9)
    population = Mixture("d", components=components, weights=["members"])
    curve = tabulate(population, {"members": members, "centre": centre, "mu": np.asarray(0.0)}, {}, 0)["d"]
    cluster, field = stats.norm.pdf(curve.grid, centre[:, None], 0.003), stats.lognorm.pdf(curve.grid, 1)
    np.testing.assert_allclose(curve.density, members[:, None] * cluster + (1 - members[:, None]) * field)
    assert np.diff(curve.grid[np.abs(curve.grid - 0.135) < 0.006]).max() < 0.003 / 5
    assert stats.lognorm.ppf(0.995, 1) < curve.grid[-1] < stats.lognorm.ppf(0.9999, 1)


def test_a_conditional_parameter_follows_each_draw():
    population = Product([Normal(of="x", mean="mean", sd=1.6), Normal(of="y", mean="x", sd=1.2)])
    means = np.linspace(-0.3, 0.3, CURVES)
    curve = tabulate(population, {"mean": means}, {}, 0)["y"]
    assert np.abs(cumulative(curve) - stats.norm.cdf(curve.grid, means[:, None], 2)).max() < CDF_ERROR


def test_a_multivariate_normal_is_exact():
    curve = tabulate(
        MultivariateNormal(("x", "y"), mean=[0, "mean"], sd=[1, 2], corr=[0.8]), {"mean": np.array([1.0])}, {}, 0
    )["y"]
    np.testing.assert_allclose(curve.density[0], stats.norm.pdf(curve.grid, 1, 2))


def test_equal_draws_give_a_band_of_no_width():
    population = Product([Normal("x", mean=0, sd="sd"), Normal("y", mean="x", sd=1)])
    density = tabulate(population, {"sd": np.ones(500)}, {}, 0)["y"].density
    assert len(density) == CURVES
    np.testing.assert_allclose(density, np.broadcast_to(density[0], density.shape))


def test_columns_are_averaged_over_and_edges_keep_their_height():
    hypers, columns = {"low": np.zeros(CURVES)}, {"top": np.array([1.0, 2.0])}
    curve = tabulate(Uniform("x", min="low", max="top"), hypers, columns, 0)["x"]
    exact = (curve.grid.clip(0, 1) + curve.grid / 2) / 2
    assert np.abs(cumulative(curve) - exact).max() < CDF_ERROR
    # Over 200 points fall under the kernel there, so 4 standard errors are under 28%; a plain kernel loses 50%.
    assert curve.density[0, 0] == pytest.approx(0.75, rel=0.28)


def test_a_joint_factor_matches_its_own_draws():
    galaxy = Galaxy(("d", "l", "b"), bulge_fraction="A", bulge_radius=0.5, disk_radius=2.5, disk_height=0.2)
    curves = tabulate(galaxy, {"A": np.full(100, 0.25)}, {}, 0)
    for name, draws in galaxy.draw({"A": np.asarray(0.25)}, (400_000,), np.random.default_rng(5)).items():
        expected = np.searchsorted(np.sort(draws), curves[name].grid) / len(draws)
        assert np.abs(cumulative(curves[name]) - expected).max() < CDF_ERROR


def test_no_draws_give_no_curves():
    assert tabulate(Normal("x", mean="mean", sd=1), {"mean": np.empty(0)}, {}, 0) == {}
