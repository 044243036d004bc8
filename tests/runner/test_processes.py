"""Real runs, with the signals that a terminal or a batch system sends."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import hiermc
from hiermc.sampler.schedule import Course
from tests.runner.jobs import DISTANCES, SMALL, assert_same_draws

COMMAND = [sys.executable, "-m", "hiermc"]
SHARED_OUT = [*SMALL, "sampler.ensembles=8"]  # four would be one group, and need no worker
ENDLESS = [*SHARED_OUT, "sampler.ess=1e9", "sampler.checkpoint_seconds=0.1"]


def command(overrides):
    settings = [f"--set={override}" for override in overrides]
    return [*COMMAND, "run", DISTANCES, "--output=a.h5", "--workers=2", "--quiet", "--json", *settings]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def family(process):
    """The living processes in the group that `process` leads."""
    members = []
    for other in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getpgid(other.pid) == process.pid and other.status() != psutil.STATUS_ZOMBIE:
                members.append(other)
    return members


def has_booting_worker(process):
    """It has begun its imports, so Python would turn a Ctrl-C into a traceback."""
    with suppress(psutil.Error):
        workers = [member for member in family(process) if "popen_loky" in " ".join(member.cmdline())]
        return any(".cpython-" in part.path for worker in workers for part in worker.memory_maps())


@contextmanager
def running(arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(arguments, start_new_session=True, **pipes) as process:
        try:
            yield process
            wait_for(lambda: not family(process))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def is_sampling():
    return Path("a.h5").exists() and hiermc.load("a.h5").record.state["warm"]


@pytest.mark.parametrize(
    ("number", "booting"),
    [(signal.SIGINT, True), (signal.SIGINT, False), (signal.SIGTERM, True), (signal.SIGKILL, False)],
)
def test_a_signal_leaves_a_chain_and_no_process(number, booting):
    with running(command(ENDLESS)) as process:
        wait_for(lambda: has_booting_worker(process) and (booting or is_sampling()))
        (os.kill if number == signal.SIGKILL else os.killpg)(process.pid, number)
        output, errors = process.communicate(timeout=120)
    if number == signal.SIGKILL:
        assert errors == ""
    else:
        assert (process.returncode, errors) == (3, "")
        assert json.loads(output)["problems"][0] == "The run was interrupted."

    # The run has no end, so it is resumed for one step and compared up to there.
    resumed = hiermc.run(DISTANCES, set=ENDLESS, output="a.h5", resume=True, workers=1, max_seconds=1e-9)
    assert_same_draws(resumed, run_as_far_as(resumed))


def run_as_far_as(result):
    """An uninterrupted run, stopped at the same step."""

    stretch, goal = Course.stretch, (result.record.state["windows"], result.record.draws.shape[2])

    def limited(course, steps):
        if course.windows < goal[0]:
            return stretch(course, steps)
        chosen = stretch(course, max(min(steps, (goal[1] - course.steps) // 2), 1))  # it may round that up
        if course.steps + chosen.steps == goal[1]:
            signal.raise_signal(signal.SIGTERM)
        return chosen

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Course, "stretch", limited)
        return hiermc.run(DISTANCES, set=ENDLESS, output="b.h5", workers=1)


def test_summary_during_a_run():
    with running(command(ENDLESS)) as process:
        wait_for(is_sampling)
        summary = subprocess.run([*COMMAND, "summary", "a.h5", "--json"], capture_output=True, text=True)
        process.terminate()
        output, errors = process.communicate(timeout=120)
    assert summary.returncode == 3
    assert "still going" in json.loads(summary.stdout)["problems"][0]
    assert (process.returncode, errors) == (3, "")
    assert json.loads(output)["steps"] >= json.loads(summary.stdout)["steps"] > 0


def test_running_out_of_time_names_the_parameters_and_gives_advice():
    hiermc.run(DISTANCES, set=SHARED_OUT, output="a.h5", workers=1)
    process = subprocess.run([*command([*ENDLESS, "sampler.max_seconds=1e-9"]), "--resume"], capture_output=True)
    problems = " ".join(json.loads(process.stdout)["problems"])
    assert process.returncode == 3
    assert all(part in problems for part in ("reached sampler.max_seconds", "'alpha'", "more steps", "--resume"))


@pytest.mark.parametrize("script", ["script.py", "- < script.py"])
def test_a_script_needs_no_main_guard_even_with_spawn_set(script):
    Path("script.py").write_text(f"""
import multiprocessing
import hiermc
from hiermc.runner import workers

multiprocessing.set_start_method("spawn")
print("started", flush=True)
workers.PATIENCE, share = 0, workers.Workers.share
workers.Workers.share = lambda team, *given: team.others[0][1].result() or share(team, *given)
print(hiermc.run({str(DISTANCES)!r}, set={SHARED_OUT}, workers=2).converged)
""")
    with running(["sh", "-c", f'exec "$0" {script}', sys.executable]) as process:
        assert process.communicate(timeout=120) == ("started\nTrue\n", "")
