"""Job files to objects: YAML is parsed, overridden, checked and built into a model."""

from hiermc.job.build import Job, build_job, load_job, simulate_job
from hiermc.job.document import Document, Overrides, Source, read_document

__all__ = ["Document", "Job", "Overrides", "Source", "build_job", "load_job", "read_document", "simulate_job"]
