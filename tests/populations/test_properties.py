"""The one-dimensional families at slots and edges that nobody chose by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from hiermc.populations import MODELS, Univariate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
families = pytest.mark.parametrize(
    "family", [model for model in MODELS.values() if issubclass(model, Univariate) and model.domains]
)
seeded = settings(derandomize=True, max_examples=25, deadline=None, database=None)


def valid_slots(family, data):
    slots = {}
    for name, domain in family.domains.items():
        value = data.draw(st.floats(-1, 2), label=name)
        slots[name] = domain.low + 10**value if domain.is_limited else 5 * value
        if domain.high < np.inf:
            slots[name] = domain.high * (value + 1.5) / 4
    if "max" in slots:
        slots["max"] = slots["min"] + 10 ** data.draw(st.floats(-1, 2), label="width")
    return slots


@families
@seeded
@given(data=st.data())
def test_the_density_is_the_slope_of_the_scores(family, data):
    slots = valid_slots(family, data)
    if "max" not in slots:
        start = data.draw(st.floats(-3, 0.5), label="score of min")
        low, high = family(**slots).from_score(np.array([start, start + 1.5]), {})
        if low < high * (1 - np.sign(high) * 1e-3):  # a beta can pile up within a rounding of its edge
            slots |= {"min": low, "max": high}
    distribution = family(of="x", **slots)
    z, step = data.draw(st.floats(-2, 0), label="score"), 1e-4
    below, x, above = distribution.from_score(z + step * np.array([-1, 0, 1]), {})
    if above - below > 1e-10 * abs(x):
        expected = stats.norm.logpdf(z) + np.log(2 * step / (above - below))
        assert distribution.log_density({"x": x}) == pytest.approx(expected, abs=1e-4)
        assert distribution.to_score(x, {}) == pytest.approx(z, abs=1e-7)


@families
@seeded
@given(data=st.data())
def test_no_slots_or_points_give_nan(family, data):
    names = [*family.required, *(name for name in family.optional if data.draw(st.booleans(), label=name))]
    awkward = st.sampled_from([0.0, 1.0, -1.0, np.inf, -np.inf, np.nan]) | st.floats(-1e3, 1e3, width=16)
    hypers = {name: np.asarray(data.draw(awkward, label=name)) for name in names}
    x = np.float32([*hypers.values(), 0, 0.5, -2, 1e10])
    prepared = family(of="x", **{name: name for name in names}).prepare({"x": x})
    assert np.all(prepared.fixed + prepared.varying(hypers) < np.inf)
