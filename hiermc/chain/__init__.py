"""Chain files, and the results that they hold. Importing this needs only NumPy, and reading one h5py."""

from hiermc.chain.record import Curve, Record, SourcePosteriors
from hiermc.chain.result import Result, load
from hiermc.chain.storage import read, read_summary, write

__all__ = ["Curve", "Record", "Result", "SourcePosteriors", "load", "read", "read_summary", "write"]
