"""Share a run's tasks between this process and others."""

import gc
import time
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from copy import copy
from itertools import pairwise
from typing import Any, Self

from hiermc.errors import InputError
from hiermc.interpreter import with_stack_room
from hiermc.loading import import_lightly
from hiermc.model import Model
from hiermc.runner.processes import start, worker_count
from hiermc.sampler.team import R, T, Task, Team

LARGE_CATALOGUE = 3000
"""With this many residuals, other processes start at once. A smaller job may be over before they could."""
PATIENCE = 0.5
"""Seconds after which they start for any job."""

_held: list[Model] = []
"""In a worker process: the model, which is sent once."""


class Workers(Team):
    def __init__(self, model: Model, count: int | None, most: int) -> None:
        super().__init__(model)
        self.count, self.most = None if count is None else worker_count(count), most
        self.others: list[tuple[Any, Future[None]]] = []
        self.start_at = time.perf_counter() + PATIENCE * (model.observations.spread[0].size < LARGE_CATALOGUE)

    def __enter__(self) -> Self:
        self.start_if_due()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start_if_due(self) -> None:
        if time.perf_counter() >= self.start_at:
            self.start_at, light = float("inf"), copy(self.model)
            light.catalogue = light.catalogue.without_cells()  # text is slow to send, and has been read already
            self.others = [start(1, _receive, light) for _ in range(min(worker_count(self.count), self.most) - 1)]

    def close(self) -> None:
        while self.others:
            self.others.pop()[0].shutdown(kill_workers=True)

    def share(self, task: Task[T, R], items: list[T]) -> list[R]:
        """This process takes the first share, and also that of any other that has died."""
        results: list[R] = []
        while items and self.others and not any(ready.done() for _, ready in self.others):
            results, items = results + task(self.model, items[:1]), items[1:]  # help may come before the rest
        executors = [executor for executor, ready in self.others if ready.done() and not ready.exception()]
        count = min(len(executors) + 1, len(items))
        shares = [items[a:b] for a, b in pairwise(-(-len(items) * n // max(count, 1)) for n in range(count + 1))]
        futures = {}
        for number in range(1, count):
            with suppress(BrokenExecutor):
                futures[number] = executors[number - 1].submit(_do_there, task, shares[number])
        for number, share in enumerate(shares):
            with suppress(BrokenExecutor, InputError):  # met again here, an error knows the user's file and line
                if number in futures:
                    results += futures[number].result()
                    continue
            results += task(self.model, share)
        return results


def _receive(model: Model) -> None:
    _held[:] = [model]
    import_lightly("hiermc.sampler.schedule")  # which has the first tasks
    gc.freeze()  # so that no collection searches the imported modules


def _do_there(task: Task[T, R], items: list[T]) -> list[R]:
    return with_stack_room(task, *_held, items)
