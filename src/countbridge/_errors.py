"""The one error and the one warning that are meant for users."""

import warnings


class CountbridgeError(ValueError):
    """A fault that the user can mend. Its message is one line: the file, the place, the mend."""


class CountbridgeWarning(UserWarning):
    """The work went on, but the user should know what was assumed or left out."""


def warn(message: str) -> None:
    warnings.warn(message, CountbridgeWarning, stacklevel=3)


def describe(error: CountbridgeError | OSError | MemoryError) -> str:
    """The single line that the CLI and the workflow show in place of a traceback."""
    if isinstance(error, MemoryError):
        text = f"out of memory. {error}"
    elif isinstance(error, OSError) and error.filename is not None:
        text = f"{error.filename}: {error.strerror}"
    else:
        text = str(error)
    return printable(text)


def printable(text: str) -> str:
    """Escape control characters, so that users' text cannot drive a terminal."""
    return "".join(
        repr(char)[1:-1] if char < " " or "\x7f" <= char <= "\x9f" else char for char in text
    )
