"""How a job names code: `FILE.py:NAME`, or a token that stands for an object of this process."""

import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from hiermc.errors import InputError, suggest
from hiermc.files import user_path
from hiermc.own.code import explained
from hiermc.own.digest import digest

IN_FILE = re.compile(r"(?P<file>.+\.py)(:(?P<name>.*))?")
TOKEN = "python:"
METHODS = ("density", "log_density", "log_likelihood")

_objects: dict[str, Any] = {}


def names_code(text: object) -> bool:
    return isinstance(text, str) and bool(text.startswith(TOKEN) or IN_FILE.fullmatch(text))


def token(target: Any) -> str:
    """Text for an object in a job. It changes with the object's code, so a resumed study notices."""
    text = f"{TOKEN}{getattr(target, '__name__', type(target).__name__)}@{digest(target)[:16]}"
    _objects[text] = target
    return text


def resolve(text: str, folder: Path) -> Any:
    """The object that a job names. This runs its file."""
    if not (match := IN_FILE.fullmatch(text)):
        if text not in _objects:
            raise InputError("stands for an object of an earlier Python process. Pass the object, or FILE.py:NAME.")
        return _objects[text]
    module = vars(_run(folder / user_path(match["file"])))
    if match["name"] not in module:
        own = [name for name, item in module.items() if getattr(item, "__module__", "") == module["__name__"]]
        cause = f"{match['file']} defines no '{match['name']}'." if match["name"] else "write it as FILE.py:NAME."
        raise InputError(cause + suggest(match["name"] or "", own))
    return module[match["name"]]


def _run(file: Path) -> ModuleType:
    """A fresh module each time, so that an edit counts in a notebook. It cannot be imported, so it travels by value."""
    try:
        source = file.read_bytes()
    except OSError as error:
        advice = suggest(file.name, sorted(other.name for other in file.parent.glob("*.py")))
        raise InputError(f"cannot read {file}: {error.strerror}.{advice}") from None
    module, folder = ModuleType(f"_own_{file.stem}"), str(file.resolve().parent)
    module.__file__ = str(file)
    sys.modules[module.__name__] = module  # dataclasses look for it there
    sys.path.append(folder)
    try:
        with explained(file.name):
            exec(compile(source, str(file), "exec"), vars(module))
    finally:
        sys.path.remove(folder)
        del sys.modules[module.__name__]
    return module
