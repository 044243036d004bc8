"""How far a run lies from a problem's exact posterior."""

import numpy as np

MEAN_LIMIT = 4.0
SHARE_LIMIT = 4.25
"""For a normal posterior, this puts the 5% and 95% quantiles within 9 sd/√ESS."""
SOURCE_LIMIT = 0.2
"""A source's mean may be off by this many sds, and its sd by this share."""
MEMBERSHIP_LIMIT = 0.07
"""4.4 standard errors of a probability of one half, at an ESS of 1000."""


def errors(problem, exact, result):
    """By label, each error and its limit. Those of hyper-parameters are in Monte Carlo standard errors."""
    found = {}
    for name in exact.spans:
        draws, figures = result[name], result.summary()["parameters"][name]
        mean, sd = exact.moments(name)
        found[f"{name} mean"] = (draws.mean() - mean) / sd * figures["ess"] ** 0.5, MEAN_LIMIT
        cuts = {f"{share:.0%}": (exact.quantile(name, share), figures["ess_tail"]) for share in (0.05, 0.95)}
        if name in problem.valleys:
            cuts["mode"] = problem.valleys[name], min(figures["ess"], figures["ess_tail"])
        for label, (value, ess) in cuts.items():
            share = exact.share_below(name, value)
            found[f"{name} {label}"] = (
                ((draws < value).mean() - share) * np.sqrt(ess / share / (1 - share)),
                SHARE_LIMIT,
            )
    sources = result.record.sources
    if problem.source_moments:
        shift, square = exact.average(problem.source_moments)
        sd, inexact = np.sqrt(square - shift**2), problem.columns["x_error"] > 0
        gap = sources.mean["x"] - problem.columns["x"] - shift
        found["source mean"] = _largest(gap[inexact] / sd[inexact]), SOURCE_LIMIT
        found["source sd"] = _largest(sources.sd["x"][inexact] / sd[inexact] - 1), SOURCE_LIMIT
    if problem.membership:
        found["membership"] = _largest(sources.membership["x_0"] - exact.average(problem.membership)), MEMBERSHIP_LIMIT
    return found


def beyond_limits(found):
    return {label: round(float(error), 2) for label, (error, limit) in found.items() if not abs(error) <= limit}


def _largest(gaps):
    return gaps[np.abs(gaps).argmax()]
