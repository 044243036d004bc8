"""The contract of a distribution. The same objects serve as populations, mixture components and priors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hiermc.arrays import Array, Ranges, Values
from hiermc.errors import Key
from hiermc.slots import Number, Slot

Plausible = dict[str, tuple[float, float, str]]


@dataclass(frozen=True)
class Prepared:
    """A log density at fixed points, split so that what is free of the hyper-parameters is computed once.

    ln p = fixed + varying(hypers). Only the sum is sure to have the full shape: either part may be a 0-d zero.
    `varying` returns a new array, which the caller may overwrite.
    """

    fixed: Array
    varying: Callable[[Values], Array]

    @classmethod
    def constant(cls, fixed: Array) -> Self:
        """A density that needs nothing beyond its points."""
        return cls(fixed, _Zero(fixed.dtype))

    @property
    def varies(self) -> bool:
        return not isinstance(self.varying, _Zero)


@dataclass(frozen=True)
class _Zero:
    dtype: np.dtype

    def __call__(self, values: Values) -> Array:
        return np.zeros((), self.dtype)


class Distribution(ABC):
    """A normalised density over the parameters `of`, with slots that read other names.

    Densities come back in the precision of the points, float32 or float64. They are -inf outside the support, and
    wherever the slots' values make no distribution (a negative width, weights that exceed 1). Never NaN.
    """

    of: tuple[str, ...]
    required: ClassVar[tuple[str, ...]] = ()
    optional: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def signature(cls) -> str:
        """The slots' names, with the optional ones in brackets: `mean, sd, [min], [max]`."""
        return ", ".join([*cls.required, *(f"[{name}]" for name in cls.optional)])

    @classmethod
    def description(cls) -> str:
        """Its density, in one line."""
        return (cls.__doc__ or "").strip().partition("\n")[0]

    @abstractmethod
    def named(self, *of: str) -> Self:
        """A copy over these parameters, for a prior or component that was written without `of`."""

    @abstractmethod
    def slots(self) -> Iterator[tuple[Key, Slot]]:
        """Every slot as the user wrote it, with its place below this distribution in a job."""

    @cached_property
    def needs(self) -> frozenset[str]:
        """The names that it is conditional on."""
        return frozenset().union(*(slot.names for _, slot in self.slots())) - set(self.of)

    @property
    def plausible(self) -> Plausible:
        """For parameters with a physical unit: the lowest and highest believable value, and a hint about the unit."""
        return {}

    @abstractmethod
    def check(self, ranges: Ranges) -> None:
        """Raise InputError if a slot's number, or the range of the name in it, is not allowed there."""

    @abstractmethod
    def prepare(self, points: Values) -> Prepared:
        """The density at `points`, which hold `of` and every needed name that will not vary."""

    def log_density(self, values: Values) -> Array:
        prepared = self.prepare(values)
        return prepared.fixed + prepared.varying(values)

    @abstractmethod
    def draw(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> dict[str, Array]:
        """Draws of each parameter, of this shape, to which the slots' values must broadcast."""

    @abstractmethod
    def bounds(self, values: Values) -> dict[str, tuple[Array, Array]]:
        """For each parameter, an interval that holds all draws.

        An edge that depends on a name that is not in `values` is replaced by the widest that it can be.
        """

    @abstractmethod
    def branches(self) -> "list[Branch]":
        """The density written as a weighted sum of products that hold no mixture."""


class Factor(Distribution):
    """A distribution that is not made of others: one-dimensional, or joint as the Galaxy is."""

    @property
    def edge_names(self) -> frozenset[str]:
        """The names that move the edges of the support."""
        return frozenset()

    def conditions(self) -> list[Slot]:
        """Slots that are all true where the slots' values make a distribution."""
        return []

    def branches(self) -> "list[Branch]":
        return [Branch(Number(0.0), (self,))]


@dataclass(frozen=True)
class Branch:
    """One term of a population: a choice of component in each of its mixtures."""

    log_weight: Slot
    """It is -inf if any component is impossible, so it may read the components' widths and edges too."""
    factors: tuple[Factor, ...]
    """Each comes after those that it is conditional on."""
    components: tuple[str, ...] = ()
    """A label for each component chosen, such as `distance_0`: the mixture's first parameter, and the index.
    A component of a mixture within that one is `distance_0_1`, or `distance_0_mass_1` if it is over `mass`."""
