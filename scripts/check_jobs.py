"""Run the shared jobs unchanged and compare them with expected.json: means within 0.2 sd, sds within 20%.

Usage: python scripts/check_jobs.py [JOB...] [--seeds N] [--shared FOLDER]
The jobs and their public data are not part of the project; each data folder's SOURCE.md names its origin.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import hiermc

JOBS = (
    "toy1 toy2 toy2_noise eight_schools pleiades_depth pleiades field_stars sculptor galaxy stacked_samples black_holes"
)
MEAN_TOLERANCE, SD_TOLERANCE = 0.2, 0.2


def check(job: Path, expected: dict[str, list[float]], seed: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        summary = hiermc.run(job, output=Path(folder, "chain.h5"), seed=seed).summary()
    found = summary["parameters"]
    mean_error = max(abs(found[name]["mean"] - mean) / sd for name, (mean, sd) in expected.items())
    sd_error = max(abs(found[name]["sd"] / sd - 1) for name, (_, sd) in expected.items())
    passed = summary["converged"] and mean_error <= MEAN_TOLERANCE and sd_error <= SD_TOLERANCE
    print(
        f"{job.stem:16} seed {seed}  {'ok  ' if passed else 'FAIL'}  worst mean {mean_error:.2f} sd, "
        f"worst sd {sd_error:4.0%}, ESS {min(each['ess'] for each in found.values()):.0f}, {summary['seconds']:.1f} s",
        flush=True,
    )
    return bool(passed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS.split())
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    arguments = parser.parse_args()
    folder = arguments.shared / "jobs"
    expected = json.loads((folder / "expected.json").read_text())
    results = [
        check(folder / f"{name}.yaml", expected[name]["parameters"], seed)
        for name in arguments.jobs
        for seed in range(arguments.seeds)
    ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
