"""Runs and studies on a machine that is short of space, permissions, locks or cores."""

import fcntl
import os
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import hiermc
from hiermc.job import build_job, read_document
from hiermc.runner import workers
from tests.runner.jobs import assert_same_draws
from tests.studies.conftest import no_figures  # noqa: F401
from tests.studies.jobs import JOB, assert_as_if_run_here, journalled, studied
from tests.studies.test_journal import add, begun

pytestmark = pytest.mark.usefixtures("no_figures")
ONE_RUN = {"study": {"realisations": 1}}
TWO_RUNS = {"study": {"realisations": 2}}


@pytest.fixture(autouse=True)
def job_file(scratch_folder):
    Path("job.yaml").write_text(JOB)


def run(**options):
    return hiermc.run("job.yaml", **{"output": "out/a.h5", "workers": 1, "resume": True} | options)


def contents():
    return {path: path.read_bytes() for path in Path("out").iterdir()}


@contextmanager
def room_for(size):
    """The kernel then cuts a write short, as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_run_that_fills_the_disk_keeps_its_last_checkpoint():
    run(max_seconds=1e-9)
    before = contents()
    with pytest.raises(hiermc.InputError, match=r"Cannot write out/a\.h5: File too large"), room_for(10_000):
        run()
    assert contents() == before
    assert_same_draws(run(), run(output="whole.h5"))


def test_a_study_that_fills_the_disk_in_the_middle_of_a_row_resumes():
    studied(ONE_RUN)
    journal = Path("out/journal.jsonl")
    size = journal.stat().st_size + len(journal.read_bytes().splitlines()[0]) + 100
    with pytest.raises(hiermc.InputError, match=r"Cannot write out/journal\.jsonl: File too large"), room_for(size):
        studied(TWO_RUNS, resume=True)
    assert len(hiermc.load("out").runs()) == 1
    assert_as_if_run_here(studied(TWO_RUNS, resume=True), TWO_RUNS)


@pytest.mark.parametrize(("command", "output"), [("run", "out/a.h5"), ("study", "out")])
def test_a_read_only_folder(command, output):
    as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (os.geteuid() == 0)
    if as_a_user and (not shutil.which("setpriv") or subprocess.run([*as_a_user, "true"]).returncode):
        pytest.skip("root may write anywhere")
    run(max_seconds=1e-9) if command == "run" else begun(ONE_RUN)
    before = contents()
    Path("out").chmod(0o555)
    arguments = [command, "job.yaml", f"--output={output}", "--set=study={realisations: 1}", "--resume"]
    process = subprocess.run([*as_a_user, sys.executable, "-m", "hiermc", *arguments], capture_output=True, text=True)
    Path("out").chmod(0o755)
    assert process.returncode == 2
    assert "Error: Cannot write out" in process.stderr and process.stderr.endswith("Permission denied.\n")
    assert contents() == before


def test_no_lock_is_ever_needed():
    """One that cannot be had, as here, is what a file system without locks gives."""
    run(max_seconds=1e-9)
    begun()
    names = set(contents())
    with open("out/a.h5", "r+b") as chain, open("out/journal.jsonl", "r+b") as journal:
        for file in (chain, journal):
            fcntl.flock(file, fcntl.LOCK_EX)
        assert run().converged
        add(begun(resume=True), 0)
    assert journalled() == [(0, 0)]
    assert set(contents()) == names


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no affinity")
def test_one_given_core_means_one_process_and_one_thread():
    script = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import hiermc, psutil
from hiermc.runner import workers
workers.PATIENCE = 0
hiermc.run("job.yaml", max_seconds=1e-9)
print(psutil.Process().num_threads(), psutil.Process().children())
"""
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "1 []\n"


def test_the_data_go_to_each_worker_once(monkeypatch):
    class Stowaway:
        def __reduce__(self):
            sent.append(self)
            return int, ()

    sent, share, model = [], workers.Workers.share, build_job(read_document("job.yaml")).model
    model.catalogue.stowaway = Stowaway()
    monkeypatch.setattr(workers, "PATIENCE", 0)
    monkeypatch.setattr(
        workers.Workers, "share", lambda team, *given: team.others[0][1].result() or share(team, *given)
    )
    hiermc.run(model, workers=2, ess=50, ensembles=8)
    assert len(sent) == 1
