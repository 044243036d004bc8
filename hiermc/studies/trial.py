"""One run of a study: simulate, fit and measure. It depends on its cell and its realisation's number alone."""

import time
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hiermc.arrays import stream
from hiermc.errors import InputError
from hiermc.job import Document, Job
from hiermc.job.parts import Parts, Reader, model_parts
from hiermc.job.validation import validate
from hiermc.model import Model, simulate_catalogue
from hiermc.model.priors import Priors
from hiermc.runner.loop import run_job
from hiermc.settings import Settings
from hiermc.studies.rows import CONVERGED, FAILED, FIGURES, UNCONVERGED, Row

SEEDS = 2**48
"""Enough that no two realisations share a seed, and few enough digits for a spreadsheet."""
_SIMULATION, _TRUTH, _SAMPLER = range(3)


@dataclass(frozen=True)
class Side:
    """The job as the simulation or the fit sees it. It holds its catalogues, so it needs no files."""

    document: Document
    parts: Parts
    priors: Priors
    settings: Settings

    @classmethod
    def of(cls, document: Document, read: Reader) -> Self:
        with document.locating():
            job = validate(document.data)
            if not job.sources.simulate:
                advice = "Put simulate: {n: 1000, like: FILE} in place of file, to keep that catalogue's errors."
                raise InputError(f"a study needs simulated sources. {advice}", ("sources",))
            parts = model_parts(job, document, read)
            return cls(document, parts, Priors(parts.priors), Settings(**dict(job.sampler)))

    def knows(self, name: str) -> bool:
        return name in self.priors.ranges or f"{name}[0]" in self.priors.ranges

    def truth(self, beside: "Side") -> dict[str, Any]:
        """Its `truth`, less the other side's own names. A name that neither knows stays in, to be refused."""
        return {name: value for name, value in self.parts.truth.items() if self.knows(name) or not beside.knows(name)}


@dataclass(frozen=True)
class Cell:
    settings: dict[str, Any]
    """Its value of each key in `vary`."""
    simulated: Side
    fitted: Side
    draws_truth: bool

    def seeds(self, realisation: int) -> tuple[int, int]:
        """Those of the simulation and the sampler. They are the same in every cell, which pairs the cells."""
        simulation = stream(self.simulated.parts.sources.seed, _SIMULATION, realisation)
        sampler = stream(self.fitted.settings.seed, _SAMPLER, realisation)
        return int(simulation.integers(SEEDS)), int(sampler.integers(SEEDS))

    def model(self, realisation: int) -> Model:
        simulated, fitted = self.simulated, self.fitted
        simulation = replace(simulated.parts.sources, seed=self.seeds(realisation)[0])
        truth = {name: float(value) for name, value in simulated.priors.fixed.items()} | simulated.truth(beside=fitted)
        if self.draws_truth:
            scores = simulated.priors.draw_scores(1, stream(simulated.parts.sources.seed, _TRUTH, realisation))
            truth |= zip(simulated.priors.names, simulated.priors.table(scores)[0].tolist(), strict=True)
        with simulated.document.locating():
            catalogue = simulate_catalogue(*simulated.parts._replace(sources=simulation, truth=truth))
        truth = fitted.truth(beside=simulated) | {name: value for name, value in truth.items() if fitted.knows(name)}
        with fitted.document.locating():
            return Model(*fitted.parts._replace(sources=catalogue, truth=truth))


@dataclass(frozen=True)
class Grid:
    """All that a worker needs. It is sent to each one once."""

    cells: list[Cell]

    def run(self, index: int, realisation: int) -> Row:
        cell, began = self.cells[index], time.perf_counter()
        try:
            outcome = _fit(cell, realisation)
        except Exception as error:
            outcome = {"reason": str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"}
        return self.row(index, realisation, seconds=round(time.perf_counter() - began, 3), **outcome)

    def row(self, index: int, realisation: int, **outcome: Any) -> Row:
        """That of a failed run, but for what `outcome` says."""
        cell = self.cells[index]
        seeds = dict(zip(("simulate_seed", "sampler_seed"), cell.seeds(realisation), strict=True))
        place = {"cell": index, "realisation": realisation, "max_seconds": str(cell.fitted.settings.max_seconds)}
        return place | seeds | {"status": FAILED, "sources": None, "seconds": None, "parameters": {}} | outcome


def _fit(cell: Cell, realisation: int) -> dict[str, Any]:
    model, settings = cell.model(realisation), replace(cell.fitted.settings, seed=cell.seeds(realisation)[1])
    result = run_job(Job("study", model, settings, document=cell.fitted.document, curves=False), workers=1)
    summary, parameters = result.summary(), {}
    for name, figures in summary["parameters"].items():
        known = figures["truth"] is not None and figures["map"] is not None
        figures["rank"] = float(np.mean(np.sign(figures["truth"] - result[name])) + 1) / 2 if known else None
        parameters[name] = {key: figures[key] for key in FIGURES}
    status = CONVERGED if result.converged else UNCONVERGED
    return {"status": status, "reason": " ".join(summary["problems"]), "sources": len(model), "parameters": parameters}
