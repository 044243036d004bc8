"""The density of the two masses of a binary, for any spectrum of primary masses that is a sum of pieces."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from typing import ClassVar

import numpy as np
from numpy.polynomial.legendre import leggauss

from hiermc.arrays import Array, Ranges, Values, numerical, scaled_exp
from hiermc.errors import InputError
from hiermc.populations.arguments import check_order, known_range
from hiermc.populations.base import Plausible, Prepared
from hiermc.populations.family import Family, SlotValues
from hiermc.populations.rejection import draw_under_stairs
from hiermc.populations.scratch import Scratch, as_points, log_add, nan_outside
from hiermc.populations.taper import RatioNormaliser, log_excesses, sharpness, suppression
from hiermc.slots import Computed, Slot

NODES, WEIGHTS = leggauss(32)
MARGINAL_NODES = 96


class Piece(ABC):
    """One term of f(m1), which holds this share of f before the taper."""

    share: Array | float

    @abstractmethod
    def knots(self) -> Sequence[Array]:
        """Rising masses that span the piece, with no kink between them. The pieces of a model give equally many."""

    @abstractmethod
    def log_shape(self, mass: Array, log_mass: Array, level: Array | float) -> Scratch:
        """ln of the piece, not normalised, plus `level`. It need not vanish outside the support of the whole."""


class Masses(Family):
    """p(m1, q) = f(m1) S(m1) / ∫ f S dm1 · q^beta S(q m1) / ∫ q^beta S(q m1) dq

    A model gives the `pieces` of f, and declares their slots with beta, mmin, mmax and delta_m.
    """

    dimension = 2
    highest: ClassVar[str] = "mmax"
    """The slot at which the support ends."""

    @staticmethod
    @abstractmethod
    def pieces(s: SlotValues) -> list[Piece]: ...

    @property
    def plausible(self) -> Plausible:
        limits = (0.01, 1e10, "masses are in solar masses"), (0.0, 1.0, "the mass ratio is m2/m1, at most 1")
        return dict(zip(self.of, limits, strict=False))

    @cached_property
    def edge_names(self) -> frozenset[str]:
        return self._slots["mmin"].names | self._slots["mmax"].names

    def check(self, ranges: Ranges) -> None:
        super().check(ranges)
        check_order([self._slots["mmin"]], [self._slots["mmax"]], ranges, "mmax")
        mmax, highest = (known_range(self._slots[name], ranges) for name in ("mmax", self.highest))
        if mmax and highest and mmax[1] > highest[1]:
            raise InputError(
                f"reaches {mmax[1]:g}, above the ceiling of {highest[1]:g}. Lower it, or raise ceiling.", ("mmax",)
            )

    def conditions(self) -> list[Slot]:
        return [*super().conditions(), Computed(_in_order, [self._slots[n] for n in ("mmin", "mmax", self.highest)])]

    def bounds(self, values: Values) -> dict[str, tuple[Array, Array]]:
        low, high = (
            self._slots[name](values) if self._slots[name].names <= values.keys() else np.asarray(widest)
            for name, widest in (("mmin", 0.0), (self.highest, np.inf))
        )
        return dict(zip(self.of, [(low, high), (low / high, np.ones(()))], strict=True))

    @numerical
    def prepare(self, points: Values) -> Prepared:
        mass, ratio = (as_points(points[name]) for name in self.of)
        outside = nan_outside(mass, 0, self._numbers.get(self.highest, np.inf)) + nan_outside(ratio, 0, 1)
        mass = np.asarray(mass + outside)
        known = {name: points[name] for name in self.needs if name in points}
        varying = partial(self._varying, (mass, np.log(mass), np.log(ratio), mass * ratio), known)
        if len(known) == len(self.needs):
            return Prepared.constant(varying({}))
        return Prepared(np.zeros((), mass.dtype), varying)

    @numerical
    def _varying(self, features: tuple[Array, ...], known: Values, values: Values) -> Array:
        """ln[f(m1) q^beta S(m2) / G(m1)], in which S(m1) has cancelled."""
        mass, log_mass, log_ratio, secondary = features
        table = self._stacked({**values, **known})
        tabulated = _tabulate(type(self), table.tobytes(), table.shape, mass.dtype)
        s = tabulated.slot_values
        result = _log_spectrum(tabulated.pieces, tabulated.levels, mass, log_mass)
        result -= tabulated.normaliser(Scratch(mass) - s.mmin)
        result -= suppression(Scratch(secondary) - s.mmin, tabulated.sharpness)
        return (result + Scratch(log_ratio) * s.beta).settled()

    @numerical
    def draw(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> dict[str, Array]:
        table, rows = self._rows(values, shape)
        s = self._unstacked(table[..., None])
        levels, knots = _levels(self.pieces(s), s.mmin, s.delta_m)

        def tapered(log_density: Callable[..., Scratch], mass: Array, rows: Array) -> Array:
            s = self._unstacked(table[:, rows])
            return (log_density(s, mass, rows) - suppression(Scratch(mass) - s.mmin, sharpness(s.delta_m))).array

        def primary(s: SlotValues, mass: Array, rows: Array) -> Scratch:
            return _log_spectrum(self.pieces(s), levels[:, rows], mass, np.log(mass))

        def secondary(s: SlotValues, mass: Array, rows: Array) -> Scratch:
            return Scratch(np.log(mass)) * s.beta

        highest = getattr(s, self.highest)
        grid = np.concatenate([s.mmin, s.mmin + np.exp(log_excesses(s.mmin, s.delta_m, highest))], 1)
        knots = np.sort(np.concatenate([grid, s.mmax, *knots], 1)).clip(max=highest)
        mass = draw_under_stairs(partial(tapered, primary), knots, rows, rng)
        ratio = draw_under_stairs(partial(tapered, secondary), grid, rows, rng, below=mass) / mass
        return dict(zip(self.of, (mass, ratio), strict=True))

    @numerical
    def marginal(self, name: str, x: Array, values: Values) -> Array:
        """The density of m1 or of q alone, (row, point), for `x` of (1, point) and slots' values of (row, 1)."""
        s = self._unstacked(self._stacked(values).reshape(len(self.domains), -1, 1))
        highest = getattr(s, self.highest)
        if name == self.of[0]:
            pieces = self.pieces(s)
            log_density = _log_spectrum(pieces, _levels(pieces, s.mmin, s.delta_m)[0][..., None], x, np.log(x))
            log_density = log_density - suppression(Scratch(x) - s.mmin, sharpness(s.delta_m))
            return np.where((s.mmin < x) & (x <= highest), np.exp(log_density.array), 0)
        # The midpoint rule in u, with ln m1 rising as u² from m2 = mmin, where the density changes fastest.
        lowest, total = np.minimum(s.mmin / x, highest), np.zeros(())
        span = np.log(highest / lowest)
        for u in (np.arange(MARGINAL_NODES) + 0.5) / MARGINAL_NODES:
            mass = lowest * np.exp(span * u**2)
            points = dict(zip(self.of, (mass.astype(np.float32), x.astype(np.float32)), strict=True))
            total = total + np.exp(self.log_density({**values, **points})) * mass * u
        return total * 2 * span / MARGINAL_NODES

    @classmethod
    def _are_valid(cls, table: Array) -> Array:
        s = cls._unstacked(table)
        return super()._are_valid(table) & _in_order(s.mmin, s.mmax, getattr(s, cls.highest))


class _Tabulated:
    """What a model's density needs of the slots' values, in the shape of those values and the points' precision."""

    def __init__(self, model: type[Masses], content: bytes, shape: tuple[int, ...], dtype: np.dtype) -> None:
        table = model._valid_rows(np.frombuffer(content).reshape(shape))
        s = model._unstacked(table[..., None])
        self.levels = _levels(model.pieces(s), s.mmin, s.delta_m)[0].reshape(-1, *shape[1:]).astype(dtype)
        self.slot_values = model._unstacked(table.reshape(shape).astype(dtype))
        self.pieces, self.sharpness = model.pieces(self.slot_values), sharpness(self.slot_values.delta_m)
        highest = getattr(s, model.highest)
        self.normaliser = RatioNormaliser(s.beta, s.mmin, s.delta_m, highest, self.slot_values.mmin)


_tabulate = lru_cache(maxsize=4)(_Tabulated)  # samples and injections are weighed at the same values in turn


def _in_order(mmin: Array, mmax: Array, highest: Array) -> Array:
    return (mmin < mmax) & (mmax <= highest)


def _log_spectrum(pieces: Sequence[Piece], levels: Array, mass: Array, log_mass: Array) -> Scratch:
    return log_add([piece.log_shape(mass, log_mass, level) for piece, level in zip(pieces, levels, strict=True)])


def _levels(pieces: Sequence[Piece], mmin: Array, delta_m: Array) -> tuple[Array, Array]:
    """The levels, (piece, row), that give each piece its share and make ∫ f S = 1, and the masses that were summed.

    The rule is Gauss–Legendre in ln m, between each piece's knots and the end of the taper. Slots are (row, 1).
    """
    knee, spans = mmin + delta_m, [piece.knots() for piece in pieces]
    knots = np.array([[*span, np.maximum(np.minimum(knee, span[-1]), span[0])] for span in spans])
    edges = np.sort(np.log(knots).swapaxes(1, 2), 2)
    half = (edges[:, :, 1:] - edges[:, :, :-1]) / 2
    log_mass = (edges[:, :, :-1] + half * (1 + NODES)).reshape(*edges.shape[:2], -1)
    mass = np.exp(log_mass)
    log_shapes = [piece.log_shape(m, log_m, 0.0).array for piece, m, log_m in zip(pieces, mass, log_mass, strict=True)]
    terms, peak = scaled_exp(log_mass + log_shapes, 2)
    terms *= (half * WEIGHTS).reshape(terms.shape)
    heights = 1 / terms.sum(2, keepdims=True)
    for height, piece in zip(heights, pieces, strict=True):
        height *= piece.share
    taper = np.exp(-suppression(Scratch(mass) - mmin, sharpness(delta_m)).array)
    return (np.log(heights / (heights * terms * taper).sum((0, 2), keepdims=True)) - peak)[..., 0], mass
