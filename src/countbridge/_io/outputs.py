"""Safe writing of a command's outputs to a folder that may also contain the user's files.

A hidden manifest lists each command's files with their checksums. A file is replaced or deleted
only if it still matches its checksum. The exception is a legacy output, which an earlier release
wrote without a manifest.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io import migrations
from countbridge._io.atomic import atomic_files, recover_interrupted_writes
from countbridge._io.checksums import file_crc32, read_checksum_record
from countbridge._io.paths import StrPath, user_path

MANIFEST = ".countbridge.json"

_FORMAT, _VERSION = "countbridge.outputs", 1

_Checksums = dict[str, dict[str, int]]  # keyed by command, then by file name


def list_output_files(folder: Path) -> list[Path]:
    """Return the files that any command wrote to this folder, even if the user has edited them."""
    manifest_names = [name for files in _read_manifest(folder).values() for name in files]
    legacy_names = migrations.find_legacy_outputs(folder, manifest_names)
    return [folder / name for name in (*manifest_names, *legacy_names)]


def check_outputs_replaceable(folder: StrPath, command: str, names: Iterable[str]) -> None:
    """Raise if writing these outputs would destroy a file that the user created or edited."""
    path = user_path(folder)
    if path.exists() and not path.is_dir():
        raise CountbridgeError(f"{folder}: is a file; specify a folder")
    recover_interrupted_writes(path)
    checksums, outputs = _read_manifest(path).get(command, {}), list_output_files(path)
    for file in (path / name for name in dict.fromkeys([*names, *checksums])):
        is_edited = file.name in checksums and (
            not file.is_file() or file_crc32(file) != checksums[file.name]
        )
        if file.exists() and (is_edited or file not in outputs):
            problem = (
                "was edited since it was written" if is_edited else "this command did not write"
            )
            raise CountbridgeError(
                f"{folder}: contains {file.name!r}, which {problem}; move the file so that it is "
                "not lost, or choose a new or empty folder"
            )


@contextmanager
def atomic_outputs(folder: StrPath, command: str, names: list[str]) -> Iterator[dict[str, Path]]:
    """Yield a temporary path for each output name.

    If the block succeeds, the new files replace all of the command's previous outputs in `folder`.
    """
    check_outputs_replaceable(folder, command, names)
    path = user_path(folder)
    manifest = _read_manifest(path)
    manifest_names = [name for files in manifest.values() for name in files]
    legacy_names = migrations.find_legacy_outputs(path, manifest_names, command)
    previous_names = (*manifest.get(command, ()), *legacy_names)
    stale = [path / name for name in previous_names if name not in names]
    with atomic_files(*(path / name for name in (*names, MANIFEST)), stale=stale) as files:
        drafts = dict(zip(names, files, strict=False))
        yield drafts
        migrations.back_up_legacy_outputs(path, legacy_names)
        manifest[command] = {name: file_crc32(draft) for name, draft in drafts.items()}
        record = {"format": _FORMAT, "version": _VERSION, "crc32": manifest}
        files[-1].write_text(json.dumps(record, indent=1) + "\n")


def _read_manifest(folder: Path) -> _Checksums:
    """Read a folder's manifest, treating a missing or corrupt one as empty.

    Names that include a folder, such as `../notes.txt`, are ignored. The listed files may later be
    deleted, so a manifest must not be able to point outside its own folder.
    """
    with suppress(OSError, KeyError, AttributeError, TypeError):
        record: Any = read_checksum_record(folder / MANIFEST)
        if record["version"] > _VERSION:
            raise CountbridgeError(
                f"{folder}: was written by a newer version of countbridge; upgrade countbridge"
            )
        return {
            command: {name: crc32 for name, crc32 in files.items() if name == Path(name).name}
            for command, files in record["crc32"].items()
        }
    return {}
