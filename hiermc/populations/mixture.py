"""Weighted sums of distributions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Self

import numpy as np

from hiermc.arrays import Array, Ranges, Values, numerical
from hiermc.errors import InputError, Key, under
from hiermc.populations.arguments import (
    Names,
    check_keywords,
    check_order,
    computed,
    read_names,
    read_slot,
    refuse_self_reference,
)
from hiermc.populations.base import Branch, Distribution, Plausible, Prepared
from hiermc.populations.product import Product, check_branch_count, sum_slots
from hiermc.populations.scores import log_normal_mass
from hiermc.populations.scratch import Scratch, log_add
from hiermc.populations.univariate import Univariate
from hiermc.populations.weights import ROUNDING, check_weights, read_weights
from hiermc.slots import Slot


@dataclass(frozen=True)
class Term:
    log_weight: Slot
    distribution: Distribution
    labels: tuple[str, ...]


class Mixture(Distribution):
    """p(x) = Σ weight_k p_k(x), where the last component takes the rest of the weight

    A single name w for `weights` stands for the names w[0], w[1] ... `min` and `max` cut the whole sum, so they change
    the components' shares.
    """

    required, optional = ("components", "weights"), ("min", "max")

    def __init__(self, /, of: Names = None, **slots: Any) -> None:
        self.of = read_names(of)
        check_keywords(slots, self.required, self.optional)
        self._given = slots
        with under("components"):
            self.components = _read_components(slots["components"], self.of)
        self.of = self.of or self.components[0].of
        self.weights = read_weights(slots["weights"], len(self.components), "component")
        self.edges = {name: read_slot(slots[name], name) for name in self.optional if name in slots}
        refuse_self_reference(self.of, self._own_slots())
        check_branch_count(sum(len(component.branches()) for component in self.components))
        self._terms = self._weighted_components() if self.of else []
        if self.of and self.edges:
            self._terms = self._cut_branches()

    def named(self, *of: str) -> Self:
        return type(self)(of, **self._given)

    def slots(self) -> Iterator[tuple[Key, Slot]]:
        yield from self._own_slots()
        for index, component in enumerate(self.components):
            yield from ((("components", index, *key), slot) for key, slot in component.slots())

    @property
    def plausible(self) -> Plausible:
        return {name: limits for component in self.components for name, limits in component.plausible.items()}

    def check(self, ranges: Ranges) -> None:
        check_weights(self.weights, ranges, "component")
        lower, upper = ([edge for name, edge in self.edges.items() if name == side] for side in self.optional)
        check_order(lower, upper, ranges, "max" if upper else "min")
        for index, component in enumerate(self.components):
            with under("components", index):
                component.check(ranges)
        for term in self._terms if self.edges else ():
            low, high = term.distribution.bounds({})[self.of[0]]
            if low >= high:
                raise InputError(f"component {term.labels[-1]} lies wholly outside min and max.", ("components",))

    def prepare(self, points: Values) -> Prepared:
        prepared = [term.distribution.prepare(points) for term in self._terms]
        known = {name: points[name] for name in self.needs if name in points}
        varying = partial(self._varying, prepared, known)
        if len(known) == len(self.needs):
            return Prepared.constant(varying({}))
        return Prepared(np.zeros((), prepared[0].fixed.dtype), varying)

    @numerical
    def _varying(self, prepared: Sequence[Prepared], known: Values, values: Values) -> Array:
        values = {**values, **known}
        log_terms = [
            Scratch(part.varying(values), owned=True) + part.fixed + term.log_weight(values)
            for term, part in zip(self._terms, prepared, strict=True)
        ]
        return log_add(log_terms).settled()

    def draw(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> dict[str, Array]:
        # The largest of ln weight + a Gumbel draw picks each term with its weight.
        choice = np.argmax([term.log_weight(values) + rng.gumbel(size=shape) for term in self._terms], axis=0)
        drawn = [term.distribution.draw(values, shape, rng) for term in self._terms]
        chosen = [choice == index for index in range(len(drawn))]
        return {name: np.select(chosen, [option[name] for option in drawn]) for name in self.of}

    def bounds(self, values: Values) -> dict[str, tuple[Array, Array]]:
        each = [term.distribution.bounds(values) for term in self._terms]
        return {
            name: (reduce(np.minimum, (b[name][0] for b in each)), reduce(np.maximum, (b[name][1] for b in each)))
            for name in self.of
        }

    def branches(self) -> list[Branch]:
        return [
            Branch(
                sum_slots(term.log_weight, branch.log_weight),
                branch.factors,
                term.labels + tuple(f"{term.labels[0]}_{self._within(label)}" for label in branch.components),
            )
            for term in self._terms
            for branch in term.distribution.branches()
        ]

    def _within(self, label: str) -> str:
        """The label of a nested component, without the name of the parameter if it is this mixture's."""
        rest = label.removeprefix(f"{self.of[0]}_")
        return rest if rest[0].isdigit() else label

    def _own_slots(self) -> list[tuple[Key, Slot]]:
        return [*self.weights, *(((name,), edge) for name, edge in self.edges.items())]

    def _weighted_components(self) -> list[Term]:
        # One impossible component makes the whole mixture impossible, so every weight carries every condition.
        factors = [factor for part in self.components for branch in part.branches() for factor in branch.factors]
        conditions = [c for factor in dict.fromkeys(factors) for c in factor.conditions() if c.names]
        arguments = [weight for _, weight in self.weights] + [c for c in conditions if c.names.isdisjoint(self.of)]
        return [
            Term(computed(partial(_log_weight, index, len(self.weights)), *arguments), part, (f"{self.of[0]}_{index}",))
            for index, part in enumerate(self.components)
        ]

    def _cut_branches(self) -> list[Term]:
        """Cut each branch at the edges, and weight it by the share of the mixture's remaining mass that it holds."""
        branches = self.branches()
        factors = [branch.factors[0] for branch in branches if isinstance(branch.factors[0], Univariate)]
        if len(self.of) > 1 or len(factors) < len(branches):
            raise InputError("only a mixture over one parameter can be cut. Cut its factors.", (min(self.edges),))
        kept = [sum_slots(b.log_weight, LogKept(f, self.edges)) for b, f in zip(branches, factors, strict=True)]
        return [
            Term(computed(partial(_log_share, index), *kept), factor.cut(self.edges), branch.components)
            for index, (branch, factor) in enumerate(zip(branches, factors, strict=True))
        ]


@dataclass(frozen=True)
class LogKept(Slot):
    """ln of the probability that a factor gives to the interval between the edges `min` and `max`."""

    factor: Univariate
    edges: dict[str, Slot]

    @property
    def names(self) -> frozenset[str]:
        return self.factor.needs.union(*(edge.names for edge in self.edges.values()))

    @numerical
    def __call__(self, values: Values) -> Array:
        scores = {name: self.factor.to_score(edge(values), values) for name, edge in self.edges.items()}
        return log_normal_mass(scores.get("min", np.asarray(-np.inf)), scores.get("max", np.asarray(np.inf)))[0]


@numerical
def _log_weight(index: int, count: int, *arguments: Array) -> Array:
    """ln of weight `index`. The arguments are the `count` weights given, then conditions that must all hold."""
    weights, conditions = arguments[:count], arguments[count:]
    rest = 1 - sum(np.asarray(weight, float) for weight in weights)
    valid = reduce(np.logical_and, (rest >= -ROUNDING, *(weight >= 0 for weight in weights), *conditions))
    return np.log(np.where(valid, weights[index] if index < count else np.maximum(rest, 0), 0.0))


@numerical
def _log_share(index: int, *log_masses: Array) -> Array:
    return np.fmax(log_masses[index] - reduce(np.logaddexp, log_masses), -np.inf)


def _read_components(given: object, of: tuple[str, ...]) -> list[Distribution]:
    if not isinstance(given, list | tuple) or len(given) < 2:
        raise InputError("expected a list of at least 2 components.")
    components = []
    for index, item in enumerate(given):
        with under(index):
            components.append(_read_component(item, of))
    of = of or next((component.of for component in components if component.of), ())
    for index, component in enumerate(components):
        with under(index):
            if of and not component.of:
                components[index] = component.named(*of)
            elif set(component.of) != set(of):
                raise InputError(f"this is over {', '.join(component.of)}, but the mixture is over {', '.join(of)}.")
    return components


def _read_component(given: object, of: tuple[str, ...]) -> Distribution:
    if isinstance(given, Distribution):
        return given
    if not isinstance(given, list | tuple) or not given:
        raise InputError(f"expected a distribution or a list of factors, not {given!r}.")
    if len(given) == 1 and isinstance(given[0], Distribution) and not given[0].of:
        with under(0):
            return Product([given[0].named(*of)]) if of else given[0]
    return Product(given)
