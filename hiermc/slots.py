"""Slots: the places in a model that take a number or a name."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from hiermc.arrays import Array, Values
from hiermc.errors import InputError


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


SlotLike = float | str | Slot


def slot(given: object) -> Slot:
    """The slot for a number or a name."""
    if isinstance(given, Slot):
        return given
    if isinstance(given, str) and given.strip():
        return Name(given.strip())
    if isinstance(given, Real) and not isinstance(given, bool) and not np.isnan(float(given)):
        return Number(float(given))
    raise InputError(f"expected a number or a name, not {'nothing' if given is None else repr(given)}.")


def refuse_non_name(name: str) -> None:
    """Explain a name that nothing defines, if it was meant as a number or a formula.

    `slot` cannot do this, because a column may well be called `7` or `g-r`.
    """
    if re.fullmatch(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|\.?inf)", name, re.IGNORECASE):
        raise InputError(f"'{name}' is text, not a number. Remove the quotes.")
    if re.search(r"[-+*/^(]", name):
        raise InputError(
            f"'{name}' is not a known name, and arithmetic is not supported. A slot takes one number or one name."
        )
