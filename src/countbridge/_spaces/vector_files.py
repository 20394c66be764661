"""Vector files: word2vec text and binary, GloVe text, fastText's .vec, tables and bare matrices."""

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
    only_member,
    plain_name,
    read_blocks,
    write_compressed,
)
from countbridge._io.decoding import Decoding, line_batches
from countbridge._io.paths import StrPath, user_path
from countbridge._io.progress import progress
from countbridge._io.spreadsheets import Sheet
from countbridge._native.matrices import dense
from countbridge._options import check_keywords
from countbridge._spaces.model_files import read_fasttext, read_model_folder
from countbridge._spaces.row_collector import (
    FORMS,
    MAX_ROWS,
    MAX_WIDTH,
    MAX_WORD_BYTES,
    Header,
    RowCollector,
    VectorSpec,
    shown,
)
from countbridge._spaces.space import Space, finite_norms
from countbridge._spaces.table_files import (
    csv_header,
    csv_rows,
    is_wordless,
    read_table_rows,
    read_wordless,
    table_in,
)
from countbridge._spaces.word2vec_files import (
    MAX_LINE_BYTES,
    binary_rows,
    read_binary_rows,
    read_text_rows,
    text_rows,
    trailing_numbers,
    usual_width,
    whole_to_the_end,
)

VectorFormat = Literal["text", "binary", "glove", "csv"]

_BY_SUFFIX: dict[str, VectorFormat] = {".bin": "binary", ".csv": "csv"}
_UNWRITABLE = re.compile(r"[\n\x00\ud800-\udfff]")
_SPACES = re.compile(r"[ \t\v\f\r]")
_VALUES_PER_WRITE = 1 << 16

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

Vectors: TypeAlias = "Space | KeyedVectors | str | os.PathLike[str]"

_HEADER = re.compile(rb"\s*+([-+]?\d++)[ \t]++([-+]?\d++)[ \t\r]*+(?:\n|\Z)")
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1f]")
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
    """Read the vectors of word2vec, GloVe or fastText, a table of them, or those of a model.

    The format is told from the content. Of a repeated word, the first row is kept, with a warning.

    Args:
        path: A file, which may be compressed, or the folder of a transformer or model2vec model.
            Of a model's input embeddings, those of whole words are kept.
        skip_bad_rows: Leave out rows with nan or inf, or with a word that cannot be decoded. By
            default such a row is an error.
        encoding: That of the words, if it is not Unicode. For example, "latin-1".
        words: For a file of numbers alone: the rows' words, or a file that has one on each line.

    Returns:
        A dense `Space` of shape (words, dimensions), in the file's order.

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
        [space] = (_read_member(file, member, spec) for member in only_member(file, advance))
    return space


@check_keywords()
def write_vectors(space: Space, path: StrPath, *, format: VectorFormat | None = None) -> None:
    """Write a space atomically, so that its values read back exactly.

    Args:
        space: gensim cannot load a word that holds a space. So outside CSV, `new york` is written
            as `new_york`, with a warning, or with a no-break space if that word is taken.
        path: A final .gz, .bz2, .xz, .zst or .zip compresses the file.
        format: word2vec's "text" or "binary", "glove" (text with no header), or "csv". By default a
            name that ends in .bin gets binary, one in .csv gets CSV, and any other gets text.

    Example:
        >>> cb.write_vectors(cb.Space(["cat"], [[0.1, 2]]), "cat.bin.gz")
        >>> cb.read_vectors("cat.bin.gz")["cat"]
        array([0.1, 2. ], dtype=float32)
    """
    file = user_path(path)
    if format is None:
        format = _BY_SUFFIX.get(plain_name(file).suffix.lower(), "text")
    words, (rows, width) = writable_words(space, file, format), space.vectors.shape
    with write_compressed(file) as out:
        if format != "glove":
            out.write(csv_header(width) if format == "csv" else b"%d %d\n" % (rows, width))
        out.writelines(encoded_rows(words, space.vectors, format))


def writable_words(
    space: Space, file: Path, format: VectorFormat, taken: Container[str] = ()
) -> list[str]:
    """The words as they will stand in the file. Refuses a space that would not read back."""
    _check_writable(space, file, format)
    return space.words if format == "csv" else _without_spaces(space, file, taken)


def encoded_rows(words: list[str], vectors: Any, format: VectorFormat) -> Iterator[bytes]:
    """The rows below any header, many at a time."""
    encode = {"csv": csv_rows, "binary": binary_rows}.get(format, text_rows)
    step = max(1, _VALUES_PER_WRITE // vectors.shape[1])
    with progress("writing vectors", len(words), "word") as advance:
        for start in range(0, len(words), step):
            encoded = [word.encode() for word in words[start : start + step]]
            yield encode(encoded, dense(vectors[start : start + step]))
            advance(len(encoded))


def _read_member(file: Path, member: Member, spec: VectorSpec) -> Space:
    if member.kind == "fastText":
        return read_fasttext(file, member, spec)
    blocks, is_unicode = _as_lines_of_bytes(file, member.blocks(BLOCK_BYTES))
    return _read(file, blocks, replace(spec, encoding=None) if is_unicode else spec)


def _read(file: Path, blocks: Iterator[bytes], spec: VectorSpec) -> Space:
    head = next(blocks)
    table = table_at(head)
    if not (table and table.header) and is_wordless(
        head, first_lines(head), spec.words is not None
    ):
        return read_wordless(file, chain([head], blocks), spec)
    if table:
        decoding = Decoding(spec.encoding, remedy="name its encoding with --vectors-encoding")
        text = decoding.text(str(file), whole_to_the_end(file, chain([head], blocks)))
        batches = line_batches(str(file), text, MAX_LINE_BYTES, "give one vector a line")
        return read_table_rows(file, enumerate(chain.from_iterable(batches), 1), spec)
    shape = sniff(file, head)
    collector = RowCollector(file, shape.width, shape.header, spec)
    body: Iterable[bytes] = chain([head[shape.start :]], blocks)
    if shape.binary:
        read_binary_rows(filter(None, body), collector)
    else:
        body = whole_to_the_end(file, body)
        read_text_rows(body, collector, first_line=1 + head.count(b"\n", 0, shape.start))
    return collector.finish()


def _as_lines_of_bytes(file: Path, blocks: Iterator[bytes]) -> tuple[Iterator[bytes], bool]:
    """At least one block, with LF as the line end, and whether the content shows it to be Unicode.

    If it does, the blocks are UTF-8 without a byte-order mark.
    """
    head = next(blocks, b"")
    if not Decoding().encoding_of(head).startswith("utf-8"):
        return (text.encode() for text in Decoding().text(str(file), chain([head], blocks))), True
    blocks = chain([head.removeprefix(codecs.BOM_UTF8)], blocks)
    if b"\n" not in head and b"\r" in head:
        blocks = (block.replace(b"\r", b"\n") for block in blocks)
    return blocks, head.startswith(codecs.BOM_UTF8)


def _check_writable(space: Space, file: Path, format: str) -> None:
    if not isinstance(space, Space):
        raise CountbridgeError(
            f"{file}: only a Space can be written, not a {type(space).__name__}; "
            "make one with Space(words, vectors) or Space.from_gensim"
        )
    if format not in get_args(VectorFormat):
        raise CountbridgeError(f"format must be text, binary, glove or csv, not {format!r}")
    if not 0 < space.vectors.shape[1] <= MAX_WIDTH:
        raise CountbridgeError(
            f"{file}: a vector file holds 1 to {MAX_WIDTH:,} values in a row, "
            f"not {space.vectors.shape[1]:,}"
        )
    for word in space.words:
        if _UNWRITABLE.search(word):
            raise CountbridgeError(
                f"{file}: the word {word!r:.60} cannot be written, since it holds a line break, "
                "NUL or half of a character; remove that"
            )
        if not 0 < len(word.encode()) <= MAX_WORD_BYTES:
            raise CountbridgeError(
                f"{file}: the word {word!r:.60} must have 1 to {MAX_WORD_BYTES:,} bytes; remove it"
            )
    finite_norms(space, file)
    if format == "glove" and (not space.words or space.words[0].startswith("\ufeff")):
        raise CountbridgeError(
            f"{file}: these vectors would not read back without a header; use text"
        )


def _without_spaces(space: Space, file: Path, taken: Container[str]) -> list[str]:
    renamed: dict[str, str] = {}  # the old word, by its new form
    for word in filter(_SPACES.search, space.words):
        forms = (_SPACES.sub(joiner, word) for joiner in "_\xa0")
        free = next(
            (form for form in forms if not any(form in each for each in (space, renamed, taken))),
            None,
        )
        if free is None:
            raise CountbridgeError(
                f"{file}: the word {word!r:.60} cannot be written, since its forms without spaces "
                "are taken; remove it, or write CSV"
            )
        renamed[free] = word
    if renamed:
        form, word = next(iter(renamed.items()))
        warn(
            f"{file}: {word!r:.60} is written as {form!r:.60}, since gensim loads no word with a "
            f"space (such words: {len(renamed):,})"
        )
    forms_of = {word: form for form, word in renamed.items()}
    return [forms_of.get(word, word) for word in space.words]


@dataclass(frozen=True)
class VectorFile:
    """A path that carries the options of `read_vectors`. It is read when it is needed."""

    path: str
    skip_bad_rows: bool
    encoding: str | None
    words: str | None

    def __fspath__(self) -> str:
        return self.path


def as_space(vectors: Vectors, *, skip_bad_rows: bool = False) -> Space:
    """A Space from any form in which a caller may give vectors."""
    if isinstance(vectors, Space):
        return vectors
    if isinstance(vectors, VectorFile):
        return read_vectors(**vars(vectors))
    if isinstance(vectors, str | os.PathLike):
        return read_vectors(vectors, skip_bad_rows=skip_bad_rows)
    keyed_vectors = getattr(vectors, "wv", vectors)  # a whole gensim model will do
    if hasattr(keyed_vectors, "key_to_index"):
        return Space.from_gensim(keyed_vectors)
    raise CountbridgeError(
        "vectors must be a Space, gensim's KeyedVectors or the path of a vector file, "
        f"not a {type(vectors).__name__}; for a matrix, give cb.Space(words, matrix)"
    )


def name_of(vectors: Vectors | None, otherwise: str) -> str:
    """What to call these vectors in a message."""
    return os.fspath(vectors) if isinstance(vectors, str | os.PathLike) else otherwise


@dataclass(frozen=True)
class FileLayout:
    """How a vector file is laid out."""

    binary: bool
    width: int
    header: Header | None = None
    start: int = 0  # of the first row


def table_at(head: bytes) -> Sheet | None:
    """The table of vectors that starts so, if it is one. No table has word2vec's header."""
    is_word2vec = _HEADER.match(head) and not head.startswith((b"\t0", b" 0"))  # as pandas' starts
    if is_word2vec or _CONTROLS.search(head[:64]):
        return None
    end = head.find(b"\n", _SAMPLE_BYTES)
    text = head[: None if end < 0 else end].decode(errors="replace")
    return table_in(text.replace("\r\n", "\n").split("\n"))


def sniff(path: Path, head: bytes) -> FileLayout:
    """Tell the layout from the first block, or say what else the file seems to be."""
    if match := _HEADER.match(head):
        header = _header(path, *match.groups())
        return FileLayout(
            _is_binary(head[match.end() :], header.width), header.width, header, match.end()
        )
    lines = first_lines(head)
    if not lines:
        raise CountbridgeError(f"{path}: is empty; give word2vec, GloVe or fastText vectors")
    width = usual_width(lines)
    if _WEB_PAGE.match(head):
        raise CountbridgeError(f"{path}: is a web page; download the vectors again")
    if not width:
        raise CountbridgeError(f"{path}: {_why_no_vectors(lines[0])}")
    if width > MAX_WIDTH:
        raise CountbridgeError(
            f"{path}: has vectors of {width:,} values; the limit is {MAX_WIDTH:,}"
        )
    if all(b"[" in line or b"," in line.strip() for line in lines) and width == 1:
        raise CountbridgeError(f"{path}: {_why_no_vectors(lines[0])}")
    return FileLayout(False, width)


def is_vector_file(path: Path) -> bool:
    """Whether this file starts as one that `write_vectors` wrote."""
    try:
        head = next(read_blocks(path), b"") if path.is_file() else b""
        if head.startswith(b"word,0"):
            return True
        shape = sniff(path, head)
    except CountbridgeError:
        return False
    lines = first_lines(head[shape.start :])
    is_regular = all(trailing_numbers(line) == shape.width == line.count(b" ") for line in lines)
    return shape.binary or (is_regular and any(line.count(b".") > 1 for line in lines))


def _header(path: Path, rows: bytes, width: bytes) -> Header:
    if (
        max(len(rows), len(width)) < 20
        and 0 <= int(rows) <= MAX_ROWS
        and 0 < int(width) <= MAX_WIDTH
    ):
        return Header(int(rows), int(width))
    raise CountbridgeError(
        f"{path}, line 1: the header {shown(rows + b' ' + width)} is past the limits of "
        f"{MAX_ROWS:,} rows and 1 to {MAX_WIDTH:,} values in a row; correct it"
    )


def first_lines(head: bytes) -> list[bytes]:
    """Some whole lines that are not blank: at least one, however long."""
    head = head.lstrip()
    end = head.find(b"\n", _SAMPLE_BYTES)
    return [line for line in (head if end < 0 else head[:end]).split(b"\n")[:200] if line.strip()]


def _is_binary(body: bytes, width: int) -> bool:
    sample = body[:4096]
    controls = bool(_CONTROLS.search(sample))
    if (width > 1 or not controls) and usual_width(first_lines(body)[:3]) >= width:
        return False
    if controls:
        return True
    # Text with a faulty first row, or values whose bytes happen to look like text.
    values = body.partition(b" ")[2][: 4 * width]
    if re.fullmatch(rb"[-+\d.,eE \t\r]+", values.partition(b"\n")[0]):
        return False
    try:
        codecs.utf_8_decode(sample, "strict", len(sample) == len(body))
    except UnicodeDecodeError:
        return True
    return len(values) == 4 * width and values.split() == [values]


def _why_no_vectors(line: bytes) -> str:
    if len(line) >= MAX_LINE_BYTES:
        return f"line 1 is over the limit of {MAX_LINE_BYTES >> 20} MiB; give one vector a line"
    if _CONTROLS.search(line):
        return "is binary, but does not start with word2vec's header; export word2vec text"
    fault = "looks like JSON" if line.startswith((b"{", b"[")) else "holds no vectors"
    return f"{fault}: its first line is {shown(line)}, and {FORMS}"
