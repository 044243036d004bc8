"""Binaries in a file of TDI data: their fits, their likelihoods, and what is refused."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import hiermc
from hiermc import InputError
from hiermc.job import load_job
from hiermc.lisa.mission import MISSIONS
from hiermc.lisa.projection import Residual
from hiermc.lisa.response import Detector, packed
from tests.lisa.sources import TEST_SOURCE, binaries, posterior_draws, scattered
from tests.lisa.spectra import job, observed, record, strain_noise, write_tdi

LISA = MISSIONS["lisa"]
BIN = 1 / LISA.duration


def mismatch(seen, true):
    """<h - h_true, h - h_true> of each best fit. Noise makes it chi-square with 8 degrees of freedom."""
    return np.square(np.abs(seen.detector.signal(seen.anchor) - seen.detector.signal(true))).sum((1, 2))


def with_neighbour(bins_away, **changes):
    other = TEST_SOURCE._replace(frequency=TEST_SOURCE.frequency + bins_away * BIN, **changes)
    return binaries(np.ravel(TEST_SOURCE), np.hstack(other))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the test source in noise."""
    record(path := tmp_path_factory.mktemp("tdi"), LISA, TEST_SOURCE)
    return path


@pytest.mark.parametrize(
    ("name", "channels", "generation"), [("lisa", "AE", 0), ("lisa", "AET", 2), ("classic", "AE", 1), ("elisa", "X", 1)]
)
def test_a_rough_start_reaches_the_binary(tmp_path, name, channels, generation):
    record(tmp_path, replace(MISSIONS[name], channels=tuple(channels)), TEST_SOURCE, None, generation)
    start = binaries((0.006 + 2.6 * BIN, 0.27, 1, 0.33, -0.08, 0, 0, 0))
    seen = observed(tmp_path, start, mission=name, channels=list(channels))
    assert mismatch(seen, TEST_SOURCE) < 0.01
    assert seen.power == approx(seen.detector.snr(TEST_SOURCE) ** 2, rel=1e-3)
    assert seen.data.shape[-1] >= 64
    assert seen.notes == ()


@pytest.mark.parametrize(
    ("name", "years", "frequency", "snr"),
    [("classic", 4, 0.02, 1000), ("elisa", 4, 0.006, 12), ("lisa", 0.25, 0.003, 30), ("classic", 9.5, 0.01, 100)],
)
def test_likelihood_matches_a_sum_over_a_full_time_series(tmp_path, name, years, frequency, snr):
    """To 0.12, which is the noise that lies beyond the bins that are kept."""
    mission, rng = replace(MISSIONS[name], years=years), np.random.default_rng(1)
    true = scattered(mission, frequency, np.array([snr]), rng)
    bins, strain = record(tmp_path, mission, true)
    seen = observed(tmp_path, true, mission=name)
    *shape, polarisations = posterior_draws(seen.detector, seen.anchor, 40, rng)

    step = mission.duration / (count := 1 << 16)
    dense = Detector.in_strain(mission, bins[:1] / mission.duration, (np.arange(count) + 0.5) * step)
    whiten = np.sqrt(step / mission.psd(seen.detector.reference))
    series = np.fft.ifft(strain * np.exp(1j * np.pi * (bins - bins[0]) / count), count) * 2 / step
    exact = replace(dense, mixes=dense.mixes * whiten).products(*shape, packed(whiten * series[None]))
    error = seen.detector.products(*shape, seen.data).gain(polarisations) - exact.gain(polarisations)
    assert np.abs(error - error.mean()).max() < 0.12


def test_projected_noise_has_the_statistics_of_the_full_data(tmp_path):
    bins = np.arange(750_000, 850_000)
    write_tdi(tmp_path / "a.h5", bins * BIN, dict(zip("AE", strain_noise(LISA, bins, 2), strict=True)), generation=0)
    mission, at = replace(LISA, projected=True), bins[3000:-3000:150] * BIN
    true = TEST_SOURCE.take(np.zeros(len(at), int))._replace(frequency=at)
    detector = Detector.tuned(mission, at)
    noise = Residual(hiermc.read_tdi(tmp_path / "a.h5"), mission, true).project(detector, true)
    linear = detector.products(at, true.chirp_rate, true.direction, packed(noise))
    assert stats.kstest(2 * linear.gain(linear.best_polarisations), stats.chi2(4).cdf).pvalue > 1e-3


def test_a_crowd_is_fitted_as_well_as_noise_allows(tmp_path):
    rng, mission = np.random.default_rng(3), replace(LISA, years=2)
    at = 0.005 + rng.permutation(60) * 45 / mission.duration
    true = scattered(mission, at, 15 * 50 ** rng.random(60), rng)
    record(tmp_path, mission, true)
    seen = observed(tmp_path, true._replace(frequency=at + rng.normal(0, 1, 60) / mission.duration))
    assert stats.kstest(mismatch(seen, true), stats.chi2(8).cdf).pvalue > 1e-3
    assert seen.notes == ()


def test_a_loud_neighbour_is_subtracted_if_listed_and_remarked_on_if_not(tmp_path):
    true = with_neighbour(25, inverse_distance=2.0)
    record(tmp_path, LISA, true, None)
    assert mismatch(observed(tmp_path, true), true).max() < 0.02
    alone = observed(tmp_path, TEST_SOURCE)
    assert mismatch(alone, TEST_SOURCE) > 10
    assert "leave more power than noise does" in alone.notes[-1]


def test_fisher_approximation_is_the_best_fit_and_its_covariance(tmp_path):
    record(tmp_path, LISA, TEST_SOURCE, None)
    start = TEST_SOURCE._replace(chirp_mass=np.array([0.3]))
    for scale in (1, 2):
        seen = observed(tmp_path, start, fisher={"distance": "inverse"}, noise_scale=scale)
        distance, mass = (seen.measurements({})[name] for name in ("distance", "chirp_mass"))
        assert distance.value == approx(0.125, abs=0.02 * distance.error[0])
        assert mass.value == approx(0.25, abs=0.02 * mass.error[0])
        assert mass.error == approx(scale * 0.010132 * 0.25, rel=0.01)
    assert observed(tmp_path, start, fisher={"distance": "linear"}).measurements({})["distance"][:2] == (
        approx(8, rel=0.002),
        approx(8 * 0.062726, rel=0.01),
    )


def test_from_python_and_without_the_data_in_the_model(folder):
    likelihood = hiermc.Lisa(data=hiermc.read_tdi(folder / "tdi.h5"), years=4.001)
    population = [hiermc.Uniform(of=name, min=-1, max="top") for name in likelihood.parameters]
    model = hiermc.Model(TEST_SOURCE._asdict(), likelihood, population, {"top": [20, 30]})
    np.testing.assert_array_equal(model.observations.data, observed(folder, TEST_SOURCE).data)
    assert len(pickle.dumps(model)) < (folder / "tdi.h5").stat().st_size / 10
    with pytest.raises(InputError, match=r"sources\.data: expected what hiermc\.read_tdi"):
        hiermc.Lisa(data="tdi.h5")


def test_the_data_file_is_an_input(folder):
    with pytest.raises(InputError, match="is an input of this job"):
        hiermc.run(job(folder, TEST_SOURCE), output=folder / "tdi.h5", overwrite=True)


@pytest.mark.parametrize(
    ("start", "keys", "message"),
    [
        ({"frequency": 0.007}, {}, r"sources\.file: .*row 1 \(line 2\): this binary needs data from 0\.00699"),
        ({"frequency": 0.006 + 1000 * BIN}, {}, r"sources\.file: .*row 1 \(line 2\): there is no signal"),
        ({"frequency": 6}, {}, r"sources\.file: .*column 'frequency'.*frequencies are in Hz"),
        ({"l": 200}, {}, "column 'l'.*radians"),
        ({"b": np.nan}, {}, "column 'b'.*not a finite number"),
        ({}, {"years": 2}, r"sources\.years: is 2, but the bins of .* are those of 4 years"),
        ({}, {"mission": {"years": 5}}, r"sources\.mission\.years: is 5"),
        ({}, {"mission": "elisa"}, r"sources\.data: .* has no channel X, only A, E"),
        ({}, {"noise_scale": "far"}, r"sources\.noise_scale: .*chi-square"),
        ({}, {"noise_scale": 10}, r"sources\.data: .* 0\.0(09|1)\d* times the power"),
        ({}, {"data": "absent.h5"}, r"sources\.data: There is no file absent\.h5"),
    ],
)
def test_refusals(folder, start, keys, message):
    with pytest.raises(InputError, match=message):
        observed(folder, TEST_SOURCE._replace(**{name: np.full(1, value) for name, value in start.items()}), **keys)


def test_data_do_not_go_with_a_simulation(folder):
    changes = {"sources.file": None, "sources.simulate.n": 3, "truth.far": 60}
    with pytest.raises(InputError, match=r"sources\.data: goes with file"):
        load_job(job(folder, TEST_SOURCE), changes)


@pytest.mark.parametrize("gain", [0, 1e-20, 1 / 5, 10, 1e20])
def test_wrong_units_are_refused(tmp_path, gain):
    record(tmp_path, LISA, TEST_SOURCE, gain=gain)
    with pytest.raises(InputError, match=r"sources\.data: .* times the power of the mission's noise"):
        observed(tmp_path, TEST_SOURCE)


def test_a_noise_level_that_is_a_little_off_is_remarked_on(tmp_path):
    record(tmp_path, LISA, TEST_SOURCE, gain=1.5)
    assert "times the power of the mission's noise" in observed(tmp_path, TEST_SOURCE).notes[0]
    assert observed(tmp_path, TEST_SOURCE, noise_scale=1.5).notes == ()


def test_empty_data_have_no_signal(tmp_path):
    record(tmp_path, LISA, TEST_SOURCE, None, gain=0)
    with pytest.raises(InputError, match="there is no signal"):
        observed(tmp_path, TEST_SOURCE)


@pytest.mark.parametrize("real", [True, False], ids=["two binaries", "one listed twice"])
def test_overlapping_binaries_are_refused(tmp_path, real):
    pair = with_neighbour(2 * real, polarisation=0.1)
    record(tmp_path, LISA, pair if real else TEST_SOURCE)
    with pytest.raises(InputError, match=r"row 1 \(line 2\) and .*row 2 \(line 3\) overlap by"):
        observed(tmp_path, pair)


def test_a_zero_of_the_tdi_factor_is_refused_only_for_its_generation(tmp_path):
    true = TEST_SOURCE._replace(frequency=np.array([0.015]))
    record(tmp_path, MISSIONS["classic"], true, generation=1)
    assert mismatch(observed(tmp_path, true, mission="classic"), true) < 30
    record(tmp_path, MISSIONS["classic"], true, generation=2)
    with pytest.raises(InputError, match=r"0\.015 Hz is too near a zero of TDI generation 2"):
        observed(tmp_path, true, mission="classic")
