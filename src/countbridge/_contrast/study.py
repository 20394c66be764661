"""All that is made once for a corpus, and from which any word can then be measured."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.entries import variants_of
from countbridge._bridge.matching import Matching
from countbridge._bridge.training_set import join
from countbridge._contrast.concordance import Uses
from countbridge._contrast.design import Design, build_design
from countbridge._contrast.documents import Documents, read_documents
from countbridge._contrast.embedding import Embedder, learn_embedder
from countbridge._contrast.sources import Source
from countbridge._contrast.spec import ContrastSpec
from countbridge._text.blocks import Corpus
from countbridge._text.covariates import Covariates

USES_AT_ONCE = 1 << 14
_FEWEST_SHARED = 20  # words, between the corpus and the vectors


@dataclass(frozen=True, eq=False)
class Sample:
    """A word's uses, and their mean in each document that is no copy and gives them a context."""

    uses: Uses
    homes: NDArray[np.intp]  # each use's document
    documents: NDArray[np.intp]
    counts: NDArray[np.float64]
    means: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Study:
    """A corpus with its design, and the means to embed a use."""

    spec: ContrastSpec
    documents: Documents
    starts: NDArray[np.int64]  # of the documents; a contiguous copy is quick to search
    design: Design
    embedder: Embedder
    counts: Counter[str]
    matching: Matching
    origin: str  # of the vectors, in words

    def variants(self, word: str) -> list[tuple[str, ...]]:
        """`word` may be a phrase, list variants as `colour|color`, or hold a star."""
        [form] = self.matching.forms([word])
        if form in self.counts:
            return [(form,)]
        return variants_of(form, self.matching, self.documents.spec.social, self.counts)

    def sample(self, word: str) -> Sample:
        """Find a word's uses, and embed them."""
        uses = self.embedder.concordance.find(self.variants(word))
        homes = np.searchsorted(self.starts, uses.starts, side="right") - 1
        documents, places = np.unique(homes, return_inverse=True)
        sums = np.zeros((len(documents), self.embedder.vectors.shape[1]), np.float32)
        counts = np.zeros(len(documents))
        for start in range(0, len(uses), USES_AT_ONCE):
            vectors = self.embedder.embed(uses[start : start + USES_AT_ONCE])
            rows = places[start : start + USES_AT_ONCE] - places[start]
            span, has_context = slice(places[start], places[start] + rows[-1] + 1), vectors.any(1)
            entries = np.ones(len(rows), np.float32), rows, np.arange(len(rows) + 1)
            sums[span] += sparse.csc_array(entries) @ vectors
            counts[span] += np.bincount(rows, has_context)
        kept = (counts > 0) & self.design.counted[documents]
        sums /= np.maximum(counts, 1, dtype=np.float32)[:, None]
        return Sample(uses, homes, documents[kept], counts[kept], sums[kept])


def prepare_study(corpus: Corpus, spec: ContrastSpec, source: Source, threads: int) -> Study:
    """Faults of the covariates are found before any vectors are read or trained."""
    documents = read_documents(corpus, source.text, Covariates(spec.columns, spec.missing), threads)
    design = build_design(documents, spec)
    space = source.space(documents.tokens, spec.seed, threads)
    tokens, joined = join(documents.tokens, space, source.name, _FEWEST_SHARED)
    starts, embedder = tokens.documents["start"].copy(), learn_embedder(tokens, joined, threads)
    return Study(
        spec, documents, starts, design, embedder, joined.counts, joined.matching, source.name
    )
