"""Fit configs/galaxy.yaml and draw docs/galaxy.png."""

import tempfile
from pathlib import Path

import hiermc
from hiermc import plots

ROOT = Path(__file__).resolve().parents[1]
LABELS = "distance (kpc)", "longitude l (rad)", "latitude b (rad)", "chirp mass (solar masses)"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        result = hiermc.run(ROOT / "configs" / "galaxy.yaml", output=Path(folder, "galaxy.h5"))
    print(result)
    figure = plots.population(result.record)
    figure.set_size_inches(9, 5.6)
    for panel, label in zip(figure.axes, LABELS, strict=True):
        panel.set_xlabel(label)
    figure.savefig(ROOT / "docs" / "galaxy.png", dpi=110)


if __name__ == "__main__":
    main()
