"""A report as HTML, for notebooks. All text is escaped."""

from html import escape

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table


def as_html(part: RenderableType) -> str:
    if isinstance(part, Group):
        return "\n".join(map(as_html, part.renderables))
    if isinstance(part, Panel):
        frame = "border: 2px solid #d00; padding: 0.5em 1em"
        return f'<div style="{frame}"><strong>{escape(str(part.title))}</strong>{as_html(part.renderable)}</div>'
    if isinstance(part, Table):
        head = "".join(f"<th>{escape(str(column.header))}</th>" for column in part.columns)
        rows = zip(*(column.cells for column in part.columns), strict=True)
        body = "".join(f"<tr>{''.join(f'<td>{escape(str(cell))}</td>' for cell in row)}</tr>" for row in rows)
        return _without_maths(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")
    return _without_maths("".join(f"<p>{escape(line)}</p>" for line in str(part).splitlines()))


def _without_maths(html: str) -> str:
    """Notebooks would typeset what lies between two $ signs in a name."""
    return html and f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
