from pathlib import Path

import numpy as np
import pytest

from hiermc.errors import InputError
from hiermc.job import load_job, read_document, simulate_job
from hiermc.settings import Settings
from tests.job.samples import FROM_FILE, JOB, write, write_rows

SHARED_JOBS = Path(__file__).parents[3] / "shared" / "jobs"


def test_defaults():
    job = load_job(write("jobs/toy.yaml", JOB + "sampler:\nstudy: {anything: [1]}"))
    assert (job.name, job.settings, job.output) == ("toy", Settings(), Path("chains/toy.h5"))
    assert len(job.model.catalogue) == 20


def test_settings_and_seed():
    path = write("job.yaml", JOB + "sampler: {ess: 1e4, seed: 3, max_seconds: inf}")
    job = load_job(path, ["sampler.seed=4"], seed=0)
    assert job.settings == Settings(ess=10000, seed=0, max_seconds=np.inf)
    assert type(job.settings.ess) is int
    assert np.array_equal(job.model.catalogue.numbers("x"), load_job(path).model.catalogue.numbers("x"))
    with pytest.raises(InputError, match=r"^--seed: sampler\.seed: "):
        load_job(path, seed=-1)


def test_output_is_relative_to_the_current_folder():
    path = write("jobs/job.yaml", JOB + "output: out/a.h5")
    assert load_job(path).output == Path("out/a.h5")
    assert load_job(path, output=Path("b.h5")).output == Path("b.h5")


def test_a_path_is_relative_to_where_it_was_written(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for rows, name in enumerate(["jobs/data.csv", "data.csv", "home/data.csv"], start=3):
        write_rows(name, rows)
    path = write("jobs/job.yaml", FROM_FILE)
    jobs = [
        load_job(path, ["sources.measured.x.error=1"]),
        load_job(path, ["sources.file=data.csv"]),
        load_job(path, ["sources={file: data.csv, measured: {x: {error: 1}}}"]),
        load_job(read_document(path).data),
        load_job(path, ["sources.file=~/data.csv"]),
    ]
    assert [len(job.model.catalogue) for job in jobs] == [3, 4, 4, 4, 5]


def test_a_mapping_has_no_chain_file():
    assert load_job(read_document(write("job.yaml", JOB)).data).output is None


@pytest.mark.parametrize("entry", ["", "{}"])
def test_an_empty_measurement_takes_the_defaults_of_renamed_columns(entry):
    write_rows("data.csv", 3, column="theirs")
    path = write("job.yaml", FROM_FILE.replace("{error: 0.5}", entry))
    job = load_job(path, ["sources.columns={x: theirs, x_error: other}"])
    assert job.model.catalogue.numbers("x").tolist() == [0.5, 1.5, 2.5]


def test_a_simulation_takes_its_errors_from_a_catalogue_beside_the_job():
    write("jobs/real.csv", "x,x_error\n1,0.25\n2,0.25\n")
    path = write("jobs/job.yaml", JOB.replace("seed: 1", "like: real.csv").replace("{error: 0.5}", "{}"))
    job = load_job(path)
    assert set(job.model.catalogue.numbers("x_error")) == {0.25}
    assert str(Path("jobs/real.csv").resolve()) in job.text


def test_the_completed_text_is_the_same_job_from_any_folder():
    write_rows("jobs/data.csv", 3)
    job = load_job(write("jobs/job.yaml", FROM_FILE), ["population.0.max=inf"], seed=5)
    saved = write("elsewhere/saved.yaml", job.text)
    assert load_job(saved).text == job.text
    data = read_document(saved).data
    assert (data["sampler"]["ess"], data["sampler"]["seed"]) == (Settings().ess, 5)
    assert data["population"][0]["max"] == np.inf


def test_simulating_gives_the_catalogue_that_a_run_fits():
    path = write("job.yaml", JOB)
    fitted = load_job(path, ["sources.simulate.seed=9"]).model.catalogue.numbers("x")
    assert np.array_equal(simulate_job(path, seed=9).numbers("x"), fitted)
    assert not np.array_equal(simulate_job(path).numbers("x"), fitted)


def test_simulating_needs_a_simulate_section():
    with pytest.raises(InputError, match=r"^job.yaml:1: sources: has nothing to simulate. Put simulate: \{n"):
        simulate_job(write("job.yaml", FROM_FILE), seed=1)


@pytest.mark.skipif(not SHARED_JOBS.exists(), reason="needs the reference jobs and their data")
@pytest.mark.parametrize(("name", "sources"), [("eight_schools", 8), ("pleiades", 1110), ("galaxy", 5000)])
def test_reference_jobs_load(name, sources):
    assert len(load_job(SHARED_JOBS / f"{name}.yaml").model.catalogue) == sources
