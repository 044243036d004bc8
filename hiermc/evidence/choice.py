"""`hiermc.select`: weigh models against one another."""

import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hiermc.arrays import keep_freed_memory, numerical, stream
from hiermc.chain import Result
from hiermc.errors import InputError, suggest, whole_number
from hiermc.evidence.candidates import Given, candidates
from hiermc.evidence.importance import evidence
from hiermc.evidence.jump import RESAMPLES, jump, probabilities
from hiermc.evidence.marginal import Marginal
from hiermc.evidence.result import Choice
from hiermc.files import user_path
from hiermc.job.document import Overrides

AIMS = {"evidence": 0.03, "jump": 0.01}
"""For each method the default error: in ln Z, and in the models' probabilities."""


def select(
    models: Sequence[Given] | Mapping[str, Given],
    *,
    method: str = "evidence",
    error: float | None = None,
    chains: str | Path | None = None,
    set: Overrides = (),
    seed: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Choice:
    """The evidences and probabilities of jobs, chains or Models that fit the same data, at equal prior odds.

    With `chains`, each job is sampled into that folder, and a chain that is already there is used again.
    """
    started = time.perf_counter()
    if method not in AIMS:
        raise InputError(f"there is no method '{method}'.{suggest(method, AIMS)}")
    if not 0 < (aim := AIMS[method] if error is None else error) < np.inf:
        raise InputError(f"the error to aim for must be positive, not {aim:g}.")
    if seed is not None and whole_number(seed, "seed") < 0:
        raise InputError(f"must not be negative, not {seed}.", ("seed",))
    found = candidates([models] if isinstance(models, str | Path) else models, set, seed)
    rng = stream(next(iter(found.values())).job.settings.seed if seed is None else seed)
    # A probability p moves by p (1 - p) ≤ 1/4 of a change in ln Z.
    anchored = 0.8 * aim if method == "evidence" else 1.4 * aim
    keep_freed_memory()
    marginals, results = [], dict[str, Result]()
    for name, each in found.items():
        if progress:
            print(f"Weighing {name}", file=sys.stderr)
        guide, result = each.located(user_path(chains) / f"{name}.h5" if chains else None, workers, progress, rng)
        results |= {name: result} if result else {}
        marginals.append(Marginal(each.job.model, guide, each.job.settings.max_variance, anchored, rng))
    rows, overall = (_by_evidence if method == "evidence" else _by_jump)(marginals, aim, rng)
    best = max(row["ln_evidence"] for row in rows)
    for row, marginal in zip(rows, marginals, strict=True):
        # A parameter that the data pin down costs ln 2 when its prior doubles; one that they leave alone, nothing.
        pinned = np.clip(1 - np.linalg.eigvalsh(np.atleast_2d(np.cov(marginal.guide.draws.T))), 0, 1).sum()
        row |= {"ln_bayes_factor": row["ln_evidence"] - best, "change_if_priors_doubled": -float(np.log(2) * pinned)}
    problems = [
        f"The chain of '{name}' has not converged, so its evidence may miss a part of the posterior. "
        + " ".join(result.summary()["problems"])
        for name, result in results.items()
        if not result.converged
    ]
    problems += [
        f"The evidence of '{name}' could not be measured."
        for name, row in zip(found, rows, strict=True)
        if not row["error"] < 1
    ]
    models_summary = {
        name: {key: value if np.isfinite(value) else None for key, value in row.items()}
        for name, row in zip(found, rows, strict=True)
    }
    summary = {"converged": not problems, "method": method, "models": models_summary, "problems": problems}
    return Choice(
        summary | overall | {"seconds": time.perf_counter() - started},
        dict(zip(found, marginals, strict=True)),
        results,
    )


@numerical
def _by_evidence(marginals: list[Marginal], aim: float, rng: np.random.Generator) -> tuple[list[dict], dict[str, Any]]:
    evidences = [evidence(marginal, aim, rng) for marginal in marginals]
    logs, errors = np.array([(each.log, each.error) for each in evidences]).T
    spreads = probabilities(logs + errors * rng.standard_normal((RESAMPLES, len(logs)))).std(0)
    rows = [
        _row(share, spread, each.log, each.error) | {"information": each.information}
        for each, share, spread in zip(evidences, probabilities(logs), spreads, strict=True)
    ]
    return rows, {}


@numerical
def _by_jump(marginals: list[Marginal], aim: float, rng: np.random.Generator) -> tuple[list[dict], dict[str, Any]]:
    visits = jump(marginals, aim, rng)
    columns = visits.probability, visits.probability_error, visits.log_evidence, visits.error
    return [_row(*row) for row in zip(*columns, strict=True)], {"steps": visits.steps, "jump_rate": visits.jump_rate}


def _row(*figures: float) -> dict[str, float]:
    return dict(zip(("probability", "probability_error", "ln_evidence", "error"), map(float, figures), strict=True))
