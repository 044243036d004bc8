"""Time hiermc beside its peers: whole processes, one core each, medians over seeds. Run nothing else meanwhile.

Usage: python scripts/benchmark.py [CASE...] [--peers PYTHON] [--seeds 3] [--peer-seeds 1]
PYTHON is an interpreter that has the peers: pip install numpyro gwpopulation==1.4.0 h5py. The case `evidence`
needs nautilus-sampler beside hiermc.
The jobs, data and peers come from ../shared.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np
from compare_speed import time_grid
from timing import ROOT, SHARED, Timed, timed, timed_run

from hiermc.cli import NOT_CONVERGED

JOBS = SHARED / "jobs"
GALAXY = SHARED / "data/lisa/galaxy5000.csv"
OTHER_GALAXY = "truth={A: 0.35, Rb: 0.7, Rd: 3.0, Zd: 0.28, M0: 0.23, rise: 10, fall: 4.2}"
AGREEMENT = 0.3
"""Means must agree within this many sds before their times are compared."""
NEAR = 0.5
"""The same where the peer fixes a hyper-parameter, and so has a slightly different posterior."""


@dataclass(frozen=True)
class Bench:
    peers: str
    seeds: range
    peer_seeds: range
    """For gwpopulation, of which each run takes minutes."""
    peer_options: list[str]
    max_seconds: float
    folder: Path


def compare(title: str, ours: list[Timed], theirs: list[Timed], agreement: float = AGREEMENT) -> None:
    if (gap := max(a.distance(b) for a in ours for b in theirs)) > agreement:
        raise SystemExit(f"{title}: the answers differ by {gap:.2f} sd")
    for name, runs in (("hiermc", ours), ("peer", theirs)):
        figures = ", ".join(f"{run.ess:.0f} in {run.seconds:.1f} s" for run in runs)
        print(f"{title}, {name}: ESS {figures}; {max(run.megabytes for run in runs):.0f} MB")
    rates = [median(run.rate for run in runs) for runs in (ours, theirs)]
    print(f"{title}: {rates[0]:.1f} against {rates[1]:.2f} ESS/s, {rates[0] / rates[1]:.1f}x; gap {gap:.2f} sd")


def against_nuts(title: str, catalogue: Path, bench: Bench) -> None:
    peers, seeds, folder = bench.peers, bench.seeds, bench.folder
    ours = [timed_run(JOBS / "galaxy.yaml", folder, "--seed", s, "--set", f"sources.file={catalogue}") for s in seeds]
    compare(title, ours, [timed(peers, SHARED / "peers/nuts_galaxy.py", catalogue, "--seed", seed) for seed in seeds])


def galaxy(bench: Bench) -> None:
    against_nuts("galaxy", GALAXY, bench)


def other_galaxy(bench: Bench) -> None:
    changes = "sources.file=null", f"sources.simulate={{n: 3000, seed: 7, like: {GALAXY}}}", OTHER_GALAXY
    options = [word for change in changes for word in ("--set", change)]
    simulate = sys.executable, "-m", "hiermc", "simulate", JOBS / "galaxy.yaml", "--output", bench.folder / "other.csv"
    subprocess.run([*simulate, *options], check=True, capture_output=True)
    against_nuts("other galaxy", bench.folder / "other.csv", bench)


def toys(bench: Bench) -> None:
    peers, seeds, folder = bench.peers, bench.seeds, bench.folder
    for job in ("toy1", "toy2", "toy2_noise"):
        ours = median(timed_run(JOBS / f"{job}.yaml", folder, "--seed", seed).seconds for seed in seeds)
        peer = peers, ROOT / "scripts/numpyro_toys.py", job, SHARED / f"data/toy/{job[:4]}.csv"
        print(f"{job}: done in {ours:.1f} s; NumPyro starts in {median(timed(*peer).seconds for _ in seeds):.1f} s")


def line(bench: Bench) -> None:
    peers, seeds, folder = bench.peers, bench.seeds, bench.folder
    rng, file = np.random.default_rng(1), folder / "line.csv"
    options = "--set", f"sources={{file: {file}, measured: {{x: {{}}, y: {{}}}}}}", "--set", "derived=null"
    for count in (100, 10_000):
        x, (x_error, y_error) = rng.standard_normal(count), rng.uniform(0.1, 0.3, (2, count))
        columns = rng.normal(x, x_error), x_error, rng.normal(1 + 1.5 * x, np.hypot(0.5, y_error)), y_error
        np.savetxt(file, np.transpose(columns), delimiter=",", header="x,x_error,y,y_error", comments="")
        ours = [timed_run(ROOT / "configs/line.yaml", folder, "--seed", seed, *options) for seed in seeds]
        theirs = [timed(peers, ROOT / "scripts/numpyro_line.py", file, seed) for seed in seeds]
        compare(f"line of {count:,} points", ours, theirs)


def lisa(bench: Bench) -> None:
    job, fisher = JOBS / "lisa.yaml", ("--set", "sources.fisher={distance: inverse}")
    timed_run(job, bench.folder, "--set", "sources.simulate.n=20", "--set", "sampler.ess=50")  # fills numba's cache
    full, quick = ([timed_run(job, bench.folder, "--seed", s, *more) for s in bench.seeds] for more in ((), fisher))
    seconds = [median(run.seconds for run in runs) for runs in (full, quick)]
    memory = max(run.megabytes for run in full)
    print(f"lisa: {seconds[0]:.1f} s, {memory:.0f} MB; Fisher {seconds[1]:.1f} s; {seconds[0] / seconds[1]:.1f}x")


def study(bench: Bench) -> None:
    command = sys.executable, "-m", "hiermc", "study", JOBS / "toy2_study.yaml", "--overwrite", "--json", "--quiet"
    one, two = (timed(*command, "--output", bench.folder, cores=cores).seconds for cores in (1, 2))
    print(f"study: {one:.1f} s on one core, {two:.1f} s on two; {one / two:.2f}x")


def gwpopulation(bench: Bench, seed: int) -> Timed:
    """Its best case: with mmax free, its NUTS does not converge."""
    script = bench.peers, SHARED / "peers/gwpopulation_baseline.py", SHARED / "data/gw"
    run = timed(*script, "--skip-points", "--fix-mmax", 87, "--draws", 1500, "--seed", seed, *bench.peer_options)
    figures = {name: each | {"ess": each["ess_bulk"]} for name, each in run.report["posterior"].items()}
    return replace(run, report={"parameters": figures})


def black_holes(bench: Bench) -> None:
    ours = [timed_run(JOBS / "black_holes.yaml", bench.folder, "--seed", seed) for seed in bench.seeds]
    compare("black holes", ours, [gwpopulation(bench, 1 + seed) for seed in bench.peer_seeds], NEAR)


def coming_catalogue(bench: Bench) -> None:
    # In a process of its own, since a child's peak memory starts from its parent's.
    subprocess.run([sys.executable, ROOT / "scripts/coming_catalogue.py", bench.folder], check=True)
    for seed in bench.seeds:
        options = "--seed", seed, "--set", f"sampler.max_seconds={bench.max_seconds}"
        run = timed_run(bench.folder / "coming.yaml", bench.folder, *options, allowed=NOT_CONVERGED)
        pull = max(abs(each["pull"] or 0) for each in run.report["parameters"].values())
        verdict = "converged" if run.report["converged"] else f"NOT CONVERGED: {' '.join(run.report['problems'])}"
        figures = f"ESS {run.ess:.0f} in {run.seconds:.1f} s; {run.megabytes:.0f} MB; largest pull {pull:.1f}"
        print(f"coming catalogue: {figures}; {verdict}", flush=True)


def model_grid(bench: Bench) -> None:
    time_grid(bench.folder)


def evidence(bench: Bench) -> None:
    for job in (JOBS / f"{name}.yaml" for name in ("toy2_noise", "sculptor", "black_holes")):
        ours = timed(sys.executable, "-m", "hiermc", "select", job, "--error", 0.1, "--json", "--quiet")
        theirs, row = timed(sys.executable, ROOT / "scripts/nested.py", job), ours.report["models"][job.stem]
        figures = [f"{each['ln_evidence']:.2f} ± {each['error']:.2f}" for each in (row, theirs.report)]
        times = f"{figures[0]} in {ours.seconds:.1f} s; nautilus {figures[1]} in {theirs.seconds:.1f} s"
        print(f"{job.stem}: {times}; {theirs.seconds / ours.seconds:.1f}x", flush=True)


_CASES = toys, line, galaxy, other_galaxy, lisa, study, black_holes, coming_catalogue, evidence, model_grid
CASES: dict[str, Callable[[Bench], None]] = {case.__name__: case for case in _CASES}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--peers", default=sys.executable)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer-seeds", type=int, default=1, help="for black_holes")
    parser.add_argument("--peer-options", type=shlex.split, default=[], help="for black_holes, as ='--draws 20'")
    parser.add_argument("--max-seconds", type=float, default=3600, help="for coming_catalogue")
    arguments = parser.parse_args()
    seeds = range(arguments.seeds), range(arguments.peer_seeds)
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as scratch:
            CASES[case](Bench(arguments.peers, *seeds, arguments.peer_options, arguments.max_seconds, Path(scratch)))
        sys.stdout.flush()
