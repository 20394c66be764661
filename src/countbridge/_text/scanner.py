"""A compiled scanner that finds token boundaries in a block of UTF-8."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._text.characters import (
    DIGIT,
    EMOJI,
    INVISIBLE,
    JOINER,
    LETTER,
    MARK,
    NEWLINE,
    NUMBER_SEPARATOR,
    REGIONAL_INDICATOR,
    SEPARATOR,
    TAG_PREFIX,
    UNDERSCORE,
    UNKNOWN,
)

# Each token has a 64-bit key, for lookup in a hash table. A token of up to MAX_EXACT_KEY_BYTES
# bytes is packed into its key, so equal keys mean equal tokens. A longer token's key is a hash.
LINE_END_KEY = 0  # the key of a line end
MAX_EXACT_KEY_BYTES = 7


@dataclass(frozen=True)
class Spans:
    """The tokens and line ends in `text`, each as a byte range and a key."""

    text: NDArray[np.uint8]
    starts: NDArray[np.uint32]
    lengths: NDArray[np.uint32]
    keys: NDArray[np.uint64]


class Scanner:
    """Splits UTF-8 text into tokens, given a function that classifies characters.

    The classes are cached in a lookup table. Non-ASCII characters are added when first seen.
    """

    def __init__(self, classify: Callable[[str], int], *, lower_ascii: bool = False) -> None:
        self._classify = classify
        self._classes = np.zeros(0x110000, np.uint8)
        self._classes[:128] = [classify(chr(code_point)) for code_point in range(128)]
        self._classes[ord("\n")] = NEWLINE
        self._classes[0] = SEPARATOR  # NUL marks the start of a document
        self._lower_ascii = lower_ascii

    def __call__(self, block: bytes) -> Spans:
        text = np.frombuffer(bytearray(block.lower() if self._lower_ascii else block), np.uint8)
        if not block.isascii():
            non_ascii = text[text >= 128].tobytes().decode()
            code_points = np.frombuffer(non_ascii.encode("utf-32-le"), "<u4")
            for code_point in set(code_points[self._classes[code_points] == UNKNOWN].tolist()):
                self._classes[code_point] = self._classify(chr(code_point))
        starts, lengths = np.empty((2, len(text)), np.uint32)
        keys = np.empty(len(text), np.uint64)
        n_spans = _scan(text, self._classes, starts, lengths, keys)
        return Spans(text, starts[:n_spans], lengths[:n_spans], keys[:n_spans])


@kernel(allocates=False, forceinline=True)
def _classify_at(text: NDArray[np.uint8], classes: NDArray[np.uint8], pos: int) -> tuple[int, int]:
    """Return the class and byte width of the character at `pos`. Assumes valid UTF-8."""
    code_point = int(text[np.uint64(pos)])
    if code_point < 0x80:
        return int(classes[np.uint64(code_point)]), 1
    width = 2 if code_point < 0xE0 else 3 if code_point < 0xF0 else 4
    code_point &= 0x7F >> width
    for step in range(1, width):
        code_point = (code_point << 6) | (int(text[pos + step]) & 0x3F)
    return int(classes[code_point]), width


@kernel()
def _scan(
    text: NDArray[np.uint8],
    classes: NDArray[np.uint8],
    starts: NDArray[np.uint32],
    lengths: NDArray[np.uint32],
    keys: NDArray[np.uint64],
) -> int:
    """Write an entry to `starts`, `lengths` and `keys` for each token and each line end.

    Returns the number of entries written.
    """
    size = len(text)
    n_spans = pos = 0
    word_end = -1
    while pos < size:
        char_class, width = _classify_at(text, classes, pos)
        start = pos
        pos += width
        if char_class in (LETTER, DIGIT):
            while pos < size:
                previous_class = char_class
                char_class, width = _classify_at(text, classes, pos)
                if char_class > INVISIBLE:  # not a LETTER, DIGIT, MARK or INVISIBLE
                    if char_class != JOINER and not (
                        char_class == NUMBER_SEPARATOR and previous_class == DIGIT
                    ):
                        break
                    next_class = _next_visible_class(text, classes, pos + width)
                    if next_class != DIGIT and not (char_class == JOINER and next_class == LETTER):
                        break
                pos += width
            word_end = pos
        elif char_class < NEWLINE:  # none of these classes can start a token
            continue
        elif char_class == NEWLINE:
            starts[n_spans], lengths[n_spans], keys[n_spans] = start, 0, LINE_END_KEY
            n_spans += 1
            continue
        elif char_class >= EMOJI:  # EMOJI or REGIONAL_INDICATOR
            pos = _emoji_end(text, classes, pos, char_class)
        elif char_class == TAG_PREFIX and start != word_end:
            # A # or @ starts a token, unless it directly follows a word, as in an email address.
            pos = _tag_end(text, classes, pos)
            if pos == start + width:  # no name follows the # or @
                continue
        else:
            continue
        starts[n_spans], lengths[n_spans], keys[n_spans] = (
            start,
            pos - start,
            _token_key(text, start, pos),
        )
        n_spans += 1
    return n_spans


@kernel()
def _next_visible_class(text: NDArray[np.uint8], classes: NDArray[np.uint8], pos: int) -> int:
    while pos < len(text):
        char_class, width = _classify_at(text, classes, pos)
        if char_class != INVISIBLE:
            return char_class
        pos += width
    return SEPARATOR


@kernel()
def _tag_end(text: NDArray[np.uint8], classes: NDArray[np.uint8], start: int) -> int:
    """Return the end position of a hashtag or mention whose name begins at `start`."""
    pos = start
    while pos < len(text):
        char_class, width = _classify_at(text, classes, pos)
        if not (
            char_class in (LETTER, DIGIT, UNDERSCORE) or (char_class <= INVISIBLE and pos > start)
        ):
            break
        pos += width
    return pos


@kernel()
def _emoji_end(
    text: NDArray[np.uint8], classes: NDArray[np.uint8], pos: int, first_class: int
) -> int:
    """Return the end position of an emoji, including modifiers and zero-width joiner sequences."""
    # MARK and INVISIBLE always continue an emoji. `allowed_class` also admits a flag's second
    # REGIONAL_INDICATOR, or an EMOJI after a zero-width joiner.
    allowed_class = REGIONAL_INDICATOR if first_class == REGIONAL_INDICATOR else MARK
    while pos < len(text):
        char_class, width = _classify_at(text, classes, pos)
        if char_class not in (MARK, INVISIBLE, allowed_class):
            break
        # The zero-width joiner, U+200D, is E2 80 8D in UTF-8.
        is_zwj = char_class == INVISIBLE and width == 3 and text[pos + 2] == 0x8D
        allowed_class = EMOJI if is_zwj else MARK
        pos += width
    return pos


@kernel(inline="always")
def _token_key(text: NDArray[np.uint8], start: int, stop: int) -> np.uint64:
    """Return a token's key: its packed bytes if short, otherwise a hash with the top bit set."""
    key = np.uint64(0)
    if stop - start > MAX_EXACT_KEY_BYTES:
        for pos in range(start, stop):
            key = (key ^ np.uint64(text[np.uint64(pos)])) * np.uint64(0x100000001B3)  # FNV-1a
        return key | np.uint64(1 << 63)
    if start + 8 <= len(text):  # a fixed 8-byte read compiles to a single branch-free load
        for step in range(8):
            key |= np.uint64(text[np.uint64(start + step)]) << np.uint64(8 * step)
        return key & np.uint64((1 << 8 * (stop - start)) - 1)
    for step in range(stop - start):
        key |= np.uint64(text[start + step]) << np.uint64(8 * step)
    return key
