"""With no tuning, every hard problem converges to its exact posterior."""

import pytest

import hiermc
from tests.sampler.hard_problems import TABLE, problem
from tests.sampler.scoring import beyond_limits, errors


@pytest.mark.parametrize("name", TABLE)
def test_converges_to_the_exact_posterior(name):
    posed = problem(name)
    result = hiermc.run(posed.model(), method=posed.method, ess=1000 * posed.length, workers=1, max_seconds=120)
    assert result.converged, result.summary()["problems"]
    assert not beyond_limits(errors(posed, posed.exact(), result))
