"""TDI data in HDF5. docs/lisa-data.md describes the layout."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from hiermc.arrays import Array
from hiermc.errors import InputError
from hiermc.files import user_path
from hiermc.lisa.mission import CHANNELS
from hiermc.lisa.spectrum import GENERATIONS, Spectrum
from hiermc.readers import limits
from hiermc.readers.formats import check_is_file

GRID_TOLERANCE = 1e-3
"""How far a frequency may be from its bin, in bins."""
_BLOCK = 1 << 20


def read_tdi(path: str | os.PathLike[str]) -> Spectrum:
    """The TDI data in an HDF5 file, for `Lisa(data=...)`. Only the band that the sources need is ever loaded."""
    path = user_path(path)
    with _opened(path) as file:
        frequency = _dataset(file, "frequency", "f", path)
        duration, bins = _grid(frequency, path)
        channels = tuple(name for name in CHANNELS if name in file)
        if not channels:
            raise InputError(f"{path} has no dataset for a channel: {', '.join(CHANNELS)}. It holds {_names(file)}.")
        for name in channels:
            if (count := len(_dataset(file, name, "c", path))) != len(bins):
                raise InputError(f"{path} has {len(bins)} frequencies, but {count} values of {name}.")
        meaning = "1 or 2 for TDI of that generation in fractional frequency, or 0 for strain"
        generation = _choice(
            file.attrs.get("generation"), GENERATIONS, f"{path} needs the attribute generation", meaning
        )
        noiseless = _choice(file.attrs.get("noiseless", 0), (0, 1), f"{path} has a bad attribute noiseless", "0 or 1")
    return Spectrum(str(path), duration, bins, channels, generation, bool(noiseless), partial(_band, path, bins.start))


def _band(path: Path, first: int, channels: Sequence[str], bins: range) -> Array:
    limits.check_bytes(16 * len(channels) * len(bins), f"The band that the sources span in {path}")
    values, rows = np.empty((len(channels), len(bins)), complex), slice(bins.start - first, bins.stop - first)
    with _opened(path) as file:
        for name, channel in zip(channels, values, strict=True):
            channel[:] = _dataset(file, name, "c", path)[rows]
            if not (finite := np.isfinite(channel)).all():
                row = rows.start + int(finite.argmin())
                raise InputError(f"{path}: {name}[{row}], at {file['frequency'][row]:.6g} Hz, is not a finite number.")
    return values


def _grid(frequency: h5py.Dataset, path: Path) -> tuple[float, range]:
    """The duration, and each frequency's multiple of 1/duration."""
    limits.check_bytes(frequency.nbytes, f"The frequency dataset of {path}")
    count = len(frequency)
    low, high = (float(frequency[0]), float(frequency[-1])) if count else (0, 0)
    if not 0 <= low < high < np.inf:
        raise InputError(f"{path}: frequency must rise from 0 Hz or above, as numpy.fft.rfftfreq does.")
    first = round(low / (high - low) * (count - 1))
    duration = (first + count - 1) / high
    for start in range(0, count, _BLOCK):
        found = frequency[start : start + _BLOCK].astype(float) * duration
        if not (np.abs(found - (first + start) - np.arange(len(found))) < GRID_TOLERANCE).all():
            raise InputError(f"{path}: frequency must be consecutive multiples of 1/duration, in double precision.")
    return duration, range(first, first + count)


def _dataset(file: h5py.File, name: str, kind: str, path: Path) -> h5py.Dataset:
    if (link := file.get(name, getlink=True)) is None:
        raise InputError(f"{path} has no dataset '{name}'. It holds {_names(file)}.")
    found = file[name] if isinstance(link, h5py.HardLink) else None
    if found is None or (isinstance(found, h5py.Dataset) and (found.external or found.is_virtual)):
        raise InputError(f"{path}: {name} links to data held elsewhere, which are never read. Save it with its data.")
    if not isinstance(found, h5py.Dataset) or found.ndim != 1 or found.dtype.kind != kind:
        numbers = "complex" if kind == "c" else "floating-point"
        raise InputError(f"{path}: {name} must be a one-dimensional dataset of {numbers} numbers, one for each bin.")
    return found


def _choice(given: object, choices: tuple[int, ...], fault: str, meaning: str) -> int:
    value = np.asarray(given)
    if value.size != 1 or value.dtype.kind not in "biuf" or value.item() not in choices:
        raise InputError(f"{fault}: it must be {meaning}.")
    return int(value.item())


def _names(file: h5py.File) -> str:
    return ", ".join(list(file)[:12]) or "nothing"


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        check_is_file(path, "an HDF5 file")
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            yield file
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        raise InputError(f"Cannot read {path} as HDF5: {getattr(error, 'strerror', None) or error}.") from error
