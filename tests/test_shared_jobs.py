"""A quick form of scripts/check_jobs.py, with half the ESS."""

import json

import pytest

import hiermc
from scripts.check_jobs import JOBS
from tests.runner.jobs import SHARED, assert_matches, needs_shared


@needs_shared
@pytest.mark.parametrize("name", JOBS.split())
def test_job_matches_its_reference(name, tmp_path):
    expected = json.loads((SHARED / "jobs" / "expected.json").read_text())[name]["parameters"]
    assert_matches(hiermc.run(SHARED / "jobs" / f"{name}.yaml", output=tmp_path / "a.h5", ess=500, workers=1), expected)
