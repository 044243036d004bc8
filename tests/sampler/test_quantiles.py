"""Interpolated quantiles stand in for exact ones, in the tails and at a sharp bend too."""

import numpy as np
import pytest

import hiermc as h
from hiermc.sampler.quantiles import quantiles


@pytest.mark.parametrize(
    "factor",
    [
        h.Gamma(of="x", shape="k", scale=3),
        h.Beta(of="x", alpha="k", beta=2),
        h.StudentT(of="x", mean=220, scale=1e-4, dof="k"),
        h.StudentT(of="x", mean=0, scale=1, dof="k", min=-1),
        h.Gamma(of="x", shape=2, scale=3),
    ],
)
def test_points_have_the_scores_that_were_asked_for(factor):
    scores = np.random.default_rng(0).uniform(-5.5, 5.5, (4, 8, 100))
    values = {"k": np.array([0.3, 1, 4, 50])[:, None, None]}
    with np.errstate(all="ignore"):
        x = quantiles(factor, scores, values)
    assert (x != factor.from_score(scores, values)).mean() > 0.3
    np.testing.assert_allclose(factor.to_score(x, values), scores, atol=1e-5)
