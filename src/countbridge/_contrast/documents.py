"""The corpus's documents, and their partition into blocks of consecutive documents.

A document is often one line of a file, or one row of a table. Consecutive documents may come from
the same longer text. In that case they are not independent, so the analysis treats each block of
documents as one observation.

A document's *label* is its value of the predictor. Documents with the same label form a *group*,
except that numeric labels are binned: a label may be a year, and a group a period of several years.
If the analysis has strata, each stratum has its own labels and groups.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, warn
from countbridge._io.folders import ScratchArray
from countbridge._io.paths import anonymize_paths
from countbridge._native.threads import batch_slices
from countbridge._text.corpus import Corpus, TextBlock, open_corpus
from countbridge._text.covariates import Covariates
from countbridge._text.scanner import LINE_END_KEY
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import get_scanner, tokenize_open_corpus
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.wrapping import WORD_BREAK

_PASSAGE_WORDS = 12  # on each side of the occurrence

# With more blocks, each would be shorter, so adjacent blocks would be too strongly correlated. With
# fewer, the permutation test would lose power.
_BLOCKS_PER_GROUP = 12

# The next constants configure a sign test, which detects whether longer texts were split into
# documents. It counts a win whenever a document's words overlap more with the next document than
# with a random document of the same label. A run is a sequence of consecutive documents with the
# same label.
_MIN_MEAN_RUN_LENGTH = 4  # the test is skipped if the runs are shorter
_MAX_PAIRS = 1000  # pairs of adjacent documents to sample
# Short documents are joined to about this many tokens, and long documents are truncated to it.
_CHUNK_TOKENS = 200
# The test is positive if the wins exceed both of these thresholds.
_MIN_WIN_FRACTION = 0.62  # of the comparisons that are not ties
_MIN_Z_SCORE = 4  # standard errors above chance

_Indices = NDArray[np.intp]
_Positions = NDArray[np.int64]  # token offsets


@dataclass(frozen=True, eq=False)
class Documents:
    """The tokens, raw text and covariates of the documents that have no missing covariate."""

    name: str
    tokens: Tokens
    covariates: Covariates
    text: NDArray[np.uint8]  # in UTF-8
    offsets: NDArray[np.intp]  # each document's start in `text`, followed by the end of `text`
    spec: TextSpec

    @cached_property
    def file_names(self) -> list[str]:
        """The file names, shortened so that shared outputs reveal no private paths."""
        return anonymize_paths(self.tokens.files)

    @property
    def title(self) -> str:
        """The corpus's name for shared outputs, without private paths."""
        first, *others = self.file_names
        return f"{first} and {len(others):,} more" if others else first

    def passage(self, start: int, end: int) -> str:
        """Return the original text around tokens `start` to `end`, joined into one line."""
        document = int(self.tokens.documents_at(start))
        text = self.text[self.offsets[document] : self.offsets[document + 1]].tobytes()
        spans = get_scanner(self.spec)(text)
        word_positions = np.flatnonzero(spans.keys != LINE_END_KEY)
        preceding_ids = self.tokens.ids[self.tokens.documents["start"][document] : start]
        word_index = int(np.count_nonzero(preceding_ids != LINE_END))
        window = word_positions[
            max(0, word_index - _PASSAGE_WORDS) : word_index + end - start + _PASSAGE_WORDS
        ]
        first, last = spans.starts[window[0]], spans.starts[window[-1]] + spans.lengths[window[-1]]
        return " ".join(text[first:last].decode().replace(WORD_BREAK, "-").split())


def read_documents(
    corpus: Corpus, spec: TextSpec, covariates: Covariates, threads: int
) -> Documents:
    """Tokenise a corpus and fill `covariates`. Warn about rows dropped for a missing covariate."""
    opened = open_corpus(corpus, spec, covariates)

    def save_and_yield_text(saved_text: ScratchArray) -> Iterator[TextBlock]:
        """Yield the corpus's text unchanged, and save a copy from which to quote passages."""
        for text_block in opened.blocks:
            saved_text.append(np.frombuffer(text_block.text, np.uint8))
            yield text_block
        if covariates.n_dropped and not any(covariates.columns.values()):
            raise CountbridgeError(
                f"{opened.name}: every row has a missing covariate; the first missing value is "
                f"{covariates.first_missing_location}"
            )

    with ScratchArray(np.uint8, None) as scratch:
        tokens = tokenize_open_corpus(
            replace(opened, blocks=save_and_yield_text(scratch)), spec, threads, None
        )
        text = scratch.to_memmap()
    if n_dropped := covariates.n_dropped:
        warn(
            f"dropped {n_dropped:,} of {n_dropped + len(tokens.documents):,} rows with a missing "
            f"covariate; the first missing value is {covariates.first_missing_location}"
        )
    separators = (
        batch.start + np.flatnonzero(text[batch] == 0) for batch in batch_slices(len(text), 1 << 24)
    )
    offsets = np.concatenate([*separators, [len(text)]])
    return Documents(opened.name, tokens, covariates, text, offsets, spec)


def assign_blocks(tokens: Tokens, labels: _Indices, groups: _Indices) -> _Indices:
    """Return each document's block index.

    A block is a run of consecutive documents with the same label. Long runs are split by token
    count, so that each group has about `_BLOCKS_PER_GROUP` blocks.
    """
    starts, ends = _document_bounds(tokens)
    sizes, runs = ends - starts + 1.0, _run_ids(labels)
    first_in_run = np.flatnonzero(np.diff(runs, prepend=-1))
    run_sizes = np.bincount(runs, sizes)
    n_blocks = np.maximum(
        np.rint(_BLOCKS_PER_GROUP * run_sizes / np.bincount(groups, sizes)[groups[first_in_run]]), 1
    )
    size_before = np.cumsum(sizes) - sizes
    # Locate each document's midpoint in its run, on a scale from 0 to 1.
    midpoints = (size_before + sizes / 2 - size_before[first_in_run][runs]) / run_sizes[runs]
    return _run_ids(runs * (_BLOCKS_PER_GROUP + 1) + (midpoints * n_blocks[runs]).astype(np.intp))


def adjacent_documents_are_similar(
    tokens: Tokens, labels: _Indices, is_original: NDArray[np.bool_]
) -> bool:
    """Test whether documents overlap more with the next document than with a random one.

    Only documents with the same label are compared. Greater overlap with the next one indicates
    that longer texts were split. It matters only if consecutive documents tend to have the same
    label. Short documents share too few words to show the overlap, so chunks of several documents
    are tested too. `is_original` is False for duplicate documents, which are ignored.
    """
    starts, ends = (bounds[is_original] for bounds in _document_bounds(tokens))
    labels = labels[is_original]
    is_new_run = np.diff(labels, prepend=-1) != 0
    if _MIN_MEAN_RUN_LENGTH * np.count_nonzero(is_new_run) > len(labels):
        return False
    is_new_chunk = is_new_run | (np.diff(starts // _CHUNK_TOKENS, prepend=-1) != 0)
    chunk_ends = np.maximum.reduceat(ends, np.flatnonzero(is_new_chunk))
    chunks = starts[is_new_chunk], chunk_ends, labels[is_new_chunk]
    return _next_overlaps_more(tokens, starts, ends, labels) or _next_overlaps_more(tokens, *chunks)


def _next_overlaps_more(
    tokens: Tokens, starts: _Positions, ends: _Positions, labels: _Indices
) -> bool:
    """Test whether a span of tokens overlaps more with the next span than with a random span.

    This is a sign test of word overlap, in which rarer words weigh more. A span is a document or a
    chunk, and is compared only with spans that have the same label.
    """
    rng = np.random.default_rng(0)
    squared_idf = np.log(tokens.counts.sum() / np.maximum(tokens.counts, 1)) ** 2

    def overlap(*pair: Any) -> float:
        a, b = (tokens.ids[starts[i] : ends[i]][:_CHUNK_TOKENS] for i in pair)
        shared = np.intersect1d(a, b)
        return float(squared_idf[shared[shared != LINE_END]].sum() / np.sqrt(len(b) + 1))

    by_label = np.argsort(labels, kind="stable")
    label_starts, signs = np.searchsorted(labels[by_label], np.arange(labels.max() + 2)), []
    for i in rng.permutation(np.flatnonzero(np.diff(labels) == 0))[:_MAX_PAIRS]:
        random_span = by_label[rng.integers(label_starts[labels[i]], label_starts[labels[i] + 1])]
        if random_span != i:
            signs.append(np.sign(overlap(i, i + 1) - overlap(i, random_span)))
    n_wins, n_untied = signs.count(1), np.count_nonzero(signs)
    return bool(
        n_wins > max(_MIN_WIN_FRACTION * n_untied, (n_untied + _MIN_Z_SCORE * n_untied**0.5) / 2)
    )


def _document_bounds(tokens: Tokens) -> tuple[_Positions, _Positions]:
    """Return the token offsets at which each document starts and ends."""
    starts = tokens.documents["start"]
    return starts, np.append(starts[1:], len(tokens.ids))


def _run_ids(values: _Indices) -> _Indices:
    """Return the index of each value's run, where a run is a sequence of equal values."""
    return np.cumsum(np.diff(values, prepend=values[0]) != 0)
