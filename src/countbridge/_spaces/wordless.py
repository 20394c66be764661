"""Vectors whose words are in another file: .npy, and the bare numbers of TensorFlow's Projector."""

import io
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._io.compression import read_blocks
from countbridge._io.decoding import Decoding
from countbridge._spaces.row_collector import MAX_WIDTH, RowCollector, VectorSpec
from countbridge._spaces.space import Space
from countbridge._spaces.text_rows import VALUE, whole_to_the_end

_NPY = b"\x93NUMPY"


def is_wordless(head: bytes, lines: list[bytes], words_are_given: bool) -> bool:
    """Whether these first lines hold numbers alone. Whole numbers may be the ids of nodes."""
    if head.startswith(_NPY):
        return True
    rows = [line.replace(b",", b" ").split() for line in lines[:20]]
    if (
        len(set(map(len, rows))) != 1
        or not rows[0]
        or not all(all(map(VALUE.fullmatch, row)) for row in rows)
    ):
        return False
    fractions = sum(not row[0].isdigit() for row in rows)
    return words_are_given or (len(rows[0]) > 1 and 2 * fractions >= len(rows))


def read_wordless(file: Path, blocks: Iterable[bytes], spec: VectorSpec) -> Space:
    """Give each row the word on the same line of `spec.words`."""
    if spec.words is None:
        raise CountbridgeError(
            f"{file}: has numbers but no words; give the missing words, one a line and in the "
            "order of the rows, with --vectors-words FILE (words= in read_vectors)"
        )
    values, words = _matrix(file, b"".join(blocks)), _words(spec)
    if len(words) == len(values) + 1 and "\t" in words[0] + "\t" * (words[0].lower() == "word"):
        del words[0]  # the Projector wants a header if there are several columns
    if len(words) != len(values):
        raise CountbridgeError(
            f"{file}: has {len(values):,} rows, but {len(words):,} words are given; "
            "give one word for each row, with no header"
        )
    collector = RowCollector(file, values.shape[1], None, replace(spec, encoding=None))
    collector.add([word.partition("\t")[0].encode(errors="replace") for word in words], values)
    return collector.finish()


def _matrix(file: Path, content: bytes) -> NDArray[np.float32]:
    values: NDArray[Any]
    try:
        if content.startswith(_NPY):
            values = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        else:
            [text] = whole_to_the_end(file, [content])
            values = np.loadtxt(io.BytesIO(text.replace(b",", b" ")), np.float32, ndmin=2)
    except CountbridgeError:
        raise
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError, TypeError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise CountbridgeError(f"{file}: is not a plain matrix of numbers ({cause})") from None
    if values.ndim != 2 or values.dtype.kind not in "fiu" or not 0 < values.shape[1] <= MAX_WIDTH:
        raise CountbridgeError(
            f"{file}: holds {values.dtype} of shape {values.shape}; give a matrix with 1 to "
            f"{MAX_WIDTH:,} numbers in a row"
        )
    with np.errstate(over="ignore"):
        return np.asarray(values, np.float32)


def _words(spec: VectorSpec) -> list[str]:
    if not isinstance(spec.words, str | os.PathLike):
        return list(map(str, spec.words if spec.words is not None else ()))
    decoding = Decoding(spec.encoding, remedy="name its encoding with --vectors-encoding")
    text = "".join(decoding.text(os.fspath(spec.words), read_blocks(spec.words)))
    return text.rstrip("\n").split("\n")
