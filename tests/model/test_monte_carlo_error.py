"""The sums over posterior samples and injections, and the variance that they report, against repeated draws."""

import numpy as np
import pytest
from scipy import stats

import hiermc
from hiermc.model.monte_carlo import Focus

COUNTS = [40, 150, 900]
CENTRES = np.repeat([-1.0, 0.3, 1.2], COUNTS)
SCORES = np.array([[0.1]])
REPEATS = 300


def repeated(seed):
    rng = np.random.default_rng(seed)
    samples = {"source": np.repeat(list("abc"), COUNTS), "x": rng.normal(CENTRES, 0.7)}
    injected = rng.normal(0, 2, 1000)
    found = injected[injected > 0]
    injections = hiermc.Injections({"x": found, "density": stats.norm.pdf(found, 0, 2)}, "density", len(injected))
    population, selection = hiermc.Normal("x", mean="centre", sd=1), hiermc.Selection(injections=injections)
    model = hiermc.Model(samples, hiermc.Samples("flat"), population, {"centre": [-3, 3]}, selection=selection)
    return model.focused(Focus(SCORES, 0, 0)), samples["x"]


def test_every_sample_counts_whatever_the_number_that_its_source_has():
    model, x = repeated(0)
    densities = np.split(stats.norm.pdf(x, model.priors.table(SCORES).item()), np.cumsum(COUNTS)[:-1])
    total, _ = model.sums.samples.log_total(model.hypers(SCORES)[0])
    assert total.item() == pytest.approx(sum(np.log(part.mean()) for part in densities), abs=1e-4)


def test_the_reported_variances_are_those_of_repeated_draws():
    models = [repeated(seed)[0] for seed in range(REPEATS)]
    for part in ("samples", "fraction"):
        totals, variances = np.hstack([getattr(m.sums, part).log_total(m.hypers(SCORES)[0]) for m in models])
        assert variances.mean() == pytest.approx(totals.var(), rel=3 * (2 / REPEATS) ** 0.5), part
