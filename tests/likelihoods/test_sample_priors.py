"""Each named prior against draws from it, or against an independent integral."""

import numpy as np
import pytest
from scipy.integrate import quad

from hiermc import InputError, read_samples
from hiermc.catalogue import Catalogue
from hiermc.cosmology import COSMOLOGIES
from hiermc.likelihoods.sample_priors import effective_spin_density, log_sample_prior
from tests.runner.jobs import SHARED, needs_shared

COSMOLOGY = COSMOLOGIES["Planck15_LAL"]
POINTS = {"mass_1": [30.0, 9.0, 70.0], "mass_ratio": [0.9, 0.3, 0.6], "redshift": [0.1, 0.7, 1.4]}
FLAT_IN = {
    "detector_masses": lambda m1, m2, z: [m1 * (1 + z), m2 * (1 + z)],
    "source_masses": lambda m1, m2, z: [m1, m2],
    "chirp_mass": lambda m1, m2, z: [(1 + z) * (m1 * m2) ** 0.6 / (m1 + m2) ** 0.2, m2 / m1],
}
VOLUMES = {
    "euclidean": lambda z: COSMOLOGY.luminosity_distance(z) ** 3,
    "comoving": lambda z: quad(lambda x: COSMOLOGY.volume_slope(x) / (1 + x), 0, z)[0],
}


@pytest.mark.parametrize("second", ["mass_ratio", "mass_2"])
@pytest.mark.parametrize("masses", FLAT_IN)
@pytest.mark.parametrize("distances", VOLUMES)
def test_is_the_jacobian_from_the_coordinates_in_which_it_is_flat(distances, masses, second):
    def flat(m1, other, z):
        return np.array(
            [*FLAT_IN[masses](m1, other * m1 if second == "mass_ratio" else other, z), VOLUMES[distances](z)]
        )

    points = np.array(list(POINTS.values()))
    points[1] *= points[0] if second == "mass_2" else 1
    steps = 1e-3 * np.eye(3)
    expected = [np.linalg.slogdet([flat(*x + step) - flat(*x - step) for step in steps])[1] for x in points.T]
    names = ["mass_1", second, "redshift"]
    table = Catalogue(dict(zip(names, points, strict=True)))
    assert np.ptp(log_sample_prior(f"{distances}+{masses}", table, names, "Planck15_LAL") - expected) < 1e-3


@pytest.mark.parametrize("q", [0.02, 0.4, 1.0])
@pytest.mark.parametrize("chi_eff", [0, 1e-9, -0.01, 0.2, 0.5, -0.7, 0.98])
def test_effective_spin_density_is_the_convolution(chi_eff, q):
    total = (1 + q) * chi_eff
    low, high = max(-1, (total - 1) / q), min(1, (total + 1) / q)
    poles = [s for s in (0, total / q) if low < s < high]
    integral = quad(lambda s: np.log(abs(s)) * np.log(abs(total - q * s)), low, high, points=poles or None, limit=200)
    assert effective_spin_density(np.array(chi_eff), np.array(q)) == pytest.approx((1 + q) / 4 * integral[0], rel=1e-6)


def test_effective_spin_prior_undoes_isotropic_spins():
    rng = np.random.default_rng(1)
    first, second = rng.uniform(0, 1, (2, 100_000)) * rng.uniform(-1, 1, (2, 100_000))
    q = rng.uniform(0.1, 1, 100_000)
    table = Catalogue({"chi_eff": (first + q * second) / (1 + q), "mass_ratio": q})
    weights = np.exp(-log_sample_prior("euclidean", table, ["chi_eff"], None))
    assert np.mean(weights * (abs(table.numbers("chi_eff")) < 0.4)) == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize(
    ("choice", "parameters", "changes", "message"),
    [
        (None, ["mass_1"], {}, "sample_prior: is missing.*column.*flat.*euclidean or comoving"),
        ("euclidian", ["mass_1"], {}, "no column 'euclidian'.*euclidean"),
        ("comoving+chirp", ["mass_1"], {}, "Did you mean 'chirp_mass'"),
        ("prior", ["mass_1"], {"prior": [1, 0, 1]}, "row 2, column 'prior': 0 is not positive"),
        ("comoving", ["redshift"], {"redshift": [1, 1, -1]}, "row 3, column 'redshift'"),
        ("comoving", ["mass_ratio"], {"mass_ratio": [1, 2, 1]}, "row 2.*heavier"),
        ("comoving", ["a_1"], {"a_1": [1.2, 0, 0]}, r"row 1.*outside \[0, 1\]"),
        ("comoving", ["chi_eff"], {"chi_eff": [0, 0, -1]}, "row 3.*±1"),
        ("comoving", ["chirp_mass"], {}, "the population covers chirp_mass"),
        ("comoving", ["mass_2"], {}, "only together with mass_1"),
        ("comoving", ["chi_eff", "a_1"], {}, "not in both"),
    ],
)
def test_refusals(choice, parameters, changes, message):
    with pytest.raises(InputError, match=message):
        log_sample_prior(choice, Catalogue(POINTS | changes), parameters, None)


@needs_shared
def test_euclidean_matches_the_prior_stored_with_the_o3_events():
    parameters = [*POINTS, "a_1", "a_2", "cos_tilt_1", "cos_tilt_2"]
    table = read_samples(SHARED / "data/gw/o3_events.csv.gz", parameters, name="event", sample_prior="prior")
    stored, computed = (log_sample_prior(choice, table, parameters, None) for choice in ("prior", "euclidean"))
    assert (stored - computed).reshape(59, 1000).std(1).max() < 1e-3
