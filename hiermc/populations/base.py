"""The contract of a distribution. The same objects serve as populations, mixture components and priors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from hiermc.arrays import Array, Values
from hiermc.errors import Key
from hiermc.slots import Slot

Ranges = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Prepared:
    """A log density at fixed points, split so that what is free of the hyper-parameters is computed once.

    ln p = fixed + varying(hypers).
    """

    fixed: Array
    varying: Callable[[Values], Array]


class Distribution(ABC):
    """A normalised density over the parameters `of`, with slots that read other names.

    Densities come back in the precision of the points, float32 or float64. They are -inf outside the support, and
    wherever the slots' values make no distribution (a negative width, weights that exceed 1). Never NaN.
    """

    of: tuple[str, ...]

    @abstractmethod
    def named(self, *of: str) -> Self:
        """A copy over these parameters, for a prior or component that was written without `of`."""

    @abstractmethod
    def slots(self) -> Iterator[tuple[Key, Slot]]:
        """Every slot as the user wrote it, with its place below this distribution in a job."""

    @property
    def needs(self) -> frozenset[str]:
        """The names that it is conditional on."""
        return frozenset().union(*(slot.names for _, slot in self.slots())) - set(self.of)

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


@dataclass(frozen=True)
class Branch:
    """One term of a population: a choice of component in each of its mixtures."""

    log_weight: Slot
    factors: tuple[Factor, ...]
    """Each comes after those that it is conditional on."""
    components: tuple[str, ...] = ()
    """A label for each component chosen, such as `distance_0`: the mixture's first parameter, and the index."""
