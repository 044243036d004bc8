"""The summary of a run, as `--json` prints it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hiermc.arrays import Array
from hiermc.diagnostics import convergence
from hiermc.diagnostics.convergence import Mixing
from hiermc.diagnostics.mode import densest, marginal_mode
from hiermc.diagnostics.verdict import CONTINUE, mixing_problems

EDGE_SHARE = 0.02
PEAK_SHARE = 0.2
PRESSING = 1 / 3
"""The density at an edge, over that at the peak, from which the edge matters: a normal cut at 1.5 sd."""


def summarise(
    names: Sequence[str],
    draws: Array,
    *,
    target_ess: float,
    seconds: float,
    sources: int,
    truth: Mapping[str, float],
    bounds: Mapping[str, tuple[float, float]],
    problems: Sequence[str] = (),
    notes: Sequence[str] = (),
    mixing: Mixing | None = None,
    incurable: bool = False,
) -> dict[str, Any]:
    """Estimates and the verdict, as strict JSON: what is unknown or infinite is None.

    `bounds` are the priors' edges. `problems` and `notes` are the caller's sentences, to which more are added; any
    problem means "not converged". `mixing` saves measuring these draws again. If a problem is `incurable`, no
    longer run is advised.
    """
    mixing = mixing or convergence.mixing(draws)
    slow = mixing_problems(names, draws, mixing, target_ess)
    problems = [*problems, *(each for each in slow if not (incurable and each.endswith(CONTINUE)))]
    notes, parameters = list(notes), {}
    for index, name in enumerate(names):
        ordered = np.sort(draws[..., index].astype(float), axis=None)
        low, high = map(float, bounds.get(name, (-np.inf, np.inf)))
        ess = mixing.bulk[index]
        figures = _estimates(ordered, ess, low, high)
        bias = figures["map"] - truth.get(name, np.nan)
        figures |= {
            "ess": ess,
            "ess_tail": mixing.tail[index],
            "rhat": mixing.rhat[index],
            "truth": truth.get(name, np.nan),
            "bias": bias,
            "pull": bias / figures["sd"] if figures["sd"] > 0 else np.nan,
        }
        edges = _pressed_edges(ordered, low, high) if ess else []
        parameters[name] = {key: finite_or_none(value) for key, value in figures.items()} | {
            "edge": next(iter(edges), None)
        }
        if edges:
            notes.append(_edge_note(name, edges, low, high))
    return {
        "converged": not problems,
        "seconds": finite_or_none(seconds),
        "sources": int(sources),
        "steps": draws.shape[2],
        "parameters": parameters,
        "problems": problems,
        "notes": notes,
    }


def finite_or_none(number: float) -> float | None:
    return float(number) if np.isfinite(number) else None


def _estimates(ordered: Array, ess: float, low: float, high: float) -> dict[str, float]:
    keys = ("map", "mean", "sd", "variance", "median", "q05", "q95")
    if len(ordered) < 2 or not np.isfinite(ordered).all():
        return dict.fromkeys(keys, np.nan)
    median, q05, q95 = np.quantile(ordered, [0.5, 0.05, 0.95])
    offsets = ordered - median  # A constant column then has an sd of exactly 0.
    with np.errstate(over="ignore", invalid="ignore"):
        mean, variance = median + offsets.mean(), offsets.var(ddof=1)
    mode = marginal_mode(ordered, ess, low, high)
    return dict(zip(keys, (mode, mean, np.sqrt(variance), variance, median, q05, q95), strict=True))


def _pressed_edges(ordered: Array, low: float, high: float) -> list[str]:
    """The edges at which the density is a fair part of the peak's, the denser first."""
    first, last = densest(ordered, PEAK_SHARE)
    widest_gap = (ordered[last] - ordered[first]) * EDGE_SHARE / PEAK_SHARE / PRESSING
    depth = int(EDGE_SHARE * len(ordered))
    gaps = {"low": ordered[depth] - low, "high": high - ordered[-1 - depth]}
    return sorted((edge for edge, gap in gaps.items() if gap <= widest_gap), key=gaps.__getitem__)


def _edge_note(name: str, edges: Sequence[str], low: float, high: float) -> str:
    if len(edges) == 2:
        return f"'{name}' reaches both edges of its prior ({low:.10g} and {high:.10g}): the prior sets its range."
    side, value, limit = ("lower", low, "an upper") if edges == ["low"] else ("upper", high, "a lower")
    return (
        f"'{name}' presses against the {side} edge of its prior ({value:.10g}). "
        f"Widen the prior, or, if that edge is physical, quote {limit} limit."
    )
