import numpy as np
from scipy import stats

from hiermc import Gamma, Gaussian, Measured, Mixture, Model, Normal
from hiermc.arrays import numerical

VALUE, ERROR = np.array([-1.0, 0.5, 4]), np.array([0.3, 1, 2])


def mixture():
    population = Mixture(of="x", weights=[0.3], components=[Normal(mean="m", sd=1), Normal(mean=3, sd=2)])
    return Model({"x": VALUE, "x_error": ERROR}, Gaussian({"x": Measured()}), population, {"m": Normal(mean=1, sd=5)})


def test_the_posterior_and_the_memberships_against_scipy():
    model, rng = mixture(), np.random.default_rng(0)
    scores, residuals = rng.normal(size=(6, 1)), rng.normal(size=(6, 1, 3))
    m, x = 1 + 5 * scores, VALUE + ERROR * residuals[:, 0]
    first, second = 0.3 * stats.norm.pdf(x, m, 1), 0.7 * stats.norm.pdf(x, 3, 2)
    joint = stats.norm.logpdf(m[:, 0], 1, 5) + np.log(stats.norm.pdf(VALUE, x, ERROR) * (first + second)).sum(1)
    np.testing.assert_allclose(model.log_posterior(scores, residuals), joint + np.log(5 * ERROR.prod()))
    np.testing.assert_allclose(model.branch_shares({"m": m, "x": x})[0], first / (first + second))


def test_memberships_are_even_where_no_density_or_an_infinite_one_decides():
    parts = [Gamma(shape=0.5, scale=1), Gamma(shape=2, scale="m")]
    population = Mixture(of="x", weights=[0.3], components=parts)
    model = Model({"x": VALUE, "x_error": ERROR}, Gaussian({"x": Measured()}), population, {"m": [1, 2]})
    shares = numerical(model.branch_shares)({"m": np.ones(1), "x": np.array([-1.0, 0, 1])})
    first, second = 0.3 * stats.gamma.pdf(1, 0.5), 0.7 * stats.gamma.pdf(1, 2)
    np.testing.assert_allclose(shares[0], [0.5, 0.5, first / (first + second)])


def test_the_parts_of_a_catalogue_multiply():
    model, scores, residuals = mixture(), np.array([[0.4]]), np.array([[[0.1, -1, 2]]])
    parts = [model.take(np.array(rows)).log_posterior(scores, residuals[..., rows]) for rows in ([2, 0], [1])]
    np.testing.assert_allclose(sum(parts) - stats.norm.logpdf(0.4), model.log_posterior(scores, residuals))
