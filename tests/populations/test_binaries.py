"""The models of compact binaries, against their formulas with the integrals done by SciPy."""

from itertools import pairwise

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from scipy import integrate, special, stats

from hiermc.populations import MODELS, Mixture, Normal, PowerLawPeak, Product, Uniform

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
LIMITS = {"beta": (-2, 7), "mmin": (2, 10), "mmax": (30, 100), "delta_m": (0, 10), "break_fraction": (0, 1)}
LIMITS |= {"alpha": (-4, 12), "lam": (0, 1), "mpp": (5, 50), "sigpp": (0.3, 10)}
TYPICAL = {"alpha": 3.4, "beta": 1.1, "mmin": 5, "mmax": 87, "lam": 0.04, "mpp": 34, "sigpp": 3.6, "delta_m": 4.8}
PEAK = PowerLawPeak(of=["m", "q"], **{name: name for name in TYPICAL})


def quad(function, low, high, breaks=()):
    knots = np.unique(np.clip([low, *breaks, high], low, high))
    return sum(integrate.quad(function, a, b, epsabs=0, epsrel=1e-8)[0] for a, b in pairwise(knots))


def taper(m, mmin, delta_m, **_):
    if m <= mmin or m >= mmin + delta_m:
        return float(m > mmin)
    x = (m - mmin) / delta_m
    return special.expit(1 / (1 - x) - 1 / x)


def truncated_power_law(m, alpha, mmin, mmax, **_):
    return (m <= mmax) * (1 - alpha) * m**-alpha / (mmax ** (1 - alpha) - mmin ** (1 - alpha))


def peak(m, mean, sd, mmin):
    kept = special.ndtr((100 - mean) / sd) - special.ndtr((mmin - mean) / sd)
    return np.exp(-0.5 * ((m - mean) / sd) ** 2) / (np.sqrt(2 * np.pi) * sd * kept)


def power_law_peak(m, lam, mpp, sigpp, **s):
    return (1 - lam) * truncated_power_law(m, **s) + lam * peak(m, mpp, sigpp, s["mmin"])


def multi_peak(m, lam, lam_1, mpp_1, sigpp_1, mpp_2, sigpp_2, **s):
    peaks = lam_1 * peak(m, mpp_1, sigpp_1, s["mmin"]) + (1 - lam_1) * peak(m, mpp_2, sigpp_2, s["mmin"])
    return (1 - lam) * truncated_power_law(m, **s) + lam * peaks


def broken_power_law(m, alpha_1, alpha_2, break_fraction, mmin, mmax, **_):
    ratio = m / (mmin + break_fraction * (mmax - mmin))
    return (m <= mmax) * ratio ** -(alpha_1 if ratio < 1 else alpha_2)


def formula(spectrum, s, masses, ratios):
    knee, bend = s["mmin"] + s["delta_m"], s["mmin"] + s.get("break_fraction", 0) * (s["mmax"] - s["mmin"])
    breaks = [knee, bend, s["mmax"], *(s[name] for name in s if name.startswith("mpp"))]
    total = quad(lambda m: spectrum(m, **s) * taper(m, **s), s["mmin"], 100, breaks)

    def density(m, q):
        given_m = quad(lambda q: q ** s["beta"] * taper(q * m, **s), s["mmin"] / m, 1, [knee / m])
        return spectrum(m, **s) * taper(m, **s) / total * q ** s["beta"] * taper(q * m, **s) / given_m

    return np.log([density(m, q) for m, q in zip(masses, ratios, strict=True)])


@pytest.mark.parametrize("spectrum", [truncated_power_law, power_law_peak, multi_peak, broken_power_law])
def test_masses_follow_their_formula_across_the_priors(spectrum):
    family, rng = MODELS[spectrum.__name__], np.random.default_rng(1)
    limits = {name: LIMITS[name.rstrip("_12")] for name in [*family.required, "delta_m"]}
    hypers = {name: rng.uniform(*limits[name], (12, 1)) for name in limits}
    hypers["delta_m"][:3, 0] = 0, 1e-3, 0.1
    model = family(of=["m", "q"], **{name: name for name in hypers})
    drawn = model.draw(hypers, (12, 10), rng)
    for walker, result in enumerate(model.log_density(hypers | drawn)):
        s = {name: value[walker, 0] for name, value in hypers.items()}
        np.testing.assert_allclose(result, formula(spectrum, s, drawn["m"][walker], drawn["q"][walker]), atol=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_edges_of_the_masses_are_sharp(dtype):
    values = TYPICAL | {"lam": 0, "delta_m": 0}
    m = np.array([87, np.nextafter(dtype(87), 99), 20, 20, np.nextafter(dtype(5), 9), np.nextafter(dtype(5), 0)], dtype)
    q = np.array([1, 1, np.nextafter(dtype(0.25), 1), np.nextafter(dtype(0.25), 0), 1, 1], dtype)
    result = PEAK.log_density(values | {"m": m, "q": q})
    assert np.all(result[1::2] == -np.inf)
    m, q = m[::2].astype(float), q[::2].astype(float)
    given_m = 2.1 * q**1.1 / -np.expm1(-2.1 * np.log1p((m - 5) / 5))
    np.testing.assert_allclose(result[::2], np.log(truncated_power_law(m, **values) * given_m), atol=1e-3)


def test_a_peak_keeps_its_far_tail_in_float32():
    values = TYPICAL | {"mmax": 50, "sigpp": 1}
    near, far = PEAK.log_density(values | {"m": np.float32([60, 90]), "q": np.float32(1)})
    assert far - near == pytest.approx((26**2 - 56**2) / 2, abs=0.1)


def test_each_walker_draws_from_its_own_values_and_impossible_ones_give_nan():
    hypers = TYPICAL | {"lam": 1, "sigpp": 0.01, "mpp": np.array([[20], [60], [np.nan]])}
    drawn = PEAK.draw(hypers, (3, 50), np.random.default_rng(1))
    np.testing.assert_allclose(drawn["m"], hypers["mpp"] * np.ones(50), atol=0.05)
    assert np.isnan(drawn["q"]).sum(1).tolist() == [0, 0, 50]


def madau_dickinson(z, gamma, kappa, z_peak):
    return (1 + z) ** gamma * (1 + (1 + z_peak) ** -kappa) / (1 + ((1 + z) / (1 + z_peak)) ** kappa)


@pytest.mark.parametrize(
    ("name", "psi", "hypers"),
    [
        ("redshift_power_law", lambda z, lamb: (1 + z) ** lamb, {"lamb": 2.9}),
        ("redshift_madau_dickinson", madau_dickinson, {"gamma": 2.7, "kappa": 20, "z_peak": 1.2}),
    ],
)
@pytest.mark.parametrize(
    ("options", "cosmology", "highest"),
    [({}, (67.74, 0.3075), 2.3), ({"cosmology": "Planck15_LAL", "max": 10}, (67.9, 0.3065), 10)],
)
def test_redshifts_follow_their_formula(name, psi, hypers, options, cosmology, highest):
    model = MODELS[name](**{name: name for name in hypers}, **options).named("z")
    per_steradian = FlatLambdaCDM(*cosmology).differential_comoving_volume

    def mergers(z):
        return psi(z, **hypers) * 4 * np.pi * per_steradian(z).to_value("Gpc3/sr") / (1 + z)

    z, volume = np.linspace(0.01, highest, 20), quad(mergers, 0, highest)
    np.testing.assert_allclose(model.log_evolution(z, hypers), np.log(psi(z, **hypers)), atol=1e-12)
    assert model.log_volume(hypers) == pytest.approx(np.log(volume), abs=1e-7)
    np.testing.assert_allclose(model.log_density(hypers | {"z": z}), np.log(mergers(z) / volume), atol=1e-7)


def test_both_tilts_belong_to_the_same_component():
    aligned = [Normal(of=name, mean=1, sd="sigma", min=-1, max=1) for name in "ab"]
    isotropic = [Uniform(of=name, min=-1, max=1) for name in "ab"]
    tilts = Mixture(of=["a", "b"], weights=["xi"], components=[aligned, isotropic])
    a, b = np.random.default_rng(1).uniform(-1, 1, (2, 30))
    one = stats.truncnorm(-2 / 0.8, 0, 1, 0.8).pdf
    result = tilts.log_density({"a": a, "b": b, "xi": np.asarray(0.7), "sigma": np.asarray(0.8)})
    np.testing.assert_allclose(result, np.log(0.3 / 4 + 0.7 * one(a) * one(b)))


def test_factors_with_no_hyper_parameters_do_not_vary():
    fixed = [PowerLawPeak(of=["m", "q"], **TYPICAL), MODELS["redshift_power_law"](of="z", lamb=3)]
    population = Product([*fixed, Uniform(of="a", min=0, max=1)])
    assert not population.prepare(population.draw({}, (5,), np.random.default_rng(1))).varies
