"""The merger rate, its plots and the popsummary file."""

import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

import hiermc
from hiermc import plots
from hiermc.chain import write
from hiermc.chain.curves import tabulate
from hiermc.cli import main
from hiermc.cosmology import COSMOLOGIES
from tests.chain.records import make_record

SOURCES, YEARS, HORIZON = 25, 2.0, 0.6


def fit(years, **options):
    """All mergers within the horizon are detected, and their redshifts are all but exactly known."""
    rng, redshift = np.random.default_rng(3), hiermc.RedshiftPowerLaw("z", lamb="lamb", max=1)
    true = redshift.draw({"lamb": np.asarray(2.0)}, (1000,), rng)["z"]
    z = np.repeat(true[true < HORIZON][:SOURCES], 20) + rng.normal(0, 1e-4, 20 * SOURCES)
    samples = {"source": np.repeat([f"GW{n}" for n in range(SOURCES)], 20), "z": z, "spin": rng.random(len(z))}
    found = (np.arange(3000) + 0.5) / 3000 * HORIZON
    table = {"z": found, "spin": rng.random(3000), "density": np.ones(3000)}
    selection = hiermc.Selection(injections=hiermc.Injections(table, "density", 3000 / HORIZON, years))
    population = [redshift, hiermc.Uniform("spin", min=0, max=1)]
    model = hiermc.Model(samples, hiermc.Samples("flat"), population, {"lamb": [-3, 6]}, selection=selection)
    return hiermc.run(model, workers=1, ess=300, **options)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return hiermc.load(fit(YEARS, output=tmp_path_factory.mktemp("rate") / "chain.h5").path)


def test_the_expected_count_is_gamma_distributed(result):
    slope, indices = COSMOLOGIES["Planck15"].volume_slope, np.linspace(-3, 6, 40)
    volumes = [quad(lambda z, k: slope(np.asarray(z)) * (1 + z) ** (k - 1), 0, HORIZON, (k,))[0] for k in indices]
    expected = result.per_draw("rate") * YEARS * np.exp(np.interp(result["lamb"], indices, np.log(volumes)))
    assert stats.kstest(expected, stats.gamma(SOURCES).cdf).pvalue > 1e-3


def test_the_summary_report_and_curves_agree_with_the_draws(result):
    summary, today = result.summary(), result.per_draw("rate")
    assert list(summary["parameters"]) == ["lamb"]
    assert summary["rate"]["mean"] == pytest.approx(today.mean())
    assert [row["redshift"] for row in summary["rate"]["evolution"]] == [0.2, 0.5, 1]
    assert summary["rate"]["evolution"][-1]["q95"] == pytest.approx(np.quantile(today * 2 ** result["lamb"], 0.95))
    z, curves = result.rate_evolution()
    np.testing.assert_allclose(curves[-1], today[-1] * (1 + z) ** result["lamb"][-1], rtol=1e-5)
    assert "z = 0 (R0)" in repr(result)
    np.testing.assert_array_equal(fit(YEARS).per_draw("rate"), today)


def test_without_years_there_is_no_rate():
    result = fit(None)
    assert "rate" not in result.summary()
    with pytest.raises(hiermc.InputError, match="years"):
        result.rate_evolution()


def test_plots_show_the_rate_and_no_fixed_uniform_parameter(result, tmp_path):
    assert tmp_path / "rate.png" in result.plot(tmp_path)
    assert [len(plot(result.record).axes) for plot in (plots.population, plots.shrinkage)] == [1, 1]


@pytest.mark.parametrize("delta_m", [0, 5])
def test_the_curves_of_a_mass_model_match_its_draws(delta_m):
    slots = {"beta": 1, "mmin": 5, "mmax": 60, "lam": 0.1, "mpp": 35, "sigpp": 3, "delta_m": delta_m}
    masses, alphas, size = hiermc.PowerLawPeak(["m", "q"], alpha="alpha", **slots), np.array([1.0, 3.0]), 40_000
    draws = masses.draw({"alpha": alphas[:, None]}, (2, size), np.random.default_rng(4))
    for name, curve in tabulate(masses, {"alpha": alphas}, {}, 0).items():
        for density, drawn in zip(curve.density, draws[name], strict=True):
            shares = np.cumsum(np.diff(curve.grid) * (density[1:] + density[:-1]) / 2)
            counted = np.cumsum(np.histogram(drawn, curve.grid)[0]) / size
            assert np.abs(shares - counted).max() < 1.95 / size**0.5  # Kolmogorov's 0.1% point


def export(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["hiermc", "export", *map(str, words)])
    with pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code or 0


def test_export_writes_popsummary_and_replaces_nothing_unasked(result, tmp_path, monkeypatch):
    words = result.path, "--popsummary", tmp_path / "out.h5"
    assert [export(monkeypatch, *words, *more) for more in ([], [], ["--overwrite"])] == [0, 2, 0]
    assert export(monkeypatch, result.path, "--popsummary", result.path, "--overwrite") == 2
    with h5py.File(tmp_path / "out.h5") as file:
        assert list(file.attrs["hyperparameters"]) == ["lamb", "rate"]
        assert list(file.attrs["events"]) == list(result.sources()["name"]) == [f"GW{n}" for n in range(SOURCES)]
        table, grids = file["posterior/hyperparameter_samples"][()], file["posterior/rates_on_grids"]
        np.testing.assert_array_equal(table.T, [result["lamb"], result.per_draw("rate")])
        lamb, today = table[grids["z"].attrs["hyperparameter_sample_idx_map"]].T[..., None]
        np.testing.assert_allclose(grids["z/rates"], today * (1 + grids["z/positions"][()]) ** lamb, rtol=1e-5)
        today = table[grids["spin"].attrs["hyperparameter_sample_idx_map"], 1]
        np.testing.assert_allclose(grids["spin/rates"][:, 5], today)


def test_any_chain_exports_and_an_unconverged_one_says_so(tmp_path, monkeypatch):
    write(replace(make_record(sources=5000, target_ess=10**6), state={}), tmp_path / "chain.h5")
    assert export(monkeypatch, tmp_path / "chain.h5", "--popsummary", tmp_path / "out.h5") == 3
    with h5py.File(tmp_path / "out.h5") as file:
        assert len(file.attrs["events"]) == 5000
        assert not file.attrs["converged"]
