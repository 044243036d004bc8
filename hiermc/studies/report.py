"""A study's summary as text for people."""

from collections.abc import Mapping
from typing import Any

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.text import Text

from hiermc.chain.digits import UNKNOWN, rounded
from hiermc.chain.report import tables
from hiermc.studies.rows import label

MOST_PROBLEMS = 6
FIXED_TRUTH = "PP p tests calibration only with study.truth: prior. With a fixed truth, a right fit can fail it."


def render(summary: Mapping[str, Any]) -> RenderableType:
    """The cells, a table for each hyper-parameter, and the verdict."""
    cells = summary["cells"]
    parts: list[RenderableType] = [*(_heading(index, cell) for index, cell in enumerate(cells)), Text()]
    for name in dict.fromkeys(name for cell in cells for name in cell["parameters"]):
        rows = {
            f"cell {index}": _entries(cell["parameters"][name], len(cells) > 1)
            for index, cell in enumerate(cells)
            if name in cell["parameters"]
        }
        parts += tables(rows, name)
    if summary["truth"] == "fixed":
        parts.append(Text.assemble(("Note: ", "yellow"), FIXED_TRUTH))
    runs = sum(cell["realisations"] for cell in cells)
    if summary["converged"]:
        effort = f": {runs:,} run{'s' * (runs != 1)}, {summary['seconds']:.1f} s of work."
        return Group(*parts, Text.assemble(("Converged", "bold green"), effort))
    lines = [f"Runs not done yet: {summary['missing']:,}. Continue with --resume."] * bool(summary["missing"])
    if summary["problems"]:
        lines.append("The statistics leave out unconverged and failed runs, which can bias them. The first are:")
    for problem in summary["problems"][:MOST_PROBLEMS]:
        lines.append("Cell {cell}, realisation {realisation}, {status}: {reason}".format_map(problem))
    return Group(*parts, Panel(Text("\n".join(lines)), title=Text("INCOMPLETE", "bold red"), border_style="red"))


def _heading(index: int, cell: Mapping[str, Any]) -> Text:
    runs = f"{cell['realisations']:,} run{'s' * (cell['realisations'] != 1)}"
    size = f" of {cell['sources']:,.0f} sources" if cell["sources"] else ""
    troubles = "".join(f", {cell[key]:,} {key}" for key in ("unconverged", "failed") if cell[key])
    settings = label(cell["settings"]) or "the job as written"
    return Text.assemble((f"cell {index}: ", "bold"), f"{settings} ({runs}{size}", (troubles, "bold red"), ")")


def _entries(figures: Mapping[str, Any], compared: bool) -> dict[str, str]:
    def number(key: str, spread: str) -> str:
        return UNKNOWN if figures[key] is None else rounded(figures[key], figures[spread] or figures["mean_sd"])

    def with_error(key: str) -> str:
        error = f"{key}_error"
        return number(key, error) + ("" if figures[error] is None else f" ± {number(error, error)}")

    def formatted(key: str, form: str) -> str:
        return UNKNOWN if figures[key] is None else format(figures[key], form)

    return {
        "mean MAP": number("mean_map", "bias_error"),
        "bias": with_error("bias"),
        "scatter": number("scatter", "mean_sd"),
        "mean sd": number("mean_sd", "mean_sd"),
        "in 68%": formatted("coverage68", ".0%"),
        "in 90%": formatted("coverage90", ".0%"),
        "PP p": formatted("pp_pvalue", ".2g"),
        "mean pull": formatted("pull_mean", "+.2f"),
        "sd of pulls": formatted("pull_sd", ".2f"),
    } | ({"bias less cell 0's": with_error("difference")} if compared else {})
