"""Atomic writes of files and folders, with recovery after a crash.

Each output is first written as a draft, in the subfolder `new` of a hidden staging folder. When all
drafts are complete, the swap begins: the files to be replaced move to the subfolder `old`, and the
drafts take their place. Creating `old` is the commit point. After a crash, the next run completes
the swap if `old` exists, and otherwise discards the drafts. Each process locks its staging folder,
so that other runs do not mistake the folder for the remains of a crash.
"""

import os
import re
import secrets
import shutil
import socket
import sys
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath, user_path

_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(?:dev|proc/self)/fd/(\d{1,9})")

NEW, OLD = "new", "old"
DELETED = "gone"  # a third subfolder, with an empty marker file for each output to delete

_THIS_HOST_STAGING_PREFIX = f".partial-{zlib.crc32(os.fsencode(socket.gethostname())):08x}-"
_LOCK = "lock"
# When locking is unreliable, a staging folder counts as abandoned after a timeout. One timeout
# applies while the drafts are being written, and the other during the swap.
_WRITE_TIMEOUT_SECONDS, _SWAP_TIMEOUT_SECONDS = 86_400, 60


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds."""
    target = user_path(path)
    if target.exists() and not target.is_file() and not target.is_dir():
        yield target  # a pipe or a device must not be replaced
    elif match := _DESCRIPTOR.fullmatch(target.as_posix()):
        # The shell may have opened this file for appending, and reopening it would truncate it.
        descriptor = {"out": 1, "err": 2}[match[1]] if match[1] else int(match[2])
        with tempfile.TemporaryDirectory() as scratch, open(descriptor, "wb", closefd=False) as out:
            yield Path(scratch, "draft")
            with Path(scratch, "draft").open("rb") as written:
                shutil.copyfileobj(written, out)
    else:
        with atomic_files(target) as [draft]:
            yield draft


@contextmanager
def atomic_files(*paths: StrPath, stale: Iterable[Path] = ()) -> Iterator[list[Path]]:
    """Yield a temporary path for each of `paths`. Either all the files are replaced, or none is.

    The `stale` files are deleted in the same transaction.
    """
    targets = list(map(user_path, paths))
    if folders := list(filter(Path.is_dir, targets)):
        raise CountbridgeError(f"{folders[0]}: is a folder; specify a file")
    with _replace_atomically(targets, stale) as drafts:
        yield drafts


@contextmanager
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """Yield an empty folder, which replaces `path` and its contents if the block succeeds."""
    target = user_path(path)
    if target.exists() and not target.is_dir():
        raise CountbridgeError(f"{target}: is a file; specify a folder")
    with _replace_atomically([target]) as [draft]:
        draft.mkdir()
        yield draft


def write_bytes(path: StrPath, content: bytes) -> None:
    """Write a whole file atomically."""
    with atomic_file(path) as draft:
        draft.write_bytes(content)


def write_text(path: StrPath, text: str) -> None:
    """Write a whole file atomically as UTF-8, without translating newlines."""
    write_bytes(path, text.encode())


def write_images(stem: StrPath, images: Mapping[str, bytes]) -> None:
    """Write STEM.png, STEM.svg and so on, one for each suffix in `images`."""
    for suffix, content in images.items():
        write_bytes(f"{stem}.{suffix}", content)


def link_folder(source: StrPath, path: StrPath) -> None:
    """Copy a flat folder atomically, except for hidden files. Use hard links where possible."""
    with atomic_folder(path) as draft:
        for file in Path(source).glob("[!.]*"):
            try:
                os.link(file, draft / file.name)
            except OSError:
                shutil.copyfile(file, draft / file.name)


@contextmanager
def _replace_atomically(paths: list[Path], stale: Iterable[Path] = ()) -> Iterator[list[Path]]:
    """Yield a draft for each path, and move the drafts into place if the block succeeds."""
    destinations = [Path(os.path.realpath(path)) for path in paths]  # follow symlinks
    try:
        with ExitStack() as stack:
            to_delete = [file.parent.resolve() / file.name for file in stale]
            folders = dict.fromkeys(file.parent for file in destinations + to_delete)
            staging_folders = {
                folder: stack.enter_context(staging_folder(folder)) for folder in folders
            }
            drafts = [
                staging_folders[destination.parent] / NEW / destination.name
                for destination in destinations
            ]
            yield drafts
            for draft, destination in zip(drafts, destinations, strict=True):
                _finalize_draft(draft, destination)
            for file in to_delete:
                (staging_folders[file.parent] / DELETED).mkdir(exist_ok=True)
                (staging_folders[file.parent] / DELETED / file.name).touch()
            if len(drafts) == 1 and drafts[0].is_file() and not to_delete:
                drafts[0].replace(destinations[0])
            else:
                _swap(list(staging_folders.values()))
    except OSError as error:
        failed_path = Path(os.fsdecode(error.filename or destinations[0]))
        is_staged = any(part.startswith(".partial-") for part in failed_path.parts)
        if not is_staged and not any(
            destination.is_relative_to(failed_path) for destination in destinations
        ):
            raise  # the error concerns an input file, not an output
        cause = error.strerror or f"{error} (is the disk full?)"
        names = " and ".join(map(str, paths))
        raise CountbridgeError(f"{names}: cannot be written: {cause}") from error


def _finalize_draft(draft: Path, destination: Path) -> None:
    """Flush a draft to disk, and copy the permissions of the file that it replaces."""
    if draft.is_dir():
        for entry in draft.iterdir():
            _finalize_draft(entry, destination / entry.name)
    else:
        # Network file systems may report a full disk only on fsync. On Windows, fsync needs the
        # file to be open for writing.
        with draft.open("r+b" if sys.platform == "win32" else "rb") as handle:
            os.fsync(handle.fileno())
    with suppress(OSError):  # there is nothing to replace, or the file system has no permissions
        shutil.copymode(destination, draft)


def _swap(staging_folders: list[Path]) -> None:
    """Move the drafts into place, and roll back on an error or interrupt.

    If the process is killed instead, the next run completes the swap.
    """
    planned = [move for staging in staging_folders for move in _pending_renames(staging)]
    try:
        for staging in staging_folders:
            (staging / OLD).mkdir()
        for source, destination in planned:
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(planned):
            if not source.exists():
                destination.replace(source)
        raise


@contextmanager
def staging_folder(folder: Path) -> Iterator[Path]:
    """Yield a private staging folder in `folder`, locked until the block or the process ends."""
    recover_interrupted_writes(folder)
    staging = folder / f"{_THIS_HOST_STAGING_PREFIX}{secrets.token_hex(6)}"
    try:
        # The folder is not private on Windows, where drafts inherit its permissions and keep them
        # after the move.
        staging.mkdir(0o777 if sys.platform == "win32" else 0o700, parents=True)
        with (staging / _LOCK).open("wb") as handle:
            # Going on without a lock is safe. If the file system does not support locks, other runs
            # cannot take this lock either, so they leave the folder alone.
            with suppress(OSError):
                lock(handle)
            (staging / NEW).mkdir()
            yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _pending_renames(staging: Path) -> list[tuple[Path, Path]]:
    """List the (source, destination) renames that would complete the swap.

    Existing outputs move into OLD first, and then the drafts move into place.
    """
    drafts, folder = sorted(staging.glob(f"{NEW}/*")), staging.parent
    names = [path.name for path in (*drafts, *staging.glob(f"{DELETED}/*"))]
    outgoing = [(folder / name, staging / OLD / name) for name in names if (folder / name).exists()]
    return outgoing + [(draft, folder / draft.name) for draft in drafts]


def recover_interrupted_writes(folder: Path) -> None:
    """Complete or discard any writes to this folder that a killed process left unfinished."""
    for staging in folder.glob(".partial-*"):
        with suppress(OSError):  # the staging folder is locked, or belongs to another user
            _recover_staging_folder(staging)


def lock(file: IO[bytes]) -> None:
    """Lock an open file until it is closed. Raise OSError if another process holds the lock."""
    if sys.platform != "win32":  # Windows needs no lock, since open files cannot be deleted
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _recover_staging_folder(staging: Path) -> None:
    # Another host's lock may be invisible here, and a brand-new staging folder is not locked yet.
    # In those cases, treat the folder as abandoned only after a timeout.
    is_lock_reliable = (
        staging.name.startswith(_THIS_HOST_STAGING_PREFIX) and (staging / NEW).is_dir()
    )
    timeout = _SWAP_TIMEOUT_SECONDS if (staging / OLD).is_dir() else _WRITE_TIMEOUT_SECONDS
    if not is_lock_reliable and time.time() - staging.stat().st_mtime < timeout:
        return
    with (staging / _LOCK).open("ab") as handle:
        lock(handle)
        renames = (
            _pending_renames(staging)
            if (staging / OLD).is_dir() and any(staging.glob(f"{NEW}/*"))
            else []
        )
        # If an output has already moved to OLD but its path is occupied again, then that file was
        # written after the crash, and must not be overwritten.
        if any(
            destination.parent.name == OLD and destination.exists() for _, destination in renames
        ):
            return
        for source, destination in renames:
            source.replace(destination)
    (staging / _LOCK).unlink()
    shutil.rmtree(staging)
