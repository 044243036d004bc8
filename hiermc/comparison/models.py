"""The two kinds of model, a density and a set of weighted samples, and each as a detector sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from hiermc.arrays import Array, Values, numerical, stream
from hiermc.comparison.quantities import Noise, Volume, ingredients, quantity
from hiermc.errors import InputError
from hiermc.populations import Distribution, Product

DRAWS = 50_000
"""How many samples stand in for a density where bins are needed."""


@dataclass(frozen=True)
class Sampled:
    points: Mapping[str, Array]
    weights: Array
    expected: float | None = None
    """The mean number of detections, if it is known."""
    counted: bool = False
    """Whether that mean comes from the samples, and so has their noise."""

    @property
    def size(self) -> float:
        """The effective number of samples."""
        return float(1 / np.sum((self.weights / self.weights.sum()) ** 2))

    def sampled(self, rng: np.random.Generator) -> "Sampled":
        return self

    def observed(
        self, of: Sequence[str], volume: Volume | None, errors: Mapping[str, Noise], rng: np.random.Generator
    ) -> "Sampled":
        """Selection acts on the true values, and the errors come after it."""
        weights = self.weights * volume(self.points) if volume else self.weights
        if not 0 < weights.sum() < np.inf:
            raise InputError("has no sample with a weight above 0.")
        points = {name: quantity(name, self.points)[weights > 0] for name in of}
        points |= {name: error.added(name, points[name], rng) for name, error in errors.items()}
        expected = _times(self.expected, weights.sum() / self.weights.sum())
        return Sampled(points, weights[weights > 0], expected, self.counted or volume is not None)


@dataclass(frozen=True)
class Analytic:
    population: Product
    hypers: Values
    expected: float | None = None
    volume: Volume | None = None
    mean_volume: float = 1.0

    @numerical
    def log_density(self, points: Values) -> Array:
        log_density = self.population.log_density({**self.hypers, **points})
        return log_density + np.log(self.volume(points) / self.mean_volume) if self.volume else log_density

    def sampled(self, rng: np.random.Generator, count: int = DRAWS) -> Sampled:
        points = self.population.draw(self.hypers, (count,), rng)
        return Sampled(points, self.volume(points) if self.volume else np.ones(count), self.expected)

    def observed(
        self, of: Sequence[str], volume: Volume | None, errors: Mapping[str, Noise], rng: np.random.Generator
    ) -> "Model":
        """A density still, where the marginal and the convolution separate from the rest. Otherwise samples."""
        kept = [factor for factor in self.population.factors if set(factor.of) <= set(of)]
        selects = set(ingredients(volume.of, self.population.of) if volume else ())
        linked = {name for factor in kept for name in factor.needs if name not in self.hypers}
        alone = {factor.of[0] for factor in kept if len(factor.of) == 1 and factor.needs <= self.hypers.keys()}
        alone -= linked | (selects if len(selects) > 1 else set())
        covered = {name for factor in kept for name in factor.of}
        if not (covered >= {*of, *linked, *selects} and alone >= errors.keys()):
            return self.sampled(rng).observed(of, volume, errors, rng)
        mean = self._mean(volume) if volume else 1.0
        for index, factor in enumerate(kept):
            if error := errors.get(factor.of[0]):
                from hiermc.comparison.blurring import Blurred

                kept[index] = Blurred(factor, self.hypers, error, volume if factor.of[0] in selects else None)
        remaining = None if selects & errors.keys() else volume
        return Analytic(Product(kept), self.hypers, _times(self.expected, mean), remaining, mean)

    @numerical
    def _mean(self, volume: Volume) -> float:
        mean = 0.0
        for branch in self.population.branches():
            # All models share these random numbers, so that the ratio of two close means is right.
            points = stratified(branch.factors, self.hypers, 2**18, stream(0))
            terms = np.exp(branch.log_weight({**self.hypers, **points})) * volume(points)
            if not terms.max() <= 0.01 * terms.sum():
                raise InputError(f"selection has no finite mean in this tail. Give '{volume.of}' a max.")
            mean += terms.mean()
        if not mean > 0:
            raise InputError(f"'{volume.of}' is never above 0, so nothing is detected.")
        return float(mean)


Model = Analytic | Sampled


def stratified(factors: Sequence[Distribution], hypers: Values, count: int, rng: np.random.Generator) -> Values:
    """Draws that form a Latin hypercube in every factor that has a quantile function."""
    points: dict[str, Array] = {}
    for factor in factors:
        if hasattr(factor, "from_score"):
            scores = ndtri((rng.permutation(count) + rng.random(count)) / count)
            points[factor.of[0]] = factor.from_score(scores, {**hypers, **points})
        else:
            points |= factor.draw({**hypers, **points}, (count,), rng)
    return points


def _times(expected: float | None, factor: float) -> float | None:
    return None if expected is None else float(expected * factor)
