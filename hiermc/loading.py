"""Imports at the least cost, since they are most of a small job's time."""

import builtins
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from threading import get_ident
from types import ModuleType
from typing import Any

from hiermc.interpreter import collector_paused, with_stack_room

DEFERRED = {
    "emcee": "scipy.stats:gaussian_kde h5py",
    "arviz_stats": "scipy:stats scipy.stats:circmean scipy.interpolate:CubicSpline scipy.optimize:brentq "
    "scipy.signal:convolve scipy.signal:convolve2d scipy.signal.windows:gaussian scipy.sparse:coo_matrix xarray",
    "numpy": "numpy.f2py numpy.testing numpy.ma",  # SciPy reads every attribute of NumPy, which loads these
    "pydantic": "importlib.metadata:entry_points",
}
"""By library, imports that a run does not use. A:B is `from A import B`, and A alone is `import A`."""


def import_lightly(name: str) -> ModuleType:
    """Import a module, while the libraries that it loads get stand-ins for their DEFERRED imports."""
    if name in sys.modules:
        return import_module(name)
    with collector_paused():
        try:
            with _deferring():
                return with_stack_room(import_module, name)
        except TypeError:  # another version of a library may need more of a stand-in than it gives
            return import_module(name)


class StandIn:
    """A module, or a name in one, that is imported when it is first used. It never enters `sys.modules`."""

    def __init__(self, module: str, name: str = "") -> None:
        self._module, self._name = module, name

    def _real(self) -> Any:
        module = import_module(self._module)
        return getattr(module, self._name) if self._name else module

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real(), name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._real()(*arguments, **keywords)

    def __mro_entries__(self, _: object) -> tuple[type]:
        return (self._real(),)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self._real())

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return StandIn, (self._module, self._name)


@contextmanager
def _deferring() -> Iterator[None]:
    """Only the listed statements of the listed libraries are answered. Any other import is the usual one."""
    usual, thread = builtins.__import__, get_ident()
    deferred = {library: set(imports.split()) for library, imports in DEFERRED.items()}

    def lightly(
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> Any:
        listed = globals and deferred.get(str(globals.get("__name__")).partition(".")[0])
        if listed and not level and get_ident() == thread and (found := _stand_in(name, fromlist, listed)):
            return found
        return usual(name, globals, locals, fromlist or (), level)

    builtins.__import__ = lightly
    try:
        yield
    finally:
        deferred.clear()  # in case another hook has since wrapped this one, and so keeps it
        if builtins.__import__ is lightly:
            builtins.__import__ = usual


def _stand_in(module: str, names: Sequence[str] | None, listed: set[str]) -> StandIn | None:
    """What `__import__` returns for a statement that is listed and would load something."""
    if names and listed.issuperset(f"{module}:{name}" for name in names):
        if module in sys.modules and vars(sys.modules[module]).keys() >= set(names):
            return None
        holder = StandIn(module)
        vars(holder).update({name: StandIn(module, name) for name in names})
        return holder
    if names is None and module in listed and module not in sys.modules:  # C code passes [], and reads sys.modules
        package, _, child = module.partition(".")
        holder = StandIn(package)
        vars(holder).update({child: StandIn(module)} if child else {})
        return holder
    return None
