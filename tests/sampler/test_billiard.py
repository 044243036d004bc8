"""Bounces keep any posterior, and make a fine histogram converge."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import ndtr

import hiermc
from hiermc.model.priors import Priors
from hiermc.sampler.billiard import Billiard, Table
from tests.runner.jobs import assert_same_draws
from tests.sampler.invariance import LIMIT, WALKERS, drift

PRIORS = Priors(
    {"a": (0, 1), "w": hiermc.Dirichlet(concentration=[1] * 4), "v": hiermc.Dirichlet(concentration=[1] * 3)}
)
TABLE = Table(PRIORS.simplices())
EDGES, ERROR = np.linspace(-2, 2, 17), 0.25


@settings(derandomize=True, deadline=None)
@given(arrays(float, (3, PRIORS.size), elements=st.floats(-4, 4)))
def test_flat_points_are_the_values_of_flat_priors(scores):
    values, points = PRIORS.values(scores)[0], TABLE.points(scores)
    np.testing.assert_allclose(points.T, [values[name] for name in PRIORS.joint.of], rtol=1e-9)
    np.testing.assert_allclose(TABLE.scores(points), scores, atol=1e-6)
    normals, offsets = TABLE.walls
    assert (offsets + points @ normals.T > 0).all()


@pytest.mark.parametrize("width", [0.8])
def test_a_wrong_stand_in_keeps_a_normal(width):
    rng, size = np.random.default_rng(0), PRIORS.size
    root = 0.08 * np.eye(size) + rng.normal(0, 0.02, (size, size))
    billiard = Billiard(TABLE, np.full(size, 0.25), root, rng.normal(0, 0.06, (size, 9)).astype(np.float32))
    scores = moved = 0.3 + width * rng.standard_normal((WALKERS, size))
    with np.errstate(all="ignore"):
        for _ in range(12):
            new, log_hastings = billiard.propose(moved, rng)
            log_ratio = (np.square(moved - 0.3) - np.square(new - 0.3)).sum(1) / (2 * width**2) + log_hastings
            moved = np.where((np.log(rng.random(WALKERS)) < log_ratio)[:, None], new, moved)
    assert (found := drift((scores[:, :1], scores[:, 1:]), (moved[:, :1], moved[:, 1:]))) < LIMIT, f"{found:.0f}"
    assert (moved != scores).mean() > 0.5, "still"


def by_transfers(chances, rng, chains=1000, moves=2500):
    """Independent draws of the weights, by Metropolis moves of weight between nearby bins on the closed form."""
    bins = len(chances)
    weights = np.tile(chances.sum(1) / chances.sum(), (chains, 1))
    heights = np.log(weights @ chances).sum(1)
    for _ in range(moves):
        pattern = np.zeros(bins)
        shape = [[1, -1], [1, -2, 1], [1, 0, -1]][rng.integers(3)]
        start = rng.integers(bins - len(shape) + 1)
        pattern[start : start + len(shape)] = shape
        new = weights + pattern * rng.normal(0, rng.choice([0.01, 0.04]), (chains, 1))
        new_heights = np.where(new.min(1) > 0, np.log(np.abs(new) @ chances).sum(1), -np.inf)
        taken = np.log(rng.random(chains)) < new_heights - heights
        weights[taken], heights[taken] = new[taken], new_heights[taken]
    return weights


def histogram():
    rng = np.random.default_rng(1)
    true = rng.normal(0, 0.9, 600)
    x = rng.normal(true[np.abs(true) < 2][:400], ERROR)
    return x, hiermc.Model(
        {"x": x},
        hiermc.Gaussian({"x": hiermc.Measured(error=ERROR)}),
        hiermc.Histogram(of="x", edges=EDGES.tolist(), weights="w"),
        {"w": hiermc.Dirichlet(concentration=[1] * 16)},
    )


def test_a_histogram_with_bins_as_narrow_as_the_errors():
    x, model = histogram()
    result = hiermc.run(model, workers=1)
    assert result.converged
    assert result.record.state["tuning"]["jumps"]["bouncing"] > 0.5
    exact = by_transfers(np.diff(ndtr((EDGES[:, None] - x) / ERROR), axis=0), np.random.default_rng(2))
    ours = np.column_stack([result[f"w[{k}]"] for k in range(16)])
    # Each side is worth at least 1000 independent draws.
    for share in (0.1, 0.5, 0.9):
        below = (ours < np.quantile(exact, share, axis=0)).mean(0)
        assert np.abs(below - share).max() < 4 * np.sqrt(share * (1 - share) * 2 / 1000)


def test_a_run_that_bounces_resumes_to_the_same_bits(tmp_path):
    model, options = histogram()[1], {"ess": 100, "workers": 1, "output": tmp_path / "chain.h5"}
    for turn in range(14):  # each takes one sweep, so these go past the first retunings
        hiermc.run(model, max_seconds=1e-6, resume=turn > 0, **options)
    resumed = hiermc.run(model, resume=True, **options)
    assert resumed.record.state["tuning"]["jumps"]["bouncing"] > 0.5
    assert_same_draws(resumed, hiermc.run(model, overwrite=True, **options))


def test_no_bounce_begins_or_ends_where_points_are_rounded():
    table = Table(np.zeros((0, 1), bool))
    billiard = Billiard(table, np.array([1 - 1e-9]), np.array([[1e-9]]), np.zeros((1, 1), np.float32))
    scores = np.linspace(5.5, 8.5, 300)[:, None]
    with np.errstate(all="ignore"):
        new, log_hastings = billiard.propose(scores, np.random.default_rng(0))
    allowed = np.isfinite(log_hastings)
    assert allowed.any() and max(scores[allowed].max(), new[allowed].max()) < 6
