"""YAML 1.2 to plain data with the line of every key, and back."""

import io
import math
import re
import warnings
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from hiermc.errors import InputError, Key

MAX_BYTES = 100_000
MAX_DEPTH = 32
MAX_VALUES = 20_000
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep."

CORE_TAG = "tag:yaml.org,2002:"
# People mean numbers by `inf` and `.5e3`, which ruamel leaves as text.
NUMBER_AS_TEXT = re.compile(r"[-+]?(inf|infinity|\.\d+e\d+)", re.IGNORECASE)


class YamlError(Exception):
    """Text that gives no plain data. The caller knows where the text came from."""

    def __init__(self, cause: str, line: int | None = None, key: Key = ()) -> None:
        self.cause, self.line, self.key = cause, line, key

    def at(self, where: str, *above: str | int) -> InputError:
        return InputError(self.cause, above + self.key, where)


def parse(text: bytes) -> tuple[Any, dict[Key, int]]:
    """The data, with every alias expanded into a copy, and the line on which each key or list item starts."""
    if len(text) > MAX_BYTES:
        raise YamlError(f"is larger than the {MAX_BYTES // 1000} kB allowed for a job. Is it the right file?")
    yaml = YAML(typ="safe", pure=True)
    try:
        with warnings.catch_warnings(action="ignore", category=YAMLWarning):
            root = yaml.compose(text)
    except MarkedYAMLError as error:
        raise _explained(error, text) from None
    except ReaderError as error:
        line = text[: error.position].count(b"\n") + 1
        raise YamlError("is not plain text in UTF-8, which a job must be.", line) from None
    except AssertionError as error:  # ruamel's answer to an unknown %YAML version
        raise YamlError(f"is not YAML 1.2: {error}.", 1) from None
    except RecursionError:
        raise YamlError(TOO_DEEP) from None
    builder = _Builder(yaml)
    return (None if root is None else builder.value(root, (), 0)), builder.lines


def dump(data: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.width = 120
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(data, text)
    return text.getvalue()


def _explained(error: MarkedYAMLError, text: bytes) -> YamlError:
    mark, context = error.problem_mark, error.context_mark
    cause = f"bad YAML: {error.problem}"
    if error.context:
        cause += f" ({error.context}{f' from line {context.line + 1}' if context else ''})"
    nearby = b"".join(text.splitlines()[max(mark.line - 1, 0) : mark.line + 1])
    if b"\t" in nearby:
        advice = "Replace the tabs with spaces."
    elif "\N{NO-BREAK SPACE}".encode() in nearby:
        advice = "Retype the spaces on this line and the one above: some are no-break spaces, as web pages have."
    elif "flow" in (error.context or ""):
        advice = "Check the brackets and commas."
    else:
        advice = "Check the indentation, and that a colon and a space follow each key."
    return YamlError(f"{cause}. {advice}", mark.line + 1)


class _Builder:
    """Walks the nodes itself, since ruamel's constructors keep no lines and set no limit on aliases."""

    def __init__(self, yaml: YAML) -> None:
        self.yaml = yaml
        self.lines: dict[Key, int] = {}
        self.count = 0

    def value(self, node: Node, key: Key, depth: int) -> Any:
        self.count += 1
        if self.count > MAX_VALUES:
            raise YamlError(f"holds more than {MAX_VALUES} values, counting each use of an alias.", _line(node))
        if depth > MAX_DEPTH:
            raise YamlError(TOO_DEEP, _line(node))
        kind = str(node.tag).removeprefix(CORE_TAG)
        if isinstance(node, MappingNode) and kind == "map":
            return self.mapping(node, key, depth + 1)
        if isinstance(node, SequenceNode) and kind == "seq":
            self.lines |= {(*key, index): _line(item) for index, item in enumerate(node.value)}
            return [self.value(item, (*key, index), depth + 1) for index, item in enumerate(node.value)]
        if isinstance(node, ScalarNode) and kind in ("str", "timestamp", "value"):
            return float(node.value) if not node.style and NUMBER_AS_TEXT.fullmatch(node.value) else node.value
        if isinstance(node, ScalarNode) and kind in ("null", "bool", "int", "float"):
            return self.constant(node, key)
        raise YamlError(f"a job holds plain data only, not the tag '{kind}'.", _line(node), key)

    def constant(self, node: ScalarNode, key: Key) -> float | None:
        try:
            value = self.yaml.constructor.construct_object(node)
            if not math.isnan(value or 0):
                return value
        except (ValueError, LookupError, OverflowError):
            pass
        raise YamlError(f"{node.value[:40]} is not a usable number.", _line(node), key)

    def mapping(self, node: MappingNode, key: Key, depth: int) -> dict[str, Any]:
        entries: dict[str, tuple[Node, Node]] = {}
        for name, value in node.value:
            if not isinstance(name, ScalarNode):
                raise YamlError("a key must be a name, not a list or a mapping.", _line(name), key)
            if name.value in entries:
                cause = f"is given twice; the first is on line {_line(entries[name.value][0])}."
                raise YamlError(cause, _line(name), (*key, name.value))
            entries[name.value] = name, value
        data: dict[str, Any] = {}
        if "<<" in entries:
            _, merged = entries.pop("<<")
            for defaults in reversed(merged.value) if isinstance(merged, SequenceNode) else [merged]:
                if not isinstance(defaults, MappingNode):
                    raise YamlError("<< merges mappings only.", _line(defaults), key)
                data |= self.value(defaults, key, depth)
        for text, (name, value) in entries.items():
            self.lines[(*key, text)] = _line(name)
            data[text] = self.value(value, (*key, text), depth)
        return data


def _line(node: Node) -> int:
    return node.start_mark.line + 1
