"""Values worked out independently of the code, and the corners of the hot loops."""

import numpy as np
import pytest
from scipy import integrate, stats

from hiermc.populations import ChirpMass, HalfNormal, Mixture, MultivariateNormal, Normal, Product
from tests.populations.cases import FIDUCIAL, galaxy

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
CHIRP_MASS = ChirpMass(of="M", peak=0.2, rise=12, fall=5)


def log_rho(x, y, z, dtype=np.float64, **changes):
    in_plane = np.hypot(x + 8.5, y)
    sky = {"distance": np.hypot(in_plane, z), "l": np.arctan2(y, x + 8.5), "b": np.arctan2(z, in_plane)}
    prepared = galaxy().prepare({name: np.asarray(value, dtype) for name, value in sky.items()})
    return prepared.varying(FIDUCIAL | changes)


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        ((0, 0, 0), -0.899136886),
        ((-8.5, 0, 0), -6.441849871),
        ((0.3, -0.4, 0.1), -1.847090901),
        ((3, 4, -0.5), -8.668986207),
    ],
)
def test_galaxy_density(position, expected):
    assert log_rho(*position) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_galaxy_holds_where_either_term_underflows(dtype):
    assert log_rho(1, 0, 200, dtype) == pytest.approx(-2002.055556, rel=1e-6)
    bulge = np.log(0.25 / (np.pi**1.5 * 27)) - 1
    assert log_rho(0, 0, 3, dtype, Rb=3, Zd=0.02) == pytest.approx(bulge, abs=1e-5)
    assert log_rho(0, 0, 10, dtype, A=1) == pytest.approx(-400 - np.log(np.pi**1.5 / 8), rel=1e-6)
    assert log_rho(0, 0, 0, dtype, A=0) == pytest.approx(-np.log(5 * np.pi), abs=1e-5)


@pytest.mark.parametrize("turns", [0, 1, -3])
def test_galaxy_on_the_sky_is_periodic(turns):
    sky = {"distance": 8.0, "l": 0.3 + 2 * np.pi * turns, "b": -0.05}
    in_inverse_distance_and_sine = galaxy().log_density(FIDUCIAL | sky) + np.log(8.0**2 / np.cos(0.05))
    assert in_inverse_distance_and_sine == pytest.approx(1.621396467, abs=1e-8)


def test_chirp_mass():
    log_p = CHIRP_MASS.log_density({"M": np.array([0.15, 0.2, 0.25, 0.5])})
    np.testing.assert_allclose(log_p, [0.1023558866, 2.348645195, 1.571895376, -1.884501842], atol=1e-9)
    assert stats.norm.cdf(CHIRP_MASS.to_score(0.2, {})) == pytest.approx(0.3065605812, abs=1e-10)
    assert stats.norm.sf(CHIRP_MASS.to_score(1.2, {})) == pytest.approx(5.723166e-4, rel=1e-6)
    mean, _ = integrate.quad(lambda z: CHIRP_MASS.from_score(z, {}) * stats.norm.pdf(z), -12, 12)
    assert mean == pytest.approx(0.243101, abs=1e-6)


def test_chirp_mass_holds_far_from_the_peak_in_float32():
    x = np.array([1e-8, 1e8])
    expected = -np.log(0.0280877813 * (x**-12 + 12 / 5 * x**5))
    np.testing.assert_allclose(CHIRP_MASS.log_density({"M": np.float32(0.2 * x)}), expected, rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-25, 1, 1e25])
def test_a_40_sigma_outlier_in_float32_in_any_unit(unit):
    point, expected = {"x": np.float32([40 * unit])}, stats.norm(0, unit).logpdf(40 * unit)
    pair = Mixture(of="x", weights=[0.5], components=[Normal(mean=0, sd=unit), HalfNormal(sd=unit)])
    assert Normal(of="x", mean=0, sd=unit).log_density(point) == pytest.approx(expected, rel=1e-6)
    assert pair.log_density(point) == pytest.approx(expected + np.log(1.5), rel=1e-6)


def test_correlations_are_the_upper_triangle_row_by_row():
    corr = np.eye(4)
    corr[np.triu_indices(4, 1)] = upper = [0.1, 0.2, -0.3, 0.4, -0.15, 0.25]
    x = np.random.default_rng(0).normal(size=(4, 10))
    joint = MultivariateNormal(of=list("abcd"), mean=np.zeros(4), sd=[1] * 4, corr=upper)
    expected = stats.multivariate_normal(cov=corr + corr.T - np.eye(4)).logpdf(x.T)
    np.testing.assert_allclose(joint.log_density(dict(zip("abcd", x, strict=True))), expected)


def test_columns_are_prepared_with_the_points():
    x, column = np.float32([[[0.5, 2, 3]]]), np.array([0.0, 1.0, 4.0])
    prepared = Product([Normal(of="x", mean="column", sd="s", min="column")]).prepare({"x": x, "column": column})
    result = prepared.fixed + prepared.varying({"s": np.full((2, 1, 1), 2.0)})
    assert result.dtype == np.float32
    assert prepared.fixed[0, 0, 2] == -np.inf
    np.testing.assert_allclose(result[1], stats.halfnorm(column, 2).logpdf(x[0]), rtol=1e-6)
