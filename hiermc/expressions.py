"""Arithmetic in text, parsed to a tree of listed operations. Nothing in the text is ever run as code."""

import ast
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from hiermc.arrays import Array
from hiermc.errors import InputError, suggest
from hiermc.loading import import_lightly

special = import_lightly("scipy.special")  # of the modules that use it, this is the first to be imported

MAX_LENGTH, MAX_DEPTH = 2000, 100
CONSTANTS = {"pi": np.pi, "inf": np.inf}
"""They are parsed as names, since a column or a hyper-parameter of the same name comes first."""


@dataclass(frozen=True)
class Match:
    """Whether a column holds this text."""

    column: str
    text: str


Tree = float | str | Match | tuple[Any, ...]
"""A number, a name, a match, or an operation's name and then its arguments."""


def _comparison(test: np.ufunc) -> Callable[[Array, Array], Array]:
    """True is 1, false is 0, and NaN is "unknown"."""
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.result_type(a, b).type(np.nan), test(a, b))


def _not(a: Array) -> Array:
    return np.asarray(1 - np.abs(np.sign(a)))


def _and(a: Array, b: Array) -> Array:
    """False and unknown is false, which lets `isfinite(x) and x > 0` guard a missing value."""
    return np.where((a == 0) | (b == 0), 0, np.abs(np.sign(a) * np.sign(b)))


_NUMPY = "sqrt cbrt exp expm1 log log10 log2 log1p abs sign floor ceil sin cos tan arcsin arccos arctan sinh cosh tanh"
FUNCTIONS: dict[str, tuple[int, Callable[..., Array]]] = {
    **{name: (1, getattr(np, name)) for name in (*_NUMPY.split(), "radians", "degrees")},
    "expit": (1, special.expit),
    "logit": (1, special.logit),
    "normal_cdf": (1, special.ndtr),
    "isfinite": (1, lambda a: np.isfinite(a).astype(a.dtype)),
    "arctan2": (2, np.arctan2),
    "hypot": (2, np.hypot),
    "min": (2, np.minimum),
    "max": (2, np.maximum),
    "where": (3, lambda test, a, b: np.where(np.isnan(test), test, np.where(test != 0, a, b))),
}
"""By name, the number of arguments and the function."""
_COMPARISONS = {
    "Lt": np.less,
    "LtE": np.less_equal,
    "Gt": np.greater,
    "GtE": np.greater_equal,
    "Eq": np.equal,
    "NotEq": np.not_equal,
}
_OPERATIONS: dict[str, Callable[..., Array]] = {
    **{name: function for name, (_, function) in FUNCTIONS.items()},
    **{name: _comparison(test) for name, test in _COMPARISONS.items()},
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": np.divide,
    "Mod": np.mod,
    "Pow": np.power,
    "USub": np.negative,
    "UAdd": np.positive,
    "Not": _not,
    "And": _and,
    "Or": lambda a, b: _not(_and(_not(a), _not(b))),
}
"""Operators go by their names in `ast`."""
CONDITIONS = frozenset([*_COMPARISONS, "Not", "And", "Or", "isfinite"])
_HINTS = {
    r"\^": "Write a power as **, not ^.",
    r"[&|~]|!(?!=)": "Write and, or, not in place of &, |, ~ and !.",
    r"(?<![<>=!])=(?!=)": "Write == to compare.",
    r"[#;]": "It may not hold # or ;.",
}
_WORD = re.compile(r"""'[^']*'|"[^"]*"|`([^`]+)`|(?<![\w.])([^\W\d]\w*(?:\[\d+\])?)""")
_SYNTAX = "It may hold numbers, names, + - * / ** %, comparisons and functions. Put an odd name in `backticks`."


def parse(text: str) -> Tree:
    if len(text) > MAX_LENGTH:
        raise InputError(f"an expression may have {MAX_LENGTH:,} characters, and this has {len(text):,}.")
    words: list[str] = []

    def hide(word: re.Match[str]) -> str:
        """Python sees only placeholders, so `lambda` and `class` are names like any other."""
        if word[0] in ("and", "or", "not"):
            return word[0]
        words.append(word[1] or word[0][1:-1] if not word[2] else word[2])
        return f" {'_' if word.lastindex else 'text_'}{len(words) - 1} "

    code = " ".join(_WORD.sub(hide, text).split())
    try:
        for pattern, hint in _HINTS.items():
            if re.search(pattern, code):
                raise InputError(hint)
        with warnings.catch_warnings(action="ignore"):
            return _Reader(words).tree(ast.parse(code, mode="eval").body, 0)
    except InputError as error:
        cause = error.cause
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        cause = _SYNTAX
        if code.count("(") != code.count(")"):
            cause = "Its brackets do not pair up. Inside { } or [ ] in YAML, put quotes around one that has a comma."
    raise InputError(f"cannot read '{text[:80]}{'...' * (len(text) > 80)}' as an expression. {cause}")


@dataclass(frozen=True)
class _Reader:
    words: list[str]

    def word(self, node: ast.expr, prefix: str) -> str | None:
        found = isinstance(node, ast.Name) and re.fullmatch(rf"{prefix}(\d+)", node.id)
        return self.words[int(found[1])] if found else None

    def tree(self, node: ast.expr, depth: int) -> Tree:
        if depth > MAX_DEPTH:
            raise InputError(f"It is nested more than {MAX_DEPTH} operations deep.")
        if name := self.word(node, "_"):
            return name
        match node:
            case ast.Constant(int(value) | float(value)):
                if isinstance(value, int) and value > 2**53:
                    raise InputError("A whole number that large is not exact. Write it as 1e20, or compare it as text.")
                return float(value)
            case ast.BinOp(left, op, right) if type(op).__name__ in _OPERATIONS:
                return type(op).__name__, self.tree(left, depth + 1), self.tree(right, depth + 1)
            case ast.UnaryOp(sign, operand):
                return type(sign).__name__, self.tree(operand, depth + 1)
            case ast.BoolOp(joint, values):
                return _joined(type(joint).__name__, [self.tree(value, depth + len(values)) for value in values])
            case ast.Compare(left, ops, others):
                pairs = zip(ops, pairwise([left, *others]), strict=True)
                return _joined("And", [self.compared(type(op).__name__, pair, depth + len(ops)) for op, pair in pairs])
            case ast.Call(function, arguments, []) if name := self.word(function, "_"):
                if name not in FUNCTIONS:
                    raise InputError(f"There is no function '{name}'.{suggest(name.replace('ln', 'log'), FUNCTIONS)}")
                if len(arguments) != FUNCTIONS[name][0]:
                    raise InputError(f"{name} takes {FUNCTIONS[name][0]} argument(s), not {len(arguments)}.")
                return name, *(self.tree(argument, depth + 1) for argument in arguments)
        raise InputError(_SYNTAX)

    def compared(self, op: str, sides: tuple[ast.expr, ast.expr], depth: int) -> Tree:
        for one, other in (sides, sides[::-1]):
            if (text := self.word(one, "text_")) is not None:
                if not (column := self.word(other, "_")) or op not in ("Eq", "NotEq"):
                    raise InputError("Text can only be compared with a column, by == or !=.")
                return Match(column, text) if op == "Eq" else ("Not", Match(column, text))
        if any(isinstance(part, ast.Compare) and len(part.ops) > 1 for side in sides for part in ast.walk(side)):
            raise InputError("A chain such as a < b < c cannot itself be compared.")  # each would double the tree
        return op, *(self.tree(side, depth) for side in sides)


def _joined(op: str, parts: list[Tree]) -> Tree:
    return reduce(lambda left, right: (op, left, right), parts)


def leaves(tree: Tree) -> frozenset[Any]:
    """The names and matches in it."""
    if isinstance(tree, tuple):
        return frozenset().union(*map(leaves, tree[1:]))
    return frozenset() if isinstance(tree, float) else frozenset([tree])


def substituted(tree: Tree, parts: Mapping[Any, Tree]) -> Tree:
    if isinstance(tree, tuple):
        return tree[0], *(substituted(part, parts) for part in tree[1:])
    return parts.get(tree, tree)


def evaluate(tree: Tree, values: Mapping[Any, Array]) -> Array:
    """In floating point throughout. An operation on float32 points stays in float32; the others are in float64."""
    if not isinstance(tree, tuple):
        leaf = np.asarray(tree if isinstance(tree, float) else values[tree])
        return leaf if leaf.dtype.kind == "f" else leaf.astype(float)
    arguments = [evaluate(part, values) for part in tree[1:]]
    if any(argument.dtype == np.float32 for argument in arguments):
        arguments = [argument.astype(np.float32, copy=False) for argument in arguments]
    return np.asarray(_OPERATIONS[tree[0]](*arguments))
