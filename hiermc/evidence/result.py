"""What `hiermc.select` returns."""

from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hiermc.chain import Curve, Result
from hiermc.chain.curves import tabulate
from hiermc.evidence.marginal import Marginal
from hiermc.files import user_path, write_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from rich.console import RenderableType

CURVES = 200
_COLUMNS = {
    "probability": "{probability:.3g} ± {probability_error:.2g}",
    "ln evidence": "{ln_evidence:.3f} ± {error:.3f}",
    "ln Bayes factor": "{ln_bayes_factor:.2f}",
    "priors doubled": "{change_if_priors_doubled:+.1f}",
}


class Choice:
    def __init__(self, summary: dict[str, Any], marginals: dict[str, Marginal], results: dict[str, Result]) -> None:
        self._summary, self._marginals, self.results = summary, marginals, results
        """`results` holds the chains of the models that had or needed one."""

    @property
    def converged(self) -> bool:
        return self._summary["converged"]

    def summary(self) -> dict[str, Any]:
        """As `hiermc select --json` prints it."""
        return deepcopy(self._summary)

    @cached_property
    def _curves(self) -> dict[str, dict[str, Curve]]:
        curves = {}
        for name, marginal in self._marginals.items():
            model, priors = marginal.model, marginal.model.priors
            hypers = priors.fixed | dict(zip(priors.names, priors.table(marginal.guide.draws).T, strict=True))
            curves[name] = tabulate(model.population, hypers, model.columns, 0)
        return curves

    def averaged(self) -> dict[str, Curve]:
        """The model-averaged population: for each source parameter, curves from the models by their probabilities."""
        curves = list(self._curves.values())
        shares = np.cumsum([row["probability"] or 0 for row in self._summary["models"].values()])
        counts = np.diff(np.round(CURVES * shares), prepend=0).astype(int)
        averaged = {}
        for name in (name for name in curves[0] if all(name in each for each in curves)):
            grid = np.unique(np.concatenate([each[name].grid for each in curves]))
            densities = [
                np.interp(grid, each[name].grid, each[name].density[draw % len(each[name].density)], 0, 0)
                for each, count in zip(curves, counts, strict=True)
                for draw in range(count)
            ]
            averaged[name] = Curve(grid, np.array(densities))
        return averaged

    def figure(self) -> "Figure":
        from hiermc.plots.averaged import averaged_population

        labels = {name: f"{name} ({row['probability'] or 0:.2g})" for name, row in self._summary["models"].items()}
        unconverged = next((result.record for result in self.results.values() if not result.converged), None)
        return averaged_population(
            self.averaged(), {labels[name]: own for name, own in self._curves.items()}, unconverged
        )

    def save(self, folder: str | Path) -> list[Path]:
        """Write select.json and averaged_population.png."""
        from hiermc.plots import save

        files = [write_json(self._summary, user_path(folder, "select.json"))]
        return files + ([save(self.figure(), user_path(folder, "averaged_population.png"))] if self.averaged() else [])

    def __rich__(self) -> "RenderableType":
        from rich.console import Group
        from rich.text import Text

        from hiermc.chain.report import tables

        rows = {
            name: {
                title: form.format(**{k: np.nan if v is None else v for k, v in row.items()})
                for title, form in _COLUMNS.items()
            }
            for name, row in self._summary["models"].items()
        }
        note = Text(
            "'Priors doubled' is roughly the change in ln evidence if all of a model's priors were twice as wide."
        )
        problems = [Text(f"NOT CONVERGED. {problem}", "bold red") for problem in self._summary["problems"]]
        return Group(*tables(rows, "model"), note, *problems)

    def __repr__(self) -> str:
        from hiermc.chain.report import plain_text

        return plain_text(self)
