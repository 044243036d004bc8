"""What the scripts of docs/experiments.md share: their options, their resumable studies, and their output."""

import argparse
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from timing import ROOT, SHARED

import hiermc
from hiermc.studies.result import Study

SHARED_JOBS = SHARED / "jobs"
"""Its toy2_study.yaml and lisa_study.yaml are not part of the project; docs/experiments.md says what they hold."""
ROUGH = {"sampler.ess": 200}
"""Warm-up then takes most of a run's time."""


@dataclass
class Lab:
    folder: Path
    figures: Path
    workers: int | None
    realisations: int | None
    faults: list[str] = field(default_factory=list)
    """Each of these makes the script exit with 1."""

    def study(self, name: str, job: Path | dict[str, Any], changes: Mapping[str, Any]) -> Study:
        """The study in the folder `name`, with the runs that it lacked done."""
        output = self.folder / name
        changes = {**changes, "study.realisations": self.realisations} if self.realisations else changes
        study = hiermc.study(job, set=changes, output=output, resume=True, workers=self.workers, progress=True)
        if study.summary()["missing"]:
            sys.exit(f"{output} was interrupted. The same command continues it.")
        if not study.converged:
            self.faults.append(f"{output} has unconverged or failed runs, which are left out.\n{study}")
        return study

    def save(self, figure: Figure, name: str) -> None:
        self.figures.mkdir(parents=True, exist_ok=True)
        figure.savefig(self.figures / f"experiments-{name}.png", dpi=80)


def gathered(cells: Iterable[tuple[Study, int, dict[str, Any]]]) -> Study:
    """One study of cells from several, each given with its index and new settings. Equal seeds keep them paired."""
    described, rows = [], {}
    for place, (study, index, settings) in enumerate(cells):
        described.append(study.header["cells"][index] | {"settings": settings})
        rows |= {(place, row["realisation"]): row | {"cell": place} for row in study.by_cell[index]}
    return Study(study.header | {"cells": described, "realisations": 1 + max(number for _, number in rows)}, rows)


def print_table(rows: Iterable[Mapping[str, str]]) -> None:
    for number, row in enumerate(rows):
        if number == 0:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(f"| {' | '.join(row.values())} |", flush=True)


def converged_runs(cell: Mapping[str, Any]) -> int:
    return cell["realisations"] - cell["unconverged"] - cell["failed"]


def runs_text(cell: Mapping[str, Any]) -> str:
    """How many of a cell's runs enter its statistics."""
    kept, done = converged_runs(cell), cell["realisations"]
    return f"{kept} of {done}" if kept < done else str(done)


def conduct(description: str | None, *experiments: Callable[[Lab], None]) -> None:
    """Run the experiments that the command line names, or else all."""
    known = {experiment.__name__: experiment for experiment in experiments}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=known, default=list(known))
    parser.add_argument("--folder", type=Path, default=Path("chains/experiments"), help="keeps the studies")
    parser.add_argument("--figures", type=Path, default=ROOT / "docs")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--realisations", type=int, help="in place of each study's own number")
    arguments = parser.parse_args()
    lab = Lab(arguments.folder, arguments.figures, arguments.workers, arguments.realisations)
    for name in arguments.only:
        print(f"\n{name}: {known[name].__doc__}\n", flush=True)
        known[name](lab)
    sys.exit("\n".join(lab.faults) or 0)
