import signal
from functools import cache
from pathlib import Path

import pytest

import hiermc
from hiermc import InputError
from hiermc.sampler.schedule import Course
from tests.runner.jobs import CLUSTER, DISTANCES, SMALL, assert_same_draws


def run(job=CLUSTER, **options):
    return hiermc.run(job, set=SMALL, output="a.h5", workers=1, **options)


@cache
def uninterrupted(**options):
    return hiermc.run(CLUSTER, set=SMALL, output="whole.h5", workers=1, **options)


@pytest.mark.parametrize("warm", [False, True])
def test_an_interrupted_run_resumes_to_the_same_draws(warm, monkeypatch):
    advance, handler = Course.advance, signal.getsignal(signal.SIGINT)

    def interrupted(course, team, settings, stretch):
        stopping = course.warm == warm
        advance(course, team, settings, course.stretch(3) if stopping else stretch)
        if stopping:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(Course, "advance", interrupted)
        problems = run().summary()["problems"]
    assert problems[0] == "The run was interrupted."
    assert any("Warm-up has not ended" in problem for problem in problems) != warm
    assert signal.getsignal(signal.SIGINT) is handler
    assert_same_draws(run(resume=True), uninterrupted())


def test_the_flat_method_resumes_to_the_same_draws():
    def flat(**options):
        return hiermc.run(DISTANCES, set=["sources.simulate.n=2"], method="flat", ess=50, workers=1, **options)

    assert not flat(output="a.h5", max_seconds=1e-9).converged
    assert_same_draws(flat(output="a.h5", resume=True), flat(output="b.h5"))


def test_ess_is_a_total():
    first = run(DISTANCES, resume=True)
    assert first.converged
    assert_same_draws(run(DISTANCES, resume=True), first)
    longer, steps = run(DISTANCES, resume=True, ess=4000), first.summary()["steps"]
    assert longer.summary()["parameters"]["alpha"]["ess"] >= 4000 > first.summary()["parameters"]["alpha"]["ess"]
    assert (longer.record.draws[:, :, :steps] == first.record.draws).all()


def test_the_seed_changes_the_draws_and_is_recorded():
    first, second = run(DISTANCES)["alpha"], run(DISTANCES, seed=17, overwrite=True)["alpha"]
    assert set(first).isdisjoint(second)
    record = hiermc.load("a.h5").record
    assert record.seed == 17
    assert "seed: 17" in record.job


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ess": "many"}, "ess: expected a whole number, not 'many'"),
        ({"seed": 1.5}, "seed: expected a whole number"),
        ({"max_seconds": "1h"}, "max_seconds: expected a number"),
        ({"sed": 1}, "Did you mean 'seed'"),
        ({"workers": "2"}, "workers: expected a whole number"),
        ({"workers": 0}, "at least 1"),
        ({"output": 5}, "output: expected a file name"),
        ({"set": [5]}, "KEY=VALUE"),
        ({"job": None}, "expected a job file"),
    ],
)
def test_a_slip_in_python_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        hiermc.run(**{"job": DISTANCES} | options)
    assert not list(Path().rglob("*.h5"))
