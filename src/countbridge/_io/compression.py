"""Compressed files and archives. Reading goes by a file's content, and writing by its name."""

import io
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import atomic_file
from countbridge._io.paths import StrPath, is_clutter, user_path

MAX_LAYERS = 3  # a gzipped tar of gzipped files has three
MAX_EXPANSION = 200  # times the bytes read, beyond an allowance; real files stay under 10
SINGLE_FILE_ALLOWANCE = 1 << 24
BLOCK_BYTES = 1 << 22

Advance = Callable[[int], object]  # is told how many more bytes have been read

_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
_OFFICE_MEMBERS = {"[Content_Types].xml", "META-INF/container.xml", "META-INF/manifest.xml"}
_EXPORT = "save_word2vec_format('vectors.txt')"
_PICKLE = "is a pickle, and is never unpickled; if you trust it,"
_UNREADABLE = {
    rb"%PDF-": "is a PDF, not text; extract its text first, as with pdftotext",
    rb"\{\\rtf": "is an RTF document; save it as plain text",
    rb"\xd0\xcf\x11\xe0": "is a Word or Excel file; save it as plain text or CSV",
    rb"7z\xbc\xaf|Rar!\x1a": "is an archive of 7-Zip or RAR; unpack it first",
    rb"PAR1\x15": "is a Parquet file; export it as CSV",
    rb"ARROW1|\xff{4}..\0\0": "is an Arrow or Feather file; export it as CSV",
    rb"\x89HDF": "is an HDF5 file; export it as text",
    rb"SQLite format 3\0": "is an SQLite database; export it as CSV",
    rb"<stata_dta>|[n-s][\x01\x02]\x01\0": "is a Stata file; export it as CSV",
    rb"\$FL[23]@": "is an SPSS file; export it as CSV",
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": "is an R data file; export it as CSV",
    rb'...\0{5}\{\s*"': "is a safetensors file; export its vectors as word2vec text",
    rb"\xba\x16\x4f\x2f": "is a fastText .bin model; use its .vec file, or export one with "
    f"gensim: load_facebook_vectors(path).{_EXPORT}",
    rb"\x80[\x02-\x05].{0,20}gensim.{0,50}KeyedVectors": "is a gensim model's vectors. It "
    f"{_PICKLE} export them in gensim: KeyedVectors.load(path).{_EXPORT}",
    rb"\x80[\x02-\x05].{0,20}gensim": f"is a gensim model. It {_PICKLE} load it in gensim and call "
    f"model.wv.{_EXPORT}",
    rb"\x80[\x02-\x05]|\([dl]p[01]\n|c[\w.]+\n\w+\n(p[01]\n|q\0)|[}\]]q\0": f"{_PICKLE} load it in "
    "Python and save it as text",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "is an image, not text; leave it out",
    rb"version https://git-lfs": "is a Git LFS pointer, not the file itself; run `git lfs pull`",
}


class Member:
    """A named stream of bytes: a file, what it decompresses to, or an entry of an archive."""

    def __init__(self, name: str, stream: Any, on_read: Advance) -> None:
        self.name = name
        self.stream = io.BufferedReader(_Metered(name, stream, on_read))
        self.head = self.stream.peek()

    def blocks(self, size: int) -> Iterator[bytes]:
        """The content, in full blocks but for the last."""
        return iter(partial(self.stream.read, size), b"")


def members(
    path: Path, allowance: int, advance: Advance, *, only_one: bool = False
) -> Iterator[Member]:
    """Each plain file within `path`, however it is packed.

    In all they may hold `allowance` bytes, plus MAX_EXPANSION times the bytes read from `path`.
    """
    meter = _Meter(path, allowance, advance)
    with path.open("rb") as handle:
        file = Member(str(path), handle, meter.packed)
        if _is_zip(file) and handle.seekable():
            yield from _zip_members(file, meter, only_one)
        else:
            yield from _unpack(file, meter, 0)


def read_blocks(path: StrPath, advance: Advance = lambda _: None) -> Iterator[bytes]:
    """The content of a single file, compressed or not, in full blocks but for the last."""
    file = user_path(path)
    if file.is_dir():
        raise CountbridgeError(f"{file}: is a folder; give the name of a file")
    if not file.exists():
        raise CountbridgeError(f"{file}: no such file")
    names = []
    for member in members(file, SINGLE_FILE_ALLOWANCE, advance, only_one=True):
        names.append(member.name)
        if len(names) > 1:
            _require_one(file, names)
        yield from member.blocks(BLOCK_BYTES)


@contextmanager
def write_compressed(path: StrPath) -> Iterator[IO[bytes]]:
    """Write atomically, compressed as the name says. The same content gives the same bytes."""
    target = Path(path)
    suffix = target.suffix.lower()
    with atomic_file(target) as draft, ExitStack() as stack:
        stream: Any = stack.enter_context(draft.open("wb"))
        if suffix == ".zip":
            member = zipfile.ZipInfo(target.stem)
            member.compress_type = zipfile.ZIP_DEFLATED
            archive = stack.enter_context(zipfile.ZipFile(stream, "w"))
            stream = archive.open(member, "w", force_zip64=True)
        elif suffix in _SUFFIXES:
            level = 1 if suffix == ".xz" else 6  # higher levels of xz are slow, and gain little
            stream = xopen(stream, "wb", level, threads=0, format=suffix[1:])
        with stream:
            yield stream


def plain_name(path: Path) -> Path:
    """The path without its compression suffix."""
    return path.with_suffix("") if path.suffix.lower() in _SUFFIXES else path


class _Metered(io.RawIOBase):
    """Reports what is read, since a pipe has neither a size nor a position."""

    def __init__(self, name: str, stream: Any, on_read: Advance) -> None:
        self._name, self._stream, self._on_read = name, stream, on_read

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return type(self._stream) is io.BufferedReader and self._stream.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._stream.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        with _reporting_damage(self._name):
            size = int(self._stream.readinto(buffer))
        self._on_read(size)
        return size


class _Meter:
    """Compares the bytes that come out of a file with those read from it."""

    def __init__(self, path: Path, allowance: int, advance: Advance) -> None:
        self.path, self._allowance, self._advance = path, allowance, advance
        self._packed = self._unpacked = 0

    def packed(self, size: int) -> None:
        self._packed += size
        self._advance(size)

    def unpacked(self, size: int) -> None:
        self._unpacked += size
        self.check(self._unpacked, self._packed)

    def check(self, unpacked: int, packed: int) -> None:
        if unpacked > self._allowance + MAX_EXPANSION * packed:
            raise CountbridgeError(
                f"{self.path}: expands to over {MAX_EXPANSION} times its size; "
                "if you trust it, unpack it yourself"
            )


def _unpack(member: Member, meter: _Meter, layers: int) -> Iterator[Member]:
    if layers > MAX_LAYERS or _is_zip(member):
        raise CountbridgeError(
            f"{member.name}: archives are nested too deeply (over {MAX_LAYERS} layers, or a zip "
            "inside another archive or a pipe); unpack the outer one first"
        )
    if (inner := xopen(member.stream, "rb", threads=0)) is not member.stream:
        with inner:
            yield from _unpack(Member(member.name, inner, meter.unpacked), meter, layers + 1)
    elif member.head[257:265] in (b"ustar\x0000", b"ustar  \x00"):
        yield from _tar_members(member, meter, layers)
    else:
        for signature, fault in _UNREADABLE.items():
            if re.match(signature, member.head, re.DOTALL):
                raise CountbridgeError(f"{member.name}: {fault}")
        yield member


def _zip_members(file: Member, meter: _Meter, only_one: bool) -> Iterator[Member]:
    with _reporting_damage(file.name), zipfile.ZipFile(file.stream) as archive:
        if _OFFICE_MEMBERS.intersection(archive.namelist()):
            raise CountbridgeError(
                f"{file.name}: is an office document or an e-book; save it as plain text or CSV"
            )
        entries = [entry for entry in archive.infolist() if _is_wanted(entry.filename)]
        if only_one:
            _require_one(meter.path, [entry.filename for entry in entries])
        meter.check(sum(entry.file_size for entry in entries), meter.path.stat().st_size)
        # The order in which the unpacked folder would be read.
        for entry in sorted(entries, key=lambda entry: entry.filename.split("/")):
            name = f"{file.name}/{entry.filename}"
            # zipfile inflates its other methods with no bound on memory.
            plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            if entry.flag_bits & 1 or not plain:
                raise CountbridgeError(
                    f"{name}: is encrypted, or not packed with deflate; unpack the zip first"
                )
            with archive.open(entry) as stream:
                yield from _unpack(Member(name, stream, meter.unpacked), meter, 1)


def _tar_members(member: Member, meter: _Meter, layers: int) -> Iterator[Member]:
    with _reporting_damage(member.name), tarfile.open(fileobj=member.stream, mode="r|") as archive:
        for entry in archive:
            if entry.isfile() and _is_wanted(entry.name):
                name, stream = f"{member.name}/{entry.name}", archive.extractfile(entry)
                yield from _unpack(Member(name, stream, meter.unpacked), meter, layers + 1)
    while member.stream.read(1 << 20):  # a compressor checks its checksum at the very end
        pass


def _is_zip(member: Member) -> bool:
    return member.head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _is_wanted(name: str) -> bool:
    return not name.endswith("/") and not any(map(is_clutter, name.split("/")))


def _require_one(archive: Path, names: list[str]) -> None:
    if any(name.endswith(".pkl") for name in names):
        raise CountbridgeError(
            f"{archive}: is an archive of pickles, such as PyTorch saves, and is never "
            "unpickled; export its vectors as word2vec text"
        )
    if len(names) != 1:
        listed = ", ".join([*names[:4], "..."] if len(names) > 4 else names) or "nothing"
        raise CountbridgeError(
            f"{archive}: is an archive that holds {listed}; unpack the file that you want"
        )


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (CountbridgeError, MemoryError):
        raise
    except Exception as error:  # each codec that xopen may choose has error classes of its own
        raise CountbridgeError(
            f"{name}: is cut short or damaged ({error}); download or copy it again"
        ) from None
