"""Checksums of the plain files that steps pass on. Folders of arrays carry their own."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import write_text
from countbridge._io.checksum import crc32_of
from countbridge._io.folders import read_json

_VERSION = 1


class Checksums:
    """Kept under `results`, so that they travel with it. A file that has none passes."""

    def __init__(self, results: Path) -> None:
        self._results = results

    def verify(self, paths: Iterable[str]) -> None:
        """Refuse a file that has changed since it was recorded."""
        for file, record in self._records(paths):
            if record.is_file() and _recorded(record) != crc32_of(file):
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
                record = self._results / ".checksums" / file.relative_to(self._results)
                yield file, record.with_name(f"{file.name}.crc32")


def _recorded(record: Path) -> object:
    content = read_json(record)
    return content.get("crc32") if isinstance(content, dict) else None
