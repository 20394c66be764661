"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from countbridge._errors import CountbridgeError

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` if the block succeeds."""
    target = Path(path)
    if target.is_dir():
        raise CountbridgeError(f"{target}: is a folder; give the name of a file")
    if target.exists() and not target.is_file():
        yield target  # a pipe or a device, such as /dev/stdout, must not be replaced
        return
    with _staging(target) as (draft, final):
        yield draft
        _flush(draft)
        draft.replace(final)


@contextmanager
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """Yield an empty folder, which replaces `path` and all in it if the block succeeds."""
    target = Path(path)
    if target.exists() and not target.is_dir():
        raise CountbridgeError(f"{target}: is a file; give the name of a folder")
    with _staging(target) as (draft, final):
        draft.mkdir()
        yield draft
        for file in draft.rglob("*"):
            if file.is_file():
                _flush(file)
        retired = draft.parent / f"{draft.name}.old"
        if final.exists():
            final.rename(retired)
        try:
            draft.rename(final)
        except BaseException:
            if retired.exists():
                retired.rename(final)
            raise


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
def _staging(target: Path) -> Iterator[tuple[Path, Path]]:
    """A draft's path on the target's file system, and the target with its links followed."""
    final = Path(os.path.realpath(target))
    stage = final.parent / f".partial-{secrets.token_hex(6)}"
    try:
        stage.mkdir(parents=True)
        yield stage / final.name, final
    except OSError as error:
        named = error.filename and Path(os.fsdecode(error.filename))
        if named and not named.is_relative_to(stage) and not final.is_relative_to(named):
            raise  # about some file that the block was reading
        cause = error.strerror or f"{error} (is the disk full?)"
        raise CountbridgeError(f"{target}: cannot be written: {cause}") from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _flush(file: Path) -> None:
    # Network file systems report a full disk only now.
    with file.open("rb") as handle:
        os.fsync(handle.fileno())
