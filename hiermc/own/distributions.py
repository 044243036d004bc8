"""A user's density as a distribution like any other."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from hiermc.arrays import Array, Ranges, Values, numerical
from hiermc.errors import InputError, require_type, under, whole_number
from hiermc.own.code import Code, Function
from hiermc.own.density import PIECES, Density, edge_names
from hiermc.own.digest import is_own
from hiermc.own.subclasses import from_subclass
from hiermc.populations import Distribution, Prepared, Univariate
from hiermc.populations.arguments import ANY, Names, check_order, read_slots
from hiermc.populations.family import Family, SlotValues
from hiermc.populations.scratch import Scratch, as_points
from hiermc.slots import Slot

MAX_NODES = 1 << 22
"""In the first grid of one integral."""


class OwnFactor(Family):
    """Its slots are its function's further arguments, and the edges of its box."""

    def __init__(self, density: Density, /, of: Names = None, **slots: Any) -> None:
        function, self.density = density.function, density
        edges = [name for pair in edge_names(density.size) for name in pair]
        names = dict.fromkeys([*function.arguments[density.size :], *edges], ANY)
        required = tuple(name for name in names if name not in function.optional)
        vars(self).update(dimension=density.size, domains=names, required=required, optional=function.optional)
        super().__init__(of, **slots)

    def _rebuilt(self, of: tuple[str, ...], given: Mapping[str, Slot]) -> Self:
        return type(self)(self.density, of, **given)

    def slot_values(self, values: Values) -> dict[str, Array]:
        return vars(self._slot_values(values))

    @numerical
    def draw(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> dict[str, Array]:
        return dict(zip(self.of, self.density.draws(self.slot_values(values), shape, rng), strict=True))


class OwnUnivariate(OwnFactor, Univariate):
    def log_pdf(self, features: tuple[Array, ...], s: SlotValues, offset: Array | float) -> Scratch:
        return Scratch((self.density.log_density(list(features), vars(s)) + offset).astype(features[0].dtype), True)

    def score(self, x: Array, s: SlotValues) -> Array:
        return self.density.scores(x, vars(s))

    def quantile(self, z: Array, s: SlotValues) -> Array:
        return self.density.quantiles(z, vars(s))

    def cut(self, edges: dict[str, Slot]) -> Self:
        """What the user said of the normalisation and the draws does not hold between tighter edges."""
        return type(self)(replace(self.density, normalised=False, sampler=None), self.of, **super().cut(edges).given)


class OwnJoint(OwnFactor):
    def bounds(self, values: Values) -> dict[str, tuple[Array, Array]]:
        def edge(name: str, widest: float) -> Array:
            return self.given[name](values) if self.given[name].names <= values.keys() else np.asarray(widest)

        pairs = zip(self.of, edge_names(self.dimension), strict=True)
        return {name: (edge(low, -np.inf), edge(high, np.inf)) for name, (low, high) in pairs}

    def check(self, ranges: Ranges) -> None:
        for low, high in edge_names(self.dimension):
            check_order([self.given[low]], [self.given[high]], ranges, "max")

    def prepare(self, points: Values) -> Prepared:
        x = [as_points(points[name]) for name in self.of]
        known = {name: points[name] for name in self.needs if name in points}
        varying = partial(self._varying, [np.asarray(part, float) for part in x], x[0].dtype, known)
        if len(known) == len(self.needs):
            return Prepared.constant(varying({}))
        return Prepared(np.zeros((), x[0].dtype), varying)

    @numerical
    def _varying(self, x: list[Array], dtype: np.dtype, known: Values, values: Values) -> Array:
        log_density = self.density.log_density(x, self.slot_values({**values, **known}))
        return np.asarray(np.fmax(log_density, -np.inf), dtype)


def own_distribution(target: Any, /, of: Names = None, **keys: Any) -> Distribution:
    """The distribution of a function or class, given the keys that a job would have beside `model`."""
    if isinstance(target, type) and issubclass(target, Distribution):
        return from_subclass(target, {"of": of, **keys}) if is_own(target.__module__) else target(**{"of": of, **keys})
    if isinstance(target, Distribution):
        cause = f"is an object of {type(target).__name__}. Name the class, and give its slots in the job."
        raise InputError(cause, ("model",))
    with under("model"):
        code = Code(target)
        function, sampler = code.main("log_density", "density"), code.method("draw")
    stated = {key: getattr(code.target, key) for key in ("min", "max", "normalised") if hasattr(code.target, key)}
    if keys.keys() & stated.keys() & {"min", "max"}:  # other edges than those that the class was written for
        stated, sampler = stated | {"normalised": False}, None
    keys = stated | keys
    for key in ("min", "max"):
        if key not in keys:
            raise InputError("missing. A density of your own needs min and max, which may be -inf and inf.", (key,))
    size = len(keys["min"]) if isinstance(keys["min"], list | tuple) else 1
    if size > 1:
        for key in ("min", "max"):
            edges = read_slots(keys.pop(key), key, size, "one for each parameter")
            keys |= {f"{key}[{axis}]": edge for axis, edge in enumerate(edges)}
    elif isinstance(of, list | tuple) and len(of) > 1:
        raise InputError(f"expected a list of {len(of)} edges, one for each parameter.", ("min",))
    if len(function.arguments) < size:
        raise InputError(f"{function.name} must take the point as its first {size} argument(s).", ("model",))
    require_type(normalised := keys.pop("normalised", False), bool, "true or false", "normalised")
    pieces = whole_number(keys.pop("pieces", PIECES.get(size, 1)), "pieces")
    if pieces < 1 or (size in PIECES and (16 * pieces) ** size > MAX_NODES):
        raise InputError(f"must be from 1 to {MAX_NODES ** (1 / size) // 16:.0f}, not {pieces}.", ("pieces",))
    density = Density(function, size, _is_log(function, keys.pop("returns", None)), normalised, sampler, pieces)
    return (OwnUnivariate if size == 1 else OwnJoint)(density, of, **keys)


def _is_log(function: Function, returns: object) -> bool:
    """A name such as `log_normal` could mean either, so only the plainest names decide."""
    name = function.method or function.name
    named = "log_density" if name.endswith("log_density") else "density" if name == "density" else None
    if (returns or named) not in ("density", "log_density"):
        raise InputError(f"say what {function.name} returns: density or log_density.", ("returns",))
    if returns and named and returns != named:
        raise InputError(f"is {returns}, but the name {function.name} says {named}.", ("returns",))
    return (returns or named) == "log_density"
