"""The experiments of Adams, Cornish & Littenberg (2012) on their two toy models, for docs/experiments.md.

Exits with 1 if a run does not converge.
"""

from typing import Any

import numpy as np
from experiment import ROUGH, SHARED_JOBS, Lab, conduct, gathered, print_table, runs_text

from hiermc.job import load_job
from hiermc.plots.style import ENSEMBLES, panels, shared_legend
from hiermc.studies.result import Study

TOY_1 = {
    "sources": {"simulate": {"n": 1000, "seed": 1}, "measured": {"x": {"error": 1}}},
    "population": [{"model": "normal", "of": "x", "mean": 0, "sd": "alpha"}],
    "priors": {"alpha": [0.1, 10]},
    "truth": {"alpha": 2},
}
TOY_2 = SHARED_JOBS / "toy2_study.yaml"
NOISE, ASSUMED_ERROR = "study.simulate_with.sources.simulate.noise", "study.fit_with.sources.measured.x.error"


def recovery(cell: dict[str, Any], name: str, decimals: int = 3) -> dict[str, str]:
    figures = cell["parameters"][name]
    mean, error, scatter, sd = (
        f"{figures[key]:.{decimals}f}" for key in ("mean_map", "bias_error", "scatter", "mean_sd")
    )
    return {"Runs": runs_text(cell), "Mean MAP": f"{mean} ± {error}", "Scatter": scatter, "Posterior sd": sd}


def greatest_evidence(seed: int, settings: dict[str, Any]) -> float:
    """The alpha at which toy I's evidence, with the sources integrated out in closed form, is greatest."""
    job = load_job(TOY_1, {"sources.simulate.seed": seed, "sources.simulate.noise": settings[NOISE]})
    return np.sqrt(np.mean(job.model.catalogue.numbers("x") ** 2) - settings[ASSUMED_ERROR] ** 2)


def toy1(lab: Lab) -> None:
    """Toy I with and without noise in the data and in the likelihood, beside the maximum-evidence estimate."""
    section = {"realisations": 20, "vary": {NOISE: [True, False], ASSUMED_ERROR: [1, 0]}}
    study = lab.study("toy1", TOY_1, ROUGH | {"study": section})
    figure, (panel,) = panels(None, 1, 6.5, 4, 1)
    runs, rows = study.runs(), []
    for index, cell in enumerate(study.summary()["cells"]):
        own, settings = runs[(runs["cell"] == index) & (runs["status"] == "converged")], cell["settings"]
        exact = np.array([greatest_evidence(int(seed), settings) for seed in own["simulate_seed"]])
        noisy = [side for side, key in (("data", NOISE), ("likelihood", ASSUMED_ERROR)) if settings[key]]
        text = " and ".join(noisy) or "neither"
        panel.plot(exact, own["alpha_map"], "o", color=ENSEMBLES[index], markersize=4, label=f"noise in {text}")
        gap = np.sqrt(np.mean((own["alpha_map"] - exact) ** 2))
        beside = {"Maximum evidence": f"{exact.mean():.3f}", "Rms gap": f"{gap:.3f}"}
        rows.append({"Noise in": text} | recovery(cell, "alpha") | beside)
    print_table(rows)
    panel.axline((2, 2), slope=1, color="0.3", linewidth=0.8, label="equal")
    panel.axhline(TOY_1["truth"]["alpha"], color="0.3", linewidth=0.8, linestyle=":", label="truth")
    panel.set(xlabel="alpha: maximum evidence", ylabel="alpha: hierarchical MAP")
    shared_legend(figure, 3)
    lab.save(figure, "toy1")


def toy2(lab: Lab) -> None:
    """Toy II over 30 data sets: the full likelihood, and Fisher approximations in 1/d and in d."""
    noisy = lab.study("toy2", TOY_2, ROUGH)
    both = {"sources.fisher": [{"distance": "inverse"}, {"distance": "linear"}]}
    forecasts = lab.study("toy2_forecasts", TOY_2, ROUGH | {"sources.simulate.noise": False, "study.vary": both})
    cells: dict[str, tuple[Study, int]] = {
        "full": (noisy, 0),
        "Fisher in d": (noisy, 1),
        "Fisher in 1/d, no noise": (forecasts, 0),
        "Fisher in d, no noise": (forecasts, 1),
    }
    study = gathered((*cell, {"likelihood": text}) for text, cell in cells.items())
    summaries = zip(cells, study.summary()["cells"], strict=True)
    print_table({"Likelihood": text} | recovery(cell, "alpha") for text, cell in summaries)
    lab.save(study.figures()["running_mean"], "toy2")


def noise(lab: Lab) -> None:
    """Toy II with the noise level as a second hyper-parameter."""
    free = {"sources.measured.distance.error": "beta", "priors.beta": [0.001, 0.2], "truth.beta": 0.05}
    study = lab.study("toy2_noise", TOY_2, ROUGH | free | {"study.vary": None})
    (cell,) = study.summary()["cells"]
    print_table({"Hyper-parameter": name} | recovery(cell, name, 4) for name in cell["parameters"])
    lab.save(study.figures()["running_mean"], "noise")


if __name__ == "__main__":
    conduct(__doc__, toy1, toy2, noise)
