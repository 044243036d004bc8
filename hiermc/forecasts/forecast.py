"""`hiermc.forecast`: from a simulated job to its expected errors."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from hiermc.arrays import Array, stream
from hiermc.chain.report import plain_text, tables
from hiermc.errors import InputError
from hiermc.files import user_path, write_json
from hiermc.forecasts.information import information
from hiermc.job.document import Document, Overrides, Source, read_document, varied_keys
from hiermc.job.parts import model_parts
from hiermc.job.validation import validate
from hiermc.model import Model, Simulation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SOURCES = 20_000
"""Simulated for the information. An error is then good to about 1%, or a few if rare sources hold most of it."""
MOST_DRAWN, FEWEST = 1_000_000, 1000
SIZES = 10.0 ** np.arange(-2, 2.01, 0.25)
"""Errors are tabulated at these multiples of the job's size."""


def forecast(job: Source, *, set: Overrides = (), vary: Overrides = (), seed: int = 0) -> "Forecast":
    """The errors that a job's simulated catalogue should give. `vary` has a list of cases for each of some keys."""
    document, axes = read_document(job).overridden(set), varied_keys(vary)
    settings = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    cases = [{"settings": each} | _case(document.overridden(each, "--vary"), seed) for each in settings]
    return Forecast(cases[0] | {"cases": cases})


def _case(document: Document, seed: int) -> dict[str, Any]:
    with document.locating():
        parts = model_parts(validate(document.data), document)
        if not isinstance(given := parts.sources, Simulation) or given.file:
            raise InputError("a forecast needs simulate: {n: ...} or n_total, and a truth.", ("sources",))
        many = replace(given, n=SOURCES, n_total=None, noise=True, seed=given.seed + seed)
        drawn = replace(many, n=None, n_total=SOURCES) if given.n_total else many
        model = Model(*parts._replace(sources=drawn))
        count = given.size * len(model) / SOURCES
        if len(model) < SOURCES / 2:  # a strong selection has left too few to measure the information or the count
            total = min(SOURCES**2 // len(model), MOST_DRAWN)
            model = Model(*parts._replace(sources=replace(drawn, n_total=total)))
            count = given.size * len(model) / total
        if len(model) < FEWEST:
            cause = f"only {len(model)} of {MOST_DRAWN:,} simulated sources pass, which is too few for a forecast."
            raise InputError(cause, ("selection",))
        truth = model.priors.scores(model.truth)
        each = information(model, truth, stream(seed))
    names, moves = model.priors.names, 1e-5 * np.eye(len(truth))
    jacobian = (model.priors.table(truth + moves) - model.priors.table(truth - moves)).T / 2e-5

    def covariance(sources: float) -> Array:
        """The scores' prior is a unit normal, which keeps what the data cannot tell at about its prior's width."""
        return jacobian @ np.linalg.inv(sources * each + np.eye(len(truth))) @ jacobian.T

    sds, values = np.sqrt(np.diag(covariance(count))), model.priors.table(truth)
    against_n = np.sqrt([np.diag(covariance(count * size)) for size in SIZES]).T
    return {
        "sources": count,
        "parameters": {
            name: {"truth": float(v), "sd": float(sd)} for name, v, sd in zip(names, values, sds, strict=True)
        },
        "covariance": covariance(count).tolist(),
        "combinations": _combinations(names, covariance(count), np.where(values == 0, 1, np.abs(values)), len(truth)),
        "against_n": {"n": (count * SIZES).tolist(), "sd": dict(zip(names, against_n.tolist(), strict=True))},
    }


def _combinations(names: Sequence[str], covariance: Array, scales: Array, free: int) -> list[dict[str, Any]]:
    """The principal axes of the relative errors, best measured first: each is a product of powers."""
    variances, axes = (part[..., -free:] for part in np.linalg.eigh(covariance / np.outer(scales, scales)))
    axes = axes * np.sign(axes[np.abs(axes).argmax(0), np.arange(free)])
    return [
        {"relative_sd": float(np.sqrt(max(variance, 0))), "powers": dict(zip(names, axis.tolist(), strict=True))}
        for variance, axis in zip(variances, axes.T, strict=True)
    ]


class Forecast:
    def __init__(self, summary: dict[str, Any]) -> None:
        self._summary = summary

    def summary(self) -> dict[str, Any]:
        """As `hiermc forecast --json` prints it. The top level is the first of the `cases`."""
        return deepcopy(self._summary)

    def figure(self) -> "Figure":
        from hiermc.plots.forecast import errors_against_n

        return errors_against_n(self._labelled())

    def save(self, folder: str | Path) -> list[Path]:
        """Write forecast.json and errors_against_n.png."""
        from hiermc.plots import save

        return [
            write_json(self._summary, user_path(folder, "forecast.json")),
            save(self.figure(), user_path(folder, "errors_against_n.png")),
        ]

    def _labelled(self) -> dict[str, dict[str, Any]]:
        def label(settings: dict[str, Any]) -> str:
            return ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in settings.items()) or "sd"

        return {label(case["settings"]): case for case in self._summary["cases"]}

    def __rich__(self) -> RenderableType:
        cases, first = self._labelled(), self._summary
        rows = {
            name: {"truth": f"{figures['truth']:.4g}"}
            | {label: f"{case['parameters'].get(name, {}).get('sd', np.nan):.3g}" for label, case in cases.items()}
            for name, figures in first["parameters"].items()
        }
        rows["(sources)"] = {"truth": ""} | {label: f"{case['sources']:.0f}" for label, case in cases.items()}
        best = first["combinations"][0]
        formula = " · ".join(f"{name}^{power:.2f}" for name, power in best["powers"].items() if abs(power) >= 0.05)
        return Group(*tables(rows), Text(f"Best measured: {formula}, to {best['relative_sd']:.2%}."))

    def __repr__(self) -> str:
        return plain_text(self)
