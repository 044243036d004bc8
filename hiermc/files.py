"""A job's files. One that is written is either whole or not there, and never takes the place of an input."""

import glob
import json
import os
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hiermc.errors import InputError

STARTED = time.time()


def user_path(*parts: str | os.PathLike[str]) -> Path:
    """With a leading ~ expanded. Path.expanduser would raise for a name such as ~draft.csv."""
    return Path(os.path.expanduser(Path(*parts)))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`. What the block writes there becomes `path` once the block has succeeded."""
    # The caller creates the file, so it gets the umask's permissions and not tempfile's 0600.
    # The name is cut short because the additions must fit in the file system's 255 bytes.
    stem = f".{path.name[:50]}.{zlib.crc32(os.fsencode(path.name)):08x}"
    temporary = path.parent / f"{stem}.{os.urandom(6).hex()}.tmp"
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            _remove_leftovers(path.parent, stem)
            yield temporary
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            os.replace(temporary, path)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _remove_leftovers(folder: Path, stem: str) -> None:
    """A kill during a write leaves its temporary file. One that is newer than this process may still be in use."""
    for leftover in folder.glob(f"{glob.escape(stem)}.*.tmp"):
        with suppress(OSError):
            if leftover.stat().st_mtime < STARTED:
                leftover.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal into an InputError."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error  # HDF5 puts a paragraph in strerror
        raise InputError(f"Cannot write {path}: {cause}.") from error


def check_writable(path: Path) -> None:
    """Find out, while nothing is at stake, whether `replacing` can make its file."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


def write_json(data: object, path: Path) -> Path:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(data, indent=2) + "\n")
    return path


def is_pattern(path: Path) -> bool:
    return glob.has_magic(str(path.relative_to(_known_folder(path)))) and not os.path.exists(path)


def matching(path: Path) -> list[Path]:
    """The files that a pattern such as events/*.h5 matches, sorted, or else the one path."""
    if not is_pattern(path):
        return [path]
    folder = _known_folder(path)
    found = glob.glob(str(path.relative_to(folder)), root_dir=folder, recursive=True)
    return sorted(folder / name for name in found if not os.path.isdir(folder / name))


def _known_folder(path: Path) -> Path:
    """The part of a path that exists, in which a bracket is only a bracket."""
    return next(filter(os.path.isdir, path.parents), path)


def refuse_existing(path: Path, overwrite: bool) -> None:
    if os.path.exists(path) and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or replace it with --overwrite.")


def refuse_input_as_output(output: Path, inputs: Iterable[Path]) -> None:
    for source in inputs:
        if os.path.exists(output) and os.path.exists(source) and output.samefile(source):
            raise InputError(f"{output} is an input of this job, so it cannot be the output. Choose another name.")
