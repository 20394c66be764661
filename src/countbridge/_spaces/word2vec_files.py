"""Parse and encode rows in word2vec's text and binary formats.

A text row is a word followed by its values. GloVe and fastText use the same text rows. A binary row
(a *record*) is a word, a space, little-endian float32 values and an optional newline. The *width*
is the number of values per row.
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
    MAX_WORD_BYTES,
    SUPPORTED_FORMATS,
    RowCollector,
    Tally,
    format_location,
    quote_bytes,
)

MAX_LINE_BYTES = 1 << 22

_TAIL_BYTES = 1 << 12  # how much of a file's end is checked for truncation
# NaN and infinity, as the various C libraries print them.
_NOT_FINITE = rb"[-+]?(?i:nan(?:\(\w*\))?|inf|infinity|1\.#[a-z]+\d*)"
VALUE_PATTERN = re.compile(NUMBER.pattern.encode() + b"|" + _NOT_FINITE)
# A number may be the last part of a word, as in `route 66` or `web 2.0`. This pattern matches
# numbers such as -0.5 or 0.123, which are always taken to be vector values.
_UNAMBIGUOUS_VALUE = re.compile(rb"-\d*\.\d+|\d*\.\d{3,}|-?[\d.]+[eE][-+]\d+")
_FIELD = re.compile(rb"[^ \t]+")
_LINE_PADDING = b" \t\r"
_NUMPY_SPACES = b" \r\x0b\x0c\x1c\x1d\x1e\x1f"  # bytes that np.loadtxt treats as whitespace

_MISALIGNED_ADVICE = (
    "the header has the wrong number of dimensions, or the file is damaged; "
    "export the vectors again"
)
_MAX_WORD_PARTS = 50  # space-separated parts of one word, as in `new york`
_UTF8_CHARACTER = (
    rb"(?:[!-~]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3})"
)

# Captures a record's bytes up to the first space, then any following text that may continue the
# word, such as `york` after `new`.
_WORD = re.compile(rb"\n?+([^ ]*+) (?=(%s++ )?)" % _UTF8_CHARACTER)
_WORD_CONTINUATION = re.compile(rb"%s++ " % _UTF8_CHARACTER)
_NEXT_RECORD = re.compile(rb"\n?+(?:%s++ |\Z)" % _UTF8_CHARACTER)


def count_trailing_numbers(line: bytes) -> int:
    """Count the numbers at the end of a line. The first field is never counted."""
    fields = _FIELD.findall(line.strip(_LINE_PADDING))
    return sum(1 for _ in takewhile(VALUE_PATTERN.fullmatch, reversed(fields[1:])))


def most_frequent_width(lines: Iterable[bytes]) -> int:
    """Return the most frequent number of values per line.

    Ties go to the larger width, so that a value is not mistaken for part of a word.
    """
    widths = Counter(width for line in lines if (width := count_trailing_numbers(line)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _count_decimals(number: bytes) -> int:
    return len(number.partition(b".")[2])


def check_not_truncated(path: Path, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the blocks unchanged, then raise if the file seems truncated in its last number.

    Truncation is assumed if the final newline is missing, and more than 95% of the values near the
    end of the file have more decimal places than the last number.
    """
    tail = b""
    for block in blocks:
        tail = (tail + block[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        yield block
    *fields, last_field = re.split(rb"[\s,;]+", tail)
    decimal_counts = [
        _count_decimals(field) for field in fields[1:] if VALUE_PATTERN.fullmatch(field)
    ]
    n_short_values = sum(count <= _count_decimals(last_field) for count in decimal_counts)
    last_is_unusually_short = n_short_values < 0.05 * len(decimal_counts)
    # A small file of short values may be hand-written, so a short last value is not suspicious.
    is_machine_written = len(decimal_counts) >= 20 or min(decimal_counts, default=0) >= 4
    if VALUE_PATTERN.fullmatch(last_field) and is_machine_written and last_is_unusually_short:
        raise CountbridgeError(
            f"{path}: seems to be truncated in its last number, {quote_bytes(last_field)}; copy or "
            "download the file again, or add a final newline if it is complete"
        )


def read_text_rows(
    blocks: Iterable[bytes], collector: RowCollector, first_line_number: int
) -> None:
    """Parse text rows, and add them to `collector`.

    `blocks` starts after the header, if there is one, at line `first_line_number`.
    """
    numeric_endings = Tally()  # words that end in a number
    for batch_start, lines in _line_batches(blocks, collector, first_line_number):
        line_numbers: Sequence[int] = range(batch_start, batch_start + len(lines))
        if not all(map(bytes.strip, lines)):
            line_numbers = [n for n, line in zip(line_numbers, lines, strict=True) if line.strip()]
            lines = list(filter(bytes.strip, lines))
        if not lines:
            continue
        if parsed := _parse_regular_lines(lines, collector.width):
            collector.add(*parsed, line_numbers)
            continue
        for line_number, line in zip(line_numbers, lines, strict=True):
            parsed = _parse_regular_lines([line], collector.width)
            collector.add(
                *(parsed or _parse_irregular_line(line, line_number, collector, numeric_endings)),
                [line_number],
            )
    if numeric_endings.count and numeric_endings.count == collector.n_rows_read:
        raise CountbridgeError(
            f"{collector.path}: the header specifies {collector.width} values per row, "
            "but every row has more; correct the header"
        )
    if numeric_endings.count:
        location_and_word = numeric_endings.first
        warn(
            f"{collector.path}, {location_and_word} was read as one word because each vector "
            f"has {collector.width} values (rows affected: {numeric_endings.count:,})"
        )


def encode_text_rows(words: Sequence[bytes], values: NDArray[np.float32]) -> bytes:
    """Encode rows as text, with the fewest digits that round-trip."""
    # Imported here, so that reading vectors does not import numba.
    from countbridge._spaces.float_formatting import format_float_rows

    if values.shape[1] > 1:
        rows = format_float_rows(values, b" ")
    else:  # use exponent notation, or the word `7` with the value 3 would look like a header
        rows = [b"%.8e" % value for value in values[:, 0]]
    return b"".join(b"%s %s\n" % line for line in zip(words, rows, strict=True))


def _line_batches(
    blocks: Iterable[bytes], collector: RowCollector, line_number: int
) -> Iterator[tuple[int, list[bytes]]]:
    """Yield batches of complete lines, each with the line number of its first line."""
    remainder = b""
    for block in blocks:
        lines = block.split(b"\n")
        lines[0] = remainder + lines[0]
        if len(lines[0]) > MAX_LINE_BYTES:
            problem = f"exceeds the limit of {MAX_LINE_BYTES >> 20} MiB; put one vector per line"
            raise collector.error(collector.n_rows_read + 1, line_number, problem)
        remainder = lines.pop()
        yield line_number, lines
        line_number += len(lines)
    yield line_number, [remainder.rstrip(b"\x1a")]


_Parsed = tuple[list[bytes], NDArray[np.float32]]


def _parse_regular_lines(lines: list[bytes], width: int) -> _Parsed | None:
    """Parse lines quickly with numpy. Return None unless all have a word and `width` numbers."""
    parts = [line.replace(b"\t", b" ").partition(b" ") for line in lines]
    if not all(word and rest.isascii() and rest.strip(_NUMPY_SPACES) for word, _, rest in parts):
        return None
    try:
        values = np.loadtxt([rest for _, _, rest in parts], np.float32, comments=None, ndmin=2)
    except ValueError:
        return None
    return ([word for word, _, _ in parts], values) if values.shape == (len(lines), width) else None


def _parse_irregular_line(
    line: bytes, line_number: int, collector: RowCollector, numeric_endings: Tally
) -> _Parsed:
    """Parse a line that `_parse_regular_lines` rejected, such as one whose word contains spaces.

    The last `collector.width` fields are the vector, and everything before them is the word.
    """
    width, row = collector.width, collector.n_rows_read + 1
    stripped = line.strip(_LINE_PADDING)
    fields = _FIELD.findall(stripped)
    value_fields, word_fields = fields[-width:], fields[:-width]
    n_values = count_trailing_numbers(stripped)
    has_no_word = not word_fields and line[:1] in b" \t" and len(value_fields) == width
    if has_no_word and all(map(VALUE_PATTERN.fullmatch, value_fields)):
        word = b""
    elif n_values < width or (n_values > width and _is_extra_value(word_fields[-1], value_fields)):
        problem = f"expected {width} values after {quote_bytes(fields[0])} but found {n_values}"
        if n_values < width < len(fields):
            problem = (
                f"{quote_bytes(fields[-n_values - 1])} is not a number (expected {width} values)"
            )
        fix = "fix the row, or copy the file again"
        if row <= 2:  # an error this early suggests that the whole file is in another format
            fix = f"the line is {quote_bytes(stripped)}; {SUPPORTED_FORMATS}"
        raise collector.error(row, line_number, f"{problem}; {fix}")
    else:
        word = stripped.rsplit(None, width)[0]
        if n_values > width:
            numeric_endings.add(f"{format_location(row, line_number)}: {quote_bytes(word)}")
    with np.errstate(over="ignore"):
        return [word], np.array([list(map(_parse_value, value_fields))], dtype=np.float32)


def _parse_value(text: bytes) -> float:
    try:
        return float(text.replace(b",", b"."))
    except ValueError:  # such as `1.#IND`, which is nan on Windows
        return np.nan


def _is_extra_value(field: bytes, value_fields: list[bytes]) -> bool:
    """Return whether `field`, the number just before the vector, is one value too many.

    Otherwise the number is the last part of the word, as in `route 66`.
    """
    decimal_counts = set(map(_count_decimals, [field, *value_fields]))
    is_formatted_like_values = len(decimal_counts) == 1 and 0 not in decimal_counts
    return bool(_UNAMBIGUOUS_VALUE.fullmatch(field)) or is_formatted_like_values


def read_binary_rows(blocks: Iterable[bytes], collector: RowCollector) -> None:
    """Parse binary records, and add them to `collector`. `blocks` starts after the header."""
    assert collector.header
    vector_bytes = 4 * collector.width
    remainder = b""
    for block in chain(blocks, [b""]):
        data, position = remainder + block, 0
        # Until the last block, keep enough lookahead to check that a valid record comes next.
        max_values_start = len(data) - vector_bytes - (2 * MAX_WORD_BYTES if block else 0)
        words: list[bytes] = []
        vectors: list[bytes] = []
        for _ in range(collector.header.n_rows - collector.n_rows_read):
            match = _WORD.match(data, position)
            if not match or (values_start := match.end()) > max_values_start:
                break
            word, continuation = match.groups()
            if continuation:
                is_first_record = not (words or collector.n_rows_read)
                expect_newline = match.start(1) > position or is_first_record
                values_start = _find_values_start(data, values_start, vector_bytes, expect_newline)
                word = data[match.start(1) : values_start - 1]
            position = values_start + vector_bytes
            words.append(word)
            vectors.append(data[values_start:position])
        if _has_invalid_bytes(b"".join(words)):
            row = next(row for row, word in enumerate(words) if _has_invalid_bytes(word))
            problem = f"{quote_bytes(words[row])} is not a valid word: {_MISALIGNED_ADVICE}"
            raise collector.error(collector.n_rows_read + row + 1, None, problem)
        values = np.frombuffer(b"".join(vectors), dtype="<f4").reshape(-1, collector.width)
        collector.add(words, values.astype(np.float32, copy=False))
        remainder = data[position:]
        if collector.n_rows_read == collector.header.n_rows:
            if remainder.strip():
                raise collector.extra_row_error()
            remainder = b""
        elif len(remainder) > MAX_WORD_BYTES and b" " not in remainder[: MAX_WORD_BYTES + 2]:
            problem = f"no word ends within {MAX_WORD_BYTES:,} bytes: {_MISALIGNED_ADVICE}"
            raise collector.error(collector.n_rows_read + 1, None, problem)
    if remainder.strip():
        word, _, value_bytes = remainder.removeprefix(b"\n").partition(b" ")
        raise collector.error(
            collector.n_rows_read + 1,
            None,
            f"the record of {quote_bytes(word)} is truncated: expected {collector.width} values "
            f"({vector_bytes} bytes) but found {len(value_bytes) // 4} ({len(value_bytes)} bytes); "
            "copy or download the file again",
        )


def _has_invalid_bytes(text: bytes) -> bool:
    return b"\n" in text or b"\0" in text


def _find_values_start(
    data: bytes, first_start: int, vector_bytes: int, expect_newline: bool
) -> int:
    """Return the offset at which a record's values start, when its word may contain spaces.

    Text after the first space is either more of the word (`new york`) or float bytes that happen to
    look like text. The values may therefore start after any space in that text. Choose the start
    that meets the largest number of these conditions:

    - The values have plausible magnitudes: 0, or from about 1e-9 to 1e9.
    - A valid record, or the end of the data, follows the values.
    - The record ends in a newline if and only if the previous record did (`expect_newline`).
    """
    starts = [first_start]
    while len(starts) < _MAX_WORD_PARTS and (match := _WORD_CONTINUATION.match(data, starts[-1])):
        starts.append(match.end())

    def score(start: int) -> int:
        end = start + vector_bytes
        if end > len(data):
            return -1
        exponents = np.frombuffer(data, "<u4", vector_bytes // 4, start) >> 23 & 0xFF
        is_plausible = np.all((exponents == 0) | (abs(exponents.astype(int) - 127) < 30))
        has_same_ending = data.startswith(b"\n", end) == expect_newline
        return int(is_plausible) + bool(_NEXT_RECORD.match(data, end)) + has_same_ending

    return max(starts, key=score)


def encode_binary_rows(words: Sequence[bytes], values: NDArray[np.float32]) -> bytes:
    """Encode rows in word2vec's binary format. Like word2vec, end each row with a newline."""
    rows = values.astype("<f4", copy=False)
    return b"".join(
        b"%s %s\n" % (word, row.tobytes()) for word, row in zip(words, rows, strict=True)
    )
