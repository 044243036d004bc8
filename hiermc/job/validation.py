"""Checks a job against the schema, and puts pydantic's complaint in the user's terms."""

import re
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hiermc.errors import InputError, suggest
from hiermc.job.schema import FORM, JobSection, Section

S = TypeVar("S", bound=Section)

EXPECTED = {
    "bool_type": "true or false",
    "dict_type": "keys with values",
    "model_type": "keys with values",
    "float_type": "a number",
    "int_type": "a whole number",
    "list_type": "a list, with a dash before each item",
    "string_type": "text",
    "string_too_short": "text",
}


def validate(data: dict[str, Any]) -> JobSection:
    return validate_section(JobSection, data)


def validate_section(kind: type[S], data: Any) -> S:
    try:
        return kind.model_validate(data)
    except ValidationError as errors:
        raise _translated(errors.errors()[0]) from None


def _translated(error: ErrorDetails) -> InputError:
    key = tuple(part for part in error["loc"] if not str(part).startswith(FORM))
    kind, given, context = error["type"], error["input"], error.get("ctx", {})
    if isinstance(raised := context.get("error"), InputError):
        return InputError(raised.cause, key + raised.key)
    if kind == "missing":
        return InputError("is missing.", key)
    if kind == "literal_error":
        choices = re.findall(r"'(\w+)'", context["expected"])
        return InputError(f"cannot be {_described(given)}.{suggest(str(given), choices)}", key)
    return InputError(f"expected {EXPECTED.get(kind, error['msg'])}, not {_described(given)}.", key)


def _described(value: Any) -> str:
    match value:
        case None:
            return "an empty value"
        case bool():
            return str(value).lower()
        case str():
            return f"the text {value[:60]!r}"
        case list():
            return "a list"
        case dict():
            return "keys with values"
    return f"the number {value}"
