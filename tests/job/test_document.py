from pathlib import Path

import numpy as np
import pytest

from hiermc.errors import InputError
from hiermc.job import read_document
from tests.job.samples import JOB, write


@pytest.fixture
def document():
    return read_document(write("job.yaml", JOB))


@pytest.mark.parametrize(
    ("assignments", "section", "expected"),
    [
        (["sampler.ess=1e4"], "sampler", {"ess": 10000}),
        (["sampler={ess: 5, seed: 2}", "sampler={ess: 6}"], "sampler", {"ess": 6}),
        (["sampler={ess: 5, seed: 2}", "sampler.ess=null"], "sampler", {"seed": 2}),
        (["sampler.ess=null"], "sampler", None),
        (["truth=null"], "truth", None),
        (["priors.alpha.1=5"], "priors", {"alpha": [0.1, 5]}),
        (["priors.alpha.0=null", "priors.alpha.1=20"], "priors", {"alpha": [10, 20]}),
        (["population.0={}", "population.1.of=y"], "population", [{}, {"of": "y"}]),
        (["output=n=5.h5"], "output", "n=5.h5"),
        ("sampler.ess=7", "sampler", {"ess": 7}),
        ({"sampler.ess": np.int64(7), "sampler.method": "1e3"}, "sampler", {"ess": 7, "method": "1e3"}),
        ({"priors.alpha": (1e-5, np.inf)}, "priors", {"alpha": [1e-5, np.inf]}),
    ],
)
def test_overrides(document, assignments, section, expected):
    assert document.overridden(assignments).data.get(section) == expected


def test_overriding_leaves_the_original_alone(document):
    document.overridden(["population.0.sd=1", "truth=null"])
    assert document == read_document("job.yaml")


def test_an_empty_section_can_be_filled():
    document = read_document(write("job.yaml", "sampler:\n"))
    assert document.overridden(["sampler.ess=5"]).data == {"sampler": {"ess": 5}}


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("sampler.ess", "--set: 'sampler.ess' has no value"),
        ("sampler.ess=", "--set: 'sampler.ess=' has no value"),
        ("sampler..ess=1", "--set: 'sampler..ess' is not a key"),
        ("population.sd=1", "--set: population: is a list, so 'sd' must be an index"),
        ("population.2.sd=1", "--set: population: is a list, so '2' must be an index"),
        ("truth.alpha.x=1", "--set: truth.alpha: is the single value 2"),
        ("priors.alpha=[1, 2", "--set: priors.alpha: bad YAML"),
        ("a." * 2000 + "a=1", "--set: is nested"),
    ],
    ids=lambda text: text[:24],
)
def test_bad_overrides(document, assignment, message):
    with pytest.raises(InputError) as refusal:
        document.overridden([assignment])
    assert str(refusal.value).startswith(message)


@pytest.mark.parametrize(
    ("assignments", "key", "where"),
    [
        ([], ("population", 0, "sd"), "job.yaml:9"),
        ([], ("population", 0, "max"), "job.yaml:6"),
        ([], ("sampler", "ess"), "job.yaml"),
        ([], (), ""),
        (["population.0.sd=1"], ("population", 0, "sd"), "--set"),
        (["population.0.sd=1"], ("population", 0, "mean"), "job.yaml:8"),
        (["population.0={sd: 1}"], ("population", 0, "sd"), "--set"),
        (["smapler.ess=1"], ("smapler",), "--set"),
        (["population.1={sd: 1}", "population.0=null"], ("population", 0, "sd"), "--set"),
    ],
)
def test_errors_are_located(document, assignments, key, where):
    with pytest.raises(InputError) as refusal, document.overridden(assignments).locating():
        raise InputError("wrong", key)
    assert refusal.value.where == where


@pytest.mark.parametrize(
    ("text", "message"),
    [("# nothing\n", "job.yaml: is empty"), ("x,y\n1,2\n", "job.yaml: is not a job"), ("a: 1\na: 2", "job.yaml:2: a:")],
)
def test_files_that_are_not_jobs(text, message):
    with pytest.raises(InputError, match=f"^{message}"):
        read_document(write("job.yaml", text))


def test_a_missing_file_suggests_its_neighbour(document):
    with pytest.raises(InputError, match=r"^job.yml: cannot read the job.*Did you mean 'job.yaml'"):
        read_document("job.yml")


def test_a_mapping_becomes_plain_data():
    given = {"a": Path("x/y.csv"), "b": np.array([1.5, 2]), "é": "inf"}
    assert read_document(given).data == {"a": "x/y.csv", "b": [1.5, 2], "é": "inf"}
    with pytest.raises(InputError, match="type object"):
        read_document({"a": object()})
