"""A quick form of scripts/check_jobs.py, with half the ESS."""

import json

import pytest

import hiermc
from hiermc.job import read_document
from hiermc.studies.plan import make_plan
from scripts.check_jobs import JOBS
from tests.runner.jobs import SHARED, assert_matches, needs_shared


@needs_shared
@pytest.mark.parametrize("name", JOBS.split())
def test_job_matches_its_reference(name, tmp_path):
    expected = json.loads((SHARED / "jobs" / "expected.json").read_text())[name]["parameters"]
    assert_matches(hiermc.run(SHARED / "jobs" / f"{name}.yaml", output=tmp_path / "a.h5", ess=500, workers=1), expected)


@needs_shared
def test_an_outlier_with_a_narrow_mode_is_sampled_in_the_lisa_study():
    """Its last binary has two modes. Importance sampling puts 1 / 4000 at 17 kpc, and the rest at 2.51 ± 0.14."""
    cell = make_plan(read_document(SHARED / "jobs/lisa_study.yaml")).grid.cells[2]
    result = hiermc.run(cell.model(1), seed=cell.seeds(1)[1], workers=1, max_seconds=200)
    assert result.converged
    # Some 40 independent draws give the mean to 0.022. One walker of 32 left at 17 kpc would add 0.45.
    assert result.sources()["distance_mean"][-1] == pytest.approx(2.51, abs=3 * 0.022)
