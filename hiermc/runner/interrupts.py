"""Ctrl-C and SIGTERM as a polite request to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def catching_interrupts() -> Iterator[threading.Event]:
    """The first signal sets the event. A second Ctrl-C raises KeyboardInterrupt, for whoever will not wait."""
    interrupted = threading.Event()

    def note(number: int, _: object) -> None:
        if interrupted.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        interrupted.set()

    in_charge = threading.current_thread() is threading.main_thread()  # only that thread may set handlers
    previous = {number: signal.signal(number, note) for number in STOP_SIGNALS if in_charge}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
