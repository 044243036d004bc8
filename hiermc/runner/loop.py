"""The loop of a run: step the ensembles, review, checkpoint, stop."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from hiermc.chain import Result
from hiermc.errors import InputError, require_type, suggest
from hiermc.job.build import Job, build_job
from hiermc.job.document import Overrides, Source, read_document
from hiermc.model import Model
from hiermc.runner.checkpoint import Checkpoints
from hiermc.runner.interrupts import catching_interrupts
from hiermc.runner.progress import Display
from hiermc.runner.workers import Workers
from hiermc.sampler.schedule import Course
from hiermc.settings import Settings

BREATH = 0.5
"""Seconds between looks at the clock, the signals and the progress bar. It has no effect on the draws."""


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
        loaded = replace(loaded, output=Path(output).expanduser())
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
    model, settings = job.model, job.settings
    began = time.perf_counter()
    checkpoints = Checkpoints(job, began if started is None else started)
    course = checkpoints.open(resume, overwrite)
    with (
        job.locating(),
        catching_interrupts() as interrupted,
        Workers(model, settings, workers) as team,
        Display(settings.ess, progress) as display,
    ):
        course = course or Course.begin(model, settings)
        steps, mixing = 1, None
        while True:
            if course.steps == course.review_at:
                mixing = course.review(model, settings)
                if course.steps == course.review_at:
                    return checkpoints.save(course, mixing=mixing)
            before, stretch = time.perf_counter(), course.stretch(steps)
            team.advance(course, stretch)
            now = time.perf_counter()
            step_seconds = (now - before) / stretch.steps
            steps = max(1, min(int(BREATH / step_seconds), 8 * steps))
            display.show(course, mixing, step_seconds)
            if interrupted.is_set():
                return checkpoints.save(course, "The run was interrupted.")
            if now - began > settings.max_seconds:
                return checkpoints.save(course, f"The run reached sampler.max_seconds ({settings.max_seconds:g}).")
            if checkpoints.due():
                checkpoints.save(course, "This is a checkpoint: the run is still going, or was killed.")
