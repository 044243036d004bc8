import pytest

from hiermc.chain import Result
from hiermc.chain.digits import rounded
from hiermc.chain.report import as_text
from tests.chain.records import AWKWARD_NAMES, make_record


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (220.0013, 0.0001, "220.00130"),
        (0.0996, 0.0996, "0.10"),
        (-0.001, 0.3, "0.00"),
        (123456.0, 2300.0, "123500"),
        (1.23456e-21, 3e-24, "1.2346e-21"),
        (2e30, 4e29, "2.00e+30"),
        (0.1, 0.0, "0.1"),
    ],
)
def test_digits_follow_the_spread(value, spread, text):
    assert rounded(value, spread) == text


def test_names_are_text_and_truths_show_only_where_known():
    record = make_record(AWKWARD_NAMES)
    assert all(f"\n{name} " in repr(Result(record, None)) for name in AWKWARD_NAMES)
    assert "pull" in as_text(record.summary)
    record.summary["parameters"][AWKWARD_NAMES[0]]["truth"] = None
    assert "pull" not in as_text(record.summary)


def test_long_names_and_numbers_fit_80_columns_uncut():
    summary = make_record(("the_barycentric_julian_date_of_first_transit", "b")).summary
    figures = next(iter(summary["parameters"].values()))
    figures.update(map=2459000.123451, mean=2459000.123452, sd=1.2e-5, q05=2459000.123433, q95=2459000.123474)
    text = as_text(summary)
    assert max(map(len, text.splitlines())) <= 80
    for number in ("2459000.123451", "2459000.123452 ± 0.000012", "2459000.123433", "2459000.123474"):
        assert number in text


@pytest.mark.parametrize("steps", [0, 1, 60])
def test_the_verdict_comes_with_what_to_do(steps):
    text = as_text(make_record(steps=steps, target_ess=10**6).summary | {"notes": ["See [red]this."]})
    assert "NOT CONVERGED" in text
    assert "--resume" in text
    assert "See [red]this." in text
    assert "NOT CONVERGED" not in as_text(make_record().summary)
