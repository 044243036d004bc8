"""The nodes that a mission asks for give ln L to 0.04, and simulated noise on them has the right statistics."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from hiermc import InputError, Lisa
from hiermc.likelihoods.lisa.injection import noise_seeds, unit_noise
from hiermc.lisa.mission import MISSIONS
from hiermc.lisa.response import Detector, packed
from tests.lisa.sources import TEST_SOURCE, log_likelihood, posterior_draws, scattered

TOLERANCE = 0.04


def largest_error(mission, frequency):
    """Over posterior draws of faint and loud binaries, against at least 400 nodes."""
    rng, count = np.random.default_rng(0), len(mission.nodes[0])
    true = scattered(mission, frequency, np.tile([7, 30, 1000], 16), rng)
    fine = Detector.tuned(replace(mission, least_nodes=max(400, 3 * count // 2)), true.frequency)
    coarse = Detector.tuned(mission, true.frequency)
    templates = posterior_draws(fine, true, 16, rng)
    exact, found = (log_likelihood(each, each.signal(true), templates) for each in (fine, coarse))
    typical = exact > -15  # all but 2e-4 of a posterior in eight dimensions
    assert typical.mean() > 0.8
    return np.abs(found - exact)[typical].max()


@pytest.mark.parametrize("name", MISSIONS)
@pytest.mark.parametrize("frequency", [0.004, 0.02])
@pytest.mark.parametrize("nodes", [0, 34])
def test_usual_missions(name, frequency, nodes):
    """34 nodes would err by 0.1, which is more than 32 do."""
    assert largest_error(replace(MISSIONS[name], least_nodes=nodes), frequency) < TOLERANCE


@pytest.mark.parametrize("channels", ["AE", "AET", "X"])
@pytest.mark.parametrize("years", [0.25, 1, 2.6, 3.8, 4, 9.5, 20])
def test_other_missions(channels, years):
    for arm, frequency in [(1e9, 0.002), (5e9, 0.02), (5e9, 0.03), (1e10, 0.045), (1e10, 0.1)]:
        mission = replace(MISSIONS["classic"], arm_length=arm, years=years, channels=tuple(channels))
        mission = replace(mission, least_nodes=mission.nodes_needed(frequency))
        assert largest_error(mission, frequency) < TOLERANCE, (arm, frequency)


def test_a_frequency_that_would_alias_is_refused_with_its_cure():
    def simulate(**keys):
        true = {"frequency": 0.05, "chirp_mass": 0.2, "distance": 8, "l": 1, "b": 0}
        true = {name: np.full(1, float(value)) for name, value in true.items()}
        return Lisa("classic", **keys).simulate(true, {}, None, np.random.default_rng(0), True)

    assert largest_error(MISSIONS["classic"], 0.05) > TOLERANCE
    with pytest.raises(InputError, match=r"32 nodes do not resolve a binary at 0\.05 Hz\. Set sources\.nodes to 72 "):
        simulate()
    assert simulate(nodes=72)["snr"] > 0


@pytest.mark.parametrize("name", ["classic", "elisa"])
def test_simulated_noise(name):
    true = TEST_SOURCE.take(np.zeros(4000, int))
    detector = Detector.tuned(MISSIONS[name], true.frequency)
    noise = unit_noise(detector, noise_seeds(4000, np.random.default_rng(1)))[0]
    linear = detector.products(true.frequency, true.chirp_rate, true.direction, packed(noise))
    on_signal = (noise.conj() * detector.signal(true)).real.sum((1, 2)) / detector.snr(true)
    for values, law in [
        (np.square(np.abs(noise)).sum((1, 2)), stats.chi2(2 * noise[0].size)),
        (2 * linear.gain(linear.best_polarisations), stats.chi2(4)),
        (on_signal, stats.norm()),
    ]:
        assert stats.kstest(values, law.cdf).pvalue > 1e-3
