"""Compare ln Z of the shared jobs with expected.json, which it must meet to 0.1, and its error with its scatter.

Usage: python scripts/check_evidences.py [JOB...] [--seeds N] [--error E] [--workers W]
"""

import argparse
import json
import sys

import numpy as np
from timing import SHARED

import hiermc

TOLERANCE = 0.1


def main() -> int:
    listed = json.loads((SHARED / "jobs/expected.json").read_text())
    expected = {name: each["ln_evidence"] for name, each in listed.items() if "ln_evidence" in each}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(expected))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--error", type=float)
    parser.add_argument("--workers", type=int)
    given, worst = parser.parse_args(), 0.0
    if unknown := set(given.jobs) - set(expected):
        parser.error(f"no evidence is known for {unknown.pop()}")
    for name in given.jobs:
        job, options = SHARED / f"jobs/{name}.yaml", {"error": given.error, "workers": given.workers}
        rows = [hiermc.select([job], seed=seed, **options).summary()["models"][name] for seed in range(given.seeds)]
        misses, errors = np.array([(row["ln_evidence"] - expected[name], row["error"]) for row in rows]).T
        scatter = f", scatter {misses.std(ddof=1):.3f}" if given.seeds > 1 else ""
        print(
            f"{name:16} {expected[name]:10.2f}  mean miss {misses.mean():+.3f}, worst {abs(misses).max():.3f}, "
            f"quoted error {np.sqrt(np.mean(errors**2)):.3f}{scatter}",
            flush=True,
        )
        worst = max(worst, abs(misses).max())
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
