"""What can be said of a job without sampling it: what it means, and what its priors predict."""

from collections.abc import Iterator
from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text
from scipy.special import pdtrc

from hiermc.arrays import numerical, stream
from hiermc.chain.html import as_html
from hiermc.chain.predictive import histograms
from hiermc.chain.report import note_lines, plain_text, tables
from hiermc.errors import InputError, require_type
from hiermc.files import user_path
from hiermc.job import Document, Overrides, Source, build_job, read_document
from hiermc.model import Model
from hiermc.model.replicas import Replicas, obstacle, replicate
from hiermc.studies.plan import make_plan

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PRIOR_DRAWS, MOST_SOURCES = 400, 500
TAIL = 0.0005
"""The priors hardly reach what lies beyond this share of their predictions, on either side."""
QUANTILES = {"q05": 0.05, "median": 0.5, "q95": 0.95}


class Check:
    """A valid job, as hiermc understands it."""

    def __init__(self, summary: dict[str, Any], panels: dict[str, dict[str, Any]]) -> None:
        self._summary, self._panels = summary, panels

    def summary(self) -> dict[str, Any]:
        """What `hiermc check --json` prints."""
        return deepcopy(self._summary)

    def figure(self) -> "Figure":
        """The prior predictive over the data."""
        from hiermc.plots.replicas import prior_predictive

        return prior_predictive(self._panels)

    def __repr__(self) -> str:
        return plain_text(render(self._summary))

    def _repr_html_(self) -> str:
        return as_html(render(self._summary))


def check(job: Source | Model, *, set: Overrides = (), output: str | Path | None = None) -> Check:
    """Validate a job file, a dict or a Model, or raise InputError. `output` is a PNG file for the prior predictive."""
    require_type(job, str | PathLike | dict | Model, "a job file, a dict or a Model", "job")
    if output is not None and Path(output).suffix.lower() != ".png":
        raise InputError(f"{output} would hold a PNG picture. End its name in .png.")
    if isinstance(job, Model):
        if set:
            raise InputError("a Model has no keys for `set` to change.")
        checked = _examined(job, None, [])
    else:
        document = read_document(job).overridden(set)
        with document.locating():
            checked = _examined(*_validated(document))
    if output is not None:
        from hiermc.plots import save

        save(checked.figure(), user_path(output))
    return checked


def _validated(document: Document) -> tuple[Model, dict[str, int] | None, list[str]]:
    """The model, the size of the study, and notes."""
    if document.data.get("study") is None:
        return build_job(document).model, None, []
    plan = make_plan(document)
    plan.check()
    study = {"cells": len(plan.grid.cells), "realisations": plan.section.realisations}
    try:
        return build_job(document).model, study, []
    except InputError as error:  # a study may supply what the job lacks, such as the truth
        note = f"This is the study's first run. The job alone is incomplete, so `hiermc run` would say: {error}"
        return plan.grid.cells[0].model(0), study, [note]


@numerical
def _examined(model: Model, study: dict[str, int] | None, notes: list[str]) -> Check:
    priors, rng = model.priors, stream(0)
    scores = priors.draw_scores(PRIOR_DRAWS, rng)
    shape = PRIOR_DRAWS, min(len(model), MOST_SOURCES)
    predicted = replicate(model, priors.values(scores[:, None])[0], shape, rng)
    notes = [*notes, *model.observations.notes]
    if reason := obstacle(model):
        notes.append(
            f"A run will have no posterior predictive check: {reason}. "
            "The prior predictive is of true values, with no errors and no selection."
        )
    measured, panels = {}, {}
    for name, replicas in predicted.items():
        if not np.isfinite(replicas.replicated).any():
            notes.append(f"None of {replicas.replicated.size:,} draws from the priors gives a detected {name}.")
            continue
        panels[name] = histograms(replicas, tail=0.02)
        if replicas.observed.size:
            errors = replicas.error[replicas.detections]
            low, high, error = replicas.observed.min(), replicas.observed.max(), np.median(errors) if errors.size else 0
            measured[name] = {"in": replicas.coordinate, "min": float(low), "max": float(high), "error": float(error)}
            notes += _out_of_reach(name, replicas, model)
    quantiles = np.nanquantile(priors.table(scores), list(QUANTILES.values()), axis=0).T.tolist()
    summary = {
        "sources": len(model),
        "likelihood": type(model.likelihood).__name__.removesuffix("Likelihood").lower(),
        "source_parameters": list(model.population.of),
        "measured": measured,
        "selection": model.detection is not None,
        "priors": {
            name: dict(zip(QUANTILES, row, strict=True)) for name, row in zip(priors.names, quantiles, strict=True)
        },
        "fixed": {name: float(value) for name, value in priors.fixed.items()},
        "study": study,
        "notes": notes + list(_truths_outside(model)),
    }
    return Check(summary, panels)


def _out_of_reach(name: str, replicas: Replicas, model: Model) -> Iterator[str]:
    """A note if more values lie in the far tails than chance explains, or if any lies far beyond them."""
    least, low, high, most = np.quantile(replicas.replicated[np.isfinite(replicas.replicated)], [0, TAIL, 1 - TAIL, 1])
    # A limit is out of reach only if the predictions lie on the side that it forbids.
    below = np.where(replicas.side > 0, -np.inf, low - replicas.observed)
    above = np.where(replicas.side < 0, -np.inf, replicas.observed - high)
    beyond = np.maximum(below, above) - 2 * replicas.error * replicas.detections
    count, worst = int((beyond > 0).sum()), int(beyond.argmax())
    # A selection that the replicas lack moves the data into the tails.
    too_many = count and pdtrc(count - 1, 2 * TAIL * len(beyond)) < 1e-3 and not (model.detection and obstacle(model))
    if too_many or beyond[worst] > most - least:
        yield (
            f"The priors hardly reach {count:,} of the {len(beyond):,} measurements of {name}: they predict "
            f"{low:.4g} to {high:.4g}, and {model.catalogue.place(worst)} has {replicas.observed[worst]:.4g}. "
            "Check the units and the priors, or add a component for outliers."
        )


def _truths_outside(model: Model) -> Iterator[str]:
    for name, value in model.truth.items():
        low, high = model.priors.ranges.get(name, (value, value))
        if not low <= value <= high:
            yield f"The truth of {name}, {value:g}, is outside its prior, {low:g} to {high:g}."


def render(summary: dict[str, Any]) -> RenderableType:
    def rows(key: str, headings: dict[str, str]) -> dict[str, dict[str, str]]:
        return {
            name: {heading: format(row[key], "" if key == "in" else ".4g") for key, heading in headings.items()}
            for name, row in summary[key].items()
        }

    sources = f"Sources: {summary['sources']:,}, with the {summary['likelihood']} likelihood"
    parts: list[RenderableType] = [
        Text(sources + (" and a selection." if summary["selection"] else " and no selection.")),
        Text(f"Source parameters: {', '.join(summary['source_parameters'])}."),
        Text(),
        *tables(rows("measured", {"in": "in", "min": "least", "max": "greatest", "error": "median error"}), "measured"),
        *tables(rows("priors", {"q05": "5%", "median": "median", "q95": "95%"}), "prior"),
    ]
    if summary["fixed"]:
        parts.append(Text(f"Fixed: {', '.join(f'{name} = {value:g}' for name, value in summary['fixed'].items())}."))
    if study := summary["study"]:
        parts.append(Text("Study: {cells:,} × {realisations:,} runs (cells × realisations).".format_map(study)))
    return Group(*parts, *note_lines(summary["notes"]), Text("The job is valid.", "bold green"))
