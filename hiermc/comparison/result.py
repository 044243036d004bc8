"""What `hiermc.compare` returns."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hiermc.files import replacing, user_path


class Comparison:
    """`comparison["kl"]` and the other keys of the JSON, with matrices as arrays of (truth, model)."""

    def __init__(self, figures: dict[str, Any]) -> None:
        self.figures = figures

    def __getitem__(self, key: str) -> Any:
        return self.figures[key]

    def summary(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it, with None for what is infinite or undefined."""
        return _plain(self.figures)

    def json_lines(self) -> Iterator[str]:
        """A line for each key, since a million pairs would take gigabytes as Python objects."""
        for index, (key, value) in enumerate(self.figures.items()):
            yield f"{',' if index else '{'}{json.dumps(key)}: {json.dumps(_plain(value))}\n"
        yield "}\n"

    def save(self, folder: str | Path) -> list[Path]:
        """Write comparison.json and every figure into `folder`, and return the files."""
        from hiermc.comparison.figures import save_all

        file = user_path(folder, "comparison.json")
        with replacing(file) as temporary, temporary.open("w") as text:
            text.writelines(self.json_lines())
        return [file, *save_all(self.figures, user_path(folder))]

    def __repr__(self) -> str:
        from hiermc.chain.report import plain_text
        from hiermc.comparison.report import render

        return plain_text(render(self.figures))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    array = np.asarray(value)
    return (
        np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()
        if array.dtype.kind == "f"
        else array.tolist()
    )
