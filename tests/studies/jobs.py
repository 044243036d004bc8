"""A small study, and what its tests share."""

import json
import sys
from pathlib import Path

import hiermc
from hiermc.job import read_document
from hiermc.studies.journal import JOURNAL
from hiermc.studies.plan import make_plan
from tests.job import samples

SECTIONS = """\
sampler: {ess: 50, ensembles: 2}
study:
  realisations: 2
  vary:
    sources.simulate.n: [10, 20]
"""
JOB = samples.JOB.replace("[0.1, 10]", "[1, 3]") + SECTIONS
LIKE = {"sources.simulate.like": "errors.csv", "sources.measured.x.error": "x_error"}
"""Overrides that take the errors from the file that `write_errors` writes."""
COMMAND = [sys.executable, "-m", "hiermc", "study", "job.yaml", "--output=out", "--quiet", "--json"]


def write_errors(last=1.5):
    Path("errors.csv").write_text(f"x_error\n0.5\n1\n{last}\n")


def planned(overrides=(), text=JOB):
    Path("job.yaml").write_text(text)
    return make_plan(read_document("job.yaml").overridden(overrides))


def studied(overrides=(), **keywords):
    Path("job.yaml").write_text(JOB)
    return hiermc.study("job.yaml", set=overrides, **{"output": "out", "workers": 1} | keywords)


def journalled():
    """The place of each run in the journal, in order and with any repeats."""
    path = Path("out", JOURNAL)
    lines = path.read_text().splitlines() if path.exists() else []
    rows = [json.loads(line) for line in lines if line.startswith('{"cell"') and line.endswith("}")]
    return [(row["cell"], row["realisation"]) for row in rows]


def assert_as_if_run_here(result, overrides):
    """Its rows are those of runs in this process, done backwards."""
    grid = planned(overrides).grid
    rows = [row for rows in result.by_cell for row in rows]
    assert len(rows) == len(grid.cells) * result.header["realisations"]
    for row in reversed(rows):
        assert row | {"seconds": 0} == grid.run(row["cell"], row["realisation"]) | {"seconds": 0}
