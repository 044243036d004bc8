"""What the factors with named scalar slots share: construction, checks and evaluation of the slots."""

from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np

from hiermc.arrays import Array, Ranges, Values
from hiermc.errors import InputError, Key, under
from hiermc.populations.arguments import (
    ANY,
    Domain,
    Names,
    check_keywords,
    read_names,
    read_slot,
    refuse_self_reference,
)
from hiermc.populations.base import Factor
from hiermc.populations.scratch import stacked
from hiermc.slots import Computed, Number, Slot

SlotValues = SimpleNamespace
"""The value of each slot, as an attribute."""


class Family(Factor):
    """A factor that is declared by its slots' `domains`. A slot with a default may be left out."""

    dimension: ClassVar[int]
    domains: ClassVar[dict[str, Domain]]
    defaults: ClassVar[dict[str, float]] = {}
    extras: ClassVar[tuple[str, ...]] = ()
    """Optional slots that have no default and take any value."""
    numbers_only: ClassVar[tuple[str, ...]] = ()
    """Slots that take no name."""
    _limits: ClassVar[Array]

    def __init_subclass__(cls) -> None:
        if not (domains := getattr(cls, "domains", {})):
            return
        cls._limits = np.array([domain.open_limits for domain in domains.values()]).reshape(-1, 2, 1)
        cls.required = tuple(name for name in domains if name not in cls.defaults)
        cls.optional = (*cls.defaults, *(name for name in cls.extras if name not in domains))

    def __init__(self, /, of: Names = None, **slots: Any) -> None:
        self.of = read_names(of, self.dimension)
        self.given = self._read(slots)
        refuse_self_reference(self.of, self.slots())
        if named := [name for name in self.numbers_only if name in self.given and self.given[name].names]:
            raise InputError("must be a number, not a name.", (named[0],))
        self._slots: dict[str, Slot] = {name: Number(value) for name, value in self.defaults.items()} | self.given
        self._variables = {name: slot for name, slot in self._slots.items() if slot.names}
        self._numbers = {
            name: self._domain(name).admit(slot({}))[()] for name, slot in self._slots.items() if not slot.names
        }

    def __repr__(self) -> str:
        return f"{type(self).__name__}(of={self.of}, {', '.join(f'{n}={slot}' for n, slot in self.given.items())})"

    def named(self, *of: str) -> Self:
        return self._rebuilt(of, self.given)

    def slots(self) -> Iterator[tuple[Key, Slot]]:
        return (((name,), slot) for name, slot in self.given.items())

    def check(self, ranges: Ranges) -> None:
        for name, slot in self.given.items():
            with under(name):
                self._domain(name).check(slot, ranges)

    def conditions(self) -> list[Slot]:
        domains = [(self._domain(name), slot) for name, slot in self._variables.items()]
        return [Computed(domain.holds, (slot,)) for domain, slot in domains if domain.is_limited]

    def _where_valid(self, x: Array, values: Values) -> Array:
        """Points, with NaN wherever a slot is beyond its domain. On its edge, as at a width of 0, they can be drawn."""
        for name, slot in self._variables.items():
            if (domain := self._domain(name)).is_limited:
                value = slot(values)
                if (beyond := (value < domain.low) | (value > domain.high)).any():
                    x = np.where(beyond, np.nan, x)
        return x

    def _read(self, slots: Mapping[str, Any]) -> dict[str, Slot]:
        """The slots among the keywords. A family with other options takes them here, and hands them on in _rebuilt."""
        check_keywords(slots, self.required, self.optional)
        return {name: read_slot(given, name) for name, given in slots.items()}

    def _rebuilt(self, of: tuple[str, ...], given: Mapping[str, Slot]) -> Self:
        return type(self)(of, **given)

    def _domain(self, name: str) -> Domain:
        return self.domains.get(name, ANY)

    def _gathered(self, known: Values, values: Values, ndim: int) -> Values:
        """The needed names, to go with points of `ndim` dimensions.

        A single walker's values become scalars, on which NumPy's arithmetic is ten times faster.
        """
        arrays = {name: np.asarray(known[name] if name in known else values[name]) for name in self.needs}
        return {name: a.flat[0] if a.size == 1 and a.ndim <= ndim else a for name, a in arrays.items()}

    def _slot_values(self, values: Values) -> SlotValues:
        """The slots' values in float64, unchecked."""
        variables = {name: np.asarray(slot(values), float)[()] for name, slot in self._variables.items()}
        return SlotValues(**self._numbers, **variables)

    def _admitted(self, values: Values) -> SlotValues:
        """The slots' values, with NaN for any outside its domain."""
        variables = {name: self._domain(name).admit(slot(values)) for name, slot in self._variables.items()}
        return SlotValues(**self._numbers, **variables)

    def _stacked(self, values: Values) -> Array:
        """The values of the slots in `domains`, broadcast together and stacked along a new first axis. Unchecked."""
        return stacked([self._slots[name](values) for name in self.domains])

    def _rows(self, values: Values, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """The slots' values as `_valid_rows`, and the row that applies at each place of `shape`."""
        table = self._stacked(values)
        return self._valid_rows(table), np.broadcast_to(np.arange(table[0].size).reshape(table.shape[1:]), shape)

    @classmethod
    def _unstacked(cls, table: Array) -> SlotValues:
        return SlotValues(**dict(zip(cls.domains, table, strict=True)))

    @classmethod
    def _valid_rows(cls, table: Array) -> Array:
        """Stacked slots as (slot, row), all NaN in the rows that make no distribution."""
        table = table.reshape(len(table), -1)
        return np.where(cls._are_valid(table), table, np.nan)

    @classmethod
    def _are_valid(cls, table: Array) -> Array:
        return np.logical_and.reduce((table > cls._limits[:, 0]) & (table < cls._limits[:, 1]))
