"""What every distribution must satisfy, over the table of cases."""

import pickle

import numpy as np
import pytest
from scipy import integrate, special, stats

from hiermc.populations import MODELS, Product
from hiermc.populations.family import Family
from tests.populations.cases import CASES, UNIVARIATE

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
DRAWS = 4000


def over(cases, keep=lambda case: True):
    chosen = {name: case for name, case in cases.items() if keep(case)}
    return pytest.mark.parametrize("case", chosen.values(), ids=chosen)


def draw(case, shape=(DRAWS,)):
    return case.distribution.draw(case.values, shape, np.random.default_rng(1))


def log_density(case, points):
    return case.distribution.log_density(case.values | points)


def log_integral(case, low, high):
    """ln ∫ p dx of a one-parameter case, by quadrature in log space."""

    def integrand(x):  # SciPy needs finite logs
        return np.maximum(log_density(case, {"x": x}), -1e300)

    with np.errstate(all="ignore"):
        return integrate.tanhsinh(integrand, low, high, log=True, rtol=np.log(1e-11), minlevel=5).integral.real


def log_tail(case, x, side):
    """ln of the probability below (side -1) or above (side 1) each x, with infinite ranges taken in ln distance."""
    edge = case.distribution.bounds(case.values)["x"][side > 0]
    if np.isfinite(edge):
        knots = np.clip(
            [[-np.inf], *np.reshape(case.breaks, (-1, 1)), [np.inf]], np.minimum(x, edge), np.maximum(x, edge)
        )
        pieces = log_integral(case, knots[:-1], knots[1:])
        return np.logaddexp.reduce(np.where(knots[:-1] < knots[1:], pieces, -np.inf))
    step = 0.02
    log_distance = np.log(np.abs(x))[:, None] + np.arange(-45, 45, step)
    terms = log_density(case, {"x": x[:, None] + side * np.exp(log_distance)}) + log_distance
    return special.logsumexp(terms, axis=1) + np.log(step)


def masses_between(case, knots):
    """The probability below the first knot, between each pair and above the last."""
    inner = log_integral(case, knots[:-1], knots[1:])
    return np.exp(np.concatenate([log_tail(case, knots[:1], -1), inner, log_tail(case, knots[-1:], 1)]))


def grid_masses(case, knots):
    """The probability in each cell of a grid, by Gauss–Legendre quadrature."""
    nodes, weights = np.polynomial.legendre.leggauss(40 if len(knots) == 2 else 16)
    points, volume = {}, 1.0
    for axis, (name, edges) in enumerate(knots.items()):
        half = np.diff(edges)[:, None] / 2
        shape = [1, 1] * axis + [len(half), -1] + [1, 1] * (len(knots) - axis - 1)
        points[name] = (edges[:-1, None] + half * (1 + nodes)).reshape(shape)
        volume = volume * (half * weights).reshape(shape)
    if case.floor:
        room = 1 - case.floor(points["x"])
        points["y"], volume = 1 - room * points["y"], volume * room
    return (np.exp(log_density(case, points)) * volume).sum(tuple(range(1, 2 * len(knots), 2)))


def cells(case):
    """The probability of each cell of a partition of the support, and the count of draws in it."""
    pilot = case.distribution.draw(case.values, (DRAWS,), np.random.default_rng(2))
    points = draw(case)
    if len(points) == 1:
        knots = np.sort([*np.quantile(pilot["x"], np.linspace(0.02, 0.98, 15)), *case.breaks])
        return masses_between(case, knots), np.bincount(np.searchsorted(knots, points["x"]), minlength=len(knots) + 1)
    knots, bounds = {}, case.distribution.bounds(case.values)
    if case.floor:  # measure y as a share of the way down to its floor, so that the support is a rectangle
        pilot, points = (drawn | {"y": (1 - drawn["y"]) / (1 - case.floor(drawn["x"]))} for drawn in (pilot, points))
        bounds["y"] = 0, 1
    for name, (low, high) in bounds.items():
        x = pilot[name]
        ends = max(low, x.min() - np.ptp(x) / 2), min(high, x.max() + np.ptp(x))
        knots[name] = np.sort([*ends, *np.quantile(x, [0.1, 0.35, 0.65, 0.9]), *(() if knots else case.breaks)])
    counts, _ = np.histogramdd([points[name] for name in knots], list(knots.values()))
    return grid_masses(case, knots).ravel(), counts.ravel()


def test_every_model_has_a_case():
    assert set(MODELS.values()) <= {type(case.distribution) for case in CASES.values()}


@over(CASES)
def test_integrates_to_one_and_draws_follow_the_density(case):
    masses, counts = cells(case)
    assert masses.sum() == pytest.approx(1, abs=1e-7 if len(case.distribution.of) == 1 else 1e-4)
    expected = DRAWS * masses
    busy = expected > 5
    excess = np.append((counts - expected)[busy], (counts - expected)[~busy].sum())
    chi_square = np.sum(excess**2 / np.append(expected[busy], max(expected[~busy].sum(), 1)))
    assert stats.chi2.sf(chi_square, busy.sum()) > 1e-4


@over(CASES, lambda case: case.scipy)
def test_agrees_with_scipy(case):
    points = draw(case, (200,))
    np.testing.assert_allclose(log_density(case, points), case.scipy(*points.values()), rtol=1e-10, atol=1e-10)


@over(CASES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_is_zero_outside_the_bounds_which_hold_the_draws(case, dtype):
    points = draw(case, (50,))
    for name, (low, high) in case.distribution.bounds(case.values).items():
        widest_low, widest_high = case.distribution.bounds({})[name]
        assert widest_low <= low <= points[name].min()
        assert points[name].max() <= high <= widest_high
        beyond = [] if name == "l" else [low - 1e-3 * (1 + abs(low)), high + 1e-3 * (1 + abs(high))]  # l is periodic
        for value in [*beyond, -np.inf, np.inf, np.nan]:
            moved = {key: (np.full(50, value) if key == name else x).astype(dtype) for key, x in points.items()}
            prepared = case.distribution.prepare(moved)
            assert np.all(prepared.fixed + prepared.varying(case.values) == -np.inf)
            assert np.all(log_density(case, moved) == -np.inf)


@over(CASES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extreme_points_give_neither_nan_nor_infinity(case, dtype):
    limits = np.finfo(dtype)
    extremes = np.array([0, 1, -1, limits.smallest_subnormal, limits.tiny, 1e18, 1e30, limits.max, limits.min], dtype)
    points = dict(zip(case.distribution.of, np.meshgrid(*[extremes] * len(case.distribution.of)), strict=True))
    assert np.all(log_density(case, points) < np.inf)


@over(CASES, lambda case: case.invalid)
def test_invalid_slots_give_zero_density_for_that_walker_only(case):
    points = draw(case, (1, 2, 20))
    prepared = case.distribution.prepare(points)
    for name, value in case.invalid.items():
        hypers = case.values | {name: np.array([case.hypers[name], value, np.nan]).reshape(3, 1, 1)}
        result = prepared.fixed + prepared.varying(hypers)
        np.testing.assert_allclose(result[:1], log_density(case, points), rtol=1e-12, atol=1e-12)
        assert np.all(result[1:] == -np.inf), name


@over(CASES, lambda case: not case.far)
@pytest.mark.parametrize("walkers", [1, 3])
def test_prepared_float32_agrees_with_float64_for_each_walker(case, walkers):
    points = {name: x.astype(np.float32) for name, x in draw(case, (walkers, 2, 50)).items()}
    untouched = {name: x.copy() for name, x in points.items()}
    prepared = case.distribution.prepare(points)
    for moved in [*case.hypers, None]:  # one at a time, so that the slots' shapes differ
        hypers = case.values | ({moved: case.values[moved] * np.reshape([1, 0.97, 1.02], (3, 1, 1))} if moved else {})
        result = prepared.fixed + prepared.varying(hypers)
        assert result.dtype == np.float32
        for walker in range(len(result)):
            one = {
                name: np.broadcast_to(x, result.shape)[walker].astype(float) for name, x in (hypers | points).items()
            }
            np.testing.assert_allclose(result[walker], case.distribution.log_density(one), rtol=2e-5, atol=5e-5)
    np.testing.assert_equal(points, untouched)


@over(CASES)
def test_branches_sum_to_the_density(case):
    points = draw(case, (100,))
    branches = case.distribution.branches()
    log_weights = [branch.log_weight(case.values) for branch in branches]
    terms = [
        w + Product(b.factors).log_density(case.values | points) for w, b in zip(log_weights, branches, strict=True)
    ]
    assert np.exp(log_weights).sum() == pytest.approx(1)
    np.testing.assert_allclose(special.logsumexp(terms, axis=0), log_density(case, points), rtol=1e-12, atol=1e-12)
    assert len({branch.components for branch in branches}) == len(branches)
    for branch in branches:
        assert all(isinstance(factor, Family) for factor in branch.factors)
        for index, factor in enumerate(branch.factors):
            assert factor.needs <= set(case.hypers).union(*(earlier.of for earlier in branch.factors[:index]))


@over(CASES)
def test_passes_its_checks_and_survives_pickling(case):
    points = draw(case, (5,))
    copy = pickle.loads(pickle.dumps(case.distribution))
    copy.check({name: (value, value) for name, value in case.hypers.items()})
    assert copy.needs == set(case.hypers)
    np.testing.assert_array_equal(copy.log_density(case.values | points), log_density(case, points))


def resolved_scores(case, resolution):
    """Scores out to ±30 and their points, where rounding a point moves its score by less than `resolution`."""
    z = np.array([-30, -20, -9, -6, -4.5, -3, -1, -0.01, 0.3, 2, 3, 4.5, 6, 9, 20, 30.0])
    x = case.distribution.from_score(z, case.values)
    assert np.all(np.diff(x) >= 0)
    log_rate = log_density(case, {"x": x}) - stats.norm.logpdf(z)  # dz/dx
    resolved = np.isfinite(log_rate) & (log_rate + np.log(np.spacing(np.abs(x))) < np.log(resolution))
    assert resolved[np.abs(z) <= 2].all()
    return z[resolved], x[resolved]


@over(UNIVARIATE)
def test_scores_make_the_round_trip(case):
    z, x = resolved_scores(case, 1e-9)
    np.testing.assert_allclose(case.distribution.to_score(x, case.values), z, atol=1e-4 if case.far else 1e-7)
    low, high = case.distribution.bounds(case.values)["x"]
    beyond = np.array([-np.inf, low - 1, low, high, high + 1, np.inf])
    np.testing.assert_array_equal(case.distribution.to_score(beyond, case.values), np.repeat([-np.inf, np.inf], 3))
    ends = case.distribution.from_score(np.array([-np.inf, np.inf]), case.values)
    np.testing.assert_allclose(ends, [low, high], rtol=1e-12)


@over(UNIVARIATE)
def test_scores_match_the_integral_of_each_tail(case):
    z, x = resolved_scores(case, 1e-9)
    for side in (-1, 1):
        chosen = side * z > 0
        score = -side * special.ndtri_exp(log_tail(case, x[chosen], side))
        np.testing.assert_allclose(score, z[chosen], atol=1e-4 if case.far else 1e-7)


@over(UNIVARIATE)
def test_scores_broadcast_over_walkers(case):
    z = np.array([[-12, -5, -1, 0], [0.5, 2, 5, 12.0]])
    factors = np.array([1, 1.01, 1.02])
    hypers = {name: value * factors[:, None, None] for name, value in case.values.items()}
    x = np.broadcast_to(case.distribution.from_score(z, hypers), (3, 2, 4))
    for walker, factor in enumerate(factors):
        one = {name: value * factor for name, value in case.values.items()}
        alone = [case.distribution.from_score(np.asarray(score), one) for score in z.ravel()]
        np.testing.assert_allclose(x[walker].ravel(), alone, rtol=1e-10)
        np.testing.assert_allclose(
            case.distribution.to_score(x, hypers)[walker], case.distribution.to_score(x[walker], one)
        )
