import os
from concurrent.futures import Future

import psutil
import pytest

import hiermc
from hiermc.runner import workers
from hiermc.sampler import effort
from tests.runner.jobs import CLUSTER, SMALL, assert_same_draws


@pytest.fixture
def team(monkeypatch):
    """This process and two others, which are up."""
    monkeypatch.setattr(workers, "PATIENCE", 0)
    with workers.Workers(hiermc.load_job(CLUSTER, SMALL).model, 16, 3) as team:
        assert [ready.result(timeout=120) for _, ready in team.others] == [None, None]
        yield team


def done_here(team, count):
    """Which of `count` items this process did. All must come back, in order."""
    here = os.getpid()

    def task(model, items):
        return [(item, len(model), os.getpid()) for item in items]

    results = team.share(task, list(range(count)))
    assert [result[:2] for result in results] == [(item, len(team.model)) for item in range(count)]
    return [item for item, _, process in results if process == here]


def test_this_process_takes_the_first_share_and_that_of_a_dead_worker(team):
    assert [done_here(team, count) for count in (0, 1, 3, 4, 9)] == [[], [0], [0], [0, 1], [0, 1, 2]]
    psutil.Process(*team.others[1][0]._processes).kill()
    for _ in range(2):  # while its death is news, and after
        assert done_here(team, 6) == [0, 1, 4, 5]


def test_a_worker_that_comes_up_late_shares_what_is_left(team):
    booting, here = Future(), os.getpid()
    team.others.pop()[0].shutdown(kill_workers=True)
    team.others = [(team.others[0][0], booting)]

    class Task:
        def __call__(self, _, items):
            if items == [1]:
                booting.set_result(None)
            return [True for _ in items]

        def __reduce__(self):
            return (lambda: lambda _, items: [os.getpid() == here for _ in items]), ()

    assert team.share(Task(), list(range(6))) == [True] * 4 + [False] * 2


def test_workers_never_change_the_draws(monkeypatch):
    monkeypatch.setattr(effort, "GROUP_POINTS", 0)  # or so small a job would have nothing to share
    alone = hiermc.run(CLUSTER, set=SMALL, output="alone.h5", workers=1)
    share, sizes = workers.Workers.share, []

    def once_all_are_up(team, task, items):
        assert [ready.result(timeout=120) for _, ready in team.others] == [None, None]
        sizes.append(len(items))
        return share(team, task, items)

    monkeypatch.setattr(workers, "PATIENCE", 0)
    monkeypatch.setattr(workers.Workers, "share", once_all_are_up)
    assert_same_draws(hiermc.run(CLUSTER, set=SMALL, output="team.h5", workers=3), alone)
    assert set(sizes) == {4}
