"""Plain values to typed records, checked by pydantic, with one line for whatever is wrong."""

import difflib
import reprlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_args

from countbridge._errors import CountbridgeError

_Record = TypeVar("_Record")
_EXPECTED = {
    "greater_than_equal": "at least {ge:g}",
    "less_than_equal": "at most {le:g}",
    "literal_error": "one of {expected}",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "string": "text (put it in quotes)",
    "dataclass": "a section of keys",
    "model": "a section of keys",
    "dict": "a section of names and values",
    "too_long": "a list of {max_length} values",
}


def validated(kind: type[_Record], values: Any) -> _Record:
    """An instance of `kind`, a model or a dataclass, whose config also rules dataclasses within.

    By default a missing field takes its default and an unknown one is ignored. So a stored record
    opens in a release that has added a field, provided that the field has a default.
    """
    from pydantic import TypeAdapter, ValidationError  # slow to import, and writers need none

    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        # A misspelt key also leaves one missing, and the spelling is what to mend.
        first = min(error.errors(), key=lambda fault: fault["type"] == "missing")
        raise CountbridgeError(_one_line(first, kind)) from None


def _one_line(error: Mapping[str, Any], kind: Any) -> str:
    fault, details = error["type"], error.get("ctx", {})
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if fault == "invalid_key":  # a number, which the line above took for a place in a list
        key = f"{key}.{error['input']}".lstrip(".")
    if fault == "value_error":  # raised by a check of ours
        message = str(details["error"])
        return message if "`" in message or not key else f"`{key}`: {message}"
    if fault == "missing":
        return f"`{key}` lacks a value"
    if fault in ("extra_forbidden", "unexpected_keyword_argument", "invalid_key"):
        return f"unknown key `{key}`; the nearest known key is `{_nearest(key, kind)}`"
    expected = _EXPECTED.get(fault) or _EXPECTED.get(fault.partition("_")[0], "of another form")
    shown = "empty" if error["input"] is None else reprlib.repr(error["input"])
    wanted = expected.format(**details).replace("'", "").replace(" or ", ", ", "one of" in expected)
    return f"`{key or 'the file'}` is {shown}, but must be {wanted}"


def _nearest(unknown: str, kind: Any) -> str:
    section, _, typed = unknown.rpartition(".")

    def likeness(key: str) -> float:
        return difflib.SequenceMatcher(None, typed.lower(), key.rpartition(".")[2]).ratio()

    keys = list(_all_keys(kind, ""))
    return max([key for key in keys if key.startswith(section)] or keys, key=likeness)


def _all_keys(kind: Any, prefix: str) -> Iterator[str]:
    """A section's own keys first, so that they win ties."""
    if is_dataclass(kind):
        yield from (prefix + field.name for field in fields(kind))
    hints = {
        field.alias or name: field.annotation
        for name, field in getattr(kind, "model_fields", {}).items()
    }
    yield from (prefix + key for key in hints)
    for key, hint in hints.items():
        for section in (hint, *get_args(hint)):
            yield from _all_keys(section, f"{prefix}{key}.")
