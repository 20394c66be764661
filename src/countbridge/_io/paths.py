"""Validate user-supplied paths, and anonymise them for saved outputs."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from countbridge._errors import CountbridgeError

StrPath = str | os.PathLike[str]

# Files that operating systems, Office, Spark and Hugging Face `datasets` leave next to the data.
SYSTEM_FILE = re.compile(
    r"__MACOSX|Thumbs\.db|desktop\.ini|~\$.*|_SUCCESS|_(common_)?metadata|_(committed|started)_\d+"
    r"|dataset_(dict|infos?)\.json"
)


def user_path(path: StrPath) -> Path:
    """Validate a path, and expand a leading `~` unless the path exists as written."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise CountbridgeError(f"{path!r:.60} is not a path")
    return Path(path if os.path.lexists(path) else os.path.expanduser(path))


def anonymize_paths(paths: Sequence[StrPath]) -> list[str]:
    """Shorten absolute paths, so that shared outputs do not reveal the user's folder names.

    A path inside the working folder becomes relative to that folder. Any other absolute path is
    reduced to its file name, with just enough parent folders to keep the paths distinct.
    """
    names, cwd = [os.fspath(path) for path in paths], Path.cwd()
    outside_paths = []
    for i, name in enumerate(names):
        if Path(name).is_relative_to(cwd):
            names[i] = Path(name).relative_to(cwd).as_posix()
        elif os.path.isabs(name):
            outside_paths.append(name)
    short_names = dict(zip(outside_paths, shortest_unique_names(outside_paths), strict=True))
    return [short_names.get(name, name) for name in names]


def anonymize_path(path: StrPath) -> str:
    """Anonymise a single path. See `anonymize_paths`."""
    return anonymize_paths([path])[0]


def shortest_unique_names(paths: Sequence[str]) -> list[str]:
    """Return the file names, with just enough parent folders to make them distinct."""
    split_paths = [Path(path).parts for path in paths]
    depth = 1
    while len({parts[-depth:] for parts in split_paths}) < len(set(split_paths)):
        depth += 1
    return [Path(*parts[-depth:]).as_posix() for parts in split_paths]


def protect_inputs(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None]) -> None:
    """Raise if an output is the same file as an input, even through a link.

    A folder is treated as the files that it contains.
    """
    outputs_by_identity = {_identity(file): file for file in _existing_files(outputs)}
    if not outputs_by_identity:
        return
    for file in _existing_files(inputs):
        if output := outputs_by_identity.get(_identity(file)):
            raise CountbridgeError(
                f"{output}: is also an input, and would be overwritten; choose another output path"
            )


def _existing_files(paths: Iterable[StrPath | None]) -> list[Path]:
    candidates: list[Path] = []
    for path in map(user_path, filter(None, paths)):
        candidates += path.iterdir() if path.is_dir() else [path]
    return [file for file in candidates if file.is_file()]


def _identity(file: Path) -> object:
    status = file.stat()
    # Some network drives have no inode numbers.
    return (status.st_dev, status.st_ino or os.path.realpath(file))


def is_hidden_or_system_file(name: str) -> bool:
    """Return whether a file or folder name is hidden, or matches SYSTEM_FILE."""
    return bool(SYSTEM_FILE.fullmatch(name)) or (name.startswith(".") and name not in {".", ".."})
