"""The loop of a run: step the ensembles, review, checkpoint, stop."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from hiermc.chain import Result
from hiermc.errors import InputError, require_type, suggest
from hiermc.files import user_path
from hiermc.job.build import Job, build_job
from hiermc.job.document import Overrides, Source, read_document
from hiermc.loading import import_lightly
from hiermc.model import Model
from hiermc.runner.checkpoint import Checkpoints
from hiermc.runner.interrupts import catching_interrupts
from hiermc.runner.progress import Display
from hiermc.runner.record import empty_record
from hiermc.runner.workers import Workers
from hiermc.sampler.schedule import Course
from hiermc.settings import Settings

BREATH = 1.5
"""Seconds between looks at the clock, the signals and the progress bar. It has no effect on the draws."""
GRACE = 8.0
"""Seconds for which the search for modes may go on once there is a reason to stop."""


def run(
    job: Source | Model,
    *,
    output: str | Path | None = None,
    set: Overrides = (),
    resume: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Sample a job file, a dict of the same form, or a Model, until it has converged.

    `set` overrides keys of the job, as `--set` does. Further keywords are keys of `sampler`, such as `ess` and `seed`.
    A job file's chain goes to chains/<name>.h5; a dict's or a Model's is written only if there is an output.
    """
    known = [field.name for field in fields(Settings)]
    for key in settings:
        if key not in known:
            raise InputError(f"run() has no keyword '{key}'.{suggest(key, known)}")
    require_type(job, str | PathLike | Mapping | Model, "a job file, a dict or a Model", "job")
    require_type(output, str | PathLike | None, "a file name", "output")
    require_type(set, Sequence | Mapping, "a dict, such as {'priors.alpha': [1, 5]}", "set")
    checked = Settings(**settings)
    if not isinstance(job, Model):
        # As overrides, so that the job text in the chain file is the job that ran.
        keywords = {f"sampler.{key}": getattr(checked, key) for key in settings}
        loaded = build_job(read_document(job).overridden(set, "set").overridden(keywords, "run()"))
    elif set:
        raise InputError("`set` changes the keys of a job. A Model is changed by building another.")
    else:
        loaded = Job("model", job, checked)
    if output is not None:
        loaded = replace(loaded, output=user_path(output))
    return run_job(loaded, resume=resume, overwrite=overwrite, workers=workers, progress=progress)


def run_job(
    job: Job,
    *,
    resume: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    progress: bool = False,
    started: float | None = None,
) -> Result:
    """Run until the chain converges, `max_seconds` pass or a signal comes. `started` is a perf_counter reading."""
    settings, began = job.settings, time.perf_counter()
    checkpoints = Checkpoints(job, began if started is None else started)
    course = checkpoints.open(resume, overwrite)
    with (
        job.locating(),
        catching_interrupts() as interrupted,
        Workers(job.model, workers, settings.ensembles) as team,
        Display(settings.ess, progress) as display,
    ):
        # While the workers boot, since every run needs these later and nothing can be shared until they have.
        for library in ("arviz_stats.base", *["h5py"] * bool(job.output)):
            import_lightly(library)

        def reason_to_stop() -> str:
            late = time.perf_counter() - began > settings.max_seconds
            timed_out = f"The run reached sampler.max_seconds ({settings.max_seconds:g})." * late
            return "The run was interrupted." if interrupted.is_set() else timed_out

        try:
            course = course or Course.begin(team, settings, _patience(reason_to_stop))
        except _Abandoned as stop:
            return Result(empty_record(job, time.perf_counter() - began, f"{stop} It had no draws to save yet."))
        steps, mixing = 1, None
        while True:
            if course.steps == course.review_at:
                mixing = course.review(job.model, settings)
                if course.steps == course.review_at:
                    team.close()  # which frees memory for the file
                    return checkpoints.save(course, mixing=mixing)
            if len(course.groups) > 1:
                team.start_if_due()
            before, stretch = time.perf_counter(), course.stretch(steps)
            course.advance(team, settings, stretch)
            step_seconds = (time.perf_counter() - before) / stretch.steps
            steps = max(1, min(int(BREATH / step_seconds), 12 * stretch.steps))
            display.show(course, mixing, step_seconds)
            if reason := reason_to_stop():
                return checkpoints.save(course, reason)
            if checkpoints.due():
                checkpoints.save(course, "This is a checkpoint: the run is still going, or was killed.")


class _Abandoned(Exception):
    """The search for modes was given up."""


def _patience(reason_to_stop: Callable[[], str]) -> Callable[[], None]:
    """The search cannot be saved, so it gets a little time to end once there is a reason to stop."""
    deadline = math.inf

    def watch() -> None:
        nonlocal deadline
        if reason := reason_to_stop():
            deadline = min(deadline, time.perf_counter() + GRACE)
            if time.perf_counter() >= deadline:
                raise _Abandoned(reason)

    return watch
