"""Fit the neutron-star masses, and compare each mean with the published one. It must lie within half an sd.

Usage: python scripts/neutron_stars.py MASSES.csv [--seed S] [--ess N] [--workers W]
The table is public and not part of the project. It is Table 1 of Alsing, Silva & Berti (2018, MNRAS 478, 1377), as
`Table1.tex` in github.com/farr/AlsingNSMassReplication, plus J0740+6620. docs/own-models.md gives its columns.
The published answer is that repository's (Farr & Chatziioannou 2020, arXiv:2005.00032).
"""

import argparse
import sys
import tempfile
from pathlib import Path

import hiermc

JOB = Path(__file__).resolve().parents[1] / "configs" / "neutron_stars" / "job.yaml"
PUBLISHED = {
    "A1": (0.643, 0.092),
    "mu1": (1.352, 0.020),
    "sigma1": (0.080, 0.017),
    "mu2": (1.880, 0.224),
    "sigma2": (0.300, 0.132),
    "mmax": (2.381, 0.363),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ess", type=int, default=1000)
    parser.add_argument("--workers", type=int)
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder:
        result = hiermc.run(JOB, set={"sources.file": options.pop("table")}, output=Path(folder, "ns.h5"), **options)
    gaps = {name: (result[name].mean() - mean) / sd for name, (mean, sd) in PUBLISHED.items()}
    for name, (mean, sd) in PUBLISHED.items():
        ours = f"{result[name].mean():.3f} ± {result[name].std():.3f}"
        print(f"{name:7} {ours}   published {mean:.3f} ± {sd:.3f}   {gaps[name]:+.2f} sd")
    last = result.sources()[-1]
    print(f"The last star, J0740+6620: {last['mass_mean']:.3f} ± {last['mass_sd']:.3f}   published 2.034 +0.100 -0.083")
    print(f"Converged: {result.converged}, in {result.summary()['seconds']:.1f} s")
    return int(not result.converged or max(map(abs, gaps.values())) > 0.5)


if __name__ == "__main__":
    sys.exit(main())
