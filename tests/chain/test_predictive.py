import numpy as np
import pytest
from scipy import stats

import hiermc
from hiermc import plots
from hiermc.diagnostics.uniformity import p_value, ranks
from hiermc.job import load_job
from hiermc.model.replicas import replicate
from scripts.fit_check_rates import normal_model
from tests.runner.jobs import DISTANCES, SHARED, SMALL, needs_shared


def fit(*case, **options):
    return hiermc.run(normal_model(*case), ess=50, ensembles=2, workers=1, **options)


def flagged(result):
    return any("does not fit" in note for note in result.summary()["notes"])


@pytest.mark.parametrize("shape", ["two peaks", "heavy tails"])
def test_a_misfit_gets_a_note_and_still_converges(shape):
    result = fit(shape, 300, None, 0)
    assert flagged(result)
    assert result.converged


@pytest.mark.parametrize("cut", [None, 0])
def test_a_right_model_passes_and_plots_from_its_chain(cut, tmp_path):
    fit("normal", 300, cut, 0, output=tmp_path / "a.h5")
    result = hiermc.load(tmp_path / "a.h5")
    assert not flagged(result)
    assert f"p = {result.summary()['fit']['p']:.2g}" in repr(result)
    assert sum(result.record.facts["predictive"]["x"]["observed"]) == result.summary()["sources"]
    assert plots.predictive(result.record)._repr_png_().startswith(b"\x89PNG")


def test_p_is_uniform_with_few_and_missing_replicas():
    rng = np.random.default_rng(0)
    values = rng.poisson(3, (1000, 6, 100)).astype(float)  # with ties
    values[:, 1:][rng.random((1000, 5, 100)) < 0.5] = np.nan
    p = [p_value(ranks(rows[0], rows[1:], rng)) for rows in values]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_replicas_have_the_offset_unit_errors_and_cut_of_the_catalogue():
    model = hiermc.Model(
        {"x": [50.0, 60.0], "x_error": [1.0, 10.0]},
        hiermc.Gaussian({"x": hiermc.Measured(offset="zero", unit="deg")}),
        hiermc.Normal("x", mean=np.radians(30), sd=1e-9),
        {"zero": (0, 20)},
        selection=hiermc.Selection(measured={"x": [40, None]}),
    )
    replicas = replicate(model, {"zero": np.full((20_000, 1), 10.0)}, (20_000, 2), np.random.default_rng(0))["x"]
    assert replicas.observed == pytest.approx([50, 60])
    assert np.nanmean(replicas.replicated - 40, 0) == pytest.approx(stats.halfnorm.mean(scale=[1, 10]), rel=0.03)


def test_it_says_why_it_is_left_out():
    changes = [*SMALL, "sources.fisher={distance: inverse}", "sampler.ess=50"]
    job = load_job(DISTANCES, changes)
    result = hiermc.run(job.model, ess=50, ensembles=2, workers=1)
    assert result.summary()["fit"]["p"] is None
    assert "fisher" in result.summary()["fit"]["skipped"]
    with pytest.raises(hiermc.InputError, match="no posterior predictive"):
        plots.predictive(result.record)


@needs_shared
def test_the_pleiades_need_their_field_stars():
    job = {
        "sources": {
            "file": SHARED / "data/parallaxes/Pleiades_4.csv",
            "measured": {"distance": {"value": "parallax", "in": "inverse"}},
        },
        "population": [{"model": "normal", "of": "distance", "mean": "centre", "sd": "depth", "min": 0}],
        "priors": {"centre": [0.1, 0.2], "depth": [1e-4, 1]},
    }
    assert flagged(hiermc.run(job, ess=50, ensembles=2, workers=1))
