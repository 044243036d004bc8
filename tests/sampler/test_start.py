"""Where walkers start, and that nothing impossible reaches them."""

import numpy as np
import pytest

import hiermc
from hiermc.sampler.schedule import Course
from hiermc.sampler.team import Team
from hiermc.settings import Settings


def box(errors, highest=(0, 4)):
    """Most of these priors leave a source outside the box, or put its edges in the wrong order."""
    sources = {"x": [1.0, 1.4, 2.0, 2.9, 3.0], "x_error": errors}
    population = hiermc.Uniform("x", min="low", max="high")
    likelihood = hiermc.Gaussian({"x": hiermc.Measured()})
    return hiermc.Model(sources, likelihood, population, {"low": [0, 4], "high": list(highest)})


def test_walkers_start_apart_and_at_a_finite_probability():
    model = box([0] * 5)
    scores = np.concatenate([group.scores for group in Course.begin(Team(model), Settings()).groups])
    low, high = model.priors.table(scores).T
    assert (low <= 1).all() and (high >= 3).all()
    assert len(set(low)) == len(low) and low.std() > 0.01 and high.std() > 0.01


def test_an_impossible_start_names_the_source():
    with pytest.raises(hiermc.InputError, match=r"row [45]\b.*(zero probability|outside)"):
        hiermc.run(box([0] * 5, highest=(0, 2.5)), workers=1)


def test_a_rejected_value_never_reaches_the_state():
    result = hiermc.run(box([0, 0.3, 0.3, 0.3, 0]), workers=1, ess=50, ensembles=2)
    assert np.isfinite(result.record.log_prob).all()
    assert (result["low"] <= 1).all() and (result["high"] >= 3).all()
    assert result["low"].min() <= result.source_draws("x").min() <= result.source_draws("x").max() <= 4
