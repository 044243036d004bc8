"""Time hiermc beside its peers: whole processes, one core each, medians over seeds. Run nothing else meanwhile.

Usage: python scripts/benchmark.py [CASE...] [--peers PYTHON] [--seeds 3] [--peer-seeds 1] [--python]
It prints a Markdown table, and each run's figures on standard error. Against a peer, a ratio above 1 is in hiermc's
favour. PYTHON is an interpreter that has the peers: pip install numpyro nutpie emcee gwpopulation==1.4.0 h5py astropy.
The case `evidence` needs nautilus-sampler beside hiermc. The jobs, data and two of the peers come from ../shared.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

from benchmark_cases import CASES, WITH_EMCEE
from contest import Bench, Row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"{', '.join(CASES)}. GROUP stands for every GROUP:NAME")
    parser.add_argument("--peers", default=sys.executable)
    parser.add_argument("--seeds", type=int, default=3, help="for hiermc")
    parser.add_argument("--peer-seeds", type=int, default=1, help="for each sampling peer; 0 leaves them out")
    parser.add_argument("--peer-options", type=shlex.split, default=[], help="for black_holes, as ='--draws 20'")
    parser.add_argument("--without", action="append", default=[], choices=WITH_EMCEE, help="leave out a peer")
    parser.add_argument("--python", action="store_true", help="add a row for each job through hiermc.run")
    parser.add_argument("--max-seconds", type=float, default=3600, help="for each run of hiermc")
    parser.add_argument("--max-sources", type=float, default=1e6, help="for scaling")
    options = vars(parser.parse_args())
    chosen = []
    for asked in options.pop("cases") or CASES:
        chosen += [name for name in CASES if asked in (name, name.split(":")[0])] or parser.error(f"no case {asked}")

    print("| Case | hiermc | Strongest peer, or baseline | Ratio |\n|---|---|---|---|", flush=True)
    failed = False
    for name in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                for row in CASES[name](Bench(Path(scratch), **options)):
                    print(row, flush=True)
            except (Exception, SystemExit) as error:
                print(Row(name, f"FAILED: {type(error).__name__}: {error}"), flush=True)
                failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
