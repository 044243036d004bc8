import pytest

import hiermc
from tests.runner.conftest import scratch_folder  # noqa: F401


@pytest.fixture
def no_figures(monkeypatch):
    """They take longer to draw than a small study takes to run."""
    monkeypatch.setattr(hiermc.Study, "plot", lambda *_: [])
