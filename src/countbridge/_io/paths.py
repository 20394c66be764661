"""Paths as users give them, and as they may be shown to others."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from countbridge._errors import CountbridgeError

StrPath = str | os.PathLike[str]

# What operating systems, Office, Spark and Hugging Face's `datasets` leave beside the data
SYSTEM_FILE = re.compile(
    r"__MACOSX|Thumbs\.db|desktop\.ini|~\$.*|_SUCCESS|_(common_)?metadata|_(committed|started)_\d+"
    r"|dataset_(dict|infos?)\.json"
)


def user_path(path: StrPath) -> Path:
    """With `~` as the home folder, unless there is a file of just this name."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise CountbridgeError(f"{path!r:.60} is not a path")
    return Path(path if os.path.lexists(path) else os.path.expanduser(path))


def public_names(paths: Sequence[StrPath]) -> list[str]:
    """Names for files in what is passed on, which must not show the user's folders.

    A full path becomes relative to the working folder. Those that lie elsewhere get short names.
    """
    names, here = [os.fspath(path) for path in paths], Path.cwd()
    outside = []
    for at, name in enumerate(names):
        if Path(name).is_relative_to(here):
            names[at] = Path(name).relative_to(here).as_posix()
        elif os.path.isabs(name):
            outside.append(name)
    short = dict(zip(outside, short_names(outside), strict=True))
    return [short.get(name, name) for name in names]


def public_name(path: StrPath) -> str:
    """A name for one file that shows none of the user's folders. See `public_names`."""
    return public_names([path])[0]


def short_names(paths: Sequence[str]) -> list[str]:
    """The files' own names, with only as many of their folders as tell them apart."""
    parts = [Path(path).parts for path in paths]
    depth = 1
    while len({each[-depth:] for each in parts}) < len(set(parts)):
        depth += 1
    return [Path(*each[-depth:]).as_posix() for each in parts]


def protect_inputs(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None]) -> None:
    """Refuse an output that is also an input, by any name. A folder stands for its files."""
    written = {_identity(file): file for file in _existing_files(outputs)}
    if not written:
        return
    for file in _existing_files(inputs):
        if output := written.get(_identity(file)):
            raise CountbridgeError(
                f"{output}: is also an input, and would be lost; give the output a new name"
            )


def _existing_files(paths: Iterable[StrPath | None]) -> list[Path]:
    found: list[Path] = []
    for path in map(user_path, filter(None, paths)):
        found += path.iterdir() if path.is_dir() else [path]
    return [file for file in found if file.is_file()]


def _identity(file: Path) -> object:
    status = file.stat()
    return (status.st_dev, status.st_ino or os.path.realpath(file))  # some shares number no files


def is_clutter(name: str) -> bool:
    """Whether a file or folder is hidden, or is a program's own bookkeeping."""
    return bool(SYSTEM_FILE.fullmatch(name)) or (name.startswith(".") and name not in {".", ".."})
