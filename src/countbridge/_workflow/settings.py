"""Read and write settings.json: the config, input checksums and stage versions of the last run.

A stage is a group of workflow rules. Its version is incremented whenever a change to countbridge
alters the stage's output (see stages.py).
"""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from countbridge._io.atomic import write_text
from countbridge._io.checksums import file_sha256
from countbridge._io.progress import track
from countbridge._io.validation import validate_record
from countbridge._workflow.migrations import settings_from_provenance

SETTINGS_FILE = "settings.json"


@dataclass(frozen=True)
class InputFile:
    """The checksum of one input file."""

    place: str  # a hash of the file's path; settings.json stores it under this name
    sha256: str
    # The file's size, mtime and ctime. Its checksum is recomputed only if one of them changes.
    stamp: str = ""

    @property
    def path_hash(self) -> str:
        """A hash of the file's path. The path is not stored, because results may be published."""
        return self.place


@dataclass(frozen=True)
class Settings:
    """Everything that a run's results depend on."""

    config: dict[str, Any]
    corpus: list[InputFile]
    # Imported vectors, benchmark files and the other corpora of a sweep.
    other_files: list[InputFile] = field(default_factory=list)
    benchmarks: list[int] = field(default_factory=list)  # checksums of the available benchmarks
    stages: dict[str, int] = field(default_factory=dict)  # the version of each stage
    # When these settings took effect. Any result written since then was computed with them.
    since: float = 0
    finished: bool = True  # whether a run with these settings has succeeded
    # The format version of settings.json. Version 1 had only `config`, `corpus` and `other_files`.
    version: int = 2


def read_settings(results: Path) -> Settings | None:
    """Read a results folder's settings, or return None if they are missing or invalid."""
    try:
        if (results / SETTINGS_FILE).exists():
            return validate_record(Settings, json.loads((results / SETTINGS_FILE).read_bytes()))
        return validate_record(Settings, settings_from_provenance(results, hash_path))
    except (OSError, ValueError, LookupError, TypeError):
        return None


def write_settings(results: Path, settings: Settings) -> None:
    write_text(results / SETTINGS_FILE, json.dumps(asdict(settings), indent=1) + "\n")


def hash_path(path: str) -> str:
    """Return a short hash that identifies a path without revealing it."""
    return hashlib.sha256(os.fsencode(os.path.relpath(path))).hexdigest()[:16]


class InputChecksums:
    """SHA-256 checksums of the user's input files, cached in settings.json."""

    def __init__(self, results: Path) -> None:
        settings = read_settings(results)
        files = settings.corpus + settings.other_files if settings else []
        self._last_run_checksums = {file.path_hash: file.sha256 for file in files}
        self._cache = {(file.path_hash, file.stamp): file.sha256 for file in files}

    def records(self, paths: Sequence[str]) -> list[InputFile]:
        """Return each file's checksum record, reading only files that may have changed."""
        return [self._record(path) for path in track(paths, "checksums", unit="file")]

    def digest(self, paths: Sequence[str]) -> str:
        """Return one combined checksum for the contents of several files."""
        joined = " ".join(file.sha256 for file in self.records(paths))
        return hashlib.sha256(joined.encode()).hexdigest()

    def is_unchanged(self, path: str) -> bool:
        """Return whether a file has the same content as in the last run."""
        last_checksum = self._last_run_checksums.get(hash_path(path))
        return last_checksum is not None and last_checksum == self._record(path).sha256

    def _record(self, path: str) -> InputFile:
        stat = os.stat(path)
        # ctime is included because a program can reset mtime, but not ctime.
        stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        path_hash = hash_path(path)
        if (path_hash, stamp) not in self._cache:
            self._cache[path_hash, stamp] = file_sha256(Path(path))
        return InputFile(path_hash, self._cache[path_hash, stamp], stamp)
