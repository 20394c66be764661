"""The one error and the one warning that are meant for users."""

import inspect
import re
import traceback
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import takewhile
from numbers import Integral

ERROR_PREFIX = "countbridge: error: "
NEEDS_GENSIM = "needs gensim, which is not installed; it has wheels for Python 3.11 to 3.13"

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class CountbridgeError(ValueError):
    """A fault that the user can mend. Its message is one line: the file, the place, the mend.

    Example:
        >>> try:
        ...     cb.read_vectors("absent.txt")
        ... except cb.CountbridgeError as error:
        ...     print(error)
        absent.txt: no such file
    """


class CountbridgeWarning(UserWarning):
    """The work went on, but the user should know what was assumed or left out.

    Example:
        >>> import warnings
        >>> warnings.simplefilter("error", cb.CountbridgeWarning)  # stop instead
    """


def warn(message: str) -> None:
    """Issue a CountbridgeWarning, attributed to the first caller outside this package."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    modules = (frame.f_globals.get("__name__", "") for frame in frames)
    depth = len(list(takewhile(lambda name: name.startswith("countbridge."), modules)))
    warnings.warn(message, CountbridgeWarning, stacklevel=depth + 1)


def describe(error: CountbridgeError | OSError | MemoryError) -> str:
    """The single line that the CLI and the workflow show in place of a traceback."""
    if isinstance(error, MemoryError):
        text = f"out of memory. {error}"
    elif isinstance(error, OSError) and error.filename is not None:
        text = f"{error.filename}: {error.strerror}"
    else:
        text = str(error)
    return printable(text)


def first_line(error: Exception) -> str:
    """Shorten a library's error to a cause that fits within one of our messages."""
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


def printable(text: str) -> str:
    """Escape control characters, and the stray bytes of a file's name, so that any text is safe."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def require_int(name: str, value: object, least: int) -> None:
    """Refuse an argument that is not a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise CountbridgeError(f"{name} must be a whole number of at least {least}, not {value!r}")


def require_distinct(key: str, values: Sequence[object]) -> None:
    """Refuse a list of the config that is empty, or that repeats a value."""
    if not values or len(set(values)) < len(values):
        raise CountbridgeError(f"`{key}` needs one or more values, each once")


def require_encoding(name: str | None) -> None:
    """Refuse what is not the name of an encoding of text."""
    try:
        "a".encode(name or "utf-8")  # refuses codecs that are not for text, as zlib
    except (LookupError, TypeError, ValueError):
        raise CountbridgeError(
            f"{name!r} is not a known encoding; try utf-8, cp1252, latin-1 or utf-16"
        ) from None


def require_gensim(user: str) -> None:
    """Refuse the work of `user` where gensim is not installed."""
    if not find_spec("gensim"):
        raise CountbridgeError(f"{user} {NEEDS_GENSIM}")


def require_extra(module: str, extra: str, user: str) -> None:
    """Refuse the work of `user` where a module of one of the package's extras is not installed."""
    if not find_spec(module):
        raise CountbridgeError(
            f"{user} needs {module}; install it with: pip install 'countbridge[{extra}]'"
        )


def damaged(path: object, cause: str) -> CountbridgeError:
    """The error for a file that the workflow wrote, and can write again."""
    return CountbridgeError(f"{path}: is damaged ({cause}); delete it and run again")
