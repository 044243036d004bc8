"""A quick form of scripts/check_jobs.py, with half the ESS."""

import json

import numpy as np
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
def test_an_outlier_with_a_narrow_mode_does_not_stop_a_run_of_the_lisa_study():
    """Its last binary has two modes. Importance sampling puts 1 / 4000 of it at 17 kpc, and the rest at 2.46 ± 0.14."""
    cell = make_plan(read_document(SHARED / "jobs/lisa_study.yaml")).grid.cells[2]
    result = hiermc.run(cell.model(1), seed=cell.seeds(1)[1], workers=1, max_seconds=200)
    assert result.converged
    # Of 200 draws, the median is good to 0.013.
    assert np.median(result.source_draws("distance")[:, -1]) == pytest.approx(2.46, abs=0.05)
