"""ln L and its Monte Carlo variances, through Model.evaluate."""

import numpy as np
import pytest

import hiermc
from tests.populations.test_black_holes import EXACT_INTEGRALS, GWPOPULATION, NAMES, POINTS
from tests.runner.jobs import DISTANCES, SHARED, needs_shared
from tests.samples import toy

POINT = {"centre": 1.0, "width": 1.2}


@needs_shared
def test_the_black_holes_match_gwpopulation():
    found = hiermc.load_job(SHARED / "jobs/black_holes.yaml").model.evaluate(dict(zip(NAMES, POINTS.T, strict=True)))
    np.testing.assert_allclose(found.log_likelihood, GWPOPULATION, atol=0.005)
    np.testing.assert_allclose(found.log_likelihood, EXACT_INTEGRALS, atol=2e-4)
    np.testing.assert_allclose(found.variance, [0.189023, 0.109706, 1.035763], atol=0.005)
    np.testing.assert_allclose(found.detected_fraction, [1.513814e-3, 6.109946e-3, 5.776609e-4], rtol=0.005)


def test_it_equals_plain_sums_in_any_shape():
    samples, injections = toy.selected(np.arange(20, 50), 20_000)
    grid, model = toy.Grid(samples, injections, points=5), toy.model(samples, injections)
    found = model.evaluate({name: values.reshape(5, 5) for name, values in grid.hypers.items()})
    np.testing.assert_allclose(found.log_likelihood, grid.log_likelihood.reshape(5, 5), rtol=1e-10)
    np.testing.assert_allclose(found.variance, grid.variance.reshape(5, 5), rtol=1e-8)
    assert model.evaluate(POINT).log_likelihood.shape == ()
    assert not model.evaluate(POINT | {"width": -1}).log_likelihood > -np.inf


@pytest.mark.parametrize("redrawn", ["samples", "injections"])
def test_each_variance_is_that_of_repeated_draws(redrawn):
    rng, repeats, found = np.random.default_rng(1), 300, []
    seen = toy.measure(rng, 8, 0)
    makers = {"samples": lambda: toy.sample(rng, seen, 300), "injections": lambda: toy.inject(rng, 2000)}
    fixed = {name: make() for name, make in makers.items()}
    for _ in range(repeats):
        evaluation = toy.model(**fixed | {redrawn: makers[redrawn]()}).evaluate(POINT)
        found.append([evaluation.log_likelihood, getattr(evaluation, f"variance_of_{redrawn}")])
    values, variances = np.transpose(found)
    assert variances.mean() == pytest.approx(values.var(ddof=1), rel=3.5 * (2 / repeats) ** 0.5)


@pytest.mark.parametrize(
    ("hypers", "message"),
    [
        ({"centre": 1}, "need a value: width"),
        (POINT | {"widht": 1}, "'widht' is not a free"),
        ({"centre": [1, 2], "width": [1, 2, 3]}, "broadcast"),
        (POINT | {"width": "wide"}, "must be numbers"),
    ],
)
def test_bad_values_are_refused(hypers, message):
    with pytest.raises(hiermc.InputError, match=message):
        toy.model(*toy.selected(10, 100)).evaluate(hypers)


def test_other_likelihoods_are_refused():
    with pytest.raises(hiermc.InputError, match="needs likelihood: samples"):
        hiermc.load_job(DISTANCES).model.evaluate({"alpha": 2})
