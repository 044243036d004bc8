"""The base of the one-dimensional families. It adds the support, `min` and `max`, and draws to a bare formula."""

from abc import abstractmethod
from functools import cached_property, partial, reduce
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_ndtr

from hiermc.arrays import Array, Ranges, Values, numerical
from hiermc.populations.arguments import Names, check_order, computed
from hiermc.populations.base import Prepared
from hiermc.populations.family import Family, SlotValues
from hiermc.populations.scratch import Scratch, as_points, nan_outside
from hiermc.populations.truncation import Truncation
from hiermc.slots import Computed, Number, Slot

Features = tuple[Array, ...]


class Univariate(Family):
    """A distribution of one parameter, renormalised between `min` and `max`.

    A family declares `domains` and `support`, and gives `log_pdf`, `score` and `quantile` for its uncut form. One
    that lists `min` and `max` in its `domains` normalises itself between them.
    """

    dimension = 1
    extras = ("min", "max")
    support: tuple[float, float] = (-np.inf, np.inf)
    upper_edges: ClassVar[tuple[str, ...]] = ("max",)
    dear_quantile: ClassVar[bool] = False
    """Whether `quantile` costs a root search, so that the sampler does better to interpolate it."""

    def __init__(self, /, of: Names = None, **slots: Any) -> None:
        super().__init__(of, **slots)
        self._lower = [self._slots[name] for name in ["min"] if name in self._slots]
        self._upper = [self._slots[name] for name in self.upper_edges if name in self._slots]
        self._cut_below, self._cut_above = (name in self.given and name not in self.domains for name in self.extras)
        self._is_cut = self._cut_below or self._cut_above

    def features(self, x: Array) -> Features:
        """What `log_pdf` needs of the points. It is computed once for many values of the slots."""
        return (x,)

    def log_fixed(self, features: Features) -> Array | None:
        """A term of the log density that no slot enters, and that `log_pdf` leaves out."""
        return None

    @abstractmethod
    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        """The uncut log density plus `offset`, which joins the normaliser to save a pass over the points."""

    @abstractmethod
    def score(self, x: Array, s: SlotValues) -> Array:
        """Φ⁻¹ of the uncut CDF, for x in the support or at its edges."""

    @abstractmethod
    def quantile(self, z: Array, s: SlotValues) -> Array:
        """The inverse of `score`."""

    def uncut_log_density(self, x: Array, s: SlotValues) -> Array:
        features = self.features(x)
        log_pdf, fixed = self.log_pdf(features, s, 0.0), self.log_fixed(features)
        return (log_pdf if fixed is None else log_pdf + fixed).array

    @numerical
    def from_score(self, z: Array, values: Values) -> Array:
        """The point below which lies the share Φ(z) of the distribution, or NaN if the slots' values make none."""
        z = np.asarray(z, float)
        x = self._truncation(values).quantile(z) if self._is_cut else self.quantile(z, self._slot_values(values))
        if self.edge_names:
            x = np.where(np.greater(*self._edges(values)), np.nan, x)
        return self._where_valid(x, values)

    @numerical
    def to_score(self, x: Array, values: Values) -> Array:
        """The inverse of `from_score`. It is -inf below the support and inf above it."""
        x = np.asarray(x, float)
        if self._lower or self._upper or self.support != Univariate.support:
            x = np.clip(x, *self._edges(values))
        return self._truncation(values).score(x) if self._is_cut else self.score(x, self._slot_values(values))

    def draw(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> dict[str, Array]:
        return {self.of[0]: self.from_score(rng.standard_normal(shape), values)}

    def bounds(self, values: Values) -> dict[str, tuple[Array, Array]]:
        return {self.of[0]: self._edges(values)}

    @cached_property
    def edge_names(self) -> frozenset[str]:
        return frozenset().union(*(edge.names for edge in self._lower + self._upper))

    def check(self, ranges: Ranges) -> None:
        super().check(ranges)
        low, high = map(Number, self.support)
        check_order([low, *self._lower], [high, *self._upper], ranges, "max" if "max" in self.given else "min")

    def conditions(self) -> list[Slot]:
        lower = self._lower or [Number(self.support[0])] * (self.support[0] > -np.inf)
        return super().conditions() + [Computed(np.less, (low, high)) for low in lower for high in self._upper]

    def cut(self, edges: dict[str, Slot]) -> Self:
        """A copy that is also truncated at these values of `min` and `max`."""
        slots = dict(self.given)
        for name, edge in edges.items():
            tighter = np.maximum if name == "min" else np.minimum
            slots[name] = computed(tighter, slots[name], edge) if name in slots else edge
        return self._rebuilt(self.of, slots)

    @numerical
    def prepare(self, points: Values) -> Prepared:
        x = as_points(points[self.of[0]])
        low, high = self._edges(points)
        largest = np.finfo(x.dtype).max
        outside = nan_outside(x, np.maximum(low, -largest), np.minimum(high, largest))
        features = self.features(x + outside)
        fixed, log_fixed = Scratch(outside, owned=True), self.log_fixed(features)
        if log_fixed is not None:
            fixed += log_fixed
        known = {name: points[name] for name in self.needs if name in points}
        varying = partial(self._varying, features, None if self.edge_names <= known.keys() else x, known)
        if len(known) == len(self.needs):
            return Prepared.constant((fixed + varying({})).settled())
        return Prepared(fixed.settled(), varying)

    @numerical
    def _varying(self, features: Features, unchecked: Array | None, known: Values, values: Values) -> Array:
        """`unchecked` holds the points if some edge was not known when they were prepared."""
        values = self._gathered(known, values, features[0].ndim)
        log_pdf = self.log_pdf(features, self._admitted(values), -self._log_mass(values) if self._is_cut else 0.0)
        if unchecked is not None:
            log_pdf += nan_outside(unchecked, *self._edges(values))
        return log_pdf.settled()

    def _edges(self, values: Values) -> tuple[Array, Array]:
        """The support, narrowed by each edge that can be worked out from `values`."""
        lower, upper = ([e(values) for e in edges if e.names <= values.keys()] for edges in (self._lower, self._upper))
        low, high = map(np.asarray, self.support)
        return reduce(np.maximum, lower, low), reduce(np.minimum, upper, high)

    def _log_mass(self, values: Values) -> Array:
        cut = self._truncation(values)
        if self._cut_below and self._cut_above:
            return cut.log_mass
        log_tail = log_ndtr(-cut.low_score if self._cut_below else cut.high_score)
        return np.where(log_tail > -np.inf, log_tail, np.nan)

    def _truncation(self, values: Values) -> Truncation:
        return self._truncate(values) if self._variables else self._constant_truncation

    @cached_property
    def _constant_truncation(self) -> Truncation:
        return self._truncate({})

    def _truncate(self, values: Values) -> Truncation:
        s, (low, high), far = self._slot_values(values), self._edges(values), np.asarray(np.inf)
        low_score = self.score(low, s) if self._cut_below else -far
        high_score = self.score(high, s) if self._cut_above else far
        return Truncation(self, s, low, high, low_score, high_score)


class Logarithmic(Univariate):
    """A family on x > 0 whose features are ln x and x."""

    support = (0.0, np.inf)

    def features(self, x: Array) -> Features:
        log_x = Scratch(x).apply(np.log)
        return (log_x + log_x.array * 0).array, x  # -inf · 0 is NaN, which puts x = 0 outside
