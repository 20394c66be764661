"""TSV tables of versions 1 and 2, in which no apostrophe stands before a formula."""

from pathlib import Path

from countbridge._io.checksums import read_record, record_of


def is_from_before_escapes(table: Path) -> bool:
    """Whether a table in a results folder was written with its words just as they are.

    A table does not state its version, but its checksum was then recorded as version 1.
    """
    records = (record_of(table, results) for results in table.parents)
    return any(record.is_file() and read_record(record).get("version") == 1 for record in records)
