"""The models to choose between: jobs and finished chains."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hiermc.arrays import Array
from hiermc.chain import Result, load
from hiermc.chain.tree import rebuilt
from hiermc.errors import InputError
from hiermc.evidence.adaptation import RATES, adapt
from hiermc.evidence.marginal import DRAWS, Guide
from hiermc.files import user_path
from hiermc.job.build import Job, build_job, seeded
from hiermc.job.document import Overrides, Source, read_document
from hiermc.job.plain_yaml import parse
from hiermc.model import Model
from hiermc.own.likelihood import OwnObservations
from hiermc.readers.formats import HDF5, starts_with
from hiermc.settings import Settings

Given = Source | Model | Result
ESS = 300
"""Unless a job asks for more. The chain only shapes a proposal; the error comes from the draws made with it."""


@dataclass(frozen=True)
class Candidate:
    job: Job
    result: Result | None = None
    wants_chain: bool = False

    def located(
        self, file: Path | None, workers: int | None, progress: bool, rng: np.random.Generator
    ) -> tuple[Guide, Result | None]:
        """Where its posterior lies, and its chain if it has or needs one. A chain in `file` is kept and continued."""
        if not (self.result or self.wants_chain or file):
            with self.job.locating():
                if guide := adapt(self.job.model, self.job.settings, rng):
                    return guide, None
        # The runner takes longer to import than a small job takes to weigh.
        from hiermc.runner.loop import run_job
        from hiermc.sampler.schedule import Course

        job = replace(self.job, output=file)
        result = self.result or run_job(job, resume=bool(file), workers=workers, progress=progress)
        if not result.record.state:
            raise InputError(f"'{job.name}' was stopped before its first draw. Raise sampler.max_seconds.")
        try:
            course = rebuilt(Course, result.record.state)
        except (KeyError, TypeError):
            raise InputError(
                "another version of hiermc wrote it. Give its job instead.", (), str(result.path)
            ) from None
        draws, tuning = course.scores.reshape(-1, job.model.priors.size), course.tuning
        proposal = tuning.jumps.retuned(draws, len(draws) / 4, RATES).mixture
        return Guide(tuning.plans, tuning.focus, proposal, draws[rng.permutation(len(draws))[:DRAWS]]), result


def candidates(
    given: Sequence[Given] | Mapping[str, Given], overrides: Overrides, seed: int | None
) -> dict[str, Candidate]:
    """Each by its name, checked, and all on the same data."""
    if not isinstance(given, Mapping):
        names = [_name(each, number) for number, each in enumerate(given, 1)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"two of the models are called '{twice[0]}'. Rename one of the files.")
        given = dict(zip(names, given, strict=True))
    if not given:
        raise InputError("there is no model to weigh. Give jobs or chain files.")
    found = {name: _candidate(each, overrides, seed) for name, each in given.items()}
    (first, reference), *others = found.items()
    for name, other in others:
        if not _same_data(reference.job.model, other.job.model):
            raise InputError(
                f"'{first}' and '{name}' do not fit the same measured values, so their evidences cannot be compared. "
                "The rows and the value columns must be the same; populations, priors and errors may differ."
            )
    return found


def _name(given: Given, number: int) -> str:
    path = given.path if isinstance(given, Result) else given
    return Path(path).stem if isinstance(path, str | Path) else f"model_{number}"


def _candidate(given: Given, overrides: Overrides, seed: int | None) -> Candidate:
    if isinstance(given, Model):
        return Candidate(Job("model", given, Settings(ess=ESS, seed=seed or 0)))
    if isinstance(given, str | Path) and _is_hdf5(user_path(given)):
        given = load(given)
    if not isinstance(given, Result):
        document = seeded(read_document(given).overridden(overrides), "sampler.seed", seed)
        job = build_job(document)
        asks = "ess" in (document.data.get("sampler") or {})
        return Candidate(job if asks else replace(job, settings=replace(job.settings, ess=ESS)), wants_chain=asks)
    from hiermc.runner.fingerprint import fingerprint

    where = str(given.path or "")
    if not given.record.job:
        raise InputError("this chain's model was built from objects. Give that Model instead.", (), where)
    if ".py:" in given.record.job:
        raise InputError(
            "this chain's job names code, and nothing in a chain is run. Give its job file instead, with --chains.",
            (),
            where,
        )
    job = build_job(read_document(parse(given.record.job.encode())[0]))
    if changed := [part for part, value in fingerprint(job).items() if given.record.fingerprint.get(part) != value]:
        raise InputError(f"these have changed since the chain was made: {', '.join(changed)}.", (), where)
    return Candidate(job, given)


def _is_hdf5(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as stream:
        return starts_with(HDF5, stream)


def _same_data(one: Model, other: Model) -> bool:
    """Value columns may come in any order, and under other parameters' names."""
    (few, _), (many, with_errors) = sorted(map(_columns, (one, other)), key=lambda pair: (len(pair[0]), pair[1]))
    return (with_errors or len(few) == len(many)) and all(
        any(a.shape == b.shape and np.allclose(a, b, rtol=1e-12, atol=0, equal_nan=True) for b in many) for a in few
    )


def _columns(model: Model) -> tuple[list[Array], bool]:
    """The measured values, and whether errors are among them, since a user's function does not say which are which."""
    if isinstance(model.observations, OwnObservations):
        return list(model.observations.content()), True
    return model.observations.measured_values(), False
