"""The job keys of posterior samples and injections."""

from pathlib import Path

import pytest

import hiermc
from hiermc.errors import InputError
from hiermc.job import load_job
from tests.job.samples import write
from tests.runner.jobs import SHARED, needs_shared

JOB = """\
sources: {likelihood: samples, file: events/*.csv, sample_prior: flat, columns: {x: v}}
selection: {injections: found.csv, draw_density: p, generated: 10, bounds: {x: [-9, 9]}}
population: [{model: normal, of: x, mean: centre, sd: 1}]
priors: {centre: [-1, 1]}
"""


@pytest.fixture
def job():
    Path("work/events").mkdir(parents=True)
    write("work/events/a.csv", "v,age\n0.1,1\n0.2,1\n0.4,1\n")
    write("work/events/b.csv", "v,age\n0.5,2\n0.7,2\n")
    write("work/found.csv", "x,p\n0.1,0.2\n0.5,0.1\n")
    return write("work/job.yaml", JOB)


def test_files_are_relative_to_the_job_and_are_its_inputs(job):
    loaded = load_job(job)
    assert len(loaded.model) == 2
    assert [file.name for file in loaded.document.inputs()] == ["a.csv", "b.csv", "found.csv", "job.yaml"]
    assert len(load_job(write("completed.yaml", loaded.text)).model) == 2


def test_a_slot_may_name_a_column(job):
    assert list(load_job(job, ["selection=null", "population.0.sd=age"]).model.columns["age"]) == [1, 2]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sources.sample_prior=null", "job.yaml:1: sources.sample_prior: is missing.*flat.*euclidean or comoving"),
        ("sources.sample_prior=euclidian", "sources.sample_prior: .*Did you mean 'euclidean'"),
        ("sources.cosmology=Planck18", "sources.cosmology: .*Did you mean 'Planck15'"),
        ("sources.simulate={n: 5}", "sources.simulate: .*nothing can be simulated"),
        ("sources.likelihood=gaussian", "sources.sample_prior: belongs to likelihood: samples"),
        ("sources.layout=row_per_source", "sources.columns: has no use"),
        ("sources.columns.x=w", "sources.columns.x: .*a.csv has no column 'w'"),
        ("sources.file=absent/*", "sources.file: No file matches"),
        ("selection.injections=null", "selection.draw_density: describes injections"),
        ("selection.injections=absent.h5", "selection.injections: There is no file"),
        ("selection.generated=null", "job.yaml:2: selection.generated: is missing"),
    ],
)
def test_mistakes(job, override, message):
    with pytest.raises(InputError, match=message):
        load_job(job, [override])


def test_a_study_has_nothing_to_simulate(job):
    with pytest.raises(InputError, match="a study needs simulated sources"):
        hiermc.study(write(job, JOB + "study: {realisations: 2}"))


@needs_shared
@pytest.mark.parametrize(("name", "size"), [("stacked_samples", 10), ("black_holes_spins", 59)])
def test_shared_jobs_load(name, size):
    assert len(load_job(SHARED / "jobs" / f"{name}.yaml").model) == size
