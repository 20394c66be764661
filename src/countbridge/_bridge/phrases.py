"""Find the entries of a word list in a text, and build the map's input for each.

An *entry* is a word, a phrase (`new york`), or a set of variants that share one vector
(`grey|gray`). The map's input is the entry's *source row* of weighted co-occurrence counts.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.features import build_source_rows, count_adjacent
from countbridge._bridge.model import Features, FittedMap
from countbridge._counting.cooccurrence import IN_MEMORY_CHUNK_SIZE, count_chunks
from countbridge._errors import warn
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.vocabulary import Vocabulary
from countbridge._text.word_lists import describe_expansion, expand_variants

_CHUNK_TOKENS = 1 << 23

_Ids = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class EntryRows:
    """The source row and the number of occurrences of each entry.

    `subword_forms` holds the word to pass to the subword model, or "" if the entry has no
    single-word variant.
    """

    rows: sparse.csr_array
    occurrences: _Ids
    subword_forms: list[str]


def build_entry_rows(
    fitted: FittedMap,
    tokens: Tokens,
    counts: Counter[str],
    forms: Sequence[str],
    threads: int,
) -> EntryRows:
    """Find each entry in the text and build its source row, pooling all of its variants.

    An entry that is itself a token of the text is matched literally, even if it contains a space,
    `|` or `*`.
    """
    features = fitted.features
    rows = _count_source_rows(features, tokens, forms, threads)
    entries = EntryRows(rows, np.array([counts[form] for form in forms], np.int64), list(forms))
    variants_by_entry = {
        i: variants
        for i, form in enumerate(forms)
        if form not in counts
        and (variants := expand_variants(form, fitted.matching.folded, fitted.social, counts))
        != [(form,)]
    }
    if not variants_by_entry:
        return entries
    # Represent each phrase or set of variants by a placeholder token. Build a small corpus with one
    # context window per match, and count the placeholders' contexts there.
    placeholders = [f"\n{i}" for i in variants_by_entry]  # no real token contains a newline
    finder = _PhraseFinder(tokens, [v for group in variants_by_entry.values() for v in group])
    lines = []
    types, unknown_id = [*tokens.types, "\n", *placeholders], len(tokens.types)
    for entry_id, (i, variants) in enumerate(variants_by_entry.items(), unknown_id + 1):
        windows = finder.windows(variants, entry_id, unknown_id, features.context.window)
        lines.append(windows.ravel())
        if matches := describe_expansion(forms[i], variants, counts):
            warn(f"{forms[i]!r:.60} matches {matches}")
        words = [variant[0] for variant in variants if len(variant) == 1]
        entries.occurrences[i] = len(windows)
        entries.subword_forms[i] = max(words, key=counts.__getitem__, default="")
    ids = np.concatenate(lines)
    snippets = replace(
        tokens, types=types, ids=ids, counts=np.bincount(ids[ids >= 0], minlength=len(types))
    )
    order = np.arange(len(forms))
    order[list(variants_by_entry)] = len(forms) + np.arange(len(variants_by_entry))
    pooled_rows = _count_source_rows(features, snippets, placeholders, threads)
    return replace(entries, rows=sparse.vstack([rows, pooled_rows], format="csr")[order])


class _PhraseFinder:
    """Finds phrases in a text. A single pass indexes the positions of each phrase's rarest word."""

    def __init__(self, tokens: Tokens, variants: Sequence[tuple[str, ...]]) -> None:
        type_ids = {form: type_id for type_id, form in enumerate(tokens.types)}
        # Types with the same normalised form get the same id. LINE_END is -1, so placing it last
        # maps it to itself.
        self._canonical_ids = np.array([*map(type_ids.get, tokens.types), LINE_END], np.int32)
        self._ids, self._counts = tokens.ids, tokens.counts
        self._patterns = {
            variant: np.array([type_ids[word] for word in variant])
            for variant in variants
            if all(word in type_ids for word in variant)
        }
        rarest = [pattern[self._rarest_offset(pattern)] for pattern in self._patterns.values()]
        is_wanted = np.isin(self._canonical_ids, rarest)
        self._positions = np.concatenate(
            [
                start + np.flatnonzero(is_wanted[self._ids[start : start + _CHUNK_TOKENS]])
                for start in range(0, len(self._ids), _CHUNK_TOKENS)
            ]
        )
        self._ids_at_positions = self._tokens_at(self._positions)

    def windows(
        self, variants: Sequence[tuple[str, ...]], entry_id: int, unknown_id: int, window: int
    ) -> NDArray[np.int32]:
        """Return one line of ids per match: left context, `entry_id`, right context, line end."""
        patterns = [self._patterns[variant] for variant in variants if variant in self._patterns]
        starts, ends = np.hstack([np.zeros((2, 0), np.int64), *map(self._match_spans, patterns)])
        # Drop matches that are nested in a longer one, such as `york` for `new york|york`.
        order = np.lexsort((-ends, starts))
        order = order[np.diff(np.maximum.accumulate(ends[order]), prepend=-1) > 0]
        before = self._tokens_at(starts[order, None] + np.arange(-window, 0))
        after = self._tokens_at(ends[order, None] + np.arange(window))
        contexts = np.hstack([before, after])
        # A word is never its own context, and neither are its variants.
        single_words = [pattern[0] for pattern in patterns if len(pattern) == 1]
        contexts[np.isin(contexts, single_words)] = unknown_id
        return np.insert(contexts, [window, 2 * window], [entry_id, LINE_END], axis=1)

    def _match_spans(self, pattern: _Ids) -> _Ids:
        """Return the start and end positions of the matches, as an array of shape (2, n)."""
        rarest = self._rarest_offset(pattern)
        starts = self._positions[self._ids_at_positions == pattern[rarest]] - rarest
        for offset, word in enumerate(pattern):
            starts = starts[self._tokens_at(starts + offset) == word]
        return np.array([starts, starts + len(pattern)])

    def _rarest_offset(self, pattern: _Ids) -> int:
        return int(np.argmin(self._counts[pattern]))

    def _tokens_at(self, positions: _Ids) -> NDArray[np.int32]:
        # The last token is a line end, so clipping maps every out-of-range position to a line end.
        return self._canonical_ids[self._ids[np.clip(positions, -1, len(self._ids) - 1)]]


def _count_source_rows(
    features: Features, tokens: Tokens, forms: Sequence[str], threads: int
) -> sparse.csr_array:
    """Count co-occurrences in chunks, keep only the rows of `forms`, and return them weighted."""
    contexts = features.vocab
    extra_forms = [form for form in dict.fromkeys(forms) if form not in contexts.index]
    vocab = Vocabulary(contexts.words + extra_forms, np.pad(contexts.counts, (0, len(extra_forms))))
    ids = np.array([vocab.index[form] for form in forms], np.int64)
    unique_ids = np.unique(ids)
    counts = sparse.csr_array((len(unique_ids), len(contexts)), dtype=np.int64)
    for chunk in count_chunks(tokens, vocab, features.context, threads, IN_MEMORY_CHUNK_SIZE):
        parts, start = [], 0
        for block in chunk:
            first, last = unique_ids.searchsorted([start, start + len(block.lengths)])
            parts.append(
                block.as_csr(len(vocab))[unique_ids[first:last] - start][:, : len(contexts)]
            )
            start += len(block.lengths)
        counts = counts + sparse.vstack(parts, format="csr")
    counts = counts[unique_ids.searchsorted(ids)]
    adjacent = [side[ids] for side in count_adjacent(tokens, vocab, features, threads)]
    return build_source_rows(counts, adjacent, ids, features)
