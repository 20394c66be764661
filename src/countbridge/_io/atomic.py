"""Outputs that appear whole or not at all.

They are written in a hidden folder, the stage, which holds the drafts in NEW. Once those are whole
it gains OLD, for what they replace. So a killed run's change is dropped if its stage lacks OLD, and
is finished by the next run if it has it.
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
GONE = "gone"  # has an empty file for each output that goes without a successor

_OURS = f".partial-{zlib.crc32(os.fsencode(socket.gethostname())):08x}-"
_LOCK = "lock"
_DAY_SECONDS, _SWAP_SECONDS = 86_400, 60


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` if the block succeeds."""
    target = user_path(path)
    if target.exists() and not target.is_file() and not target.is_dir():
        yield target  # a pipe or a device must not be replaced
    elif named := _DESCRIPTOR.fullmatch(target.as_posix()):
        # The shell has opened this file, perhaps to append. Opening it again would empty it.
        descriptor = {"out": 1, "err": 2}[named[1]] if named[1] else int(named[2])
        with tempfile.TemporaryDirectory() as scratch, open(descriptor, "wb", closefd=False) as out:
            yield Path(scratch, "draft")
            with Path(scratch, "draft").open("rb") as written:
                shutil.copyfileobj(written, out)
    else:
        with atomic_files(target) as [draft]:
            yield draft


@contextmanager
def atomic_files(*paths: StrPath, stale: Iterable[Path] = ()) -> Iterator[list[Path]]:
    """Yield a path to write to for each of these. All are replaced together, or none is.

    The `stale` files beside them go at the same time.
    """
    targets = list(map(user_path, paths))
    if folders := list(filter(Path.is_dir, targets)):
        raise CountbridgeError(f"{folders[0]}: is a folder; give the name of a file")
    with _replacing(targets, stale) as drafts:
        yield drafts


@contextmanager
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """Yield an empty folder, which replaces `path` and all in it if the block succeeds."""
    target = user_path(path)
    if target.exists() and not target.is_dir():
        raise CountbridgeError(f"{target}: is a file; give the name of a folder")
    with _replacing([target]) as [draft]:
        draft.mkdir()
        yield draft


def write_bytes(path: StrPath, content: bytes) -> None:
    """Write a whole file atomically."""
    with atomic_file(path) as draft:
        draft.write_bytes(content)


def write_text(path: StrPath, text: str) -> None:
    """Write a whole file atomically, as UTF-8 with its line ends as they are."""
    write_bytes(path, text.encode())


def write_images(stem: StrPath, images: Mapping[str, bytes]) -> None:
    """Write STEM.png, STEM.svg and so on, one for each suffix in `images`."""
    for suffix, content in images.items():
        write_bytes(f"{stem}.{suffix}", content)


def link_folder(source: StrPath, path: StrPath) -> None:
    """Copy a flat folder atomically. Where hard links work, the copy takes no more disk."""
    with atomic_folder(path) as draft:
        for file in Path(source).glob("[!.]*"):
            try:
                os.link(file, draft / file.name)
            except OSError:
                shutil.copyfile(file, draft / file.name)


@contextmanager
def _replacing(targets: list[Path], stale: Iterable[Path] = ()) -> Iterator[list[Path]]:
    finals = [Path(os.path.realpath(target)) for target in targets]  # links are followed
    try:
        with ExitStack() as stack:
            gone = [file.parent.resolve() / file.name for file in stale]
            folders = dict.fromkeys(file.parent for file in finals + gone)
            stages = {folder: stack.enter_context(stage_in(folder)) for folder in folders}
            drafts = [stages[final.parent] / NEW / final.name for final in finals]
            yield drafts
            for draft, final in zip(drafts, finals, strict=True):
                _finish(draft, final)
            for file in gone:
                (stages[file.parent] / GONE).mkdir(exist_ok=True)
                (stages[file.parent] / GONE / file.name).touch()
            if len(drafts) == 1 and drafts[0].is_file() and not gone:
                drafts[0].replace(finals[0])
            else:
                _swap(list(stages.values()))
    except OSError as error:
        named = Path(os.fsdecode(error.filename or finals[0]))
        is_staged = any(part.startswith(".partial-") for part in named.parts)
        if not is_staged and not any(final.is_relative_to(named) for final in finals):
            raise  # about some file that the block was reading
        cause = error.strerror or f"{error} (is the disk full?)"
        names = " and ".join(map(str, targets))
        raise CountbridgeError(f"{names}: cannot be written: {cause}") from error


def _finish(draft: Path, final: Path) -> None:
    """Put a draft on the disk, and give it the permissions of what it replaces."""
    if draft.is_dir():
        for entry in draft.iterdir():
            _finish(entry, final / entry.name)
    else:
        # Network file systems report a full disk only now. Windows needs write access to flush.
        with draft.open("r+b" if sys.platform == "win32" else "rb") as handle:
            os.fsync(handle.fileno())
    with suppress(OSError):  # there is nothing to replace, or the file system has no permissions
        shutil.copymode(final, draft)


def _swap(stages: list[Path]) -> None:
    """An error or an interrupt undoes this. After a kill, the next run finishes it."""
    planned = [move for stage in stages for move in moves(stage)]
    try:
        for stage in stages:
            (stage / OLD).mkdir()
        for source, destination in planned:
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(planned):
            if not source.exists():
                destination.replace(source)
        raise


@contextmanager
def stage_in(folder: Path) -> Iterator[Path]:
    """Yield a private stage. It is locked for as long as it is in use, however the process ends."""
    recover(folder)
    stage = folder / f"{_OURS}{secrets.token_hex(6)}"
    try:
        # On Windows, files would keep the private rights of the folder that they were made in.
        stage.mkdir(0o777 if sys.platform == "win32" else 0o700, parents=True)
        with (stage / _LOCK).open("wb") as handle:
            with suppress(OSError):  # where nothing can be locked, nothing is cleared either
                lock(handle)
            (stage / NEW).mkdir()
            yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def moves(stage: Path) -> list[tuple[Path, Path]]:
    """The renames that remain: first all that is replaced goes out, and then the drafts come in."""
    drafts, folder = sorted(stage.glob(f"{NEW}/*")), stage.parent
    names = [each.name for each in (*drafts, *stage.glob(f"{GONE}/*"))]
    leaving = [(folder / name, stage / OLD / name) for name in names if (folder / name).exists()]
    return leaving + [(draft, folder / draft.name) for draft in drafts]


def recover(folder: Path) -> None:
    """Finish or drop the changes of the runs that were killed in this folder."""
    for stage in folder.glob(".partial-*"):
        with suppress(OSError):  # it is locked, or is another user's
            _recover(stage)


def lock(file: IO[bytes]) -> None:
    """Hold an open file until it is closed. Raises OSError if another process holds it."""
    if sys.platform != "win32":  # where a file that is open cannot be deleted, which does as well
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _recover(stage: Path) -> None:
    # Another host's lock may not show here, and a stage that is just being made has none yet.
    shows_lock = stage.name.startswith(_OURS) and (stage / NEW).is_dir()
    patience = _SWAP_SECONDS if (stage / OLD).is_dir() else _DAY_SECONDS
    if not shows_lock and time.time() - stage.stat().st_mtime < patience:
        return
    with (stage / _LOCK).open("ab") as handle:
        lock(handle)
        remaining = moves(stage) if (stage / OLD).is_dir() and any(stage.glob(f"{NEW}/*")) else []
        if any(to.parent.name == OLD and to.exists() for _, to in remaining):
            return  # something else has taken an output's place since, and must not be lost
        for source, destination in remaining:
            source.replace(destination)
    (stage / _LOCK).unlink()
    shutil.rmtree(stage)
