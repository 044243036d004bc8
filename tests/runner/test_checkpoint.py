import os
import shutil
from pathlib import Path

import pytest

import hiermc
from hiermc import InputError
from hiermc.chain import write
from hiermc.files import replacing
from hiermc.job import simulate_job
from hiermc.readers import write_catalogue
from hiermc.sampler.schedule import Course
from tests.runner.jobs import DISTANCES, SMALL


def run(*overrides, job=DISTANCES, output="a.h5", **options):
    return hiermc.run(job, set=[*SMALL, *overrides], output=output, workers=1, max_seconds=1e-9, **options)


def files():
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().iterdir()}


def assert_refused(message, *overrides, **options):
    before = files()
    with pytest.raises(InputError, match=message):
        run(*overrides, **options)
    assert files() == before


@pytest.mark.parametrize(
    ("override", "part"),
    [
        ("sources.simulate.seed=2", "the data"),
        ("sources.fisher={distance: linear}", "the data, the likelihood"),
        ("population.0={model: exponential, of: distance, scale: alpha}", "the data, the population"),
        ("priors.alpha=[0.1, 9]", "the priors"),
        ("sampler.seed=1", "sampler.seed"),
        ("sampler.ensembles=2", "sampler.ensembles"),
    ],
)
def test_a_refused_resume_says_what_differs(override, part):
    run()
    assert_refused(rf"differ from its run: {part}\.", override, resume=True)


def test_an_existing_output_needs_one_flag():
    run()
    assert_refused("--resume.*--overwrite")
    assert_refused("only one", resume=True, overwrite=True)
    assert_refused("is a folder", output=".", overwrite=True)
    run("sampler.seed=3", overwrite=True)
    assert hiermc.load("a.h5").record.seed == 3


def test_an_input_is_never_the_output():
    shutil.copy(DISTANCES, "job.yaml")
    write_catalogue(simulate_job(DISTANCES, SMALL), "a.csv")
    Path("link.csv").symlink_to("a.csv")
    assert_refused("is an input", job="job.yaml", output="job.yaml", overwrite=True)
    assert_refused("is an input", "sources.simulate=null", "sources.file=link.csv", output="a.csv", overwrite=True)
    assert_refused("is an input", "sources.simulate.like=a.csv", output="a.csv", overwrite=True)
    with pytest.raises(InputError, match="is an input"):
        simulate_job(DISTANCES, ["sources.simulate.like=a.csv"], output=Path("a.csv"))


def test_a_rival_run_keeps_its_file(monkeypatch):
    advance = Course.advance

    def with_a_rival(*arguments):
        advance(*arguments)
        Path("a.h5").write_text("the rival's")

    monkeypatch.setattr(Course, "advance", with_a_rival)
    with pytest.raises(InputError, match="another run is writing"):
        run()
    assert Path("a.h5").read_text() == "the rival's"
    assert hiermc.load(*Path().glob("a-*.h5")).names == ("alpha",)


@pytest.mark.parametrize("change", [{"version": "0.0.1"}, {"tuning": {}}, {"groups": 4}])
def test_the_state_of_another_version_is_refused(change):
    record = run().record
    record.state.update(change)
    write(record, "a.h5")
    assert_refused("another version of the sampler.*can still be read", resume=True)


def test_a_damaged_chain_is_refused_and_kept():
    run()
    os.truncate("a.h5", os.path.getsize("a.h5") // 2)
    assert_refused("a.h5: this chain file is damaged", resume=True)


def test_an_edited_catalogue_is_refused():
    from_file = "sources.simulate=null", "sources.file=a.csv"
    catalogue = simulate_job(DISTANCES, SMALL)
    write_catalogue(catalogue, "a.csv")
    hiermc.run(DISTANCES, set=from_file, output="a.h5", workers=1, max_seconds=1e-9)
    catalogue.columns["inverse_distance"][-1] += 1e-9
    write_catalogue(catalogue, "a.csv", overwrite=True)
    assert_refused(r"differ from its run: the data\.", *from_file, resume=True)


def test_only_what_a_kill_left_of_this_output_is_swept_up():
    def left_by_a_kill(name):
        with pytest.raises(InputError), replacing(Path(name)) as temporary:
            raise OSError
        return temporary

    old, in_use, of_another = (left_by_a_kill("a" * 60 + end) for end in (".h5", ".h5", "2.h5"))
    for path in (old, in_use, of_another):
        path.touch()
    os.utime(old, (0, 0))
    os.utime(of_another, (0, 0))
    run(output="a" * 60 + ".h5")
    assert set(Path().glob(".*")) == {in_use, of_another}
