import re
from pathlib import Path

import numpy as np
import pytest

import hiermc
from hiermc.job import load_job
from tests.runner.jobs import SHARED, needs_shared


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(header, centre=5.0, scale=1.0, extra=""):
    values = np.random.default_rng(0).normal(centre, scale, 40)
    Path("t.csv").write_text(header + "".join(f"{value},{scale / 4}\n" for value in values) + extra)
    return values


def started(file="t.csv"):
    text = hiermc.init(file, "jobs/a.yaml")
    return text, load_job("jobs/a.yaml").model


@pytest.mark.parametrize(
    "header",
    [
        *("x,x_error", "x,X_ERR", "Vmag,e_Vmag", "x,err_x", "x,sigma_x", "x,xerr", "x,dx", "speed,error"),
        *(
            "[Fe/H],e_[Fe/H]",
            "g-r,g-r_err",
            "true,true_err",
            "2MASS: J #1,2MASS: J #1 error",
            "α,α_err",
            "lambda,e_lambda",
        ),
    ],
)
def test_it_finds_the_pair(header):
    values = table(header + "\n")
    [seen] = started()[1].observations.measurements({}).values()
    np.testing.assert_array_equal(seen.value, values)
    assert set(seen.error) == {0.25}


@pytest.mark.parametrize(("centre", "scale"), [(220.001, 1e-4), (3e-22, 1e-22)])
def test_it_runs_at_the_scale_of_the_data(centre, scale):
    values = table("x,x_error\n", centre, scale)
    result = hiermc.run(started()[1], ess=200, ensembles=2, workers=1)
    assert result["x_mean"].mean() == pytest.approx(values.mean(), abs=0.1 * scale)
    assert not result.summary()["notes"]


def test_a_parallax_is_an_inverse_distance_even_if_negative():
    table("Plx,e_Plx\n", 1, 1)
    assert started()[1].observations.axes["distance"].coordinate == "inverse"


@pytest.mark.parametrize("header", ["x,x_err_lo,x_err_hi", "x,err_minus,err_plus", "x,e_x,E_x"])
def test_an_asymmetric_error(header):
    Path("t.csv").write_text(f"{header}\n1,0.1,0.2\n2,0.2,0.3\n")
    assert "error: [{1}, {2}]".format(*header.split(",")) in started()[0]


def test_rows_with_gaps_are_left_out():
    table("x,x_error\n", extra="1,\nnan,1\n3,-99\n")
    text, model = started()
    assert len(model) == 40
    assert "leaves out 3 of 43 rows" in text


def test_without_a_pair_it_says_what_to_edit():
    table("")
    text, model = started()
    assert "EDIT" in text
    assert model.population.of == ("col1",)


@pytest.mark.parametrize("limit", ["<0.3", "≥ 2", ">=-1", "<−0.3", "$<0.3$", "≲0.2", "$\\leq 1$"])
def test_a_limit_is_not_left_out_as_a_gap(limit):
    Path("t.csv").write_text(f"x,x_error\n1,0.1\n,0.1\n{limit},0.1\n2,0.1\n", encoding="utf-8")
    with pytest.raises(hiermc.InputError, match=f"row 3 .*'x': {re.escape(limit)} is a limit"):
        hiermc.init("t.csv")


@pytest.mark.parametrize(
    ("header", "error", "gap"),
    [("x,x_err,x_lim", "", ""), ("x,e_x,l_x", 0.1, "1,,\n,1,<\n"), ("x,x_err,up?", "", "1,-1,\n1,,=\n")],
)
def test_a_column_of_signs_marks_limits(header, error, gap):
    """Half of a unit normal is censored. Leaving that out would give a mean of 0.8, and taking it as 0 one of 0.4."""
    values = np.random.default_rng(0).normal(size=300)
    rows = "".join(f"{value},0.1,\n" if value > 0 else f"0,{error},<\n" for value in values)
    Path("t.csv").write_text(f"{header}\n{rows}{gap}")
    model = started()[1]
    assert len(model) == 300
    assert hiermc.run(model, ess=200, workers=1)["x_mean"].mean() == pytest.approx(0, abs=3 * 0.07)


def test_signs_of_no_known_value_are_refused_and_those_of_another_passed_over():
    rows = "1,0.1,2,0.1,5,<\n2,0.1,3,0.1,6,\n"
    Path("t.csv").write_text("x,x_err,y,y_err,z,z_lim\n" + rows)
    assert "limit" not in hiermc.init("t.csv")
    Path("t.csv").write_text("x,x_err,y,y_err,z,upper\n" + rows)
    with pytest.raises(hiermc.InputError, match="'upper' marks limits, but its name does not say of what"):
        hiermc.init("t.csv")


def test_a_limit_may_lack_either_of_two_errors():
    Path("t.csv").write_text("l_F,F,e_F,E_F\n,1,0.1,0.2\n<,0,0.1,\n>,0,,0.1\n,2,,\n,3,0.1,0.1\n")
    assert len(started()[1]) == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("l_F,F,e_F\n<,0,\n:,1,0.3", "row 2 .* is not <, > or empty"),
        ("l_F,F,e_F\n≲,0,\n,1,0.3", "row 1 .* is not <, > or empty"),
        ("F,e_F,limit\n0,,<\n1,0.3,NA", "row 2 .* is not <, > or empty"),
        ("F,e_F,z,upper_z\n0,0.1,1,<\n1,0.3,2,", "'upper_z' marks limits, but its name does not say"),
        ("RA,F,upper\n0.5,1,<\n1.5,2,", "'upper' marks limits, but its name does not say"),
        ("l_F,F,e_F\n<,0,-99\n,1,0.3", "row 1 .*-99 is no error"),
        ("l_F,F,e_F\n<,0,--\n,1,0.3", "row 1 .*-- is no error"),
        ("l_F,F,e_F,f_F\n<,0,,\n,1,0.3,>", "both 'l_F' and 'f_F' mark limits"),
    ],
)
def test_doubtful_limits_are_refused(text, cause):
    Path("t.csv").write_text(text + "\n", encoding="utf-8")
    with pytest.raises(hiermc.InputError, match=cause):
        hiermc.init("t.csv")


def test_a_condition_says_that_it_left_out_limits():
    kept = hiermc.select_rows({"x": ["1", "<2", "", "3"]}, "isfinite(x)")
    assert len(kept) == 2 and "left out limits in 'x' (1)" in kept.notes[-1]


def test_refusals():
    table("x,x_error\n")
    started()
    with pytest.raises(hiermc.InputError, match="already exists"):
        started()
    with pytest.raises(hiermc.InputError, match="is an input"):
        hiermc.init("t.csv", "t.csv", overwrite=True)
    Path("t.csv").write_text("name,kind\na,b\nc,d\n")
    with pytest.raises(hiermc.InputError, match="no column of numbers"):
        hiermc.init("t.csv")


@needs_shared
@pytest.mark.parametrize(
    ("file", "parameters"),
    [
        ("parallaxes/Pleiades_4.csv", "distance pmra pmdec"),
        ("parallaxes/gdr3_sm.fits", "distance pmra pmdec"),
        ("neutron_stars/masses.csv", "mass"),
        ("dwarf_galaxy/SegI_vel.txt", "col2"),
    ],
)
def test_public_tables(file, parameters):
    assert set(started(SHARED / "data" / file)[1].population.of) == set(parameters.split())
