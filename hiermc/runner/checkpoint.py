"""A run's chain file: whether it may be written, what it is resumed from, and when it is saved."""

import os
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from hiermc import __version__
from hiermc.chain import Record, Result, read, write
from hiermc.chain.tree import plain, rebuilt
from hiermc.diagnostics import Mixing
from hiermc.errors import InputError
from hiermc.files import check_writable, refuse_input_as_output, writing
from hiermc.job import Job
from hiermc.runner.fingerprint import fingerprint
from hiermc.runner.record import make_record
from hiermc.sampler.schedule import Course


class Checkpoints:
    def __init__(self, job: Job, started: float) -> None:
        self.job, self.started, self.saved = job, started, time.perf_counter()
        self.fingerprint = fingerprint(job)
        self.seen: tuple[int, int] | None = None

    def open(self, resume: bool, overwrite: bool) -> Course | None:
        """Check that the run may write its output, before it spends any time. Returns the course to resume, if any."""
        path = self.job.output
        if resume and overwrite:
            raise InputError("--resume keeps the chain and --overwrite replaces it. Give only one of them.")
        if path is None:
            if resume:
                raise InputError("there is no chain file to resume. Give an output.")
            return None
        refuse_input_as_output(path, [*self.job.document.inputs(), Path(self.job.model.catalogue.origin)])
        if os.path.isdir(path):
            raise InputError(f"{path} is a folder. The output is a file, such as {path / 'chain.h5'}.")
        check_writable(path)
        with writing(path):  # a name that is too long fails here
            self.seen = _identity(path)
        if overwrite or not self.seen:
            return None
        if not resume:
            raise InputError(f"{path} exists. Continue it with --resume, replace it with --overwrite, or set --output.")
        record = read(path)
        course = _course_in(record, path)
        if changed := [part for part, value in self.fingerprint.items() if record.fingerprint.get(part) != value]:
            raise InputError(
                f"{path} cannot be resumed, because these differ from its run: {', '.join(changed)}. "
                "Undo the change, or start afresh with --overwrite or another --output."
            )
        self.started -= record.summary["seconds"]
        return course

    def due(self) -> bool:
        waited = time.perf_counter() - self.saved
        return self.job.output is not None and waited > self.job.settings.checkpoint_seconds

    def save(self, course: Course, unfinished: str = "", mixing: Mixing | None = None) -> Result:
        """`unfinished` says why the run has not reached its end."""
        path, state = self.job.output, plain(course) | {"version": __version__}
        for group in state["groups"]:  # most of the file, and the record has them already
            group["tally"]["draws"] = {}
        record = make_record(self.job, course, self.fingerprint, state, self.started, unfinished, mixing)
        if path is not None:
            # File systems without locks are common on clusters, so a rival run is known by the file that it wrote.
            if _identity(path) not in (self.seen, None):
                write(record, aside := path.with_stem(f"{path.stem}-{os.urandom(3).hex()}"))
                raise InputError(
                    f"another run is writing {path}. This one has stopped, and saved its chain as {aside}."
                )
            write(record, path)
            self.seen = _identity(path)
        self.saved = time.perf_counter()
        return Result(record, path)


def _course_in(record: Record, path: Path) -> Course:
    """The state is internal: in another version the same numbers may mean something else, or have another layout."""
    theirs, ours = record.state.get("version", "unknown"), __version__
    if theirs == ours:
        with suppress(KeyError, TypeError):
            course, draws = rebuilt(Course, record.state), np.stack(list(record.sources.draws.values()), 1)
            for group, own in zip(course.groups, np.split(draws, len(course.groups)), strict=True):
                group.tally.keep({index * group.tally.stride: x for index, x in enumerate(own)})
            return course
    raise InputError(
        f"{path} cannot be resumed, because another version of the sampler wrote it (hiermc {theirs}; this is {ours}). "
        "Its results can still be read. Resume it with that version, or start afresh with --overwrite or another "
        "--output."
    )


def _identity(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None
