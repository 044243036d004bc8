"""One job, from its start or a checkpoint to a finished chain."""

from hiermc.runner.loop import run, run_job

__all__ = ["run", "run_job"]
