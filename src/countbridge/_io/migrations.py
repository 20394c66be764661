"""Tables of versions 1 and 2, and the output folders that releases before 0.3.0 wrote."""

import re
import shutil
from collections.abc import Collection
from pathlib import Path

from countbridge._io.checksums import read_record, record_of

COPIES = "before-0.3.0"
_FIGURES = ("intervals", "timeline", "similarity", "axes")
# For each command, how its files start. The first one shows that the command has run in a folder.
_STARTS = {
    "count": {"vocab.tsv": rb"word\tcount\trank\r?\n", "counts.npz": rb"PK"},
    "compare": {
        "summary.tsv": rb"direction\tmethod\tr2\t",
        "words.tsv": rb"direction\tword\tcosine\t",
        **dict.fromkeys(("compare.png", "compare.svg"), b""),
    },
    "contrast": {
        "settings.json": rb'\{\s+"format": "countbridge\.contrast",\s+"version": [12],',
        "report.html": rb".*<title>countbridge report",
        **{
            f"{stem}.tsv": rb"word\t" for stem in ("contrasts", "neighbours", "passages", "vectors")
        },
        **{f"{stem}.tsv": rb"word\tgroup\t" for stem in _FIGURES[1:]},
        **{f"{stem}.{suffix}": b"" for stem in _FIGURES for suffix in ("png", "svg", "pdf")},
    },
}


def outputs_without_manifest(folder: Path, listed: Collection[str], command: str = "") -> list[str]:
    """The names of the files that an earlier release of this command, or of any, wrote here."""
    names = []
    for starts in [_STARTS[command]] if command else _STARTS.values():
        first = next(iter(starts))
        if first not in listed and _starts_with(folder / first, starts[first]):
            found = [name for name, start in starts.items() if _starts_with(folder / name, start)]
            names += found if len(found) > 1 else []
    return names


def keep_copies(folder: Path, names: Collection[str]) -> None:
    """Copy such files into a subfolder, since no checksum tells whether they were edited."""
    copies = folder / COPIES
    for name in names:
        if not name.endswith(".npz") and not (copies / name).exists():
            copies.mkdir(exist_ok=True)
            shutil.copy2(folder / name, copies)


def _starts_with(file: Path, start: bytes) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as handle:
        return bool(re.match(start, handle.read(1000), re.DOTALL))


def is_from_before_escapes(table: Path) -> bool:
    """Whether a table in a results folder was written with its words just as they are.

    A table does not state its version, but its checksum was then recorded as version 1.
    """
    records = (record_of(table, results) for results in table.parents)
    return any(record.is_file() and read_record(record).get("version") == 1 for record in records)
