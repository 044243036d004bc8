"""The one error that users see, and the help that goes with it."""

import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Real
from types import UnionType
from typing import cast

Key = tuple[str | int, ...]


class InputError(ValueError):
    """Input that hiermc cannot use.

    `key` is the place in the job, such as ("population", 0, "sd"). `where` is the file and line, once known.
    """

    def __init__(self, cause: str, key: Key = (), where: str = "") -> None:
        super().__init__(cause, key, where)
        self.cause, self.key, self.where = cause, key, where

    def __str__(self) -> str:
        return ": ".join(part for part in (self.where, ".".join(map(str, self.key)), self.cause) if part)


class PointError(InputError):
    """A fault at one element of an array of points. Whoever made the points knows which source that is."""

    shape: tuple[int, ...] = ()
    index: tuple[int, ...] = ()


@contextmanager
def under(*key: str | int) -> Iterator[None]:
    """Place any InputError raised inside below this key of the job."""
    try:
        yield
    except InputError as error:
        error.key = key + error.key
        raise


@contextmanager
def by_default_under(*key: str | int) -> Iterator[None]:
    """Give this key to any InputError raised inside that has none."""
    try:
        yield
    except InputError as error:
        error.key = error.key or key
        raise


def suggest(name: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, or else a short list of them."""
    by_lower = {choice.lower(): choice for choice in valid}
    if nearest := get_close_matches(name.lower(), by_lower, n=1):
        return f" Did you mean '{by_lower[nearest[0]]}'?"
    choices = list(by_lower.values())
    return f" Choose from: {', '.join(choices[:24])}{', ...' if len(choices) > 24 else '.'}" if choices else ""


def whole_number(given: object, *key: str) -> int:
    """An int for anything that equals one, such as 1e4."""
    if isinstance(given, bool) or not isinstance(given, Real) or given % 1 != 0:
        raise InputError(f"expected a whole number, not {given!r}.", key)
    return int(cast(float, given))


def require_type(given: object, kind: type | UnionType, expected: str, *key: str) -> None:
    """Refuse a Python caller's argument of the wrong type, before it fails somewhere obscure."""
    if not isinstance(given, kind):
        raise InputError(f"expected {expected}, not {reprlib.repr(given)}.", key)
