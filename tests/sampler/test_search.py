"""What is known of the posterior before any walker starts."""

import numpy as np
import pytest
from scipy.stats import norm

import hiermc
from hiermc.arrays import numerical, stream
from hiermc.sampler.climb import Peaks, polished
from hiermc.sampler.components import Components
from hiermc.sampler.outline import outline


def normal_terms(mean, covariance):
    return lambda scores: (
        -0.5 * np.einsum("ni,ij,nj->n", scores - mean, np.linalg.inv(covariance), scores - mean)[:, None]
    )


def test_polishing_recovers_a_correlated_normal():
    mean, covariance = np.linspace(-0.2, 0.2, 6), 0.4 * np.eye(6) + 0.3
    peak = polished(normal_terms(mean, covariance), Peaks(np.zeros((1, 6)), np.zeros(1), np.eye(6)[None]), stream(0))
    np.testing.assert_allclose(peak.scores[0], mean, atol=1e-6)
    np.testing.assert_allclose(peak.bases[0] @ peak.bases[0].T, covariance, atol=1e-6)


def test_a_normal_needs_no_outline():
    peak = Components(np.ones(1), np.zeros((1, 3)), np.eye(3)[None])
    assert outline(normal_terms(0, np.eye(3)), peak, 10, stream(0)) is peak


@pytest.mark.parametrize("seed", range(4))
def test_the_outline_follows_a_curved_ridge(seed):
    """x is normal and y follows x², so the peak's own normal misses both horns."""

    def terms(scores):
        return np.column_stack([norm.logpdf(scores[:, 0]), norm.logpdf(scores[:, 1], scores[:, 0] ** 2 / 2, 0.3)])

    peak = Components(np.ones(1), np.zeros((1, 2)), np.diag([1, 0.3])[None])
    horns = np.array([[-2.2, 2.42], [2.2, 2.42]])
    shape = numerical(outline)(terms, peak, 10, stream(seed))
    shortfall, unaided = (terms(horns).sum(1) - fit.log_density(horns) for fit in (shape, peak))
    assert shortfall.max() < np.log(20) < unaided.min() - 4


@pytest.mark.parametrize("rising", [True, False])
def test_a_mixture_of_many_components_finds_its_best_mode(rising):
    rng, means = np.random.default_rng(0), np.arange(-30, 31, 12.0)[:: 1 if rising else -1]
    member = rng.integers(len(means), size=600)
    x = rng.normal(means[member], 1)
    priors = {"w": hiermc.Dirichlet(concentration=[1] * len(means))}
    for k in range(len(means)):
        edges = {"min" if rising else "max": f"mean{k - 1}"} if k else {}
        priors |= {f"mean{k}": hiermc.Uniform(**{"min": -50, "max": 50} | edges), f"sd{k}": [0.2, 5]}
    components = [hiermc.Normal(mean=f"mean{k}", sd=f"sd{k}") for k in range(len(means))]
    population = hiermc.Mixture("x", components=components, weights="w")
    model = hiermc.Model({"x": x}, hiermc.Gaussian({"x": hiermc.Measured(error=0.2)}), population, priors)
    result = hiermc.run(model, workers=1, ess=400)
    assert result.converged
    for k in range(len(means)):  # the components do not overlap, so each mean has the posterior of its own sample
        own = x[member == k]
        assert result[f"mean{k}"].mean() == pytest.approx(own.mean(), abs=0.2 * own.std() / len(own) ** 0.5)
