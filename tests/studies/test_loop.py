"""Whole studies, in real worker processes."""

import json
import os
import signal
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import pytest

import hiermc
from hiermc.studies import plan, trial
from hiermc.studies.journal import JOURNAL, MADE
from tests.runner.jobs import SHARED, needs_shared
from tests.runner.test_processes import running, wait_for
from tests.studies.jobs import COMMAND, JOB, assert_as_if_run_here, journalled, planned, studied

pytestmark = pytest.mark.usefixtures("no_figures")


@needs_shared
def test_the_fisher_approximation_in_distance_is_biased_and_the_full_likelihood_is_not():
    summary = hiermc.study(SHARED / "jobs" / "toy2_study.yaml", set={"sampler.ess": 100}).summary()
    assert summary["converged"]
    assert [cell["parameters"]["alpha"]["mean_map"] for cell in summary["cells"]] == pytest.approx([2, 1.83], abs=0.03)


def test_the_pp_test_passes_the_right_likelihood_and_fails_a_wrong_one():
    section = {"realisations": 40, "truth": "prior", "vary": {"study.fit_with.sources.measured.x.error": [0.5, 2]}}
    right, wrong = (cell["parameters"]["alpha"] for cell in studied({"study": section}, workers=2).summary()["cells"])
    assert right["pp_pvalue"] > 0.01 and right["coverage90"] == pytest.approx(0.9, abs=0.14)  # three sd
    assert wrong["pp_pvalue"] < 1e-4


def test_a_row_is_the_run_of_its_seeds():
    row = planned().grid.run(1, 7)
    seeds = {"sources.simulate.seed": row["simulate_seed"], "sampler.seed": row["sampler_seed"]}
    result = hiermc.run("job.yaml", set=seeds, workers=1)
    assert row["parameters"]["alpha"]["map"] == result.summary()["parameters"]["alpha"]["map"]
    assert row["parameters"]["alpha"]["rank"] == pytest.approx((result["alpha"] < 2).mean())


def test_more_time_repeats_the_unconverged_runs_and_more_realisations_add():
    hurried = studied({"sampler.max_seconds": 1e-9})
    assert [cell["unconverged"] for cell in hurried.summary()["cells"]] == [2, 2] and not hurried.converged
    assert "max_seconds" in hurried.runs()["reason"][0]
    studied({"sampler.max_seconds": 1e-9}, resume=True)
    assert len(journalled()) == 4
    assert studied(resume=True).converged
    longer = studied({"study.realisations": 3}, resume=True)
    assert journalled()[8:] == [(0, 2), (1, 2)]
    assert_as_if_run_here(longer, {"study.realisations": 3})
    assert hiermc.load("out").summary() == longer.summary() == json.loads(Path("out/summary.json").read_text())


def test_failures_are_counted_and_tried_again_on_resuming(monkeypatch):
    class Unlucky(trial.Grid):
        def run(self, index, realisation):
            if (index, realisation) == (0, 0):
                os._exit(1)
            with mock.patch.object(trial, "run_job", side_effect=ZeroDivisionError) if realisation else nullcontext():
                return super().run(index, realisation)

    with monkeypatch.context() as patch:
        patch.setattr(plan, "Grid", Unlucky)
        runs = studied().runs()
    assert list(runs["status"]) == ["failed", "failed", "converged", "failed"]
    assert "worker died" in runs["reason"][0] and "ZeroDivisionError" in runs["reason"][3]
    assert studied(resume=True).converged
    assert journalled()[4:] == [(0, 0), (0, 1), (1, 1)]


def test_a_bad_cell_stops_the_study_before_it_writes():
    with pytest.raises(hiermc.InputError, match=r"in the cell truth\.alpha=-1"):
        studied({"study.vary": {"truth.alpha": [2, -1]}})
    assert not Path("out").exists()


def test_signals_lose_no_finished_run_and_leave_no_process():
    Path("job.yaml").write_text(JOB)
    endless = [*COMMAND, "--resume", "--workers=2", "--set=study.realisations=1e4"]
    for send, number in ((os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)):
        with running(endless) as process:
            goal = len(journalled()) + 2
            wait_for(lambda goal=goal: len(journalled()) >= goal)
            send(process.pid, number)
            output, errors = process.communicate(timeout=120)
    assert (process.returncode, errors) == (3, "")
    assert json.loads(output)["missing"] == 20_000 - len(journalled())
    assert {path.name for path in Path("out").iterdir()} == {JOURNAL, *MADE}
    summary = subprocess.run([*COMMAND[:3], "summary", "out", "--json"], capture_output=True, text=True)
    assert (summary.returncode, summary.stdout) == (3, output)

    enough = {"study.realisations": max(number for _, number in journalled()) + 2}
    assert_as_if_run_here(studied(enough, resume=True), enough)
    assert len(set(journalled())) == len(journalled())


def test_a_script_needs_no_main_guard_and_a_dict_writes_nothing():
    job = planned().document.data
    Path("script.py").write_text(f"import hiermc\nprint('started')\nprint(hiermc.study({job}, workers=2).converged)")
    with running([sys.executable, "script.py"]) as process:
        assert process.communicate(timeout=120) == ("started\nTrue\n", "")
    assert sorted(os.listdir()) == ["job.yaml", "script.py"]
