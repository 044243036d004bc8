"""A real dask scheduler and its workers, on loopback."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import hiermc
from hiermc.studies import teams
from tests.own.files import write_own_files
from tests.runner.test_processes import running, wait_for
from tests.studies.jobs import COMMAND, JOB, LIKE, assert_as_if_run_here, journalled, studied, write_errors

LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
WORKER = ["--nthreads=1", "--no-nanny", "--local-directory=."]


@pytest.fixture
def dask():
    """Starts a dask command in an empty folder of its own."""
    with ExitStack() as stack:

        def start(folder, *arguments):
            Path(folder).mkdir()
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        yield start


def started_scheduler(dask):
    scheduler, card = dask("s", "scheduler", "--port=0", "--scheduler-file=card.json"), Path("s/card.json")
    return scheduler, json.loads(wait_for(lambda: card.exists() and card.read_text()))["address"]


def test_a_study_outlives_its_files_and_a_worker_and_reports_a_lost_scheduler(dask):
    scheduler, address = started_scheduler(dask)
    overrides = LIKE | {"study.realisations": 12}
    Path("job.yaml").write_text(JOB)
    write_errors()
    command = [*COMMAND, f"--scheduler={address}", *(f"--set={key}={value}" for key, value in overrides.items())]
    with running(command) as study:
        wait_for(Path("out/completed_job.yaml").exists)
        Path("errors.csv").unlink()
        Path("job.yaml").unlink()
        doomed = dask("a", "worker", address, *WORKER)
        wait_for(journalled)
        doomed.kill()
        dask("b", "worker", address, *WORKER)
        output, errors = study.communicate(timeout=120)
    assert (study.returncode, errors) == (0, "") and json.loads(output)["converged"]
    write_errors()
    assert_as_if_run_here(hiermc.load("out"), overrides)

    with running([*command, "--resume", "--set=study.realisations=1e4"]) as study:
        wait_for(lambda: len(journalled()) > 24)
        scheduler.kill()
        _, errors = study.communicate(timeout=120)
    assert study.returncode == 2 and "lost the scheduler" in errors and "Traceback" not in errors
    assert set(hiermc.load("out").runs()["status"]) == {"converged"}


def test_own_code_reaches_a_worker_that_lacks_its_files(dask):
    write_own_files()
    address = started_scheduler(dask)[1]
    bell = "{model: mine.py:bell_log_density, of: x, scale: a, min: -20, max: 20}"
    changes = [
        "sources={simulate: {n: 20}, likelihood: mine.py:Noise}",
        f"study={{realisations: 1, vary: {{population.0: [{{model: mine.py:Rayleigh, of: x, scale: a}}, {bell}]}}}}",
    ]
    command = [*COMMAND, f"--scheduler={address}", *(f"--set={change}" for change in changes)]
    here = hiermc.study("job.yaml", set=changes, output="here", workers=1)
    with running(command) as study:
        wait_for(Path("out/completed_job.yaml").exists)
        for file in Path().glob("*.py"):
            file.unlink()
        dask("a", "worker", address, *WORKER)
        _, errors = study.communicate(timeout=120)
    assert (study.returncode, errors) == (0, "")
    for [theirs], [ours] in zip(hiermc.load("out").by_cell, here.by_cell, strict=True):
        assert theirs["status"] == "converged" and theirs["parameters"] == ours["parameters"]


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr(teams, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(hiermc.InputError, match=r"cannot reach a dask scheduler at 127\.0\.0\.1"):
            studied(scheduler=f"127.0.0.1:{closed.getsockname()[1]}")
    assert not Path("out").exists()


def test_an_address_without_a_port():
    with pytest.raises(hiermc.InputError, match="missing port"):
        studied(scheduler="127.0.0.1")


def test_a_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(hiermc.InputError, match=r"pip install 'hiermc\[cluster\]'"):
        studied(scheduler="127.0.0.1:1")
