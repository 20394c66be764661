"""The rows of word2vec's two formats, which GloVe and fastText share.

A row of text is a word and its numbers. A binary one is a word, a space, little-endian float32
values, and perhaps a newline.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, warn
from countbridge._io.cells import NUMBER
from countbridge._spaces.row_collector import (
    FORMS,
    MAX_WORD_BYTES,
    RowCollector,
    Tally,
    place,
    shown,
)

MAX_LINE_BYTES = 1 << 22

_TAIL_BYTES = 1 << 12
_NOT_FINITE = rb"[-+]?(?i:nan(?:\(\w*\))?|inf|infinity|1\.#[a-z]+\d*)"  # as C libraries print them
VALUE = re.compile(NUMBER.pattern.encode() + b"|" + _NOT_FINITE)
# No word ends like this, though some end like `route 66` or `web 2.0`.
_PLAINLY_A_VALUE = re.compile(rb"-\d*\.\d+|\d*\.\d{3,}|-?[\d.]+[eE][-+]\d+")
_FIELD = re.compile(rb"[^ \t]+")
_PADDING = b" \t\r"
_NUMPY_SPACES = b" \r\x0b\x0c\x1c\x1d\x1e\x1f"

_OUT_OF_STEP = "the header's width is wrong, or the file is damaged; export the vectors again"
_MAX_PARTS = 50  # of one word, between its spaces
_CHARACTER = (
    rb"(?:[!-~]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3})"
)

_WORD = re.compile(rb"\n?+([^ ]*+) (?=(%s++ )?)" % _CHARACTER)
_MORE_OF_THE_WORD = re.compile(rb"%s++ " % _CHARACTER)
_NEXT_RECORD = re.compile(rb"\n?+(?:%s++ |\Z)" % _CHARACTER)


def trailing_numbers(line: bytes) -> int:
    """How many numbers end the line, if something stands before them."""
    fields = _FIELD.findall(line.strip(_PADDING))
    return sum(1 for _ in takewhile(VALUE.fullmatch, reversed(fields[1:])))


def usual_width(lines: Iterable[bytes]) -> int:
    """The width that most lines have. On a tie the wider, so that no value passes for a word."""
    widths = Counter(width for line in lines if (width := trailing_numbers(line)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _looks_like_value(field: bytes) -> bool:
    """Whether a field is a number of a kind that no word is."""
    return bool(_PLAINLY_A_VALUE.fullmatch(field))


def whole_to_the_end(path: Path, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same blocks. A last number with no line end is cut short if few others are as short."""
    tail = b""
    for block in blocks:
        tail = (tail + block[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        yield block
    *others, last = re.split(rb"[\s,;]+", tail)
    decimals = [len(field.partition(b".")[2]) for field in others[1:] if VALUE.fullmatch(field)]
    as_short = sum(each <= len(last.partition(b".")[2]) for each in decimals)
    is_by_a_program = len(decimals) >= 20 or min(decimals, default=0) >= 4
    if VALUE.fullmatch(last) and is_by_a_program and as_short < 0.05 * len(decimals):
        raise CountbridgeError(
            f"{path}: seems to be cut short within its last number, {shown(last)}; copy or "
            "download the file again, or if it is whole, end its last line"
        )


def read_text_rows(blocks: Iterable[bytes], collector: RowCollector, first_line: int) -> None:
    """Parse the lines below any header into `collector`."""
    numbered = Tally()  # words that end in a number
    for number, lines in _line_blocks(blocks, collector, first_line):
        numbers: Sequence[int] = range(number, number + len(lines))
        if not all(map(bytes.strip, lines)):
            numbers = [at for at, line in zip(numbers, lines, strict=True) if line.strip()]
            lines = list(filter(bytes.strip, lines))
        if not lines:
            continue
        if parsed := _parse_plain(lines, collector.width):
            collector.add(*parsed, numbers)
            continue
        for at, line in zip(numbers, lines, strict=True):
            parsed = _parse_plain([line], collector.width)
            collector.add(*(parsed or _parse_odd(line, at, collector, numbered)), [at])
    if numbered.count and numbered.count == collector.rows:
        raise CountbridgeError(
            f"{collector.path}: expected {collector.width} values in a row, as the header says, "
            "but found more in every row; correct the header"
        )
    if numbered.count:
        warn(
            f"{collector.path}, {numbered.first} was read as one word, since a vector has "
            f"{collector.width} values (such rows: {numbered.count:,})"
        )


def text_rows(words: Sequence[bytes], values: NDArray[np.float32]) -> bytes:
    """Lines to write, with as few digits as read back the same."""
    from countbridge._spaces.decimals import decimal_rows  # reading needs no numba

    if values.shape[1] > 1:
        rows = decimal_rows(values, b" ")
    else:  # a lone whole number after a numeral would pass for a header
        rows = [b"%.8e" % value for value in values[:, 0]]
    return b"".join(b"%s %s\n" % line for line in zip(words, rows, strict=True))


def _line_blocks(
    blocks: Iterable[bytes], collector: RowCollector, number: int
) -> Iterator[tuple[int, list[bytes]]]:
    """Runs of whole lines, each with the number of its first."""
    rest = b""
    for block in blocks:
        lines = block.split(b"\n")
        lines[0] = rest + lines[0]
        if len(lines[0]) > MAX_LINE_BYTES:
            fault = f"is over the limit of {MAX_LINE_BYTES >> 20} MiB; give one vector a line"
            raise collector.error(collector.rows + 1, number, fault)
        rest = lines.pop()
        yield number, lines
        number += len(lines)
    yield number, [rest.rstrip(b"\x1a")]


_Parsed = tuple[list[bytes], NDArray[np.float32]]


def _parse_plain(lines: list[bytes], width: int) -> _Parsed | None:
    """By numpy's parser, if every line is one field and then `width` numbers."""
    parts = [line.replace(b"\t", b" ").partition(b" ") for line in lines]
    if not all(word and rest.isascii() and rest.strip(_NUMPY_SPACES) for word, _, rest in parts):
        return None
    try:
        values = np.loadtxt([rest for _, _, rest in parts], np.float32, comments=None, ndmin=2)
    except ValueError:
        return None
    return ([word for word, _, _ in parts], values) if values.shape == (len(lines), width) else None


def _parse_odd(line: bytes, number: int, collector: RowCollector, numbered: Tally) -> _Parsed:
    """The last fields are the vector, and whatever stands before them is the word."""
    width, row = collector.width, collector.rows + 1
    stripped = line.strip(_PADDING)
    fields = _FIELD.findall(stripped)
    texts, before = fields[-width:], fields[:-width]
    found = trailing_numbers(stripped)
    wordless = not before and line[:1] in b" \t" and len(texts) == width
    if wordless and all(map(VALUE.fullmatch, texts)):
        word = b""
    elif found < width or (found > width and _is_value(before[-1], texts)):
        fault = f"expected {width} values after {shown(fields[0])} but found {found}"
        if found < width < len(fields):
            fault = f"{shown(fields[-found - 1])} is not a number (expected {width} values)"
        remedy = "mend the row, or copy the file again"
        if row <= 2:  # so early, the whole file is likelier to be of another form
            remedy = f"the line is {shown(stripped)}, and {FORMS}"
        raise collector.error(row, number, f"{fault}; {remedy}")
    else:
        word = stripped.rsplit(None, width)[0]
        if found > width:
            numbered.add(f"{place(row, number)}: {shown(word)}")
    with np.errstate(over="ignore"):
        return [word], np.array([list(map(_value, texts))], dtype=np.float32)


def _value(text: bytes) -> float:
    try:
        return float(text.replace(b",", b"."))
    except ValueError:  # as `1.#IND`
        return np.nan


def _is_value(field: bytes, vector: list[bytes]) -> bool:
    """Whether a number before the vector is one value too many, rather than the word's end."""
    decimals = {len(text.partition(b".")[2]) for text in [field, *vector]}
    return _looks_like_value(field) or (len(decimals) == 1 and 0 not in decimals)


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
    while len(starts) < _MAX_PARTS and (more := _MORE_OF_THE_WORD.match(data, starts[-1])):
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
    """Binary rows to write, each ending in a newline as word2vec's do."""
    rows = values.astype("<f4", copy=False)
    return b"".join(
        b"%s %s\n" % (word, row.tobytes()) for word, row in zip(words, rows, strict=True)
    )
