import json

import numpy as np
import pytest
from scipy import stats

from hiermc.diagnostics import summarise

pytestmark = pytest.mark.filterwarnings("error")
SHAPE = (4, 8, 125)


def summary_of(columns, **changes):
    options = {"target_ess": 1000, "seconds": 2.0, "sources": 7, "truth": {}, "bounds": {}} | changes
    summary = summarise(list(columns), np.stack(list(columns.values()), -1), **options)
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    return summary


def normal(seed=0):
    return np.random.default_rng(seed).normal(size=SHAPE)


def test_estimates_of_a_skewed_posterior():
    posterior, count = stats.gamma(4, scale=3), np.prod(SHAPE)
    summary = summary_of({"a": posterior.rvs(SHAPE, random_state=0), "b": normal()}, truth={"a": 5})
    a, b = summary["parameters"].values()
    assert (summary["converged"], summary["steps"], summary["sources"]) == (True, 125, 7)
    assert a["mean"] == pytest.approx(12, abs=4 * 6 / np.sqrt(count))
    assert a["variance"] == pytest.approx(36, rel=4 * np.sqrt((2 + 6 / 4) / count))
    assert a["sd"] == pytest.approx(np.sqrt(a["variance"]))
    for key, level in {"q05": 0.05, "median": 0.5, "q95": 0.95}.items():
        assert posterior.cdf(a[key]) == pytest.approx(level, abs=4 * np.sqrt(level * (1 - level) / count))
    assert a["map"] == pytest.approx(9, abs=0.2 * 6)
    assert (a["truth"], a["bias"], a["pull"]) == (5, a["map"] - 5, (a["map"] - 5) / a["sd"])
    assert (b["truth"], b["bias"], b["pull"]) == (None, None, None)


def test_only_posteriors_that_press_on_an_edge_are_noted():
    columns = {
        "zero": np.abs(normal()),
        "top": 1 - np.abs(normal()) / 20,
        "flat": stats.norm.cdf(normal()),
        "clear": stats.truncnorm(-2.5, 2.5).rvs(SHAPE, random_state=0),
        "vanishing": stats.gamma(3).rvs(SHAPE, random_state=0),
    }
    bounds = {"zero": (0, np.inf), "top": (0, 1), "flat": (0, 1), "clear": (-2.5, 2.5), "vanishing": (0, np.inf)}
    summary = summary_of(columns, bounds=bounds, notes=["Mine."])
    edges = [summary["parameters"][name]["edge"] for name in ("zero", "top", "clear", "vanishing")]
    assert edges == ["low", "high", None, None]
    mine, zero, top, flat = summary["notes"]
    assert mine == "Mine."
    assert "'zero' presses against the lower" in zero
    assert "'top' presses against the upper" in top
    assert "'flat' reaches both edges" in flat
    assert summary["converged"]


def test_the_callers_problem_is_enough():
    summary = summary_of({"a": normal()}, problems=["A source is stuck."])
    assert (summary["converged"], summary["problems"]) == (False, ["A source is stuck."])


def test_a_short_chain_is_told_how_far_to_go():
    summary = summary_of({"slow": np.repeat(normal(), 5, 2)[:, :, :125], "fast": normal()}, target_ess=2000)
    text = " ".join(summary["problems"])
    assert not summary["converged"]
    assert "'slow'" in text
    assert "'fast'" not in text
    assert "--resume" in text
    # 800 independent draws in 125 steps: 2000 need 190 more.
    assert 130 < int(text.partition("About ")[2].split()[0]) < 280


def test_frozen_walkers_frozen_names_and_modes_are_named():
    walker, split = normal(), normal(1)
    walker[2, 5] = 0
    split[0] += 10
    summary = summary_of({"walker": walker, "still": np.full(SHAPE, 0.1), "split": split})
    text = " ".join(summary["problems"])
    assert "Frozen in 'walker': walker 5 of ensemble 2." in text
    assert "No walker ever moved in 'still'" in text
    assert "disagree on 'split', or still drift. There may be several modes" in text
    assert [summary["parameters"]["still"][key] for key in ("map", "sd", "ess", "rhat")] == [0.1, 0, 0, None]


@pytest.mark.parametrize("steps", [0, 1, 9])
def test_too_few_steps(steps):
    summary = summary_of({"a": normal()[:, :, :steps]}, target_ess=1, truth={"a": 0})
    assert not summary["converged"]
    assert (summary["parameters"]["a"]["mean"] is None) == (steps == 0)


def test_a_nan_is_a_problem():
    draws = normal()
    draws[0, 0, 0] = np.nan
    assert "'a' are not finite" in summary_of({"a": draws})["problems"][0]
