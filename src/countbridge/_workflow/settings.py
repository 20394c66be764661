"""settings.json: the config, input checksums and stage versions of the last run that started."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from countbridge._io.atomic import write_text
from countbridge._io.checksums import sha256_of
from countbridge._io.progress import track
from countbridge._io.records import validated
from countbridge._workflow.migrations import settings_from_provenance

SETTINGS = "settings.json"


@dataclass(frozen=True)
class InputFile:
    """`place` is a digest of the path, which must not show in what users pass on."""

    place: str
    sha256: str
    stamp: str = ""  # size and dates: while they stay, the file need not be read again


@dataclass(frozen=True)
class Settings:
    """All that a run's findings depend on. Version 1 has only the first three fields."""

    config: dict[str, Any]
    corpus: list[InputFile]
    other_files: list[InputFile] = field(default_factory=list)  # vectors, benchmarks, swept text
    benchmarks: list[int] = field(default_factory=list)  # checksums of those that were on disk
    stages: dict[str, int] = field(default_factory=dict)
    since: float = 0  # files that are newer were made with these settings
    finished: bool = True  # whether a run with them has succeeded
    version: int = 2


def read_settings(results: Path) -> Settings | None:
    """Read a folder's settings, or return None if it has no sound record."""
    try:
        if (results / SETTINGS).exists():
            return validated(Settings, json.loads((results / SETTINGS).read_bytes()))
        return validated(Settings, settings_from_provenance(results, place_of))
    except (OSError, ValueError, LookupError, TypeError):
        return None


def write_settings(results: Path, settings: Settings) -> None:
    """Replace a folder's record."""
    write_text(results / SETTINGS, json.dumps(asdict(settings), indent=1) + "\n")


def place_of(path: str) -> str:
    """Return the digest that stands for a path."""
    return hashlib.sha256(os.fsencode(os.path.relpath(path))).hexdigest()[:16]


class InputChecksums:
    """The SHA-256 of users' files, with a folder's settings.json as the cache."""

    def __init__(self, results: Path) -> None:
        settings = read_settings(results)
        files = settings.corpus + settings.other_files if settings else []
        self._recorded = {file.place: file.sha256 for file in files}
        self._cache = {(file.place, file.stamp): file.sha256 for file in files}

    def of(self, paths: Sequence[str]) -> list[InputFile]:
        """Return each file's record, reading only the files that may have changed."""
        return [self._record(path) for path in track(paths, "checksums", unit="file")]

    def digest(self, paths: Sequence[str]) -> str:
        """Return one checksum for the contents of several files."""
        return hashlib.sha256(" ".join(file.sha256 for file in self.of(paths)).encode()).hexdigest()

    def is_unchanged(self, path: str) -> bool:
        """Tell whether a file has the content that the last run saw."""
        recorded = self._recorded.get(place_of(path))
        return recorded is not None and recorded == self._record(path).sha256

    def _record(self, path: str) -> InputFile:
        status = os.stat(path)
        # A program can set the modification time back, but not the change time.
        key = place_of(path), f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if key not in self._cache:
            self._cache[key] = sha256_of(Path(path))
        return InputFile(key[0], self._cache[key], key[1])
