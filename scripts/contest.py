"""How the benchmark runs each side, checks that they agree, and makes rows of its table."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

from timing import ROOT, SHARED, Timed, timed

from hiermc.cli import NOT_CONVERGED

HIERMC = sys.executable, "-m", "hiermc"
QUIETLY = "--json", "--quiet"
FROM_PYTHON = """
import json, sys
import hiermc
print(json.dumps(hiermc.run(sys.argv[1], output=sys.argv[2], set=sys.argv[3:], overwrite=True).summary()))
"""
AGREEMENT = 0.3
"""Means must agree within this many sds before their times are compared."""


class Row(NamedTuple):
    case: str
    ours: str
    theirs: str = ""
    ratio: float | None = None

    def __str__(self) -> str:
        return f"| {self.case} | {self.ours} | {self.theirs} | {'' if self.ratio is None else f'{self.ratio:.3g}'} |"


Rows = Iterator[Row]
Side = dict[str, list[Timed]]
"""Runs, by their program or title."""


def seconds(runs: list[Timed]) -> float:
    return median(run.seconds for run in runs)


def rate(runs: list[Timed]) -> float:
    return median(run.rate for run in runs)


def converged(runs: list[Timed]) -> bool:
    return all(run.report.get("converged", True) for run in runs)


def cost(runs: list[Timed]) -> str:
    verdict = "" if converged(runs) else ", NOT CONVERGED"
    return f"{seconds(runs):.2f} s, {max(run.megabytes for run in runs):.0f} MB{verdict}"


def speed(runs: list[Timed]) -> str:
    return f"{rate(runs):.4g} ESS/s; {cost(runs)}"


def settings(*changes: str) -> list[str]:
    return [word for change in changes for word in ("--set", change)]


def logged(name: str, run: Timed) -> Timed:
    """So that a case that fails later does not lose a long run's figures."""
    print(f"  {name}: ESS {run.ess:.0f} in {cost([run])}", file=sys.stderr, flush=True)
    return run


@dataclass(frozen=True)
class Bench:
    """The command's options, and a folder for one case's files."""

    folder: Path
    peers: str
    seeds: int
    peer_seeds: int
    peer_options: list[str]
    without: list[str]
    python: bool
    max_seconds: float
    max_sources: float
    first_seed: int = 0

    @property
    def chain(self) -> Path:
        return self.folder / "chain.h5"

    @property
    def seeds_of_peers(self) -> range:
        return range(self.first_seed, self.peer_seeds)

    def run(self, job: Path, *changes: str, seed: int = 0, cores: int = 1, python: bool = False) -> Timed:
        changes = f"sampler.seed={seed}", f"sampler.max_seconds={self.max_seconds}", *changes
        if python:
            command = sys.executable, "-c", FROM_PYTHON, job, self.chain, *changes
        else:
            command = *HIERMC, "run", job, *settings(*changes), "--output", self.chain, "--overwrite", *QUIETLY
        return logged(f"hiermc on {job.stem}", timed(*command, cores=cores, allowed=NOT_CONVERGED))

    def runs(self, job: Path, *changes: str, **how: int) -> list[Timed]:
        return [self.run(job, *changes, seed=seed, **how) for seed in range(self.first_seed, self.seeds)]

    def in_turns(self, *sides: Callable[["Bench"], Side]) -> list[Side]:
        """Each side's runs, taken seed by seed, so that a slow spell of the machine falls on all alike."""
        results: list[Side] = [{} for _ in sides]
        for seed in range(self.seeds):
            turn = replace(self, first_seed=seed, seeds=seed + 1, peer_seeds=min(self.peer_seeds, seed + 1))
            for side, result in zip(sides, results, strict=True):
                for name, runs in side(turn).items():
                    result.setdefault(name, []).extend(runs)
        return results

    def interfaces(self, title: str, job: Path, *changes: str) -> Side:
        """The runs through the command and, if asked for, through `hiermc.run`, by the titles of their rows."""
        titles = {title: False} | ({f"{title}, from Python": True} if self.python else {})
        return {each: self.runs(job, *changes, python=python) for each, python in titles.items()}

    def simulated(self, job: Path, *changes: str) -> Path:
        """In a process of its own, since a child's peak memory starts from its parent's."""
        file = self.folder / "simulated.csv"
        timed(*HIERMC, "simulate", job, "--output", file, "--overwrite", "--json", *settings(*changes))
        return file

    def peer(self, name: str, *arguments: object) -> list[Timed]:
        """Runs of a script that takes `--seed`."""
        command = "env", f"PYTHONPATH={SHARED / 'peers'}", self.peers, "-B", *arguments, "--seed"
        seeds = () if name in self.without else self.seeds_of_peers
        return [logged(name, timed(*command, seed)) for seed in seeds]

    def sampled(self, samplers: tuple[str, ...], model: str, catalogue: Path) -> Side:
        return {name: self.peer(name, ROOT / "scripts/peers/sample.py", name, model, catalogue) for name in samplers}


def compared(ours: Side, peers: Side, agreement: float = AGREEMENT) -> Rows:
    """A row for each title in `ours`, against the fastest peer. The other peers' rates follow in brackets."""
    ranked = sorted((name for name in peers if peers[name]), key=lambda name: -rate(peers[name]))
    theirs = "".join(f"{name}: {speed(peers[name])}" for name in ranked[:1])
    theirs += "".join(f" ({name} {rate(peers[name]):.4g})" for name in ranked[1:])
    for title, runs in ours.items():
        if not (ranked and converged(runs)):
            yield Row(title, speed(runs), theirs)
            continue
        for name in ranked:
            if (gap := max(a.distance(b) for a in runs for b in peers[name])) > agreement:
                raise ValueError(f"hiermc's and {name}'s means differ by {gap:.2f} sd")
        yield Row(title, speed(runs), theirs, rate(runs) / rate(peers[ranked[0]]))
