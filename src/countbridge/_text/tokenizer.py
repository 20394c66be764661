"""From a corpus in any accepted form to token ids, in one streamed pass.

Tokens are looked up as they are spelt, in a hash table over bytes. Unicode normalisation then runs
once for each distinct spelling, not once for each token.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._io.folders import ScratchArray, release_pages
from countbridge._io.paths import StrPath
from countbridge._native.jit import kernel
from countbridge._native.lanes import prefetch
from countbridge._native.threads import map_in_threads, thread_count
from countbridge._options import check_keywords
from countbridge._text.characters import (
    normalize_word,
    post_class,
    space_class,
    tab_class,
    word_class,
)
from countbridge._text.corpus import Corpus, OpenCorpus, TextBlock, open_corpus
from countbridge._text.markup import without_markup
from countbridge._text.prose import looks_unsegmented
from countbridge._text.scanner import LINE_KEY, LONGEST_EXACT_KEY, Scanner, Spans
from countbridge._text.spec import TextSpec, text_option
from countbridge._text.tokens import DOCUMENT, LINE_END, Tokens
from countbridge._text.wrapping import WORD_BREAK, dehyphenated, normalize_broken_word

MAX_TOKEN_BYTES = 100_000

_PLAIN_TEXT = TextSpec()
_MAX_THREADS = 4  # reading and looking up are serial, so more would only wait
_BATCH_BYTES = 1 << 21  # with less, threads mostly wait for the GIL
_IDS_AT_ONCE = 1 << 20
_AHEAD = 16  # tokens whose place in a table is prefetched

_NEWLINE = ord("\n")
_split_words = Scanner(tab_class)


def tokenize_corpus(
    corpus: Corpus,
    text: TextSpec = _PLAIN_TEXT,
    threads: int | None = None,
    *,
    near: StrPath | None = None,
) -> Tokens:
    """Tokens in temporary files that last as long as they do, on the disk of `near` or in TMPDIR.

    Token lists are taken as they are, whatever `text` says.
    """
    return tokenize_opened(open_corpus(corpus, text), text, threads, near)


def tokenize_opened(
    opened: OpenCorpus, text: TextSpec, threads: int | None, near: StrPath | None
) -> Tokens:
    """`tokenize_corpus`, for a corpus that is open."""
    workers = min(thread_count(threads), _MAX_THREADS)
    scanner = Scanner(tab_class) if opened.is_token_lists else scanner_for(text)
    is_as_cut = opened.is_token_lists or text.tokenized
    lexicon = Lexicon(None if is_as_cut else normalize_broken_word)

    def scan(blocks: list[TextBlock]) -> tuple[list[TextBlock], Spans]:
        spans = scanner(b"".join(block.text for block in blocks))
        _check_lengths(opened.files, blocks, spans)
        return blocks, spans

    with ScratchArray(np.int32, near) as ids, ScratchArray(DOCUMENT, near) as documents:

        def store(blocks: list[TextBlock], spans: Spans) -> None:
            encoded = lexicon.encode(spans)
            if any(block.document_lines for block in blocks):
                documents.append(_documents(blocks, spans, encoded, len(ids)))
            ids.append(encoded)

        # A pipeline: this thread reads, another looks tokens up, and any further ones scan.
        batches, ahead = _batches(opened.blocks), int(workers > 1)
        if workers > 2:
            scanned = map_in_threads(scan, batches, workers - 2, ahead)
            stored = map_in_threads(lambda each: store(*each), scanned, 1, ahead)
        else:
            stored = map_in_threads(lambda batch: store(*scan(batch)), batches, 1, ahead)
        deque(stored, maxlen=0)
        types, counts = lexicon.types(), lexicon.counts()
        tokens = Tokens(types, counts, ids.mapped(), documents.mapped(), opened.files)
    if not types:
        raise CountbridgeError(f"{opened.name}: is empty: it has no words; give text")
    if not is_as_cut and WORD_BREAK in "".join(types):
        tokens = _without_word_breaks(tokens, near)
    is_one_token_a_line = len(tokens.ids) == 2 * counts.sum()
    if is_one_token_a_line and (text_as_token := next((t for t in types if " " in t), None)):
        raise CountbridgeError(
            f"{opened.name}: each item is one token, such as {text_as_token[:40]!r}; "
            "split each text into a list of its words"
        )
    is_as_given = opened.is_token_lists or text.format == "text"
    if not is_as_given and looks_unsegmented(types, counts):
        raise CountbridgeError(
            f"{opened.name}: seems to have no spaces between its words; segment it first, as with "
            "jieba, MeCab or PyThaiNLP, or take plain text as it is with "
            + text_option("format", "text")
        )
    return tokens


def _batches(blocks: Iterable[TextBlock]) -> Iterator[list[TextBlock]]:
    batch, size = [], 0
    for block in blocks:
        batch.append(block)
        if (size := size + len(block.text)) >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _without_word_breaks(tokens: Tokens, near: StrPath | None) -> Tokens:
    """Merge each word that was broken at a line's end with its usual spelling."""
    broken = [at for at, word in enumerate(tokens.types) if WORD_BREAK in word]
    numbers = dict(zip(tokens.types, range(len(tokens.types)), strict=True))
    types, merged = tokens.types.copy(), np.arange(len(tokens.types))

    def count(word: str) -> int:
        return int(tokens.counts[numbers[word]]) if word in numbers else 0

    for at, word in zip(broken, dehyphenated((types[at] for at in broken), count), strict=True):
        types[at], merged[at] = word, numbers.setdefault(word, at)
    is_kept = merged == np.arange(len(merged))
    # LINE_END is -1, so it looks up the last entry.
    new_ids = np.append(np.cumsum(is_kept)[merged] - 1, LINE_END).astype(np.int32)
    counts = np.bincount(new_ids[:-1], tokens.counts).astype(np.int64)
    types = list(compress(types, is_kept.tolist()))
    with ScratchArray(np.int32, near) as ids:
        for start in range(0, len(tokens.ids), _IDS_AT_ONCE):
            ids.append(new_ids.take(tokens.ids[start : start + _IDS_AT_ONCE]))
            release_pages(tokens.ids)
        return replace(tokens, types=types, counts=counts, ids=ids.mapped())


@check_keywords()
def tokenize(text: str, *, social: bool = False) -> list[str]:
    """Cut a text into lower-case words without its markup, as every command does.

    Args:
        text: One text. For a column of a table, use `frame["text"].map(cb.tokenize)`.
        social: Keep hashtags, mentions and emoji as words.

    Example:
        >>> cb.tokenize("Don't re-read the U.S. news!")
        ["don't", 're-read', 'the', 'u', 's', 'news']
    """
    if not isinstance(text, str):
        raise CountbridgeError(
            f"tokenize takes one string, not the {type(text).__name__} {text!r:.40}"
        )
    spans = _word_scanner(social)(without_markup(text, is_marked_up=False).encode(errors="replace"))
    encoded = spans.text.tobytes()
    positions = zip(spans.starts.tolist(), spans.lengths.tolist(), strict=True)
    return [normalize_word(encoded[at : at + size].decode()) for at, size in positions if size]


def scanner_for(text: TextSpec) -> Scanner:
    """What finds the tokens of a text that is read so."""
    return Scanner(space_class) if text.tokenized else _word_scanner(text.social)


@cache
def _word_scanner(social: bool) -> Scanner:
    return Scanner(post_class if social else word_class, lower_ascii=True)


def _documents(
    blocks: list[TextBlock], spans: Spans, ids: NDArray[np.int32], offset: int
) -> NDArray[np.void]:
    """Each document that the blocks open starts at the first word after its mark."""
    marks = np.flatnonzero(spans.text == 0)
    words_before = np.searchsorted(spans.starts[spans.keys != LINE_KEY], marks)
    found = np.empty(len(marks), DOCUMENT)
    found["start"] = offset + np.append(np.flatnonzero(ids != LINE_END), len(ids))[words_before]
    found["file"] = [block.file for block in blocks for _ in block.document_lines]
    found["line"] = [line for block in blocks for line in block.document_lines]
    return found


def _check_lengths(names: list[str], blocks: list[TextBlock], spans: Spans) -> None:
    if spans.lengths.max(initial=0) > MAX_TOKEN_BYTES:
        start = int(spans.starts[spans.lengths.argmax()])
        for block in blocks:
            if start < len(block.text):
                break
            start -= len(block.text)
        name, opening = names[block.file], block.text[start : start + 30].decode(errors="ignore")
        raise CountbridgeError(
            f"{name}: the token that starts {opening!r} is over the limit of "
            f"{MAX_TOKEN_BYTES:,} bytes; remove it, or put spaces between its words"
        )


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
        if not self._size:
            return ids[:0]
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
        normal_forms = {}
        if self._normalize and (not letters.isascii() or b"`" in letters):
            codes = np.frombuffer(letters, np.uint8)
            unusual = np.flatnonzero((codes > 127) | (codes == ord("`")))
            words, ends = self._words(first), self._offsets[first + 1 : self._size + 1]
            for at in np.unique(
                ends.searchsorted(unusual + self._offsets[first], "right")
            ).tolist():
                if (normal := self._normalize(words[at])) != words[at]:
                    normal_forms[first + at] = normal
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


@kernel(allocates=False)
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
        prefetch(table, 2 * _first_slot(keys[min(token + _AHEAD, len(keys) - 1)], mask))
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


@kernel(allocates=False)
def _to_types(
    ids: NDArray[np.int32], type_of: NDArray[np.int32], counts: NDArray[np.int64], is_open: bool
) -> int:
    """Turn spellings into types in place, count them, and drop empty lines. Return the length."""
    length = 0
    for at, spelling in enumerate(ids):
        prefetch(type_of, ids[min(at + 2 * _AHEAD, len(ids) - 1)])
        prefetch(counts, type_of[max(ids[min(at + _AHEAD, len(ids) - 1)], 0)])
        if spelling != LINE_END:
            ids[length] = type_of[spelling]
            counts[type_of[spelling]] += 1
            length += 1
        elif is_open:
            ids[length] = LINE_END
            length += 1
        is_open = spelling != LINE_END
    return length
