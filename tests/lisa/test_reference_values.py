"""Known values of the frames, waveform, response, noise, nodes and likelihood."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.special import i0e

from hiermc.lisa import fisher
from hiermc.lisa.binaries import SUN_SECONDS, Binaries, chirp_mass, sky_frame
from hiermc.lisa.mission import MISSIONS, confusion_noise
from hiermc.lisa.response import ORBITAL_RATE, Detector, orbit_table, packed
from hiermc.readers import read_catalogue
from tests.lisa.sources import TEST_SOURCE, binaries, scattered
from tests.runner.jobs import SHARED, needs_shared

F = TEST_SOURCE.frequency
CLASSIC = Detector.tuned(MISSIONS["classic"], F)


def near(expected, rel=1e-6):
    """pytest's default absolute tolerance would pass any strain or PSD."""
    return approx(expected, rel=rel, abs=0)


def ecliptic(direction):
    x, y, z = direction
    return np.array([np.arctan2(y, x) % (2 * np.pi), np.arcsin(z)])


def errors(detector, true):
    slopes = fisher.slopes(detector, true)
    return Binaries(*np.sqrt(np.diagonal(fisher.covariance(slopes @ slopes.mT), axis1=1, axis2=2)).T)


def test_constants_and_frames():
    assert near([4.925490948e-6, 1.990983675e-7], 1e-9) == [SUN_SECONDS, ORBITAL_RATE]
    assert np.degrees(ecliptic(sky_frame(0.0, 0.0)[0])) == approx([266.839520, -5.536328], abs=1e-6)
    assert ecliptic(TEST_SOURCE.direction)[:, 0] == near([4.850989483, 0.1380427265])
    assert orbit_table(np.array([1e7]), np.ones(1))[3:6, 0] == near([-0.52931238, -0.10751607, 0.20396576])


def test_waveform():
    assert TEST_SOURCE.chirp_rate == near(4.101140966e-16)
    assert chirp_mass(F, 4.101140966e-16) == near(0.25)
    assert TEST_SOURCE.amplitude == near(2.433661313e-23)
    plus_and_cross = [-0.97461060 - 0.25765121j, -0.40726925 + 1.17489650j]
    assert TEST_SOURCE.polarisations[:, 0] / TEST_SOURCE.amplitude == near(plus_and_cross)


def test_phase_has_its_cubic_term():
    """Towards the ecliptic pole there is no delay. The term is 2e-4 rad here."""
    times = np.array([MISSIONS["lisa"].duration])
    carrier = Detector.in_strain(MISSIONS["lisa"], F, times).carrier(TEST_SOURCE.facing(np.array([[0.0], [0], [1]])))
    phase = np.pi * 4.101140966e-16 * times**2 + np.pi / 3 * 1.027849608e-28 * times**3
    assert carrier[0] == approx(np.exp(1j * phase), abs=1e-7)


@pytest.mark.parametrize(
    ("name", "channels", "psd"),
    [
        ("lisa", "XAET", [4.0034801e-41, 5.9156854e-41, 5.9156854e-41, 1.7906969e-42]),
        ("classic", "XAET", [1.6589779e-41, 2.3348238e-41, 2.3348238e-41, 3.0728602e-42]),
        ("elisa", "X", [1.5784656e-40]),
    ],
)
def test_noise(name, channels, psd):
    assert replace(MISSIONS[name], channels=tuple(channels)).psd(F)[:, 0] == near(psd)


def test_confusion_noise():
    f, plain = np.array([2e-3, 4e-3]), replace(MISSIONS["lisa"], channels=tuple("XAET"))
    assert confusion_noise(f) == near([8.140332e-40, 1.334392e-43])
    added = replace(plain, confusion=True).psd(f) - plain.psd(f)
    assert added[:, 0] == near(np.array([1, 1.5, 1.5, 0]) * 0.3 * 8.140332e-40 / (1 + 0.6 * 0.10479225**2))
    assert added[1, 1] / plain.psd(f)[1, 1] < 0.002


@pytest.mark.parametrize(
    ("name", "channels", "envelope"),
    [
        ("lisa", "XAE", [-0.42764105 + 0.71615903j, -0.06628921 - 0.92107517j, -1.16267208 + 0.15947924j]),
        ("classic", "XAE", [-0.18088366 + 0.74936202j, -0.33342186 - 0.79032747j, -1.02171362 + 0.47211850j]),
        ("elisa", "X", [-0.56588827 + 0.64606033j]),
    ],
)
def test_response(name, channels, envelope):
    detector = Detector.in_strain(replace(MISSIONS[name], channels=tuple(channels)), F, np.array([1e7]))
    assert detector.signal(TEST_SOURCE)[0, :, 0] / TEST_SOURCE.amplitude == near(envelope)


@pytest.mark.parametrize(
    ("name", "snr", "relative_errors"),
    [
        ("lisa", 39.401046, [0.062726, 0.010132]),
        ("classic", 59.761679, [0.041606, 0.0066736]),
        ("elisa", 13.690434, [0.20148, 0.029144]),
    ],
)
def test_snr_and_errors(name, snr, relative_errors):
    usual, fine = (Detector.tuned(replace(MISSIONS[name], least_nodes=count), F) for count in (0, 400))
    assert fine.snr(TEST_SOURCE) == near(snr)
    assert usual.snr(TEST_SOURCE) == near(snr, 1e-5)
    sd = errors(usual, TEST_SOURCE)
    assert [sd.inverse_distance[0] / 0.125, sd.chirp_mass[0] / 0.25] == near(relative_errors, 1e-3)


def test_nodes():
    assert {name: len(each.nodes[0]) for name, each in MISSIONS.items()} == {"lisa": 32, "classic": 32, "elisa": 48}
    times, weights = np.array(CLASSIC.mission.nodes) / CLASSIC.mission.duration
    expected = [0.006317511115, 0.01529548999, 0.4832630369, 0.9999921124]
    assert [times[0], weights[0], times[15], weights.sum()] == near(expected, 1e-9)


def test_likelihood():
    data = CLASSIC.signal(TEST_SOURCE)
    template = binaries((0.006 + 1e-10, 0.2501, 0.13, 0.302, -0.051, 0.45, 0.72, 1.15))
    linear = CLASSIC.products(template.frequency, template.chirp_rate, template.direction, packed(data))
    power, signal = np.vdot(data, data).real, CLASSIC.signal(template)
    assert power == approx(3571.459624, abs=1e-5)
    assert linear.gain(template.polarisations) - power / 2 == approx(-6.140088, abs=1e-5)
    assert 2 * linear.gain(linear.best_polarisations) == approx(3567.574586, abs=1e-5)
    match = abs(np.vdot(signal, data))
    averaged = match + np.log(i0e(match)) - (power + np.vdot(signal, signal).real) / 2
    assert averaged == approx(-9.251538, abs=1e-5)


def test_amplitudes_and_directions_give_their_parameters_back():
    true = scattered(MISSIONS["lisa"], 0.005, np.full(200, 20), np.random.default_rng(0))
    other = true._replace(l=true.l + 3, b=-true.b, inverse_distance=1, cos_inclination=0, polarisation=0, phase=0)
    found = other.facing(2 * true.direction).polarised(true.polarisations)
    assert np.array(found[:6]) == approx(np.array(true[:6]), rel=1e-8)
    assert found.polarisations == near(true.polarisations)
    twin = true._replace(polarisation=true.polarisation + np.pi / 2, phase=true.phase + np.pi)
    assert twin.polarisations == near(true.polarisations)


@needs_shared
@pytest.mark.parametrize("name", MISSIONS)
def test_against_a_time_domain_simulator(name):
    column = read_catalogue(SHARED / "data/lisa/reference_sources.csv").numbers
    true = Binaries(*map(column, Binaries._fields))
    detector = Detector.tuned(MISSIONS[name], true.frequency)
    assert detector.snr(true) == near(column(f"snr_{name}"), 3e-3)
    sd = errors(detector, true)
    assert sd.inverse_distance / true.inverse_distance == near(column(f"sigma_ln_distance_{name}"), 1e-2)
    assert sd.chirp_mass / true.chirp_mass == near(column(f"sigma_ln_chirp_mass_{name}"), 1e-2)
    assert sd.l == near(column(f"sigma_l_{name}"), 1e-2)
    assert sd.b == near(column(f"sigma_b_{name}"), 1e-2)
    if name != "elisa":
        with_t = Detector.tuned(replace(MISSIONS[name], channels=tuple("AET")), true.frequency)
        assert with_t.snr(true) == near(column(f"snr_aet_{name}"), 3e-3)
