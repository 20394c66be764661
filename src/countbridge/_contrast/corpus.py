"""A corpus with its design and its vectors: all that is made once, to measure any word from."""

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
from countbridge._contrast.embedding import Embedder, Uses, learn_embedder
from countbridge._contrast.metadata import MetadataTable
from countbridge._contrast.spec import ContrastSpec
from countbridge._errors import CountbridgeError, warn
from countbridge._io.frames import is_frame
from countbridge._io.paths import user_path
from countbridge._native.matrices import unit_rows
from countbridge._native.threads import spans
from countbridge._spaces.matching import Matching, Overlap, match_corpus
from countbridge._spaces.space import Space
from countbridge._text.corpus import Corpus, member_names
from countbridge._text.covariates import Covariates
from countbridge._text.files import corpus_files
from countbridge._text.spec import TextSpec
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.vocabulary import build_vocabulary
from countbridge._text.word_lists import variants_of
from countbridge._training.spec import ViewSpec, paper_spec
from countbridge._training.train import train_vectors

_DIMENSIONS, _MIN_COUNT, _MIN_WORDS = 100, 5, 20

USES_AT_ONCE = 1 << 14
_MIN_SHARED = 20  # words, between the corpus and the vectors


@dataclass(frozen=True, eq=False)
class DocumentMeans:
    """A word's uses, and their mean in each document that is no copy and gives them a context."""

    uses: Uses
    use_documents: NDArray[np.intp]  # each use's document
    documents: NDArray[np.intp]
    counts: NDArray[np.float64]
    means: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class EmbeddedCorpus:
    """A corpus with its design, and the means to embed a use."""

    spec: ContrastSpec
    documents: Documents
    starts: NDArray[np.int64]  # of the documents; a contiguous copy is quick to search
    design: Design
    embedder: Embedder
    overlap: Overlap
    origin: str  # of the vectors, in words
    is_trained_here: bool
    # Ordinary words' differences along each set of directions, which all words' tests share
    ordinary_shifts: dict[Any, Any] = field(default_factory=dict, init=False)
    ordinary_distances: dict[Any, Any] = field(default_factory=dict, init=False)  # by term

    @property
    def counts(self) -> Counter[str]:
        """How often each word occurs."""
        return self.overlap.counts

    @property
    def matching(self) -> Matching:
        """How a word is brought into the corpus's form."""
        return self.overlap.matching

    @cached_property
    def cell_tokens(self) -> NDArray[np.float64]:
        """The number of tokens in each cell of the design."""
        ids, design = self.documents.tokens.ids, self.design
        sizes = np.diff(self.starts, append=len(ids))
        line_ends = self.starts.searchsorted(np.flatnonzero(ids == LINE_END), side="right") - 1
        sizes -= np.bincount(line_ends, minlength=len(sizes))
        cells = design.cells(np.arange(len(sizes)))
        return np.bincount(cells, sizes, len(design.cell_names)).astype(np.float64)

    @cached_property
    def excluded(self) -> Uses:
        """The occurrences of the phrases that `exclude` lists."""
        phrases = [variant for phrase in self.spec.exclude for variant in self.variants(phrase)]
        return self.embedder.concordance.find(phrases)

    def with_merged_labels(self, note: str) -> str:
        """A table's note, followed by the spellings that were merged into its groups' labels."""
        columns = [*self.spec.by, *filter(None, [self.spec.within])]
        return "; ".join(filter(None, [note, *self.design.merged_labels(columns)]))

    def word_vectors(self, forms: list[str]) -> NDArray[np.float32]:
        """As the embedder has them, for words that need not occur. Zeros for one with no vector."""
        vectors = unit_rows(self.overlap.vectors(forms))
        return np.asarray(unit_rows(vectors - self.embedder.centre) * vectors.any(1, keepdims=True))

    def variants(self, word: str) -> list[tuple[str, ...]]:
        """`word` may be a phrase, list variants as `colour|color`, or hold a star."""
        [form] = self.matching.forms([word])
        if form in self.counts:
            return [(form,)]
        return variants_of(form, self.matching.folded, self.documents.spec.social, self.counts)

    def uses(self, word: str) -> Uses:
        """Find a word's uses, apart from those that overlap an excluded phrase."""
        uses, excluded = self.embedder.concordance.find(self.variants(word)), self.excluded
        if not len(excluded):
            return uses
        last = excluded.starts.searchsorted(uses.ends) - 1  # to start before each use ends
        return uses[(last < 0) | (excluded.ends[last] <= uses.starts)]

    def document_means(self, word: str) -> DocumentMeans:
        """Find a word's uses, and embed them."""
        return self.means_of(self.uses(word))

    def means_of(self, uses: Uses) -> DocumentMeans:
        """Embed these uses."""
        use_documents = self.starts.searchsorted(uses.starts, side="right") - 1
        counted = self.design.is_original[use_documents]
        documents = use_documents[counted]
        is_first = np.ones(len(documents), np.bool_)
        is_first[1:] = documents[1:] != documents[:-1]
        documents = documents[is_first]
        means, counts = self.embedder.means(uses[counted], is_first.cumsum() - 1, len(documents))
        if not (kept := counts > 0).all():
            documents, counts, means = documents[kept], counts[kept], _compacted(means, kept)
        return DocumentMeans(uses, use_documents, documents, counts.astype(np.float64), means)


def _compacted(matrix: NDArray[np.float32], kept: NDArray[np.bool_]) -> NDArray[np.float32]:
    """These rows, moved up in place, since a common word's means may fill a gigabyte."""
    rows = np.flatnonzero(kept)
    for block in spans(len(rows), USES_AT_ONCE):
        matrix[block] = matrix[rows[block]]
    return matrix[: len(rows)]


def embed_corpus(
    corpus: Corpus,
    spec: ContrastSpec,
    metadata: Any,
    text: TextSpec,
    read_vectors: Callable[[], Space] | None,
    origin: str,
    threads: int,
) -> EmbeddedCorpus:
    """Without `read_vectors`, vectors are trained on the corpus. `origin` names them in messages.

    Faults of the covariates are found before any vectors are read or trained.
    """
    covariates = Covariates(spec.columns, spec.missing, spec.as_number)
    if metadata is not None:
        corpus = list(corpus) if isinstance(corpus, Iterator) and not is_frame(corpus) else corpus
        files = _files_beside(corpus, metadata)
        corpus = files or corpus
        covariates.metadata = MetadataTable(
            metadata, member_names(files), covariates, text.encoding
        )
    documents = read_documents(corpus, text, covariates, threads)
    design = build_design(documents, spec)
    space = read_vectors() if read_vectors else _trained(documents.tokens, spec.seed, threads)
    tokens, overlap = match_corpus(documents.tokens, space, origin, _MIN_SHARED)
    starts = tokens.documents["start"].copy()
    embedder = learn_embedder(tokens, overlap, spec.window, threads)
    embedded = EmbeddedCorpus(
        spec, documents, starts, design, embedder, overlap, origin, not read_vectors
    )
    for phrase in spec.exclude:
        if not len(embedder.concordance.find(embedded.variants(phrase))):
            warn(f"the phrase {phrase!r:.60} is not in the corpus, so it excludes nothing")
    return embedded


def _files_beside(corpus: Any, metadata: Any) -> list[Path]:
    """The corpus's files, without the table of metadata. There are none if it is in memory."""
    paths = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    is_listed = isinstance(paths, Iterable) and not is_frame(paths)
    if not is_listed or not all(isinstance(path, str | os.PathLike) for path in paths):
        return []
    return corpus_files(
        list(paths), [user_path(metadata)] if isinstance(metadata, str | os.PathLike) else []
    )


def _trained(tokens: Tokens, seed: int, threads: int) -> Space:
    """The SVD of the pooled text's PPMI, which never sees the covariates."""
    if (words := int(np.sum(tokens.counts >= _MIN_COUNT))) < _MIN_WORDS:
        raise CountbridgeError(
            f"only {words} words of the corpus occur {_MIN_COUNT} times or more, which is too few "
            "to train on; give pretrained vectors, or more text"
        )
    spec = paper_spec("svd", min(_DIMENSIONS, words // 2), seed=seed)
    return train_vectors(
        tokens, build_vocabulary(tokens, _MIN_COUNT), spec, ViewSpec(), threads, ""
    )
