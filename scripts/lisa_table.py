"""Print the tables of docs/lisa.md: MAP ± sd by catalogue size and likelihood, or pulls at other truths.

Usage: python scripts/lisa_table.py [--other] [--job FILE] [--workers N]
The default job is not part of the project; docs/lisa.md says what it holds. Exits with 1 if a run does not converge.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from experiment import SHARED_JOBS, print_table

import hiermc
from hiermc.chain.digits import figure_text

SIZES = 100, 1000, 5000
LIKELIHOODS = {"full": None, "1/d, fixed": {"distance": "inverse"}, "d, fixed": {"distance": "linear"}}
FIXED = {"sources.fisher_covariance": "fixed"}
OTHER_TRUTHS = {
    2: {"A": 0.4, "Rb": 0.8, "Rd": 2.0, "Zd": 0.35, "M0": 0.3, "rise": 8, "fall": 7},
    3: {"A": 0.12, "Rb": 0.3, "Rd": 3.2, "Zd": 0.12, "M0": 0.24, "rise": 18, "fall": 4},
}
"""By the seed of the catalogue and of the sampler."""


def fit(arguments: argparse.Namespace, overrides: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        result = hiermc.run(arguments.job, set=overrides, output=Path(folder, "chain.h5"), workers=arguments.workers)
    if not result.converged:
        sys.exit(f"{overrides}\n{result}")
    return result.summary()["parameters"]


def estimates(found: dict[str, Any]) -> dict[str, str]:
    return {name: f"{figure_text(each, 'map')} ± {figure_text(each, 'sd')}" for name, each in found.items()}


def by_size(arguments: argparse.Namespace) -> Iterator[dict[str, str]]:
    for size in SIZES:
        for label, fisher in LIKELIHOODS.items():
            found = fit(
                arguments, {"sources.simulate.n": size} | ({"sources.fisher": fisher} | FIXED if fisher else {})
            )
            yield {"Sources": str(size), "Likelihood": label} | estimates(found)
    yield {"Sources": "", "Likelihood": "truth"} | {name: f"{each['truth']:g}" for name, each in found.items()}


def at_other_truths(arguments: argparse.Namespace) -> Iterator[dict[str, str]]:
    for seed, truth in OTHER_TRUTHS.items():
        found = fit(arguments, {"sources.simulate": {"n": 1000, "seed": seed}, "sampler.seed": seed, "truth": truth})
        yield {"Seed": str(seed), "": "truth"} | {name: f"{truth[name]:g}" for name in found}
        yield {"Seed": "", "": "pull"} | {name: f"{each['pull']:+.1f}" for name, each in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--other", action="store_true")
    parser.add_argument("--job", type=Path, default=SHARED_JOBS / "lisa.yaml")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    print_table((at_other_truths if arguments.other else by_size)(arguments))


if __name__ == "__main__":
    main()
