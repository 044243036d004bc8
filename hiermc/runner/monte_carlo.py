"""What a run's summary says of its Monte Carlo sums."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hiermc.arrays import Array, evenly
from hiermc.model import Model
from hiermc.sampler.cut import MOST_CUT, weighed_share
from hiermc.sampler.schedule import Course

MAX_SELECTION_ERROR = 0.7
"""In posterior sds, over all hyper-parameters together. Beyond it a run has not converged."""


@dataclass
class Findings:
    figures: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    per_draw: dict[str, Array] = field(default_factory=dict)
    incurable: bool = False
    """Whether a longer run cannot help."""


def findings(model: Model, course: Course, max_variance: float) -> Findings:
    found, model = Findings(), model.focused(course.tuning.focus)
    draws = course.scores.reshape(-1, model.priors.size)
    if model.detection:
        _selection(found, model, draws[evenly(len(draws), 32)])
    if model.injections:
        found.notes += model.injections.notes
        found.per_draw["detected_fraction"] = np.exp(course.audits.log_fraction)
        found.problems += model.beyond_injections(draws)
    if model.limits_variance:
        _variance(found, model, course, max_variance)
    return found


def _selection(found: Findings, model: Model, scores: Array) -> None:
    fraction = float(np.median(np.exp(model.audit(scores).log_fraction)))
    error, trials = min(model.selection_error(scores), 1e9), len(model.sums.fraction or ())
    found.figures["selection"] = {"detected_fraction": fraction, "error": error, "trials": trials}
    kind = "trial sources" if model.draws_trials else "found injections"
    effect = f"Its Monte Carlo error, from {trials:,} {kind}, moves the posterior by {error:.2f} sd in all."
    if model.draws_trials and error > MAX_SELECTION_ERROR:
        cure = "Narrow the priors to populations of which a fair share is detected."
        found.problems.append(f"The detected fraction ({fraction:.3g}) is not known well enough. {effect} {cure}")
    else:
        found.notes.append(f"The detected fraction is {fraction:.3g}. {effect}")


def _variance(found: Findings, model: Model, course: Course, limit: float) -> None:
    parts = {"samples": course.audits.sample_variance, "injections": course.audits.injection_variance}
    parts = {name: np.nan_to_num(part, nan=1e9, posinf=1e9) for name, part in parts.items()}
    total, cut = parts["samples"] + parts["injections"], course.cut_share()
    if cut > MOST_CUT:  # the chain's own figure errs low, and most of all for large cuts
        cut = max(cut, weighed_share(model, course.tuning.jumps.shape, course.tuning.plans[0], limit))
    highest = total >= np.quantile(total, 0.9)
    short = " and ".join(name for name, part in parts.items() if part[highest].mean() >= total[highest].mean() / 3)
    means = {name: float(part.mean()) for name, part in parts.items()}
    found.per_draw |= {f"variance_of_{name}": part for name, part in parts.items()}
    found.figures["monte_carlo"] = {
        "variance": float(total.mean()),
        "largest_variance": float(total.max()),
        **{f"variance_of_{name}": mean for name, mean in means.items()},
        "cut_share": cut,
        "short_of": short if cut > MOST_CUT else None,
    }
    split = " and ".join(f"{mean:.2g} from the {name}" for name, mean in means.items() if mean)
    report = (
        f"The Monte Carlo variance of ln L averages {split or 0}. "
        f"sampler.max_variance ({limit:g}) keeps out about {cut:.1%} of the posterior."
    )
    if cut > MOST_CUT:
        found.incurable = True
        found.problems.append(
            f"{report} So that cut shapes the answer: there are too few {short} for this model, and a longer run "
            f"cannot help. Supply more {short}, or keep the population away from narrow features with its priors."
        )
    elif total.max() > limit:
        found.problems.append(f"{report} Some walkers began beyond it, and still were after warm-up. Try another seed.")
    else:
        found.notes.append(report)
