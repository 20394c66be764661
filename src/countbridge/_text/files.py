"""Which files make up a corpus. The Snakefile imports this, so it needs no numpy."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from countbridge._errors import CountbridgeError, warn
from countbridge._io.atomic import StrPath
from countbridge._io.clutter import SYSTEM_FILES, is_clutter


def corpus_files(patterns: Sequence[StrPath]) -> list[Path]:
    """The files that paths, folders and globs name: in the order given, each expansion sorted."""
    if not patterns:
        raise CountbridgeError("the corpus is empty: give at least one file")
    files: dict[str, Path] = {}
    for pattern in patterns:
        for file in _expand(os.fspath(pattern)):
            identity = os.path.realpath(file)
            if identity in files:
                warn(f"{file}: is in the corpus twice, and is read once")
            files.setdefault(identity, file)
    return list(files.values())


def _expand(pattern: str) -> list[Path]:
    path = os.path.expanduser(pattern)
    matches = [path] if os.path.exists(path) else _glob(path)
    if not matches:
        shown = pattern if len(pattern) <= 300 else f"{pattern[:60]}..."
        fault = "matches no file" if set("*?[") & set(pattern) else "no such file or folder"
        raise CountbridgeError(f"{shown or repr(shown)}: {fault}; check the corpus's path")
    found = {
        file
        for match in map(Path, matches)
        for file in (_walk(match, frozenset()) if match.is_dir() else [match])
    }
    if not found:
        raise CountbridgeError(f"{pattern}: the folder is empty; give one that holds text files")
    return sorted(found)


def _glob(pattern: str) -> list[str]:
    matches = [] if "\0" in pattern else glob.glob(pattern, recursive=True)
    return [match for match in matches if not SYSTEM_FILES.intersection(Path(match).parts)]


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:  # a link back up
        return
    for entry in folder.iterdir():
        if not is_clutter(entry.name):
            yield from _walk(entry, ancestors | {real}) if entry.is_dir() else [entry]
