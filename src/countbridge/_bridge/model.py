"""A fitted map: all that is needed to give a word a vector and to explain it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Annotated, Any, Protocol

import numpy as np
from annotated_types import Le
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.spec import Recipe
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._solvers.linear_map import shifted_and_clipped
from countbridge._spaces.matching import Matching
from countbridge._spaces.space import Space
from countbridge._text.spec import TextSpec
from countbridge._text.vocabulary import Vocabulary

_ROWS_AT_ONCE = 4096

_Matrix = NDArray[np.float32]

KINDS = ("none", "context", "spelling", "context+spelling")


@dataclass(frozen=True, eq=False)
class Quantized:
    """Each row is its `values` times its scale. Without `scales`, the values are the matrix."""

    values: NDArray[Any]
    scales: NDArray[np.float32] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and of columns, which quantizing leaves as they were."""
        return self.values.shape

    def take(self, rows: Any, columns: slice = slice(None)) -> NDArray[np.float32]:
        """A float32 copy of these rows and columns."""
        taken = self.values[rows, columns].astype(np.float32)
        if self.scales is not None:
            taken *= self.scales[rows, None]
        return taken

    def transform(self, source: sparse.csr_array) -> NDArray[np.float32]:
        """`source` times the matrix. Only the rows that it uses are made float32."""
        used = np.flatnonzero(np.bincount(source.indices))
        return np.asarray(source[:, used] @ self.take(used), np.float32)

    def times(self, square: NDArray[np.float32]) -> "Quantized":
        """The product with a square matrix, quantized again. It is made in blocks of rows."""
        product = np.empty(self.shape, np.float16)
        for start in range(0, len(product), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            product[rows] = self.take(rows) @ square
        return quantize(product)


def quantize(matrix: NDArray[np.floating]) -> Quantized:
    """Round each row to 255 levels, which rotates it by about half a degree."""
    values, scales = np.empty(matrix.shape, np.int8), np.empty(len(matrix), np.float32)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        block = matrix[rows].astype(np.float32)
        scales[rows] = np.abs(block).max(axis=1) / 127
        values[rows] = np.rint(block / np.where(scales[rows] > 0, scales[rows], 1)[:, None])
    return Quantized(values, scales)


@dataclass(frozen=True, eq=False)
class Offset:
    """What the paper's solver has beside C: an intercept, and the range that it clips to."""

    intercept: NDArray[np.float32]
    bounds: NDArray[np.float32]  # a row of each dimension's lowest value, and one of its highest


def from_contexts(weights: Quantized, offset: Offset | None, rows: sparse.csr_array) -> _Matrix:
    """What a map makes of these source rows. An empty one gives zeros, since it says nothing."""
    products = weights.transform(rows)
    if offset is None:
        return products
    has_context = np.diff(rows.indptr)[:, None] > 0
    return np.asarray(shifted_and_clipped(products, offset.intercept, offset.bounds) * has_context)


@dataclass(frozen=True, eq=False)
class Features:
    """How a word's occurrences become a source row, which starts with a column for each context."""

    vocab: Vocabulary
    totals: NDArray[np.float64]  # of each context, in the fitting corpus
    context: ContextSpec
    weight: WeightSpec | None  # None: root excess, without the word's own column
    adjacent: int = 0  # so many of the first contexts also have a column for each side of a word

    @property
    def column_words(self) -> NDArray[np.int64]:
        """Each column's context: in the window, then just before the word, then just after."""
        side = np.arange(self.adjacent)
        return np.concatenate([np.arange(len(self.vocab)), side, side])


@dataclass(frozen=True, eq=False)
class Spelling:
    """A map from a word's character n-grams, weighted by tf-idf, to its vector."""

    ngrams: list[str]
    idf: NDArray[np.float32]
    weights: Quantized
    rows: NDArray[np.int32]  # of each n-gram in `weights`; those of just the same words share one
    words: list[str]  # that it learnt from, in sorted order

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each n-gram's position."""
        return {ngram: column for column, ngram in enumerate(self.ngrams)}

    @cached_property
    def known(self) -> set[str]:
        """The same words, for looking up."""
        return set(self.words)


@dataclass(frozen=True, eq=False)
class TargetScale:
    """The centre and the length of the target vectors, to which predictions are rescaled."""

    centre: NDArray[np.float32]  # the mean of the unit vectors if the fit removed it, or else zeros
    length: float  # the median


@dataclass(frozen=True)
class Bin:
    """How held-out words fared when seen this many times. At 0, spelling alone was used."""

    occurrences: Annotated[int, Le(2**62)]
    words: int
    cosine: float
    cosine_of_mean: float  # what guessing the mean vector would score
    mrr: float
    median_rank: float
    spelling_weight: float


@dataclass(frozen=True)
class Summary:
    """How a map was fitted, and how much the corpus and the vectors had in common."""

    recipe: Recipe
    l2: float
    passes: int  # 0 for the exact solver
    corpus_words: int
    vector_words: int
    shared_words: int
    shared_by_case: int  # of the shared words, those whose vector is listed in another form
    token_share: float  # of the corpus, covered by the shared words
    training_words: int


@dataclass(frozen=True, eq=False)
class Evidence:
    """Two predictions for each word. A row of zeros says nothing."""

    occurrences: NDArray[np.int64]
    context: _Matrix
    spelling: _Matrix
    spelling_signs: NDArray[np.float64]

    def __getitem__(self, rows: Any) -> "Evidence":
        return Evidence(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def kinds(self) -> NDArray[np.int64]:
        """Each word's position in KINDS."""
        return np.asarray(self.context.any(axis=1) + 2 * self.spelling.any(axis=1))

    def mixed(self, spelling_weights: NDArray[np.float64]) -> _Matrix:
        """The context's prediction at unit length, plus so much of the spelling's."""
        weights = spelling_weights.astype(np.float32)[:, None]
        return np.asarray(unit_rows(self.context) + weights * self.spelling)

    def strengths(self) -> NDArray[np.float64]:
        """Three columns: the lengths of the two predictions, and the cosine between them."""
        agreement = np.einsum("ij,ij->i", unit_rows(self.context), unit_rows(self.spelling))
        return np.column_stack([row_norms(self.context), row_norms(self.spelling), agreement])


class Calibrator(Protocol):
    """Tells word by word how good a prediction is. It is learnt on held-out words."""

    def predict(
        self, evidence: Evidence, spelling_weights: NDArray[np.float64], scale: TargetScale
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The weights, lowered where a spelling is doubtful, and each mix's expected cosine."""


@dataclass(frozen=True, eq=False)
class FittedMap:
    """What `Bridge` wraps, and what a map's folder holds."""

    features: Features
    weights: Quantized  # C: a row for each column of the source
    spelling: Spelling | None
    scale: TargetScale
    bins: list[Bin]  # by rising occurrences
    rows: sparse.csr_array  # each vocabulary word's source row in the fitting corpus
    tokenized: bool  # files are split at white space, and nothing is changed
    social: bool  # hashtags, mentions and emoji are words
    matching: Matching
    known: list[str]  # the words that have a target vector, in the form that is matched
    anchors: list[str]  # a few of them, by whose vectors the target space is recognised
    anchor_vectors: NDArray[Any]
    summary: Summary
    calibrator: Calibrator | None  # None if too few words were held out
    target_words: list[str]  # some of the known words, as the vectors list them
    target_vectors: Quantized  # theirs, to name a new word's nearest old ones
    offset: Offset | None = None  # of the recipe "paper", since 0.3.0

    def without_spelling(self) -> "FittedMap":
        """The same map, but predicting from contexts alone."""
        return replace(self, spelling=None)

    def target_space(self) -> Space:
        """The map's rounded copy of the pretrained vectors."""
        return Space(self.target_words, self.target_vectors.take(slice(None)))

    def text_spec(self, text: TextSpec) -> TextSpec:
        """These options, such that words are cut as they were in the map's own corpus."""
        tokenized, social = text.tokenized or self.tokenized, text.social or self.social
        return replace(text, tokenized=tokenized, social=social)


def rescale(directions: _Matrix, scale: TargetScale) -> _Matrix:
    """Go from the centre along each direction, out to the typical length.

    A regression's own output is short, and so would be everybody's neighbour.
    """
    steps = step_sizes(directions, scale).astype(np.float32)[:, None] * directions
    return np.asarray(np.float32(scale.length) * scale.centre + steps)


def step_sizes(directions: _Matrix, scale: TargetScale) -> NDArray[np.float64]:
    """The s ≥ 0 for which length × centre + s × direction has that length."""
    norms = row_norms(directions)
    norms[norms == 0] = np.inf
    along = np.einsum("ij,j->i", directions, scale.centre) / norms
    room = max(0.0, 1 - float(np.sum(scale.centre**2)))
    return np.asarray(scale.length * (np.sqrt(along**2 + room) - along) / norms)
