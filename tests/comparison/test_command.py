import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from hiermc import InputError, chain, compare
from hiermc.job import load_job
from tests.chain.records import make_record
from tests.cli.test_commands import hiermc  # noqa: F401
from tests.comparison.models import gaussian_kl, normal, table

MODEL = "population:\n  - {model: normal, of: x, mean: m, sd: s}\npriors: {s: 1}\ntruth: {m: 0}\n"


@pytest.fixture
def command(hiermc):  # noqa: F811
    for name in "ab":
        Path(f"{name}.yaml").write_text(MODEL)
    table("t.csv", x=[1, 2, 3], w=[1, -1, 1], zero=[0, 0, 0])
    Path("t.yaml").write_text("samples: t.csv\nof: x\nweight: w\n")
    return hiermc


def test_json_set_and_seed(command):
    before = set(Path().iterdir())
    line = "compare a.yaml b.yaml --json --detections 3 --set b:truth.m=1 --set priors.s=2 --seed"
    first, again, other = (json.loads(command(f"{line} {seed}").out) for seed in (1, 1, 2))
    assert first["names"] == ["a", "b"] and first["kl"][0][1] == approx(0.125, rel=1e-3)
    assert first == again != other
    assert set(Path().iterdir()) == before


def test_text_and_figures_keep_names_as_text(command, monkeypatch):
    monkeypatch.setattr("hiermc.plots.DOTS_PER_INCH", 20)
    name = r"[red]$\x$"
    Path(f"{name}.yaml").write_text(MODEL.replace("m: 0", "m: 0.1"))
    assert name in command(f"compare a.yaml {name}.yaml --detections 9 --catalogue t.csv --output out").out
    assert len(list(Path("out").glob("*.png"))) == 8
    assert json.loads(Path("out/comparison.json").read_text())["names"] == ["a", name]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.yaml", "from 2 to"),
        ("a.yaml none*.csv", "No file matches none*.csv"),
        ("a.yaml b.yaml --set truth=null", "a.yaml:2: population.0.mean: 'm' has no value"),
        ("a.yaml b.yaml --set truth.mm=1", "truth.mm: is not used by the population. Did you mean 'm'"),
        ("a.yaml b.yaml --set priors.s=-1", "a.yaml:2: population.0.sd"),
        ("a.yaml b.yaml --set expected_detections=0", "expected_detections: expected a finite number above 0"),
        ("a.yaml b.yaml --set c:truth.m=1", "no model 'c'"),
        ("a.yaml b.yaml --set b:population.0.of=y", "a is over x, but b is over y"),
        ("a.yaml b.yaml --of y", "a.yaml: has no parameter 'y'"),
        ("a.yaml b.yaml --error y=1", "--error: 'y' is not being compared"),
        ("a.yaml b.yaml --error x=5%", "cannot be a percentage"),
        ("a.yaml b.yaml --vary truth.m=1", "expected a list"),
        ("a.yaml t.yaml", "t.yaml:3: weight: t.csv, row 2 (line 3), column 'w': -1 is negative"),
        ("a.yaml t.yaml --weight zero", "t.csv: has no sample with a weight above 0"),
        ("a.yaml t.csv --set header_rate.line=1 --set header_rate.count=1", "t.csv, line 1: word 1"),
        ("t.csv t.csv", "Choose among them with --of"),
        ("t.csv t.csv --masses x,w", "column 'w': -1 is not above 0"),
    ],
)
def test_bad_input(command, arguments, message):
    assert message in command(f"compare {arguments}", 2).err


def test_a_job_with_expected_detections_runs_and_compares(command):
    job = load_job("job.yaml", ["expected_detections=7"])
    assert "expected_detections: 7" in job.text
    assert compare(["job.yaml"] * 2, set=["expected_detections=7"])["names"] == ["job", "job#2"]


def fitted(job):
    record = make_record()
    chain.write(replace(record, job=job.replace("NAME", record.names[0])), Path("fit.h5"))
    return np.median(record.draws[..., 0])


def test_a_chain_is_its_population_at_the_median():
    median = fitted("population: [{model: normal, of: x, mean: NAME, sd: s}]\npriors: {NAME: [-9, 9], s: 2}")
    assert compare(["fit.h5", normal()], detections=1)["kl"][0, 1] == approx(gaussian_kl(median, 2, 0, 1), rel=0.01)


def test_a_chain_cannot_name_code():
    fitted("population: [{model: mixture, of: x, components: [[{model: 'mine.py:Mine'}]]}]")
    with pytest.raises(InputError, match="No code is run from a chain"):
        compare(["fit.h5", normal()])
