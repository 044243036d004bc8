"""Time `hiermc compare` on a grid of tables, all pairs, on one core.

Usage: python scripts/compare_speed.py [MODELS] [DIMENSIONS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import timed

SAMPLES = 10_000


def time_grid(folder: Path, models: int = 1000, dimensions: int = 1) -> None:
    """The models are normal, with weighted samples, so that the answers are known."""
    rng, names = np.random.default_rng(0), ",".join(f"x{axis}" for axis in range(dimensions))
    means, sds = rng.uniform(-0.5, 0.5, models), rng.uniform(0.8, 1.25, models)
    for index in range(models):
        table = np.c_[rng.normal(means[index], sds[index], (SAMPLES, dimensions)), rng.uniform(0.005, 0.015, SAMPLES)]
        np.savetxt(folder / f"{index:04}.csv", table, "%.6g", ",", header=f"{names},w", comments="")
    run = timed(sys.executable, "-m", "hiermc", "compare", folder / "*.csv", "--of", names, "--weight", "w", "--json")
    ratio = (sds[:, None] / sds) ** 2
    exact = dimensions * (ratio - 1 - np.log(ratio) + ((means[:, None] - means) / sds) ** 2) / 2
    others = ~np.eye(models, dtype=bool)
    pulls = (np.array(run.report["kl"]) - exact)[others] / np.array(run.report["kl_error"])[others]
    print(f"{models} models of {SAMPLES} samples over {names}: {run.seconds:.0f} s, {run.megabytes:.0f} MB")
    print(f"(D - exact) / error: mean {pulls.mean():.2f}, sd {pulls.std():.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_grid(Path(scratch), *map(int, sys.argv[1:]))
