"""What `hiermc.study` returns, and `hiermc.load` for a study's folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hiermc import chain
from hiermc.files import user_path, write_json
from hiermc.studies.journal import SUMMARY, TABLE, read_journal
from hiermc.studies.rows import Place, Row, tidy

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.figure import Figure


class Study:
    """The runs of a study. `path` is its folder, if it has one."""

    def __init__(self, header: dict[str, Any], rows: Mapping[Place, Row], path: Path | None = None) -> None:
        self.header, self.path = header, path
        self.by_cell = [
            [rows[cell, number] for number in range(header["realisations"]) if (cell, number) in rows]
            for cell in range(len(header["cells"]))
        ]

    @property
    def converged(self) -> bool:
        """Whether every run has been done, and has converged."""
        return self.summary()["converged"]

    def summary(self) -> dict[str, Any]:
        """The statistics of each cell, as `hiermc study --json` prints them."""
        from hiermc.studies.statistics import summarise

        return summarise(self.header, self.by_cell)

    def runs(self) -> "Table":
        """A row for each run, sorted by cell and realisation. A number that a run lacks is NaN."""
        from astropy.table import Table

        return Table(self._columns())

    def figures(self) -> dict[str, "Figure"]:
        """The figures that these runs allow, by name."""
        from hiermc.studies.figures import draw_all

        return draw_all(self.header, self.by_cell, self.summary())

    def plot(self, folder: str | Path) -> list[Path]:
        """Write every figure into `folder`, and return the files."""
        from hiermc.plots import save

        return [save(figure, user_path(folder, f"{name}.png")) for name, figure in self.figures().items()]

    def save(self, folder: str | Path) -> None:
        """Write the table of runs, the summary and the figures into `folder`."""
        from hiermc.catalogue import Catalogue
        from hiermc.readers import write_catalogue

        write_json(self.summary(), user_path(folder, SUMMARY))
        if any(self.by_cell):
            write_catalogue(Catalogue(self._columns()), user_path(folder, TABLE), overwrite=True)
            self.plot(folder)

    def _columns(self) -> dict[str, list[Any]]:
        return tidy(self.header["cells"], [row for rows in self.by_cell for row in rows])

    def __repr__(self) -> str:
        from hiermc.chain.report import plain_text
        from hiermc.studies.report import render

        return plain_text(render(self.summary()))

    def _repr_html_(self) -> str:
        from hiermc.chain.html import as_html
        from hiermc.studies.report import render

        return as_html(render(self.summary()))


def load(path: str | Path) -> chain.Result | Study:
    """The result in a chain file or in a study's folder, even while it is being written."""
    path = user_path(path)
    return Study(*read_journal(path), path) if os.path.isdir(path) else chain.load(path)
