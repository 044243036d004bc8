"""From a document to the Job that a run takes, or to the catalogue that it simulates."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hiermc.catalogue import Catalogue
from hiermc.errors import InputError
from hiermc.files import refuse_input_as_output, user_path
from hiermc.job.document import Document, Overrides, Source, read_document
from hiermc.job.parts import model_parts
from hiermc.job.plain_yaml import dump
from hiermc.job.schema import JobSection
from hiermc.job.validation import validate
from hiermc.model import Model, simulate_catalogue
from hiermc.settings import Settings


@dataclass(frozen=True)
class Job:
    name: str
    model: Model
    settings: Settings = field(default_factory=Settings)
    output: Path | None = None
    """The chain file. With None, nothing is written."""
    text: str = ""
    """The completed job as YAML: overrides applied, defaults filled in, paths absolute, no `output` or `study`."""
    document: Document = field(default_factory=Document, repr=False)
    curves: bool = True
    """Whether the result holds the population's curves and the predictive check, which studies do without."""

    def locating(self) -> AbstractContextManager[None]:
        """Give the file and line to any InputError raised inside that has a key."""
        return self.document.locating()


def load_job(source: Source, overrides: Overrides = (), seed: int | None = None, output: Path | None = None) -> Job:
    """The job in a file or a mapping, wholly checked. `seed` replaces sampler.seed, and `output` the job's own."""
    job = build_job(seeded(read_document(source).overridden(overrides), "sampler.seed", seed))
    return job if output is None else replace(job, output=user_path(output))


def build_job(document: Document) -> Job:
    with document.locating():
        job = validate(document.data)
        settings = Settings(**dict(job.sampler))
        model = Model(*model_parts(job, document))
    name = document.file.stem if document.file else "job"
    default_output = Path("chains", f"{name}.h5") if document.file else None
    output = user_path(job.output) if job.output else default_output
    return Job(name, model, settings, output, dump(completed(job, document)), document)


def simulate_job(
    source: Source, overrides: Overrides = (), seed: int | None = None, output: Path | None = None
) -> Catalogue:
    """The catalogue that a job simulates. `seed` replaces sources.simulate.seed; `output` is where it will be saved."""
    document = read_document(source).overridden(overrides)
    with document.locating():
        if not validate(document.data).sources.simulate:
            advice = "Put simulate: {n: 1000} in place of file, and give each hyper-parameter a value under truth."
            raise InputError(f"has nothing to simulate. {advice}", ("sources",))
    if output:
        refuse_input_as_output(output, document.inputs())
    document = seeded(document, "sources.simulate.seed", seed)
    with document.locating():
        return simulate_catalogue(*model_parts(validate(document.data), document))


def seeded(document: Document, key: str, seed: int | None) -> Document:
    return document if seed is None else document.overridden({key: seed}, where="--seed")


def completed(job: JobSection, document: Document) -> dict[str, Any]:
    return document.with_absolute_paths(job.model_dump(by_alias=True, exclude_none=True, exclude={"output", "study"}))
