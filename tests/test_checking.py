import json
from pathlib import Path

import numpy as np
import pytest

from hiermc import Gaussian, InputError, Measured, Model, Normal, check
from tests.cli.test_commands import hiermc  # noqa: F401
from tests.plots.test_figures import arrows
from tests.runner.jobs import DISTANCES, ROOT, SHARED, needs_shared


def notes(values, prior):
    table = {"x": values, "x_error": np.full(len(values), 0.1)}
    model = Model(table, Gaussian({"x": Measured()}), Normal("x", mean="centre", sd=1), {"centre": prior})
    return " ".join(check(model).summary()["notes"])


def test_data_beyond_the_priors_are_noted():
    values = np.random.default_rng(0).normal(size=3000)
    assert notes(values, (-0.01, 0.01)) == ""
    assert "hardly reach" in notes(values, (2, 3))
    assert "row 3001 has 50" in notes(np.append(values, 50), (-1, 1))


def test_limits_are_arrows_and_are_out_of_reach_only_on_their_wrong_side():
    def checked(marks):
        table = {"x": [0.2, -0.4, 50, -60], "mark": ["", "", *marks]}
        likelihood = Gaussian({"x": Measured(error=0.1, limit="mark")})
        return check(Model(table, likelihood, Normal("x", mean="centre", sd=1), {"centre": (-1, 1)}))

    assert "hardly reach 2" in " ".join(checked("><").summary()["notes"])
    harmless = checked("<>")
    assert "hardly reach" not in " ".join(harmless.summary()["notes"])
    assert harmless.summary()["measured"]["x"]["error"] == 0.1
    assert arrows(harmless.figure().axes[0]) == {"upper limit": [50], "lower limit": [-60]}


def test_summary():
    summary = check(DISTANCES, set={"truth.alpha": 20}).summary()
    assert (summary["sources"], summary["measured"]["distance"]["in"]) == (1000, "inverse")
    assert summary["priors"]["alpha"]["median"] == pytest.approx(5.05, abs=0.05)
    assert "The truth of alpha, 20, is outside its prior, 0.1 to 10." in summary["notes"]


def test_the_study_is_checked_too():
    with pytest.raises(InputError, match="realisations"):
        check(DISTANCES, set=["study={realisation: 3}"])
    with pytest.raises(InputError, match="in the cell"):
        check(DISTANCES, set=["study={realisations: 3, vary: {sources.simulate.n: [10, -1]}}"])
    summary = check(DISTANCES, set=["truth=null", "study={realisations: 3, truth: prior}"]).summary()
    assert summary["study"] == {"cells": 1, "realisations": 3}
    assert "`hiermc run` would say" in summary["notes"][0]


@pytest.mark.parametrize(
    ("job", "changes"),
    [
        (ROOT / "configs/lisa.yaml", ["sources.simulate.n=20"]),
        pytest.param(SHARED / "jobs/stacked_samples.yaml", [], marks=needs_shared),
    ],
)
def test_other_likelihoods(job, changes):
    checked = check(job, set=changes)
    assert "no posterior predictive check" in " ".join(checked.summary()["notes"])
    assert len(checked.figure().axes) == len(checked.summary()["source_parameters"])


def test_commands(hiermc):  # noqa: F811
    Path("t.csv").write_text("x,x_err\n1,0.1\n2,0.1\n4,0.2\n")
    hiermc("init t.csv --output a.yaml")
    assert hiermc("init t.csv").out == Path("a.yaml").read_text()
    assert json.loads(hiermc("check a.yaml --json --output a.png").out)["sources"] == 3
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "The job is valid." in hiermc("check a.yaml").out
    assert "x_sd" in hiermc("check a.yaml --set priors.x_sd=null", status=2).err
    assert "PNG" in hiermc("check a.yaml --output t.csv", status=2).err
    assert "population" in json.loads(hiermc("schema").out)["required"]
