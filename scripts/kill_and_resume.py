"""Kill a run and a study with SIGKILL at random moments, and check that resuming loses nothing and leaves nothing."""

import argparse
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

import hiermc

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
JOBS = {
    # Large enough for workers to start at once, and saving so often that many kills fall in a checkpoint.
    "run": ("distances.yaml", "sources.simulate.n=4000", "sampler.ess=6000", "sampler.checkpoint_seconds=1e-9"),
    "study": (
        "distances_study.yaml",
        "study={realisations: 3, vary: {sources.simulate.n: [10, 20]}}",
        "sampler.ess=50",
    ),
}
GRACE = 30
"""Seconds that an orphan has to notice. It looks five times a second, but only once its imports are done."""


def command(kind: str, output: Path, workers: int) -> list[str]:
    job, *overrides = JOBS[kind]
    options = [f"--output={output}", "--resume", f"--workers={workers}", "--quiet"]
    return [sys.executable, "-m", "hiermc", kind, str(CONFIGS / job), *options, *(f"--set={x}" for x in overrides)]


def answer(output: Path) -> Any:
    """Everything that must not depend on the kills."""
    result = hiermc.load(output)
    if isinstance(result, hiermc.Study):
        return [row | {"seconds": 0} for rows in result.by_cell for row in rows]
    arrays = result.record.draws, result.sources().as_array(), *result.record.sources.draws.values()
    return [array.tobytes() for array in arrays]


def family(leader: int) -> list[psutil.Process]:
    members = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getpgid(process.pid) == leader and process.status() != psutil.STATUS_ZOMBIE:
                members.append(process)
    return members


def work_done(leader: int) -> float:
    """CPU seconds. By the clock, every kill on a busy machine would fall in the imports."""
    with suppress(psutil.Error):
        return sum(sum(member.cpu_times()[:2]) for member in family(leader))
    return 0


def attempt(arguments: list[str], seconds: float, counts: Counter[str]) -> bool:
    """Run a command, and kill its main process alone after `seconds`. Returns whether it reached its end first."""
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=errors, start_new_session=True)
        while process.poll() is None and (left := seconds - work_done(process.pid)) > 0:
            time.sleep(min(0.02 + left / 3, 0.5))
        with suppress(psutil.Error):
            counts["with workers"] += any("popen_loky" in " ".join(one.cmdline()) for one in family(process.pid))
        process.kill()
        status, deadline = process.wait(), time.monotonic() + GRACE
        while (orphans := family(process.pid)) and time.monotonic() < deadline:
            time.sleep(0.05)
        for orphan in orphans:
            orphan.kill()
        errors.seek(0)
        if (printed := errors.read()) or orphans or status > 0:
            sys.exit(f"Status {status}, {len(orphans)} processes left, and this on standard error:\n{printed}")
    counts["kills"] += status < 0
    return status == 0


def check(kind: str, kills: int, longest: float, chance: random.Random, scratch: Path) -> Counter[str]:
    """Resume until the job ends, compare it with one that was left alone, and begin again."""
    counts: Counter[str] = Counter()
    attempt(command(kind, scratch / "whole", 1), math.inf, counts)
    expected, output = answer(scratch / "whole"), scratch / "killed" / "output"
    while counts["kills"] < kills or output.exists():
        seconds = chance.uniform(0, longest) if counts["kills"] < kills else math.inf
        ended = attempt(command(kind, output, chance.choice([1, 2])), seconds, counts)
        leftovers = len(list(output.parent.rglob("*.tmp")))
        counts["most temporary files"] = max(counts["most temporary files"], leftovers)
        if ended:
            if leftovers or answer(output) != expected:
                sys.exit(f"{kind}: {f'{leftovers} temporary files are left' if leftovers else 'the result differs'}.")
            counts["identical results"] += 1
            shutil.rmtree(output.parent)
        elif output.is_file() or (output / "journal.jsonl").exists():
            answer(output)  # what a kill leaves must open
            counts["with a checkpoint"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(JOBS))
    parser.add_argument("--kills", type=int, default=100, help="of each kind of job")
    parser.add_argument("--longest", type=float, default=4, help="the most CPU seconds from a start to its kill")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for kind in [options.only] if options.only else JOBS:
        with tempfile.TemporaryDirectory() as scratch:
            counts = check(kind, options.kills, options.longest, random.Random(options.seed), Path(scratch))
        print(f"{kind}: " + ", ".join(f"{name} {count}" for name, count in counts.items()), flush=True)


if __name__ == "__main__":
    main()
