"""Reading and checking what a distribution is given: its parameters' names, its slots and their domains."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array, Ranges
from hiermc.errors import InputError, Key, suggest, under
from hiermc.slots import Computed, Name, Number, Slot, slot

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Domain:
    """The values that a slot may take: an interval, open unless `closed`."""

    description: str
    low: float = -np.inf
    high: float = np.inf
    closed: bool = False

    @property
    def is_limited(self) -> bool:
        return self.low > -np.inf or self.high < np.inf

    @property
    def open_limits(self) -> Array:
        """The ends of the open interval that holds the same finite numbers."""
        ends = np.array([self.low, self.high])
        return np.nextafter(ends, [-np.inf, np.inf]) if self.closed else ends

    def holds(self, value: Array) -> Array:
        if self.closed:
            return (value >= self.low) & (value <= self.high)
        return (value > self.low) & (value < self.high)

    def admit(self, value: Array) -> Array:
        """The value, with NaN wherever it is not allowed."""
        if not self.is_limited:
            return value
        holds = self.holds(value)
        return value if holds is np.True_ else np.where(holds, value, np.nan)

    def check(self, given: Slot, ranges: Ranges) -> None:
        """Refuse a number outside the domain, or a name whose range goes beyond it. A range may touch an edge."""
        if (reach := known_range(given, ranges)) is None:
            return
        low, high = reach
        if low == high and not self.holds(np.asarray(low)):
            culprit = f"but '{given.name}' is" if isinstance(given, Name) else "not"
            raise InputError(f"must be {self.description}, {culprit} {low:g}.")
        if isinstance(given, Name) and (low < self.low or high > self.high):
            edges = [f"min: {self.low:g}"] * bool(low < self.low) + [f"max: {self.high:g}"] * bool(high > self.high)
            raise InputError(
                f"must be {self.description}, but '{given.name}' ranges from {low:g} to {high:g}. "
                f"Narrow its prior (for example with {' and '.join(edges)}), or correct it if it is a column."
            )


ANY = Domain("a number", closed=True)
FINITE = Domain("finite")
POSITIVE = Domain("positive and finite", 0)
NOT_NEGATIVE = Domain("at least 0", 0, closed=True)
FRACTION = Domain("between 0 and 1", 0, 1, closed=True)


def known_range(given: Slot, ranges: Ranges) -> tuple[float, float] | None:
    """The lowest and highest value of a slot, if they are known."""
    if not given.names:
        return float(given({})), float(given({}))
    return ranges.get(given.name) if isinstance(given, Name) else None


def check_order(lower: Iterable[Slot], upper: Iterable[Slot], ranges: Ranges, key: str) -> None:
    """Refuse edges that can never leave an interval between them."""
    low = max((reach[0] for edge in lower if (reach := known_range(edge, ranges))), default=-np.inf)
    high = min((reach[1] for edge in upper if (reach := known_range(edge, ranges))), default=np.inf)
    if low >= high:
        raise InputError(f"the lower edge ({low:g}) must be below the upper edge ({high:g}).", (key,))


def computed(function: Callable[..., Array], *arguments: Slot) -> Slot:
    """A slot for a function of others, worked out now if they are all numbers."""
    result = Computed(function, arguments)
    return result if result.names else Number(float(result({})))


def read_names(of: object, count: int | None = None) -> tuple[str, ...]:
    """The names in `of`, which may be left out."""
    names = () if of is None else (of,) if isinstance(of, str) else of
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f"expected a parameter's name or a list of names, not {of!r}.", ("of",))
    if names and count is not None and len(names) != count:
        raise InputError(f"this distribution is over {_counted(count, 'parameter')}, not {len(names)}.", ("of",))
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"'{repeated[0]}' is listed twice.", ("of",))
    return tuple(names)


def check_keywords(given: Mapping[str, object], required: Collection[str], optional: Collection[str]) -> None:
    for keyword in given:
        if keyword not in required and keyword not in optional:
            raise InputError(f"unknown slot.{suggest(str(keyword), [*required, *optional])}", (keyword,))
    if missing := [keyword for keyword in required if keyword not in given]:
        raise InputError(f"missing. This distribution needs {', '.join(required)}.", (missing[0],))


def read_slot(given: object, *key: str | int) -> Slot:
    with under(*key):
        return slot(given)


def read_slots(given: object, key: str, count: int | None = None, meaning: str = "") -> list[Slot]:
    """The slots in a list. `meaning` says why there must be `count` of them."""
    items = given.tolist() if isinstance(given, np.ndarray) else given
    if not isinstance(items, list | tuple) or (count != 0 and not items):
        raise InputError(f"expected a list of numbers or names, not {given!r}.", (key,))
    if count is not None and len(items) != count:
        raise InputError(f"expected {_counted(count, 'value')} ({meaning}), not {len(items)}.", (key,))
    return [read_slot(item, key, index) for index, item in enumerate(items)]


def refuse_self_reference(of: Collection[str], slots: Iterable[tuple[Key, Slot]]) -> None:
    for key, given in slots:
        if own := given.names.intersection(of):
            raise InputError(f"the distribution of '{min(own)}' cannot depend on '{min(own)}' itself.", key)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
