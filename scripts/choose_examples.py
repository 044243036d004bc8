"""The worked examples of docs/choosing.md.

Usage: python scripts/choose_examples.py [neutron_stars] [black_holes] [bulge] [--folder FOLDER] [--workers W]
The chains are kept in the folder, by default chains/choosing, and are not sampled again.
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


def weigh(title: str, models: dict, folder: Path, workers: int | None, method: str = "evidence") -> None:
    choice = hiermc.select(models, method=method, chains=folder, workers=workers)
    choice.save(folder / method)
    print(title, choice, sep="\n", flush=True)


def neutron_stars(folder: Path, workers: int | None) -> None:
    job, models = ROOT / "configs/neutron_stars/job.yaml", {}
    for count, name in enumerate(("one", "two", "three"), 1):
        parts = [{"model": "normal", "mean": f"mu{k}", "sd": f"sigma{k}", "min": 0} for k in range(count)]
        priors = {f"mu{k}": [f"mu{k - 1}" if k else 1, 2.5] for k in range(count)}
        priors = {name: {"model": "uniform", "min": low, "max": high} for name, (low, high) in priors.items()}
        priors |= {f"sigma{k}": [0.03, 0.6] for k in range(count)}
        masses = parts[0] if count == 1 else {"model": "mixture", "weights": "w", "components": parts}
        if count > 1:
            priors["w"] = {"model": "dirichlet", "concentration": [2] * count}
        changes = {
            "sources.file": SHARED / "data/neutron_stars/masses.csv",
            "sources.likelihood": f"{job.parent}/binaries.py:log_likelihood",
            "population.0": masses | {"of": "mass"},
            "priors": priors,
        }
        models[name] = changed(job, changes)
    weigh("Neutron stars", models, folder, workers)
    weigh("The same by reversible jump", models, folder, workers, method="jump")


def black_holes(folder: Path, workers: int | None) -> None:
    job = JOBS / "black_holes.yaml"
    peak = {"sampler.max_variance": 2}  # without a peak, nearly 2% of the posterior lies beyond the default
    no_peak = peak | {"priors.lam": 0, "priors.mpp": 35, "priors.sigpp": 5}
    weigh("Black holes", {"peak": changed(job, peak), "no_peak": changed(job, no_peak)}, folder, workers)


def bulge(folder: Path, workers: int | None) -> None:
    job, size = JOBS / "lisa.yaml", {"sources.simulate.n": 100}
    for truth in (0.25, 0.0):
        data = size | {"truth.A": truth}
        models = {"bulge": changed(job, data), "no_bulge": changed(job, data | {"priors.A": 0, "priors.Rb": 0.5})}
        weigh(f"True bulge fraction {truth}", models, folder / str(truth), workers)


if __name__ == "__main__":
    examples = {example.__name__: example for example in (neutron_stars, black_holes, bulge)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="*", default=list(examples))
    parser.add_argument("--folder", type=Path, default=ROOT / "chains/choosing")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    if unknown := set(arguments.examples) - set(examples):
        parser.error(f"there is no example {unknown.pop()}")
    for name in arguments.examples:
        examples[name](arguments.folder / name, arguments.workers)
