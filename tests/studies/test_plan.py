from pathlib import Path

import numpy as np
import pytest

import hiermc
from tests.studies.jobs import JOB, LIKE, planned, write_errors

CUT = {"measured": {"x": [0, None]}}


def test_cells_come_in_the_order_of_vary_and_share_sources_and_noise():
    cells = planned({"study.vary": {"sources.measured.x.error": [2, 1], "sources.simulate.n": [10, 20]}}).grid.cells
    assert [list(cell.settings.values()) for cell in cells] == [[2, 10], [2, 20], [1, 10], [1, 20]]
    noisy, quiet, later = cells[0].model(5).catalogue, cells[3].model(5).catalogue, cells[0].model(6).catalogue
    np.testing.assert_array_equal(noisy.numbers("x_true"), quiet.numbers("x_true")[:10])
    noise = [(each.numbers("x") - each.numbers("x_true"))[:10] for each in (noisy, quiet)]
    np.testing.assert_allclose(noise[0], 2 * noise[1])
    assert not np.isin(later.numbers("x_true"), noisy.numbers("x_true")).any()


def test_each_seed_moves_its_own_side_only():
    base, sampler, simulation = (
        planned(overrides).grid.cells[0].seeds(3)
        for overrides in ({}, {"sampler.seed": 9}, {"sources.simulate.seed": 9})
    )
    assert (sampler[0], simulation[1]) == base
    assert sampler[1] != base[1] and simulation[0] != base[0]


def test_truths_are_drawn_from_the_simulations_priors_and_shared():
    cells = planned({"truth": None, "study.truth": "prior", "study.simulate_with": {"priors.alpha": [1, 2]}}).grid.cells
    first, second = ([cell.model(number).truth["alpha"] for number in range(50)] for cell in cells)
    assert first == second
    assert 1 < min(first) < 1.1 and 1.9 < max(first) < 2


@pytest.mark.parametrize(
    "fit_with",
    [
        {"sources.measured.x.error": 3},
        {"sources": {"measured": {"x": {"error": 3}}}},
        {"sources.measured": {"x": {"error": 3}}},
    ],
)
def test_a_side_takes_dotted_or_nested_keys(fit_with):
    model = planned({"study.fit_with": fit_with}).grid.cells[0].model(0)
    assert set(model.catalogue.numbers("x_error")) == {0.5}
    assert set(model.observations.measurements({})["x"][1]) == {3}


def test_fitting_another_model_keeps_the_truths_that_it_has():
    population = [{"model": "student_t", "of": "x", "mean": "centre", "scale": "width", "dof": 4}]
    other = {"population": population, "priors": {"centre": [-1, 1], "width": [1, 3]}}
    own = {"population.0.mean": "centre", "priors.centre": 0.25}
    assert planned(own | {"study.fit_with": other}).grid.cells[0].model(0).truth == {"centre": 0.25}
    named = planned(own | {"study.fit_with": other, "truth.width": 1.5})
    assert named.grid.cells[0].model(0).truth == {"centre": 0.25, "width": 1.5}


@pytest.mark.parametrize(
    "vary", [{"study.fit_with.selection": [None, CUT]}, {"study.fit_with": [{"selection": None}, {}]}]
)
def test_vary_can_remove_a_key_from_one_side(vary):
    ignoring, knowing = (cell.model(0) for cell in planned({"selection": CUT, "study.vary": vary}).grid.cells)
    assert ignoring.selection is None and knowing.selection is not None
    assert ignoring.catalogue.numbers("x").min() > 0


def test_set_can_replace_one_list_of_vary():
    cells = planned(["study.vary.sources.simulate.n=[7]"]).grid.cells
    assert [cell.settings for cell in cells] == [{"sources.simulate.n": 7}]


def test_a_cell_needs_no_file_once_it_is_planned():
    write_errors()
    cell = planned(LIKE).grid.cells[0]
    Path("errors.csv").unlink()
    assert set(cell.model(0).catalogue.numbers("x_error")) == {0.5, 1, 1.5}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("realisations", "realizations", r"job.yaml:15: study.realizations: unknown key. Did you mean 'realisations'"),
        ("realisations: 2", "realisations: 0", r"job.yaml:15: study.realisations: must be from 1"),
        ("realisations: 2", "realisations: 1e9", r"job.yaml:15: study.realisations: must be from 1 to 500,000"),
        ("  vary:", "  truth: priors\n  vary:", r"job.yaml:16: study.truth: .* Did you mean 'prior'"),
        ("[10, 20]", "10", r"job.yaml:17: study.vary.sources.simulate.n: expected a list"),
        ("[10, 20]", "[]", r"job.yaml:17: study.vary.sources.simulate.n: expected a list"),
        ("[10, 20]", "[10,\n      -5]", r"job.yaml:18: sources.simulate.n: .* in the cell sources.simulate.n=-5"),
        ("sources.simulate.n", "sources.simulte.n", r"job.yaml:17: sources.simulte: unknown key. Did you mean"),
        ("sources.simulate.n", "study.realisations", r"job.yaml:17: study.vary.study.realisations: cannot vary"),
        ("sources.simulate.n", "study.fit_with", r"job.yaml:17: study.vary.study.fit_with: expected keys with values"),
        (
            "sources.simulate.n: [10, 20]",
            "population.0.sd: [alpha, beta]",
            r"job.yaml:\d+: .* cell population.0.sd=beta",
        ),
        ("  vary:", "  fit_with: {sources.simulate.n: 5}\n  vary:", r"job.yaml:16: study.fit_with.* has no effect"),
        ("  vary:", "  fit_with: {truth.alhpa: 5}\n  vary:", r"job.yaml:16: truth.alhpa: .* Did you mean 'alpha'"),
        ("truth: {alpha: 2}", "", "need a true value for alpha"),
        (JOB[JOB.index("study:") :], "", "job.yaml: study: is missing"),
    ],
)
def test_bad_studies_are_refused_with_their_place(old, new, message):
    with pytest.raises(hiermc.InputError, match=message):
        planned(text=JOB.replace(old, new)).check()


def test_a_real_catalogue_is_refused_with_advice():
    with pytest.raises(hiermc.InputError, match="like: FILE"):
        planned({"sources.simulate": None, "sources.file": "stars.csv", "study.vary": None})
