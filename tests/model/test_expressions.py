"""Expressions in slots, `where` and `derived`."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hiermc
from hiermc import Gaussian, InputError, Measured, Model, Normal, Uniform, select_rows
from hiermc.expressions import parse
from hiermc.job import load_job, simulate_job
from hiermc.model.priors import Priors
from hiermc.slots import Number, slot
from tests.runner.jobs import ROOT

LINE = ROOT / "configs/line.yaml"
VALUES = {
    "a": np.array(2.0),
    "w[0]": np.array(0.25),
    "[Fe/H]": np.array(-1.0),
    "lambda": np.array(3),
    "µ": np.array(5.0),
}
EXACT = Gaussian({"x": Measured(error=0)})


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-a**2 + 1e1 / 4", -1.5),
        ("a**-1 * lambda % 1", 0.5),
        ("w[0] * `[Fe/H]` + µ", 4.75),
        ("log10(50 * a) + max(a, 3) + hypot(3, 4)", 10),
        ("where(1 < a <= 2 and not a == 3, 7, log(-a))", 7),
        ("(a > 2) + 2 * (a < 0 or a != 0)", 2),
        ("9**9**9**9 * a", np.inf),
    ],
)
def test_values(text, value):
    assert pickle.loads(pickle.dumps(slot(text)))(VALUES) == value


def test_points_keep_their_precision_and_spacing_changes_no_fingerprint():
    values = {"x": np.ones(3, np.float32), "t": np.array(2450000.125), "h": np.ones((2, 1))}
    result = slot("h * where(x > 0, x, 2) * (t - 2450000)")(values)
    assert result.dtype == np.float32 and (result == 0.125).all()
    assert repr(slot("a+2*b")) == repr(slot("a + (2.0 * b)")) != repr(slot("a + 3 * b"))
    assert slot("2 * 3") == Number(6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a^2", r"Write a power as \*\*"),
        ("a = 1", "Write =="),
        ("(a > 1) & (b > 1)", "Write and, or, not"),
        ("ln(a)", "Did you mean 'log'"),
        ("max(a", "brackets do not pair up"),
        ("sqrt(a, b)", "takes 1"),
        ("open('file')", "no function 'open'"),
        ("a.real", "It may hold"),
        ("[a for a in b]", "It may hold"),
        ("a < 'b'", "Text can only be compared"),
        ("id == 4295806720123456789", "compare it as text"),
        ("-" * 101 + "a", "more than 100 operations deep"),
        ("a+" * 1000 + "a", "2,000 characters"),
        ("0<(" * 40 + "a" + ")<1" * 40, "cannot itself be compared"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from([*"a2.+-*/()[]`',<=j \n\0", "sqrt", "not", "e", "_0", "'t'"]), max_size=10).map("".join)
)
def test_any_text_is_a_slot_or_an_input_error(text):
    try:
        made = slot(text)
    except InputError:
        return
    assert made(dict.fromkeys(made.names, np.ones(()))).dtype == float


def test_names_come_before_arithmetic_and_constants():
    def mean(text, **priors):
        table = {"x": [0.0], "g": [5], "r": [1], "g-r": [7]}
        model = Model(table, EXACT, Normal("x", mean=text, sd="s"), {"s": [1, 2], **priors})
        values = model.columns | model.priors.fixed | {"s": np.array(1.0)}
        return model.population.factors[0].from_score(np.zeros(1), values)

    assert (mean("g-r"), mean("g - r"), mean("2 * `g-r`")) == (7, 4, 14)
    assert (mean("2 * pi"), mean("g * pi"), mean("2 * pi", pi=3), mean("a-b", **{"a-b": 9})) == (
        2 * np.pi,
        5 * np.pi,
        6,
        9,
    )


def test_a_row_without_a_value_is_named():
    table = select_rows({"x": [0, 0, 0], "p": [-1, 2, 0], "use": [0, 1, 1]}, "use == 1")
    with pytest.raises(InputError, match=r"population\.0\.mean: .* row 3, where p = 0"):
        Model(table, EXACT, Normal("x", mean="a * log10(p)", sd=1), {"a": [-1, 1]})


def test_the_range_of_a_prior_follows_its_expression():
    priors = Priors({"a": [0, 1], "b": [0, 2], "c": Uniform(min="a - b", max="2 * pi")})
    assert priors.ranges["c"] == (-2, 2 * np.pi)


TABLE = {"p": [1, None, 3, -4], "kind": ["star", "", "binary", "star"], "id": [2**62, 2**62 + 1, 3, 4]}


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("isfinite(p) and p > 0", [0, 2]),
        ("not isfinite(p) or p < 0", [1, 3]),
        ("kind == 'star' and not p > 0", [3]),
        ("'' != KIND", [0, 2, 3]),
        (f"id == '{2**62 + 1}'", [1]),
    ],
)
def test_where(where, rows):
    kept = select_rows(TABLE, where)
    assert list(kept.rows) == rows and kept.notes == [f"where kept {len(rows)} of 4 rows."]


@pytest.mark.parametrize(
    ("where", "message"),
    [("p > 0", r"row 2: .*isfinite\(p\)"), ("not p != 0", "row 2"), ("id < 0", "none"), ("p + 1", "not a condition")],
)
def test_a_bad_where(where, message):
    with pytest.raises(InputError, match=message):
        select_rows(TABLE, where)


def test_where_in_a_job(tmp_path):
    (file := tmp_path / "points.csv").write_text("x,y,ok\n1,,0\n1,2,1\n2,3,1\n3,,2\n")
    changes = {"sources.simulate": None, "sources.file": str(file)}
    assert "where kept 2 of 4 rows." in load_job(LINE, changes | {"sources.where": "ok == 1"}).model.observations.notes
    with pytest.raises(InputError, match=r"row 4 \(line 5\), column 'y'"):
        load_job(LINE, changes | {"sources.where": "ok > 0"})


@pytest.mark.parametrize(
    ("derived", "message"), [({"slope": "2 * scatter"}, "already"), ({"d": "2 * x"}, "'x' is not a")]
)
def test_a_bad_derived(derived, message):
    with pytest.raises(InputError, match=f"derived.*{message}"):
        load_job(LINE, {"derived": derived})


def test_a_line_and_its_derived_values(tmp_path):
    derived = {"twice": "2 * slope", "later": "twice + 1", "constant": 3, "broken": "log(x_mean - 0.01)"}
    result = hiermc.run(LINE, set={"derived": derived}, output=tmp_path / "line.h5", workers=1)
    figures = result.summary()["parameters"]
    assert result.converged and figures["later"]["truth"] == 4 and figures["constant"]["sd"] == 0
    assert figures["broken"]["mean"] is None and "'broken' has no figures" in str(result)
    np.testing.assert_array_equal(hiermc.load(tmp_path / "line.h5")["later"], 2 * result["slope"] + 1)
    result.corner()

    # With the true values integrated out, a point is bivariate normal. Importance sampling does the rest.
    x, y = (simulate_job(LINE).numbers(name) for name in "xy")
    names = ["intercept", "slope", "scatter", "x_mean", "x_sd"]
    draws, pulls = np.array([result[name] for name in names]), np.random.default_rng(0).standard_normal((5, 20_000))
    trial = draws.mean(1, keepdims=True) + 1.4 * np.linalg.cholesky(np.cov(draws)) @ pulls
    a, b, s, m, t = trial[..., None]
    share = t**2 / (t**2 + 0.04)
    terms = (x - m, t**2 + 0.04), (y - a - b * (m + share * (x - m)), s**2 + 0.04 + b**2 * share * 0.04)
    twice = (pulls**2).sum(0) - sum((gap**2 / variance + np.log(variance)).sum(1) for gap, variance in terms)
    twice -= np.square(trial.T / [10, 10, 2, 10, 5]).sum(1)
    weights = np.exp((twice - twice.max()) / 2) * (trial[2] > 0)
    mean, sd = np.average(trial, 1, weights), np.sqrt(np.diag(np.cov(trial, aweights=weights)))
    assert (np.abs(draws.mean(1) - mean) < 4 * sd / 1000**0.5).all()
    np.testing.assert_allclose(draws.std(1), sd, rtol=0.1)


def test_a_study_reports_derived_values(tmp_path):
    changes = {"sources.simulate.n": 20, "derived": {"d": "2 * alpha", "c": 1}, "study": {"realisations": 2}}
    job = ROOT / "configs/distances.yaml"
    study = hiermc.study(job, set=changes | {"sampler.ess": 100}, output=tmp_path / "study", workers=1)
    figures = study.summary()["cells"][0]["parameters"]
    assert figures["d"]["truth"] == 4 and figures["d"]["mean_sd"] == pytest.approx(2 * figures["alpha"]["mean_sd"])
