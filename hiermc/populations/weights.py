"""Shares of a whole, as mixtures and histograms take them: all but the last, which takes the rest."""

from collections.abc import Sequence

from hiermc.arrays import Ranges
from hiermc.errors import InputError, Key, under
from hiermc.populations.arguments import FRACTION, known_range, read_slots
from hiermc.slots import Name, Slot

ROUNDING = 1e-12  # weights such as 0.1, 0.2 and 0.7 sum to just over 1


def read_weights(given: object, parts: int, part: str) -> list[tuple[Key, Slot]]:
    """The slots, each with its place in a job. A single name w stands for w[0], w[1] ... `part` is what each weighs."""
    is_list_of_one = isinstance(given, list | tuple) and len(given) == 1
    vector = given[0] if is_list_of_one and parts > 2 else given  # type: ignore[index]
    if isinstance(vector, str) and vector.strip():
        return [(("weights",), Name(f"{vector.strip()}[{index}]")) for index in range(parts - 1)]
    weights = read_slots(given, "weights", parts - 1, f"one for each {part} but the last, which takes the rest")
    return [(("weights", index), weight) for index, weight in enumerate(weights)]


def check_weights(weights: Sequence[tuple[Key, Slot]], ranges: Ranges, part: str) -> None:
    for key, weight in weights:
        with under(*key):
            FRACTION.check(weight, ranges)
    least = sum(reach[0] for _, weight in weights if (reach := known_range(weight, ranges)))
    if least > 1 + ROUNDING:
        raise InputError(f"these sum to {least:g}, and must leave a share of 1 for the last {part}.", ("weights",))
