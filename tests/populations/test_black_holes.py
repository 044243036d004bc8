"""The likelihood of the black holes of the third LIGO–Virgo observing run, summed directly from the densities."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from hiermc.populations import PowerLawPeak, Product, RedshiftPowerLaw

DATA = Path(__file__).parents[3] / "shared" / "data" / "gw"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs the public data")
NAMES = ["alpha", "beta", "mmin", "mmax", "lam", "mpp", "sigpp", "delta_m", "lamb"]
REDSHIFT = RedshiftPowerLaw(of="redshift", lamb="lamb", max=1.9)
POPULATION = Product([PowerLawPeak(of=["mass_1", "mass_ratio"], **{name: name for name in NAMES[:-1]}), REDSHIFT])
POINTS = np.array(
    [[3.4, 1.1, 5, 87, 0.04, 34, 3.6, 4.8, 2.9], [2.5, 0, 4, 95, 0.1, 30, 6, 2, 0], [4.2, 3, 3, 80, 0.01, 38, 2, 8, 5]]
)
GWPOPULATION, EXACT_INTEGRALS = [25.86241507, 10.45035812, -2.46341752], [25.8614, 10.4487, -2.4645]
VOLUME_TIME = [3.852628, 1.487170, 9.483623]
SPIN_DENSITY = 1 / 4


@pytest.fixture(scope="module")
def events():
    columns = np.loadtxt(DATA / "o3_events.csv.gz", delimiter=",", skiprows=1, usecols=(1, 2, 3, 8), unpack=True)
    return dict(zip([*POPULATION.of, "prior"], columns.reshape(4, 59, 1000), strict=True))


@pytest.fixture(scope="module")
def injections():
    with h5py.File(DATA / "vt.h5") as file:
        return {name.removesuffix("_source"): file[name][()] for name in file}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_likelihood_and_sensitive_volume_match_the_references(events, injections, dtype):
    hypers = dict(zip(NAMES, POINTS.T[..., None, None], strict=True))

    def sums(table):
        prepared = POPULATION.prepare({name: table[name].astype(dtype) for name in POPULATION.of})
        return (np.exp(prepared.fixed + prepared.varying(hypers)) * SPIN_DENSITY / table["prior"]).sum(-1)

    found = sums(injections)[:, 0] / injections["total"]
    log_likelihood = np.log(sums(events) / 1000).sum(1) - 59 * np.log(found)
    np.testing.assert_allclose(log_likelihood, GWPOPULATION, atol=0.005)
    np.testing.assert_allclose(log_likelihood, EXACT_INTEGRALS, atol=2e-4)
    volume = np.exp(REDSHIFT.log_volume(hypers)).ravel()
    np.testing.assert_allclose(found * volume * injections["time"], VOLUME_TIME, rtol=1e-3)
