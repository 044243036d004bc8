"""One job, from its start or a checkpoint to a finished chain."""
