"""A population with no assumed shape: a density that is constant in each of some fixed bins."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import ndtr, ndtri

from hiermc.arrays import Array, Ranges
from hiermc.errors import InputError, Key
from hiermc.populations.arguments import check_keywords, read_slot, read_slots
from hiermc.populations.family import SlotValues
from hiermc.populations.scratch import Scratch, stacked
from hiermc.populations.univariate import Features, Univariate
from hiermc.populations.weights import ROUNDING, check_weights, read_weights
from hiermc.slots import Computed, Slot

MAX_BINS = 256


class Histogram(Univariate):
    """p(x) = weight_k / (edge_(k+1) − edge_k) in bin k, where the last bin takes the rest of the weight

    The bins are `edges`, or `bins` equal ones from `min` to `max`. Beside `edges`, `min` and `max` cut as usual.
    """

    domains: ClassVar = {}
    required, optional = ("weights",), ("edges", "bins", "min", "max")

    def _read(self, slots: Mapping[str, Any]) -> dict[str, Slot]:
        check_keywords(slots, self.required, self.optional)
        self.edges = _read_edges(slots)
        self.support = float(self.edges[0]), float(self.edges[-1])
        self._written_weights = slots["weights"]
        self.weights = read_weights(slots["weights"], len(self.edges) - 1, "bin")
        self._weight_slots = {f"weight_{index}": weight for index, (_, weight) in enumerate(self.weights)}
        self._cuts = {name: read_slot(slots[name], name) for name in self.extras if {name, "edges"} <= slots.keys()}
        return self._weight_slots | self._cuts

    def _rebuilt(self, of: tuple[str, ...], given: Mapping[str, Slot]) -> Self:
        cuts = {name: given[name] for name in self.extras if name in given}
        return type(self)(of, edges=self.edges, weights=self._written_weights, **cuts)

    def slots(self) -> Iterator[tuple[Key, Slot]]:
        yield from self.weights
        yield from (((name,), edge) for name, edge in self._cuts.items())

    def check(self, ranges: Ranges) -> None:
        check_weights(self.weights, ranges, "bin")
        super().check(ranges)

    def conditions(self) -> list[Slot]:
        return [*super().conditions(), Computed(_are_shares, list(self._weight_slots.values()))]

    def features(self, x: Array) -> Features:
        return x, _passed(x, self.edges[1:-1].astype(x.dtype)).astype(np.intp)

    def log_pdf(self, features: Features, s: SlotValues, offset: Array | float) -> Scratch:
        x, bins = features
        table = np.log(self._shares(s) / np.diff(self.edges)) + np.asarray(offset)[..., None]
        return Scratch(_at(table.astype(x.dtype), bins), owned=True)

    def score(self, x: Array, s: SlotValues) -> Array:
        shares, bins = self._shares(s), self.features(x)[1]
        before, after = _sums_around(shares)
        height = _at(shares / np.diff(self.edges), bins)
        below = _at(before, bins) + height * (x - self.edges[:-1].take(bins))
        above = _at(after, bins) + height * (self.edges[1:].take(bins) - x)
        return np.copysign(ndtri(np.minimum(below, above)), below - above)

    def quantile(self, z: Array, s: SlotValues) -> Array:
        shares, tail = self._shares(s), ndtr(-np.abs(z))
        before, after = _sums_around(shares)
        bins = _passed(np.where(z < 0, tail, 1 - tail), np.moveaxis(before, -1, 0)[1:])
        low, high = self.edges[:-1].take(bins), self.edges[1:].take(bins)
        spread = _at(np.diff(self.edges) / np.maximum(shares, 1e-300), bins)
        x = np.where(z < 0, low + (tail - _at(before, bins)) * spread, high - (tail - _at(after, bins)) * spread)
        return np.clip(x, low, high)

    def _shares(self, s: SlotValues) -> Array:
        return _completed([getattr(s, name) for name in self._weight_slots])


def _completed(weights: Sequence[Array]) -> Array:
    """Every bin's weight along a new last axis. All are NaN where they are not shares of 1."""
    shares = np.moveaxis(stacked([*weights, np.zeros(())]), 0, -1).copy()
    shares[..., -1] = 1 + ROUNDING - shares.sum(-1)
    valid = shares.min(-1, keepdims=True) >= 0
    shares[..., -1] = np.maximum(shares[..., -1] - ROUNDING, 0)
    return np.where(valid, shares, np.nan)


def _are_shares(*weights: Array) -> Array:
    return ~np.isnan(_completed(weights)[..., 0])


def _sums_around(shares: Array) -> tuple[Array, Array]:
    """The weight before and after each bin."""
    return shares.cumsum(-1) - shares, shares[..., ::-1].cumsum(-1)[..., ::-1] - shares


def _passed(x: Array, thresholds: Array) -> Array:
    """How many of the thresholds each x has reached. Counting in bytes is faster than a search."""
    count = np.zeros(np.broadcast_shapes(x.shape, thresholds.shape[1:]), np.uint8)
    for threshold in thresholds:
        count += np.asarray(x >= threshold).view(np.uint8)
    return count


def _at(table: Array, bins: Array) -> Array:
    """Each point's entry in a table (..., bin) whose leading axes broadcast with the points."""
    starts = np.arange(0, table.size, table.shape[-1]).reshape(table.shape[:-1])
    return np.asarray(table.take(starts + bins, mode="wrap"))


def _read_edges(slots: Mapping[str, Any]) -> Array:
    if "edges" in slots:
        if "bins" in slots:
            raise InputError("cannot go with edges. Give edges, or else min, max and bins.", ("bins",))
        given = read_slots(slots["edges"], "edges")
        edges = np.array([_number(edge, "edges", index) for index, edge in enumerate(given)])
        if not 2 < len(edges) <= MAX_BINS + 1 or np.any(np.diff(edges) <= 0):
            raise InputError(f"expected 3 to {MAX_BINS + 1} numbers, each above the one before.", ("edges",))
        return edges
    if missing := [name for name in ("min", "max", "bins") if name not in slots]:
        raise InputError("missing. A histogram needs edges, or else min, max and bins.", (missing[0],))
    low, high, bins = (_number(read_slot(slots[name], name), name) for name in ("min", "max", "bins"))
    if bins not in range(2, MAX_BINS + 1):
        raise InputError(f"must be a whole number from 2 to {MAX_BINS}, not {bins:g}.", ("bins",))
    if low >= high:
        raise InputError(f"must be above min ({low:g}), not {high:g}.", ("max",))
    return np.linspace(low, high, int(bins) + 1)


def _number(given: Slot, *key: str | int) -> float:
    if given.names or not np.isfinite(given({})):
        raise InputError("must be a finite number, because the bins are fixed.", key)
    return float(given({}))
