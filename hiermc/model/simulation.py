"""Catalogues drawn from a model at its true hyper-parameters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hiermc.arrays import Array, Values, stream
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, under, whole_number
from hiermc.likelihoods import Likelihood
from hiermc.likelihoods.base import Detection
from hiermc.populations import Distribution

MAX_SOURCES, MAX_DRAWS = 10_000_000, 30_000_000
FIRST_BATCH, LARGEST_BATCH = 128, 4096
"""Sources are drawn in batches that do not depend on `n`, so a larger catalogue begins with the smaller one."""
_SOURCES, _NOISE, _ROWS = range(3)
_KEY = ("sources", "simulate")


@dataclass(frozen=True)
class Simulation:
    """`n` detected sources; or those detected among `n_total`, or among the true values that `file` lists.

    Errors and covariates come from the rows of `like` or `file` where the model needs columns.
    """

    n: int | None = None
    seed: int = 0
    noise: bool = True
    like: Catalogue | None = None
    file: Catalogue | None = None
    n_total: int | None = None

    def __post_init__(self) -> None:
        if sum(given is not None for given in (self.n, self.n_total, self.file)) != 1:
            raise InputError("needs one of n, n_total and file, and only one.", _KEY)
        for key in ("like", "file"):
            if not isinstance(getattr(self, key), Catalogue | None):
                vars(self)[key] = Catalogue(getattr(self, key))
        for key, least, most in (("n", 1, MAX_SOURCES), ("n_total", 1, MAX_SOURCES), ("seed", 0, 2**63)):
            if getattr(self, key) is not None:
                vars(self)[key] = number = whole_number(getattr(self, key), *_KEY, key)
                if not least <= number <= most:
                    rule = f"must be from 1 to {MAX_SOURCES:,}" if least else "must not be negative"
                    raise InputError(f"{rule}, not {number}.", (*_KEY, key))

    @property
    def template(self) -> Catalogue | None:
        """Where errors and covariates come from."""
        return self.like or self.file

    @property
    def size(self) -> int:
        return self.n or self.n_total or len(self.file or ())

    def run(
        self,
        likelihood: Likelihood,
        population: Distribution,
        hypers: Values,
        covariates: Values,
        detection: Detection | None = None,
    ) -> Catalogue:
        """The catalogue, with `<name>_true` columns. `covariates` are the population's columns in the template."""
        most = MAX_DRAWS if self.n and detection else self.size
        kept, found, drawn = [], 0, 0
        for batch in self._batches(likelihood, population, hypers, covariates, most):
            tests = detection.tests(Catalogue(batch)).values() if detection else ()
            detected = np.logical_and.reduce([np.ones(len(next(iter(batch.values()))), bool), *tests])
            kept.append({name: column[detected] for name, column in batch.items()})
            found, drawn = found + int(detected.sum()), drawn + len(detected)
            if found >= self.size or (self.n and 2 * (found + 3) * most < self.n * drawn):
                break
        if found < (self.n or 1):
            cause = f"only {found} of {drawn:,} simulated sources pass, which is too few"
            raise InputError(f"{cause}. Check the selection and the truth.", ("selection",))
        columns = {name: np.concatenate([batch[name] for batch in kept])[: self.size] for name in kept[0]}
        catalogue = Catalogue(columns, "the simulated catalogue")
        catalogue.simulated = True
        return catalogue

    def _batches(
        self, likelihood: Likelihood, population: Distribution, hypers: Values, covariates: Values, most: int
    ) -> Iterator[dict[str, Array]]:
        """The columns of up to `most` sources, detected or not."""
        given = self._given(likelihood, population)
        order = np.arange(len(self.template or (0,)))
        if len(order) != self.size:
            order = stream(self.seed, _ROWS).permutation(order)
        start = number = 0
        while start < most:
            size, wanted = min(max(start, FIRST_BATCH), LARGEST_BATCH), slice(most - start)
            rows = order[np.arange(start, start + size) % len(order)]
            columns = {name: column[rows] for name, column in covariates.items()}
            if given:
                true = {name: values[start : start + size] for name, values in given.items()}
            else:
                true = _draw(population, {**columns, **hypers}, size, stream(self.seed, _SOURCES, number))
            true, columns = ({name: values[wanted] for name, values in part.items()} for part in (true, columns))
            like = self.template and self.template.take(rows[wanted])
            with under("sources"):
                measured = likelihood.simulate(true, hypers, like, stream(self.seed, _NOISE, number), self.noise)
            yield {**measured, **columns, **{f"{name}_true": true[name] for name in likelihood.parameters}}
            start, number = start + size, number + 1

    def _given(self, likelihood: Likelihood, population: Distribution) -> dict[str, Array]:
        """The true values in `file`. Where it has `<name>_true` beside `<name>`, that is the true one."""
        if self.file is None:
            return {}
        given = {}
        with under(*_KEY, "file"):
            for name in (*likelihood.parameters, *likelihood.nuisance):
                column = self.file.find(f"{name}_true") or name
                given[name] = x = self.file.numbers(column)
                for limits in (likelihood.plausible, population.plausible):
                    low, high, advice = limits.get(name, (-np.inf, np.inf, ""))
                    self.file.require((low <= x) & (x <= high), column, f"is out of range: {advice}")
        return given


def _draw(population: Distribution, values: Values, size: int, rng: np.random.Generator) -> dict[str, Array]:
    true = population.draw(values, (size,), rng)
    for name, drawn in true.items():
        if not np.isfinite(drawn).all():
            raise InputError(f"these values give no distribution of {name} to draw from.", ("truth",))
    return true
