"""The population of a job at its truth, or of a chain at its posterior median."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from hiermc.comparison.models import Analytic
from hiermc.errors import InputError, suggest, under
from hiermc.job import Document
from hiermc.job.parts import build_distributions
from hiermc.job.plain_yaml import YamlError, parse
from hiermc.job.schema import DistributionSection, JobSection, Numbers, Positive, Prior, Section
from hiermc.job.validation import validate_section
from hiermc.populations import MODELS, Product


class PopulationSection(Section):
    """The keys of a job that make a model."""

    may_be_empty = ("truth", "priors")

    population: list[DistributionSection]
    priors: dict[str, Prior] = Field(default_factory=dict)
    truth: dict[str, Numbers] = Field(default_factory=dict)
    expected_detections: Positive | None = None


def job_model(document: Document) -> Analytic:
    for key in document.data.keys() - JobSection.model_fields.keys():
        raise InputError(f"unknown key.{suggest(key, JobSection.model_fields)}", (key,))
    used = {key: value for key, value in document.data.items() if key in PopulationSection.model_fields}
    job = validate_section(PopulationSection, used)
    factors = build_distributions(job.population, document, ("population",))
    with under("population"):
        population = Product(factors)
        if not population.of:
            raise InputError("is empty.")
    values = {name: prior for name, prior in job.priors.items() if isinstance(prior, float | int)}
    for name, value in job.truth.items():
        named = {f"{name}[{i}]": item for i, item in enumerate(value)} if isinstance(value, list) else {name: value}
        if name.partition("[")[0] not in job.priors and population.needs.isdisjoint(named):
            raise InputError(
                f"is not used by the population.{suggest(name, sorted(population.needs))}", ("truth", name)
            )
        values |= named
    for place, slot in population.slots():
        for name in sorted(slot.names - values.keys() - set(population.of)):
            advice = "Give it one under truth, or compare the fitted chain. A catalogue's column cannot be used."
            raise InputError(f"'{name}' has no value. {advice}", ("population", *place))
    hypers = {name: np.asarray(float(values[name])) for name in population.needs}
    with under("population"):
        population.check({name: (float(value), float(value)) for name, value in hypers.items()})
        model = Analytic(population, hypers, job.expected_detections)
        with np.errstate(all="ignore"):
            if not np.any(model.log_density(model.sampled(np.random.default_rng(0), 16).points) > -np.inf):
                raise InputError("makes no distribution at these values.")
    return model


def chain_document(file: Path, notes: list[str]) -> Document:
    """The chain's job, with each hyper-parameter fixed at its posterior median."""
    from hiermc.chain import read
    from hiermc.job.document import Origin

    record = read(file)
    try:
        record.require_draws()
        data = parse(record.job.encode())[0]
        if not isinstance(data, dict):
            raise InputError("holds no job, since its model was built from objects. Write its population as a job.")
        _refuse_code(data.get("population"))
    except YamlError as error:
        raise error.at(str(file)) from None
    except InputError as error:
        raise InputError(error.cause, error.key, str(file)) from None
    medians = np.median(record.draws.reshape(-1, len(record.names)), axis=0)
    kept = {key: data[key] for key in ("population", "expected_detections") if key in data}
    kept["priors"] = data.get("priors", {}) | dict(zip(record.names, medians.tolist(), strict=True))
    if not record.summary["converged"]:
        notes.append(f"{file} has not converged.")
    return Document(kept, {(): Origin(str(file))}, file)


def _refuse_code(given: Any) -> None:
    """A chain may come from anyone, so it must not be able to name code to run."""
    if isinstance(given, dict):
        if str(given.get("model")) not in MODELS:
            advice = "No code is run from a chain: compare its job, with the fitted values under truth."
            raise InputError(f"'{given.get('model')}' is not a built-in model. {advice}", ("population",))
        given = given.get("components")
    for item in given if isinstance(given, list) else ():
        _refuse_code(item)
