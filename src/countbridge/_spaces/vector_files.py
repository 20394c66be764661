"""Vector files: word2vec text and binary, GloVe text, fastText's .vec, tables and bare matrices."""

import codecs
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal, get_args

from countbridge._errors import CountbridgeError, require_encoding, warn
from countbridge._io.compression import plain_name, read_blocks, write_compressed
from countbridge._io.decoding import Decoding, line_batches
from countbridge._io.paths import StrPath, user_path
from countbridge._io.progress import progress
from countbridge._native.matrices import dense
from countbridge._spaces.binary_rows import binary_rows, read_binary_rows
from countbridge._spaces.row_collector import MAX_WIDTH, MAX_WORD_BYTES, RowCollector, VectorSpec
from countbridge._spaces.sniffing import first_lines, sniff, table_at
from countbridge._spaces.space import Space, finite_norms
from countbridge._spaces.table_rows import csv_header, csv_rows, read_table_rows
from countbridge._spaces.text_rows import (
    MAX_LINE_BYTES,
    read_text_rows,
    text_rows,
    whole_to_the_end,
)
from countbridge._spaces.wordless import is_wordless, read_wordless

VectorFormat = Literal["text", "binary", "glove", "csv"]

_BY_SUFFIX: dict[str, VectorFormat] = {".bin": "binary", ".csv": "csv"}
_UNWRITABLE = re.compile(r"[\n\x00\ud800-\udfff]")
_SPACES = re.compile(r"[ \t\v\f\r]")
_VALUES_PER_WRITE = 1 << 16


def read_vectors(
    path: StrPath,
    *,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    words: StrPath | Iterable[str] | None = None,
) -> Space:
    """Read word2vec text or binary, GloVe text, fastText's .vec, CSV or .npy, compressed or not.

    The format is told from the content. Of a repeated word, the first row is kept, with a warning.

    Args:
        path: The file.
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
    size = file.stat().st_size if file.is_file() else None
    with progress(f"reading {file.name}", size, "B") as advance:
        blocks, is_unicode = _as_lines_of_bytes(file, read_blocks(file, advance))
        return _read(file, blocks, replace(spec, encoding=None) if is_unicode else spec)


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
    for form, word in list(renamed.items())[:1]:
        warn(
            f"{file}: {word!r:.60} is written as {form!r:.60}, since gensim loads no word with a "
            f"space (such words: {len(renamed):,})"
        )
    forms_of = {word: form for form, word in renamed.items()}
    return [forms_of.get(word, word) for word in space.words]
