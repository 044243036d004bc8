"""Bounces keep any posterior, and make a fine histogram converge."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import ndtr

import hiermc
from hiermc.model.priors import Priors
from hiermc.sampler.billiard import Billiard, Flat
from tests.sampler.invariance import LIMIT, WALKERS, drift

PRIORS = Priors(
    {"a": (0, 1), "w": hiermc.Dirichlet(concentration=[1] * 4), "v": hiermc.Dirichlet(concentration=[1] * 3)}
)
FLAT = Flat(PRIORS.simplices())


@settings(derandomize=True, deadline=None)
@given(arrays(float, (3, PRIORS.size), elements=st.floats(-4, 4)))
def test_flat_points_are_the_values_of_flat_priors(scores):
    values, points = PRIORS.values(scores)[0], FLAT.points(scores)
    np.testing.assert_allclose(points.T, [values[name] for name in PRIORS.joint.of], rtol=1e-9)
    np.testing.assert_allclose(FLAT.scores(points), scores, atol=1e-6)
    normals, offsets = FLAT.walls()
    assert (offsets + points @ normals.T > 0).all()


@pytest.mark.parametrize("width", [0.8])
def test_a_wrong_stand_in_keeps_a_normal(width):
    rng, size = np.random.default_rng(0), PRIORS.size
    root = 0.08 * np.eye(size) + rng.normal(0, 0.02, (size, size))
    billiard = Billiard(FLAT, np.full(size, 0.25), root, rng.normal(0, 0.06, (size, 9)).astype(np.float32))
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


def test_a_histogram_with_bins_as_narrow_as_the_errors():
    rng, edges, error = np.random.default_rng(1), np.linspace(-2, 2, 17), 0.25
    true = rng.normal(0, 0.9, 600)
    x = rng.normal(true[np.abs(true) < 2][:400], error)
    model = hiermc.Model(
        {"x": x},
        hiermc.Gaussian({"x": hiermc.Measured(error=error)}),
        hiermc.Histogram(of="x", edges=edges.tolist(), weights="w"),
        {"w": hiermc.Dirichlet(concentration=[1] * 16)},
    )
    result = hiermc.run(model, workers=1)
    assert result.converged
    assert result.record.state["tuning"]["jumps"]["bouncing"] > 0.5
    exact = by_transfers(np.diff(ndtr((edges[:, None] - x) / error), axis=0), rng)
    ours = np.column_stack([result[f"w[{k}]"] for k in range(16)])
    # Each side is worth at least 1000 independent draws.
    for share in (0.1, 0.5, 0.9):
        below = (ours < np.quantile(exact, share, axis=0)).mean(0)
        assert np.abs(below - share).max() < 4 * np.sqrt(share * (1 - share) * 2 / 1000)
