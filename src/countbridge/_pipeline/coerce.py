"""From the loose values of YAML and `--config` to typed dataclasses, and back."""

import dataclasses
import difflib
import math
import reprlib
from collections.abc import Iterable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from countbridge._errors import CountbridgeError

_Settings = TypeVar("_Settings")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NOTHING = ("", "null", "~", "None")


@dataclasses.dataclass(frozen=True)
class Between:
    """Inclusive bounds, as in `Annotated[int, Between(1)]`."""

    low: float
    high: float = math.inf


def build(kind: type[_Settings], values: Any, key: str = "") -> _Settings:
    """An instance of the dataclass `kind`. A field `del_` answers to the key `del`."""
    values = {} if values is None else values
    if not isinstance(values, Mapping):
        raise _wrong(key, values, f"a section with the keys {', '.join(_hints(kind))}")
    hints = _hints(kind)
    fields = {}
    for name, value in values.items():
        place = f"{key}.{name}" if key else str(name)
        if name not in hints:
            raise _unknown(place, kind, key)
        field, hint = hints[name]
        fields[field] = _coerce(hint, value, place)
    return kind(**fields)


def plain(value: Any) -> Any:
    """Sorted dicts, lists and scalars: the only params whose changes Snakemake notices."""
    if dataclasses.is_dataclass(value):
        value = {f.name.rstrip("_"): getattr(value, f.name) for f in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {key: plain(value[key]) for key in sorted(value)}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value


def _hints(kind: Any) -> dict[str, tuple[str, Any]]:
    hints = get_type_hints(kind, include_extras=True)
    return {f.name.rstrip("_"): (f.name, hints[f.name]) for f in dataclasses.fields(kind)}


def _coerce(hint: Any, value: Any, key: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        number, bounds = _coerce(arguments[0], value, key), arguments[1]
        if not bounds.low <= number <= bounds.high:
            upper = f" and at most {bounds.high:g}" if bounds.high < math.inf else ""
            raise _wrong(key, value, f"at least {bounds.low:g}{upper}")
        return number
    if origin in (Union, UnionType):
        [required] = [option for option in arguments if option is not NoneType]
        return None if value is None or value in _NOTHING else _coerce(required, value, key)
    if origin is Literal:
        return _choice(arguments, value, key)
    if origin is tuple:
        return _sequence(arguments, value, key)
    if origin in (dict, Mapping):
        if not isinstance(value, Mapping):
            raise _wrong(key, value, "a section of names and values")
        return {str(k): _coerce(arguments[1], v, f"{key}.{k}") for k, v in value.items()}
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return build(hint, value, key)
    return _scalar(hint, value, key)


def _sequence(hints: tuple[Any, ...], value: Any, key: str) -> tuple[Any, ...]:
    items = [] if value is None else value if isinstance(value, list | tuple) else [value]
    if hints[-1] is Ellipsis:
        hints = hints[:1] * len(items)
    elif len(items) != len(hints):
        raise _wrong(key, value, f"a list of {len(hints)} values")
    return tuple(_coerce(hint, item, key) for hint, item in zip(hints, items, strict=True))


def _choice(options: tuple[Any, ...], value: Any, key: str) -> Any:
    if not isinstance(value, list | Mapping):
        for option in options:
            if str(option).lower() == str(value).strip().lower():
                return option
    raise _wrong(key, value, f"one of {', '.join(map(str, options))}")


def _scalar(hint: Any, value: Any, key: str) -> Any:
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    if hint is bool:
        if text.lower() not in _TRUTH:
            raise _wrong(key, value, "true or false")
        return _TRUTH[text.lower()]
    if hint is str:
        if not text or isinstance(value, bool):
            raise _wrong(key, value, "text (put it in quotes)")
        return str(value)
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if hint is int and number.is_integer():
        return int(text) if text.isdecimal() else int(number)
    if hint is float and math.isfinite(number):
        return number
    raise _wrong(key, value, "a whole number" if hint is int else "a number")


def _wrong(key: str, value: Any, expected: str) -> CountbridgeError:
    shown = "empty" if value is None else reprlib.repr(value)
    return CountbridgeError(f"config: `{key or 'the file'}` is {shown}, but must be {expected}")


def _unknown(place: str, kind: Any, section: str) -> CountbridgeError:
    known = list(_keys(kind, section))
    typed = place.rpartition(".")[2].lower()

    def likeness(key: str) -> float:
        return difflib.SequenceMatcher(None, typed, key.rpartition(".")[2]).ratio()

    nearest = max(known, key=likeness)
    return CountbridgeError(f"config: unknown key `{place}`; the nearest known key is `{nearest}`")


def _keys(kind: Any, section: str) -> Iterable[str]:
    """A section's own keys first, so that they win ties."""
    hints = {f"{section}.{name}".lstrip("."): hint for name, (_, hint) in _hints(kind).items()}
    yield from hints
    for key, hint in hints.items():
        if dataclasses.is_dataclass(hint):
            yield from _keys(hint, key)
