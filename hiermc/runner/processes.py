"""Worker processes that need no `__main__` guard, leave signals to their parent, and never outlive it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from hiermc.errors import InputError, whole_number
from hiermc.interpreter import THREAD_VARIABLES, collect_seldom
from hiermc.runner.interrupts import STOP_SIGNALS

if TYPE_CHECKING:
    from loky import ProcessPoolExecutor

ONE_THREAD = dict.fromkeys(THREAD_VARIABLES, "1")


def worker_count(asked: int | None) -> int:
    """By default, the cores that this process was given."""
    if asked is None:
        from loky import cpu_count

        return int(cpu_count())
    asked = whole_number(asked, "workers")
    if asked < 1:
        raise InputError(f"workers must be at least 1, not {asked}.")
    return asked


def start(count: int, first: Callable[..., Any], *arguments: Any) -> "tuple[ProcessPoolExecutor, Future[Any]]":
    """Start `count` processes, and hand one of them its first task."""
    from loky import ProcessPoolExecutor

    _start_trackers()
    executor = ProcessPoolExecutor(count, initializer=_settle, initargs=(os.getpid(),), env=ONE_THREAD)
    with _signals_held():
        return executor, executor.submit(first, *arguments)


def _start_trackers() -> None:
    """Start the helpers that free semaphores after a kill, without their warning that they have had to.

    loky would start them along with the first worker, which lifts the hold on signals.
    """
    from multiprocessing import resource_tracker

    from loky.backend import resource_tracker as loky_tracker

    sys.warnoptions.append("ignore:resource_tracker")  # a new interpreter is given these as its -W options
    try:
        loky_tracker.ensure_running()
        if os.name == "posix":
            resource_tracker.ensure_running()
            for tracker in (loky_tracker, resource_tracker):  # or their booting takes a core from this process
                with suppress(AttributeError, TypeError, OSError):  # the id is private, and None in a child
                    os.setpriority(os.PRIO_PROCESS, tracker._resource_tracker._pid, 19)
    finally:
        sys.warnoptions.pop()


@contextmanager
def _signals_held() -> Iterator[None]:
    """A process started inside inherits the hold, so a terminal's Ctrl-C cannot reach it while it boots."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _settle(parent: int) -> None:
    collect_seldom()
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, args=(parent,), daemon=True).start()


def _follow_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
