"""Checksums of the plain files that steps pass on. Folders of arrays carry their own."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import write_text
from countbridge._io.checksum import crc32_of
from countbridge._io.folders import read_json

_VERSION = 2  # from 2 on, the table that it records has its formulas escaped
_FOLDER = ".checksums"


class Checksums:
    """Kept under `results`, so that they travel with it. A file that has none passes."""

    def __init__(self, results: Path) -> None:
        self._results = results

    def verify(self, paths: Iterable[str]) -> None:
        """Refuse a file that has changed since it was recorded."""
        for file, record in self._records(paths):
            if record.is_file() and _recorded(record, "crc32") != crc32_of(file):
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
                yield file, _record_of(file, self._results)


def is_from_before_escapes(table: Path) -> bool:
    """Whether a table in a results folder was written with its words just as they are."""
    records = (_record_of(table, results) for results in table.parents)
    return any(record.is_file() and _recorded(record, "version") == 1 for record in records)


def _record_of(file: Path, results: Path) -> Path:
    return (results / _FOLDER / file.relative_to(results)).with_name(f"{file.name}.crc32")


def _recorded(record: Path, field: str) -> object:
    content = read_json(record)
    return content.get(field) if isinstance(content, dict) else None
