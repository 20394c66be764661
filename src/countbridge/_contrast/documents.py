"""The corpus's documents, and their partition into blocks of consecutive lines.

A document is often one line of a file, or one row of a table. Consecutive ones may come from the
same longer text, so they are not independent observations. Whole blocks are then the units of
analysis.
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
from countbridge._text.scanner import LINE_KEY
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import get_scanner, tokenize_open_corpus
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.wrapping import WORD_BREAK

_PASSAGE_WORDS = 12  # on each side of the occurrence

# With more blocks, adjacent ones are too strongly correlated. With fewer, the permutation test
# loses power.
_BLOCKS_PER_GROUP = 12

# A sign test detects whether longer texts were split into rows. It counts a win whenever a row's
# words overlap more with the next row than with a random row.

# The sign test is skipped if runs of rows with the same label are shorter than this on average.
_MIN_MEAN_RUN_LENGTH = 4
_MAX_PAIRS = 1000  # pairs of adjacent rows to sample
_CHUNK_TOKENS = 200  # rows are joined into chunks of about this size; longer spans are truncated
# The wins must exceed this fraction of the untied comparisons, and must exceed chance by this many
# standard errors.
_MIN_WIN_FRACTION, _MIN_Z_SCORE = 0.62, 4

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
        words = np.flatnonzero(spans.keys != LINE_KEY)
        before = self.tokens.ids[self.tokens.documents["start"][document] : start]
        word_index = int(np.count_nonzero(before != LINE_END))
        window = words[
            max(0, word_index - _PASSAGE_WORDS) : word_index + end - start + _PASSAGE_WORDS
        ]
        first, last = spans.starts[window[0]], spans.starts[window[-1]] + spans.lengths[window[-1]]
        return " ".join(text[first:last].decode().replace(WORD_BREAK, "-").split())


def read_documents(
    corpus: Corpus, spec: TextSpec, covariates: Covariates, threads: int
) -> Documents:
    """Tokenise a corpus and fill `covariates`. Warn about rows dropped for a missing covariate."""
    opened = open_corpus(corpus, spec, covariates)

    def record_text(text: ScratchArray) -> Iterator[TextBlock]:
        """Pass the text blocks through, saving their bytes so that passages can be quoted."""
        for block in opened.blocks:
            text.append(np.frombuffer(block.text, np.uint8))
            yield block
        if covariates.n_dropped and not any(covariates.columns.values()):
            raise CountbridgeError(
                f"{opened.name}: every row has a missing covariate; the first is "
                f"{covariates.first_missing_location}"
            )

    with ScratchArray(np.uint8, None) as scratch:
        tokens = tokenize_open_corpus(
            replace(opened, blocks=record_text(scratch)), spec, threads, None
        )
        text = scratch.to_memmap()
    if count := covariates.n_dropped:
        warn(
            f"dropped {count:,} of {count + len(tokens.documents):,} rows with a missing "
            f"covariate; the first is {covariates.first_missing_location}"
        )
    separators = (
        batch.start + np.flatnonzero(text[batch] == 0) for batch in batch_slices(len(text), 1 << 24)
    )
    offsets = np.concatenate([*separators, [len(text)]])
    return Documents(opened.name, tokens, covariates, text, offsets, spec)


def assign_blocks(tokens: Tokens, labels: _Indices, groups: _Indices) -> _Indices:
    """Return each document's block index.

    A block is a run of consecutive documents with the same label. Long runs are split by token
    count, so that each group has about `_BLOCKS_PER_GROUP` blocks. `labels` and `groups` differ
    only for a numeric predictor, where a label is a value such as a year, and a group is a period.
    """
    starts, ends = _document_bounds(tokens)
    sizes, runs = ends - starts + 1.0, _run_ids(labels)
    run_starts = np.flatnonzero(np.diff(runs, prepend=-1))
    run_sizes = np.bincount(runs, sizes)
    n_blocks = np.maximum(
        np.rint(_BLOCKS_PER_GROUP * run_sizes / np.bincount(groups, sizes)[groups[run_starts]]), 1
    )
    offsets = np.cumsum(sizes) - sizes
    midpoints = (offsets + sizes / 2 - offsets[run_starts][runs]) / run_sizes[runs]
    return _run_ids(runs * (_BLOCKS_PER_GROUP + 1) + (midpoints * n_blocks[runs]).astype(np.intp))


def adjacent_rows_are_similar(
    tokens: Tokens, labels: _Indices, is_original: NDArray[np.bool_]
) -> bool:
    """Test whether rows overlap more with the next row than with a random row of the same label.

    Such overlap indicates that longer texts were split into rows. It matters only if consecutive
    rows tend to have the same label. Short rows share too few words to show the overlap, so chunks
    of several rows are tested too.
    """
    starts, ends = (offsets[is_original] for offsets in _document_bounds(tokens))
    labels = labels[is_original]
    starts_run = np.diff(labels, prepend=-1) != 0
    if _MIN_MEAN_RUN_LENGTH * np.count_nonzero(starts_run) > len(labels):
        return False
    first_rows = np.flatnonzero(starts_run | (np.diff(starts // _CHUNK_TOKENS, prepend=-1) != 0))
    chunks = starts[first_rows], np.maximum.reduceat(ends, first_rows), labels[first_rows]
    return _next_overlaps_more(tokens, starts, ends, labels) or _next_overlaps_more(tokens, *chunks)


def _next_overlaps_more(
    tokens: Tokens, starts: _Positions, ends: _Positions, labels: _Indices
) -> bool:
    """Test whether a span of tokens overlaps more with the next span than with a random span.

    This is a sign test of IDF-weighted word overlap. All three spans have the same label.
    """
    rng = np.random.default_rng(0)
    squared_idf = np.log(tokens.counts.sum() / np.maximum(tokens.counts, 1)) ** 2

    def overlap(*pair: Any) -> float:
        a, b = (tokens.ids[starts[i] : ends[i]][:_CHUNK_TOKENS] for i in pair)
        shared = np.intersect1d(a, b)
        return float(squared_idf[shared[shared != LINE_END]].sum() / np.sqrt(len(b) + 1))

    by_label = np.argsort(labels, kind="stable")
    edges, signs = np.searchsorted(labels[by_label], np.arange(labels.max() + 2)), []
    for i in rng.permutation(np.flatnonzero(np.diff(labels) == 0))[:_MAX_PAIRS]:
        if (other := by_label[rng.integers(edges[labels[i]], edges[labels[i] + 1])]) != i:
            signs.append(np.sign(overlap(i, i + 1) - overlap(i, other)))
    n_wins, n_untied = signs.count(1), np.count_nonzero(signs)
    return bool(
        n_wins > max(_MIN_WIN_FRACTION * n_untied, (n_untied + _MIN_Z_SCORE * n_untied**0.5) / 2)
    )


def _document_bounds(tokens: Tokens) -> tuple[_Positions, _Positions]:
    """Return the token offsets at which each document starts and ends."""
    starts = tokens.documents["start"]
    return starts, np.append(starts[1:], len(tokens.ids))


def _run_ids(values: _Indices) -> _Indices:
    """Label each run of equal consecutive values with an increasing id."""
    return np.cumsum(np.diff(values, prepend=values[0]) != 0)
