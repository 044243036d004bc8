import json
import sys
from pathlib import Path

import pytest

import hiermc
from hiermc.studies.journal import FORMAT_KEY, JOURNAL, Journal
from tests.own import files
from tests.studies.jobs import LIKE, journalled, planned, write_errors

OUT = Path("out")


def opened(overrides=(), resume=False, overwrite=False):
    plan = planned(overrides)
    return Journal(OUT, plan.header(), plan.inputs(), resume, overwrite)


def begun(*arguments, **keywords):
    journal = opened(*arguments, **keywords)
    journal.begin()
    return journal


def add(journal, realisation):
    journal.add({"cell": 0, "realisation": realisation})


def contents():
    return {path: path.read_bytes() for path in OUT.iterdir()}


def test_a_journal_cut_anywhere_loses_only_its_last_row():
    journal = begun()
    add(journal, 0)
    whole = (OUT / JOURNAL).stat().st_size
    add(journal, 1)
    text = (OUT / JOURNAL).read_bytes()
    for size in range(whole, len(text) - 1, 4):
        (OUT / JOURNAL).write_bytes(text[:size])
        add(begun(resume=True), 2)
        assert list(opened(resume=True).rows) == [(0, 0), (0, 2)]


@pytest.mark.parametrize(
    ("overrides", "changed"),
    [
        ({"priors.alpha": [1, 4], "sampler.seed": 1}, "priors.alpha, sampler.seed"),
        ({"sampler.ess": 60}, "sampler.ess"),
        ({"study.truth": "prior"}, "study.truth"),
        ({"study.vary": {"sources.simulate.n": [20, 10]}}, "study.vary"),
        ({"study.fit_with": {"population.0.mean": 1}}, "population"),
        ({"study.simulate_with": {"sources.simulate.noise": False}}, "sources.simulate.noise"),
    ],
)
def test_a_changed_job_is_refused_with_what_differs(overrides, changed):
    begun()
    before = contents()
    with pytest.raises(hiermc.InputError, match=f"differ from its study: {changed}\\. "):
        opened(overrides, resume=True)
    assert contents() == before


def test_data_may_move_but_not_change():
    write_errors()
    begun(LIKE)
    Path("errors.csv").rename("moved.csv")
    opened(LIKE | {"sources.simulate.like": "moved.csv", "sampler.max_seconds": float("inf")}, resume=True)
    write_errors(1.6)
    with pytest.raises(hiermc.InputError, match=r"differ from its study: sources\.simulate\.like\. "):
        opened(LIKE, resume=True)


def test_the_completed_job_resumes_its_study_from_any_folder():
    write_errors()
    begun(LIKE)
    text = (OUT / "completed_job.yaml").read_text()
    assert str(Path("errors.csv").resolve()) in text
    assert Journal(OUT, planned(text=text).header(), [], resume=True, overwrite=False).continues


def test_only_overwrite_replaces_and_only_the_studys_own_files():
    add(begun(), 0)
    for name in ("notes.txt", "mine.png", "pp.png"):
        (OUT / name).write_text("old")
    with pytest.raises(hiermc.InputError, match=r"--resume.*--overwrite"):
        opened()
    with pytest.raises(hiermc.InputError, match="only one"):
        opened(resume=True, overwrite=True)
    begun({"sampler.seed": 1}, overwrite=True)
    assert {path.name for path in contents()} == {JOURNAL, "completed_job.yaml", "notes.txt", "mine.png"}
    assert journalled() == []


def test_files_that_are_no_studys_are_safe():
    OUT.write_text("a file")
    with pytest.raises(hiermc.InputError, match="is a file"):
        opened(overwrite=True)
    OUT.unlink()
    OUT.mkdir()
    (OUT / "runs.csv").write_text("x_error\n1\n")
    with pytest.raises(hiermc.InputError, match="holds no study"):
        opened(resume=True)
    with pytest.raises(hiermc.InputError, match="is an input"):
        opened(LIKE | {"sources.simulate.like": "out/runs.csv"}, overwrite=True)


@pytest.mark.parametrize("rival", ["resume", "overwrite"])
def test_of_two_studies_in_one_folder_the_first_stops(rival):
    first = begun()
    second = begun(**{rival: True})
    with pytest.raises(hiermc.InputError, match="another study is writing"):
        add(first, 0)
    add(second, 1)
    assert journalled() == [(0, 1)]


def test_a_full_disk_is_a_clear_error(monkeypatch):
    def refuse(_):
        raise OSError(28, "")

    journal = begun()
    monkeypatch.setattr("os.fsync", refuse)
    with pytest.raises(hiermc.InputError, match=r"Cannot write out/journal\.jsonl: No space left"):
        add(journal, 0)


@pytest.mark.parametrize(("text", "message"), [("3\n[\n", "damaged"), (json.dumps({FORMAT_KEY: 2}), "Upgrade hiermc")])
def test_an_unreadable_journal(text, message):
    OUT.mkdir()
    (OUT / JOURNAL).write_text(text)
    with pytest.raises(hiermc.InputError, match=message):
        hiermc.load(OUT)


@pytest.mark.parametrize(
    "change",
    [
        "population.0={model: mine.py:Rayleigh, of: x, scale: alpha}",
        "sources={simulate: {n: 9}, likelihood: mine.py:Noise}",
    ],
)
def test_a_changed_helper_of_the_users_code_is_refused(change):
    files.write_own_files()
    begun([change])
    assert opened([change], resume=True).rows == {}
    Path("squares.py").write_text(files.HELPER.replace("0.5", "0.25"))
    del sys.modules["squares"]  # as in a new process
    try:
        with pytest.raises(hiermc.InputError, match="your own code"):
            opened([change], resume=True)
    finally:
        del sys.modules["squares"]
