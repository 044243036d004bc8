"""The proposal q_i(x | H) of each source, which turns base numbers into weighted points.

A frozen affine map takes them to *latent* coordinates, each of which is one of two things:

- the source's residual, so that the point stays with its measurement as H moves;
- where `carried`, its normal score under the population, so that the population carries it along. Under a hard
  limit, the score is that of the part of the population that the limit allows.

With nothing carried, no moving edge and a likelihood free of H, points are weighed once for all H.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_expit, log_ndtr, ndtri_exp

from hiermc.arrays import Array, Values, log_normal, lower_times, of_sources
from hiermc.errors import PointError
from hiermc.likelihoods.base import BASE_SCALE, Index, Rows
from hiermc.model import Model
from hiermc.populations import Branch, Univariate
from hiermc.populations.product import multiplied
from hiermc.populations.scratch import Scratch
from hiermc.sampler.base_numbers import log_base_density
from hiermc.sampler.quantiles import quantiles

OUT_OF_REACH = 25.0
"""An edge beyond this base number cuts off less than 1e-18 of a proposal."""


@dataclass(frozen=True)
class Fit:
    """The frozen numbers of the proposals in one branch."""

    carried: Array
    """(coordinate, source)."""
    mean: Array
    """(coordinate, source)."""
    root: Array
    """Cholesky factors of the covariance, (row, column, source)."""

    def take(self, index: Index, dtype: type = np.float64) -> Self:
        carried, mean, root = (of_sources(part, index) for part in (self.carried, self.mean, self.root))
        return type(self)(carried, mean.astype(dtype, copy=False), root.astype(dtype, copy=False))


Plan = list[Fit]
"""A Fit for each branch of the population."""


class Proposal:
    """q_i in one branch of the population, for all the sources of a model."""

    def __init__(self, model: Model, branch: Branch, fit: Fit) -> None:
        self.model, self.branch, self.fit = model, branch, fit
        self.axes = model.observations.axes
        self.rows = {name: row for row, name in enumerate(self.axes)}
        self.log_volume = np.log(np.diagonal(fit.root)).sum(1)
        factors = {self.rows[f.of[0]]: f for f in branch.factors if isinstance(f, Univariate) and self.axes}
        self.carriers = {row: factor for row, factor in factors.items() if fit.carried[row].any()}
        self.edges = {
            row: factor
            for row, factor in factors.items()
            if not factor.edge_names.isdisjoint(model.priors.names) and not fit.carried[row].all()
        }
        self.walls = {
            self.rows[name]: each.hard for name, each in model.observations.limits().items() if each.hard.any()
        }
        self.follows = bool(self.carriers or self.edges or model.observations.needs - set(model.priors.fixed))

    def weigh(self, base: Array, log_base: Array) -> Callable[[Values], Array]:
        """ln(L · population / q) at the points of these base numbers, as a function of the hyper-parameters."""
        log_terms = self._weigher(base, log_base)

        def naming_the_source(hypers: Values) -> Array:
            try:
                return log_terms(hypers)
            except PointError as error:
                if error.shape[-2:] == base.shape[-2:]:  # otherwise it came from a normalising integral
                    error.cause = f"for {self.model.catalogue.place(self.model.rows[error.index[-1]])}, {error.cause}"
                raise

        return naming_the_source

    def _weigher(self, base: Array, log_base: Array) -> Callable[[Values], Array]:
        dtype, factors = base.dtype, self.branch.factors
        fixed = self.log_volume.astype(dtype) - log_base
        if self.follows:
            return lambda hypers: self._follow(base, hypers)[1] + fixed + self._log_share(hypers)
        observations, constants = self.model.observations, self.model.priors.fixed
        points, log_weight = observations.points(self._latent(base, {})[0], constants)
        density = multiplied([factor.prepare(self.model.columns | points | constants) for factor in factors])
        fixed = fixed + log_weight + density.fixed

        def log_terms(hypers: Values) -> Array:
            terms = Scratch(density.varying(hypers), owned=True) + fixed if density.varies else Scratch(fixed)
            if self.branch.components:
                terms += self._log_share(hypers)
            if observations.reweighs:
                return terms.array + observations.log_reweight({**points, **hypers})
            return terms.array

        return log_terms

    def residuals(self, base: Array, hypers: Values) -> Array:
        """Where these base numbers put the sources."""
        rows = self._follow(base, hypers)[0] if self.carriers else self._latent(base, hypers)[0]
        return np.stack(np.broadcast_arrays(*rows))

    def base(self, residuals: Array, hypers: dict[str, Array]) -> Array:
        """The inverse of `residuals`."""
        latent = list(residuals)
        if self.carriers:
            values = self.model.locate(residuals, hypers)[0]
            for row, factor in self.carriers.items():
                score = factor.to_score(values[factor.of[0]], values)
                if row in self.walls:
                    side, log_mass = self._allowed(row, values, hypers)
                    score = np.where(side == 0, score, -side * ndtri_exp(log_ndtr(-side * score) - log_mass))
                latent[row] = np.where(self.fit.carried[row], score, latent[row])
        unit, released = np.empty(residuals.shape, residuals.dtype), {}
        for row, centre in self._centres(unit):
            np.divide(latent[row] - centre, self.fit.root[row, row], out=unit[row])
            if row in self.edges:
                released[row] = _release(unit[row], *self._limits(row, centre, hypers))
        for row, base in released.items():
            unit[row] = base
        return unit

    def _allowed(self, row: int, values: Values, hypers: Values) -> tuple[Array, Array]:
        """The side of each hard limit that x lies on, else 0, and ln of the population's share on that side."""
        factor = self.carriers[row]
        edge, side = self.axes[factor.of[0]].beyond(self.walls[row], hypers)
        return side, np.where(side == 0, 0, log_ndtr(-side * factor.to_score(edge, values)))

    def _log_share(self, hypers: Values) -> Array:
        return self.branch.log_weight({**self.model.columns, **hypers})

    def _centres(self, unit: Array) -> Iterator[tuple[int, Array]]:
        """Each coordinate's centre given the earlier rows of `unit`, which the caller fills as it goes."""
        for row, mean in enumerate(self.fit.mean):
            yield row, sum((self.fit.root[row, earlier] * unit[earlier] for earlier in range(row)), mean)

    def _limits(self, row: int, centre: Array, hypers: Values) -> tuple[Array, Array]:
        """The population's edges as base numbers."""
        name = self.edges[row].of[0]
        low, high = self.axes[name].interval(*self.edges[row].bounds({**self.model.columns, **hypers})[name], hypers)
        free, scale = self.fit.carried[row], self.fit.root[row, row]
        return np.where(free, -np.inf, (low - centre) / scale), np.where(free, np.inf, (high - centre) / scale)

    def _latent(self, base: Array, hypers: Values) -> tuple[list[Array], Array | float]:
        """Latent coordinates, and the change in ln(1/q) from truncating q at the edges that move with H."""
        log_change: Array | float = 0.0
        if self.edges:
            walkers = max(len(value) for value in hypers.values() if value.ndim)
            unit = np.array(np.broadcast_to(base, (len(base), walkers, base.shape[2], len(self.model))))
            log_change = np.zeros(unit.shape[1:])
            for row, centre in self._centres(unit):
                if row in self.edges:
                    low, high = np.broadcast_arrays(*self._limits(row, centre, hypers))
                    near = ~((low < -OUT_OF_REACH) & (high > OUT_OF_REACH)).reshape(-1, len(self.model)).all(0)
                    free = unit[row][..., near]
                    held, log_mass = _confine(free, low[..., near], high[..., near])
                    unit[row][..., near] = held
                    log_change[..., near] += log_mass + log_base_density(free[None]) - log_base_density(held[None])
            base = unit
        latent = lower_times(self.fit.root, base)
        for coordinate, mean in zip(latent, self.fit.mean.astype(base.dtype, copy=False), strict=True):
            coordinate += mean
        return latent, log_change

    def _follow(self, base: Array, hypers: Values) -> tuple[Rows, Array]:
        """Residuals, and ln(L · population) as a density of the latent coordinates, truncation included."""
        residuals, log_weight = self._latent(base, hypers)
        if not self.carriers:
            values, log_likelihood = self.model.locate(residuals, dict(hypers))
            return residuals, sum((f.log_density(values) for f in self.branch.factors), log_likelihood + log_weight)
        values = {**self.model.columns, **hypers}
        for factor in self.branch.factors:
            log_slope: Array | float = 0.0
            for name in factor.of:
                row, axis = self.rows[name], self.axes[name]
                values[name], slope = axis.parameter(residuals[row], hypers)
                log_slope = log_slope + slope
            if row in self.carriers:
                carried, score = self.fit.carried[row], residuals[row]
                term = log_normal(score) - np.log(np.abs(axis.line(hypers)[1]))
                whole = score
                if row in self.walls:
                    side, log_mass = self._allowed(row, values, hypers)
                    whole = np.where(side == 0, score, -side * ndtri_exp(log_ndtr(-side * score) + log_mass))
                    term = term + log_mass
                x = quantiles(self.carriers[row], whole, values)
                residuals[row] = axis.residual(x, hypers)
                if not carried.all():
                    term = np.where(carried, term, factor.log_density(values) + log_slope)
                    x, residuals[row] = np.where(carried, x, values[name]), np.where(carried, residuals[row], score)
                values[name] = x
            else:
                term = factor.log_density(values) + log_slope
            log_weight = log_weight + term
        residuals = list(np.broadcast_arrays(*residuals))
        if self.model.observations.reweighs:
            log_weight = log_weight + self.model.observations.log_reweight(values)
        # A carried point that the likelihood's coordinate cannot hold, such as x < 0 under a log, has no weight.
        return residuals, np.fmax(log_weight + self.model.observations.log_axes_weight(residuals, values), -np.inf)


def follows(model: Model, plan: Plan) -> bool:
    """Whether the points of any proposal move with the hyper-parameters."""
    return any(Proposal(model, branch, fit).follows for branch, fit in zip(model.branches, plan, strict=True))


def _confine(base: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """Squeeze logistic numbers into (low, high) at the same quantile. Also ln of the mass that is left."""
    e, a, b = base / BASE_SCALE, low / BASE_SCALE, high / BASE_SCALE
    below, above = np.logaddexp(log_expit(a), e + log_expit(b)), np.logaddexp(log_expit(-a), e + log_expit(-b))
    return BASE_SCALE * (below - above), log_expit(b) + log_expit(-a) + np.log(-np.expm1(a - b))


def _release(unit: Array, low: Array, high: Array) -> Array:
    """The inverse of `_confine`."""
    e, a, b = unit / BASE_SCALE, low / BASE_SCALE, high / BASE_SCALE
    return BASE_SCALE * (e + log_expit(-a) - log_expit(b) + np.log(np.expm1(a - e) / np.expm1(e - b)))
