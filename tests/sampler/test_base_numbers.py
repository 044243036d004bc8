"""A pool's pairs are each a fair draw, and together cover the strata."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kstest, logistic

from hiermc.arrays import stream
from hiermc.likelihoods.base import BASE_SCALE
from hiermc.sampler.base_numbers import draw_base, log_base_density, with_companions

BASE = logistic(scale=BASE_SCALE)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("pairs", "strata"), [(2, 2), (5, 5), (12, 12), (3, 1)])
def test_each_pair_is_logistic_with_independent_coordinates(dtype, pairs, strata):
    rng, count = stream(0), 20_001
    pool = with_companions(draw_base((3, 1, 1, count), dtype, rng), pairs, strata, rng)[:, 0]
    assert pool.dtype == dtype
    for pair in pool.swapaxes(0, 1):
        assert min(kstest(row, BASE.cdf).pvalue for row in pair) > 1e-4
        both = np.concatenate([np.sign(pair), np.abs(pair)])
        assert np.abs(np.corrcoef(both) - np.eye(6)).max() < 4.5 / count**0.5
        np.testing.assert_allclose(log_base_density(pair), BASE.logpdf(pair).sum(0), rtol=1e-5)


@settings(deadline=None, derandomize=True, max_examples=40)
@given(st.integers(2, 40), st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=8))
def test_a_pool_has_one_pair_in_each_stratum(pairs, first):
    pool = with_companions(np.reshape(first, (-1, 1, 1, 1)), pairs, pairs, stream(pairs))[:, 0, :, 0]
    strata = np.minimum(2 * BASE.sf(np.abs(pool)) * pairs // 1, pairs - 1)
    np.testing.assert_array_equal(pool[:, 0], first)
    np.testing.assert_array_equal(np.sort(strata), np.tile(np.arange(pairs), (len(first), 1)))
