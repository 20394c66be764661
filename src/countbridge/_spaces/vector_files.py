"""Vector files: word2vec text and binary, GloVe text and fastText's .vec."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import StrPath
from countbridge._io.compression import plain_name, read_blocks, write_compressed
from countbridge._io.decoding import Decoding
from countbridge._io.progress import progress
from countbridge._native.matrices import dense
from countbridge._spaces.binary_rows import binary_rows, read_binary_rows
from countbridge._spaces.row_collector import MAX_WIDTH, MAX_WORD_BYTES, RowCollector
from countbridge._spaces.sniffing import sniff
from countbridge._spaces.space import Space, finite_norms
from countbridge._spaces.text_rows import read_text_rows, text_rows

VectorFormat = Literal["text", "binary", "glove"]

_UNWRITABLE = re.compile(r"[ \t-\r\x00\ud800-\udfff]")
_VALUES_PER_WRITE = 1 << 16


def read_vectors(path: StrPath, *, skip_bad_rows: bool = False) -> Space:
    """Read word2vec text or binary, GloVe text or fastText's .vec, compressed or not.

    The format is told from the content. Of a repeated word, the first row is kept, with a warning.

    Args:
        path: The file.
        skip_bad_rows: Leave out rows with nan or inf, or with a word that is not UTF-8. By default
            such a row is an error.

    Returns:
        A dense `Space` of shape (words, dimensions), in the file's order.

    Example:
        >>> from gensim.test.utils import datapath
        >>> cb.read_vectors(datapath("lee_fasttext.vec"))
        <Space of 1,762 words in 10 dimensions>
    """
    file = Path(path)
    size = file.stat().st_size if file.is_file() else None
    with progress(f"reading {file.name}", size, "B") as advance:
        blocks = _as_utf8(file, read_blocks(file, advance))
        head = next(blocks)
        shape = sniff(file, head)
        collector = RowCollector(file, shape.width, shape.header, skip_bad_rows)
        body = chain([head[shape.start :]], blocks)
        if shape.binary:
            read_binary_rows(body, collector)
        else:
            read_text_rows(body, collector, first_line=1 + head.count(b"\n", 0, shape.start))
    return collector.finish()


def write_vectors(space: Space, path: StrPath, *, format: VectorFormat | None = None) -> None:
    """Write a space atomically, so that it reads back exactly.

    Args:
        space: No word may hold a space or a line break, since gensim could not load it.
        path: A final .gz, .bz2, .xz or .zip compresses the file.
        format: word2vec's "text" or "binary", or "glove" (text with no header). By default a name
            that ends in .bin gets binary, and any other gets text.

    Example:
        >>> cb.write_vectors(cb.Space(["cat"], [[0.1, 2]]), "cat.bin.gz")
        >>> cb.read_vectors("cat.bin.gz")["cat"]
        array([0.1, 2. ], dtype=float32)
    """
    file = Path(path)
    if format is None:
        format = "binary" if plain_name(file).suffix.lower() == ".bin" else "text"
    _check_writable(space, file, format)
    rows, width = space.vectors.shape
    encode = binary_rows if format == "binary" else text_rows
    step = max(1, _VALUES_PER_WRITE // width)
    with write_compressed(file) as out, progress(f"writing {file.name}", rows, "word") as advance:
        if format != "glove":
            out.write(b"%d %d\n" % (rows, width))
        for start in range(0, rows, step):
            words = [word.encode() for word in space.words[start : start + step]]
            out.write(encode(words, dense(space.vectors[start : start + step])))
            advance(len(words))


def _check_writable(space: Space, file: Path, format: str) -> None:
    if not isinstance(space, Space):
        raise CountbridgeError(
            f"{file}: only a Space can be written, not a {type(space).__name__}; "
            "make one with Space(words, vectors) or Space.from_gensim"
        )
    if format not in get_args(VectorFormat):
        raise CountbridgeError(f"format must be text, binary or glove, not {format!r}")
    if not 0 < space.vectors.shape[1] <= MAX_WIDTH:
        raise CountbridgeError(
            f"{file}: a vector file holds 1 to {MAX_WIDTH:,} values in a row, "
            f"not {space.vectors.shape[1]:,}"
        )
    for word in space.words:
        if not isinstance(word, str) or _UNWRITABLE.search(word):
            raise CountbridgeError(
                f"{file}: the word {word!r:.60} cannot be written, since word2vec's formats take "
                "only text without spaces or line breaks; replace those, as in new_york"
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


def _as_utf8(file: Path, blocks: Iterator[bytes]) -> Iterator[bytes]:
    """At least one block, without a byte-order mark, and with LF where lines end in CR alone."""
    head = next(blocks, b"")
    # Four bytes show a byte-order mark, and stop short of a binary file's values.
    if Decoding().encoding_of(head[:4], head[4:]) not in ("ascii", "utf_8"):
        return (text.encode() for text in Decoding().text(str(file), chain([head], blocks)))
    blocks = chain([head.removeprefix(codecs.BOM_UTF8)], blocks)
    if b"\n" not in head and b"\r" in head:
        return (block.replace(b"\r", b"\n") for block in blocks)
    return blocks
