"""Convert plain values to typed records with pydantic, and report any error in one line."""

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

    A missing field takes its default value, so a stored record still loads after a release adds a
    field with a default. An unknown field is ignored. A pydantic model can override these rules in
    its `model_config`, which also applies to the dataclasses nested in the model.
    """
    from pydantic import TypeAdapter, ValidationError  # imported late: pydantic is slow to load

    try:
        return TypeAdapter(record_type).validate_python(values)
    except ValidationError as error:
        # A misspelt key also causes a "missing" error. Prefer to report the misspelling.
        root_cause = min(error.errors(), key=lambda detail: detail["type"] == "missing")
        raise CountbridgeError(_format_error(root_cause, record_type)) from None


def _format_error(error: Mapping[str, Any], record_type: Any) -> str:
    """Format a pydantic error as one line that names the key and the expected value."""
    error_type, details = error["type"], error.get("ctx", {})
    key = ".".join(part for part in error["loc"] if isinstance(part, str))  # omit list indices
    if error_type == "invalid_key":  # a numeric key looks like a list index, so add it back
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
    requirement = expected.format(**details).replace("'", "")
    if "one of" in expected:
        requirement = requirement.replace(" or ", ", ", 1)  # "one of a or b" -> "one of a, b"
    return f"`{key or 'the file'}` is {actual}, but must be {requirement}"


def _nearest_key(unknown_key: str, record_type: Any) -> str:
    """Return the valid key most similar to `unknown_key`, preferring keys in the same section."""
    section, _, name = unknown_key.rpartition(".")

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
