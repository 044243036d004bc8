import json

import pytest
from jsonschema import Draft7Validator

from hiermc import job_schema
from hiermc.job import read_document
from tests.runner.jobs import CLUSTER, ROOT, SHARED

VALIDATOR = Draft7Validator(json.loads(json.dumps(job_schema(), allow_nan=False)))


def test_it_is_a_schema():
    Draft7Validator.check_schema(VALIDATOR.schema)


@pytest.mark.parametrize("job", [*ROOT.glob("configs/*.yaml"), *SHARED.glob("jobs/*.yaml")], ids=lambda job: job.name)
def test_real_jobs_pass(job):
    VALIDATOR.validate(read_document(job).data)


def test_keys_that_may_be_empty_pass():
    job = read_document(CLUSTER).data | {"truth": None, "sampler": None, "study": None}
    job["sources"]["measured"]["velocity"] = None
    VALIDATOR.validate(job)


@pytest.mark.parametrize(
    "typo",
    [
        "prior={}",
        "priors=null",
        "sources.likelihood=gausian",
        "sampler.es=10",
        "sampler.ess=many",
        "sources.measured.velocity.eror=1",
        "sources.measured.velocity.in=inverted",
        "population.0.model=mixtrue",
        "population.0.components.0.sigma=1",
        "population.0.components.0.sd=null",
        "population.0.components.0.sd=[1, 2]",
        "priors.a={model: half_normal, scale: 1}",
        "priors.a=[1, 2, 3]",
        "study={realisations: 3, vari: {}}",
    ],
)
def test_typos_fail(typo):
    assert not VALIDATOR.is_valid(read_document(CLUSTER).overridden([typo]).data)
