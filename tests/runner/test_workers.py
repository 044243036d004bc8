import psutil
import pytest

import hiermc
from hiermc.runner import workers
from hiermc.sampler import effort
from tests.runner.jobs import CLUSTER, SMALL, assert_same_draws


@pytest.mark.parametrize(("count", "dying"), [(3, False), (2, True)])
def test_workers_do_their_share_and_never_change_the_draws(count, dying, monkeypatch):
    monkeypatch.setattr(effort, "GROUP_POINTS", 0)  # or so small a job would have nothing to share
    alone = hiermc.run(CLUSTER, set=SMALL, output="alone.h5", workers=1)
    enter, advance, teams, shares = workers.Workers.__enter__, workers._advance, [], []

    def enter_and_wait(self):
        teams.append(enter(self))
        for _, ready in self.others:
            ready.result()
        return self

    def advance_here(model, settings, tuning, ensembles, stretch):
        shares.append(len(ensembles))
        if dying and len(shares) == 2:
            psutil.Process(*teams[0].others[0][0]._processes).kill()
        return advance(model, settings, tuning, ensembles, stretch)

    monkeypatch.setattr(workers, "PATIENCE", 0)
    monkeypatch.setattr(workers.Workers, "__enter__", enter_and_wait)
    monkeypatch.setattr(workers, "_advance", advance_here)
    stretches, team_advance = [], workers.Workers.advance
    monkeypatch.setattr(workers.Workers, "advance", lambda *given: stretches.append(team_advance(*given)))

    assert_same_draws(hiermc.run(CLUSTER, set=SMALL, output="team.h5", workers=count), alone)
    # Of the four ensembles this process steps two, and also those of a worker that has died.
    assert 2 <= sum(shares) / len(stretches) < 4
    assert (sum(shares) > 2 * len(stretches)) == dying
