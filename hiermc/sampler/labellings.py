"""Starts for a mixture of many components, whose best mode no blind start would find: a cluster for each branch."""

from collections.abc import Callable, Iterable
from itertools import combinations

import numpy as np

from hiermc.arrays import Array
from hiermc.errors import InputError
from hiermc.model import Model
from hiermc.sampler.climb import IMPOSSIBLE_SOURCE
from hiermc.sampler.clusters import MARGIN, partitions

LEAST_BRANCHES, MOST_LABELLINGS = 3, 32
CYCLES = 6
STRIDES = np.append(0, np.outer([-1, 1], 2.0 ** np.arange(-11, 1)))
"""In units of a hyper-parameter's range."""
Hypers = dict[str, Array]


def clustered_starts(model: Model, rng: np.random.Generator, watch: Callable[[], None]) -> tuple[list[Array], bool]:
    """Scores at which each branch fits one cluster of the measured values, and whether the clusters are clear."""
    if not LEAST_BRANCHES <= len(model.branches) <= len(model) / 3:
        return [], False
    held = Held(model, rng, watch)
    first, last = model.branches[0].factors, model.branches[-1].factors
    mixed = [name for factor in first if factor not in last for name in factor.of] or model.population.of
    points = np.column_stack([held.measured[name] for name in mixed])
    if not (any(held.own) and np.isfinite(points).all() and points.std(0).all()):
        return [], False
    found, clear = partitions(points, len(model.branches), rng)
    return [scores for members in found for scores in _labellings(held, members)], clear


class Held:
    """The posterior with each source at its measurement and held to one branch, which uncouples the branches."""

    def __init__(self, model: Model, rng: np.random.Generator, watch: Callable[[], None]) -> None:
        self.model, self.priors, self.watch = model, model.priors, watch
        hypers = model.hypers(np.zeros((1, model.priors.size)))[0]
        located = model.locate(np.zeros((len(model.observations.spread), 1, 1, len(model))), hypers)[0]
        self.measured = {name: x.ravel() for name, x in located.items() if name not in hypers}
        self.drawn = self.priors.values(self.priors.draw_scores(200, rng))[0]
        self.typical = {name: np.asarray(np.median(self.drawn[name])) for name in self.priors.joint.of}
        needs = [{name for factor in branch.factors for name in factor.needs} for branch in model.branches]
        self.own = [[n for n in self.typical if n in mine and not all(n in each for each in needs)] for mine in needs]
        """For each branch, the hyper-parameters that shape it, but not all the others too."""
        self.weighting = [name for name in self.typical if not any(name in each for each in needs)]

    def fitted(self, members: Array, start: Hypers, names: Iterable[str]) -> Hypers:
        """With these names set to their best, one at a time. Priors only bound them, and impose no order."""
        self.watch()
        best, parts = dict(start), self._parts(members)
        for name in [*names] * CYCLES:
            low, high = self.priors.ranges[name]
            tried = best[name] + STRIDES * (high - low if np.isfinite(high - low) else np.ptp(self.drawn[name]))
            tried = tried[(STRIDES == 0) | ((tried > low) & (tried < high))]
            best[name] = np.asarray(tried[self._log_likelihood(parts, best | {name: tried[:, None]}, name).argmax()])
        return best

    def height(self, members: Array, hypers: Hypers) -> float:
        log_prior = self.priors.joint.log_density(self.priors.fixed | hypers)
        return float(log_prior + self._log_likelihood(self._parts(members), hypers))

    def _parts(self, members: Array) -> list[Hypers]:
        return [{name: x[members == index] for name, x in self.measured.items()} for index in range(len(self.own))]

    def _log_likelihood(self, parts: list[Hypers], hypers: Hypers, name: str = "") -> Array:
        """Given a name, only the terms that it enters."""
        hypers, total = self.priors.completed(hypers), np.zeros(())
        for branch, part in zip(self.model.branches, parts, strict=True):
            values = part | hypers
            terms = [factor.log_density(values) for factor in branch.factors if not name or name in factor.needs]
            if not name or name in self.weighting:
                terms.append(branch.log_weight(values) + np.zeros(len(values[self.model.population.of[0]])))
            total = total + sum(np.fmax(term, IMPOSSIBLE_SOURCE).sum(-1) for term in terms)
        return total


def _labellings(held: Held, members: Array) -> list[Array]:
    """The scores of the best ways to give these clusters to the branches, found by swapping two at a time."""
    fits: dict[tuple[int, ...], tuple[float, Hypers]] = {}
    rising = np.arange(len(held.own))
    for labels in (rising, rising[::-1]):
        hypers = held.fitted(labels[members], held.typical, held.typical)
        fits[tuple(labels)] = held.height(labels[members], hypers), hypers
        if fits[tuple(labels)][0] > -np.inf:
            break
    tried: set[tuple[int, ...]] = set()
    while True:
        top = max(height for height, _ in fits.values())
        good = sorted((key for key in fits if fits[key][0] > top - MARGIN), key=lambda key: -fits[key][0])
        if not (waiting := [key for key in good if key not in tried]):
            return [scores for key in good if (scores := _scores(held, fits[key][1])) is not None]
        if len(good) > MOST_LABELLINGS and good[0] in tried:
            raise InputError(
                f"the mixture's components can trade places in over {MOST_LABELLINGS} ways, which no chain can weigh. "
                "Put them in order with the priors, as in  mean2: {model: uniform, min: mean1, max: 10}.",
                ("priors",),
            )
        tried.add(waiting[0])
        for a, b in combinations(rising, 2):
            labels = np.array([b if label == a else a if label == b else label for label in waiting[0]])
            if tuple(labels) not in fits and (names := dict.fromkeys(held.own[a] + held.own[b])):
                hypers = held.fitted(labels[members], fits[waiting[0]][1], names)
                if _scores(held, hypers) is not None:
                    hypers = held.fitted(labels[members], hypers, held.weighting)
                    fits[tuple(labels)] = held.height(labels[members], hypers), hypers


def _scores(held: Held, hypers: Hypers) -> Array | None:
    try:
        return held.priors.scores({name: float(value) for name, value in hypers.items()})
    except InputError:  # they lie outside the priors
        return None
