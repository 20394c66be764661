"""Gives each distinct token an id.

Tokens are looked up as they are spelt, in a hash table over bytes. Unicode normalisation then runs
once for each distinct spelling, not once for each token.
"""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._text.characters import tab_class
from countbridge._text.scanner import LINE_KEY, LONGEST_EXACT_KEY, Scanner, Spans
from countbridge._text.tokens import LINE_END

_NEWLINE = ord("\n")
_split_words = Scanner(tab_class)


class Lexicon:
    """The types met so far, with their counts. With `normalize`, a type has several spellings."""

    def __init__(self, normalize: Callable[[str], str] | None) -> None:
        self._normalize = normalize
        self._size = 0  # spellings
        self._table = np.zeros((1 << 12, 2), np.uint64)  # key and spelling; at most half full
        self._pool = np.empty(0, np.uint8)  # the spellings, a line each
        self._offsets = np.zeros(1, np.int64)
        self._type_of = np.empty(0, np.int32)  # for each spelling
        self._is_type: list[bool] = []  # false for a spelling that normalises to another
        self._types = 0
        self._counts = np.zeros(0, np.int64)
        self._line_is_open = False

    def encode(self, spans: Spans) -> NDArray[np.int32]:
        """The next block's type ids, with one LINE_END after each line that has a token."""
        known = self._size
        ids = self._spellings(spans)
        if self._size > known:
            self._assign_types(known)
        length = _to_types(ids, self._type_of, self._counts, self._line_is_open)
        if length:
            self._line_is_open = bool(ids[length - 1] != LINE_END)
        return ids[:length]

    def types(self) -> list[str]:
        """The types, in the order of their ids."""
        return list(compress(self._words(0), self._is_type))

    def counts(self) -> NDArray[np.int64]:
        """How often each type has occurred."""
        return self._counts[: self._types].copy()

    def _words(self, first: int) -> list[str]:
        lines = self._pool[self._offsets[first] : self._offsets[self._size]]
        return str(lines.data, "utf-8").split("\n")[:-1]

    def _spellings(self, spans: Spans) -> NDArray[np.int32]:
        ids = np.empty(len(spans.keys), np.int32)
        self._pool = _grown(self._pool, self._offsets[self._size] + len(spans.text) + 1)
        self._offsets = _grown(self._offsets, self._size + len(ids) + 1)
        tokens = (spans.text, spans.starts, spans.lengths, spans.keys)
        done = 0
        while True:
            done, self._size = _intern(
                *tokens, ids, done, self._table, self._pool, self._offsets, self._size
            )
            if done == len(ids):
                return ids
            larger = np.zeros((2 * len(self._table), 2), np.uint64)
            _rehash(self._table, larger)
            self._table = larger

    def _assign_types(self, first: int) -> None:
        # The scanner has already put ASCII in lower case.
        letters = self._pool[self._offsets[first] : self._offsets[self._size]].tobytes()
        normalize = None if letters.isascii() and b"`" not in letters else self._normalize
        normal_forms = {
            spelling: normal
            for spelling, word in enumerate(self._words(first) if normalize else (), first)
            if normalize
            and (not word.isascii() or "`" in word)
            and (normal := normalize(word)) != word
        }
        variants = np.fromiter(normal_forms, np.int64)
        normals = np.zeros(0, np.int32)
        if normal_forms:
            normals = self._spellings(_split_words("\t".join(normal_forms.values()).encode()))
        is_type = np.ones(self._size - first, bool)
        is_type[variants - first] = False
        self._is_type += is_type.tolist()
        self._type_of = _grown(self._type_of, self._size)
        self._type_of[first : self._size] = self._types + np.cumsum(is_type) - 1
        self._type_of[variants] = self._type_of[normals]
        self._types += int(is_type.sum())
        self._counts = _grown(self._counts, self._types)


def _grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    if size <= len(array):
        return array
    larger = np.zeros(2 * size, array.dtype)
    larger[: len(array)] = array
    return larger


@kernel(inline="always")
def _first_slot(key: np.uint64, mask: np.uint64) -> np.uint64:
    mixed = (key ^ (key >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(32)) & mask


@kernel()
def _intern(
    text: NDArray[np.uint8],
    starts: NDArray[np.uint32],
    lengths: NDArray[np.uint32],
    keys: NDArray[np.uint64],
    ids: NDArray[np.int32],
    first: int,
    table: NDArray[np.uint64],
    pool: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    size: int,
) -> tuple[int, int]:
    """Fill `ids` from `first` on, until the table is half full. Return how far, and its size."""
    mask = np.uint64(len(table) - 1)
    for token in range(first, len(keys)):
        key, start, length = keys[token], np.int64(starts[token]), np.int64(lengths[token])
        if key == LINE_KEY:
            ids[token] = LINE_END
            continue
        slot = _first_slot(key, mask)
        while table[slot, 0] != 0:
            if table[slot, 0] == key:
                if length <= LONGEST_EXACT_KEY:
                    break
                spelling = np.int64(table[slot, 1])
                stored = offsets[spelling]
                if offsets[spelling + 1] - stored == length + 1:
                    differences = 0
                    for at in range(length):
                        differences += pool[np.uint64(stored + at)] != text[np.uint64(start + at)]
                    if not differences:
                        break
            slot = (slot + np.uint64(1)) & mask
        if table[slot, 0] == 0:
            if 2 * size >= len(table):
                return token, size
            stored = offsets[size]
            for at in range(length):
                pool[stored + at] = text[start + at]
            pool[stored + length] = _NEWLINE
            offsets[size + 1] = stored + length + 1
            table[slot, 0] = key
            table[slot, 1] = size
            size += 1
        ids[token] = table[slot, 1]
    return len(keys), size


@kernel()
def _rehash(table: NDArray[np.uint64], larger: NDArray[np.uint64]) -> None:
    mask = np.uint64(len(larger) - 1)
    for old in range(len(table)):
        if table[old, 0] != 0:
            slot = _first_slot(table[old, 0], mask)
            while larger[slot, 0] != 0:
                slot = (slot + np.uint64(1)) & mask
            larger[slot, 0] = table[old, 0]
            larger[slot, 1] = table[old, 1]


@kernel()
def _to_types(
    ids: NDArray[np.int32], type_of: NDArray[np.int32], counts: NDArray[np.int64], is_open: bool
) -> int:
    """Turn spellings into types in place, count them, and drop empty lines. Return the length."""
    length = 0
    for spelling in ids:
        if spelling != LINE_END:
            ids[length] = type_of[spelling]
            counts[type_of[spelling]] += 1
            length += 1
        elif is_open:
            ids[length] = LINE_END
            length += 1
        is_open = spelling != LINE_END
    return length
