"""A user's subclass of a distribution, made to report its errors and reach workers as their functions do."""

import inspect
from typing import Any, ClassVar

from hiermc.errors import InputError
from hiermc.own.code import Portable, explained
from hiermc.populations import Distribution

GUARDED = ("bounds", "check", "draw", "from_score", "prepare", "to_score", "log_pdf", "score", "quantile")
"""The methods through which hiermc enters the user's code."""


class Travelling:
    origin: ClassVar[Portable]

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, (self.origin,), vars(self)


def from_subclass(kind: type[Distribution], keys: dict[str, Any]) -> Distribution:
    if inspect.isabstract(kind):
        raise InputError(f"{kind.__name__} must define {', '.join(sorted(kind.__abstractmethods__))}.", ("model",))
    with explained(kind.__name__, ("model",)):
        return _guarded(Portable(kind, kind.__name__))(**keys)


def _guarded(origin: Portable) -> Any:
    kind = origin.target
    methods = {name: explained(origin.name)(getattr(kind, name)) for name in GUARDED if hasattr(kind, name)}
    # Under the user's module, since that is how their factors are told from hiermc's.
    labels = {"origin": origin, "__module__": kind.__module__, "__doc__": kind.__doc__}
    return type(origin.name, (Travelling, kind), methods | labels)


def _blank(origin: Portable) -> Any:
    return object.__new__(_guarded(origin))
