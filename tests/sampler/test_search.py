"""What is known of the posterior before any walker starts."""

import numpy as np
import pytest
from scipy.stats import norm

import hiermc
from hiermc.arrays import numerical, stream
from hiermc.sampler import search as searching
from hiermc.sampler.climb import Peaks, polished
from hiermc.sampler.components import Components
from hiermc.sampler.labellings import clustered_starts
from hiermc.sampler.outline import outline
from hiermc.sampler.search import search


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


@pytest.mark.parametrize(("surveyed", "centres", "climbs"), [(1, True, [3]), (1, False, [3, 7]), (2, True, [7, 7])])
def test_a_large_catalogues_peak_is_centred_or_else_climbed_with_full_pools(surveyed, centres, climbs, monkeypatch):
    """Two surveyed peaks that turn out to be one are centred too."""
    x = stream(0).normal(0, 2**0.5, 3000)
    model = measured(x, 1, hiermc.Normal(of="x", mean="mu", sd=1), {"mu": [-2, 2]})
    survey, refine, recentred, pools, moved = searching._survey, searching._refine, searching.recentred, [], []

    def centring(*given):
        moved.append(recentred(*given) if centres else None)
        return moved[-1]

    monkeypatch.setattr(searching, "_survey", lambda *given: survey(*given).take([0] * surveyed))
    monkeypatch.setattr(searching, "_refine", lambda *given: pools.append(given[3]) or refine(*given))
    monkeypatch.setattr(searching, "recentred", centring)
    peaks = numerical(search)(model, stream(0), lambda: None, 17)[0]
    assert (pools, [each is not None for each in moved]) == (climbs, [centres] * surveyed)
    [[found]] = model.priors.table(peaks.scores)
    assert abs(found - x.mean()) < 0.5 * (2 / len(x)) ** 0.5


def measured(x, error, population, priors):
    return hiermc.Model({"x": x}, hiermc.Gaussian({"x": hiermc.Measured(error=error)}), population, priors)


def ordered(x, count, rising=True):
    priors = {"w": hiermc.Dirichlet(concentration=[1] * count)}
    for k in range(count):
        edges = {"min" if rising else "max": f"mean{k - 1}"} if k else {}
        priors |= {f"mean{k}": hiermc.Uniform(**{"min": -50, "max": 50} | edges), f"sd{k}": [0.1, 6]}
    components = [hiermc.Normal(mean=f"mean{k}", sd=f"sd{k}") for k in range(count)]
    return measured(x, 0.1, hiermc.Mixture("x", components=components, weights="w"), priors)


def best_mode(model):
    peaks = numerical(search)(model, stream(0), lambda: None)[0]
    return dict(zip(model.priors.names, model.priors.table(peaks.scores[0]), strict=True))


@pytest.mark.parametrize("rising", [True, False])
def test_a_mixture_of_many_components_converges_in_its_best_mode(rising):
    rng, means = np.random.default_rng(0), np.arange(-30, 31, 12.0)[:: 1 if rising else -1]
    member = rng.integers(len(means), size=600)
    x = rng.normal(means[member], 1)
    result = hiermc.run(ordered(x, len(means), rising), workers=1, ess=400)
    assert result.converged
    for k in range(len(means)):  # the components do not overlap, so each mean has the posterior of its own sample
        own = x[member == k]
        assert result[f"mean{k}"].mean() == pytest.approx(own.mean(), abs=0.2 * own.std() / len(own) ** 0.5)


@pytest.mark.parametrize(
    ("means", "sds", "counts", "best"),
    [
        ([-40, -25, -10, -6, 10, 16, 35], [1, 1, 0.3, 0.3, 1.5, 1.5, 1], 60, [-40, -25, -10, -6, 13, 35]),
        ([-20, 0, 10, 14, 22, 30], [4, 1, 0.6, 0.6, 1, 1], [360, 48, 48, 48, 48, 48], [-20, 0, 10, 14, 22, 30]),
    ],
    ids=["a clump too many", "one heavy and broad"],
)
def test_clusters_are_chosen_by_likelihood_and_not_by_distance(means, sds, counts, best):
    found = best_mode(ordered(np.random.default_rng(0).normal(np.repeat(means, counts), np.repeat(sds, counts)), 6))
    np.testing.assert_allclose([found[f"mean{k}"] for k in range(6)], best, atol=0.8)


def test_a_cluster_goes_to_the_component_whose_priors_suit_it():
    x = np.random.default_rng(0).normal(np.repeat([-30, -15, 0, 20, 30], 60), np.repeat([0.5, 0.5, 3, 0.5, 0.5], 60))
    priors = {"w": hiermc.Dirichlet(concentration=[1] * 5), "mean0": [-50, 50], "sd0": [2, 10]}
    for k in range(1, 5):
        priors |= {f"mean{k}": [-50, 50], f"sd{k}": [0.1, 1]}
    components = [hiermc.Normal(mean=f"mean{k}", sd=f"sd{k}") for k in range(5)]
    model = measured(x, 0.1, hiermc.Mixture("x", components=components, weights="w"), priors)
    starts, clear = numerical(clustered_starts)(model, stream(0), lambda: None)
    assert clear and len(starts) == 24  # the narrow four in every order
    np.testing.assert_allclose(model.priors.values(np.array(starts))[0]["mean0"], x[120:180].mean(), atol=0.1)


def unordered(count):
    x = np.random.default_rng(1).normal(np.repeat(12.0 * np.arange(count) - 24, 25), np.hypot(1, 0.2))
    components = [hiermc.Normal(mean=f"mean{k}", sd=1) for k in range(count)]
    population = hiermc.Mixture("x", components=components, weights=[1 / count] * (count - 1))
    return x, measured(x, 0.2, population, {f"mean{k}": [-50, 50] for k in range(count)})


def test_every_labelling_counts_in_the_evidence():
    (x, model), sd = unordered(4), np.hypot(1, 0.2)
    clumps = x.reshape(4, 25)
    exact = norm.logpdf(clumps, clumps.mean(1, keepdims=True), sd).sum() - len(x) * np.log(4)
    exact += 4 * np.log(sd * (2 * np.pi / 25) ** 0.5 / 100) + np.log(24)
    assert hiermc.select([model], workers=1).summary()["models"]["model_1"]["ln_evidence"] == pytest.approx(
        exact, abs=0.1
    )


def test_too_many_labellings_are_refused():
    with pytest.raises(hiermc.InputError, match=r"trade places.*order"):
        hiermc.run(unordered(5)[1], workers=1)


def test_precise_sources_that_agree_have_their_narrow_mode_found():
    pulls = [(q := norm.ppf((np.arange(count) + 0.5) / count)) / q.std() for count in (4, 6)]
    x, error = np.concatenate([0.012 * pulls[0], 3 * pulls[1]]), np.repeat([0.01, 1], [4, 6])
    sd = np.geomspace(1e-4, 30, 4001)
    precision = 1 / (sd[:, None] ** 2 + error**2)
    gaps = x - (precision @ x / precision.sum(1))[:, None]
    density = np.exp(((np.log(precision) - precision * gaps**2).sum(1) - np.log(precision.sum(1))) / 2)
    priors = {"mean": [-100, 100], "sd": hiermc.LogUniform(min=1e-4, max=30)}
    likelihood, population = hiermc.Gaussian({"x": hiermc.Measured()}), hiermc.Normal("x", mean="mean", sd="sd")
    result = hiermc.run(hiermc.Model({"x": x, "x_error": error}, likelihood, population, priors), workers=1)
    assert result.converged
    assert np.mean(result["sd"] < 0.1) == pytest.approx(
        density[sd < 0.1].sum() / density.sum(), abs=4 * 0.42 / 1000**0.5
    )
