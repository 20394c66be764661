"""Validation of plain values into typed records with pydantic, with one-line error messages."""

import difflib
import reprlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_args

from countbridge._errors import CountbridgeError

_Record = TypeVar("_Record")
_EXPECTED_BY_ERROR_TYPE = {
    "greater_than_equal": "at least {ge:g}",
    "less_than_equal": "at most {le:g}",
    "literal_error": "one of {expected}",
    "int": "an integer",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "string": "text (put it in quotes)",
    "dataclass": "a section of keys",
    "model": "a section of keys",
    "dict": "a section of names and values",
    "too_long": "a list of {max_length} values",
}


def validate_record(record_type: type[_Record], values: Any) -> _Record:
    """Validate `values` as an instance of a pydantic model or a dataclass.

    A model's config also applies to the dataclasses nested in it. Unless the config says otherwise,
    a missing field takes its default value and an unknown field is ignored. A stored record
    therefore still loads after a release adds a field, provided that the field has a default.
    """
    from pydantic import TypeAdapter, ValidationError  # slow to import; only readers need it

    try:
        return TypeAdapter(record_type).validate_python(values)
    except ValidationError as error:
        # A misspelt key also causes a "missing" error. Report the misspelling, which is the cause.
        first = min(error.errors(), key=lambda detail: detail["type"] == "missing")
        raise CountbridgeError(_format_error(first, record_type)) from None


def _format_error(error: Mapping[str, Any], record_type: Any) -> str:
    """Format a pydantic error as one line that names the key and the expected value."""
    error_type, details = error["type"], error.get("ctx", {})
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error_type == "invalid_key":  # the line above dropped this numeric key like a list index
        key = f"{key}.{error['input']}".lstrip(".")
    if error_type == "value_error":  # raised by one of countbridge's validators
        message = str(details["error"])
        return message if "`" in message or not key else f"`{key}`: {message}"
    if error_type == "missing":
        return f"`{key}` is missing a value"
    if error_type in ("extra_forbidden", "unexpected_keyword_argument", "invalid_key"):
        return f"unknown key `{key}`; the nearest known key is `{_nearest_key(key, record_type)}`"
    expected = _EXPECTED_BY_ERROR_TYPE.get(error_type) or _EXPECTED_BY_ERROR_TYPE.get(
        error_type.partition("_")[0], "of a different type"
    )
    actual = "empty" if error["input"] is None else reprlib.repr(error["input"])
    requirement = (
        expected.format(**details).replace("'", "").replace(" or ", ", ", "one of" in expected)
    )
    return f"`{key or 'the file'}` is {actual}, but must be {requirement}"


def _nearest_key(unknown: str, record_type: Any) -> str:
    """Return the valid key most similar to `unknown`, preferring keys in the same section."""
    section, _, name = unknown.rpartition(".")

    def similarity(key: str) -> float:
        return difflib.SequenceMatcher(None, name.lower(), key.rpartition(".")[2]).ratio()

    keys = list(_all_keys(record_type, ""))
    return max([key for key in keys if key.startswith(section)] or keys, key=similarity)


def _all_keys(record_type: Any, prefix: str) -> Iterator[str]:
    """Yield every valid key, in the form `section.name`.

    A section's own keys come before those of its subsections, so `_nearest_key` prefers them in a
    tie.
    """
    if is_dataclass(record_type):
        yield from (prefix + field.name for field in fields(record_type))
    hints = {
        field.alias or name: field.annotation
        for name, field in getattr(record_type, "model_fields", {}).items()
    }
    yield from (prefix + key for key in hints)
    for key, hint in hints.items():
        for section in (hint, *get_args(hint)):
            yield from _all_keys(section, f"{prefix}{key}.")
