"""The experiments of Adams, Cornish & Littenberg (2012) on Galactic binaries, for docs/experiments.md.

Exits with 1 if a run does not converge, or if the default Fisher approximation is biased by over half a width.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from experiment import ROUGH, SHARED_JOBS, Lab, conduct, converged_runs, gathered, print_table, runs_text

from hiermc.plots.style import ENSEMBLES, panels, shared_legend
from hiermc.studies.result import Study

JOB = SHARED_JOBS / "lisa_study.yaml"
REALISATIONS = 8
LARGEST, SMALLER = 5000, [100, 1000]
COMPLETE = ROUGH | {"selection": None, "sources.simulate": {"n": LARGEST, "seed": 1}}
"""The mission `classic` misses too few binaries to need a selection."""
COORDINATES = {"inverse": "1/d", "linear": "d"}
DEFAULT, ALLOWED_SHIFT = "1/d, following", 0.5
TITLES = {"bias": "MAP − truth", "difference": "MAP − first row's MAP, on the same data"}

Cells = dict[str, dict[str, Any]]
"""Summaries of cells, by label."""


def labelled(cells: dict[str, tuple[Study, int]]) -> Cells:
    """Each cell's `difference` is now from the first of these."""
    study = gathered((*cell, {}) for cell in cells.values())
    return dict(zip(cells, study.summary()["cells"], strict=True))


def likelihood(settings: dict[str, Any]) -> str:
    fisher = settings["sources.fisher"]
    if not fisher:
        return "full"
    return f"{COORDINATES[fisher['distance']]}, {settings.get('sources.fisher_covariance', 'following')}"


def in_widths(cell: dict[str, Any], key: str) -> np.ndarray:
    """For each hyper-parameter, a figure and its error in units of the cell's mean posterior sd.

    The scatter of a few runs can be small by chance, so a bias has at least the error that honest widths imply.
    """
    pairs = [np.array([f[key], f[f"{key}_error"]], float) / f["mean_sd"] for f in cell["parameters"].values()]
    return np.maximum(pairs, [-np.inf, converged_runs(cell) ** -0.5 if key == "bias" else 0])


def print_shifts(cells: Cells, key: str) -> None:
    print(f"\n{TITLES[key]}, in posterior sds:\n")
    print_table(
        {"Fit": text, "Runs": runs_text(cell)}
        | dict(zip(cell["parameters"], (f"{x:+.2f} ± {error:.2f}" for x, error in in_widths(cell, key)), strict=True))
        for text, cell in cells.items()
        if np.isfinite(in_widths(cell, key)).all()
    )


def print_widths(cells: Iterable[tuple[str, dict[str, Any]]]) -> None:
    print("The mean posterior sd, as a percentage of the truth:\n")
    print_table(
        {"Mission": mission, "Runs": runs_text(cell), "Binaries": f"{cell['sources']:.0f}"}
        | {name: f"{100 * each['mean_sd'] / each['truth']:.1f}" for name, each in cell["parameters"].items()}
        for mission, cell in cells
    )


def compare(lab: Lab, name: str, cells: Cells) -> None:
    """Print and draw the cells' biases, and their paired differences from the first cell."""
    figure, axes = panels(None, 2, 5.6, 3.6, 2)
    first = next(iter(cells))
    names = list(cells[first]["parameters"])
    for panel, key, title in zip(axes, TITLES, ("the truth", f'"{first}", on the same data'), strict=True):
        print_shifts(cells, key)
        panel.axhspan(-ALLOWED_SHIFT, ALLOWED_SHIFT, color="0.9", label="half a width")
        panel.axhline(0, color="0.3", linewidth=0.8)
        for index, (text, cell) in enumerate(cells.items()):
            places = np.arange(len(names)) + 0.14 * (index - (len(cells) - 1) / 2)
            panel.errorbar(places, *in_widths(cell, key).T, fmt="o", markersize=4, color=ENSEMBLES[index], label=text)
        panel.set_xticks(range(len(names)), names)
        panel.set(title=f"Against {title}", ylabel="shift of the MAP (posterior sds)")
    shared_legend(figure, len(cells) + 1)
    lab.save(figure, name)


def largest(lab: Lab) -> Study:
    return lab.study("full_5000", JOB, COMPLETE | {"study": {"realisations": REALISATIONS}})


def fisher(lab: Lab) -> None:
    """Fisher approximations in 1/d and in d against the full likelihood, for 5000 binaries."""
    vary = {
        "sources.fisher": [{"distance": coordinate} for coordinate in COORDINATES],
        "sources.fisher_covariance": ["following", "fixed"],
    }
    study = lab.study("fisher_5000", JOB, COMPLETE | {"study": {"realisations": REALISATIONS, "vary": vary}})
    approximations = {likelihood(cell["settings"]): (study, i) for i, cell in enumerate(study.header["cells"])}
    cells = labelled({"full": (largest(lab), 0)} | approximations)
    compare(lab, "fisher", cells)
    if not (worst := abs(in_widths(cells[DEFAULT], "difference")[:, 0]).max()) <= ALLOWED_SHIFT:
        lab.faults.append(f"The default Fisher approximation is {worst:.2f} widths from the full likelihood.")


def sizes(lab: Lab) -> None:
    """The full likelihood from 100 to 5000 binaries."""
    key = "sources.simulate.n"
    smaller = lab.study("sizes", JOB, COMPLETE | {"study": {"realisations": REALISATIONS, "vary": {key: SMALLER}}})
    cells = {size: (smaller, index) for index, size in enumerate(SMALLER)} | {LARGEST: (largest(lab), 0)}
    study = gathered((*cell, {key: size}) for size, cell in cells.items())
    print_widths(("classic", cell) for cell in study.summary()["cells"])
    lab.save(study.figures()["error_against_n"], "sizes")


def by_mission(lab: Lab) -> dict[tuple[str, str], tuple[Study, int]]:
    """The cells of the job as it stands, by mission and likelihood."""
    study = lab.study("lisa_study", JOB, {})
    settings = [cell["settings"] for cell in study.header["cells"]]
    return {(each["sources.mission"], likelihood(each)): (study, index) for index, each in enumerate(settings)}


def missions(lab: Lab) -> None:
    """What three missions learn from the same Galaxy of 1000 binaries."""
    places = by_mission(lab)
    full = labelled({mission: place for (mission, fit), place in places.items() if fit == "full"})
    print_widths(full.items())
    print_shifts(labelled({", ".join(key): place for key, place in places.items()}), "bias")
    figure, (panel,) = panels(None, 1, 6.5, 3.2, 1)
    for index, (mission, cell) in enumerate(full.items()):
        widths = [100 * each["mean_sd"] / each["truth"] for each in cell["parameters"].values()]
        panel.bar(np.arange(len(widths)) + 0.27 * (index - 1), widths, 0.25, color=ENSEMBLES[index], label=mission)
    panel.set_xticks(range(len(widths)), cell["parameters"])
    panel.set_ylabel("posterior sd (% of the truth)")
    shared_legend(figure, len(full))
    lab.save(figure, "missions")


def selection(lab: Lab) -> None:
    """The mission `elisa`, with its selection in the fit and without."""
    careless = {"sources.mission": "elisa", "study.vary": None, "study.fit_with": {"selection": None}}
    ignored = lab.study("elisa_ignored", JOB, ROUGH | careless)
    cells = {"with the selection": by_mission(lab)["elisa", "full"], "selection ignored": (ignored, 0)}
    compare(lab, "selection", labelled(cells))


if __name__ == "__main__":
    conduct(__doc__, fisher, sizes, missions, selection)
