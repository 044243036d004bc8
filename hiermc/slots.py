"""Slots: the places in a model that take a number, a name or an expression."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, Protocol, TypeVar

import numpy as np

from hiermc.arrays import Array, Values, numerical
from hiermc.errors import InputError, Key
from hiermc.expressions import CONSTANTS, MAX_LENGTH, Match, Tree, evaluate, leaves, parse, substituted


class Slot(ABC):
    """A quantity computed from hyper-parameters, source parameters and columns."""

    @property
    @abstractmethod
    def names(self) -> frozenset[str]:
        """The names that it reads."""

    @abstractmethod
    def __call__(self, values: Values) -> Array: ...


@dataclass(frozen=True)
class Number(Slot):
    value: float

    @property
    def names(self) -> frozenset[str]:
        return frozenset()

    def __call__(self, values: Values) -> Array:
        return np.asarray(self.value)


@dataclass(frozen=True)
class Name(Slot):
    name: str

    @property
    def names(self) -> frozenset[str]:
        return frozenset([self.name])

    def __call__(self, values: Values) -> Array:
        return values[self.name]


@dataclass(frozen=True)
class Computed(Slot):
    """A function of other slots. It must be importable, so that models reach worker processes."""

    function: Callable[..., Array]
    arguments: Sequence[Slot]

    @property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(argument.names for argument in self.arguments))

    def __call__(self, values: Values) -> Array:
        return self.function(*(argument(values) for argument in self.arguments))


@dataclass(frozen=True)
class Expression(Slot):
    """Arithmetic that a user wrote."""

    tree: Tree
    text: str = field(repr=False, compare=False)

    @cached_property
    def names(self) -> frozenset[str]:
        return leaves(self.tree)

    @numerical
    def __call__(self, values: Values) -> Array:
        return evaluate(self.tree, values)


class HasSlots(Protocol):
    def slots(self) -> Iterator[tuple[Key, Slot]]: ...


Owner = TypeVar("Owner", bound=HasSlots)
SlotLike = float | str | Slot
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|\.?inf)", re.IGNORECASE)


def slot(given: object) -> Slot:
    """The slot for a number, a name or an expression. Text that is no expression may yet be a column's name."""
    if isinstance(given, Slot):
        return given
    if isinstance(given, str) and (text := given.strip()):
        try:
            tree = _parsed(text)
        except InputError:
            if len(text) > MAX_LENGTH:
                raise
            return Name(text)
        return _of_tree(tree, text)
    if isinstance(given, Real) and not isinstance(given, bool) and not np.isnan(float(given)):
        return Number(float(given))
    raise InputError(f"expected a number or a name, not {'nothing' if given is None else repr(given)}.")


def refuse_non_name(name: str) -> None:
    """Explain a name that nothing defines, if it was meant as a number or an expression.

    `slot` cannot do this, because a column may well be called `7` or `[Fe/H]`.
    """
    _parsed(name)


def _parsed(text: str) -> Tree:
    if _NUMBER.fullmatch(text):
        raise InputError(f"'{text}' is text, not a number. Remove the quotes.")
    tree = parse(text)
    if any(isinstance(leaf, Match) for leaf in leaves(tree)):
        raise InputError("text can be compared only in sources.where.")
    return tree


def _of_tree(tree: Tree, text: str) -> Slot:
    if isinstance(tree, str):
        return Name(tree)
    if (expression := Expression(tree, text)).names:
        return expression
    if np.isnan(value := float(expression({}))):
        raise InputError(f"'{text}' is not a number.")
    return Number(value)


def resolved(given: Slot, known: Callable[[str], bool]) -> Slot:
    """The slot once the names are known: `g-r` may be one column, and `pi` may be the constant."""
    if isinstance(given, Expression) and known(given.text):
        return Name(given.text)
    constants = {name: value for name, value in CONSTANTS.items() if name in given.names and not known(name)}
    if constants and isinstance(given, Expression):
        return _of_tree(substituted(given.tree, constants), given.text)
    return Number(np.pi) if "pi" in constants and isinstance(given, Name) else given


def with_names(owner: Owner, known: Callable[[str], bool]) -> Owner:
    """A distribution or likelihood with its slots resolved: a copy, if that changes any."""
    memo: dict[int, Any] = {id(old): new for _, old in owner.slots() if (new := resolved(old, known)) is not old}
    if not memo:
        return owner
    owner = deepcopy(owner, memo)
    for part in memo.values():  # what was worked out from the old slots is stale
        for name in list(getattr(part, "__dict__", ())):
            if isinstance(getattr(type(part), name, None), cached_property):
                del vars(part)[name]
    return owner
