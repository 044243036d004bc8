"""The progress bar, on standard error."""

import time
from typing import TYPE_CHECKING, Self

from hiermc.diagnostics import Mixing
from hiermc.sampler.schedule import Course

if TYPE_CHECKING:
    from rich.progress import Progress

LOG_EVERY = 30
"""Seconds between lines when standard error is a file, which cannot show a bar."""


class Bar:
    def __init__(self, text: str, shown: bool) -> None:
        self.bar = _progress(text) if shown else None
        self.logged = time.perf_counter() - LOG_EVERY + 2

    def __enter__(self) -> Self:
        if self.bar:
            self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar and not self.bar.disable:
            self.bar.stop()

    def update(self, text: str, completed: float, total: float) -> None:
        if not self.bar:
            return
        self.bar.update(self.bar.task_ids[0], description=text, completed=completed, total=total)
        if self.bar.disable and time.perf_counter() > self.logged + LOG_EVERY:
            self.bar.console.print(text, markup=False, highlight=False)
            self.logged = time.perf_counter()


def _progress(text: str) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    progress.add_task(text, total=None)
    return progress


class Display(Bar):
    """The progress of one run."""

    def __init__(self, target_ess: int, shown: bool) -> None:
        super().__init__("Looking for modes", shown)
        self.target_ess = target_ess
        self.measured: tuple[Mixing | None, int] = (None, 0)

    def show(self, course: Course, mixing: Mixing | None, step_seconds: float) -> None:
        """`mixing` is from the last review, and is carried forward in proportion to the steps since."""
        if mixing is not self.measured[0]:
            self.measured = (mixing, course.steps - course.traces[-1].shape[2])
        steps, reviewed = course.steps, self.measured[1]
        if course.warm and mixing and reviewed:
            total = max(course.review_at, reviewed * mixing.growth(self.target_ess))
            ess = min(mixing.bulk.min(), mixing.tail.min()) * steps / reviewed
            text = f"Sampling: ESS {ess:.0f} of {self.target_ess}, about {(total - steps) * step_seconds:.0f} s left"
        else:
            total = course.review_at
            text = "Sampling: measuring the ESS" if course.warm else f"Warm-up, window {course.windows + 1}"
        self.update(text, steps, total)
