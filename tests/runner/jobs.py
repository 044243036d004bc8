"""Jobs and checks that tests of whole runs share."""

from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
DISTANCES, CLUSTER, GALAXY = (ROOT / "configs" / f"{name}.yaml" for name in ("distances", "cluster", "galaxy"))
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data are not beside the checkout")
SMALL = ["sources.simulate.n=60", "sampler.ess=300"]


def assert_same_draws(result, other):
    np.testing.assert_array_equal(result.record.draws, other.record.draws)
    np.testing.assert_array_equal(result.sources().as_array(), other.sources().as_array())
    for name, draws in result.record.sources.draws.items():
        np.testing.assert_array_equal(draws, other.source_draws(name))


def assert_matches(result, exact):
    """Each mean is within 0.2 sd, and each sd within 20%: over four Monte Carlo errors at an ESS of 500."""
    assert result.converged
    for name, (mean, sd) in exact.items():
        assert result[name].mean() == pytest.approx(mean, abs=0.2 * sd), name
        assert result[name].std() == pytest.approx(sd, rel=0.2), name
