"""Chains of Galactic binaries: their coordinates, and their priors' Jacobians."""

import numpy as np
import pytest

from hiermc import InputError, read_samples
from hiermc.lisa.binaries import Binaries
from hiermc.readers.white_dwarfs import PARAMETERS
from tests.runner.jobs import SHARED, needs_shared

pytestmark = pytest.mark.usefixtures("in_folder")
TRUE = np.array([[3e-3, 0.3, 8, 0.2, 0.1, 0.5, 1, 2], [5e-3, 0.6, 2, 4, -1.2, -0.3, 2, 1]]).T
LDC = "Frequency,FrequencyDerivative,Amplitude,EclipticLongitude,EclipticLatitude,Inclination,Polarization,InitialPhase"


def gbmcmc(true):
    wave = Binaries(true[0], true[1], 1 / true[2], *true[3:])
    x, y, z = wave.direction
    return np.array([true[0], wave.chirp_rate, wave.amplitude, np.arctan2(y, x) % (2 * np.pi), z, *true[5:]])


def read(chain, prior="uniform_amplitude", parameters=PARAMETERS, file="chain", **keys):
    np.savetxt(file, chain.T, **keys)
    return read_samples(file, parameters, sample_prior=prior)


def test_both_layouts_give_back_the_binaries():
    angles = gbmcmc(TRUE)
    angles[4:6] = np.arcsin(angles[4]), np.arccos(angles[5])
    for table in (read(gbmcmc(TRUE)), read(angles, delimiter=",", header=LDC, comments="")):
        np.testing.assert_allclose([table.numbers(name) for name in PARAMETERS], TRUE, rtol=1e-9)


@pytest.mark.parametrize(("prior", "scale"), [("uniform_amplitude", np.array), ("log_uniform_amplitude", np.log)])
def test_prior_is_the_jacobian(prior, scale):
    def flat(true):
        chain = gbmcmc(true)
        chain[2] = scale(chain[2])
        return chain

    steps = 1e-6 * np.eye(8)[:, :, None]
    jacobians = np.array([flat(TRUE + step) - flat(TRUE - step) for step in steps]).T
    assert np.ptp(np.log(read(gbmcmc(TRUE), prior).numbers(prior)) - np.linalg.slogdet(jacobians)[1]) < 1e-5


def test_falling_frequencies_count_with_no_weight():
    chain = np.tile(gbmcmc(TRUE), 3)
    chain[1, 2:] *= -1
    table, rising = read(chain), read(chain[:, :2])
    assert table.numbers("uniform_amplitude") == pytest.approx(3 * rising.numbers("uniform_amplitude"))
    assert "df/dt ≤ 0" in table.notes[0]
    assert len(read(chain, parameters=["l", "b"])) == 6
    with pytest.raises(InputError, match="no sample whose frequency rises"):
        read(chain[:, 2:])


def test_refusals():
    for prior in (None, "flat"):
        with pytest.raises(InputError, match=r"^sample_prior: must be uniform_amplitude or log_uniform_amplitude"):
            read(gbmcmc(TRUE), prior)
    with pytest.raises(InputError, match=r"row 1 .*'col2'.*GBMCMC"):
        read(TRUE)
    with pytest.raises(InputError, match="several binaries"):
        read(gbmcmc(TRUE), file="dimension_chain.dat.2")
    with pytest.raises(InputError, match="not with fdot"):
        read(gbmcmc(TRUE), parameters=["fdot", "chirp_mass"])


@needs_shared
@pytest.mark.parametrize("file", ["dimension_chain.dat.1", "vgb-3-pdf.csv"])
def test_real_chains_point_at_hp_lib(file):
    table = read_samples(SHARED / "data/white_dwarfs" / file, PARAMETERS, sample_prior="uniform_amplitude")
    assert np.degrees([np.median(table.numbers(name)) for name in "lb"]) == pytest.approx([352.06, 32.55], abs=0.5)
