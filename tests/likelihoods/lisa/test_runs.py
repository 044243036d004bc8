"""Whole runs of the full likelihood."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import hiermc
from hiermc.errors import InputError
from hiermc.job import load_job
from tests.likelihoods.lisa.jobs import LISA, binaries_file, sources
from tests.runner.jobs import GALAXY, ROOT, assert_same_draws

FREE_NOISE = sources(noise_scale="level") | {"priors.level": [0.5, 3], "truth.level": 1.3}
FEW_HYPERS = {"priors.A": 0.2, "priors.Rb": 0.7, "priors.Zd": 0.3} | dict.fromkeys(("truth.A", "truth.Rb", "truth.Zd"))


def run(output, overrides=FREE_NOISE, **options):
    return hiermc.run(LISA, set=overrides | FEW_HYPERS, output=output, **{"workers": 1, "ess": 2000} | options)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return run(tmp_path_factory.mktemp("lisa") / "chain.h5")


def test_the_noise_level_has_the_posterior_of_a_chi_square(result):
    observations = load_job(LISA, FREE_NOISE).model.observations
    detector = observations.detector
    noise = observations.data - detector.signal(observations.anchor).view(float).reshape(20, 2, 32, 2).swapaxes(2, 3)
    fitted = 8 * 20
    sd = 1.3 / np.sqrt(2 * (noise.size - fitted))
    assert result.converged
    assert result["level"].mean() == pytest.approx(1.3, abs=3 * sd)
    # Fitting the binaries moves it from the noise's own rms by sqrt(fitted / size) = 0.25 sd.
    assert result["level"].mean() == pytest.approx(np.sqrt(np.mean(noise**2)), abs=sd)
    assert result["level"].std() == pytest.approx(sd, rel=0.065)  # four Monte Carlo errors


def test_sources_keep_frequencies_to_a_nanohertz(result):
    catalogue, table = load_job(LISA, FREE_NOISE).model.catalogue, result.sources()
    error = catalogue.numbers("frequency_error")
    assert np.median(error) < 1e-9
    assert (np.abs(table["frequency_mean"] - catalogue.numbers("frequency_true")) < 4 * error).all()
    for sd in (table["frequency_sd"], result.source_draws("frequency").std(0)):
        assert np.median(sd / error) == pytest.approx(1, abs=0.1)


def test_resuming_and_workers_leave_the_draws_alone(result, tmp_path):
    assert run(tmp_path / "a.h5", ess=30).summary()["steps"] < result.summary()["steps"]
    assert_same_draws(run(tmp_path / "a.h5", resume=True, workers=2), result)
    with pytest.raises(InputError, match="the data, the likelihood"):
        run(tmp_path / "a.h5", FREE_NOISE | {"sources.years": 3}, resume=True)


@pytest.mark.parametrize("change", [{"sources.fisher": {"distance": "inverse"}}, {"sources.simulate.noise": False}])
def test_a_free_noise_level_needs_noise(change):
    with pytest.raises(InputError, match=r"sources\.noise_scale: .* no noise to measure it by"):
        load_job(LISA, FREE_NOISE | change)


def test_binaries_at_the_ends_of_their_ranges(tmp_path):
    ends = {"cos_inclination": [1, -1, 0, 0.5], "l": [6.2, np.pi, 0, -np.pi], "b": [0, 0, 1.57, 0]}
    distance = np.array([8, 2, 0.3, 2])
    table = run(
        tmp_path / "a.h5", sources(simulate=binaries_file(tmp_path, distance=distance, **ends)), ess=50
    ).sources()
    assert (np.abs(table["distance_mean"] - distance) < 4 * table["distance_sd"]).all()
    assert table["turnover"].min() > 0.05


@pytest.mark.parametrize("columns", [{"frequency": [0.006, 0.003]}, {"frequency": 0.01, "chirp_mass": [0.3, 1.5]}])
def test_a_binary_outside_the_population_is_named(tmp_path, columns):
    with pytest.raises(InputError, match="row 2"):
        run(tmp_path / "a.h5", sources(simulate=binaries_file(tmp_path, **columns)))


def python(code, folder, **environment):
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"} | environment
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_other_jobs_do_without_numba(tmp_path):
    code = f"""
import json, sys, hiermc
result = hiermc.run({str(GALAXY)!r}, set={{"sources.simulate.n": 200}}, ess=20, workers=1)
from hiermc import plots
plots.galaxy(result.record)
print(json.dumps("numba" in sys.modules))"""
    assert python(code, tmp_path) is False


def test_compiled_code_is_cached_even_where_the_install_cannot_be_written(tmp_path):
    shutil.copytree(ROOT / "hiermc", tmp_path / "hiermc", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "hiermc" / "lisa" / "__pycache__").touch()  # unlike permissions, this stops root too
    code = f"""
import json, hiermc.job, hiermc.lisa.kernels
hiermc.job.simulate_job({str(LISA)!r})
stats = hiermc.lisa.kernels.bases.stats
print(json.dumps([len(stats.cache_hits), len(stats.cache_misses), stats.cache_path]))"""
    first, second = (python(code, tmp_path, XDG_CACHE_HOME=str(tmp_path / "cache")) for _ in range(2))
    assert (first[:2], second[:2]) == ([0, 1], [1, 0])
    assert second[2].startswith(str(tmp_path / "cache"))
