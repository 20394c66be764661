"""Checksums of the plain files that steps pass on. Folders of arrays carry their own."""

import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from countbridge._errors import CountbridgeError
from countbridge._storage.atomic import write_text

_VERSION = 1


class Checksums:
    """Kept under `results`, so that they travel with it. A file that has none passes."""

    def __init__(self, results: Path) -> None:
        self._results = results

    def verify(self, paths: Iterable[str]) -> None:
        for file, record in self._records(paths):
            if record.is_file() and record.read_bytes() != _fingerprint(file).encode():
                raise CountbridgeError(
                    f"{file}: is damaged or was edited (its checksum differs); "
                    "delete it and run again"
                )

    def forget(self, paths: Iterable[str]) -> None:
        for _, record in self._records(paths):
            record.unlink(missing_ok=True)

    def record(self, paths: Iterable[str]) -> None:
        for file, record in self._records(paths):
            if file.is_file():
                write_text(record, _fingerprint(file))

    def _records(self, paths: Iterable[str]) -> Iterator[tuple[Path, Path]]:
        for file in map(Path, paths):
            if file.is_relative_to(self._results) and file.suffix in (".tsv", ".json"):
                record = self._results / ".checksums" / file.relative_to(self._results)
                yield file, record.with_name(f"{file.name}.crc32")


def _fingerprint(file: Path) -> str:
    return json.dumps({"version": _VERSION, "crc32": zlib.crc32(file.read_bytes())}) + "\n"
