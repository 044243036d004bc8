"""The product of distributions over different parameters, which may be conditional on each other."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Self

import numpy as np

from hiermc.arrays import Array, Ranges, Values
from hiermc.errors import InputError, Key, under
from hiermc.populations.arguments import computed
from hiermc.populations.base import Branch, Distribution, Plausible, Prepared
from hiermc.populations.scratch import Scratch
from hiermc.slots import Number, Slot

MAX_BRANCHES = 256


class Product(Distribution):
    """p(x, y, ...) = p(x) p(y | x) ...

    `factors` are as written, and `parts` are the same with each after those that it is conditional on.
    """

    def __init__(self, factors: Sequence[Distribution]) -> None:
        if not isinstance(factors, list | tuple):
            raise InputError(f"expected a list of distributions, not {factors!r}.")
        self.factors = tuple(factors)
        owners = _owners(self.factors)
        self.of = tuple(owners)
        self.parts = tuple(self.factors[index] for index in _dependency_order(self.factors, owners))
        check_branch_count(math.prod(len(part.branches()) for part in self.parts))

    def named(self, *of: str) -> Self:
        if set(of) != set(self.of):
            raise InputError(f"these factors are over {', '.join(self.of)}, but must be over {', '.join(of)}.")
        return self

    def slots(self) -> Iterator[tuple[Key, Slot]]:
        return (((index, *key), slot) for index, factor in enumerate(self.factors) for key, slot in factor.slots())

    @property
    def plausible(self) -> Plausible:
        return {name: limits for part in self.parts for name, limits in part.plausible.items()}

    def check(self, ranges: Ranges) -> None:
        for index, factor in enumerate(self.factors):
            with under(index):
                factor.check(ranges)

    def prepare(self, points: Values) -> Prepared:
        return multiplied([part.prepare(points) for part in self.parts])

    def draw(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> dict[str, Array]:
        drawn: dict[str, Array] = {}
        for part in self.parts:
            drawn |= part.draw({**values, **drawn}, shape, rng)
        return {name: drawn[name] for name in self.of}

    def bounds(self, values: Values) -> dict[str, tuple[Array, Array]]:
        return {name: edges for factor in self.factors for name, edges in factor.bounds(values).items()}

    def branches(self) -> list[Branch]:
        return [
            Branch(
                sum_slots(*(branch.log_weight for branch in choice)),
                tuple(factor for branch in choice for factor in branch.factors),
                tuple(label for branch in choice for label in branch.components),
            )
            for choice in itertools.product(*(part.branches() for part in self.parts))
        ]


def multiplied(densities: Sequence[Prepared]) -> Prepared:
    fixed = np.asarray(total(*(each.fixed for each in densities)))
    varying = [each.varying for each in densities if each.varies]
    return Prepared(fixed, partial(_sum_varying, varying)) if varying else Prepared.constant(fixed)


def total(*terms: Array) -> Array:
    return sum(terms[1:], terms[0]) if terms else np.zeros(())


def sum_slots(*terms: Slot) -> Slot:
    kept = [term for term in terms if term != Number(0.0)]
    return kept[0] if len(kept) == 1 else computed(total, *kept)


def check_branch_count(count: int) -> None:
    if count > MAX_BRANCHES:
        raise InputError(
            f"the mixtures make {count} combinations of components, and at most {MAX_BRANCHES} can be sampled. "
            "Use fewer components, or one mixture over several parameters in place of a mixture for each."
        )


def _sum_varying(terms: Sequence[Callable[[Values], Array]], values: Values) -> Array:
    result = Scratch(terms[0](values), owned=True)
    for term in terms[1:]:
        result += term(values)
    return result.array


def _owners(factors: Sequence[object]) -> dict[str, int]:
    """For each parameter, the index of the factor that covers it."""
    owners: dict[str, int] = {}
    for index, factor in enumerate(factors):
        if not isinstance(factor, Distribution):
            raise InputError(f"expected a distribution, not {factor!r}.", (index,))
        if not factor.of:
            raise InputError("missing. Name the parameter that this factor describes.", (index, "of"))
        for name in factor.of:
            if owners.setdefault(name, index) != index:
                raise InputError(f"'{name}' already has a distribution, in factor {owners[name]}.", (index, "of"))
    return owners


def _dependency_order(factors: Sequence[Distribution], owners: dict[str, int]) -> list[int]:
    sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(len(factors)), ()))
    for index, factor in enumerate(factors):  # sorted, because the order of a set of strings differs between runs
        sorter.add(index, *sorted(owners[name] for name in factor.needs if name in owners))
    try:
        return list(sorter.static_order())
    except CycleError as error:
        cycle = error.args[1]
        chain = " needs ".join(f"'{', '.join(factors[index].of)}'" for index in reversed(cycle))
        raise InputError(f"these depend on each other in a cycle: {chain}.", (cycle[0],)) from None
