"""How often the posterior predictive check flags one normal population, fitted to data that are normal or not.

python scripts/fit_check_rates.py [CATALOGUES]
"""

import sys
from typing import Any

import numpy as np

import hiermc
from hiermc.chain.predictive import ALARM

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "two peaks": lambda rng, n: rng.normal(size=n) + rng.choice([-2, 2], n),
    "heavy tails": lambda rng, n: rng.standard_t(2, n),
}
CASES = [
    ("normal", 30, None),
    ("normal", 300, None),
    ("normal", 600, 0),
    ("two peaks", 300, None),
    ("heavy tails", 300, None),
]


def fit(shape: str, size: int, cut: float | None, seed: int, **options: Any) -> hiermc.Result:
    """Errors differ from source to source. With a `cut`, only the values above it are kept."""
    rng = np.random.default_rng(seed)
    error = rng.choice([0.1, 0.3, 0.6], size)
    x = SHAPES[shape](rng, size) + error * rng.normal(size=size)
    kept = x > (-np.inf if cut is None else cut)
    model = hiermc.Model(
        {"x": x[kept], "x_error": error[kept]},
        hiermc.Gaussian({"x": hiermc.Measured()}),
        hiermc.Normal("x", mean="centre", sd="width"),
        {"centre": (-2, 2), "width": (0.1, 10)},
        selection=None if cut is None else hiermc.Selection(measured={"x": [cut, None]}),
    )
    return hiermc.run(model, ess=50, ensembles=2, workers=1, seed=seed, **options)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    for case in CASES:
        p = np.array([fit(*case, seed).summary()["fit"]["p"] for seed in range(count)])
        print(case, f"flagged in {(p < ALARM).sum()} of {count}; p < 0.1 in {(p < 0.1).sum()}", flush=True)
