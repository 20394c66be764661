"""Finds the tokens in a block of UTF-8."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._text.characters import (
    DIGIT,
    EMOJI,
    HALF_FLAG,
    INVISIBLE,
    JOINER,
    LETTER,
    MARK,
    NEWLINE,
    POINT,
    SEPARATOR,
    TAG_SIGN,
    UNDERSCORE,
    UNKNOWN,
)

LINE_KEY = 0
LONGEST_EXACT_KEY = 7  # a token of up to so many bytes is its own key; a longer one's is a hash


@dataclass(frozen=True)
class Spans:
    """Tokens as byte ranges of `text`. A line end is an entry whose key is LINE_KEY."""

    text: NDArray[np.uint8]
    starts: NDArray[np.uint32]
    lengths: NDArray[np.uint32]
    keys: NDArray[np.uint64]


class Scanner:
    """Splits by a rule that classes characters. Each character is classed when it is first met."""

    def __init__(self, classify: Callable[[str], int], *, lower_ascii: bool = False) -> None:
        self._classify = classify
        self._classes = np.zeros(0x110000, np.uint8)
        self._classes[:128] = [classify(chr(point)) for point in range(128)]
        self._classes[ord("\n")] = NEWLINE
        self._classes[0] = SEPARATOR  # it marks the start of a document
        self._lower_ascii = lower_ascii

    def __call__(self, block: bytes) -> Spans:
        text = np.frombuffer(bytearray(block.lower() if self._lower_ascii else block), np.uint8)
        if not block.isascii():
            wide = text[text >= 128].tobytes().decode()
            points = np.frombuffer(wide.encode("utf-32-le"), "<u4")
            for point in set(points[self._classes[points] == UNKNOWN].tolist()):
                self._classes[point] = self._classify(chr(point))
        starts, lengths = np.empty((2, len(text)), np.uint32)
        keys = np.empty(len(text), np.uint64)
        found = _scan(text, self._classes, starts, lengths, keys)
        return Spans(text, starts[:found], lengths[:found], keys[:found])


@kernel(allocates=False, forceinline=True)
def _character(text: NDArray[np.uint8], classes: NDArray[np.uint8], at: int) -> tuple[int, int]:
    """The class and the width in bytes of the character at `at`. The text is valid UTF-8."""
    point = int(text[np.uint64(at)])
    if point < 0x80:
        return int(classes[np.uint64(point)]), 1
    width = 2 if point < 0xE0 else 3 if point < 0xF0 else 4
    point &= 0x7F >> width
    for step in range(1, width):
        point = (point << 6) | (int(text[at + step]) & 0x3F)
    return int(classes[point]), width


@kernel()
def _scan(
    text: NDArray[np.uint8],
    classes: NDArray[np.uint8],
    starts: NDArray[np.uint32],
    lengths: NDArray[np.uint32],
    keys: NDArray[np.uint64],
) -> int:
    size = len(text)
    found = at = 0
    word_end = -1
    while at < size:
        kind, width = _character(text, classes, at)
        start = at
        at += width
        if kind in (LETTER, DIGIT):
            while at < size:
                previous = kind
                kind, width = _character(text, classes, at)
                if kind > INVISIBLE:
                    if kind != JOINER and not (kind == POINT and previous == DIGIT):
                        break
                    following = _next_visible(text, classes, at + width)
                    if following != DIGIT and not (kind == JOINER and following == LETTER):
                        break
                at += width
            word_end = at
        elif kind < NEWLINE:
            continue
        elif kind == NEWLINE:
            starts[found], lengths[found], keys[found] = start, 0, LINE_KEY
            found += 1
            continue
        elif kind >= EMOJI:
            at = _emoji_end(text, classes, at, kind)
        elif kind == TAG_SIGN and start != word_end:  # not the @ of an address
            at = _tag_end(text, classes, at)
            if at == start + width:
                continue
        else:
            continue
        starts[found], lengths[found], keys[found] = start, at - start, _key(text, start, at)
        found += 1
    return found


@kernel()
def _next_visible(text: NDArray[np.uint8], classes: NDArray[np.uint8], at: int) -> int:
    while at < len(text):
        kind, width = _character(text, classes, at)
        if kind != INVISIBLE:
            return kind
        at += width
    return SEPARATOR


@kernel()
def _tag_end(text: NDArray[np.uint8], classes: NDArray[np.uint8], start: int) -> int:
    at = start
    while at < len(text):
        kind, width = _character(text, classes, at)
        if not (kind in (LETTER, DIGIT, UNDERSCORE) or (kind <= INVISIBLE and at > start)):
            break
        at += width
    return at


@kernel()
def _emoji_end(text: NDArray[np.uint8], classes: NDArray[np.uint8], at: int, first: int) -> int:
    """An emoji takes in its modifiers, and those that a zero-width joiner ties to it."""
    awaited = HALF_FLAG if first == HALF_FLAG else MARK
    while at < len(text):
        kind, width = _character(text, classes, at)
        if kind not in (MARK, INVISIBLE, awaited):
            break
        is_tie = kind == INVISIBLE and width == 3 and text[at + 2] == 0x8D  # U+200D is E2 80 8D
        awaited = EMOJI if is_tie else MARK
        at += width
    return at


@kernel(inline="always")
def _key(text: NDArray[np.uint8], start: int, stop: int) -> np.uint64:
    key = np.uint64(0)
    if stop - start > LONGEST_EXACT_KEY:
        for at in range(start, stop):
            key = (key ^ np.uint64(text[np.uint64(at)])) * np.uint64(0x100000001B3)  # FNV-1a
        return key | np.uint64(1 << 63)
    if start + 8 <= len(text):  # eight bytes compile to one load, and no branch to mispredict
        for step in range(8):
            key |= np.uint64(text[np.uint64(start + step)]) << np.uint64(8 * step)
        return key & np.uint64((1 << 8 * (stop - start)) - 1)
    for step in range(stop - start):
        key |= np.uint64(text[start + step]) << np.uint64(8 * step)
    return key
