import numpy as np
import pytest
from scipy import stats

from hiermc import Gaussian, InputError, Measured
from hiermc.catalogue import Catalogue

MEASURES = {"linear": lambda x: x, "inverse": lambda x: 1 / x, "log": np.log, "log10": np.log10}
CORRELATION = np.array([[1, 0.8, -0.3], [0.8, 1, 0.1], [-0.3, 0.1, 1]])
CORRELATION_COLUMNS = {"a_b_corr": [0.8], "c_a_corr": [-0.3], "b_c_corr": [0.1]}


def observed(measured, columns, hypers=None, **options):
    return Gaussian(measured, **options).observe(Catalogue(columns), hypers or {})


def points(observations, residuals, **hypers):
    """The parameters, (parameter, point), and the weight of a single source."""
    x, log_weight = observations.points(residuals[..., None], {name: np.asarray(h) for name, h in hypers.items()})
    return np.stack(list(x.values()))[..., 0], log_weight[..., 0]


@pytest.mark.parametrize("coordinate", MEASURES)
def test_the_weight_is_scipys_likelihood_times_the_volume(coordinate):
    value, error, offset, noise = np.array([0.9, 30, -4]), np.array([0.1, 2, 0.5]), np.array([0.05, 1.5, -1]), 0.5
    measured = {
        "a": Measured(offset=0.05, coordinate=coordinate),
        "b": Measured(error=2, offset="zero", unit="deg"),
        "c": Measured(error="noise", offset="shift"),
    }
    columns = {"a": [0.9], "a_error": [0.1], "b": [30], "zero": [1.5], "c": [-4], **CORRELATION_COLUMNS}
    observations = observed(measured, columns, {"noise": (0, 1), "shift": (-2, 2)})
    residuals, h = np.random.default_rng(0).normal(size=(3, 20)), 1e-5

    def at(residuals):
        return points(observations, residuals, noise=noise, shift=-1.0)

    (a, b, c), log_weight = at(residuals)
    expected = np.stack([MEASURES[coordinate](a), np.degrees(b), c], -1) + offset
    log_likelihood = stats.multivariate_normal(value, CORRELATION * np.outer(error, error)).logpdf(expected)
    log_volume = np.log(np.abs(at(residuals + h)[0] - at(residuals - h)[0]) / (2 * h)).sum(0)
    per_radian = np.log(180 / np.pi)
    np.testing.assert_allclose(log_weight, log_likelihood + per_radian + log_volume, atol=1e-7)
    assert observations.needs == {"noise", "shift"}


@pytest.mark.parametrize("coordinate", MEASURES)
def test_an_error_of_zero_is_an_exact_value(coordinate):
    observations = observed({"x": Measured(error=0, coordinate=coordinate)}, {"x": [MEASURES[coordinate](2.5)]})
    x, log_weight = points(observations, np.array([[-3.0, 0, 1]]))
    np.testing.assert_allclose(x, 2.5)
    assert np.isfinite(log_weight).all()


def test_simulated_errors_have_the_catalogues_covariance():
    count, error = 40_000, np.array([0.01, 2, 0.5])
    like = {"a_error": [0.01], "b_error": [2], "c_error": [0.5], **CORRELATION_COLUMNS}
    like = Catalogue({name: np.repeat(cell, count) for name, cell in like.items()})
    likelihood = Gaussian({"a": Measured(coordinate="inverse"), "b": Measured(unit="deg"), "c": Measured(offset=3)})
    true = {"a": np.full(count, 4.0), "b": np.full(count, np.pi / 2), "c": np.zeros(count)}
    data = likelihood.simulate(true, {}, like, np.random.default_rng(0), noisy=True)
    pulls = (np.stack([data[name] for name in "abc"], -1) - [0.25, 90, 3]) / error
    np.testing.assert_allclose(pulls.mean(0), 0, atol=4 / count**0.5)
    np.testing.assert_allclose(np.cov(pulls.T), CORRELATION, atol=4 * (2 / count) ** 0.5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"a_error": [1, -1]}, "row 2, column 'a_error': -1 is negative"),
        ({"b": [np.nan, 1]}, "row 1, column 'b'"),
        ({"b_a_corr": [0, 1]}, "row 2, column 'b_a_corr'.*between -1 and 1"),
        ({"a_b_corr": [0, 0.9], "a_c_corr": [0, 0.9], "b_c_corr": [0, -0.9]}, "row 2.*not positive definite"),
    ],
)
def test_bad_rows_are_named(changes, message):
    columns = {name: [1, 1] for name in ("a", "b", "c", "a_error", "b_error", "c_error")}
    with pytest.raises(InputError, match=message):
        observed(dict.fromkeys("abc", Measured()), columns | changes)


def test_fisher_refuses_a_value_where_it_is_undefined():
    with pytest.raises(InputError, match=r"row 2, column 'd'.*not at a positive d"):
        observed({"d": Measured(error=0.1, coordinate="inverse")}, {"d": [1, -0.1]}, fisher={"d": "linear"})


def test_a_column_may_look_like_arithmetic():
    observations = observed({"colour": Measured("g-r", offset="7")}, {"g-r": [2], "g-r_error": [1], "7": [0.5]})
    assert points(observations, np.zeros((1, 1)))[0] == 1.5
