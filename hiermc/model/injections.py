"""A selection that is known through the injections that a search found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from hiermc.arrays import Array, Values, numerical, stream
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, require_type, suggest, under
from hiermc.likelihoods.base import Chances, Detection
from hiermc.model.trials import REPLICATES, Trials
from hiermc.populations import Distribution

MOST_BEYOND = 0.05
"""The share of a population that may lie outside the range of the injections."""


@dataclass(frozen=True)
class Injections:
    """`table` has a row for each found injection, of `generated` in `years`, with a column for each parameter.

    `draw_density` names the column of the density that they were drawn from, and `bounds` gives its range.
    """

    table: Any
    draw_density: str
    generated: float
    years: float | None = None
    bounds: Mapping[str, Sequence[float | None]] = field(default_factory=dict)


class FoundInjections(Detection):
    needs = frozenset()

    def __init__(self, given: Injections, parameters: Sequence[str], bounds: Mapping[str, tuple[float, float]]) -> None:
        table = given.table if isinstance(given.table, Catalogue) else Catalogue(given.table, "the injections")
        require_type(given.generated, Real, "a number", "generated")
        if not len(table) <= given.generated < np.inf:
            cause = (
                f"must count the missed injections too, so it cannot be {given.generated:g}: {len(table)} were found."
            )
            raise InputError(cause, ("generated",))
        if given.years is not None and not 0 < given.years < np.inf:
            raise InputError(f"must be positive, not {given.years:g}.", ("years",))
        for name in bounds:
            if name not in parameters:
                raise InputError(f"'{name}' is not a source parameter.{suggest(name, parameters)}", ("bounds", name))
        with under("draw_density"):
            density = table.numbers(given.draw_density)
            table.require(density > 0, given.draw_density, "is not positive, so this injection cannot have been drawn")
        with under("injections"):
            values = {name: table.numbers(name) for name in parameters}
        self.trials = Trials(values, -np.log(density), np.arange(len(table)) % REPLICATES, np.ones((1, len(table))))
        self.notes = table.notes
        self.generated, self.years, self.bounds = float(given.generated), given.years, dict(bounds)

    def tests(self, catalogue: Catalogue) -> dict[str, Array]:
        return {}

    def chances(self, points: Values, rng: np.random.Generator) -> Chances:
        raise NotImplementedError("injections bring their own trials")

    def content(self) -> list[Array]:
        return [*self.trials.values.values(), self.trials.log_weight.astype(np.float32), np.array([self.generated])]

    @numerical
    def beyond(self, population: Distribution, hypers: Values) -> dict[str, Array]:
        """By parameter, the share of each population, (walker, 1, 1), that lies outside the injections' range."""
        walkers = max(len(value) for value in hypers.values() if value.ndim)
        drawn = population.draw(hypers, (walkers, 1, 500), stream(0)) if self.bounds else {}
        return {n: ((drawn[n] < low) | (drawn[n] > high)).mean((1, 2)) for n, (low, high) in self.bounds.items()}

    def describe_reach(self, name: str, share: float) -> str:
        low, high = self.bounds[name]
        return (
            f"{share:.0%} of the population has {name} outside {low:g} to {high:g}, where nothing was injected. "
            "Cut the population there with `min` and `max`, or narrow its priors."
        )
