"""One file's bytes, whether or not it is compressed. Reading goes by content, writing by name."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from countbridge._errors import CountbridgeError
from countbridge._storage.atomic import StrPath, atomic_file

MAX_EXPANSION = 200  # times the compressed size; real vectors and text stay under 10
FREE_EXPANSION_BYTES = 1 << 24
BLOCK_BYTES = 1 << 22

_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
_BZIP2 = re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)")
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def plain_name(path: Path) -> Path:
    """The path without its compression suffix."""
    return path.with_suffix("") if path.suffix.lower() in _SUFFIXES else path


def read_blocks(
    path: StrPath, advance: Callable[[int], object] = lambda _: None
) -> Iterator[bytes]:
    """The content, in full blocks but for the last. `advance` is told of stored bytes read."""
    file = Path(path)
    if file.is_dir():
        raise CountbridgeError(f"{file}: is a folder; give the name of a file")
    if not file.exists():
        raise CountbridgeError(f"{file}: no such file")
    with file.open("rb", buffering=0) as raw:
        counted = _Counted(raw, advance)
        try:
            with _decompressed(file, io.BufferedReader(counted)) as stream:
                expanded = 0
                while block := stream.read(BLOCK_BYTES):
                    expanded += len(block)
                    if expanded > FREE_EXPANSION_BYTES + MAX_EXPANSION * counted.bytes_read:
                        raise CountbridgeError(
                            f"{file}: expands to over {MAX_EXPANSION} times its size; "
                            "if it is sound, decompress it first"
                        )
                    yield block
        except _DAMAGE as error:
            raise CountbridgeError(
                f"{file}: is cut short or damaged ({error}); copy or download it again"
            ) from None


@contextmanager
def write_bytes(path: StrPath) -> Iterator[IO[bytes]]:
    """Write atomically, compressed as the name says. The same content gives the same bytes."""
    target = Path(path)
    with atomic_file(target) as draft, ExitStack() as stack:
        stream: Any = stack.enter_context(draft.open("wb"))
        match target.suffix.lower():
            case ".gz":
                stream = gzip.GzipFile("", "wb", 6, stream, mtime=0)
            case ".bz2":
                stream = bz2.BZ2File(stream, "wb")
            case ".xz":
                stream = lzma.LZMAFile(stream, "wb", preset=1)  # noqa: SIM115
            case ".zip":
                member = zipfile.ZipInfo(target.stem)
                member.compress_type = zipfile.ZIP_DEFLATED
                archive = stack.enter_context(zipfile.ZipFile(stream, "w"))
                stream = archive.open(member, "w", force_zip64=True)
        with stream:
            yield stream


class _Counted(io.RawIOBase):
    """Counts what is read, since a pipe has neither a size nor a position."""

    def __init__(self, raw: io.FileIO, advance: Callable[[int], object]) -> None:
        self._raw = raw
        self._advance = advance
        self.bytes_read = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._raw.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._raw.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        size = self._raw.readinto(buffer) or 0
        self.bytes_read += size
        self._advance(size)
        return size


def _decompressed(file: Path, stream: "io.BufferedReader[Any]") -> Any:
    magic = stream.peek(10)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=stream)
    if _BZIP2.match(magic):
        return bz2.BZ2File(stream)
    if magic.startswith(b"\xfd7zXZ\x00"):
        return lzma.LZMAFile(stream)
    if magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _only_member(file, stream)
    return stream


def _only_member(file: Path, stream: IO[bytes]) -> IO[bytes]:
    try:
        archive = zipfile.ZipFile(stream)
        members = [
            member
            for member in archive.infolist()
            if not member.filename.endswith(("/", ".DS_Store"))
            and not member.filename.startswith("__MACOSX/")
        ]
        # zipfile bounds what one read expands to for these two methods alone.
        if len(members) == 1 and members[0].compress_type in (0, zipfile.ZIP_DEFLATED):
            return archive.open(members[0])
    except (RuntimeError, ValueError) as error:  # a password, or a feature that zipfile lacks
        raise CountbridgeError(f"{file}: cannot be opened ({error}); unzip it first") from None
    names = [member.filename for member in members]
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise CountbridgeError(f"{file}: is an office document; save it as CSV or plain text")
    if any(name.endswith(".pkl") for name in names):
        raise CountbridgeError(
            f"{file}: is an archive of pickles, such as PyTorch saves, and is never unpickled; "
            "export its vectors as word2vec text"
        )
    listed = ", ".join(names[:4]) + (", ..." if len(names) > 4 else "")
    raise CountbridgeError(
        f"{file}: is an archive that holds {listed or 'nothing'}; unzip the file that you want"
    )
