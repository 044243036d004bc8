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

import numpy as np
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


def line(peers: str, seeds: range, folder: Path) -> None:
    rng, file = np.random.default_rng(1), folder / "line.csv"
    options = "--set", f"sources={{file: {file}, measured: {{x: {{}}, y: {{}}}}}}", "--set", "derived=null"
    for count in (100, 10_000):
        x, (x_error, y_error) = rng.standard_normal(count), rng.uniform(0.1, 0.3, (2, count))
        columns = rng.normal(x, x_error), x_error, rng.normal(1 + 1.5 * x, np.hypot(0.5, y_error)), y_error
        np.savetxt(file, np.transpose(columns), delimiter=",", header="x,x_error,y,y_error", comments="")
        ours = [timed_run(ROOT / "configs/line.yaml", folder, "--seed", seed, *options) for seed in seeds]
        theirs = [timed(peers, ROOT / "scripts/numpyro_line.py", file, seed) for seed in seeds]
        compare(f"line of {count:,} points", ours, theirs)


CASES: dict[str, Callable[[str, range, Path], None]] = {
    case.__name__: case for case in (toys, line, galaxy, other_galaxy)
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
