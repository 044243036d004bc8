"""The binned estimator, and what is built on it."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import ndtri

from hiermc import compare
from hiermc.comparison import bins
from hiermc.comparison.divergences import STATUSES, divergences
from hiermc.comparison.models import Sampled
from hiermc.comparison.tables import quantities
from hiermc.readers import read_catalogue
from tests.comparison.models import normal, table
from tests.runner.jobs import ROOT, SHARED, needs_shared

POPSYNTH = SHARED / "data/popsynth"


def binned(one, two):
    of = list(one.points)
    return bins.split(bins.arranged(one, of), bins.arranged(two, of), bins.depth(min(one.size, two.size), len(of)))[0]


def weighted(rng, mean=0, sd=1, dimensions=1):
    g = rng.normal(-0.75, 1, 10_000)
    axes = [g, *rng.standard_normal((dimensions - 1, g.size))]
    return Sampled({f"x{i}": mean + sd * axis for i, axis in enumerate(axes)}, np.exp(0.75 * g))


def test_exact_values():
    g = ndtri((np.arange(10_000) + 0.5) / 10_000) - 0.75
    one, two = (Sampled({"x": x}, np.exp(0.75 * g)) for x in (g, 0.5 + 1.5 * g))
    totals = binned(one, two)
    assert (one.size, totals.shape[2]) == (approx(5709.49, abs=0.005), 64)
    assert bins.estimate(totals) == approx([0.172250, 0.013309, 0.175671, 0, 0.011159], abs=1e-6)


@pytest.mark.parametrize(
    ("candidate", "mean", "scatter", "error", "uncovered"),
    [
        ((0, 1), 0.0002, 0.003, 0.004, 0),
        ((0.2, 1), 0.021, 0.005, 0.005, 0),
        ((0.5, 1.5), 0.181, 0.014, 0.014, 0),
        ((0.5, 1.5, 2), 0.33, 0.017, 0.016, 0),
        ((0.5, 1.5, 3), 0.39, 0.019, 0.017, 0),
        ((0, 0.5), 0.54, 0.027, 0.028, 0.10),
        ((5, 1), 5.0, 0.24, 0.06, 0.99),
    ],
)
def test_statistical_values(candidate, mean, scatter, error, uncovered):
    rng = np.random.default_rng(1)
    pairs = ((weighted(rng, 0, 1, *candidate[2:]), weighted(rng, *candidate)) for _ in range(50))
    found = np.array([bins.estimate(binned(*pair)) for pair in pairs])
    assert found[:, 0].mean() == approx(mean, abs=0.6 * scatter)  # 3 sd for two means of 50
    assert (found[:, 0].std(), found[:, 1].mean()) == (approx(scatter, rel=0.4), approx(error, rel=0.15))
    assert found[:, 3].mean() == approx(uncovered, abs=0.015)


def plain_bins(x, w, is_candidate, level, levels):
    """The rule for cuts, written out slowly."""
    for axis in (level + np.arange(x.shape[1] * (level < levels))) % x.shape[1]:
        values = np.unique(x[:, axis])
        left = x[:, axis] <= values[np.argmin([abs(w[x[:, axis] <= v].sum() - w.sum() / 2) for v in values])]
        halves = [w[side & is_candidate] for side in (left, ~left)]
        if all(v.size and v.sum() ** 2 >= 10 * (v**2).sum() for v in halves):
            return [b for s in (left, ~left) for b in plain_bins(x[s], w[s], is_candidate[s], level + 1, levels)]
    return [(w[~is_candidate].sum(), w[is_candidate].sum())]


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_repeated_values_and_refused_cuts(dimensions):
    rng = np.random.default_rng(dimensions)
    x = np.vstack([rng.poisson(9, (1500, dimensions)), rng.poisson(6, (1200, dimensions))]).astype(float)
    is_candidate, w = np.arange(2700) >= 1500, rng.random(2700)
    w /= np.where(is_candidate, w[is_candidate].sum(), w[~is_candidate].sum())
    sets = [Sampled(dict(zip("abc", x[side].T, strict=False)), w[side]) for side in (~is_candidate, is_candidate)]
    levels = 4 if dimensions == 1 else 5  # for an effective size of 900
    expected = plain_bins(x, w, is_candidate, 0, levels)
    assert len(expected) < 2**levels
    assert np.sort(binned(*sets)[:, 0]) == approx(np.sort(np.transpose(expected)))


def test_two_bins_lose_a_third_although_the_coverage_rule_passes():
    """Which is why few bins make D a lower bound, whatever the candidate covers."""
    rng = np.random.default_rng(0)
    pairs = [[Sampled({"x": rng.normal(0, sd, 90)}, np.ones(90)) for sd in (1, 3)] for _ in range(50)]
    kl, error, _, uncovered, _ = np.transpose([bins.estimate(binned(*pair)) for pair in pairs])
    assert not uncovered.any() and np.all(kl + 5 * error < 0.654)
    assert "resolved" not in {STATUSES[divergences(pair, pair, ["x"], rng).status[0, 1]] for pair in pairs}


def test_verdicts():
    rng = np.random.default_rng(2)
    shapes = {
        "truth": (0, 1, 5000),
        "twin": (0, 1, 5000),
        "near": (0.5, 1, 5000),
        "far": (5, 1, 5000),
        "few": (3, 1, 8),
    }
    found = compare([table(f"{name}.csv", x=rng.normal(*shape)) for name, shape in shapes.items()] + [normal(0.5)])
    expected = ["not resolved", "resolved", "lower bound", "not resolved", "resolved"]
    assert found["status"][0, 1:].tolist() == expected
    assert np.isnan(found["detections_needed"][0, 1:]).tolist() == [True, False, False, True, False]
    assert found["kl"][0, [2, 5]] == approx(0.125, abs=0.03)
    assert np.isnan(found["confusion"]).all(1).tolist() == [False] * 4 + [True, False]


def test_a_model_is_not_recognised_by_its_own_noise():
    rng = np.random.default_rng(3)
    files = [table(f"{index}.csv", x=rng.normal(size=800)) for index in range(12)]
    found = compare(files, catalogue={"x": rng.normal(size=300)})
    assert np.diag(found["confusion"]).mean() < 0.2
    assert all(np.isnan(each["probability"]) for each in found["ranking"])
    assert found["consistent"]["status"] == "not resolved" and found["pca"]["x"]["resolved_modes"] == 0


def test_counts_from_few_samples_are_not_trusted():
    files = [table(f"{size}.csv", x=np.linspace(0, 1, size)) for size in (100, 110, 400)]
    found = compare(files, set=["exposure=1"], catalogue={"x": np.linspace(0, 1, 200)})
    assert found["detections_error"] == approx(np.sqrt([100, 110, 400]))
    assert np.isnan(found["detections_needed_rate"][0, 1:]).tolist() == [True, False]
    assert {each["name"]: each["error"] for each in found["ranking"]}["100"] == approx(10, rel=0.05)


def test_selection_and_error_act_on_samples():
    rng = np.random.default_rng(4)
    masses = [np.exp(rng.normal(mu, 0.3, 20_000)) * 2**0.2 for mu in (0, 0.3)]
    files = [table(f"{i}.csv", a=mass, b=mass, w=np.full(mass.size, 1e-3)) for i, mass in enumerate(masses)]
    found = compare(files, masses=["a", "b"], weight="w", reference_mass=1, errors={"chirp_mass": "30%"})
    assert found["detections"][0] == approx(20 * 1.324785, rel=0.02)
    assert found["kl"][0, 1] == approx(0.25, abs=0.04)


@needs_shared
def test_popsynth_catalogues_rank_as_the_confusion_predicts():
    grid = compare(ROOT / "configs/comparing/popsynth.yaml")
    assert len(grid["names"]) == 24
    assert grid["detections"][grid["names"].index("A1/MTCE_BBHs_0.02")] == approx(60e7 / 430491389.751)
    rng = np.random.default_rng(0)
    chirp = {
        name: quantities(read_catalogue(POPSYNTH / f"{name}.txt"), ["chirp_mass"], ["m1rem", "m2rem"], {})["chirp_mass"]
        for name in grid["names"]
    }
    means = [chirp[f"A{alpha}/MTCE_BBHs_0.006"].mean() for alpha in (0.5, 1, 3, 5)]
    assert means == approx([14.6, 10.4, 13.3, 14.3], abs=0.05)
    # The catalogue's rows are taken out of the model, which would otherwise know them.
    held = {name: np.split(rng.permutation(x), [100 * (x.size > 600)]) for name, x in chirp.items()}
    files = {name: table(f"{index}.csv", x=rest) for index, (name, (_, rest)) in enumerate(held.items())}
    firsts = []
    for index, (name, (catalogue, _)) in enumerate(held.items()):
        if catalogue.size:
            found = compare(files, catalogue={"x": catalogue})
            best = found["ranking"][0]["name"]
            firsts.append(best == name)
            assert best == name or found["confusion"][index, found["names"].index(best)] > 0.01
    assert len(firsts) == 12 and sum(firsts) >= 9
