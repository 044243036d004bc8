"""Where a study's runs happen: in processes here, or on a dask cluster. Both hand out ordinary futures."""

import time
import warnings
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from typing import Any

from hiermc.errors import InputError
from hiermc.runner.processes import start
from hiermc.studies.rows import Place, Row
from hiermc.studies.trial import Grid

CONNECT_SECONDS = 5

_grid: list[Grid] = []
"""In a worker process: the cells, which are sent once."""


class Processes:
    """Each process has an executor of its own, so that its death costs no run but its own."""

    attempts = 2
    """A run is given up when this many workers have died under it."""

    def __init__(self, grid: Grid, count: int) -> None:
        self.grid = grid
        self.members: list[tuple[Any, Future[Any] | None]] = [(self._recruit(), None) for _ in range(count)]

    def capacity(self) -> int:
        return len(self.members)

    def submit(self, place: Place) -> Future[Row]:
        index = next(index for index, (_, task) in enumerate(self.members) if task is None or task.done())
        executor = self.members[index][0]
        while True:
            with suppress(BrokenExecutor):
                self.members[index] = executor, (task := executor.submit(_run_received, *place))
                return task
            executor.shutdown(kill_workers=True)
            executor = self._recruit()

    def close(self) -> None:
        for executor, _ in self.members:
            executor.shutdown(kill_workers=True)

    def _recruit(self) -> Any:
        return start(1, _receive, self.grid)[0]


class Cluster:
    attempts = 1
    """Dask has tried other workers before it reports a death."""

    def __init__(self, grid: Grid, address: str, most: int | None) -> None:
        try:
            from distributed import Client
            from distributed.comm import resolve_address
        except ImportError:
            raise InputError("--scheduler needs dask.distributed: pip install 'hiermc[cluster]'") from None
        self.address, self.most = address, most
        self.threads, self.counted = 0, -float("inf")
        try:
            resolve_address(address)  # a Client made from a malformed one hangs when it is discarded
            self.client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            advice = "Give the address that `dask scheduler` printed, such as tcp://127.0.0.1:8786."
            raise InputError(f"cannot reach a dask scheduler at {address} ({error}). {advice}") from None
        # As a task, not scattered: the scheduler then keeps a copy, and it outlives any worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self.grid = self.client.submit(Grid, grid.cells, pure=False)
        self.executor = self.client.get_executor(pure=False)

    def capacity(self) -> int:
        """Two runs for each thread, so that no worker waits for the network."""
        if time.monotonic() > self.counted + 1:
            try:
                self.threads, self.counted = sum(self.client.nthreads().values()), time.monotonic()
            except (OSError, AttributeError):  # a client that has lost its scheduler may hold None in its place
                raise InputError(f"lost the scheduler at {self.address}. Continue the study with --resume.") from None
        return min(2 * self.threads, self.most or 2 * self.threads)

    def submit(self, place: Place) -> Future[Row]:
        return self.executor.submit(Grid.run, self.grid, *place)

    def close(self) -> None:
        self.client.close()


def _receive(grid: Grid) -> None:
    _grid[:] = [grid]


def _run_received(index: int, realisation: int) -> Row:
    return _grid[0].run(index, realisation)
