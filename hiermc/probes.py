"""Trial values of names of which only the range is known, to learn what an expression can come to."""

from collections.abc import Callable

import numpy as np

from hiermc.arrays import Array, Ranges, Values, numerical, stream
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError
from hiermc.slots import Expression, Slot

COUNT = 256


def probes(ranges: Ranges) -> dict[str, Array]:
    """For each name, its ends and values of every order of magnitude between them, in its own random order."""
    rng, values = stream(0), {}
    for name, (low, high) in ranges.items():
        sizes = rng.choice([-1, 1], COUNT) * 10 ** rng.uniform(-8, 8, COUNT)
        even = low + (high - low) * rng.random(COUNT) if np.isfinite(high - low) else sizes
        values[name] = np.clip(np.where(rng.random(COUNT) < 0.5, even, sizes), low, high)
        values[name][-COUNT // 4 :] = rng.choice([low, high], COUNT // 4)
    return values


@numerical
def ever(test: Callable[[Array], Array], given: Slot, columns: Values, ranges: Ranges, rows: int) -> Array:
    """For each row, whether some trial passes `test`. A name that is no column and has no range may be anything."""
    trials = probes({name: ranges.get(name, (-np.inf, np.inf)) for name in sorted(given.names - columns.keys())})
    passed = np.zeros(rows, bool)
    for trial in range(COUNT if trials else 1):
        if not len(left := np.flatnonzero(~passed)):
            break
        values = {name: trials[name][trial] if name in trials else columns[name][left] for name in given.names}
        passed[left] = test(given(values))
    return passed


def check_rows(
    given: Slot,
    test: Callable[[Array], Array],
    fault: str,
    catalogue: Catalogue | None,
    columns: Values,
    ranges: Ranges,
) -> None:
    """Refuse the first row at which an expression fails `test` whatever the other names are."""
    if not isinstance(given, Expression):
        return
    used = {name: columns[name] for name in sorted(given.names & columns.keys())}
    passed = ever(test, given, used, ranges, len(catalogue) if catalogue and used else 1)
    if not passed.all():
        row = int(passed.argmin())
        cells = ", ".join(f"{name} = {column[row]:.6g}" for name, column in used.items())
        where = f"at {catalogue.place(row)}, where {cells}" if catalogue and used else "at every value of its names"
        raise InputError(f"'{given.text}' is {fault} {where}.")
