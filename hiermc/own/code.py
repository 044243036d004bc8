"""Calling a user's code: its arguments by name, its errors and NaNs in the user's terms, and its way to workers."""

import inspect
import pickle
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from hiermc.arrays import Array, Values
from hiermc.errors import InputError, Key
from hiermc.own.digest import Walk, in_library

RIM = 1e30
"""Searches reach values beyond this and its inverse, where a sound formula may overflow to NaN."""


@contextmanager
def explained(name: str, key: Key = ()) -> Iterator[None]:
    """Turn an exception into an InputError that gives the deepest line of the user's own code."""
    try:
        yield
    except (Exception, SystemExit) as error:
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        places += [(error.filename or "", error.lineno)] if isinstance(error, SyntaxError) else []
        own = [f" at {file}:{line}" for file, line in places if not in_library(file)]
        if isinstance(error, InputError) and not own:  # hiermc's own verdict, which says where already
            raise
        advice = " Arguments are arrays: use np.where for `if`." if "truth value" in str(error) else ""
        raise InputError(f"{name} raised {type(error).__name__}{''.join(own[-1:])}: {error}{advice}", key) from error


class Portable:
    """Something of the user's, which can be sent to another machine."""

    def __init__(self, target: Any, name: str) -> None:
        self.target, self.name = target, name
        walk = Walk(self.target)
        self.digest, self._modules = walk.hash.hexdigest(), walk.modules

    def __getstate__(self) -> bytes:
        """By value, with the user's modules that it uses, since a worker may not have their files."""
        import cloudpickle

        names = (self._modules & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value()
        for name in names:
            cloudpickle.register_pickle_by_value(sys.modules[name])
        try:
            with explained(f"sending {self.name} to a worker"):
                return bytes(cloudpickle.dumps(vars(self)))
        finally:
            for name in names:
                cloudpickle.unregister_pickle_by_value(sys.modules[name])

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))


class Code(Portable):
    """A function, or an object with methods. A class is made into an object with no arguments."""

    def __init__(self, target: Any) -> None:
        name = getattr(target, "__name__", type(target).__name__)
        with explained(name):
            made = target() if isinstance(target, type) else target
        super().__init__(made, name)

    def method(self, *names: str) -> "Function | None":
        """The first of these methods that the object has."""
        return next((Function(self, name) for name in names if callable(getattr(self.target, name, None))), None)

    def main(self, *names: str) -> "Function":
        """One of these methods, or else the function itself."""
        if not (method := self.method(*names)) and not callable(self.target):
            raise InputError(f"{self.name} must be a function, or a class with a method {' or '.join(names)}.")
        return method or Function(self, "")


class Function:
    def __init__(self, code: Code, method: str) -> None:
        self.code, self.method = code, method
        self.name = f"{code.name}.{method}" if method else code.name
        with explained(self.name):
            found = inspect.signature(self._callable).parameters.values()
        if any(each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in found):
            raise InputError(f"{self.name} is called by its arguments' names, so it cannot have *args, ** or /.")
        self.arguments = tuple(each.name for each in found)
        self.optional = tuple(each.name for each in found if each.default is not each.empty)

    @property
    def _callable(self) -> Callable[..., Any]:
        return getattr(self.code.target, self.method) if self.method else self.code.target

    def __call__(self, values: Mapping[str, Any], key: Key = ()) -> Any:
        """Call it with those of `values` that it names."""
        with explained(self.name, key), np.errstate(all="ignore"):
            return self._callable(**{name: _read_only(values[name]) for name in self.arguments if name in values})

    def array(self, values: Values, key: Key = ()) -> Array:
        """One number for each element of the arguments, broadcast together."""
        shape = np.broadcast_shapes(*(np.shape(values[name]) for name in self.arguments if name in values))
        result = np.asarray(self(values, key))
        if result.dtype.kind not in "fiub":
            raise InputError(f"{self.name} must return real numbers, not {result!r:.60}.", key)
        if result.shape != shape:
            cause = f"{self.name} returned shape {result.shape} for arguments that broadcast to {shape}."
            raise InputError(f"{cause} It must return one number for each element, with no sum over them.", key)
        return result.astype(float, copy=False)


def first_fault(faulty: Array, variables: Values) -> tuple[int, ...] | None:
    """The index of the first fault at which these values are all ordinary numbers."""
    for value in variables.values() if faulty.any() else ():
        faulty = faulty & (np.abs(value) < RIM) & ((np.abs(value) > 1 / RIM) | (value == 0))
    return tuple(map(int, np.unravel_index(faulty.argmax(), faulty.shape))) if faulty.any() else None


def listed(values: Values, shape: tuple[int, ...] = (), index: tuple[int, ...] = ()) -> str:
    return ", ".join(f"{name} = {np.broadcast_to(value, shape)[index]:.7g}" for name, value in values.items())


def _read_only(value: Any) -> Any:
    """In float64, and safe from `x -= mean`, which would move the sampler's points."""
    if isinstance(value, np.ndarray | np.floating) and value.dtype.kind == "f":
        value = np.asarray(value, float).view()
        value.flags.writeable = False
    return value
