"""The draws as emcee and ArviZ lay them out."""

from collections.abc import Iterable

import numpy as np

from hiermc.arrays import Array
from hiermc.chain.record import Record

DIMENSIONS = ("chain", "draw")


def labels(names: Iterable[str]) -> dict[str, str]:
    """For each of the user's names, a distinct one that HDF5 and xarray accept. Most are unchanged."""
    reserved = {*DIMENSIONS, "", "."}
    chosen = {
        name: "".join(letter if letter.isprintable() and letter != "/" else "_" for letter in name) for name in names
    }
    taken = reserved | set(chosen)
    for name, label in chosen.items():
        if label != name or label in reserved:
            while label in taken:
                label += "_"
            taken.add(label)
            chosen[name] = label
    return chosen


def posterior(record: Record) -> dict[str, Array]:
    """ArviZ's (chain, draw) arrays by label: a chain is an ensemble, with its walkers end to end."""
    ensembles, walkers, steps, _ = record.draws.shape
    return {
        label: record.draws[..., index].reshape(ensembles, walkers * steps)
        for index, label in enumerate(labels(record.names).values())
    }


def to_emcee(array: Array) -> Array:
    """From (ensemble, walker, step, ...) to (step, walker of any ensemble, ...)."""
    return array.reshape(array.shape[0] * array.shape[1], *array.shape[2:]).swapaxes(0, 1)


def from_emcee(array: Array, ensembles: int) -> Array:
    """The inverse of `to_emcee`."""
    steps, walkers, *rest = array.shape
    return np.ascontiguousarray(array.swapaxes(0, 1)).reshape(ensembles, walkers // ensembles, steps, *rest)
