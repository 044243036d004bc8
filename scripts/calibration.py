"""Test calibration: with truths drawn from the priors, the truth's posterior rank must be uniform.

Exits with 1 if a right likelihood fails, the wrong one passes, or a run does not converge.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from experiment import ROUGH, SHARED_JOBS, Lab, conduct, converged_runs, gathered, print_table, runs_text
from scipy.stats import binomtest
from timing import ROOT

from hiermc.plots.style import panels
from hiermc.studies.figures import pp
from hiermc.studies.result import Study
from hiermc.studies.statistics import samples

FALSE_ALARM = 0.01
"""The chance that right likelihoods fail, shared equally between all their tests."""
FROM_PRIORS = {"realisations": 200, "truth": "prior"}
COVERAGES = {"coverage68": 0.68, "coverage90": 0.9}
WRONG = "toy II, Fisher in d (wrong)"
WEAK_DATA = {
    "sources": {"simulate": {"n": 200, "seed": 1}, "measured": {"x": {"error": 5}}},
    "population": [{"model": "normal", "of": "x", "mean": "centre", "sd": "width"}],
    "priors": {"centre": [-2, 2], "width": [0.2, 2]},
}
DETECTABLE = {
    "A": [0.1, 0.4],
    "Rb": [0.3, 0.8],
    "Rd": [1.5, 3.5],
    "Zd": [0.1, 0.4],
    "M0": [0.18, 0.3],
    "rise": [8, 16],
    "fall": [4, 7],
}
"""Priors within which the mission `classic` detects most binaries."""


def models(lab: Lab) -> Study:
    """A cell for each model."""
    both = FROM_PRIORS | {"vary": {"sources.fisher": [None, {"distance": "linear"}]}}
    binaries = {"sources.simulate": {"n": 100, "seed": 1}, "priors": DETECTABLE, "study": FROM_PRIORS}
    toy = lab.study("calibration_toy2", ROOT / "configs/distances.yaml", ROUGH | {"study": both})
    weak = lab.study("calibration_weak", WEAK_DATA, ROUGH | {"study": FROM_PRIORS})
    lisa = lab.study("calibration_lisa", SHARED_JOBS / "lisa_study.yaml", ROUGH | binaries)
    cells = {"toy II": (toy, 0), "weak data": (weak, 0), "LISA, 100 binaries": (lisa, 0), WRONG: (toy, 1)}
    return gathered((*cell, {"model": model}) for model, cell in cells.items())


def p_values(cell: dict[str, Any]) -> Iterator[float]:
    """For each hyper-parameter, the PP test and a binomial test of each coverage."""
    runs = converged_runs(cell)
    for figures in cell["parameters"].values():
        yield figures["pp_pvalue"]
        yield from (binomtest(round(figures[key] * runs), runs, share).pvalue for key, share in COVERAGES.items())


def draw(lab: Lab, study: Study) -> None:
    cells = study.summary()["cells"]
    figure, axes = panels(None, len(cells), 4.6, 3.6, 2)
    for panel, cell, sampled in zip(axes, cells, samples(study.header, study.by_cell), strict=True):
        pp(panel, "", {index: (sample, {"settings": {}}) for index, sample in enumerate(sampled.values())})
        panel.legend(panel.lines[-len(sampled) :], sampled, frameon=False, fontsize=9)
        panel.set(title=cell["settings"]["model"], xlabel="posterior probability below the truth")
    lab.save(figure, "calibration")


def calibration(lab: Lab) -> None:
    """Coverage and PP tests of three right likelihoods and a wrong one."""
    study = models(lab)
    cells = {cell["settings"]["model"]: cell for cell in study.summary()["cells"]}
    print_table(
        {"Model": model, "Runs": runs_text(cell), "Hyper-parameter": name}
        | {key: f"{figures[key]:.3f}" for key in COVERAGES}
        | {"pp_pvalue": f"{figures['pp_pvalue']:.2g}"}
        for model, cell in cells.items()
        for name, figures in cell["parameters"].items()
    )
    draw(lab, study)
    tests = {model: list(p_values(cell)) for model, cell in cells.items()}
    count = sum(len(found) for model, found in tests.items() if model != WRONG)
    print(f"\nA model fails below p = {FALSE_ALARM} / {count} tests = {FALSE_ALARM / count:.2g}.")
    for model, found in tests.items():
        passes = np.min(found) >= FALSE_ALARM / count
        print(verdict := f"{model} {'passes' if passes else 'fails'}: its least p is {np.min(found):.2g}.")
        if passes == (model == WRONG):
            lab.faults.append(verdict)


if __name__ == "__main__":
    conduct(__doc__, calibration)
