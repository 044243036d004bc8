"""A small job, which tests edit to make each of their cases."""

from pathlib import Path

JOB = """\
sources:
  simulate: {n: 20, seed: 1}
  measured:
    x: {error: 0.5}
population:
  - model: normal
    of: x
    mean: 0
    sd: alpha
priors:
  alpha: [0.1, 10]
truth: {alpha: 2}
"""
FROM_FILE = JOB.replace("simulate: {n: 20, seed: 1}", "file: data.csv")


def write(name: str | Path, text: str) -> Path:
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_rows(name: str | Path, rows: int, column: str = "x") -> Path:
    return write(name, f"{column},other\n" + "".join(f"{row + 0.5},1\n" for row in range(rows)))
