"""Paths as users give them."""

import os
from collections.abc import Iterable
from pathlib import Path

from countbridge._errors import CountbridgeError

StrPath = str | os.PathLike[str]


def user_path(path: StrPath) -> Path:
    """With `~` as the home folder, unless there is a file of just this name."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise CountbridgeError(f"{path!r:.60} is not a path")
    return Path(path if os.path.lexists(path) else os.path.expanduser(path))


def protect_inputs(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None]) -> None:
    """Refuse an output that is also an input, by any name. A folder stands for its files."""
    written = {_identity(file): file for file in _existing_files(outputs)}
    for file in _existing_files(inputs) if written else ():
        if output := written.get(_identity(file)):
            raise CountbridgeError(
                f"{output}: is also an input, and would be lost; give the output a new name"
            )


def _existing_files(paths: Iterable[StrPath | None]) -> list[Path]:
    given = (user_path(path) for path in paths if path)
    found = (file for path in given for file in (path.iterdir() if path.is_dir() else [path]))
    return [file for file in found if file.is_file()]


def _identity(file: Path) -> object:
    status = file.stat()
    return (status.st_dev, status.st_ino or os.path.realpath(file))  # some shares number no files
