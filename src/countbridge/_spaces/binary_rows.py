"""word2vec's binary records: a word, a space, little-endian float32 values, perhaps a newline."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from countbridge._spaces.row_collector import MAX_WORD_BYTES, RowCollector, shown

_OUT_OF_STEP = "the header's width is wrong, or the file is damaged; export the vectors again"
_MOST_PARTS = 50  # of one word, between its spaces
_CHARACTER = (
    rb"(?:[!-~]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3})"
)

_WORD = re.compile(rb"\n?+([^ ]*+) (?=(%s++ )?)" % _CHARACTER)
_MORE_OF_THE_WORD = re.compile(rb"%s++ " % _CHARACTER)
_NEXT_RECORD = re.compile(rb"\n?+(?:%s++ |\Z)" % _CHARACTER)


def read_binary_rows(blocks: Iterable[bytes], collector: RowCollector) -> None:
    """Parse the records below the header into `collector`."""
    assert collector.header
    size = 4 * collector.width
    rest = b""
    for block in chain(blocks, [b""]):
        data, at = rest + block, 0
        # Until the file's end, keep enough in hand to see whether the next record is in step.
        last_start = len(data) - size - (2 * MAX_WORD_BYTES if block else 0)
        words: list[bytes] = []
        vectors: list[bytes] = []
        for _ in range(collector.header.rows - collector.rows):
            found = _WORD.match(data, at)
            if not found or (start := found.end()) > last_start:
                break
            word, more = found.groups()
            if more:
                start = _start_of_values(
                    data, start, size, found.start(1) > at or not (words or collector.rows)
                )
                word = data[found.start(1) : start - 1]
            at = start + size
            words.append(word)
            vectors.append(data[start:at])
        if _is_no_word(b"".join(words)):
            row = next(row for row, word in enumerate(words) if _is_no_word(word))
            fault = f"{shown(words[row])} is no word: {_OUT_OF_STEP}"
            raise collector.error(collector.rows + row + 1, None, fault)
        values = np.frombuffer(b"".join(vectors), dtype="<f4").reshape(-1, collector.width)
        collector.add(words, values.astype(np.float32, copy=False))
        rest = data[at:]
        if collector.rows == collector.header.rows:
            if rest.strip():
                raise collector.surplus()
            rest = b""
        elif len(rest) > MAX_WORD_BYTES and b" " not in rest[: MAX_WORD_BYTES + 2]:
            fault = f"no word ends within {MAX_WORD_BYTES:,} bytes: {_OUT_OF_STEP}"
            raise collector.error(collector.rows + 1, None, fault)
    if rest.strip():
        word, _, held = rest.removeprefix(b"\n").partition(b" ")
        raise collector.error(
            collector.rows + 1,
            None,
            f"the record of {shown(word)} is cut short: expected {collector.width} values "
            f"({size} bytes) but found {len(held) // 4} ({len(held)} bytes); "
            "copy or download the file again",
        )


def _is_no_word(text: bytes) -> bool:
    return b"\n" in text or b"\0" in text


def _start_of_values(data: bytes, first: int, size: int, ends_line: bool) -> int:
    """Text and a space follow the word's first space: the rest of `new york`, or bytes of a value.

    The right reading has values of an ordinary size, leaves the next record in step, and ends with
    a newline if the record before it did.
    """
    starts = [first]
    while len(starts) < _MOST_PARTS and (more := _MORE_OF_THE_WORD.match(data, starts[-1])):
        starts.append(more.end())

    def merit(start: int) -> int:
        end = start + size
        if end > len(data):
            return -1
        exponents = np.frombuffer(data, "<u4", size // 4, start) >> 23 & 0xFF
        is_ordinary = np.all((exponents == 0) | (abs(exponents.astype(int) - 127) < 30))
        ends_alike = data.startswith(b"\n", end) == ends_line
        return int(is_ordinary) + bool(_NEXT_RECORD.match(data, end)) + ends_alike

    return max(starts, key=merit)


def binary_rows(words: Sequence[bytes], values: NDArray[np.float32]) -> bytes:
    """The records of these words."""
    rows = values.astype("<f4", copy=False)
    return b"".join(
        b"%s %s\n" % (word, row.tobytes()) for word, row in zip(words, rows, strict=True)
    )
