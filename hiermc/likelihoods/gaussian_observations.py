"""The weighted points of measurements with Gaussian errors, as the sampler asks for them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from hiermc.arrays import Array, Values, by_source, lower_times, of_sources
from hiermc.likelihoods.base import Axis, Index, Limits, Observations, Rows
from hiermc.likelihoods.shapes import Shape


@dataclass(frozen=True)
class GaussianObservations(Observations):
    """Residuals are errors in units of their sd, so they are normal with the errors' correlations."""

    axes: dict[str, Axis]
    spread: Array
    whiten: Array
    log_norm: Array
    notes: tuple[str, ...] = ()

    @classmethod
    def correlated(cls, axes: dict[str, Axis], correlation: Array, notes: tuple[str, ...] = ()) -> Self:
        root = np.linalg.cholesky(correlation)
        log_norm = -np.log(np.diagonal(root, axis1=1, axis2=2) * math.sqrt(2 * math.pi)).sum(1)
        return cls(axes, by_source(root), by_source(np.linalg.inv(root)), log_norm, notes)

    def __post_init__(self) -> None:
        needs = ((axis.error.names | axis.offset.names) - set(axis.columns) for axis in self.axes.values())
        vars(self).update(parameters=tuple(self.axes), needs=frozenset().union(*needs))

    def take(self, index: Index) -> Self:
        axes = {name: axis.take(index) for name, axis in self.axes.items()}
        spread, whiten, log_norm = (of_sources(part, index) for part in (self.spread, self.whiten, self.log_norm))
        return type(self)(axes, spread, whiten, log_norm)

    def points(self, residuals: Rows, hypers: Values) -> tuple[dict[str, Array], Array]:
        points, log_slopes = self._placed(residuals, hypers)
        return points, sum(log_slopes, self.log_residual_density(residuals))

    def _placed(self, residuals: Rows, hypers: Values) -> tuple[dict[str, Array], list[Array]]:
        placed = {name: self.axes[name].parameter(row, hypers) for name, row in zip(self.axes, residuals, strict=True)}
        return {name: x for name, (x, _) in placed.items()}, [slope for _, slope in placed.values() if slope.ndim]

    def log_residual_density(self, residuals: Rows) -> Array:
        total, *others = (np.square(pull, out=pull) for pull in lower_times(self.whiten, residuals))
        for square in others:
            total += square
        total *= -0.5
        total += self.log_norm.astype(total.dtype, copy=False)
        return total

    def content(self) -> Iterator[Array]:
        yield self.spread
        for axis in self.axes.values():
            yield from (axis.centre, axis.gain, *axis.columns.values())


@dataclass(frozen=True)
class ShapedObservations(GaussianObservations):
    """Some of the parameters have a Shape, whose pulls take the place of their residuals."""

    shapes: dict[str, Shape] = field(default_factory=dict)

    def take(self, index: Index) -> Self:
        return replace(super().take(index), shapes={name: shape.take(index) for name, shape in self.shapes.items()})

    def points(self, residuals: Rows, hypers: Values) -> tuple[dict[str, Array], Array]:
        points, log_slopes = self._placed(residuals, hypers)
        return points, sum(log_slopes, self.log_axes_weight(residuals, {**hypers, **points}))

    def log_axes_weight(self, residuals: Rows, values: Values) -> Array:
        pulls, excess = dict(zip(self.axes, residuals, strict=True)), np.zeros(())
        for name, shape in self.shapes.items():
            # A column comes before a source parameter of the same name.
            read = {key: value for key, value in values.items() if key in self.needs or key in shape.true}
            pulls[name], more = shape.weigh(self.axes[name], pulls[name], read)
            excess = excess + more
        log_weight = excess + self.log_residual_density(np.broadcast_arrays(*pulls.values()))
        return np.fmax(log_weight, -np.inf).astype(residuals[0].dtype, copy=False)

    def limits(self) -> dict[str, Limits]:
        return {name: Limits(s.side, s.side * s.sharp) for name, s in self.shapes.items() if s.side.any()}
