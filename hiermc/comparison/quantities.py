"""Quantities derived from a binary's masses, and what a detector does to a population."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array, Values
from hiermc.errors import InputError, suggest
from hiermc.likelihoods.coordinates import COORDINATES, Coordinate

DERIVED: dict[str, Callable[[Array, Array], Array]] = {
    "chirp_mass": lambda a, b: (a * b) ** 0.6 / (a + b) ** 0.2,
    "total_mass": np.add,
    "mass_ratio": lambda a, b: np.minimum(a, b) / np.maximum(a, b),
    "mass_1": np.maximum,
    "mass_2": np.minimum,
}


def ingredients(name: str, known: Collection[str]) -> tuple[str, ...]:
    """Those of the `known` names that a quantity is computed from."""
    if name in known:
        return (name,)
    for pair in (("mass_1", "mass_2"), ("mass_1", "mass_ratio")):
        if name in DERIVED and all(each in known for each in pair):
            return pair
    raise InputError(f"has no parameter '{name}'.{suggest(name, known)}")


def quantity(name: str, values: Values) -> Array:
    first, *other = ingredients(name, values)
    if not other:
        return values[first]
    return DERIVED[name](values[first], values[other[0]] * (values[first] if other == ["mass_ratio"] else 1))


@dataclass(frozen=True)
class Volume:
    """The surveyed volume, (x / reference)^power. An inspiral's amplitude goes as Mc^(5/6), hence 5/2."""

    reference: float
    of: str = "chirp_mass"
    power: float = 2.5

    def __call__(self, values: Values) -> Array:
        return (np.maximum(quantity(self.of, values), 0) / self.reference) ** self.power


@dataclass(frozen=True)
class Noise:
    """A measurement error that is Gaussian in x, or in ln x."""

    sd: float
    logarithmic: bool = False

    @property
    def coordinate(self) -> Coordinate:
        return COORDINATES["log" if self.logarithmic else "linear"]

    def check(self, name: str, x: Array) -> None:
        if self.logarithmic and x.min() <= 0:
            raise InputError(f"'{name}' reaches {x.min():g}, so its error cannot be a percentage.")

    def added(self, name: str, x: Array, rng: np.random.Generator) -> Array:
        self.check(name, x)
        return self.coordinate.parameter(self.coordinate.measure(x) + self.sd * rng.standard_normal(x.shape))


def positive(given: object, option: str) -> float:
    try:
        number = float(str(given))
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise InputError(f"expected a number above 0, not {given!r}.", (), option)
    return number


def noise(given: float | str) -> Noise:
    """From 0.5, or from 10%."""
    text = str(given).strip()
    sd = positive(text.removesuffix("%"), "--error")
    return Noise(sd / 100, True) if text.endswith("%") else Noise(sd)
