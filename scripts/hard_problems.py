"""Run the hard problems of the tests over many seeds, and print their errors and times.

Usage: python scripts/hard_problems.py [PATTERN...] [--seeds N] [--data-seed S] [--ess N] [--max-seconds T]
z is an error in Monte Carlo standard errors, so its rms should be near 1. A larger --ess shows a smaller bias.
"""

import argparse
import sys
import time
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

import hiermc

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.sampler.hard_problems import TABLE, problem
from tests.sampler.scoring import MEAN_LIMIT, beyond_limits, errors


def check(name: str, arguments: argparse.Namespace) -> bool:
    posed = problem(name, arguments.data_seed)
    exact, scores, seconds, faults = posed.exact(), [], [], []
    settings = {"method": posed.method, "ess": arguments.ess * posed.length, "max_seconds": arguments.max_seconds}
    for seed in range(arguments.seeds):
        began = time.process_time()
        result = hiermc.run(posed.model(), workers=1, seed=seed, **settings)
        seconds.append(time.process_time() - began)
        if not result.converged:
            faults.append(f"seed {seed} did not converge: {result.summary()['problems'][0]}")
            continue
        found = errors(posed, exact, result)
        scores += [error for error, limit in found.values() if limit >= MEAN_LIMIT]
        if wrong := beyond_limits(found):
            faults.append(f"seed {seed} is WRONG: {wrong}")
    z = np.abs(scores or [np.nan])
    times = f"{np.median(seconds):6.1f} {max(seconds):6.1f}"
    print(f"{name:28} {np.sqrt(np.mean(z**2)):6.2f} {z.max():6.2f} {times}", *faults, sep="\n    ", flush=True)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--data-seed", type=int, default=0)
    parser.add_argument("--ess", type=int, default=1000)
    parser.add_argument("--max-seconds", type=float, default=60)
    arguments = parser.parse_args()
    names = [name for name in TABLE if any(fnmatch(name, pattern) for pattern in arguments.patterns)]
    if not names:
        parser.error(f"no such problem. There are: {', '.join(TABLE)}")
    print(f"{'problem':28}  rms z  max z  CPU s  worst")
    results = [check(name, arguments) for name in names]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
