"""A summary as text for people."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from hiermc.chain.digits import UNKNOWN, figure_text

WIDTH = 80


def render(summary: Mapping[str, Any]) -> RenderableType:
    """The table of results, then notes, then the verdict. Everything is `Text`, so that no name is read as markup."""
    parts: list[RenderableType] = []
    if summary["steps"]:
        parameters = summary["parameters"]
        parts += tables({name: _estimates(figures) for name, figures in parameters.items()})
        parts += tables({name: _recovery(row) for name, row in parameters.items() if row["truth"] is not None})
        parts += _rates(summary["rate"]) if "rate" in summary else []
    if (p := summary.get("fit", {}).get("p")) is not None:
        parts.append(Text(f"Posterior predictive check: {p_text(p)}."))
    parts += note_lines(summary["notes"])
    sources, steps = summary["sources"], summary["steps"]
    effort = f"{sources:,} source{'s' * (sources != 1)}, {steps:,} step{'s' * (steps != 1)}, {summary['seconds']:.1f} s"
    if summary["converged"]:
        return Group(*parts, Text.assemble(("Converged", "bold green"), f": {effort}."))
    lines = Text("\n".join([f"Do not use these results ({effort}).", *summary["problems"]]))
    return Group(*parts, Panel(lines, title=Text("NOT CONVERGED", "bold red"), border_style="red", expand=False))


def note_lines(notes: Iterable[str]) -> list[Text]:
    return [Text.assemble(("Note: ", "yellow"), note) for note in notes]


def p_text(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"


def as_text(summary: Mapping[str, Any]) -> str:
    return plain_text(render(summary))


def plain_text(rendered: RenderableType) -> str:
    """Without colours."""
    console = Console(width=WIDTH, color_system=None, force_jupyter=False)
    with console.capture() as capture:
        console.print(rendered)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())


def _spread(figures: Mapping[str, Any], heading: str, key: str) -> dict[str, str]:
    centre, mean, sd, q05, q95 = (figure_text(figures, each) for each in (key, "mean", "sd", "q05", "q95"))
    return {heading: centre, "mean ± sd": f"{mean} ± {sd}", "5%": q05, "95%": q95}


def _estimates(figures: Mapping[str, Any]) -> dict[str, str]:
    return _spread(figures, "MAP", "map") | {
        "ESS": f"{math.floor(figures['ess'])}",
        "R-hat": UNKNOWN if figures["rhat"] is None else f"{figures['rhat']:.3f}",
    }


def _rates(rate: Mapping[str, Any]) -> list[RenderableType]:
    rows = {"z = 0 (R0)": rate} | {f"z = {row['redshift']:g}": row for row in rate["evolution"]}
    return tables({z: _spread(row, "median", "median") for z, row in rows.items()}, "mergers / Gpc³ / yr")


def _recovery(figures: Mapping[str, Any]) -> dict[str, str]:
    pull = UNKNOWN if figures["pull"] is None else f"{figures['pull']:+.2f}"
    return {"truth": f"{figures['truth']:.12g}", "bias": figure_text(figures, "bias"), "pull": pull}


def tables(rows: Mapping[str, Mapping[str, str]], corner: str = "parameter") -> list[RenderableType]:
    """The rows in as few tables as fit the width, so that no number is ever cut short."""
    if not rows:
        return []
    name_width = min(max(len(corner), *map(len, rows)), WIDTH // 3)
    made: list[Table] = []
    used = WIDTH
    headings: list[list[str]] = []
    for heading in next(iter(rows.values())):
        width = 2 + max(len(heading), *(len(row[heading]) for row in rows.values()))
        if used + width > WIDTH:
            headings.append([])
            used = name_width
        headings[-1].append(heading)
        used += width
    for group in headings:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        table.add_column(Text(corner), overflow="fold", max_width=name_width)
        for heading in group:
            table.add_column(heading, justify="right", overflow="fold")
        for name, row in rows.items():
            table.add_row(Text(name), *(Text(row[heading]) for heading in group))
        made.append(table)
    return [part for table in made for part in (table, Text())]
