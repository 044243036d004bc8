"""The summary, the table and the figures of rows whose answers are known."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import hiermc
from hiermc.studies.journal import FIGURE_FILES
from hiermc.studies.rows import FACTS, FIGURES


def row(cell, realisation, mode, truth=2.0, rank=0.5, status="converged"):
    figures = dict.fromkeys(FIGURES, 1.0) | {"map": mode, "truth": truth, "rank": rank, "sd": 0.5}
    facts = {"cell": cell, "realisation": realisation, "status": status, "reason": "why", "sources": 10 * (cell + 1)}
    return dict.fromkeys(FACTS, 1) | facts | {"parameters": {} if status == "failed" else {"a$_": figures}}


def study(rows, key="sources.simulate.n", values=(10, 20), realisations=4):
    cells = [{"settings": {key: value}, "names": ["a$_"]} for value in values]
    header = {"realisations": realisations, "truth": "fixed", "cells": cells}
    return hiermc.Study(header, {(each["cell"], each["realisation"]): each for each in rows})


ROWS = [
    *(row(0, n, mode, rank=rank) for n, (mode, rank) in enumerate([(1, 0.04), (2, 0.1), (3, 0.5), (6, 0.83)])),
    row(1, 0, 100, status="unconverged"),
    row(1, 1, 2.5),
    row(1, 2, 4.5),
    row(1, 3, None, status="failed"),
]


def test_statistics_by_hand():
    summary = study(ROWS).summary()
    first, second = summary["cells"]
    sd = (14 / 3) ** 0.5
    expected = {"truth": 2, "mean_map": 3, "bias": 1, "bias_error": sd / 2, "scatter": sd, "rms_error": 4.5**0.5}
    expected |= {"mean_sd": 0.5, "pull_mean": 2, "pull_sd": 2 * sd, "coverage68": 0.5, "coverage90": 0.75}
    assert {key: first["parameters"]["a$_"][key] for key in expected} == pytest.approx(expected)
    assert [second[key] for key in ("realisations", "unconverged", "failed")] == [4, 1, 1]
    figures = second["parameters"]["a$_"]
    assert [figures[key] for key in ("mean_map", "difference", "difference_error")] == pytest.approx([3.5, 1, 0.5])
    assert not summary["converged"] and [each["status"] for each in summary["problems"]] == ["unconverged", "failed"]
    assert "1 unconverged, 1 failed" in repr(study(ROWS))


def test_a_moving_truth_is_no_part_of_the_scatter():
    figures = study([row(0, n, n + 0.5, truth=n) for n in range(4)]).summary()["cells"][0]["parameters"]["a$_"]
    assert [figures[key] for key in ("truth", "bias", "scatter")] == [None, 0.5, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [[], [row(0, 0, 1.0)], [row(1, 0, 1.0, truth=None, rank=None)], ROWS[-1:]])
def test_what_is_undefined_is_null(rows):
    result = study(rows)
    result.save("out")
    summary = json.loads(Path("out/summary.json").read_text(), parse_constant=pytest.fail)
    assert summary["missing"] == 8 - len(rows) and "--resume" in repr(result)
    assert [cell["parameters"]["a$_"]["bias_error"] for cell in summary["cells"]] == [None, None]


def test_the_table_is_sorted_and_keeps_text_as_text():
    result = study(reversed(ROWS), "sources.measured.x.value", ("=cmd", {"distance": "linear"}))
    result.save("out")
    with open("out/runs.csv") as file:
        table = list(csv.DictReader(file))
    assert [(int(line["cell"]), int(line["realisation"])) for line in table] == list(np.ndindex(2, 4))
    assert {line["sources.measured.x.value"] for line in table} == {"'=cmd", "{distance: linear}"}
    assert [table[-1][key] for key in ("status", "reason", "a$__map")] == ["failed", "why", "nan"]
    np.testing.assert_array_equal(result.runs()["a$__map"], [1, 2, 3, 6, 100, 2.5, 4.5, np.nan])
    assert not Path("out/error_against_n.png").exists()


def test_the_figures_show_the_rows_and_what_is_left_out():
    figures = study(ROWS).figures()
    assert [f"{name}.png" for name in figures] == list(FIGURE_FILES)
    curves = {name: figure.axes[0].lines for name, figure in figures.items()}
    np.testing.assert_allclose(curves["running_mean"][0].get_ydata(), [1, 1.5, 2, 3])
    np.testing.assert_allclose(curves["bias"][0].get_xydata(), [[0, 1]])
    np.testing.assert_allclose(curves["error_against_n"][1].get_xydata(), [[10, 4.5**0.5], [20, 3.25**0.5]])
    np.testing.assert_allclose(curves["pp"][1].get_xydata()[1:3], [[0.04, 0.25], [0.1, 0.5]])
    assert all("not done: 2." in figure.get_supxlabel() for figure in figures.values())


def test_names_are_text_in_the_report_and_the_figures():
    name = "[red]$\\bad_{$[/bold]"
    rows = json.loads(json.dumps(ROWS).replace('"a$_"', json.dumps(name)).replace('"why"', json.dumps(name)))
    cells = [{"settings": {"sources.simulate.n": n, "v": name}, "names": [name]} for n in (10, 20)]
    result = hiermc.Study(study(ROWS).header | {"cells": cells}, {(r["cell"], r["realisation"]): r for r in rows})
    lines = [line for line in repr(result).splitlines() if "bad_" in line]
    assert len(lines) >= 5 and all(name in line for line in lines)
    assert len(result.plot("out")) == len(FIGURE_FILES)  # as mathematics the name would be an error
