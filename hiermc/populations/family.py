"""What the factors with named scalar slots share: construction, checks and evaluation of the slots."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import ClassVar, Self

import numpy as np

from hiermc.arrays import Values
from hiermc.errors import Key, under
from hiermc.populations.arguments import (
    ANY,
    Domain,
    Names,
    check_keywords,
    read_names,
    read_slot,
    refuse_self_reference,
)
from hiermc.populations.base import Factor, Ranges
from hiermc.slots import Computed, Number, Slot, SlotLike

Settings = SimpleNamespace
"""The value of each slot, as an attribute."""


class Family(Factor):
    """A factor that is declared by its slots' `domains`. A slot with a default may be left out."""

    dimension: ClassVar[int]
    domains: ClassVar[dict[str, Domain]]
    defaults: ClassVar[dict[str, float]] = {}
    extras: ClassVar[tuple[str, ...]] = ()
    """Optional slots that have no default and take any value."""

    def __init_subclass__(cls) -> None:
        domains = getattr(cls, "domains", {})
        cls.required = tuple(name for name in domains if name not in cls.defaults)
        cls.optional = (*cls.defaults, *(name for name in cls.extras if name not in domains))

    def __init__(self, /, of: Names = None, **slots: SlotLike) -> None:
        self.of = read_names(of, self.dimension)
        check_keywords(slots, self.required, self.optional)
        self.given = {name: read_slot(given, name) for name, given in slots.items()}
        refuse_self_reference(self.of, self.slots())
        self._slots: dict[str, Slot] = {name: Number(value) for name, value in self.defaults.items()} | self.given
        self._variables = {name: slot for name, slot in self._slots.items() if slot.names}
        self._numbers = {
            name: self._domain(name).admit(slot({}))[()] for name, slot in self._slots.items() if not slot.names
        }

    def __repr__(self) -> str:
        return f"{type(self).__name__}(of={self.of}, {', '.join(f'{n}={slot}' for n, slot in self.given.items())})"

    def named(self, *of: str) -> Self:
        return type(self)(of, **self.given)

    def slots(self) -> Iterator[tuple[Key, Slot]]:
        return (((name,), slot) for name, slot in self.given.items())

    def check(self, ranges: Ranges) -> None:
        for name, slot in self.given.items():
            with under(name):
                self._domain(name).check(slot, ranges)

    def conditions(self) -> list[Slot]:
        domains = [(self._domain(name), slot) for name, slot in self._variables.items()]
        return [Computed(domain.holds, (slot,)) for domain, slot in domains if domain.is_limited]

    def _domain(self, name: str) -> Domain:
        return self.domains.get(name, ANY)

    def _gathered(self, known: Values, values: Values, ndim: int) -> Values:
        """The needed names, to go with points of `ndim` dimensions.

        A single walker's values become scalars, on which NumPy's arithmetic is ten times faster.
        """
        arrays = {name: np.asarray(known[name] if name in known else values[name]) for name in self.needs}
        return {name: a.flat[0] if a.size == 1 and a.ndim <= ndim else a for name, a in arrays.items()}

    def _settings(self, values: Values) -> Settings:
        """The slots' values in float64, unchecked."""
        variables = {name: np.asarray(slot(values), float)[()] for name, slot in self._variables.items()}
        return Settings(**self._numbers, **variables)

    def _admitted(self, values: Values) -> Settings:
        """The slots' values, with NaN for any outside its domain."""
        variables = {name: self._domain(name).admit(slot(values)) for name, slot in self._variables.items()}
        return Settings(**self._numbers, **variables)
