import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from hiermc.diagnostics import marginal_mode

pytestmark = pytest.mark.filterwarnings("error")
REPEATS = 40


def modes(draw, low=-np.inf, high=np.inf):
    rng = np.random.default_rng(1)
    return np.array([marginal_mode(draw(rng), 1000, low, high) for _ in range(REPEATS)])


@pytest.mark.parametrize(
    ("posterior", "exact"),
    [
        (stats.norm(), 0),
        (stats.gamma(2), 1),
        (stats.gamma(10), 9),
        (stats.lognorm(0.5), np.exp(-0.25)),
        (stats.lognorm(1), np.exp(-1)),
        (stats.invgamma(4), 1 / 5),
        (stats.beta(9, 2), 8 / 9),
        (stats.cauchy(), 0),
        (stats.halfnorm(), 0),
        (stats.halfcauchy(), 0),
        (stats.expon(), 0),
        (stats.gamma(0.5), 0),
        (stats.beta(4, 1), 1),
    ],
    ids=lambda case: f"{case.dist.name}{case.args}" if hasattr(case, "dist") else "",
)
def test_bias_and_scatter_from_1000_draws(posterior, exact):
    """The promise is a bias under 0.05 sd and a scatter under 0.12 sd; each gets 3 of its standard errors."""
    sd = posterior.std() if np.isfinite(posterior.std()) else np.diff(posterior.interval(0.68))[0] / 2
    errors = (modes(lambda rng: posterior.rvs(1000, random_state=rng), *posterior.support()) - exact) / sd
    assert abs(errors.mean()) < 0.05 + 3 * errors.std() / np.sqrt(REPEATS)
    assert errors.std() < 0.12 * (1 + 3 / np.sqrt(2 * REPEATS))


def test_a_peak_at_the_edge_is_the_edge_itself():
    assert np.median(modes(lambda rng: 0.1 + np.abs(rng.normal(size=1000)), low=0.1)) == 0.1
    assert np.median(modes(lambda rng: 0.3 - rng.exponential(size=1000), high=0.3)) == 0.3


@pytest.mark.parametrize(("share", "width", "other"), [(0.6, 1, 4), (0.6, 1, 1000), (0.25, 0.05, 3)])
def test_the_highest_of_two_peaks_wins_even_with_less_mass(share, width, other):
    found = modes(
        lambda rng: np.where(rng.random(1000) < share, rng.normal(0, width, 1000), rng.normal(other, 1, 1000))
    )
    assert np.median(np.abs(found)) < 0.2 * width
    assert np.abs(found).max() < other / 4


def test_repeats_are_no_peaks_though_the_ess_exceeds_the_draws():
    """1000 distinct draws, each held as long as a chain that accepts 40% would. They promise a scatter of 0.12."""
    rng = np.random.default_rng(4)
    found = [marginal_mode(np.repeat(rng.normal(size=1000), rng.geometric(0.4, 1000)), 3000) for _ in range(REPEATS)]
    assert np.abs(found).max() < 3 * 0.12


def test_repeated_draws_count_once():
    draws = np.random.default_rng(2).gamma(3, size=1000)
    assert marginal_mode(np.repeat(draws, 7), 1000, 0) == pytest.approx(marginal_mode(draws, 1000, 0), abs=0.02)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(-30, 30), st.floats(-1e7, 1e7))
def test_units_and_offsets_do_not_matter(exponent, offset):
    draws, scale = np.random.default_rng(3).gamma(3, size=1000), 10.0**exponent
    moved = marginal_mode((draws + offset) * scale, 1000, offset * scale)
    assert moved / scale - offset == pytest.approx(marginal_mode(draws, 1000, 0), abs=0.01)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1, max_size=60), st.integers(0, 100))
def test_any_draws_give_a_mode_among_them(draws, ess):
    assert min(draws) <= marginal_mode(np.array(draws), ess) <= max(draws)
