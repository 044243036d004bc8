"""Compare ln L and its variance for black_holes_spins.yaml with gwpopulation's. Exits with 1 if they differ.

Usage: python scripts/check_spins.py [--peers PYTHON]
PYTHON is an interpreter that has gwpopulation, h5py and pandas. The job and data come from ../shared.
"""

import argparse
import json
import subprocess
import sys

import numpy as np
from timing import SHARED

TOLERANCE = 0.005
FIXED = {"amax": 1, "mu_spin": 1}
MASSES, SPINS = "alpha beta mmin mmax lam mpp sigpp delta_m lamb", "alpha_chi beta_chi xi_spin sigma_spin"
POINTS = [
    dict(zip(f"{MASSES} {SPINS}".split(), values, strict=True))
    for values in (
        (3.4, 1.1, 5, 87, 0.04, 34, 3.6, 4.8, 2.9, 1.6, 4.1, 0.7, 1.2),
        (2.5, 0, 4, 95, 0.1, 30, 6, 2, 0, 1, 1, 0, 3),
        (4.2, 3, 3, 80, 0.01, 38, 2, 8, 5, 2.5, 3, 1, 0.6),
    )
]


def theirs() -> list[list[float]]:
    """Runs in the peer's interpreter, and reads the files without hiermc."""
    import h5py
    import pandas
    from gwpopulation.hyperpe import HyperparameterLikelihood, Model
    from gwpopulation.models import mass, redshift, spin
    from gwpopulation.vt import ResamplingVT

    def model() -> Model:
        spins = spin.iid_spin_magnitude_beta, spin.iid_spin_orientation_gaussian_isotropic
        return Model([mass.SinglePeakSmoothedMassDistribution(), redshift.PowerLawRedshift(z_max=1.9), *spins], False)

    table = pandas.read_csv(SHARED / "data/gw/o3_events.csv.gz")
    events = [rows.drop(columns="event") for _, rows in table.groupby("event")]
    with h5py.File(SHARED / "data/gw/vt.h5") as file:
        found = {name: file[name + "_source" * (name == "mass_1")][()].astype(float) for name in events[0]}
        found["total_generated"] = float(file["total"][0])
    selection = ResamplingVT(model(), found, len(events), enforce_convergence=False)
    likelihood = HyperparameterLikelihood(events, model(), selection_function=selection)
    return [list(map(float, likelihood.ln_likelihood_and_variance(point | FIXED))) for point in POINTS]


def compare(peers: str) -> bool:
    import hiermc

    model = hiermc.load_job(SHARED / "jobs/black_holes_spins.yaml").model
    ours = [[found.log_likelihood, found.variance] for found in map(model.evaluate, POINTS)]
    peer = json.loads(subprocess.run([peers, __file__, "--as-peer"], check=True, stdout=subprocess.PIPE).stdout)
    for (value, variance), (other, its_variance) in zip(ours, peer, strict=True):
        print(f"ln L {value:.4f} against {other:.4f}; variance {variance:.4f} against {its_variance:.4f}")
    return np.allclose(ours, peer, rtol=0, atol=TOLERANCE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable)
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.as_peer:
        print(json.dumps(theirs()))
    else:
        sys.exit(not compare(arguments.peers))
