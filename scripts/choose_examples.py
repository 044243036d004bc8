"""The worked examples of docs/choosing.md.

Usage: python scripts/choose_examples.py [neutron_stars] [black_holes] [bulge] [forecasts] [--workers W]
They need ../shared. The neutron stars are from Alsing, Silva & Berti (2018), and the black holes from the LIGO, Virgo
and KAGRA collaborations; each data folder's SOURCE.md has the details.
"""

import argparse
from pathlib import Path

from timing import ROOT, SHARED

import hiermc
from hiermc.job import read_document

JOBS = SHARED / "jobs"


def changed(job: Path, changes: dict) -> dict:
    """The job as a dict, whose paths must then be absolute."""
    document = read_document(job).overridden(changes)
    return document.overridden({".".join(key): document.path(*key) for key in document.file_keys()}).data


def neutron_stars(workers: int | None) -> None:
    folder, models = ROOT / "configs/neutron_stars", {}
    for count in (1, 2, 3):
        parts = [{"model": "normal", "mean": f"mu{k}", "sd": f"sigma{k}", "min": 0} for k in range(count)]
        priors = {f"mu{k}": [f"mu{k - 1}" if k else 1, 2.5] for k in range(count)}
        priors = {name: {"model": "uniform", "min": low, "max": high} for name, (low, high) in priors.items()}
        priors |= {f"sigma{k}": [0.03, 0.6] for k in range(count)}
        masses = parts[0] if count == 1 else {"model": "mixture", "weights": "w", "components": parts}
        if count > 1:
            priors["w"] = {"model": "dirichlet", "concentration": [2] * count}
        changes = {
            "sources.file": SHARED / "data/neutron_stars/masses.csv",
            "sources.likelihood": f"{folder}/binaries.py:log_likelihood",
            "population.0": masses | {"of": "mass"},
            "priors": priors,
        }
        models[f"{count} component{'s' * (count > 1)}"] = changed(folder / "job.yaml", changes)
    print(hiermc.select(models, workers=workers))


def black_holes(workers: int | None) -> None:
    job = JOBS / "black_holes.yaml"
    no_peak = {"priors.lam": 0, "priors.mpp": 35, "priors.sigpp": 5}
    print(hiermc.select({"peak": job, "no peak": changed(job, no_peak)}, workers=workers))


def bulge(workers: int | None) -> None:
    job, size = JOBS / "lisa.yaml", {"sources.simulate.n": 100}
    for truth in (0.25, 0.0):
        data = size | {"truth.A": truth}
        models = {"bulge": changed(job, data), "no bulge": changed(job, data | {"priors.A": 0, "priors.Rb": 0.5})}
        print(f"True bulge fraction {truth}", hiermc.select(models, workers=workers), sep="\n")


def forecasts(workers: int | None) -> None:
    """Beside the posterior widths of the same jobs."""
    for job, changes in (("toy2_study", {}), ("lisa", {"sources.simulate.n": 1000})):
        expected = hiermc.forecast(JOBS / f"{job}.yaml", set=changes).summary()["parameters"]
        fitted = hiermc.run(changed(JOBS / f"{job}.yaml", changes), workers=workers).summary()["parameters"]
        print(
            job,
            "forecast / posterior sd:",
            {name: round(expected[name]["sd"] / fitted[name]["sd"], 2) for name in fitted},
        )


if __name__ == "__main__":
    examples = {example.__name__: example for example in (neutron_stars, black_holes, bulge, forecasts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="*", default=list(examples))
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    for name in arguments.examples:
        examples[name](arguments.workers)
