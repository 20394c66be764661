"""Read and write vector files: word2vec text and binary, GloVe, fastText, tables and matrices."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from countbridge._errors import CountbridgeError, require_encoding, warn
from countbridge._io.compression import (
    BLOCK_BYTES,
    Member,
    iter_only_member,
    read_blocks,
    strip_compression_suffix,
    write_compressed,
)
from countbridge._io.decoding import TextDecoder, line_batches
from countbridge._io.paths import StrPath, user_path
from countbridge._io.progress import progress
from countbridge._io.spreadsheets import Sheet
from countbridge._native.matrices import to_dense
from countbridge._options import check_keywords, option
from countbridge._spaces.model_files import read_fasttext, read_model_folder
from countbridge._spaces.row_collector import (
    MAX_ROWS,
    MAX_WIDTH,
    MAX_WORD_BYTES,
    SUPPORTED_FORMATS,
    Header,
    RowCollector,
    VectorSpec,
    encoding_advice,
    quote_bytes,
)
from countbridge._spaces.space import Space, require_finite
from countbridge._spaces.table_files import (
    csv_header,
    detect_table,
    encode_csv_rows,
    is_bare_matrix,
    read_bare_matrix,
    read_table_rows,
)
from countbridge._spaces.word2vec_files import (
    MAX_LINE_BYTES,
    check_not_truncated,
    count_trailing_numbers,
    encode_binary_rows,
    encode_text_rows,
    most_frequent_width,
    read_binary_rows,
    read_text_rows,
)

VectorFormat = Literal["text", "binary", "glove", "csv"]

_FORMAT_BY_SUFFIX: dict[str, VectorFormat] = {".bin": "binary", ".csv": "csv"}
_UNWRITABLE = re.compile(r"[\n\x00\ud800-\udfff]")
_WHITESPACE = re.compile(r"[ \t\v\f\r]")
_VALUES_PER_WRITE = 1 << 16

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

Vectors: TypeAlias = "Space | KeyedVectors | str | os.PathLike[str]"

_HEADER = re.compile(rb"\s*+([-+]?\d++)[ \t]++([-+]?\d++)[ \t\r]*+(?:\n|\Z)")
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_SAMPLE_BYTES = 1 << 16
_WEB_PAGE = re.compile(rb"\s*<(?i:!doctype html|html)")


@check_keywords()
def read_vectors(
    path: StrPath,
    *,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    words: StrPath | Iterable[str] | None = None,
) -> Space:
    """Read word vectors from a word2vec, GloVe or fastText file, a table, or a model folder.

    The format is detected from the content. If a word is repeated, its first row is kept, with a
    warning.

    Args:
        path: A vector file, which may be compressed, or the folder of a transformers or model2vec
            model. For a model, the input embeddings of whole-word tokens are read.
        skip_bad_rows: Skip rows that contain nan or inf, or whose word cannot be decoded. By
            default such a row is an error.
        encoding: Encoding of the words, such as "latin-1". Not needed for Unicode files.
        words: The word of each row, for a file that contains only numbers. Either a list, or the
            path to a file with one word per line.

    Returns:
        A dense `Space` of shape (n_words, n_dimensions), in file order.

    Raises:
        CountbridgeError: If the file is missing, truncated or in an unsupported format, or if it
            has an invalid row and `skip_bad_rows` is not set.

    Example:
        >>> from gensim.test.utils import datapath
        >>> cb.read_vectors(datapath("lee_fasttext.vec"))
        <Space of 1,762 words in 10 dimensions>
    """
    require_encoding(encoding)
    file, spec = user_path(path), VectorSpec(skip_bad_rows, encoding, words)
    if file.is_dir():
        return read_model_folder(file, spec)
    size = file.stat().st_size if file.is_file() else None
    with progress(f"reading {file.name}", size, "B") as advance:
        # This yields once: the file itself, or the only file in an archive.
        [space] = (_read_member(file, member, spec) for member in iter_only_member(file, advance))
    return space


@check_keywords()
def write_vectors(space: Space, path: StrPath, *, format: VectorFormat | None = None) -> None:
    """Write a space to a file, atomically and without loss of precision.

    gensim cannot load words that contain whitespace. Except in CSV, `new york` is therefore written
    as `new_york`, with a warning. If `new_york` is already a word, a no-break space is used instead
    of the underscore.

    Args:
        space: The `Space` to write.
        path: Output path. The file is compressed if the path ends in .gz, .bz2, .xz, .zst or .zip.
        format: "text" or "binary" (word2vec's formats), "glove" (text with no header), or "csv".
            Defaults to binary for a .bin file, CSV for a .csv file, and text otherwise.

    Raises:
        CountbridgeError: If the format is unknown, or if the written file would be unreadable. For
            example, a word is empty or contains a line break, or a vector is not finite.

    Example:
        >>> cb.write_vectors(cb.Space(["cat"], [[0.1, 2]]), "cat.bin.gz")
        >>> cb.read_vectors("cat.bin.gz")["cat"]
        array([0.1, 2. ], dtype=float32)
    """
    file = user_path(path)
    if format is None:
        format = _FORMAT_BY_SUFFIX.get(strip_compression_suffix(file).suffix.lower(), "text")
    words, (n_rows, width) = writable_words(space, file, format), space.vectors.shape
    with write_compressed(file) as out:
        if format != "glove":
            out.write(csv_header(width) if format == "csv" else b"%d %d\n" % (n_rows, width))
        out.writelines(encode_rows(words, space.vectors, format))


def writable_words(
    space: Space, file: Path, format: VectorFormat, existing_words: Container[str] = ()
) -> list[str]:
    """Check that the space can be written, and return its words as they will be in the file.

    When appending, `existing_words` are the words already in the file.
    """
    _check_writable(space, file, format)
    return space.words if format == "csv" else _replace_whitespace(space, file, existing_words)


def encode_rows(words: list[str], vectors: Any, format: VectorFormat) -> Iterator[bytes]:
    """Yield the encoded rows in batches, without a header."""
    encode = {"csv": encode_csv_rows, "binary": encode_binary_rows}.get(format, encode_text_rows)
    batch_size = max(1, _VALUES_PER_WRITE // vectors.shape[1])
    with progress("writing vectors", len(words), "word") as advance:
        for start in range(0, len(words), batch_size):
            encoded = [word.encode() for word in words[start : start + batch_size]]
            yield encode(encoded, to_dense(vectors[start : start + batch_size]))
            advance(len(encoded))


def _read_member(file: Path, member: Member, spec: VectorSpec) -> Space:
    """Read the vectors from `member`, which is the decompressed content of `file`."""
    if member.kind == "fastText":
        return read_fasttext(file, member, spec)
    blocks, is_known_utf8 = _normalize_blocks(file, member.blocks(BLOCK_BYTES))
    return _parse_blocks(file, blocks, replace(spec, encoding=None) if is_known_utf8 else spec)


def _parse_blocks(file: Path, blocks: Iterator[bytes], spec: VectorSpec) -> Space:
    """Detect the format from the first block, and parse the file."""
    head = next(blocks)
    table = sniff_table(head)
    if not (table and table.header) and is_bare_matrix(
        head, first_lines(head), spec.words is not None
    ):
        return read_bare_matrix(file, chain([head], blocks), spec)
    if table:
        decoder = TextDecoder(spec.encoding, advice=encoding_advice())
        text = decoder.decode(str(file), check_not_truncated(file, chain([head], blocks)))
        batches = line_batches(str(file), text, MAX_LINE_BYTES, "put one vector per line")
        return read_table_rows(file, enumerate(chain.from_iterable(batches), 1), spec)
    layout = sniff_layout(file, head)
    collector = RowCollector(file, layout.width, layout.header, spec)
    body: Iterable[bytes] = chain([head[layout.start :]], blocks)
    if layout.binary:
        read_binary_rows(filter(None, body), collector)
    else:
        body = check_not_truncated(file, body)
        read_text_rows(body, collector, first_line_number=1 + head.count(b"\n", 0, layout.start))
    return collector.finish()


def _normalize_blocks(file: Path, blocks: Iterator[bytes]) -> tuple[Iterator[bytes], bool]:
    """Transcode UTF-16 and UTF-32 to UTF-8, strip a byte-order mark, and fix CR-only line ends.

    Returns the blocks (at least one), and whether they are known to be UTF-8. Blocks that were
    transcoded or had a byte-order mark are UTF-8, whatever encoding the user specified.
    """
    head = next(blocks, b"")
    if not TextDecoder().detect_encoding(head).startswith("utf-8"):
        return (
            text.encode() for text in TextDecoder().decode(str(file), chain([head], blocks))
        ), True
    blocks = chain([head.removeprefix(codecs.BOM_UTF8)], blocks)
    if b"\n" not in head and b"\r" in head:
        blocks = (block.replace(b"\r", b"\n") for block in blocks)
    return blocks, head.startswith(codecs.BOM_UTF8)


def _check_writable(space: Space, file: Path, format: str) -> None:
    if not isinstance(space, Space):
        raise CountbridgeError(
            f"{file}: only a Space can be written, not a {type(space).__name__}; "
            "create one with cb.Space(words, vectors) or cb.Space.from_gensim"
        )
    if format not in get_args(VectorFormat):
        raise CountbridgeError(
            f"{option('format')} must be text, binary, glove or csv, not {format!r}"
        )
    if not 0 < space.vectors.shape[1] <= MAX_WIDTH:
        raise CountbridgeError(
            f"{file}: a vector file must have 1 to {MAX_WIDTH:,} values per row, "
            f"not {space.vectors.shape[1]:,}"
        )
    for word in space.words:
        if _UNWRITABLE.search(word):
            raise CountbridgeError(
                f"{file}: the word {word!r:.60} cannot be written because it contains a line "
                "break, NUL or an unpaired surrogate; remove that character"
            )
        if not 0 < len(word.encode()) <= MAX_WORD_BYTES:
            raise CountbridgeError(
                f"{file}: the word {word!r:.60} must have 1 to {MAX_WORD_BYTES:,} bytes; remove it"
            )
    require_finite(space, file)
    if format == "glove" and (not space.words or space.words[0].startswith("\ufeff")):
        raise CountbridgeError(
            f"{file}: the glove format has no header, so it needs at least one word, and the "
            f"first must not start with a byte-order mark; use {option('format', 'text')}"
        )


def _replace_whitespace(space: Space, file: Path, existing_words: Container[str]) -> list[str]:
    """Return the words with their whitespace replaced by "_".

    A no-break space is used instead if "_" would duplicate another word.
    """
    originals: dict[str, str] = {}  # new spelling -> original word
    words_in_use = space, originals, existing_words
    for word in filter(_WHITESPACE.search, space.words):
        candidates = (_WHITESPACE.sub(joiner, word) for joiner in "_\xa0")
        spelling = next(
            (
                candidate
                for candidate in candidates
                if not any(candidate in words for words in words_in_use)
            ),
            None,
        )
        if spelling is None:
            raise CountbridgeError(
                f"{file}: the word {word!r:.60} cannot be written because replacing its spaces "
                "would duplicate another word; remove it, or write CSV"
            )
        originals[spelling] = word
    if originals:
        spelling, word = next(iter(originals.items()))
        warn(
            f"{file}: {word!r:.60} is written as {spelling!r:.60} because gensim cannot load words "
            f"with spaces (words affected: {len(originals):,})"
        )
    replacements = {word: spelling for spelling, word in originals.items()}
    return [replacements.get(word, word) for word in space.words]


@dataclass(frozen=True)
class VectorFile:
    """A path together with options for `read_vectors`, so that it can be read later."""

    path: str
    skip_bad_rows: bool
    encoding: str | None
    words: str | None

    def __fspath__(self) -> str:
        return self.path


def as_space(vectors: Vectors, *, skip_bad_rows: bool = False) -> Space:
    """Convert a `Space`, gensim vectors or the path to a vector file to a `Space`."""
    if isinstance(vectors, Space):
        return vectors
    if isinstance(vectors, VectorFile):
        return read_vectors(**vars(vectors))
    if isinstance(vectors, str | os.PathLike):
        return read_vectors(vectors, skip_bad_rows=skip_bad_rows)
    keyed_vectors = getattr(vectors, "wv", vectors)  # also accept a full gensim model
    if hasattr(keyed_vectors, "key_to_index"):
        return Space.from_gensim(keyed_vectors)
    raise CountbridgeError(
        "vectors must be a Space, gensim KeyedVectors or the path to a vector file, "
        f"not a {type(vectors).__name__}; for a matrix, use cb.Space(words, matrix)"
    )


def display_name(vectors: Vectors | None, default: str) -> str:
    """Return a name for the vectors in messages: their path, or else `default`."""
    return os.fspath(vectors) if isinstance(vectors, str | os.PathLike) else default


@dataclass(frozen=True)
class FileLayout:
    """The layout of a word2vec or GloVe file."""

    binary: bool
    width: int
    header: Header | None = None
    start: int = 0  # byte offset of the first row


def sniff_table(head: bytes) -> Sheet | None:
    """Detect a table in the file's first block. Return None if there is no table."""
    # pandas writes 2-dimensional vectors under the line " 0 1", which looks like a word2vec header.
    is_word2vec = _HEADER.match(head) and not head.startswith((b"\t0", b" 0"))
    if is_word2vec or _CONTROL_BYTES.search(head[:64]):
        return None
    end = head.find(b"\n", _SAMPLE_BYTES)
    text = head[: None if end < 0 else end].decode(errors="replace")
    return detect_table(text.replace("\r\n", "\n").split("\n"))


def sniff_layout(path: Path, head: bytes) -> FileLayout:
    """Detect the layout from the first block, or raise an error that describes the content."""
    if match := _HEADER.match(head):
        header = _parse_header(path, *match.groups())
        return FileLayout(
            _is_binary(head[match.end() :], header.width), header.width, header, match.end()
        )
    lines = first_lines(head)
    if not lines:
        raise CountbridgeError(f"{path}: is empty; expected word2vec, GloVe or fastText vectors")
    width = most_frequent_width(lines)
    if _WEB_PAGE.match(head):
        raise CountbridgeError(f"{path}: is a web page; download the vectors again")
    if not width:
        raise CountbridgeError(f"{path}: {_diagnose_first_line(lines[0])}")
    if width > MAX_WIDTH:
        raise CountbridgeError(
            f"{path}: has vectors of {width:,} values; the limit is {MAX_WIDTH:,}"
        )
    if all(b"[" in line or b"," in line.strip() for line in lines) and width == 1:
        raise CountbridgeError(f"{path}: {_diagnose_first_line(lines[0])}")
    return FileLayout(False, width)


def is_vector_file(path: Path) -> bool:
    """Return whether the start of the file looks like the output of `write_vectors`."""
    try:
        head = next(read_blocks(path), b"") if path.is_file() else b""
        if head.startswith(b"word,0"):
            return True
        layout = sniff_layout(path, head)
    except CountbridgeError:
        return False
    lines = first_lines(head[layout.start :])
    has_uniform_rows = all(
        count_trailing_numbers(line) == layout.width == line.count(b" ") for line in lines
    )
    return layout.binary or (has_uniform_rows and any(line.count(b".") > 1 for line in lines))


def _parse_header(path: Path, n_rows: bytes, width: bytes) -> Header:
    if (
        max(len(n_rows), len(width)) < 20
        and 0 <= int(n_rows) <= MAX_ROWS
        and 0 < int(width) <= MAX_WIDTH
    ):
        return Header(int(n_rows), int(width))
    raise CountbridgeError(
        f"{path}, line 1: the header {quote_bytes(n_rows + b' ' + width)} exceeds the limits "
        f"(0 to {MAX_ROWS:,} rows, and 1 to {MAX_WIDTH:,} values per row); correct it"
    )


def first_lines(head: bytes) -> list[bytes]:
    """Return up to 200 non-blank lines from the start of `head`, to detect the format from.

    The first line is included however long it is.
    """
    head = head.lstrip()
    end = head.find(b"\n", _SAMPLE_BYTES)
    return [line for line in (head if end < 0 else head[:end]).split(b"\n")[:200] if line.strip()]


def _is_binary(body: bytes, width: int) -> bool:
    """Guess whether the rows after a word2vec header are binary or text."""
    sample = body[:4096]
    has_control_bytes = bool(_CONTROL_BYTES.search(sample))
    if (width > 1 or not has_control_bytes) and most_frequent_width(first_lines(body)[:3]) >= width:
        return False
    if has_control_bytes:
        return True
    # The sample has neither valid text rows nor control bytes. It is either malformed text, or
    # binary values that happen to look like text.
    values = body.partition(b" ")[2][: 4 * width]
    if re.fullmatch(rb"[-+\d.,eE \t\r]+", values.partition(b"\n")[0]):
        return False
    try:
        codecs.utf_8_decode(sample, "strict", len(sample) == len(body))
    except UnicodeDecodeError:
        return True
    return len(values) == 4 * width and values.split() == [values]


def _diagnose_first_line(line: bytes) -> str:
    """Explain, for an error message, why a file with this first line is not a vector file."""
    if len(line) >= MAX_LINE_BYTES:
        return f"line 1 exceeds the limit of {MAX_LINE_BYTES >> 20} MiB; put one vector per line"
    if _CONTROL_BYTES.search(line):
        return "is binary but has no word2vec header; export the vectors as word2vec text"
    problem = "looks like JSON" if line.startswith((b"{", b"[")) else "contains no vectors"
    return f"{problem}: its first line is {quote_bytes(line)}; {SUPPORTED_FORMATS}"
