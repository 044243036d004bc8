"""Ways round the costs of CPython's stack and collector, and of its libraries' threads. None changes a result."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
"""They are read only when NumPy is first imported."""


def with_stack_room(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function from a frame so large that those above it fit in the rest of its block.

    CPython maps and unmaps a 16 kB block of frames at each call that crosses a block's end. A loop that happens to
    run at that depth is several times slower, as SciPy's over its docstrings often is.
    """
    return function(*arguments)


with_stack_room.__code__ = with_stack_room.__code__.replace(co_stacksize=2**15)


def collect_seldom() -> None:
    """For a process of hiermc's own. At the default, searching the modules for cycles adds a fifth to start-up."""
    gc.set_threshold(200_000)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Imports make many objects and little garbage, so the search for cycles among them is wasted."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # thawing puts all in the oldest generation, which is seldom searched
            gc.freeze()
            gc.unfreeze()
        if enabled:
            gc.enable()
