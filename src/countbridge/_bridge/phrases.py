"""Finds what a user lists in a text: words, phrases (`new york`) and variants (`colour|color`)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.features import adjacent_counts, source_rows
from countbridge._bridge.model import Features, FittedMap
from countbridge._counting.cooccurrence import CHUNK_IN_MEMORY, count_chunks
from countbridge._errors import warn
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.vocabulary import Vocabulary
from countbridge._text.word_lists import stands_for, variants_of

_CHUNK_TOKENS = 1 << 23

_Ids = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class EntryRows:
    """Each entry's source row, its occurrences, and the word whose spelling counts, or ""."""

    rows: sparse.csr_array
    occurrences: _Ids
    spellings: list[str]


def find_entries(
    fitted: FittedMap,
    tokens: Tokens,
    counts: Counter[str],
    forms: Sequence[str],
    threads: int,
) -> EntryRows:
    """A form that is itself a token of the text is taken as that, whatever it holds."""
    features = fitted.features
    rows = _rows_in_text(features, tokens, forms, threads)
    found = EntryRows(rows, np.array([counts[form] for form in forms], np.int64), list(forms))
    pooled = {
        at: variants
        for at, form in enumerate(forms)
        if form not in counts
        and (variants := variants_of(form, fitted.matching.folded, fitted.social, counts))
        != [(form,)]
    }
    if not pooled:
        return found
    # Each entry becomes a token of its own, in a text of nothing but its windows.
    names = [f"\n{at}" for at in pooled]  # no token holds a line end
    finder, lines = _Finder(tokens, [each for some in pooled.values() for each in some]), []
    types, unknown = [*tokens.types, "\n", *names], len(tokens.types)
    for number, (at, variants) in enumerate(pooled.items(), unknown + 1):
        windows = finder.windows(variants, number, unknown, features.context.window)
        lines.append(windows.ravel())
        if matches := stands_for(forms[at], variants, counts):
            warn(f"{forms[at]!r:.60} stands for {matches}")
        words = [variant[0] for variant in variants if len(variant) == 1]
        found.occurrences[at] = len(windows)
        found.spellings[at] = max(words, key=counts.__getitem__, default="")
    ids = np.concatenate(lines)
    snippets = replace(
        tokens, types=types, ids=ids, counts=np.bincount(ids[ids >= 0], minlength=len(types))
    )
    order = np.arange(len(forms))
    order[list(pooled)] = len(forms) + np.arange(len(pooled))
    extra = _rows_in_text(features, snippets, names, threads)
    return replace(found, rows=sparse.vstack([rows, extra], format="csr")[order])


class _Finder:
    """Notes in one pass where each variant's rarest word stands, and looks around those places."""

    def __init__(self, tokens: Tokens, variants: Sequence[tuple[str, ...]]) -> None:
        numbers = {form: number for number, form in enumerate(tokens.types)}
        # Several types may have one form. LINE_END is -1, so it looks up the last entry.
        self._same = np.array([*map(numbers.get, tokens.types), LINE_END], np.int32)
        self._ids, self._counts = tokens.ids, tokens.counts
        self._patterns = {
            variant: np.array([numbers[word] for word in variant])
            for variant in variants
            if all(word in numbers for word in variant)
        }
        rarest = [pattern[self._rarest(pattern)] for pattern in self._patterns.values()]
        wanted = np.isin(self._same, rarest)
        self._positions = np.concatenate(
            [
                start + np.flatnonzero(wanted[self._ids[start : start + _CHUNK_TOKENS]])
                for start in range(0, len(self._ids), _CHUNK_TOKENS)
            ]
        )
        self._words = self._at(self._positions)

    def windows(
        self, variants: Sequence[tuple[str, ...]], entry: int, unknown: int, reach: int
    ) -> NDArray[np.int32]:
        """A line for each occurrence, with `entry` in its place, between the words around it."""
        patterns = [self._patterns[each] for each in variants if each in self._patterns]
        starts, ends = np.hstack([np.zeros((2, 0), np.int64), *map(self._spans, patterns)])
        # Of `new york|york`, the shorter inside the longer is no second occurrence.
        order = np.lexsort((-ends, starts))
        order = order[np.diff(np.maximum.accumulate(ends[order]), prepend=-1) > 0]
        before = self._at(starts[order, None] + np.arange(-reach, 0))
        after = self._at(ends[order, None] + np.arange(reach))
        around = np.hstack([before, after])
        # A word is never its own context, in any of its variants.
        around[np.isin(around, [each[0] for each in patterns if len(each) == 1])] = unknown
        return np.insert(around, [reach, 2 * reach], [entry, LINE_END], axis=1)

    def _spans(self, pattern: _Ids) -> _Ids:
        rarest = self._rarest(pattern)
        starts = self._positions[self._words == pattern[rarest]] - rarest
        for offset, word in enumerate(pattern):
            starts = starts[self._at(starts + offset) == word]
        return np.array([starts, starts + len(pattern)])

    def _rarest(self, pattern: _Ids) -> int:
        return int(np.argmin(self._counts[pattern]))

    def _at(self, positions: _Ids) -> NDArray[np.int32]:
        # The text's last entry is a line end, and stands in for whatever lies beyond either end.
        return self._same[self._ids[np.clip(positions, -1, len(self._ids) - 1)]]


def _rows_in_text(
    features: Features, tokens: Tokens, forms: Sequence[str], threads: int
) -> sparse.csr_array:
    """The source row of each form. Only these rows of the text's counts are kept."""
    contexts = features.vocab
    extra = [form for form in dict.fromkeys(forms) if form not in contexts.index]
    vocab = Vocabulary(contexts.words + extra, np.pad(contexts.counts, (0, len(extra))))
    ids = np.array([vocab.index[form] for form in forms], np.int64)
    wanted = np.unique(ids)
    counts = sparse.csr_array((len(wanted), len(contexts)), dtype=np.int64)
    for chunk in count_chunks(tokens, vocab, features.context, threads, CHUNK_IN_MEMORY):
        parts, start = [], 0
        for block in chunk:
            first, last = wanted.searchsorted([start, start + len(block.lengths)])
            parts.append(block.as_csr(len(vocab))[wanted[first:last] - start][:, : len(contexts)])
            start += len(block.lengths)
        counts = counts + sparse.vstack(parts, format="csr")
    counts = counts[wanted.searchsorted(ids)]
    adjacent = [side[ids] for side in adjacent_counts(tokens, vocab, features, threads)]
    return source_rows(counts, adjacent, ids, features)
