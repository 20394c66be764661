"""Resolution of corpus paths and built-in corpus names to files, without importing numpy."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from countbridge._errors import CountbridgeError, warn
from countbridge._io.downloads import RemoteFile
from countbridge._io.migrations import BACKUP_FOLDER
from countbridge._io.outputs import list_output_files
from countbridge._io.paths import SYSTEM_FILE, StrPath, is_hidden_or_system_file

_MANIFEST_PREFIX = b'{\n "format": "countbridge.'
_DATASET_STATE_FILE = re.compile(r"state\.json|cache-[\da-f]{16}(_\d+_of_\d+)?\.arrow")
_DATASET_CARD = re.compile(r"(README|LICEN[CS]E)(\.md|\.txt)?")
_TABLE_SUFFIX = re.compile(r"\.(parquet|arrow|feather|csv|tsv|jsonl?|ndjson|xlsx?|dta)(\.\w+)?$")

PACKAGED_CORPORA = ("nltk", "quick")  # corpora that are built from the data in installed packages
DOWNLOADABLE_CORPORA = {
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


def corpus_files(patterns: Sequence[StrPath], exclude: Iterable[StrPath] = ()) -> list[Path]:
    """Expand paths, folders and globs into files, in the order given.

    The files of each folder or glob are sorted. Folders and globs skip countbridge's own outputs,
    and anything at or under a path in `exclude`.
    """
    if not patterns:
        raise CountbridgeError("the corpus is empty; specify at least one file")
    excluded_paths = {Path(os.path.realpath(path)) for path in exclude}
    find_outputs = cache(_find_outputs)
    files: dict[Path, Path] = {}  # real path -> path as given
    for pattern in (os.fspath(item) for item in patterns):
        path = os.path.expanduser(pattern)
        is_explicit_file = os.path.exists(path) and not os.path.isdir(path)
        for file in [Path(path)] if is_explicit_file else _expand(pattern, path):
            real_path = Path(os.path.realpath(file))
            if not is_explicit_file and (
                file in find_outputs(file.parent)
                or any(map(real_path.is_relative_to, excluded_paths))
            ):
                continue
            if real_path in files:
                warn(f"{file}: appears in the corpus twice, and is read only once")
            files.setdefault(real_path, file)
    if not files:
        raise CountbridgeError(
            f"{patterns[0]}: contains only countbridge's own output files; use a folder of texts"
        )
    return list(files.values())


def _expand(pattern: str, path: str) -> list[Path]:
    """Return the sorted files of a folder or glob. `path` is `pattern` with `~` expanded."""
    matches = [path] if os.path.exists(path) else _glob(path)
    if not matches:
        short_pattern = pattern if len(pattern) <= 300 else f"{pattern[:60]}..."
        problem = "matches no file" if set("*?[") & set(pattern) else "no such file or folder"
        raise CountbridgeError(
            f"{short_pattern or repr(short_pattern)}: {problem}; check the corpus's path"
        )
    files = {
        file
        for match in map(Path, matches)
        for file in (_walk(match, frozenset()) if match.is_dir() else [match])
    }
    if not files:
        raise CountbridgeError(f"{pattern}: the folder is empty; use one that contains text files")
    return _drop_dataset_metadata(sorted(files))


def _drop_dataset_metadata(files: list[Path]) -> list[Path]:
    """Drop the metadata files of a Hugging Face dataset.

    State and cache files are dropped from folders that contain Arrow files. The README and licence
    are dropped only if all the remaining files are tables.
    """
    arrow_folders = {file.parent for file in files if file.suffix == ".arrow"}
    files = [
        file
        for file in files
        if not (file.parent in arrow_folders and _DATASET_STATE_FILE.fullmatch(file.name))
    ]
    data_files = [file for file in files if not _DATASET_CARD.fullmatch(file.name)]
    all_tables = all(_TABLE_SUFFIX.search(file.name) for file in data_files)
    return data_files if data_files and all_tables else files


def _glob(pattern: str) -> list[str]:
    matches = [] if "\0" in pattern else glob.glob(pattern, recursive=True)
    return [match for match in matches if not any(map(SYSTEM_FILE.fullmatch, Path(match).parts))]


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    if (real_path := folder.resolve()) in ancestors:  # symbolic link cycle
        return
    for entry in folder.iterdir():
        if not is_hidden_or_system_file(entry.name):
            yield from _walk(entry, ancestors | {real_path}) if entry.is_dir() else [entry]


def _find_outputs(folder: Path) -> set[Path]:
    """Return countbridge's own output files in this folder."""
    outputs: set[Path] = set()
    with suppress(OSError):
        outputs.update(
            folder.iterdir() if folder.name == BACKUP_FOLDER else list_output_files(folder)
        )
        with (folder / "meta.json").open("rb") as file:
            if file.read(40).replace(b"\r", b"").startswith(_MANIFEST_PREFIX):
                outputs.update(folder.glob("*.npy"), folder.glob("*.json"))
    return outputs


def builtin_corpus_name(corpus: Sequence[str]) -> str | None:
    """Return the name of the built-in corpus that the config key `corpus` selects, or None."""
    name = corpus[0].lower()
    return name if len(corpus) == 1 and name in (*PACKAGED_CORPORA, *DOWNLOADABLE_CORPORA) else None
