"""Catalogues drawn from a model at its true hyper-parameters."""

from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array, Values, stream
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, under, whole_number
from hiermc.likelihoods import Likelihood
from hiermc.populations import Distribution

MAX_SOURCES = 10_000_000
_SOURCES, _NOISE, _ROWS = range(3)


@dataclass(frozen=True)
class Simulation:
    """`n` sources, with errors and covariates from the rows of `like` where the model needs columns."""

    n: int
    seed: int = 0
    noise: bool = True
    like: Catalogue | None = None

    def __post_init__(self) -> None:
        for key in ("n", "seed"):
            vars(self)[key] = whole_number(getattr(self, key), "sources", "simulate", key)
        if self.like is not None and not isinstance(self.like, Catalogue):
            vars(self)["like"] = Catalogue(self.like)
        if not 1 <= self.n <= MAX_SOURCES:
            raise InputError(f"must be from 1 to {MAX_SOURCES:,}, not {self.n}.", ("sources", "simulate", "n"))
        if self.seed < 0:
            raise InputError(f"must not be negative, not {self.seed}.", ("sources", "simulate", "seed"))

    def rows(self) -> Catalogue | None:
        """A row of `like` for each source: all of them in order if they are as many, else a random choice."""
        if self.like is None or len(self.like) == self.n:
            return self.like
        order = stream(self.seed, _ROWS).permutation(len(self.like))
        return self.like.take(np.resize(order, self.n))

    def run(
        self, likelihood: Likelihood, population: Distribution, hypers: Values, columns: Values
    ) -> tuple[Catalogue, dict[str, Array]]:
        """The catalogue and the sources' true values. `columns` are the population's covariates."""
        true = population.draw({**columns, **hypers}, (self.n,), stream(self.seed, _SOURCES))
        for name, values in true.items():
            if not np.isfinite(values).all():
                raise InputError(f"these values give no distribution of {name} to draw from.", ("truth",))
        with under("sources"):
            measured = likelihood.simulate(true, hypers, self.rows(), stream(self.seed, _NOISE) if self.noise else None)
        truth = {f"{name}_true": true[name] for name in likelihood.parameters}
        return Catalogue({**measured, **columns, **truth}, "the simulated catalogue"), true
