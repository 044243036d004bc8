"""Steps that share a pool, and ensembles that share a call, give the precision that the run reports."""

from dataclasses import replace

import numpy as np
import pytest

import hiermc
from hiermc.sampler.climb import Peaks, recentred
from hiermc.sampler.effort import PAIRS
from hiermc.sampler.schedule import LEAST_MOVES, Course
from hiermc.sampler.team import Team
from hiermc.settings import Settings

X = np.random.default_rng(0).normal(0.3, np.hypot(1, 0.5), 300)
SD = np.hypot(1, 0.5) / len(X) ** 0.5
SEEDS = 60


def model():
    likelihood = hiermc.Gaussian({"x": hiermc.Measured(error=0.5)})
    return hiermc.Model({"x": X}, likelihood, hiermc.Normal(of="x", mean="mu", sd=1), {"mu": (-2, 2)})


def test_the_scatter_between_seeds_is_what_the_ess_promises():
    misses = []
    for seed in range(SEEDS):
        result = hiermc.run(model(), seed=seed, workers=1)
        pulls, figures = (result["mu"] - X.mean()) / SD, result.summary()["parameters"]["mu"]
        tail = ((pulls < -1.6449).mean() - 0.05) / (0.05 * 0.95) ** 0.5
        misses.append((pulls.mean() * figures["ess"] ** 0.5, tail * figures["ess_tail"] ** 0.5))
    tuning = result.record.state["tuning"]
    assert (tuning["steps"], len(result.record.state["groups"])) == (4, 1) and tuning["jumps"]["recoil"] > 0
    # An rms of 60 values is good to 9%, and the test allows three times that.
    assert np.sqrt(np.mean(np.square(misses), 0)) == pytest.approx([1, 1], abs=0.27)


def sampled_window(course, posterior, settings):
    course.advance(Team(posterior), settings, course.stretch(10_000))


@pytest.mark.parametrize("hurried", [False, True])
def test_a_slow_source_gets_a_larger_pool_and_only_then_a_new_warm_up(hurried):
    posterior, settings = model(), Settings()
    course = Course.begin(Team(posterior), settings)
    while not course.warm:
        sampled_window(course, posterior, settings)
        course.review(posterior, settings)
    sampled_window(course, posterior, settings)
    if hurried:
        course.tuning = replace(course.tuning, pairs=np.full(len(X), PAIRS[-1]))
    course.groups[0].counts.moves[:8, 7] = np.arange(8) < LEAST_MOVES // 8
    steps, windows = course.steps, course.windows
    course.review(posterior, settings)
    if hurried:
        assert (course.steps, course.windows) == (0, windows + 1)
    else:
        assert course.review_at > course.steps == steps
        assert np.flatnonzero(course.tuning.pairs == PAIRS[-1]).tolist() == [7]


def test_a_few_busy_walkers_do_not_hide_that_the_rest_are_stuck():
    course = Course.begin(Team(model()), Settings())
    [moves] = [group.counts.moves for group in course.groups]
    moves[:] = 1
    moves[:, 3], moves[:, 5] = 100 * (np.arange(32) % 8 == 0), 2 * (np.arange(32) % 2)
    assert course.stuck().tolist() == [3]


def test_a_source_that_traps_one_walker_in_warm_up_is_anchored_where_that_walker_is():
    posterior, settings = model(), Settings()
    course = Course.begin(Team(posterior), settings)
    sampled_window(course, posterior, settings)
    [group] = course.groups
    group.counts.moves[:, 7] = 20 * (np.arange(32) != 5)
    place = group.residuals[5, 0, 7]
    course.review(posterior, settings)
    assert course.tuning.anchors.index.tolist() == [7] and course.tuning.anchors.residuals[0, 0, 0] == place


def test_recentring_moves_a_peak_as_far_as_the_top_moves_and_leaves_a_cliff_alone():
    top, shift, basis = np.array([0.3, -0.2]), np.array([0.05, 0.03]), np.array([[0.1, 0], [0.05, 0.02]])
    peak = Peaks((top + basis @ [0.8, -0.5])[None], np.zeros(1), basis[None])

    def rough(scores):
        return -np.square(np.linalg.solve(basis, (scores - top).T)).T / 2

    assert recentred(rough, lambda scores: rough(scores - shift), peak).scores == pytest.approx(peak.scores + shift)
    assert recentred(rough, lambda scores: np.where(scores > top + 0.1, -np.inf, rough(scores)), peak) is None


@pytest.mark.parametrize("error", [1e-4, 1e-2])
def test_sources_keep_their_sd_beside_a_large_offset(error):
    day = 2459000.5
    population = hiermc.Normal(of="x", mean="mu", sd=2 * error)
    likelihood = hiermc.Gaussian({"x": hiermc.Measured(error=error)})
    given = hiermc.Model({"x": day + error * X}, likelihood, population, {"mu": (day - 1, day + 1)})
    # From some 1500 draws an sd is good to 2%, and the worst of 300 to three times that.
    assert np.array(hiermc.run(given, workers=1).sources()["x_sd"]) == pytest.approx(0.8**0.5 * error, rel=0.1)


@pytest.mark.parametrize(
    "population",
    [
        hiermc.Uniform(of="x", min="low", max="high"),
        hiermc.LogUniform(of="x", min="low", max="high"),
        hiermc.Normal(of="x", mean=0, sd="high - low"),
        hiermc.Exponential(of="x", scale="high - low"),
    ],
    ids=lambda population: type(population).__name__,
)
def test_values_that_make_no_population_are_never_drawn_where_it_carries_the_sources(population):
    likelihood = hiermc.Gaussian({"x": hiermc.Measured(error=3)})
    given = hiermc.Model({"x": X[:15]}, likelihood, population, dict.fromkeys(("low", "high"), (0.01, 5)))
    result = hiermc.run(given, workers=1, ess=200)
    assert result.converged and result.record.state["tuning"]["plans"][-1][0]["carried"].any()
    assert (result["low"] < result["high"]).all()


def test_a_prior_whose_edges_cross_has_no_weight():
    priors = {"mu": (-2, 2), "sd": hiermc.Uniform(min="1 + 10 * mu", max=4)}  # none for mu above 0.3
    likelihood = hiermc.Gaussian({"x": hiermc.Measured(error=0.5)})
    given = hiermc.Model({"x": X[:30]}, likelihood, hiermc.Normal(of="x", mean="mu", sd="1 + 0 * sd"), priors)
    assert 0.29 < hiermc.run(given, workers=1, ess=200)["mu"].max() < 0.3
