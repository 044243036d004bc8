"""Time hiermc beside its peers: whole processes, one core each, medians over seeds. Run nothing else meanwhile.

Usage: python scripts/benchmark.py [CASE...] [--peers PYTHON] [--seeds 3]
PYTHON is an interpreter that has the peers: pip install numpyro. The jobs, data and peers come from ../shared.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from compare_speed import time_grid
from timing import ROOT, SHARED, Timed, timed, timed_run

JOBS = SHARED / "jobs"
GALAXY = SHARED / "data/lisa/galaxy5000.csv"
OTHER_GALAXY = "truth={A: 0.35, Rb: 0.7, Rd: 3.0, Zd: 0.28, M0: 0.23, rise: 10, fall: 4.2}"
AGREEMENT = 0.3
"""Means must agree within this many sds before their times are compared."""


def compare(title: str, ours: list[Timed], theirs: list[Timed]) -> None:
    if (gap := max(a.distance(b) for a, b in zip(ours, theirs, strict=True))) > AGREEMENT:
        raise SystemExit(f"{title}: the answers differ by {gap:.2f} sd")
    for name, runs in (("hiermc", ours), ("peer", theirs)):
        figures = ", ".join(f"{run.ess:.0f} in {run.seconds:.1f} s" for run in runs)
        print(f"{title}, {name}: ESS {figures}; {max(run.megabytes for run in runs):.0f} MB")
    rates = [median(run.rate for run in runs) for runs in (ours, theirs)]
    print(f"{title}: {rates[0]:.1f} against {rates[1]:.2f} ESS/s, {rates[0] / rates[1]:.1f}x; gap {gap:.2f} sd")


def against_nuts(title: str, catalogue: Path, peers: str, seeds: range, folder: Path) -> None:
    ours = [timed_run(JOBS / "galaxy.yaml", folder, "--seed", s, "--set", f"sources.file={catalogue}") for s in seeds]
    compare(title, ours, [timed(peers, SHARED / "peers/nuts_galaxy.py", catalogue, "--seed", seed) for seed in seeds])


def galaxy(peers: str, seeds: range, folder: Path) -> None:
    against_nuts("galaxy", GALAXY, peers, seeds, folder)


def other_galaxy(peers: str, seeds: range, folder: Path) -> None:
    changes = "sources.file=null", f"sources.simulate={{n: 3000, seed: 7, like: {GALAXY}}}", OTHER_GALAXY
    options = [word for change in changes for word in ("--set", change)]
    simulate = sys.executable, "-m", "hiermc", "simulate", JOBS / "galaxy.yaml", "--output", folder / "other.csv"
    subprocess.run([*simulate, *options], check=True, capture_output=True)
    against_nuts("other galaxy", folder / "other.csv", peers, seeds, folder)


def toys(peers: str, seeds: range, folder: Path) -> None:
    for job in ("toy1", "toy2", "toy2_noise"):
        ours = median(timed_run(JOBS / f"{job}.yaml", folder, "--seed", seed).seconds for seed in seeds)
        peer = peers, ROOT / "scripts/numpyro_toys.py", job, SHARED / f"data/toy/{job[:4]}.csv"
        print(f"{job}: done in {ours:.1f} s; NumPyro starts in {median(timed(*peer).seconds for _ in seeds):.1f} s")


def model_grid(peers: str, seeds: range, folder: Path) -> None:
    time_grid(folder)


CASES: dict[str, Callable[[str, range, Path], None]] = {
    case.__name__: case for case in (toys, galaxy, other_galaxy, model_grid)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--peers", default=sys.executable)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as scratch:
            CASES[case](arguments.peers, range(arguments.seeds), Path(scratch))
        sys.stdout.flush()
