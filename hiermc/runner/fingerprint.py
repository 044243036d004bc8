"""What tells one posterior and its sampler from another."""

import hashlib

import numpy as np

from hiermc.job import Job
from hiermc.own.trials import code_digest
from hiermc.populations import Distribution


def fingerprint(job: Job) -> dict[str, str]:
    """What a resumed run must share with its chain. The stopping rules and the truth may change."""
    model, data = job.model, hashlib.sha256()
    for array in (
        *model.observations.content(),
        *model.columns.values(),
        *(model.detection.content() if model.detection else ()),
    ):
        data.update(np.ascontiguousarray(array, float).tobytes())
    priors = {name: _describe(prior) for name, prior in model.priors.written.items()}
    return {
        "the data": data.hexdigest(),
        "the likelihood": model.likelihood.describe(),
        "the selection": repr(model.selection),
        "the population": _describe(model.population),
        "the priors": repr((priors, sorted((name, float(value)) for name, value in model.priors.fixed.items()))),
        **{
            f"sampler.{key}": str(getattr(job.settings, key)) for key in ("seed", "ensembles", "method", "max_variance")
        },
    }


def _describe(distribution: Distribution) -> str:
    factors = [[(type(f).__name__ + code_digest(f), f.of) for f in b.factors] for b in distribution.branches()]
    return repr((factors, sorted(map(repr, distribution.slots()))))
