"""The user-facing exception and warning classes, and helpers that raise or format them."""

import inspect
import re
import traceback
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import takewhile
from numbers import Integral

from countbridge._options import option

ERROR_PREFIX = "countbridge: error: "
NEEDS_GENSIM = "needs gensim, which is not installed; it has wheels for Python 3.11 to 3.13"

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class CountbridgeError(ValueError):
    """Raised for invalid input, or any other problem that the user can fix.

    The message is a single line that gives the file or option, the cause and the fix. This is a
    subclass of `ValueError`.

    Example:
        >>> try:
        ...     cb.read_vectors("absent.txt")
        ... except cb.CountbridgeError as error:
        ...     print(error)
        absent.txt: no such file
    """


class CountbridgeWarning(UserWarning):
    """Issued when countbridge makes an assumption or skips some input, and then continues.

    Example:
        >>> import warnings
        >>> warnings.simplefilter("error", cb.CountbridgeWarning)  # raise it as an error
    """


def warn(message: str) -> None:
    """Issue a CountbridgeWarning, attributed to the first caller outside this package."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    modules = (frame.f_globals.get("__name__", "") for frame in frames)
    depth = len(list(takewhile(lambda name: name.startswith("countbridge."), modules)))
    warnings.warn(message, CountbridgeWarning, stacklevel=depth + 1)


def format_error_line(error: CountbridgeError | OSError | MemoryError) -> str:
    """Format an error as the one line that the CLI and the workflow show instead of a traceback."""
    if isinstance(error, MemoryError):
        text = f"out of memory. {error}"
    elif isinstance(error, OSError) and error.filename is not None:
        text = f"{error.filename}: {error.strerror}"
    else:
        text = str(error)
    return escape_unprintable(text)


def first_line(error: Exception) -> str:
    """Return the first line of an error's message, shortened to fit inside another message."""
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


def escape_unprintable(text: str) -> str:
    """Escape control characters and surrogates (undecodable bytes in file names)."""
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], text)


def require_int(name: str, value: object, minimum: int) -> None:
    """Raise unless `value` is an integer of at least `minimum`.

    If `name` is an identifier such as `min_count`, the message spells it as the user would: as a
    Python keyword, a command-line flag or a config key. Any other `name` is shown unchanged.
    """
    if not isinstance(value, Integral) or int(value) < minimum:
        subject = option(name) if name.isidentifier() else name
        raise CountbridgeError(f"{subject} must be an integer of at least {minimum}, not {value!r}")


def require_distinct(key: str, values: Sequence[object]) -> None:
    """Raise if the list under a config key is empty or contains duplicates."""
    if not values or len(set(values)) < len(values):
        raise CountbridgeError(f"`{key}` needs one or more values, without duplicates")


def require_encoding(name: str | None) -> None:
    """Raise unless `name` is None or the name of a text encoding."""
    try:
        "a".encode(name or "utf-8")  # also rejects non-text codecs such as zlib
    except (LookupError, TypeError, ValueError):
        raise CountbridgeError(
            f"{name!r} is not a known encoding; try utf-8, cp1252, latin-1 or utf-16"
        ) from None


def require_gensim(feature: str) -> None:
    """Raise if gensim is not installed, with a message saying that `feature` needs it."""
    if not find_spec("gensim"):
        raise CountbridgeError(f"{feature} {NEEDS_GENSIM}")


def require_extra(module: str, extra: str, feature: str) -> None:
    """Raise if `feature` needs a missing `module`. The message says which pip `extra` has it."""
    if not find_spec(module):
        raise CountbridgeError(
            f"{feature} needs {module}; install it with: pip install 'countbridge[{extra}]'"
        )


def damaged_file_error(path: object, cause: str) -> CountbridgeError:
    """Build the error for a corrupt file that the workflow can regenerate."""
    return CountbridgeError(f"{path}: is damaged ({cause}); delete it and run again")
