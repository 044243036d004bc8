"""How often the posterior predictive check flags one normal population, fitted to data that are normal or not.

python scripts/fit_check_rates.py [CATALOGUES]
"""

import sys

import numpy as np
from scipy.special import log_ndtr

import hiermc
from hiermc.chain.predictive import ALARM, check_fit

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "two peaks": lambda rng, n: rng.normal(size=n) + rng.choice([-2, 2], n),
    "heavy tails": lambda rng, n: rng.standard_t(2, n),
}
CASES = [("normal", 30, None), ("normal", 100, None), ("normal", 5000, None), ("normal", 600, 0)]
CASES += [("two peaks", 300, None), ("heavy tails", 300, None)]
ERRORS = (0.1, 0.3, 0.6)
PRIORS = {"centre": (-2, 2), "width": (0.1, 10)}


def normal_model(shape: str, size: int, cut: float | None, seed: int) -> hiermc.Model:
    """Errors differ from source to source. With a `cut`, only the values above it are kept."""
    rng = np.random.default_rng(seed)
    error = rng.choice(ERRORS, size)
    x = SHAPES[shape](rng, size) + error * rng.normal(size=size)
    kept = x > (-np.inf if cut is None else cut)
    return hiermc.Model(
        {"x": x[kept], "x_error": error[kept]},
        hiermc.Gaussian({"x": hiermc.Measured()}),
        hiermc.Normal("x", mean="centre", sd="width"),
        PRIORS,
        selection=None if cut is None else hiermc.Selection(measured={"x": [cut, None]}),
    )


def p_value(shape: str, size: int, cut: float | None, seed: int) -> float:
    """The posterior comes from a grid, where x is normal with the variance width² + error². That spares the runs."""
    model = normal_model(shape, size, cut, seed)
    x, errors = map(model.catalogue.numbers, ("x", "x_error"))
    centre, width = np.linspace(*PRIORS["centre"], 200)[:, None], np.geomspace(*PRIORS["width"], 300)
    log_mass = np.log(width) + 0 * centre
    for error in set(errors):
        group, sd = x[errors == error], np.hypot(width, error)
        log_mass -= len(group) * (np.log(sd) + (group.var() + (group.mean() - centre) ** 2) / (2 * sd**2))
        log_mass -= 0 if cut is None else len(group) * log_ndtr((centre - cut) / sd)
    mass = np.exp(log_mass - log_mass.max())
    row, column = np.divmod(np.random.default_rng(seed).choice(mass.size, 400, p=mass.ravel() / mass.sum()), len(width))
    return check_fit(model, {"centre": centre[row, 0], "width": width[column]}, seed)[0]["p"]


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    for case in CASES:
        p = np.array([p_value(*case, seed) for seed in range(count)])
        print(case, f"flagged in {(p < ALARM).sum()} of {count}; p < 0.1 in {(p < 0.1).sum()}", flush=True)
