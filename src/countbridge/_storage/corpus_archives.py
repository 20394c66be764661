"""Opens a corpus file, whatever it is packed in. Packing is told from content, not from names."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from countbridge._errors import CountbridgeError
from countbridge._storage.corpus_files import is_clutter

MAX_LAYERS = 3  # a gzipped tar of gzipped files has three
# Text packs about 4 to 1. A file may unpack to this allowance plus this many times its size.
EXPANSION_ALLOWANCE = 256 * 10**6
MAX_EXPANSION = 200

_HEAD = 1024
_DAMAGE = (zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, OSError, ValueError)
_COMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_NOT_TEXT = {
    rb"%PDF-": "is a PDF, not text; extract its text first, as with pdftotext",
    rb"\{\\rtf": "is an RTF document; save it as plain text",
    rb"\xd0\xcf\x11\xe0": "is a Word or Excel file; save it as plain text or CSV",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "is packed with zstd, 7-Zip or RAR; unpack it first",
    rb"PAR1\x15": "is a Parquet table; export it as JSON Lines or CSV",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "is an image, not text; leave it out of the corpus",
    rb"version https://git-lfs": "is a Git LFS pointer, not the text; run `git lfs pull`",
}
_OFFICE_MEMBERS = {"[Content_Types].xml", "META-INF/container.xml", "META-INF/manifest.xml"}


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Member:
    """A stream of bytes with a name. Its `head` can be looked at before it is read."""

    def __init__(self, name: str, stream: _Readable, on_read: Callable[[int], None]) -> None:
        self.name = name
        self._stream = stream
        self._on_read = on_read
        self._unread = b""
        self._unread = self.head = self.read(_HEAD)

    def read(self, size: int, /) -> bytes:
        data, self._unread = self._unread[:size], self._unread[size:]
        if len(data) < size:
            with _reporting_damage(self.name):
                more = self._stream.read(size - len(data))
            self._on_read(len(more))
            data += more
        return data


class _Meter:
    """Compares the bytes that come out of a file with those read from it."""

    def __init__(self, path: Path, advance: Callable[[int], object]) -> None:
        self._path = path
        self._advance = advance
        self._packed = self._unpacked = 0

    def packed(self, size: int) -> None:
        self._packed += size
        self._advance(size)

    def unpacked(self, size: int) -> None:
        self._unpacked += size
        self.check(self._unpacked, self._packed)

    def check(self, unpacked: int, packed: int) -> None:
        if unpacked > EXPANSION_ALLOWANCE + MAX_EXPANSION * packed:
            raise CountbridgeError(
                f"{self._path}: unpacks to over {MAX_EXPANSION} times its size, as no real text "
                "does; if you trust it, unpack it yourself"
            )


def members(path: Path, advance: Callable[[int], object]) -> Iterator[Member]:
    """Each plain file within `path`. `advance` is told how many bytes of `path` were used."""
    meter = _Meter(path, advance)
    with path.open("rb") as handle:
        file = Member(str(path), handle, meter.packed)
        if _is_zip(file) and handle.seekable():
            yield from _zip_members(path, meter)
        else:
            yield from _unpack(file, meter, 0)


def _unpack(member: Member, meter: _Meter, layers: int) -> Iterator[Member]:
    if layers > MAX_LAYERS or _is_zip(member):
        raise CountbridgeError(
            f"{member.name}: archives are nested too deeply (over {MAX_LAYERS} layers, or a zip "
            "inside another archive or a pipe); unpack the outer one first"
        )
    for signature, decompress in _COMPRESSORS.items():
        if re.match(signature, member.head):
            with decompress(member) as stream:
                yield from _unpack(Member(member.name, stream, meter.unpacked), meter, layers + 1)
            return
    if member.head[257:265] in (b"ustar\x0000", b"ustar  \x00"):
        yield from _tar_members(member, meter, layers)
        return
    for signature, fault in _NOT_TEXT.items():
        if re.match(signature, member.head):
            raise CountbridgeError(f"{member.name}: {fault}")
    yield member


def _is_zip(member: Member) -> bool:
    return member.head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _is_wanted(name: str) -> bool:
    return not any(map(is_clutter, name.split("/")))


def _zip_members(path: Path, meter: _Meter) -> Iterator[Member]:
    with _reporting_damage(str(path)), zipfile.ZipFile(path) as archive:
        if _OFFICE_MEMBERS.intersection(archive.namelist()):
            raise CountbridgeError(
                f"{path}: is an office document or an e-book; save it as plain text or CSV"
            )
        entries = [
            entry
            for entry in archive.infolist()
            if not entry.filename.endswith("/") and _is_wanted(entry.filename)
        ]
        meter.check(sum(entry.file_size for entry in entries), path.stat().st_size)
        # The order in which the unpacked folder would be read.
        for entry in sorted(entries, key=lambda entry: entry.filename.split("/")):
            name = f"{path}/{entry.filename}"
            # zipfile inflates its other methods with no bound on memory.
            plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            if entry.flag_bits & 1 or not plain:
                raise CountbridgeError(
                    f"{name}: is encrypted, or not packed with deflate; unpack the zip first"
                )
            meter.packed(min(entry.compress_size, path.stat().st_size))
            with archive.open(entry) as stream:
                yield from _unpack(Member(name, stream, meter.unpacked), meter, 1)


def _tar_members(member: Member, meter: _Meter, layers: int) -> Iterator[Member]:
    source: Any = member
    with _reporting_damage(member.name), tarfile.open(fileobj=source, mode="r|") as archive:
        for entry in archive:
            if entry.isfile() and _is_wanted(entry.name) and (file := archive.extractfile(entry)):
                inner = Member(f"{member.name}/{entry.name}", file, meter.unpacked)
                yield from _unpack(inner, meter, layers + 1)
    while member.read(1 << 20):  # a compressor checks its checksum at the very end
        pass


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except CountbridgeError:
        raise
    except EOFError:
        raise CountbridgeError(f"{name}: is cut off; download or copy it again") from None
    except (*_DAMAGE, NotImplementedError, OverflowError) as error:
        raise CountbridgeError(
            f"{name}: is damaged or cut off ({error}); download or copy it again"
        ) from None
