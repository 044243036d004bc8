import json
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from hiermc import chain, load
from hiermc.cli import main
from hiermc.populations import MODELS
from hiermc.readers import read_catalogue
from tests.chain.records import make_record
from tests.job.samples import JOB, write

QUICK_RUN = "run job.yaml --workers 1 --set sampler.ess=50 --set sampler.ensembles=2"


@pytest.fixture
def hiermc(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, beside job.yaml, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    write("job.yaml", JOB)

    def command(line, status=0):
        monkeypatch.setattr(sys, "argv", ["hiermc", *line.split()])
        with pytest.raises(SystemExit) as end:
            main()
        printed = capsys.readouterr()
        assert end.value.code == status, printed.err
        return printed

    return command


def test_run_then_summary(hiermc):
    run = hiermc(f"{QUICK_RUN} --json")
    summary = json.loads(run.out)
    assert (summary["converged"], summary["sources"], summary["parameters"]["alpha"]["truth"]) == (True, 20, 2)
    assert "chains/job.h5" in run.err
    assert json.loads(hiermc("summary chains/job.h5 --json").out) == summary


def test_summary_writes_the_table_of_sources(hiermc):
    chain.write(make_record(steps=400, sources=9), Path("a.h5"))
    assert "depth" in hiermc("summary a.h5 --sources each.csv").out
    assert len(read_catalogue("each.csv").numbers("distance_mean")) == 9
    hiermc("summary a.h5 --sources each.csv", status=2)
    hiermc("summary a.h5 --sources each.csv --overwrite")


def test_plots_go_beside_the_chain(hiermc):
    chain.write(make_record(), Path("chains/job.h5"))
    printed = hiermc("plot chains/job.h5").out.split()
    assert sorted(printed) == sorted(map(str, Path("chains/job_plots").iterdir())) != []


def test_seed_overwrite_and_resume(hiermc):
    def estimates(options):
        return json.loads(hiermc(f"{QUICK_RUN} --output a.h5 --json {options}").out)["parameters"]

    first = estimates("--seed 1")
    assert "--overwrite" in hiermc(f"{QUICK_RUN} --output a.h5", status=2).err
    assert estimates("--seed 1 --resume") == first
    assert estimates("--seed 2 --overwrite") != first


def test_an_unconverged_chain_is_reported_with_status_3(hiermc):
    run = hiermc(f"{QUICK_RUN} --set sampler.ess=1e9 --set sampler.max_seconds=0.3 --json --quiet", status=3)
    assert json.loads(run.out, parse_constant=pytest.fail)["converged"] is False
    assert run.err == ""
    assert "alpha" in hiermc("summary chains/job.h5", status=3).out


def test_a_simulated_catalogue_can_be_fitted(hiermc):
    written = json.loads(hiermc("simulate job.yaml --output a.csv --set sources.simulate.n=7 --json").out)
    assert written["sources"] == 7 and "x_true" in written["columns"]
    fit = f"{QUICK_RUN} --set sources.file=a.csv --json"
    assert "sources.simulate=null" in hiermc(fit, status=2).err
    assert json.loads(hiermc(f"{fit} --set sources.simulate=null").out)["sources"] == 7


def test_simulate_replaces_a_file_only_when_told(hiermc):
    hiermc("simulate job.yaml --output a.csv")
    first = Path("a.csv").read_text()
    hiermc("simulate job.yaml --output a.csv --seed 5", status=2)
    assert Path("a.csv").read_text() == first
    hiermc("simulate job.yaml --output a.csv --seed 5 --overwrite")
    assert Path("a.csv").read_text() != first


def test_a_tilde_in_a_destination_is_the_home_folder(hiermc, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    hiermc("simulate job.yaml --output=~/a.csv")
    assert Path("home/a.csv").exists()


def test_a_tilde_is_the_home_folder_in_python_too(hiermc, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    hiermc("simulate job.yaml --output=~/a.csv")
    chain.write(make_record(("a",), steps=20, sources=5), Path("home/a.h5"))
    assert len(read_catalogue("~/a.csv")) > 0
    assert {path.parent for path in load("~/a.h5").plot("~/plots")} == {tmp_path / "home/plots"}
    assert not Path("~").exists()


def test_a_tilde_before_no_user_is_part_of_the_name(hiermc):
    hiermc("simulate job.yaml --output ~draft.csv")
    hiermc("init ~draft.csv --output ~draft.yaml")
    assert "~draft.csv" in Path("~draft.yaml").read_text()


def test_models(hiermc):
    listing = json.loads(hiermc("models --json").out)["models"]
    assert list(listing) == list(MODELS)
    assert all(entry["description"] for entry in listing.values())
    assert listing["normal"]["slots"] in hiermc("models").out


def test_version(hiermc):
    assert hiermc("--version").out == f"hiermc {version('hiermc')}\n"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run job.yaml --set sampler.[/bold]=1", "--set: sampler.[/bold]: unknown key."),
        ("run absent.yaml --json", "absent.yaml"),
        ("run .", "cannot read the job"),
        ("run job.yaml --workers 0", "--workers"),
        ("run job.yaml --output job.yaml/a.h5", "job.yaml"),
        ("summary job.yaml --json", "job.yaml"),
        ("plot absent.h5", "absent.h5"),
        ("simulate job.yaml", "--output"),
        ("sumary a.h5", "summary"),
    ],
)
def test_bad_input_gives_status_2_and_a_message_on_stderr(hiermc, line, words):
    printed = hiermc(line, status=2)
    assert printed.out == ""
    assert words in printed.err
