import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from hiermc.diagnostics import Mixing, bulk_ess, mixing

pytestmark = pytest.mark.filterwarnings("error")


def autoregressive(correlation, shape=(4, 8, 500, 1), seed=0):
    """Stationary unit normals with this lag-one correlation along the steps."""
    noise = np.random.default_rng(seed).normal(size=shape)
    noise[:, :, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], noise, axis=2)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.8])
def test_ess_of_an_ar1_process(correlation):
    ess = bulk_ess(autoregressive(correlation, (4, 8, 1000, 16)))
    exact = 32_000 * (1 - correlation) / (1 + correlation)
    # Sokal's variance of one estimate, 2 (2M + 1) / n, with a window M of five autocorrelation times.
    error = np.sqrt(2 * (10 * 32_000 / exact + 1) / 32_000 / 16)
    assert ess.mean() == pytest.approx(exact, rel=4 * error)


def test_figures_are_those_of_arviz_with_ensembles_as_chains():
    draws = np.exp(autoregressive(0.7, (4, 8, 100, 3))).round(2)
    found, chains = mixing(draws), np.moveaxis(draws, -1, 0)
    by_walker, by_step = chains.reshape(3, 4, -1), chains.swapaxes(2, 3).reshape(3, 4, -1)
    np.testing.assert_allclose(found.bulk, array_stats.ess(by_walker))
    np.testing.assert_allclose(found.rhat, np.maximum(array_stats.rhat(by_walker), array_stats.rhat(by_step)))
    np.testing.assert_array_equal(found.bulk, bulk_ess(draws))
    untied = autoregressive(0.7)
    assert mixing(untied).tail[0] == pytest.approx(array_stats.ess(untied.reshape(4, -1), method="tail", prob=0.05))


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda x: x + np.array([0, 0, 0, 1.0])[:, None, None, None], id="an ensemble elsewhere"),
        pytest.param(lambda x: x * np.array([1, 1, 1, 2.0])[:, None, None, None], id="an ensemble wider"),
        pytest.param(lambda x: x + np.linspace(0, 1, 500)[:, None], id="a common drift"),
        pytest.param(lambda x: x + (np.arange(8) < 4)[:, None, None], id="walkers in two groups"),
    ],
)
def test_rhat_sees(spoil):
    draws = autoregressive(0.3)
    assert mixing(draws).reached(1000).all()
    assert mixing(spoil(draws)).rhat[0] > 1.02


def test_one_frozen_walker_in_many_is_not_converged():
    draws = autoregressive(0, (4, 32, 20, 1))
    draws[2, 5] = 0.0
    found = mixing(draws)
    assert min(found.bulk[0], found.tail[0]) > 1000
    assert found.rhat[0] < 1.01
    assert not found.reached(1000).any()
    assert found.growth(1000) > 1


@pytest.mark.parametrize(
    "draws",
    [
        *(autoregressive(0)[:, :, :steps] for steps in (0, 1, 9)),
        np.full((4, 8, 50, 1), 0.1),
        np.repeat(autoregressive(0, (4, 8, 1, 1)), 50, axis=2),
        np.full((4, 8, 50, 1), np.nan),
    ],
)
def test_what_cannot_be_measured_never_passes(draws):
    found = mixing(draws)
    assert (found.bulk[0], found.tail[0], found.rhat[0], bulk_ess(draws)[0]) == (0, 0, np.inf, 0)
    assert not found.reached(1).any()
    assert 1 < found.growth(1) < np.inf


@pytest.mark.parametrize(
    ("bulk", "tail", "rhat", "factor"), [(250, 900, 1, 4), (900, 500, 1, 2), (2000, 2000, 1.03, 3.03)]
)
def test_growth_follows_the_worst_figure(bulk, tail, rhat, factor):
    found = Mixing(np.array([bulk, 5000]), np.array([tail, 5000]), np.array([rhat, 1]), np.zeros((2, 2, 2), bool))
    assert found.growth(1000) == pytest.approx(factor, abs=0.005)
    assert found.reached(1000).tolist() == [False, True]
