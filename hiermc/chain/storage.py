"""Records to and from HDF5. docs/chain-files.md describes the format."""

from __future__ import annotations

import io
import json
import os
import platform
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hiermc.arrays import Array
from hiermc.chain import layouts, tree
from hiermc.chain.record import Curve, Record, SourcePosteriors
from hiermc.errors import InputError
from hiermc.files import replacing
from hiermc.loading import StandIn, import_lightly
from hiermc.measurement import Measurement

if TYPE_CHECKING:
    import h5py
else:
    h5py = StandIn("h5py")  # much is done with results that never meet a file

FORMAT = 1
FORMAT_KEY = "hiermc_format"
PACKAGES = ("h5py", "hiermc", "numpy", "scipy", "emcee")
"""Those on which the file and the draws depend."""
SOURCE_PARTS = ("mean", "sd", "draws", "membership")
LARGEST_CHUNK = 2**18
"""Bytes. HDF5 copies each chunk twice, and small copies reuse their memory."""


def write(record: Record, path: str | Path) -> None:
    """Put the record at `path`. Whatever is there stays whole until its successor is."""
    with writing_hdf5(Path(path)) as file:
        file.attrs[FORMAT_KEY] = FORMAT
        _write_emcee(file.create_group("mcmc"), record)
        _write_arviz(file.create_group("posterior", track_order=True), record)
        _write_own(file.create_group("hiermc"), record)


@contextmanager
def writing_hdf5(path: Path, **options: Any) -> Iterator[h5py.File]:
    """Built in memory and written by Python, since HDF5 reports a full disk badly, and only when it closes the file."""
    image = io.BytesIO()
    with h5py.File(image, "w", **options) as file:
        yield file
    image.seek(0)
    with replacing(path) as temporary, temporary.open("wb") as stream:
        shutil.copyfileobj(image, stream)  # one large write waits for large pages, which took eight times as long


def read(path: str | Path) -> Record:
    """The whole record. The file is closed again, and never locked."""
    with _opened(path) as file:
        own, mcmc = file["hiermc"], file["mcmc"]
        run = json.loads(_text(own["run"]))
        ensembles, sources = run["ensembles"], own["sources"]
        return Record(
            names=tuple(run["names"]),
            draws=layouts.from_emcee(mcmc["chain"][()], ensembles),
            log_prob=layouts.from_emcee(mcmc["log_prob"][()], ensembles),
            accepted=mcmc["accepted"][()].reshape(ensembles, -1),
            summary=json.loads(_text(own["summary"])),
            job=_text(own["job"]),
            seed=run["seed"],
            fingerprint=run["fingerprint"],
            sources=SourcePosteriors(
                **{part: _read_arrays(sources[part]) for part in SOURCE_PARTS},
                turnover=sources["turnover"][()],
            ),
            measurements={name: _read_measurement(group) for name, group in _members(own["measurements"]).items()},
            curves={name: _read_curve(group) for name, group in _members(own["curves"]).items()},
            state=tree.unpack(json.loads(_text(own["state/outline"])), own["state/bytes"][()]),
            facts=json.loads(_text(own["facts"])),
            predicted=_read_arrays(own["predicted"]),
            per_draw={name: layouts.from_emcee(x[()], ensembles) for name, x in own.get("per_draw", {}).items()},
            rate=_read_curve(own["rate"]) if "rate" in own else None,
            redshift=run.get("redshift", ""),
            source_names=tuple(json.loads(_text(sources["names"]))) if "names" in sources else (),
            models=tuple(run.get("models", ())),
        )


def read_summary(path: str | Path) -> dict[str, Any]:
    """The summary alone, in a time that does not depend on the file's size."""
    with _opened(path) as file:
        return json.loads(_text(file["hiermc/summary"]))


@contextmanager
def _opened(path: str | Path) -> Iterator[h5py.File]:
    """The file, with every way in which reading it can fail turned into an InputError."""
    where = str(path)
    try:
        if os.path.isdir(path):
            raise InputError("this is a folder, not a chain file.", where=where)
        if not os.path.exists(path):
            raise InputError("there is no such chain file.", where=where)
        if not os.access(path, os.R_OK):
            raise InputError("you have no permission to read this file.", where=where)
        if not h5py.is_hdf5(path):
            raise InputError("this is not a chain file, which `hiermc run` writes as HDF5.", where=where)
        with _shared(path) as file:
            if FORMAT_KEY not in file.attrs:
                raise InputError("this HDF5 file is not a chain file that hiermc wrote.", where=where)
            if (found := file.attrs[FORMAT_KEY]) > FORMAT:
                raise InputError(f"its format is {found}, and this hiermc reads {FORMAT}. Upgrade hiermc.", where=where)
            yield file
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"this chain file is damaged or incomplete ({error}).", where=where) from error


@contextmanager
def _shared(path: str | Path) -> Iterator[h5py.File]:
    """Opened through Python: by name, HDF5 refuses a file that ArviZ holds open with another locking setting."""
    with open(path, "rb") as stream, h5py.File(stream, "r", locking=False) as file:
        yield file


def _write_emcee(group: h5py.Group, record: Record) -> None:
    chain = layouts.to_emcee(record.draws)
    steps, walkers, names = chain.shape
    group.attrs.update(nwalkers=walkers, ndim=names, has_blobs=False, iteration=steps)
    _put(group, "chain", chain)
    _put(group, "log_prob", layouts.to_emcee(record.log_prob))
    _put(group, "accepted", record.accepted.ravel())


def _write_arviz(group: h5py.Group, record: Record) -> None:
    ensembles, walkers, steps, _ = record.draws.shape
    scales = []
    for dimension, size in zip(layouts.DIMENSIONS, (ensembles, walkers * steps), strict=True):
        scales.append(group.create_dataset(dimension, data=np.arange(size)))
        scales[-1].make_scale(dimension)
    for label, draws in layouts.posterior(record).items():
        for axis, scale in zip(group.create_dataset(label, data=draws).dims, scales, strict=True):
            axis.attach_scale(scale)


def _write_own(group: h5py.Group, record: Record) -> None:
    # ArviZ loads the datasets of every top-level group, so the large ones lie a level deeper.
    run = {
        "names": record.names,
        "ensembles": len(record.draws),
        "seed": int(record.seed),
        "fingerprint": record.fingerprint,
        "versions": versions(),
        "models": record.models,
        "redshift": record.redshift,
    }
    _put_text(group, "run", json.dumps(run))
    _put_text(group, "summary", json.dumps(record.summary))
    _put_text(group, "job", record.job)
    _put_text(group, "facts", json.dumps(record.facts))

    sources = group.create_group("sources")
    _put(sources, "turnover", record.sources.turnover)
    if record.source_names:
        _put_text(sources, "names", json.dumps(record.source_names))
    for part in SOURCE_PARTS:
        for parent, label, array in _labelled(sources, part, getattr(record.sources, part)):
            _put(parent, label, array)
    for parent, label, measurement in _labelled(group, "measurements", record.measurements):
        _put(parent, f"{label}/value", measurement.value)
        _put(parent, f"{label}/error", measurement.error)
        if measurement.side is not None:
            _put(parent, f"{label}/side", measurement.side.astype(np.int8))
        parent[label].attrs["coordinate"] = np.bytes_(measurement.coordinate)
    for parent, label, curve in _labelled(group, "curves", record.curves):
        _put_curve(parent, label, curve)
    if record.rate:
        _put_curve(group, "rate", record.rate)
    for name, array in record.per_draw.items():
        _put(group, f"per_draw/{name}", layouts.to_emcee(array))
    for parent, label, array in _labelled(group, "predicted", record.predicted):
        _put(parent, label, array)

    outline, block = tree.pack(record.state)
    _put_text(group, "state/outline", json.dumps(outline))
    _put(group, "state/bytes", block)


def _labelled(parent: h5py.Group, key: str, items: Mapping[str, Any]) -> list[tuple[h5py.Group, str, Any]]:
    """Make a group for items that the user named, and note their true names and order on it."""
    group, labels = parent.create_group(key), layouts.labels(items)
    group.attrs["labels"] = np.bytes_(json.dumps(labels))
    return [(group, labels[name], item) for name, item in items.items()]


def _members(group: h5py.Group) -> dict[str, Any]:
    return {name: group[label] for name, label in json.loads(group.attrs["labels"]).items()}


def _read_arrays(group: h5py.Group) -> dict[str, Array]:
    return {name: dataset[()] for name, dataset in _members(group).items()}


def _read_measurement(group: h5py.Group) -> Measurement:
    side = group["side"][()] if "side" in group else None
    return Measurement(group["value"][()], group["error"][()], group.attrs["coordinate"].decode(), side)


def _read_curve(group: h5py.Group) -> Curve:
    return Curve(group["grid"][()], group["density"][()])


def _put_curve(group: h5py.Group, key: str, curve: Curve) -> None:
    _put(group, f"{key}/grid", curve.grid)
    _put(group, f"{key}/density", curve.density)


def _put(group: h5py.Group, key: str, array: Array) -> None:
    """Store an array with a checksum, so that damage is an error and not a wrong number."""
    array = np.asarray(array)
    if array.size and array.ndim:
        rows = min(len(array), max(LARGEST_CHUNK // array[:1].nbytes, 1))
        group.create_dataset(key, data=array, chunks=(rows, *array.shape[1:]), fletcher32=True)
    else:
        group.create_dataset(key, data=array)


def _put_text(group: h5py.Group, key: str, text: str) -> None:
    encoded = text.encode(errors="surrogatepass")
    _put(group, key, np.array([encoded], h5py.string_dtype("utf-8", max(len(encoded), 1))))


def _text(dataset: h5py.Dataset) -> str:
    return dataset[0].decode(errors="surrogatepass")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: import_lightly(name).__version__ for name in PACKAGES}
