"""Who does the work of a run. Where a task is done has no effect on its result."""

from collections.abc import Callable
from typing import TypeVar

from hiermc.model import Model

T = TypeVar("T")
R = TypeVar("R")
Task = Callable[[Model, list[T]], list[R]]
"""From the model and some items to a result for each. It must depend on nothing else, random numbers included."""


class Team:
    """This process alone. The runner's `Workers` add others, each with a copy of the model."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def share(self, task: Task[T, R], items: list[T]) -> list[R]:
        return task(self.model, items)
