"""Whole runs on posterior samples and injections, against quadrature."""

import json
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.stats import norm

import hiermc
from hiermc.cli import main
from hiermc.model import monte_carlo
from hiermc.runner import workers
from hiermc.sampler.schedule import MOST_CUT
from tests.runner.jobs import assert_matches, assert_same_draws
from tests.samples import toy

SHORT = {"samples": (25, 20_000), "injections": (200, 1500)}


def run(model, **settings):
    return hiermc.run(model, **{"workers": 1, "ess": 500} | settings)


@cache
def short_of(name):
    data = toy.selected(*SHORT[name])
    # The injections' variance peaks in a thin strip along the prior's edge, which the grid must resolve.
    return data, toy.Grid(*data, points=150 if name == "injections" else 50)


def test_ragged_weighted_samples_under_a_prior_give_the_exact_posteriors():
    rng = np.random.default_rng(2)
    seen = toy.measure(rng, 12)
    samples = toy.sample(rng, seen, rng.integers(200, 1500, 12))
    shuffled = np.r_[np.unique(samples["source"], return_index=True)[1], rng.permutation(len(samples["x"]))]
    samples = {name: column[list(dict.fromkeys(shuffled))] for name, column in samples.items()}
    result, grid = run(toy.model(samples), ess=1000), toy.Grid(samples)
    assert_matches(result, grid.estimates())
    # The sources integrated out by hand, which knows nothing of the weights or of the samples' prior.
    centre, width = (values[:, None] for values in grid.hypers.values())
    exact = norm.pdf(seen, centre, np.hypot(width, 1)).prod(1)
    grid_mean, grid_sd = grid.estimates()["centre"]
    assert np.average(centre[:, 0], weights=exact) == pytest.approx(grid_mean, abs=0.2 * grid_sd)

    mean, squares = (np.array(grid.moments) @ grid.posterior()).T
    sd, table = np.sqrt(squares - mean**2), result.sources()
    assert list(table["name"]) == list(dict.fromkeys(samples["source"]))
    np.testing.assert_allclose((table["x_mean"] - mean) / sd, 0, atol=0.15)
    np.testing.assert_allclose(table["x_sd"], sd, rtol=0.1)


@pytest.mark.parametrize("corrected", [True, False])
def test_the_audit_makes_a_poor_screen_exact(corrected, monkeypatch):
    data, grid = short_of("samples")
    exact = grid.estimates()
    screened, audit = monte_carlo.MonteCarlo.log_screened, monte_carlo.MonteCarlo.audit

    def tilted(self, hypers):
        """It moves the mean of `centre` by about half an sd."""
        return screened(self, hypers) - 0.5 * hypers["centre"].ravel() / exact["centre"][1]

    monkeypatch.setattr(monte_carlo, "LEAST_SCREEN", 300)
    monkeypatch.setattr(monte_carlo.MonteCarlo, "log_screened", tilted)
    if not corrected:
        monkeypatch.setattr(monte_carlo.MonteCarlo, "audit", lambda *given: uncorrected(audit(*given)))
    result = run(toy.model(*data), max_variance=np.inf)
    if corrected:
        assert_matches(result, exact)
    else:
        with pytest.raises(AssertionError, match="centre"):
            assert_matches(result, exact)


def uncorrected(audit):
    return audit._replace(correction=np.zeros_like(audit.correction))


def test_a_screen_with_few_trials_rules_nothing_out(monkeypatch):
    monkeypatch.setattr(monte_carlo, "LEAST_SCREEN", 8)
    monkeypatch.setattr(monte_carlo, "THINNING", 10**6)
    scores = np.zeros((8, 2))
    model = toy.model(*short_of("samples")[0]).focused(monte_carlo.Focus(scores, 0, 0))
    assert len(model.sums.screen) < 10
    assert np.isfinite(model.log_shared(scores)[1]).all()


@pytest.mark.parametrize("short", SHORT)
@pytest.mark.parametrize("share", [0.005, 0.04, 0.3])
def test_the_cut_holds_and_its_share_is_known(short, share):
    data, grid = short_of(short)
    limit, model = grid.limit_that_cuts(share), toy.model(*data)
    result = run(model, max_variance=limit)
    figures = result.summary()["monte_carlo"]
    stored = result.per_draw("variance_of_samples") + result.per_draw("variance_of_injections")
    some = model.evaluate({name: result[name][::20] for name in result})
    assert stored.max() <= limit
    np.testing.assert_allclose(stored[::20], some.variance, rtol=1e-3)
    np.testing.assert_allclose(result.per_draw("detected_fraction")[::20], some.detected_fraction, rtol=1e-3)
    assert result.converged == (share < MOST_CUT)
    if result.converged:
        assert_matches(result, grid.estimates(limit))
    else:
        assert share / 2 < figures["cut_share"] < 2 * share
        assert figures["short_of"] == short


def test_a_run_that_the_cut_shapes_exits_with_3(tmp_path, monkeypatch, capsys):
    (samples, injections), grid = short_of("injections")
    for name, table in (("samples", samples), ("injections", injections.table)):
        rows = [table, *zip(*table.values(), strict=True)]
        (tmp_path / f"{name}.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    job = {
        "sources": {"likelihood": "samples", "file": "samples.csv", "sample_prior": "prior", "weight": "weight"},
        "selection": {"injections": "injections.csv", "draw_density": "density", "generated": injections.generated},
        "population": [{"model": "normal", "of": "x", "mean": "centre", "sd": "width"}],
        "priors": toy.PRIORS,
        "sampler": {"max_variance": grid.limit_that_cuts(0.3), "ess": 3000},
    }
    (tmp_path / "job.yaml").write_text(json.dumps(job))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["hiermc", "run", "job.yaml", "--json", "--quiet", "--workers", "1"])
    with pytest.raises(SystemExit) as stop:
        main()
    problems = " ".join(json.loads(capsys.readouterr().out)["problems"])
    assert stop.value.code == 3
    assert "too few injections" in problems
    assert "--resume" not in problems


def test_a_population_beyond_the_injections_is_refused_or_reported():
    samples, injections = toy.selected(100, 5000, sources=15)
    with pytest.raises(hiermc.InputError, match="x outside -9 to -3, where nothing was injected"):
        toy.model(samples, replace(injections, bounds={"x": [-9, -3]}))
    for high, reported in ((2.0, True), (9.0, False)):
        result = run(toy.model(samples, replace(injections, bounds={"x": [None, high]})), ess=100)
        assert any("nothing was injected" in problem for problem in result.summary()["problems"]) == reported


def test_resuming_and_workers_give_the_same_draws(tmp_path, monkeypatch):
    model, settings = toy.model(*toy.selected(100, 26_000, sources=15)), {"ess": 200, "output": tmp_path / "a.h5"}
    whole, stops = run(model, ess=200), 0
    while not (resumed := run(model, resume=True, max_seconds=1e-9 if stops < 16 else 600, **settings)).converged:
        stops += 1
        assert stops < 17
    assert stops > 1

    enter = workers.Workers.__enter__

    def enter_and_wait(self):
        enter(self)
        [(_, ready)] = self.others
        ready.result()
        return self

    monkeypatch.setattr(workers, "PATIENCE", 0)
    monkeypatch.setattr(workers.Workers, "__enter__", enter_and_wait)
    for other in (hiermc.load(resumed.path), run(model, ess=200, workers=2)):
        assert_same_draws(other, whole)
        np.testing.assert_equal(other.record.per_draw, whole.record.per_draw)
