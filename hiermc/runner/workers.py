"""Share the groups of ensembles between this process and others. Where a group runs has no effect on its draws."""

import gc
import time
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from copy import copy
from typing import Any, Self

import numpy as np

from hiermc.arrays import Array
from hiermc.loading import with_stack_room
from hiermc.model import Model
from hiermc.runner.processes import start, worker_count
from hiermc.sampler.group import Group, Stretch, advance
from hiermc.sampler.move import Tuning
from hiermc.sampler.schedule import Course, build_move
from hiermc.settings import Settings

LARGE_CATALOGUE = 3000
"""With this many residuals, other processes start at once. A smaller job may be over before they could."""
PATIENCE = 0.5
"""Seconds after which they start for any job."""

_job: list[Any] = []
"""In a worker process: the model and settings, which are sent once."""


class Workers:
    def __init__(self, model: Model, settings: Settings, count: int | None) -> None:
        self.model, self.settings = model, settings
        self.count = None if count is None else worker_count(count)
        self.others: list[tuple[Any, Future[None]]] = []
        self.start_at = time.perf_counter() + PATIENCE * (model.observations.spread[0].size < LARGE_CATALOGUE)

    def __enter__(self) -> Self:
        self._start_if_due()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self.others:
            self.others.pop()[0].shutdown(kill_workers=True)

    def advance(self, course: Course, stretch: Stretch) -> None:
        """Step every group. This process takes a share, and also that of any other that is not up or has died."""
        if len(course.groups) > 1:
            self._start_if_due()
        executors = [executor for executor, ready in self.others if ready.done() and not ready.exception()]
        del executors[len(course.groups) - 1 :]
        shares = [course.groups[first :: len(executors) + 1] for first in range(len(executors) + 1)]
        futures, done, held = {}, {}, [group.tally.draws for group in course.groups]
        for group in course.groups:  # which would be most of what is sent
            group.tally.draws = {}
        for first, executor in enumerate(executors, 1):
            with suppress(BrokenExecutor):
                futures[first] = executor.submit(_advance_there, course.tuning, shares[first], stretch)
        for first, share in enumerate(shares):
            with suppress(BrokenExecutor):
                if first in futures:
                    done[first] = futures[first].result()
            if first not in done:
                done[first] = _advance(self.model, self.settings, course.tuning, share, stretch)
        ordered = [done[number % len(shares)][number // len(shares)] for number in range(len(course.groups))]
        course.groups = [group for group, _ in ordered]
        for group, draws in zip(course.groups, held, strict=True):
            group.tally.keep(draws)
        course.traces.append(np.concatenate([trace for _, trace in ordered]))

    def _start_if_due(self) -> None:
        if time.perf_counter() >= self.start_at:
            self.start_at, count = np.inf, min(worker_count(self.count), self.settings.ensembles)
            light = copy(self.model)
            light.catalogue = light.catalogue.without_cells()  # text is slow to send, and has been read already
            self.others = [start(1, _receive, light, self.settings) for _ in range(count - 1)]


def _advance(
    model: Model, settings: Settings, tuning: Tuning, groups: list[Group], stretch: Stretch
) -> list[tuple[Group, Array]]:
    move = build_move(model, settings, tuning, len(groups[0].scores))
    return [advance(move, group, stretch) for group in groups]


def _receive(model: Model, settings: Settings) -> None:
    _job[:] = model, settings
    gc.freeze()  # so that no collection searches the imported modules


def _advance_there(tuning: Tuning, groups: list[Group], stretch: Stretch) -> list[tuple[Group, Array]]:
    return with_stack_room(_advance, *_job, tuning, groups, stretch)
