"""Prepare a corpus for `contrast`, once for all the words that will be tested.

This involves reading the documents, building the regression design from their covariates, and
fitting the model that embeds each occurrence of a word from its context.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.design import Design, build_design
from countbridge._contrast.documents import Documents, read_documents
from countbridge._contrast.embedding import Embedder, Occurrences, fit_embedder
from countbridge._contrast.metadata import MetadataTable
from countbridge._contrast.spec import ContrastSpec
from countbridge._errors import CountbridgeError, warn
from countbridge._io.frames import is_frame
from countbridge._io.paths import user_path
from countbridge._native.matrices import unit_rows
from countbridge._native.threads import batch_slices
from countbridge._options import option
from countbridge._spaces.matching import Matching, Overlap, match_corpus
from countbridge._spaces.space import Space
from countbridge._text.corpus import Corpus, check_corpus_type, member_names
from countbridge._text.covariates import Covariates
from countbridge._text.files import corpus_files
from countbridge._text.spec import TextSpec
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.vocabulary import build_vocabulary
from countbridge._text.word_lists import expand_variants
from countbridge._training.spec import PostprocessingSpec, bollegala_spec
from countbridge._training.train import train_vectors

# Settings for training word vectors on the corpus.
_MAX_DIMENSIONS, _MIN_COUNT, _MIN_VOCABULARY_SIZE = 100, 5, 20

OCCURRENCE_BATCH_SIZE = 1 << 14
_MIN_SHARED_WORDS = 20  # at least this many of the corpus's words must have a vector


@dataclass(frozen=True, eq=False)
class DocumentMeans:
    """A word's occurrences, and their mean embedding in each document.

    `documents`, `counts` and `means` have one row per document in which the word was embedded.
    Duplicate documents are skipped. So is an occurrence if none of its context words has a vector.
    """

    occurrences: Occurrences
    occurrence_documents: NDArray[np.intp]  # the document of each occurrence
    documents: NDArray[np.intp]  # document ids
    counts: NDArray[np.float64]  # the number of occurrences in each document's mean
    means: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class EmbeddedCorpus:
    """A corpus with its regression design, and the model that embeds occurrences of its words."""

    spec: ContrastSpec
    documents: Documents
    document_starts: NDArray[np.int64]  # token offsets, copied to be contiguous for fast search
    design: Design
    embedder: Embedder
    overlap: Overlap  # the corpus's vocabulary, matched to that of the word vectors
    vectors_name: str  # how messages refer to the word vectors
    trained_own_vectors: bool  # whether the word vectors were trained on this corpus
    # The baseline words are a sample of common words. Every tested word is compared with them, so
    # their measurements are cached: how far each one shifts along a direction (see direction.py),
    # and how far apart its embeddings are in different groups (see table.py).
    baseline_shift_cache: dict[Any, Any] = field(default_factory=dict, init=False)
    baseline_distance_cache: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def counts(self) -> Counter[str]:
        """The corpus frequency of each word."""
        return self.overlap.counts

    @property
    def matching(self) -> Matching:
        """The normalisation that maps a user's word to its form in the corpus."""
        return self.overlap.matching

    @cached_property
    def tokens_per_cell(self) -> NDArray[np.float64]:
        """The number of tokens in each cell of the design (one group within one stratum)."""
        ids, design = self.documents.tokens.ids, self.design
        document_lengths = np.diff(self.document_starts, append=len(ids))
        line_end_documents = (
            self.document_starts.searchsorted(np.flatnonzero(ids == LINE_END), side="right") - 1
        )
        # Line ends are stored among the tokens, but do not count towards a document's length.
        document_lengths -= np.bincount(line_end_documents, minlength=len(document_lengths))
        cells = design.cells(np.arange(len(document_lengths)))
        return np.bincount(cells, document_lengths, len(design.cell_names)).astype(np.float64)

    @cached_property
    def excluded_occurrences(self) -> Occurrences:
        """The occurrences of the phrases in `spec.exclude`."""
        phrases = [variant for phrase in self.spec.exclude for variant in self.variants(phrase)]
        return self.embedder.concordance.find(phrases)

    def note_with_merged_labels(self, note: str) -> str:
        """Extend a table's note to say which spellings of a label were treated as the same."""
        columns = [*self.spec.by, *filter(None, [self.spec.within])]
        return "; ".join(filter(None, [note, *self.design.describe_merged_labels(columns)]))

    def has_vector(self, word: str) -> bool:
        """Return whether `word` itself has a vector, without expanding it into variants."""
        [form] = self.matching.normalize([word])
        return form in self.overlap.row_by_form

    def word_vectors(self, forms: list[str]) -> NDArray[np.float32]:
        """Return centred, L2-normalised word vectors, with zeros for a word that has no vector.

        `forms` are words as normalised by `matching`. They need not occur in the corpus.
        """
        vectors = unit_rows(self.overlap.vectors(forms))
        return np.asarray(unit_rows(vectors - self.embedder.centre) * vectors.any(1, keepdims=True))

    def variants(self, word: str) -> list[tuple[str, ...]]:
        """Expand a word, a phrase, `colour|color` or `immigr*` into matching token sequences."""
        [form] = self.matching.normalize([word])
        if form in self.counts:
            return [(form,)]
        return expand_variants(
            form, self.matching.ignore_case, self.documents.spec.social, self.counts
        )

    def find_occurrences(self, word: str) -> Occurrences:
        """Find a word's occurrences, except those that overlap an excluded phrase."""
        occurrences = self.embedder.concordance.find(self.variants(word))
        exclusions = self.excluded_occurrences
        if not len(exclusions):
            return occurrences
        # For each occurrence, find the last excluded phrase that starts before the occurrence ends.
        last_index = exclusions.starts.searchsorted(occurrences.ends) - 1
        return occurrences[(last_index < 0) | (exclusions.ends[last_index] <= occurrences.starts)]

    def document_means(self, word: str) -> DocumentMeans:
        """Embed a word's occurrences, and average them within each document."""
        return self.embed_occurrences(self.find_occurrences(word))

    def embed_occurrences(self, occurrences: Occurrences) -> DocumentMeans:
        """Embed the given occurrences, and average them within each document."""
        occurrence_documents = (
            self.document_starts.searchsorted(occurrences.starts, side="right") - 1
        )
        is_original = self.design.is_original[occurrence_documents]  # False in duplicate documents
        documents = occurrence_documents[is_original]
        is_first_in_document = np.ones(len(documents), np.bool_)
        is_first_in_document[1:] = documents[1:] != documents[:-1]
        documents = documents[is_first_in_document]
        means, counts = self.embedder.means(
            occurrences[is_original], is_first_in_document.cumsum() - 1, len(documents)
        )
        if not (has_mean := counts > 0).all():
            documents, counts = documents[has_mean], counts[has_mean]
            means = _compact_rows(means, has_mean)
        return DocumentMeans(
            occurrences, occurrence_documents, documents, counts.astype(np.float64), means
        )


def _compact_rows(matrix: NDArray[np.float32], mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Move the rows that `mask` selects to the top of the matrix, and return a view of them.

    This works in place, because a frequent word's means may take a gigabyte.
    """
    rows = np.flatnonzero(mask)
    for batch in batch_slices(len(rows), OCCURRENCE_BATCH_SIZE):
        matrix[batch] = matrix[rows[batch]]
    return matrix[: len(rows)]


def embed_corpus(
    corpus: Corpus,
    spec: ContrastSpec,
    metadata: Any,
    text_spec: TextSpec,
    read_vectors: Callable[[], Space] | None,
    vectors_name: str,
    threads: int,
) -> EmbeddedCorpus:
    """Read the corpus, build the design, and fit the à la carte embedder.

    If `read_vectors` is None, word vectors are trained on the corpus. The covariates are validated
    first, so that a bad covariate is reported before any vectors are read or trained.
    """
    covariates = Covariates(spec.columns, spec.missing, spec.as_number)
    if metadata is not None:
        check_corpus_type(corpus)
        corpus = list(corpus) if isinstance(corpus, Iterator) and not is_frame(corpus) else corpus
        files = _list_corpus_files(corpus, metadata)
        corpus = files or corpus
        covariates.metadata = MetadataTable(
            metadata, member_names(files), covariates, text_spec.encoding
        )
    documents = read_documents(corpus, text_spec, covariates, threads)
    design = build_design(documents, spec)
    space = (
        read_vectors() if read_vectors else _train_on_corpus(documents.tokens, spec.seed, threads)
    )
    tokens, overlap = match_corpus(documents.tokens, space, vectors_name, _MIN_SHARED_WORDS)
    document_starts = tokens.documents["start"].copy()
    embedder = fit_embedder(tokens, overlap, spec.window, threads)
    embedded_corpus = EmbeddedCorpus(
        spec, documents, document_starts, design, embedder, overlap, vectors_name, not read_vectors
    )
    for phrase in spec.exclude:
        if not len(embedder.concordance.find(embedded_corpus.variants(phrase))):
            warn(f"the phrase {phrase!r:.60} is not in the corpus, so it excludes nothing")
    return embedded_corpus


def _list_corpus_files(corpus: Any, metadata: Any) -> list[Path]:
    """List the corpus's files, excluding the metadata file. An in-memory corpus has none."""
    paths = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    is_iterable = isinstance(paths, Iterable) and not is_frame(paths)
    if not is_iterable or not all(isinstance(path, str | os.PathLike) for path in paths):
        return []
    return corpus_files(
        list(paths), [user_path(metadata)] if isinstance(metadata, str | os.PathLike) else []
    )


def _train_on_corpus(tokens: Tokens, seed: int, threads: int) -> Space:
    """Train word vectors by SVD of the whole corpus's PPMI matrix, ignoring the covariates."""
    if (n_words := int(np.sum(tokens.counts >= _MIN_COUNT))) < _MIN_VOCABULARY_SIZE:
        raise CountbridgeError(
            f"only {n_words} words of the corpus occur {_MIN_COUNT} times or more, which is too "
            f"few to train word vectors; pass pretrained ones with {option('vectors')}, or add "
            "more text"
        )
    spec = bollegala_spec("svd", min(_MAX_DIMENSIONS, n_words // 2), seed=seed)
    return train_vectors(
        tokens, build_vocabulary(tokens, _MIN_COUNT), spec, PostprocessingSpec(), threads, ""
    )
