"""What only a real process shows: its imports, its pipes and its signals."""

import os
import subprocess
import sys

import pytest

from hiermc import chain
from tests.chain.records import make_record
from tests.job.samples import JOB, write

# Runs the program, and the given statement at each first import of a module `name`.
WATCHED = """
import os, signal, sys

def watch(event, arguments):
    if event == "import":
        name = arguments[0]
        {}

sys.addaudithook(watch)
from hiermc.cli import main
main()
"""


def python(*arguments, **options):
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run([sys.executable, *arguments], stderr=subprocess.PIPE, text=True, timeout=60, **options)


def imported_by(*arguments):
    process = python("-c", WATCHED.format("print(name, file=sys.stderr)"), *arguments)
    assert process.returncode == 0, process.stderr
    return {name.partition(".")[0] for name in process.stderr.split()}


def test_help_imports_nothing_heavy():
    assert imported_by("--help") & {"typer", "numpy", "ruamel"} == {"typer"}


def test_summary_imports_little_more_than_h5py(tmp_path):
    chain.write(make_record(steps=400), tmp_path / "a.h5")
    heavy = {"h5py", "scipy", "astropy", "emcee", "matplotlib", "ruamel", "arviz_stats"}
    assert imported_by("summary", tmp_path / "a.h5") & heavy == {"h5py"}


def loaded_by(*arguments):
    """Unlike `imported_by`, whole names, and also what `import_module` brings."""
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    process = python("-c", f"{report}; from hiermc.cli import main; main()", *arguments)
    assert process.returncode == 0, process.stderr
    return set(process.stderr.split())


UNUSED = {"scipy.stats", "scipy.linalg", "scipy.sparse", "numpy.f2py", "numpy.testing", "xarray", "astropy"}


def test_a_quiet_run_loads_no_library_that_it_does_not_use(tmp_path):
    write(tmp_path / "job.yaml", JOB)
    options = ["--set", "sampler.ess=50", "--workers", "1", "--output", tmp_path / "a.h5", "--json", "--quiet"]
    assert loaded_by("run", tmp_path / "job.yaml", *options) & {*UNUSED, "rich", "emcee"} == {"emcee"}


def test_choosing_between_jobs_loads_no_h5py(tmp_path):
    write(tmp_path / "job.yaml", JOB)
    assert not loaded_by("select", tmp_path / "job.yaml", "--error", "0.1", "--json") & {*UNUSED, "h5py"}


@pytest.mark.parametrize(("given", "seen"), [({}, 1), ({"OPENBLAS_NUM_THREADS": "2"}, 2)])
def test_threads_are_set_before_numpy_is_imported(given, seen):
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name} | given
    report = "if name == 'numpy': os._exit(int(os.environ['OPENBLAS_NUM_THREADS']) + 10)"
    assert python("-c", WATCHED.format(report), "models", env=environment).returncode == seen + 10


@pytest.mark.parametrize("module", ["typer", "numpy"])
def test_ctrl_c_during_start_up_is_quiet(module):
    interrupt = f"if name == '{module}': signal.default_int_handler(signal.SIGINT, None)"
    process = python("-c", WATCHED.format(interrupt), "models")
    assert (process.returncode, process.stderr.strip()) == (130, "")


@pytest.mark.parametrize("argument", ["--help", "models"])
def test_a_closed_pipe_is_quiet(argument):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        assert python("-m", "hiermc", argument, stdout=closed, env=os.environ | {"PYTHONUNBUFFERED": ""}).stderr == ""
