"""Which files make up a corpus: the user's own, or those of a public one. It needs no numpy."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from countbridge._errors import CountbridgeError, warn
from countbridge._io.downloads import RemoteFile
from countbridge._io.migrations import COPIES
from countbridge._io.outputs import own_files
from countbridge._io.paths import SYSTEM_FILE, StrPath, is_clutter

_MANIFEST = b'{\n "format": "countbridge.'
_STATE = re.compile(r"state\.json|cache-[\da-f]{16}(_\d+_of_\d+)?\.arrow")
_CARD = re.compile(r"(README|LICEN[CS]E)(\.md|\.txt)?")
_TABLE = re.compile(r"\.(parquet|arrow|feather|csv|tsv|jsonl?|ndjson|xlsx?|dta)(\.\w+)?$")

PACKAGED = ("nltk", "quick")
DOWNLOADS = {
    "text8": RemoteFile(
        "text8.zip",
        "a6640522afe85d1963ad56c05b0ede0a0c000dddc9671758a6cc09b7a38e5232",
        "https://mattmahoney.net/dc/text8.zip",
    ),
    "wikitext103": RemoteFile(
        "wikitext-103-v1.zip",
        "242ba0f20b329cfdf1ccc61e9e9e5b59becf189db7f7a81cd2a0e2fc31539590",
        "https://wikitext.smerity.com/wikitext-103-v1.zip",
    ),
}


def corpus_files(patterns: Sequence[StrPath], leave_out: Iterable[StrPath] = ()) -> list[Path]:
    """The files that paths, folders and globs name: in the order given, each expansion sorted.

    A folder or a glob yields neither countbridge's outputs, nor what is at or under `leave_out`.
    """
    if not patterns:
        raise CountbridgeError("the corpus is empty: give at least one file")
    unwanted, outputs_in = {Path(os.path.realpath(path)) for path in leave_out}, cache(_outputs_in)
    files: dict[Path, Path] = {}
    for pattern in (os.fspath(each) for each in patterns):
        path = os.path.expanduser(pattern)
        is_named = os.path.exists(path) and not os.path.isdir(path)
        for file in [Path(path)] if is_named else _expand(pattern, path):
            real = Path(os.path.realpath(file))
            if not is_named and (
                file in outputs_in(file.parent) or any(map(real.is_relative_to, unwanted))
            ):
                continue
            if real in files:
                warn(f"{file}: is in the corpus twice, and is read once")
            files.setdefault(real, file)
    if not files:
        raise CountbridgeError(f"{patterns[0]}: holds only countbridge's own files; give text")
    return list(files.values())


def _expand(pattern: str, path: str) -> list[Path]:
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
    return _data_files(sorted(found))


def _data_files(files: list[Path]) -> list[Path]:
    """Leave out what describes a dataset: its card, and the state and caches of `save_to_disk`."""
    saved = {file.parent for file in files if file.suffix == ".arrow"}
    files = [file for file in files if not (file.parent in saved and _STATE.fullmatch(file.name))]
    data = [file for file in files if not _CARD.fullmatch(file.name)]
    return data if data and all(_TABLE.search(file.name) for file in data) else files


def _glob(pattern: str) -> list[str]:
    matches = [] if "\0" in pattern else glob.glob(pattern, recursive=True)
    return [match for match in matches if not any(map(SYSTEM_FILE.fullmatch, Path(match).parts))]


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:  # a link back up
        return
    for entry in folder.iterdir():
        if not is_clutter(entry.name):
            yield from _walk(entry, ancestors | {real}) if entry.is_dir() else [entry]


def _outputs_in(folder: Path) -> set[Path]:
    found: set[Path] = set()
    with suppress(OSError):
        found.update(folder.iterdir() if folder.name == COPIES else own_files(folder))
        with (folder / "meta.json").open("rb") as file:
            if file.read(40).replace(b"\r", b"").startswith(_MANIFEST):
                found.update(folder.glob("*.npy"), folder.glob("*.json"))
    return found


def known_corpus(corpus: Sequence[str]) -> str | None:
    """The public corpus that the config's `corpus` names, if it does."""
    name = corpus[0].lower()
    return name if len(corpus) == 1 and name in (*PACKAGED, *DOWNLOADS) else None
