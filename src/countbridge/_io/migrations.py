"""Recognise files from earlier releases: legacy outputs, and tables in an old format.

Legacy outputs are the files that commands wrote before release 0.3.0. Commands now list their
outputs in a manifest, but legacy outputs must be recognised by their names and first bytes.
"""

import re
import shutil
from collections.abc import Collection
from pathlib import Path

from countbridge._io.checksums import checksum_path, read_checksum_record

BACKUP_FOLDER = "before-0.3.0"
_FIGURES = ("intervals", "timeline", "similarity", "axes")
# {command: {output file name: regex for the file's first bytes}}. A command's main file is listed
# first. Files count as a command's outputs only if the main file and at least one other match.
_FILE_SIGNATURES = {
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


def find_legacy_outputs(
    folder: Path, manifest_names: Collection[str], command: str = ""
) -> list[str]:
    """Return the names of the files that an earlier release wrote here without a manifest.

    `manifest_names` are the files in the folder's current manifest. If `command` is empty, the
    outputs of all commands are returned.
    """
    names = []
    for signatures in [_FILE_SIGNATURES[command]] if command else _FILE_SIGNATURES.values():
        main_file, main_signature = next(iter(signatures.items()))
        if main_file not in manifest_names and _starts_with(folder / main_file, main_signature):
            matches = [
                name
                for name, signature in signatures.items()
                if _starts_with(folder / name, signature)
            ]
            names += matches if len(matches) > 1 else []
    return names


def back_up_legacy_outputs(folder: Path, names: Collection[str]) -> None:
    """Copy legacy outputs to a subfolder before they are replaced.

    They have no checksums, so there is no way to tell whether the user has edited them.
    """
    backup = folder / BACKUP_FOLDER
    for name in names:
        if not name.endswith(".npz") and not (backup / name).exists():
            backup.mkdir(exist_ok=True)
            shutil.copy2(folder / name, backup)


def _starts_with(file: Path, signature: bytes) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as handle:
        return bool(re.match(signature, handle.read(1000), re.DOTALL))


def predates_formula_escaping(table: Path) -> bool:
    """Return whether a table in a results folder has the old, unescaped format.

    Newer tables escape any cell that a spreadsheet could evaluate as a formula, such as `=a`. A
    table does not store its format, so an old table is recognised by its checksum record, which has
    version 1.
    """
    records = (checksum_path(table, folder) for folder in table.parents)
    return any(
        record.is_file() and read_checksum_record(record).get("version") == 1 for record in records
    )
