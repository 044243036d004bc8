"""The loop of a study: hand out the runs that are not in the journal, and record each as it ends."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

from hiermc.errors import require_type
from hiermc.files import user_path
from hiermc.job import Document, Overrides, Source, read_document
from hiermc.job.build import seeded
from hiermc.runner.interrupts import catching_interrupts
from hiermc.runner.processes import worker_count
from hiermc.runner.progress import Bar
from hiermc.studies.journal import Journal
from hiermc.studies.plan import Plan, make_plan
from hiermc.studies.result import Study
from hiermc.studies.rows import CONVERGED, FAILED, UNCONVERGED, Place, Row
from hiermc.studies.teams import Cluster, Processes
from hiermc.studies.trial import Grid

BREATH = 0.2
"""Seconds between looks at the signals."""


def study(
    job: Source | Document,
    *,
    output: str | Path | None = None,
    set: Overrides = (),
    seed: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Study:
    """Simulate and fit every realisation of every cell in a job's `study` section.

    `set` overrides keys of the job, as `--set` does, and `seed` replaces sampler.seed. `scheduler` is the address of a
    dask scheduler. A job file's study goes to chains/<name>/; a dict's is written only if there is an output.
    """
    require_type(job, str | PathLike | Mapping | Document, "a job file or a dict", "job")
    require_type(output, str | PathLike | None, "a folder's name", "output")
    require_type(set, Sequence | Mapping, "a dict, such as {'study.realisations': 100}", "set")
    require_type(scheduler, str | None, "an address, such as cluster.scheduler_address", "scheduler")
    count = worker_count(workers)
    document = job if isinstance(job, Document) else read_document(job)
    plan = make_plan(seeded(document.overridden(set, "set"), "sampler.seed", seed))
    default = Path("chains", document.file.stem) if document.file else None
    folder = default if output is None else user_path(output)
    journal = Journal(folder, plan.header(), plan.inputs(), resume, overwrite)
    waiting = _waiting(plan, journal.rows)
    if scheduler is None:
        team: Processes | Cluster = Processes(plan.grid, min(count, len(waiting)))
    else:
        team = Cluster(plan.grid, scheduler, workers and count)
    with closing(team), Bar("Checking the cells", progress) as bar:
        plan.check()  # while the workers start
        journal.begin()
        _run_all(plan.grid, waiting, team, journal, bar)
    result = Study(journal.header, journal.rows, folder)
    if folder:
        result.save(folder)
    return result


def _waiting(plan: Plan, rows: Mapping[Place, Row]) -> deque[Place]:
    """The runs to do, a realisation at a time, so that the cells of an unfinished study are paired too."""

    def settled(row: Row | None, max_seconds: float) -> bool:
        if row is None or row["status"] == FAILED:  # the cause may have been the machine
            return False
        return row["status"] == CONVERGED or max_seconds <= float(row["max_seconds"])

    return deque(
        (index, realisation)
        for realisation in range(plan.section.realisations)
        for index, cell in enumerate(plan.grid.cells)
        if not settled(rows.get((index, realisation)), cell.fitted.settings.max_seconds)
    )


def _run_all(grid: Grid, waiting: deque[Place], team: Processes | Cluster, journal: Journal, bar: Bar) -> None:
    total = len(grid.cells) * journal.header["realisations"]
    flying: dict[Future[Row], Place] = {}
    deaths: Counter[Place] = Counter()
    statuses: Counter[Any] = Counter()
    with catching_interrupts() as interrupted:
        while (waiting or flying) and not interrupted.is_set():
            capacity = team.capacity()
            while waiting and len(flying) < capacity:
                place = waiting.popleft()
                flying[team.submit(place)] = place
            done = total - len(waiting) - len(flying)
            troubles = "".join(f", {statuses[key]} {key}" for key in (UNCONVERGED, FAILED) if statuses[key])
            bar.update(f"{done} of {total} runs{troubles}{'' if capacity else ', waiting for workers'}", done, total)
            if not flying:
                interrupted.wait(BREATH)
            for future in wait(flying, BREATH, FIRST_COMPLETED).done:
                place = flying.pop(future)
                error = None if future.cancelled() else future.exception()
                deaths.update([place] * bool(error))
                if future.cancelled() or (error and deaths[place] < team.attempts):
                    waiting.appendleft(place)
                    continue
                row = grid.row(*place, reason=_lost(error)) if error else future.result()
                journal.add(row)
                statuses[row["status"]] += 1


def _lost(error: BaseException) -> str:
    return f"The worker died, or could not take the run. {type(error).__name__}: {' '.join(str(error).split())}"
