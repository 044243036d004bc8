"""A job's files. One that is written is either whole or not there, and never takes the place of an input."""

import glob
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hiermc.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`. What the block writes there becomes `path` once the block has succeeded."""
    # The caller creates the file, so it gets the umask's permissions and not tempfile's 0600.
    # The name is cut short because the additions must fit in the file system's 255 bytes.
    temporary = path.parent / f".{path.name[:50]}.{os.urandom(6).hex()}.tmp"
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            os.replace(temporary, path)
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal into an InputError."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error  # HDF5 puts a paragraph in strerror
        raise InputError(f"Cannot write {path}: {cause}.") from error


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


def refuse_input_as_output(output: Path, inputs: Iterable[Path]) -> None:
    for source in inputs:
        if os.path.exists(output) and os.path.exists(source) and output.samefile(source):
            raise InputError(f"{output} is an input of this job, so it cannot be the output. Choose another name.")
