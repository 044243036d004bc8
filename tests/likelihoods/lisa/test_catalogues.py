"""What is simulated, what is written, and what the approximations make of it."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from hiermc.errors import InputError
from hiermc.job import load_job, simulate_job
from hiermc.likelihoods.lisa.injection import MEASURED
from hiermc.readers import read_catalogue, write_catalogue
from tests.likelihoods.lisa.jobs import LISA, TEST_SOURCE, binaries_file, model, simulated, sources
from tests.runner.jobs import SHARED, needs_shared


def written(folder, **keys):
    """The keys of a job that reads what this one simulates."""
    write_catalogue(simulated(**keys), folder / "catalogue.csv")
    return {"simulate": None, "file": str(folder / "catalogue.csv")}


def test_fisher_measurements_scatter_by_their_covariance():
    catalogue = simulated(**{"simulate.n": 4000}, noise_scale=2)
    true = {name: catalogue.numbers(f"{name}_true") for name in TEST_SOURCE}
    true["inverse_distance"] = 1 / true["distance"]
    pulls = np.stack([(catalogue.numbers(n) - true[n]) / catalogue.numbers(f"{n}_error") for n in MEASURED], 1)
    correlation = np.tile(np.eye(5), (4000, 1, 1))
    for (i, a), (j, b) in combinations(enumerate(MEASURED), 2):
        correlation[:, i, j] = correlation[:, j, i] = catalogue.numbers(f"{a}_{b}_corr")
    chi_square = (pulls * np.linalg.solve(correlation, pulls[..., None])[..., 0]).sum(1)
    assert stats.kstest(chi_square, stats.chi2(5).cdf).pvalue > 0.001
    for name, low, width in (("cos_inclination", -1, 2), ("polarisation", 0, np.pi), ("phase", 0, 2 * np.pi)):
        assert stats.kstest(true[name], stats.uniform(low, width).cdf).pvalue > 0.001


def test_without_noise_the_measurement_is_the_truth():
    quiet = model(simulate={"n": 20, "noise": False})
    np.testing.assert_array_equal(quiet.catalogue.numbers("chirp_mass"), quiet.catalogue.numbers("chirp_mass_true"))
    np.testing.assert_allclose(quiet.observations.power, quiet.catalogue.numbers("snr") ** 2)


def test_both_approximations_measure_the_sources_of_the_full_likelihood():
    full, inverse, linear = model(), model(fisher={"distance": "inverse"}), model(fisher={"distance": "linear"})
    true = 1 / full.observations.anchor.inverse_distance
    q, d = (each.observations.measurements({})["distance"] for each in (inverse, linear))
    assert (q.coordinate, d.coordinate) == ("inverse", "linear")
    np.testing.assert_array_equal(q.value, full.catalogue.numbers("inverse_distance"))
    np.testing.assert_allclose(d.error, q.error * true**2)
    np.testing.assert_allclose((d.value - true) / d.error, (1 / true - q.value) / q.error)


@np.errstate(all="ignore")
def test_the_fisher_measurement_is_made_by_the_noise_in_the_data():
    full = model(noise_scale=0.01)
    peak = full.observations.points(np.zeros((8, 1, 1, 20)), {})[0]
    for name in ("frequency", "chirp_mass", "l", "b"):
        difference = (peak[name][0, 0] - full.catalogue.numbers(name)) / full.catalogue.numbers(f"{name}_error")
        assert np.abs(difference).max() < 0.1


@pytest.mark.parametrize("keys", [{}, {"mission": "elisa", "noise_scale": 0.5}])
def test_a_written_catalogue_gives_the_same_data(tmp_path, keys):
    again = model(**keys, **written(tmp_path, **keys))
    np.testing.assert_array_equal(again.observations.data, model(**keys).observations.data)


@pytest.mark.parametrize("fisher", [{}, {"fisher": {"distance": "inverse"}}])
def test_a_written_catalogue_is_fitted_at_the_jobs_noise_level(tmp_path, fisher):
    usual, louder = model(**fisher), model(**fisher, **written(tmp_path), noise_scale=2)
    errors = [each.observations.measurements({})["l"].error for each in (usual, louder)]
    np.testing.assert_allclose(errors[1], 2 * errors[0])


def test_a_catalogue_of_another_mission_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"row 1 .*'snr'.* simulated with another"):
        model(**written(tmp_path), mission="classic")


def test_a_table_without_data_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"holds no data.*sources\.simulate\.file"):
        model(simulate=None, file=binaries_file(tmp_path)["file"])


@needs_shared
def test_the_galaxy_job_reads_a_written_catalogue(tmp_path):
    file = written(tmp_path)["file"]
    public = read_catalogue(SHARED / "data" / "lisa" / "galaxy5000.csv")
    assert {*public.names, "snr", *(f"{name}_true" for name in TEST_SOURCE)} <= set(read_catalogue(file).names)
    observations = load_job(SHARED / "jobs" / "galaxy.yaml", {"sources.file": file}).model.observations
    np.testing.assert_allclose(observations.spread, model(fisher={"distance": "inverse"}).observations.spread[:4, :4])
    assert observations.notes == ("Correlations read from 6 columns, inverse_distance_l_corr and the like.",)


def test_given_binaries_are_injected_in_their_order_and_need_no_truth(tmp_path):
    distance = np.random.default_rng(0).uniform(1, 20, 300)
    job = sources(simulate=binaries_file(tmp_path, distance=distance)) | {"truth": None}
    catalogue = simulate_job(LISA, job)
    for name, given in (TEST_SOURCE | {"distance": distance}).items():
        np.testing.assert_array_equal(catalogue.numbers(f"{name}_true"), given)
    np.testing.assert_allclose(catalogue.numbers("snr"), 39.401046 * 8 / distance, rtol=2e-5)
    assert len(set(catalogue.numbers("noise_seed"))) == 300


def test_a_written_catalogue_can_be_injected_in_another_mission(tmp_path):
    other = simulated(simulate={"file": written(tmp_path)["file"]}, mission="elisa")
    for name in TEST_SOURCE:
        np.testing.assert_array_equal(other.numbers(f"{name}_true"), simulated().numbers(f"{name}_true"))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"frequency": [0.006, 6]}, r"row 2 .*'frequency'.* in Hz"),
        ({"distance": [8, -1]}, r"row 2 .*'distance'.* in kpc"),
        ({"distance": [8, 8000]}, r"row 2 .*'distance'.* in kpc"),
        ({"l": [0.3, 270]}, r"row 2 .*'l'.* radians"),
        ({"b": [0, 2]}, r"row 2 .*'b'.* radians"),
        ({"b": [0, np.pi / 2]}, "Galactic pole"),
        ({"cos_inclination": [1, 60]}, r"row 2 .*'cos_inclination'.* cosine"),
        ({"chirp_mass": [0.3, 4e29]}, r"row 2 .*'chirp_mass'.* solar masses"),
        ({"phase": [0, np.nan]}, r"row 2 .*'phase'"),
        ({"polarisation": None}, "no column 'polarisation'"),
        ({"frequency": 0.02, "chirp_mass": [0.3, 30]}, r"0\.02 Hz and chirp mass 30 chirps by"),
    ],
)
def test_bad_binaries_are_named(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        simulated(simulate=binaries_file(tmp_path, **columns))
