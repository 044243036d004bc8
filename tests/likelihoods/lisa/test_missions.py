"""The keys that describe the instrument."""

import re

import pytest

from hiermc.errors import InputError
from hiermc.lisa.mission import MISSIONS
from tests.likelihoods.lisa.jobs import binaries_file, model, simulated


@pytest.fixture
def snr(tmp_path):
    def of_test_source(frequency=0.006, **keys):
        return simulated(simulate=binaries_file(tmp_path, frequency=frequency), **keys).numbers("snr")[0]

    return of_test_source


def test_a_mission_of_ones_own(snr):
    assert snr(mission={"like": "classic"}) == pytest.approx(59.761679, rel=2e-5)
    quieter = {"position_noise": 2.25e-22 / 9, "acceleration_noise": 1e-30}
    assert snr(mission=quieter) == pytest.approx(3 * snr())
    assert snr(mission={"years": 16}, years=None) == snr(years=16) == pytest.approx(2 * snr(), rel=1e-3)
    # Far below the transfer frequency the signal grows with the arm, and the noise in metres does not.
    assert snr(0.001, mission={"arm_length": 2e8}) == pytest.approx(2 * snr(0.001, mission={"arm_length": 1e8}), 1e-4)


def test_noise_scale_divides_the_snr(snr):
    assert snr(noise_scale=2.5) == pytest.approx(snr() / 2.5)


def test_channels(snr):
    assert snr(0.015) < snr(0.015, channels=["T", "a", "E"]) < 1.02 * snr(0.015)
    assert snr(channels=["X"]) == pytest.approx(snr() / 2**0.5, rel=0.05)


def test_confusion_counts_only_at_low_frequency(snr):
    instrument, confusion = MISSIONS["lisa"].psd(0.002)[0], 0.45 * 8.140332e-40 / (1 + 0.6 * 0.1047923**2)
    assert snr(0.002, confusion=True) == pytest.approx(snr(0.002) / (1 + confusion / instrument) ** 0.5)
    assert snr(confusion=True) == pytest.approx(snr(), rel=1e-3)


def test_the_nodes_that_a_refusal_asks_for_are_enough(snr):
    with pytest.raises(InputError, match=r"sources\.nodes: 32 nodes .* 0\.06 Hz") as refusal:
        snr(0.06)
    asked = int(re.search(r"Set sources\.nodes to (\d+)", str(refusal.value))[1])
    assert snr(0.06, nodes=asked) == pytest.approx(snr(0.06, nodes=400), rel=1e-4)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"mission": "lissa"}, r"sources\.mission: .* Did you mean 'lisa'"),
        ({"mission": {"arm_lenght": 1e9}}, r"sources\.mission\.arm_lenght: .* Did you mean 'arm_length'"),
        ({"mission": {"arm_length": 2.5}}, r"sources\.mission\.arm_length: .* metres"),
        ({"mission": {"position_noise": 1.5e-11}}, r"sources\.mission\.position_noise: .* square"),
        ({"mission": {"arm_length": "L"}}, r"sources\.mission\.arm_length: .* number"),
        ({"mission": {"years": 2}, "years": 4}, r"sources\.years: differs"),
        ({"years": 1.26e8}, r"sources\.years: .* in years"),
        ({"channels": ["X", "A"]}, r"sources\.channels: must be"),
        ({"nodes": 0}, r"sources\.nodes: must be"),
        ({"noise_scale": 0}, r"sources\.noise_scale: must be positive"),
        ({"noise_scale": "level"}, r"sources\.noise_scale: 'level' has no prior"),
        ({"fisher": {"distanse": "inverse"}}, r"sources\.fisher\.distanse: .* Did you mean 'distance'"),
    ],
)
def test_mistakes(keys, message):
    with pytest.raises(InputError, match=message):
        model(**keys)
