"""Checksums of files, and the records by which a step knows that a table is as it was written."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import write_text

_VERSION = 2
_FOLDER = ".checksums"


def sha256_of(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with path.open("rb") as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()


def crc32_of(*files: Path) -> int:
    """The CRC-32 of these files, end to end."""
    checksum = 0
    for file in files:
        with file.open("rb") as handle:
            while block := handle.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
    return checksum


class Checksums:
    """Kept under `results`, so that they travel with it. A file that has none passes."""

    def __init__(self, results: Path) -> None:
        self._results = results

    def verify(self, paths: Iterable[str]) -> None:
        """Refuse a file that has changed since it was recorded."""
        for file, record in self._records(paths):
            if record.is_file() and read_record(record).get("crc32") != crc32_of(file):
                raise CountbridgeError(
                    f"{file}: is damaged or was edited (its checksum differs); "
                    "delete it and run again"
                )

    def forget(self, paths: Iterable[str]) -> None:
        """Drop the records of files that are about to be written again."""
        for _, record in self._records(paths):
            record.unlink(missing_ok=True)

    def record(self, paths: Iterable[str]) -> None:
        """Note the checksums of files that have just been written."""
        for file, record in self._records(paths):
            if file.is_file():
                write_text(
                    record, json.dumps({"version": _VERSION, "crc32": crc32_of(file)}) + "\n"
                )

    def _records(self, paths: Iterable[str]) -> Iterator[tuple[Path, Path]]:
        for file in map(Path, paths):
            if file.is_relative_to(self._results) and file.suffix in (".tsv", ".json"):
                yield file, record_of(file, self._results)


def record_of(file: Path, results: Path) -> Path:
    """Where the checksum of a file in this results folder is kept."""
    return (results / _FOLDER / file.relative_to(results)).with_name(f"{file.name}.crc32")


def read_record(record: Path) -> dict[str, object]:
    """A checksum with its version. A damaged record is empty, and so matches no file."""
    try:
        return dict(json.loads(record.read_bytes()))
    except (ValueError, TypeError, RecursionError):
        return {}
