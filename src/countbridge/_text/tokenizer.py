"""Conversion of a corpus to token ids in a single streaming pass.

Tokens are looked up by their surface form (their raw bytes) in an open-addressing hash table.
Unicode normalisation, which maps a form to its word type, then runs once per distinct form instead
of once per token.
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
    classify_default,
    classify_pretokenized,
    classify_social,
    classify_tab_separated,
    normalize_word,
)
from countbridge._text.content_checks import looks_unsegmented
from countbridge._text.corpus import Corpus, OpenCorpus, TextBlock, open_corpus
from countbridge._text.markup import remove_markup
from countbridge._text.scanner import LINE_END_KEY, MAX_EXACT_KEY_BYTES, Scanner, Spans
from countbridge._text.spec import TextSpec, text_option
from countbridge._text.tokens import DOCUMENT, LINE_END, Tokens
from countbridge._text.wrapping import WORD_BREAK, normalize_broken_word, resolve_word_breaks

MAX_TOKEN_BYTES = 100_000

_DEFAULT_SPEC = TextSpec()
_MAX_THREADS = 4  # reading and lookup are serial, so more threads would be idle
_BATCH_BYTES = 1 << 21  # with smaller batches, threads mostly wait for the GIL
_ID_BATCH_SIZE = 1 << 20
_PREFETCH_DISTANCE = 16  # in tokens

_NEWLINE = ord("\n")
_tab_scanner = Scanner(classify_tab_separated)


def tokenize_corpus(
    corpus: Corpus,
    text: TextSpec = _DEFAULT_SPEC,
    threads: int | None = None,
    *,
    scratch_path: StrPath | None = None,
) -> Tokens:
    """Tokenise a corpus. A corpus of token lists is used unchanged, ignoring the `text` options.

    The ids are memory-mapped from temporary files, which exist for as long as the result does. The
    files are created on the same disk as `scratch_path`, or in TMPDIR by default.
    """
    return tokenize_open_corpus(open_corpus(corpus, text), text, threads, scratch_path)


def tokenize_open_corpus(
    opened: OpenCorpus, text: TextSpec, threads: int | None, scratch_path: StrPath | None
) -> Tokens:
    """Tokenise a corpus that `open_corpus` has opened."""
    n_workers = min(thread_count(threads), _MAX_THREADS)
    scanner = Scanner(classify_tab_separated) if opened.is_token_lists else get_scanner(text)
    is_pretokenized = opened.is_token_lists or text.tokenized
    lexicon = Lexicon(None if is_pretokenized else normalize_broken_word)

    def scan(blocks: list[TextBlock]) -> tuple[list[TextBlock], Spans]:
        spans = scanner(b"".join(block.text for block in blocks))
        _check_lengths(opened.files, blocks, spans)
        return blocks, spans

    with (
        ScratchArray(np.int32, scratch_path) as ids,
        ScratchArray(DOCUMENT, scratch_path) as documents,
    ):

        def store(blocks: list[TextBlock], spans: Spans) -> None:
            encoded = lexicon.encode(spans)
            if any(block.document_start_lines for block in blocks):
                documents.append(_index_documents(blocks, spans, encoded, len(ids)))
            ids.append(encoded)

        # This thread reads the corpus, and a second thread looks up the tokens. Any other threads
        # scan for token boundaries. With only two threads, the second one also scans.
        batches, lookahead = _batches(opened.blocks), int(n_workers > 1)
        if n_workers > 2:
            scanned = map_in_threads(scan, batches, n_workers - 2, lookahead)
            stored = map_in_threads(lambda pair: store(*pair), scanned, 1, lookahead)
        else:
            stored = map_in_threads(lambda batch: store(*scan(batch)), batches, 1, lookahead)
        deque(stored, maxlen=0)
        types, counts = lexicon.types(), lexicon.counts()
        tokens = Tokens(types, counts, ids.to_memmap(), documents.to_memmap(), opened.files)
    if not types:
        raise CountbridgeError(
            f"{opened.name}: is empty, or contains no words; use a corpus of text"
        )
    if not is_pretokenized and WORD_BREAK in "".join(types):
        tokens = _merge_broken_words(tokens, scratch_path)
    is_one_token_per_line = len(tokens.ids) == 2 * counts.sum()
    if is_one_token_per_line and (token_with_space := next((t for t in types if " " in t), None)):
        raise CountbridgeError(
            f"{opened.name}: each text is a single token, such as {token_with_space[:40]!r}; "
            "split each text into a list of its words"
        )
    skip_segmentation_check = opened.is_token_lists or text.format == "text"
    if not skip_segmentation_check and looks_unsegmented(types, counts):
        raise CountbridgeError(
            f"{opened.name}: seems to have no spaces between its words; segment it first, for "
            "example with jieba, MeCab or PyThaiNLP. If it is plain text, you can skip this check "
            f"with {text_option('format', 'text')}"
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


def _merge_broken_words(tokens: Tokens, scratch_path: StrPath | None) -> Tokens:
    """Merge each type that was hyphenated at a line end with the unbroken word.

    Such a type contains the placeholder WORD_BREAK where the line ended.
    """
    broken_ids = [i for i, word in enumerate(tokens.types) if WORD_BREAK in word]
    type_ids = dict(zip(tokens.types, range(len(tokens.types)), strict=True))
    types, merged_ids = tokens.types.copy(), np.arange(len(tokens.types))

    def count(word: str) -> int:
        return int(tokens.counts[type_ids[word]]) if word in type_ids else 0

    for i, word in zip(
        broken_ids, resolve_word_breaks((types[i] for i in broken_ids), count), strict=True
    ):
        types[i], merged_ids[i] = word, type_ids.setdefault(word, i)
    is_kept = merged_ids == np.arange(len(merged_ids))
    # `new_ids` is a lookup table. It ends with LINE_END (-1), so new_ids[LINE_END] == LINE_END.
    new_ids = np.append(np.cumsum(is_kept)[merged_ids] - 1, LINE_END).astype(np.int32)
    counts = np.bincount(new_ids[:-1], tokens.counts).astype(np.int64)
    types = list(compress(types, is_kept.tolist()))
    with ScratchArray(np.int32, scratch_path) as ids:
        for start in range(0, len(tokens.ids), _ID_BATCH_SIZE):
            ids.append(new_ids.take(tokens.ids[start : start + _ID_BATCH_SIZE]))
            release_pages(tokens.ids)
        return replace(tokens, types=types, counts=counts, ids=ids.to_memmap())


@check_keywords()
def tokenize(text: str, *, social: bool = False) -> list[str]:
    """Split a text into lower-case tokens, using the default tokeniser of every command.

    Markup is removed and Unicode is normalised. Punctuation is dropped unless it joins the parts of
    a word or a number, as in `don't`, `re-run` and `5,000`.

    Args:
        text: The text to tokenise. For a table column, use `frame["text"].map(cb.tokenize)`.
        social: Whether to keep hashtags, mentions and emoji as tokens.

    Returns:
        The tokens, in order.

    Raises:
        CountbridgeError: If `text` is not a string.

    Example:
        >>> cb.tokenize("Don't re-read the U.S. news!")
        ["don't", 're-read', 'the', 'u', 's', 'news']
    """
    if not isinstance(text, str):
        raise CountbridgeError(
            f"tokenize takes a single string, not the {type(text).__name__} {text!r:.40}"
        )
    spans = _word_scanner(social)(
        remove_markup(text, is_html_or_xml=False).encode(errors="replace")
    )
    encoded = spans.text.tobytes()
    positions = zip(spans.starts.tolist(), spans.lengths.tolist(), strict=True)
    return [
        normalize_word(encoded[start : start + size].decode()) for start, size in positions if size
    ]


def get_scanner(text: TextSpec) -> Scanner:
    """Return the scanner for these text options."""
    return Scanner(classify_pretokenized) if text.tokenized else _word_scanner(text.social)


@cache
def _word_scanner(social: bool) -> Scanner:
    return Scanner(classify_social if social else classify_default, lower_ascii=True)


def _index_documents(
    blocks: list[TextBlock], spans: Spans, ids: NDArray[np.int32], offset: int
) -> NDArray[np.void]:
    """Return a DOCUMENT record for each document that starts in these blocks.

    Each document starts at the first word after a NUL byte. `offset` is the position
    of `ids[0]` in the whole corpus.
    """
    markers = np.flatnonzero(spans.text == 0)
    words_before = np.searchsorted(spans.starts[spans.keys != LINE_END_KEY], markers)
    documents = np.empty(len(markers), DOCUMENT)
    documents["start"] = offset + np.append(np.flatnonzero(ids != LINE_END), len(ids))[words_before]
    documents["file"] = [block.file for block in blocks for _ in block.document_start_lines]
    documents["line"] = [line for block in blocks for line in block.document_start_lines]
    return documents


def _check_lengths(names: list[str], blocks: list[TextBlock], spans: Spans) -> None:
    """Raise if a token exceeds MAX_TOKEN_BYTES, naming the file that contains it."""
    if spans.lengths.max(initial=0) > MAX_TOKEN_BYTES:
        start = int(spans.starts[spans.lengths.argmax()])
        for block in blocks:
            if start < len(block.text):
                break
            start -= len(block.text)
        name, prefix = names[block.file], block.text[start : start + 30].decode(errors="ignore")
        raise CountbridgeError(
            f"{name}: the token that starts with {prefix!r} exceeds the limit of "
            f"{MAX_TOKEN_BYTES:,} bytes; remove it, or put spaces between its words"
        )


class Lexicon:
    """The word types seen so far, with their ids and counts.

    With `normalize`, several surface forms may map to the same type.
    """

    def __init__(self, normalize: Callable[[str], str] | None) -> None:
        self._normalize = normalize
        self._n_forms = 0
        self._table = np.zeros((1 << 12, 2), np.uint64)  # rows of (key, form id); at most half full
        self._pool = np.empty(0, np.uint8)  # the bytes of all forms, separated by newlines
        self._offsets = np.zeros(1, np.int64)  # where each form starts in the pool
        self._type_ids = np.empty(0, np.int32)  # indexed by form id
        self._is_type: list[bool] = []  # for each form, whether it is already in normal form
        self._n_types = 0
        self._counts = np.zeros(0, np.int64)
        self._line_is_open = False

    def encode(self, spans: Spans) -> NDArray[np.int32]:
        """Return the type ids of the next block, with one LINE_END after each non-empty line."""
        n_known = self._n_forms
        ids = self._intern_forms(spans)
        if self._n_forms > n_known:
            self._assign_types(n_known)
        if not self._n_forms:
            return ids[:0]
        length = _forms_to_types(ids, self._type_ids, self._counts, self._line_is_open)
        if length:
            self._line_is_open = bool(ids[length - 1] != LINE_END)
        return ids[:length]

    def types(self) -> list[str]:
        """Return the types, ordered by id."""
        return list(compress(self._decode_forms(0), self._is_type))

    def counts(self) -> NDArray[np.int64]:
        """Return the number of occurrences of each type."""
        return self._counts[: self._n_types].copy()

    def _decode_forms(self, first: int) -> list[str]:
        """Return the forms whose id is at least `first`, as strings."""
        lines = self._pool[self._offsets[first] : self._offsets[self._n_forms]]
        return str(lines.data, "utf-8").split("\n")[:-1]

    def _intern_forms(self, spans: Spans) -> NDArray[np.int32]:
        """Return the form id of each token, adding unseen forms to the hash table."""
        ids = np.empty(len(spans.keys), np.int32)
        self._pool = _ensure_capacity(
            self._pool, self._offsets[self._n_forms] + len(spans.text) + 1
        )
        self._offsets = _ensure_capacity(self._offsets, self._n_forms + len(ids) + 1)
        tokens = (spans.text, spans.starts, spans.lengths, spans.keys)
        n_done = 0
        while True:
            n_done, self._n_forms = _intern(
                *tokens, ids, n_done, self._table, self._pool, self._offsets, self._n_forms
            )
            if n_done == len(ids):
                return ids
            larger = np.zeros((2 * len(self._table), 2), np.uint64)
            _rehash(self._table, larger)
            self._table = larger

    def _assign_types(self, first: int) -> None:
        """Normalise the new forms, whose ids start at `first`, and assign each to a type."""
        # The scanner has already converted ASCII letters to lower case, so a form needs normalising
        # only if it contains a non-ASCII byte or a backtick.
        form_bytes = self._pool[self._offsets[first] : self._offsets[self._n_forms]].tobytes()
        normal_forms = {}
        if self._normalize and (not form_bytes.isascii() or b"`" in form_bytes):
            codes = np.frombuffer(form_bytes, np.uint8)
            special_bytes = np.flatnonzero((codes > 127) | (codes == ord("`")))
            words, ends = self._decode_forms(first), self._offsets[first + 1 : self._n_forms + 1]
            for i in np.unique(
                ends.searchsorted(special_bytes + self._offsets[first], "right")
            ).tolist():
                if (normal := self._normalize(words[i])) != words[i]:
                    normal_forms[first + i] = normal
        variant_ids = np.fromiter(normal_forms, np.int64)
        normal_ids = np.zeros(0, np.int32)
        if normal_forms:
            normal_ids = self._intern_forms(_tab_scanner("\t".join(normal_forms.values()).encode()))
        is_type = np.ones(self._n_forms - first, bool)
        is_type[variant_ids - first] = False
        self._is_type += is_type.tolist()
        self._type_ids = _ensure_capacity(self._type_ids, self._n_forms)
        self._type_ids[first : self._n_forms] = self._n_types + np.cumsum(is_type) - 1
        self._type_ids[variant_ids] = self._type_ids[normal_ids]
        self._n_types += int(is_type.sum())
        self._counts = _ensure_capacity(self._counts, self._n_types)


def _ensure_capacity(array: NDArray[Any], size: int) -> NDArray[Any]:
    if size <= len(array):
        return array
    larger = np.zeros(2 * size, array.dtype)
    larger[: len(array)] = array
    return larger


@kernel(inline="always")
def _first_slot(key: np.uint64, mask: np.uint64) -> np.uint64:
    """Return the slot at which linear probing for a key starts (Fibonacci hashing)."""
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
    n_forms: int,
) -> tuple[int, int]:
    """Write the form id of each token from index `first` onwards to `ids`, adding unseen forms.

    Stops early if the table becomes half full. Returns the index of the next token to process, and
    the new number of forms.
    """
    mask = np.uint64(len(table) - 1)
    for token in range(first, len(keys)):
        key, start, length = keys[token], np.int64(starts[token]), np.int64(lengths[token])
        prefetch(table, 2 * _first_slot(keys[min(token + _PREFETCH_DISTANCE, len(keys) - 1)], mask))
        if key == LINE_END_KEY:
            ids[token] = LINE_END
            continue
        slot = _first_slot(key, mask)
        while table[slot, 0] != 0:
            if table[slot, 0] == key:
                if length <= MAX_EXACT_KEY_BYTES:
                    break
                form_id = np.int64(table[slot, 1])
                offset = offsets[form_id]
                if offsets[form_id + 1] - offset == length + 1:
                    differences = 0
                    for i in range(length):
                        differences += pool[np.uint64(offset + i)] != text[np.uint64(start + i)]
                    if not differences:
                        break
            slot = (slot + np.uint64(1)) & mask
        if table[slot, 0] == 0:
            if 2 * n_forms >= len(table):
                return token, n_forms
            offset = offsets[n_forms]
            for i in range(length):
                pool[offset + i] = text[start + i]
            pool[offset + length] = _NEWLINE
            offsets[n_forms + 1] = offset + length + 1
            table[slot, 0] = key
            table[slot, 1] = n_forms
            n_forms += 1
        ids[token] = table[slot, 1]
    return len(keys), n_forms


@kernel()
def _rehash(table: NDArray[np.uint64], larger: NDArray[np.uint64]) -> None:
    mask = np.uint64(len(larger) - 1)
    for old_slot in range(len(table)):
        if table[old_slot, 0] != 0:
            slot = _first_slot(table[old_slot, 0], mask)
            while larger[slot, 0] != 0:
                slot = (slot + np.uint64(1)) & mask
            larger[slot, 0] = table[old_slot, 0]
            larger[slot, 1] = table[old_slot, 1]


@kernel(allocates=False)
def _forms_to_types(
    ids: NDArray[np.int32],
    type_ids: NDArray[np.int32],
    counts: NDArray[np.int64],
    line_is_open: bool,
) -> int:
    """Convert form ids to type ids in place, update `counts`, and drop empty lines.

    Returns the new length of `ids`. `line_is_open` says whether the previous block ended mid-line.
    """
    length = 0
    for i, form_id in enumerate(ids):
        prefetch(type_ids, ids[min(i + 2 * _PREFETCH_DISTANCE, len(ids) - 1)])
        prefetch(counts, type_ids[max(ids[min(i + _PREFETCH_DISTANCE, len(ids) - 1)], 0)])
        if form_id != LINE_END:
            ids[length] = type_ids[form_id]
            counts[type_ids[form_id]] += 1
            length += 1
        elif line_is_open:
            ids[length] = LINE_END
            length += 1
        line_is_open = form_id != LINE_END
    return length
