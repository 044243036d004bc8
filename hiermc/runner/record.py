"""From the state of a run to what its chain file holds."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from hiermc.arrays import Array, numerical
from hiermc.chain import Record, SourcePosteriors
from hiermc.chain.curves import tabulate
from hiermc.chain.predictive import with_fit_check
from hiermc.chain.scene import scene
from hiermc.diagnostics import Mixing, summarise
from hiermc.job import Job
from hiermc.model import Model
from hiermc.runner.monte_carlo import findings
from hiermc.runner.rate import merger_rate
from hiermc.sampler.schedule import Course


@numerical
def make_record(
    job: Job,
    course: Course,
    fingerprint: dict[str, str],
    state: dict[str, Any],
    started: float,
    unfinished: str,
    mixing: Mixing | None,
) -> Record:
    model, priors = job.model, job.model.priors
    draws = priors.table(course.scores)
    hypers = priors.fixed | dict(zip(priors.names, draws.reshape(-1, draws.shape[3]).T, strict=True))
    sources = _source_posteriors(model, course)
    measurements = model.observations.measurements({name: np.median(values) for name, values in hypers.items()})
    curves = tabulate(model.population, hypers, model.columns, job.settings.seed) if job.curves else {}
    found = findings(model, course, job.settings.max_variance)
    summary = (
        summarise(
            priors.names,
            draws,
            target_ess=job.settings.ess,
            seconds=time.perf_counter() - started,
            sources=len(model),
            truth=model.truth,
            bounds=priors.ranges,
            problems=_problems(model, course, unfinished) + found.problems,
            notes=[*model.observations.notes, *found.notes],
            mixing=mixing,
            incurable=found.incurable and course.warm,
        )
        | found.figures
    )
    if model.derived.names:
        draws = _with_derived(model, draws, summary)
    moves = np.diff(course.scores[..., 0], axis=2).astype(bool).sum(2)
    record = Record(
        (*priors.names, *model.derived.names), draws, course.log_prob, moves, summary, job.text, job.settings.seed,
        fingerprint, sources, measurements, curves, state, *scene(model, hypers, job.settings.seed),
        per_draw=found.per_draw, source_names=tuple(model.catalogue.labels),
        models=tuple(type(factor).__name__ for factor in model.population.factors),
    )  # fmt: skip
    if job.curves and draws.size:
        record = with_fit_check(record, model, hypers)
    if not (rate := merger_rate(model, hypers, found.per_draw.get("detected_fraction"), job.settings.seed)):
        return record
    per_draw, summary = (
        found.per_draw | {"rate": rate.today.reshape(draws.shape[:3])},
        record.summary | {"rate": rate.figures},
    )
    return replace(record, summary=summary, per_draw=per_draw, rate=rate.evolution, redshift=rate.redshift)


def empty_record(job: Job, seconds: float, problem: str) -> Record:
    """Of a run that was stopped before its first step."""
    model, draws = job.model, np.empty((job.settings.ensembles, 1, 0, len(job.model.priors.names)))
    facts: dict[str, Any] = {"target_ess": job.settings.ess, "seconds": seconds, "sources": len(model)}
    summary = summarise(model.priors.names, draws, truth=model.truth, bounds={}, problems=[problem], **facts)
    sources = SourcePosteriors({}, {}, {}, {}, np.zeros(len(model)))
    log_prob, moves = draws[..., 0], np.zeros(draws.shape[:2], int)
    return Record(model.priors.names, draws, log_prob, moves, summary, job.text, job.settings.seed, {}, sources, {}, {})


def _with_derived(model: Model, draws: Array, summary: dict[str, Any]) -> Array:
    """The draws with the derived values. Their figures join the summary, but have no say in its verdict."""
    derived = model.derived
    values = derived.values(dict(zip(model.priors.names, np.moveaxis(draws, -1, 0), strict=True)))
    more = np.stack([np.broadcast_to(value, draws.shape[:3]) for value in values.values()], -1)
    figures = summarise(
        derived.names, more, target_ess=1, seconds=0, sources=0, truth=derived.truth(model.truth), bounds={}
    )
    summary["parameters"] |= figures["parameters"]
    for name, value in values.items():
        if value.size and (share := 1 - np.isfinite(value).mean()):
            summary["notes"].append(
                f"The derived '{name}' has no figures: {100 * share:.3g}% of its draws are not finite."
            )
    return np.concatenate([draws, more], -1)


def _problems(model: Model, course: Course, unfinished: str) -> list[str]:
    problems = [unfinished] if unfinished else []
    if not course.warm:
        problems.append("Warm-up has not ended, so these draws are only a first impression.")
    elif len(stuck := course.stuck()):
        problems.append(
            f"{len(stuck)} of the sources have hardly moved yet, the first at {model.catalogue.place(int(stuck[0]))}. "
            "If a longer run does not free them, check whether they are outliers that the population cannot explain."
        )
    return problems


def _source_posteriors(model: Model, course: Course) -> SourcePosteriors:
    tallies = [group.tally for group in course.groups]
    count = sum(tally.count for tally in tallies)
    mean = np.mean([tally.mean for tally in tallies], 0)
    sd = np.sqrt(sum(tally.squares + tally.count * (tally.mean - mean) ** 2 for tally in tallies) / count)
    draws = np.stack([x for tally in tallies for x in tally.draws.values()], 1)
    membership: dict[str, Array] = {}
    for branch, share in zip(model.branches, np.sum([tally.shares for tally in tallies], 0) / count, strict=True):
        for label in branch.components:
            membership[label] = membership.get(label, 0) + share
    sweeps = course.trace[..., 0].size * course.thin / course.tuning.steps
    turnover = np.minimum(sum(group.counts.moves.sum(0) for group in course.groups) / sweeps, 1)
    mean_of, sd_of, draws_of = (
        dict(zip(model.observations.parameters, rows, strict=True)) for rows in (mean, sd, draws)
    )
    return SourcePosteriors(mean_of, sd_of, draws_of, membership, turnover)
