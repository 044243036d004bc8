"""Fit configs/lisa.yaml with 1000 sources and draw the pictures of docs/lisa.md."""

import tempfile
from pathlib import Path

import hiermc
from hiermc import plots

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        result = hiermc.run(ROOT / "configs/lisa.yaml", set={"sources.simulate.n": 1000}, output=Path(folder, "a.h5"))
    print(result)
    for plot in (plots.galaxy, plots.detection):
        plot(result.record).savefig(ROOT / "docs" / f"lisa-{plot.__name__}.png", dpi=90)


if __name__ == "__main__":
    main()
