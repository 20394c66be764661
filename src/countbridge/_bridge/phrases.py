"""Find the entries of a word list in a text, and count the contexts of each.

An *entry* is a word, a phrase (`new york`), or a set of variants that share one vector
(`grey|gray`). An entry's *source row* holds its weighted co-occurrence counts, from which the
fitted linear map predicts the entry's vector.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.features import build_source_rows, count_adjacent
from countbridge._bridge.model import FeatureSpec, FittedMap
from countbridge._counting.cooccurrence import IN_MEMORY_CHUNK_SIZE, count_chunks
from countbridge._errors import warn
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.vocabulary import Vocabulary
from countbridge._text.word_lists import describe_expansion, expand_variants

_CHUNK_TOKENS = 1 << 23

_Ids = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class EntryContexts:
    """The source row and the number of occurrences of each entry.

    `subword_forms` gives the spelling to use for each entry's character n-grams. This is the
    entry's most frequent single-word variant, or "" if it has none.
    """

    rows: sparse.csr_array
    occurrences: _Ids
    subword_forms: list[str]


def build_entry_contexts(
    fitted: FittedMap,
    tokens: Tokens,
    counts: Counter[str],
    entries: Sequence[str],
    threads: int,
) -> EntryContexts:
    """Find each entry in the text and build its source row, pooling all of its variants.

    An entry that is itself a token of the text is matched literally, even if it contains a space,
    `|` or `*`.
    """
    feature_spec = fitted.feature_spec
    rows = _count_source_rows(feature_spec, tokens, entries, threads)
    occurrences = np.array([counts[entry] for entry in entries], np.int64)
    subword_forms = list(entries)
    variants_by_entry = {}
    for i, entry in enumerate(entries):
        if entry not in counts:
            variants = expand_variants(
                entry, fitted.matching.ignore_case, fitted.social_media_tokens, counts
            )
            if variants != [(entry,)]:  # skip plain words, which expand only to themselves
                variants_by_entry[i] = variants
    if not variants_by_entry:
        return EntryContexts(rows, occurrences, subword_forms)
    # Represent each phrase or set of variants by a placeholder token. Build a small corpus with one
    # context window per match, and count the placeholders' contexts there.
    placeholders = [f"\n{i}" for i in variants_by_entry]  # no real token contains a newline
    finder = _PhraseFinder(tokens, [v for group in variants_by_entry.values() for v in group])
    lines = []
    # Also add a mask token, "\n", to replace the words that must not count as contexts.
    types, mask_id = [*tokens.types, "\n", *placeholders], len(tokens.types)
    for placeholder_id, (i, variants) in enumerate(variants_by_entry.items(), mask_id + 1):
        windows = finder.windows(variants, placeholder_id, mask_id, feature_spec.context.window)
        lines.append(windows.ravel())
        if expansion := describe_expansion(entries[i], variants, counts):
            warn(f"{entries[i]!r:.60} matches {expansion}")
        words = [variant[0] for variant in variants if len(variant) == 1]
        occurrences[i] = len(windows)
        subword_forms[i] = max(words, key=counts.__getitem__, default="")
    ids = np.concatenate(lines)
    window_corpus = replace(
        tokens, types=types, ids=ids, counts=np.bincount(ids[ids >= 0], minlength=len(types))
    )
    pooled_rows = _count_source_rows(feature_spec, window_corpus, placeholders, threads)
    all_rows = sparse.vstack([rows, pooled_rows], format="csr")
    row_of_entry = np.arange(len(entries))
    row_of_entry[list(variants_by_entry)] = len(entries) + np.arange(len(variants_by_entry))
    return EntryContexts(all_rows[row_of_entry], occurrences, subword_forms)


class _PhraseFinder:
    """Finds phrases in a text, using an index of where each phrase's rarest word occurs."""

    def __init__(self, tokens: Tokens, variants: Sequence[tuple[str, ...]]) -> None:
        type_ids = {word: type_id for type_id, word in enumerate(tokens.types)}
        # Types that have the same spelling after normalisation share one id.
        # LINE_END is -1, so appending it makes `_canonical_ids[LINE_END]` equal LINE_END.
        self._canonical_ids = np.array([*map(type_ids.get, tokens.types), LINE_END], np.int32)
        self._ids, self._counts = tokens.ids, tokens.counts
        self._patterns = {
            variant: np.array([type_ids[word] for word in variant])
            for variant in variants
            if all(word in type_ids for word in variant)
        }
        rarest_ids = [pattern[self._rarest_offset(pattern)] for pattern in self._patterns.values()]
        is_wanted = np.isin(self._canonical_ids, rarest_ids)
        self._positions = np.concatenate(
            [
                start + np.flatnonzero(is_wanted[self._ids[start : start + _CHUNK_TOKENS]])
                for start in range(0, len(self._ids), _CHUNK_TOKENS)
            ]
        )
        self._ids_at_positions = self._tokens_at(self._positions)

    def windows(
        self, variants: Sequence[tuple[str, ...]], placeholder_id: int, mask_id: int, window: int
    ) -> NDArray[np.int32]:
        """Return one line of ids per match: left context, placeholder, right context, line end."""
        patterns = [self._patterns[variant] for variant in variants if variant in self._patterns]
        starts, ends = np.hstack([np.zeros((2, 0), np.int64), *map(self._match_spans, patterns)])
        # Drop matches that are nested in a longer one, such as `york` for `new york|york`.
        order = np.lexsort((-ends, starts))
        order = order[np.diff(np.maximum.accumulate(ends[order]), prepend=-1) > 0]
        before = self._tokens_at(starts[order, None] + np.arange(-window, 0))
        after = self._tokens_at(ends[order, None] + np.arange(window))
        contexts = np.hstack([before, after])
        # An entry's own variants never count as its contexts.
        single_words = [pattern[0] for pattern in patterns if len(pattern) == 1]
        contexts[np.isin(contexts, single_words)] = mask_id
        return np.insert(contexts, [window, 2 * window], [placeholder_id, LINE_END], axis=1)

    def _match_spans(self, pattern: _Ids) -> _Ids:
        """Return the start and end positions of the matches, as an array of shape (2, n)."""
        rarest_offset = self._rarest_offset(pattern)
        starts = self._positions[self._ids_at_positions == pattern[rarest_offset]] - rarest_offset
        for offset, word in enumerate(pattern):
            starts = starts[self._tokens_at(starts + offset) == word]
        return np.array([starts, starts + len(pattern)])

    def _rarest_offset(self, pattern: _Ids) -> int:
        return int(np.argmin(self._counts[pattern]))

    def _tokens_at(self, positions: _Ids) -> NDArray[np.int32]:
        # The last token is a line end, so clipping maps every out-of-range position to a line end.
        return self._canonical_ids[self._ids[np.clip(positions, -1, len(self._ids) - 1)]]


def _count_source_rows(
    feature_spec: FeatureSpec, tokens: Tokens, words: Sequence[str], threads: int
) -> sparse.csr_array:
    """Count co-occurrences in chunks, keep only the rows of `words`, and return them weighted."""
    context_vocab = feature_spec.vocab
    extra_words = [word for word in dict.fromkeys(words) if word not in context_vocab.index]
    vocab = Vocabulary(
        context_vocab.words + extra_words, np.pad(context_vocab.counts, (0, len(extra_words)))
    )
    ids = np.array([vocab.index[word] for word in words], np.int64)
    unique_ids = np.unique(ids)
    counts = sparse.csr_array((len(unique_ids), len(context_vocab)), dtype=np.int64)
    for chunk in count_chunks(tokens, vocab, feature_spec.context, threads, IN_MEMORY_CHUNK_SIZE):
        kept_rows, start = [], 0
        for block in chunk:
            low, high = unique_ids.searchsorted([start, start + len(block.lengths)])
            kept_rows.append(
                block.as_csr(len(vocab))[unique_ids[low:high] - start][:, : len(context_vocab)]
            )
            start += len(block.lengths)
        counts = counts + sparse.vstack(kept_rows, format="csr")
    counts = counts[unique_ids.searchsorted(ids)]
    adjacent_counts = [side[ids] for side in count_adjacent(tokens, vocab, feature_spec, threads)]
    return build_source_rows(counts, adjacent_counts, ids, feature_spec)
