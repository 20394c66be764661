"""Compressed files and archives.

The compression format is detected from the content when reading, and from the suffix when writing.
"""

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
from countbridge._io.paths import StrPath, is_hidden_or_system_file, user_path

# Each level of compression or archiving is one layer. A gzipped tar of gzipped files has three.
MAX_LAYERS = 3
# The expansion limit guards against decompression bombs. A file may expand to MAX_EXPANSION times
# its size, plus a fixed allowance in bytes. Ordinary files expand less than tenfold.
MAX_EXPANSION = 200
SINGLE_FILE_ALLOWANCE = 1 << 24
BLOCK_BYTES = 1 << 22

ProgressCallback = Callable[[int], object]  # called with the number of bytes just read
BinaryKind = Literal["Parquet", "Arrow", "Excel", "Stata", "fastText"]  # supported binary formats

_COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
_OFFICE_MEMBERS = {"[Content_Types].xml", "META-INF/container.xml", "META-INF/manifest.xml"}
_LEGACY_OFFICE_SIGNATURE = rb"\xd0\xcf\x11\xe0"
_SIGNATURES: dict[BinaryKind, bytes] = {
    "Parquet": rb"PAR1\x15",
    "Arrow": rb"ARROW1|\xff{4}..\0\0",
    "Stata": rb"<stata_dta>|[n-s][\x01\x02]\x01\0",
    "fastText": rb"\xba\x16\x4f\x2f|([^\0].\0\0){3}(..\0\0){3}[\1-\4]\0{3}[\1-\3]\0{3}",
}
_KIND_BY_SUFFIX = {
    **{".parquet": "Parquet", ".arrow": "Arrow", ".feather": "Arrow", ".dta": "Stata"},
    **{".xlsx": "Excel", ".xls": "Excel"},
}
_GENSIM_EXPORT_CALL = "save_word2vec_format('vectors.txt')"
_PICKLE_REFUSAL = "is a pickle, so for safety it is never unpickled"
_UNSUPPORTED_SIGNATURES = {
    rb"%PDF-": "is a PDF, not text; extract its text first, for example with pdftotext",
    rb"\{\\rtf": "is an RTF document; save it as plain text",
    _LEGACY_OFFICE_SIGNATURE: "is a Word or Excel file; save it as plain text, CSV or .xlsx",
    rb"7z\xbc\xaf|Rar!\x1a": "is a 7-Zip or RAR archive; unpack it first",
    rb"\x89HDF": "is an HDF5 file; export it as text",
    rb"SQLite format 3\0": "is an SQLite database; export it as CSV",
    rb"\$FL[23]@": "is an SPSS file; export it as CSV",
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": "is an R data file; export it as CSV",
    rb'...\0{5}\{\s*"': "is a safetensors file; for a model's vectors, specify its whole folder",
    rb"\x80[\x02-\x05].{0,20}gensim.{0,50}KeyedVectors": (
        f"contains the vectors of a gensim model. The file {_PICKLE_REFUSAL}; if you trust it, "
        f"export the vectors in gensim: KeyedVectors.load(path).{_GENSIM_EXPORT_CALL}"
    ),
    rb"\x80[\x02-\x05].{0,20}gensim": (
        f"is a gensim model. The file {_PICKLE_REFUSAL}; if you trust it, load it in gensim and "
        f"call model.wv.{_GENSIM_EXPORT_CALL}"
    ),
    rb"\x80[\x02-\x05]|\([dl]p[01]\n|c[\w.]+\n\w+\n(p[01]\n|q\0)|[}\]]q\0": (
        f"{_PICKLE_REFUSAL}; if you trust it, load it in Python and save it as text"
    ),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "is an image, not text; exclude it",
    rb"version https://git-lfs": "is a Git LFS pointer, not the file itself; run `git lfs pull`",
}


class Member:
    """A named byte stream: a file, its decompressed content, or an entry of an archive.

    `head` contains the stream's first bytes. `kind` names the stream's format if that is one of the
    supported binary formats, such as "Parquet". Otherwise `kind` is None.
    """

    def __init__(
        self, name: str, stream: Any, guard: "_ExpansionGuard", is_outermost: bool = False
    ) -> None:
        self.name, self._guard = name, guard
        on_read = guard.add_compressed if is_outermost else guard.add_decompressed
        self.stream = io.BufferedReader(_CountingStream(name, stream, on_read))
        self.head = self.stream.peek()
        self._is_on_disk = is_outermost and guard.path.is_file()
        kinds = (
            kind for kind, signature in _SIGNATURES.items() if re.match(signature, self.head, re.S)
        )
        self.kind: BinaryKind | None = next(kinds, None)
        if name.lower().endswith(".xls") and re.match(_LEGACY_OFFICE_SIGNATURE, self.head):
            self.kind = "Excel"

    def check_expanded_size(self, size: int) -> None:
        """Raise if `size` bytes exceed the expansion limit.

        Readers that decompress the content themselves must call this.
        """
        self._guard.check(size, self._guard.whole_file_limit)

    def blocks(self, size: int) -> Iterator[bytes]:
        """Iterate over the content in blocks of `size` bytes.

        Raises if the content is in one of the `BinaryKind` formats, such as Parquet.
        """
        if self.kind:
            raise CountbridgeError(
                f"{self.name}: {self.kind} files are not supported here; "
                "export the data as CSV or text"
            )
        return iter(partial(self.stream.read, size), b"")

    @contextmanager
    def as_local_file(self) -> Iterator[Path]:
        """Yield a path for random access: the file itself, or a temporary decompressed copy."""
        if self._is_on_disk:
            yield self._guard.path
            return
        with tempfile.TemporaryDirectory(prefix="countbridge") as folder:
            with (copy := Path(folder, "unpacked")).open("wb") as file:
                shutil.copyfileobj(self.stream, file)
            yield copy


def iter_members(
    path: Path, allowance: int, advance: ProgressCallback, *, expect_single: bool = False
) -> Iterator[Member]:
    """Yield each file inside `path`, after decompressing it and extracting any archives.

    To guard against decompression bombs, the total decompressed size is limited to `allowance`
    bytes plus MAX_EXPANSION times the number of bytes read from `path`.
    """
    guard = _ExpansionGuard(path, allowance, advance)
    with path.open("rb") as handle:
        file = Member(str(path), handle, guard, is_outermost=True)
        if _is_zip(file) and handle.seekable():
            yield from _zip_members(file, guard, expect_single)
        else:
            yield from _unpack(file, guard, 0)


def iter_only_member(path: StrPath, advance: ProgressCallback = lambda _: None) -> Iterator[Member]:
    """Yield the single file inside `path`, which may be compressed or an archive.

    Raises unless there is exactly one file. Callers must exhaust the iterator, because a second
    file may be detected only after the first has been yielded.
    """
    file = user_path(path)
    if file.is_dir():
        raise CountbridgeError(f"{file}: is a folder; specify a file")
    if not file.exists():
        raise CountbridgeError(f"{file}: no such file")
    names = []
    for member in iter_members(file, SINGLE_FILE_ALLOWANCE, advance, expect_single=True):
        names.append(member.name)
        if len(names) > 1:
            _require_single_file(file, names)
        yield member
    _require_single_file(file, names)


def read_blocks(path: StrPath) -> Iterator[bytes]:
    """Yield the decompressed content of a single file in blocks of BLOCK_BYTES."""
    for member in iter_only_member(path):
        yield from member.blocks(BLOCK_BYTES)


def check_suffix_matches_content(member: Member) -> None:
    """Raise if a file has a suffix such as .parquet, but is not in any supported binary format.

    A typical cause is a failed download that saved an HTML error page.
    """
    expected_kind = _KIND_BY_SUFFIX.get(strip_compression_suffix(Path(member.name.lower())).suffix)
    if expected_kind and not member.kind:
        raise CountbridgeError(
            f"{member.name}: its suffix indicates {expected_kind}, but it starts with "
            f"{member.head[:20]!r}; download or save it again, or rename it"
        )


@contextmanager
def write_compressed(path: StrPath) -> Iterator[IO[bytes]]:
    """Yield a stream that writes atomically, compressing according to the file's suffix.

    The output is reproducible: the same content always gives the same bytes.
    """
    target = Path(path)
    suffix = target.suffix.lower()
    with atomic_file(target) as draft, ExitStack() as stack:
        stream: Any = stack.enter_context(draft.open("wb"))
        if suffix == ".zip":
            member = zipfile.ZipInfo(target.stem)
            member.compress_type = zipfile.ZIP_DEFLATED
            archive = stack.enter_context(zipfile.ZipFile(stream, "w"))
            stream = archive.open(member, "w", force_zip64=True)
        elif suffix in _COMPRESSION_SUFFIXES:
            level = 1 if suffix == ".xz" else 6  # higher levels of xz are slow, and gain little
            stream = xopen(stream, "wb", level, threads=0, format=suffix[1:])
        with stream:
            yield stream


def strip_compression_suffix(path: Path) -> Path:
    """Return the path without its compression suffix."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSION_SUFFIXES else path


class _CountingStream(io.RawIOBase):
    """A stream that reports the size of each read to a callback.

    The input may be a pipe, which has no size or position to query, so its bytes must be counted.
    """

    def __init__(self, name: str, stream: Any, on_read: ProgressCallback) -> None:
        self._name, self._stream, self._on_read = name, stream, on_read

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return type(self._stream) is io.BufferedReader and self._stream.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._stream.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        with wrap_read_errors(self._name):
            size = int(self._stream.readinto(buffer))
        self._on_read(size)
        return size


class _ExpansionGuard:
    """Guards against decompression bombs by comparing decompressed and compressed byte counts."""

    def __init__(self, path: Path, allowance: int, advance: ProgressCallback) -> None:
        self.path, self._allowance, self._advance = path, allowance, advance
        self._n_compressed = self._n_decompressed = 0

    def add_compressed(self, size: int) -> None:
        self._n_compressed += size
        self._advance(size)

    def add_decompressed(self, size: int) -> None:
        self._n_decompressed += size
        self.check(self._n_decompressed, self._allowance + MAX_EXPANSION * self._n_compressed)

    @cached_property
    def whole_file_limit(self) -> int:
        return self._allowance + MAX_EXPANSION * max(self._n_compressed, self.path.stat().st_size)

    def check(self, size: int, limit: int) -> None:
        if size > limit:
            raise CountbridgeError(
                f"{self.path}: expands to over {MAX_EXPANSION} times its size; "
                "if you trust it, unpack it yourself, or save it as plain CSV"
            )


def _unpack(member: Member, guard: _ExpansionGuard, n_layers: int) -> Iterator[Member]:
    """Recursively decompress and extract a member that lies inside `n_layers` layers."""
    if n_layers > MAX_LAYERS or _is_zip(member):
        raise CountbridgeError(
            f"{member.name}: archives are nested too deeply (over {MAX_LAYERS} layers, or a zip "
            "inside another archive or a pipe); unpack the outer one first"
        )
    if (inner := xopen(member.stream, "rb", threads=0)) is not member.stream:
        with inner:
            yield from _unpack(Member(member.name, inner, guard), guard, n_layers + 1)
    elif member.head[257:265] in (b"ustar\x0000", b"ustar  \x00"):
        yield from _tar_members(member, guard, n_layers)
    else:
        for signature, message in _UNSUPPORTED_SIGNATURES.items():
            if not member.kind and re.match(signature, member.head, re.DOTALL):
                raise CountbridgeError(f"{member.name}: {message}")
        yield member


def _zip_members(file: Member, guard: _ExpansionGuard, expect_single: bool) -> Iterator[Member]:
    with wrap_read_errors(file.name), zipfile.ZipFile(file.stream) as archive:
        if "xl/workbook.xml" in archive.namelist():
            file.kind = "Excel"
            yield file
            return
        if _OFFICE_MEMBERS.intersection(archive.namelist()):
            raise CountbridgeError(
                f"{file.name}: is an office document or an e-book; save it as plain text or CSV"
            )
        entries = [entry for entry in archive.infolist() if _is_data_file(entry.filename)]
        if expect_single:
            _require_single_file(guard.path, [entry.filename for entry in entries])
        file.check_expanded_size(sum(entry.file_size for entry in entries))
        # Sort by path, so that a zip is read in the same order as a folder of the same files.
        for entry in sorted(entries, key=lambda entry: entry.filename.split("/")):
            name = f"{file.name}/{entry.filename}"
            # Reject bzip2 and LZMA entries, on which zipfile can use unbounded memory.
            is_supported = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            if entry.flag_bits & 1 or not is_supported:
                raise CountbridgeError(
                    f"{name}: is encrypted, or not compressed with deflate; unpack the zip first"
                )
            with archive.open(entry) as stream:
                yield from _unpack(Member(name, stream, guard), guard, 1)


def _tar_members(member: Member, guard: _ExpansionGuard, n_layers: int) -> Iterator[Member]:
    with wrap_read_errors(member.name), tarfile.open(fileobj=member.stream, mode="r|") as archive:
        for entry in archive:
            if entry.isfile() and _is_data_file(entry.name):
                name, stream = f"{member.name}/{entry.name}", archive.extractfile(entry)
                yield from _unpack(Member(name, stream, guard), guard, n_layers + 1)
    # Read to the end of the stream, because a decompressor verifies its checksum only there.
    while member.stream.read(1 << 20):
        pass


def _is_zip(member: Member) -> bool:
    return member.head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _is_data_file(name: str) -> bool:
    return not name.endswith("/") and not any(map(is_hidden_or_system_file, name.split("/")))


def _require_single_file(archive: Path, names: list[str]) -> None:
    if any(name.endswith(".pkl") for name in names):
        raise CountbridgeError(
            f"{archive}: is an archive of pickles, such as a PyTorch file, so for safety it is "
            "never unpickled; export its vectors as word2vec text"
        )
    if len(names) != 1:
        contents = ", ".join([*names[:4], "..."] if len(names) > 4 else names) or "nothing"
        raise CountbridgeError(
            f"{archive}: is an archive that contains {contents}; unpack the file that you want"
        )


@contextmanager
def wrap_read_errors(name: str) -> Iterator[None]:
    """Convert any error that a library raises while reading a file into a CountbridgeError."""
    try:
        yield
    except (CountbridgeError, MemoryError):
        raise
    except Exception as error:  # every codec and reader raises different exception classes
        raise CountbridgeError(
            f"{name}: is truncated or damaged ({first_line(error)}); download or copy it again"
        ) from None
