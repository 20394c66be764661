"""The files that commands write into a folder which may hold the user's own files too.

A hidden manifest lists each command's files with their checksums. Only a file that still matches
its checksum is ever replaced or deleted.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io import migrations
from countbridge._io.atomic import atomic_files, recover
from countbridge._io.checksums import crc32_of, read_record
from countbridge._io.paths import StrPath, user_path

MANIFEST = ".countbridge.json"

_FORMAT, _VERSION = "countbridge.outputs", 1

_Checksums = dict[str, dict[str, int]]  # by command and by file


def own_files(folder: Path) -> list[Path]:
    """The files that any command wrote here, even if they were edited since."""
    listed = [name for files in _read_manifest(folder).values() for name in files]
    unlisted = migrations.outputs_without_manifest(folder, listed)
    return [folder / name for name in (*listed, *unlisted)]


def claim_outputs(folder: StrPath, command: str, names: Iterable[str]) -> None:
    """Refuse a folder in which a run that writes these files would destroy the user's work."""
    path = user_path(folder)
    if path.exists() and not path.is_dir():
        raise CountbridgeError(f"{folder}: is a file; give the name of a folder")
    recover(path)
    checksums, ours = _read_manifest(path).get(command, {}), own_files(path)
    for file in (path / name for name in dict.fromkeys([*names, *checksums])):
        is_edited = file.name in checksums and (
            not file.is_file() or crc32_of(file) != checksums[file.name]
        )
        if file.exists() and (is_edited or file not in ours):
            fault = "was edited since it was written" if is_edited else "this command did not write"
            raise CountbridgeError(
                f"{folder}: holds {file.name!r}, which {fault}, and would be lost; move it, or "
                "choose a new or empty folder"
            )


@contextmanager
def writing_outputs(folder: StrPath, command: str, names: list[str]) -> Iterator[dict[str, Path]]:
    """Yield a draft for each name. Together they replace all that the command last wrote here."""
    claim_outputs(folder, command, names)
    path = user_path(folder)
    manifest = _read_manifest(path)
    listed = [name for files in manifest.values() for name in files]
    unlisted = migrations.outputs_without_manifest(path, listed, command)
    stale = [path / name for name in (*manifest.get(command, ()), *unlisted) if name not in names]
    with atomic_files(*(path / name for name in (*names, MANIFEST)), stale=stale) as files:
        drafts = dict(zip(names, files, strict=False))
        yield drafts
        migrations.keep_copies(path, unlisted)
        manifest[command] = {name: crc32_of(draft) for name, draft in drafts.items()}
        record = {"format": _FORMAT, "version": _VERSION, "crc32": manifest}
        files[-1].write_text(json.dumps(record, indent=1) + "\n")


def _read_manifest(folder: Path) -> _Checksums:
    """A missing or damaged manifest lists nothing. Only plain names count, as they are deleted."""
    with suppress(OSError, KeyError, AttributeError, TypeError):
        record: Any = read_record(folder / MANIFEST)
        if record["version"] > _VERSION:
            raise CountbridgeError(f"{folder}: a later countbridge wrote here; upgrade countbridge")
        return {
            command: {name: crc32 for name, crc32 in files.items() if name == Path(name).name}
            for command, files in record["crc32"].items()
        }
    return {}
