"""File checksums, including those stored to detect an edited or corrupt results table."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import write_text

_VERSION = 2
_FOLDER = ".checksums"


def file_sha256(path: Path) -> str:
    """Return a file's SHA-256 digest in hexadecimal."""
    with path.open("rb") as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()


def file_crc32(*files: Path) -> int:
    """Return the CRC-32 of the concatenated files."""
    checksum = 0
    for file in files:
        with file.open("rb") as handle:
            while block := handle.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
    return checksum


class Checksums:
    """The checksums of the TSV and JSON files in a results folder.

    The checksums are stored inside that folder, so that a copy of the folder includes them.
    """

    def __init__(self, results: Path) -> None:
        self._results = results

    def verify(self, paths: Iterable[str]) -> None:
        """Raise if a file differs from its recorded checksum. Skip files with no checksum."""
        for file, crc_file in self._with_crc_files(paths):
            if not crc_file.is_file():
                continue
            if read_checksum_record(crc_file).get("crc32") != file_crc32(file):
                raise CountbridgeError(
                    f"{file}: is damaged or was edited (its checksum differs); "
                    "delete it and run again"
                )

    def forget(self, paths: Iterable[str]) -> None:
        """Delete the checksums of files that are about to be rewritten."""
        for _, crc_file in self._with_crc_files(paths):
            crc_file.unlink(missing_ok=True)

    def record(self, paths: Iterable[str]) -> None:
        """Record the checksums of files that have just been written."""
        for file, crc_file in self._with_crc_files(paths):
            if file.is_file():
                write_text(
                    crc_file, json.dumps({"version": _VERSION, "crc32": file_crc32(file)}) + "\n"
                )

    def _with_crc_files(self, paths: Iterable[str]) -> Iterator[tuple[Path, Path]]:
        """Yield (file, checksum file) for each path that is a TSV or JSON file in the results."""
        for file in map(Path, paths):
            if file.is_relative_to(self._results) and file.suffix in (".tsv", ".json"):
                yield file, checksum_path(file, self._results)


def checksum_path(file: Path, results: Path) -> Path:
    """Return the path at which the checksum of a file in `results` is stored."""
    return (results / _FOLDER / file.relative_to(results)).with_name(f"{file.name}.crc32")


def read_checksum_record(crc_file: Path) -> dict[str, object]:
    """Return a checksum file's fields. If it is corrupt, return {}, so that verification fails."""
    try:
        return dict(json.loads(crc_file.read_bytes()))
    except (ValueError, TypeError, RecursionError):
        return {}
