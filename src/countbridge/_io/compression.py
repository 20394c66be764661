"""Compressed files and archives. Reading goes by a file's content, and writing by its name."""

import io
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, Literal

from xopen import xopen

from countbridge._errors import CountbridgeError, first_line
from countbridge._io.atomic import atomic_file
from countbridge._io.paths import StrPath, is_clutter, user_path

MAX_LAYERS = 3  # a gzipped tar of gzipped files has three
MAX_EXPANSION = 200  # times the bytes read, beyond an allowance; real files stay under 10
SINGLE_FILE_ALLOWANCE = 1 << 24
BLOCK_BYTES = 1 << 22

Advance = Callable[[int], object]  # is told how many more bytes have been read
Kind = Literal["Parquet", "Arrow", "Excel", "Stata", "fastText"]  # of binary files that are read

_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
_OFFICE_MEMBERS = {"[Content_Types].xml", "META-INF/container.xml", "META-INF/manifest.xml"}
_OLD_OFFICE = rb"\xd0\xcf\x11\xe0"
_SIGNATURES: dict[Kind, bytes] = {
    "Parquet": rb"PAR1\x15",
    "Arrow": rb"ARROW1|\xff{4}..\0\0",
    "Stata": rb"<stata_dta>|[n-s][\x01\x02]\x01\0",
    "fastText": rb"\xba\x16\x4f\x2f|([^\0].\0\0){3}(..\0\0){3}[\1-\4]\0{3}[\1-\3]\0{3}",
}
_KIND_BY_SUFFIX = {
    **{".parquet": "Parquet", ".arrow": "Arrow", ".feather": "Arrow", ".dta": "Stata"},
    **{".xlsx": "Excel", ".xls": "Excel"},
}
_EXPORT = "save_word2vec_format('vectors.txt')"
_PICKLE = "is a pickle, and is never unpickled; if you trust it,"
_UNREADABLE = {
    rb"%PDF-": "is a PDF, not text; extract its text first, as with pdftotext",
    rb"\{\\rtf": "is an RTF document; save it as plain text",
    _OLD_OFFICE: "is a Word or Excel file; save it as plain text, CSV or .xlsx",
    rb"7z\xbc\xaf|Rar!\x1a": "is an archive of 7-Zip or RAR; unpack it first",
    rb"\x89HDF": "is an HDF5 file; export it as text",
    rb"SQLite format 3\0": "is an SQLite database; export it as CSV",
    rb"\$FL[23]@": "is an SPSS file; export it as CSV",
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": "is an R data file; export it as CSV",
    rb'...\0{5}\{\s*"': "is a safetensors file; for a model's vectors, give its whole folder",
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

    def __init__(self, name: str, stream: Any, meter: "_Meter", is_packed: bool = True) -> None:
        self.name, self._meter = name, meter
        on_read = meter.unpacked if is_packed else meter.packed
        self.stream = io.BufferedReader(_Metered(name, stream, on_read))
        self.head = self.stream.peek()
        self._is_on_disk = not is_packed and meter.path.is_file()
        kinds = (kind for kind, start in _SIGNATURES.items() if re.match(start, self.head, re.S))
        self.kind: Kind | None = next(kinds, None)
        if name.lower().endswith(".xls") and re.match(_OLD_OFFICE, self.head):
            self.kind = "Excel"

    def require_within_limit(self, size: int) -> None:
        """For a reader that does its own unpacking, to so many bytes."""
        self._meter.check(size, self._meter.limit)

    def blocks(self, size: int) -> Iterator[bytes]:
        """The content, in full blocks but for the last. It must be of no binary `kind`."""
        if self.kind:
            raise CountbridgeError(
                f"{self.name}: {self.kind} files cannot serve here; export it as CSV or text"
            )
        return iter(partial(self.stream.read, size), b"")

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """The file itself, or else a temporary copy, for a reader that does not read in order."""
        if self._is_on_disk:
            yield self._meter.path
            return
        with tempfile.TemporaryDirectory(prefix="countbridge") as folder:
            with (copy := Path(folder, "unpacked")).open("wb") as file:
                shutil.copyfileobj(self.stream, file)
            yield copy


def members(
    path: Path, allowance: int, advance: Advance, *, only_one: bool = False
) -> Iterator[Member]:
    """Each plain file within `path`, however it is packed.

    In all they may hold `allowance` bytes, plus MAX_EXPANSION times the bytes read from `path`.
    """
    meter = _Meter(path, allowance, advance)
    with path.open("rb") as handle:
        file = Member(str(path), handle, meter, is_packed=False)
        if _is_zip(file) and handle.seekable():
            yield from _zip_members(file, meter, only_one)
        else:
            yield from _unpack(file, meter, 0)


def only_member(path: StrPath, advance: Advance = lambda _: None) -> Iterator[Member]:
    """The one file within `path`. Read on after it, so that a second one is refused."""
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
        yield member
    _require_one(file, names)


def read_blocks(path: StrPath) -> Iterator[bytes]:
    """The content of a single file, compressed or not, in full blocks but for the last."""
    for member in only_member(path):
        yield from member.blocks(BLOCK_BYTES)


def require_kind_as_named(member: Member) -> None:
    """Refuse text under the name of a binary table, such as a web page that a download left."""
    named = _KIND_BY_SUFFIX.get(plain_name(Path(member.name.lower())).suffix)
    if named and not member.kind:
        raise CountbridgeError(
            f"{member.name}: has the name of {named}, but starts with {member.head[:20]!r}; "
            "download or save it again, or rename it"
        )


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
        with reporting_damage(self._name):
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
        self.check(self._unpacked, self._allowance + MAX_EXPANSION * self._packed)

    @cached_property
    def limit(self) -> int:
        return self._allowance + MAX_EXPANSION * max(self._packed, self.path.stat().st_size)

    def check(self, unpacked: int, limit: int) -> None:
        if unpacked > limit:
            raise CountbridgeError(
                f"{self.path}: expands to over {MAX_EXPANSION} times its size; "
                "if you trust it, unpack it yourself, or save it as plain CSV"
            )


def _unpack(member: Member, meter: _Meter, layers: int) -> Iterator[Member]:
    if layers > MAX_LAYERS or _is_zip(member):
        raise CountbridgeError(
            f"{member.name}: archives are nested too deeply (over {MAX_LAYERS} layers, or a zip "
            "inside another archive or a pipe); unpack the outer one first"
        )
    if (inner := xopen(member.stream, "rb", threads=0)) is not member.stream:
        with inner:
            yield from _unpack(Member(member.name, inner, meter), meter, layers + 1)
    elif member.head[257:265] in (b"ustar\x0000", b"ustar  \x00"):
        yield from _tar_members(member, meter, layers)
    else:
        for signature, fault in _UNREADABLE.items():
            if not member.kind and re.match(signature, member.head, re.DOTALL):
                raise CountbridgeError(f"{member.name}: {fault}")
        yield member


def _zip_members(file: Member, meter: _Meter, only_one: bool) -> Iterator[Member]:
    with reporting_damage(file.name), zipfile.ZipFile(file.stream) as archive:
        if "xl/workbook.xml" in archive.namelist():
            file.kind = "Excel"
            yield file
            return
        if _OFFICE_MEMBERS.intersection(archive.namelist()):
            raise CountbridgeError(
                f"{file.name}: is an office document or an e-book; save it as plain text or CSV"
            )
        entries = [entry for entry in archive.infolist() if _is_wanted(entry.filename)]
        if only_one:
            _require_one(meter.path, [entry.filename for entry in entries])
        file.require_within_limit(sum(entry.file_size for entry in entries))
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
                yield from _unpack(Member(name, stream, meter), meter, 1)


def _tar_members(member: Member, meter: _Meter, layers: int) -> Iterator[Member]:
    with reporting_damage(member.name), tarfile.open(fileobj=member.stream, mode="r|") as archive:
        for entry in archive:
            if entry.isfile() and _is_wanted(entry.name):
                name, stream = f"{member.name}/{entry.name}", archive.extractfile(entry)
                yield from _unpack(Member(name, stream, meter), meter, layers + 1)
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
def reporting_damage(name: str) -> Iterator[None]:
    """Turn whatever a library raises as it reads this file into our one error."""
    try:
        yield
    except (CountbridgeError, MemoryError):
        raise
    except Exception as error:  # each codec and each reader has error classes of its own
        raise CountbridgeError(
            f"{name}: is cut short or damaged ({first_line(error)}); download or copy it again"
        ) from None
