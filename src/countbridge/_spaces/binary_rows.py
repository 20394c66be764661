"""word2vec's binary records: a word, a space, little-endian float32 values, perhaps a newline."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from countbridge._spaces.row_collector import MAX_WORD_BYTES, RowCollector, shown

_NEVER_IN_A_WORD = re.compile(rb"[\n\x00]")
_OUT_OF_STEP = (
    "the header's width is wrong, an earlier word holds a space, or the file is damaged; "
    "export the vectors again"
)


def read_binary_rows(blocks: Iterable[bytes], collector: RowCollector) -> None:
    """Parse the records below the header into `collector`."""
    assert collector.header
    size = 4 * collector.width
    rest = b""
    for block in blocks:
        data, at = rest + block, 0
        words: list[bytes] = []
        vectors: list[bytes] = []
        for _ in range(collector.header.rows - collector.rows):
            space = data.find(b" ", at)
            if space < 0 or space + size >= len(data):
                break
            word = data[at:space].removeprefix(b"\n")
            if _NEVER_IN_A_WORD.search(word):
                row = collector.rows + len(words) + 1
                raise collector.error(row, None, f"{shown(word)} is no word: {_OUT_OF_STEP}")
            at = space + 1 + size
            words.append(word)
            vectors.append(data[space + 1 : at])
        values = np.frombuffer(b"".join(vectors), dtype="<f4").reshape(-1, collector.width)
        collector.add(words, values.astype(np.float32, copy=False))
        rest = data[at:]
        if collector.rows == collector.header.rows:
            if rest.strip():
                raise collector.surplus()
            rest = b""
        elif len(rest) > MAX_WORD_BYTES + size + 1:
            fault = f"no word ends within {MAX_WORD_BYTES:,} bytes: {_OUT_OF_STEP}"
            raise collector.error(collector.rows + 1, None, fault)
    if rest.strip():
        word, _, found = rest.removeprefix(b"\n").partition(b" ")
        raise collector.error(
            collector.rows + 1,
            None,
            f"the record of {shown(word)} is cut short: expected {collector.width} values "
            f"({size} bytes) but found {len(found) // 4} ({len(found)} bytes); "
            "copy or download the file again",
        )


def binary_rows(words: Sequence[bytes], values: NDArray[np.float32]) -> bytes:
    """The records of these words."""
    rows = values.astype("<f4", copy=False)
    return b"".join(
        b"%s %s\n" % (word, row.tobytes()) for word, row in zip(words, rows, strict=True)
    )
