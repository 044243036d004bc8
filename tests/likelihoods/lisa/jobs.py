"""Variants of configs/lisa.yaml."""

import numpy as np

from hiermc.catalogue import Catalogue
from hiermc.job import load_job, simulate_job
from hiermc.readers import write_catalogue
from tests.likelihoods.lisa.plain import NAMES
from tests.runner.jobs import ROOT

LISA = ROOT / "configs" / "lisa.yaml"
TEST_SOURCE = dict(zip(NAMES, (0.006, 0.25, 8, 0.3, -0.05, 0.5, 0.7, 1.1), strict=True))


def sources(**keys):
    """Overrides of the job's `sources`, with 20 of them unless `simulate` says otherwise."""
    return {"sources.simulate.n": 20} | {f"sources.{key}": value for key, value in keys.items()}


def model(**keys):
    return load_job(LISA, sources(**keys)).model


def simulated(**keys):
    return simulate_job(LISA, sources(**keys))


def binaries_file(folder, **columns):
    """`simulate` for a file of the test source, with these columns changed, and without those that are None."""
    given = {name: value for name, value in (TEST_SOURCE | columns).items() if value is not None}
    table = dict(zip(given, np.broadcast_arrays(*map(np.atleast_1d, given.values())), strict=True))
    write_catalogue(Catalogue(table), folder / "binaries.csv", overwrite=True)
    return {"file": str(folder / "binaries.csv"), "seed": 1}
