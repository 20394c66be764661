"""The data structures of a fitted map: everything needed to induce and explain vectors."""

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
from countbridge._solvers.linear_map import shift_and_clip
from countbridge._spaces.matching import Matching
from countbridge._spaces.space import Space
from countbridge._text.spec import TextSpec
from countbridge._text.vocabulary import Vocabulary

_BATCH_SIZE = 4096

_Matrix = NDArray[np.float32]

EVIDENCE_KINDS = ("none", "context", "spelling", "context+spelling")


@dataclass(frozen=True, eq=False)
class QuantizedMatrix:
    """A matrix stored as `values` times one scale per row, or unquantised if `scales` is None."""

    values: NDArray[Any]
    scales: NDArray[np.float32] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def take(self, rows: Any, columns: slice = slice(None)) -> NDArray[np.float32]:
        """Return the given rows and columns, dequantised to float32."""
        block = self.values[rows, columns].astype(np.float32)
        if self.scales is not None:
            block *= self.scales[rows, None]
        return block

    def transform(self, source: sparse.csr_array) -> NDArray[np.float32]:
        """Return `source @ self`, dequantising only the rows that the product needs."""
        used_rows = np.flatnonzero(np.bincount(source.indices))
        return np.asarray(source[:, used_rows] @ self.take(used_rows), np.float32)

    def matmul(self, matrix: NDArray[np.float32]) -> "QuantizedMatrix":
        """Return `self @ matrix` for a square matrix, computed in batches and quantised again."""
        product = np.empty(self.shape, np.float16)
        for start in range(0, len(product), _BATCH_SIZE):
            rows = slice(start, start + _BATCH_SIZE)
            product[rows] = self.take(rows) @ matrix
        return quantize(product)


def quantize(matrix: NDArray[np.floating]) -> QuantizedMatrix:
    """Quantise each row to int8 (255 levels), which changes its direction by about 0.5 degrees."""
    values, scales = np.empty(matrix.shape, np.int8), np.empty(len(matrix), np.float32)
    for start in range(0, len(matrix), _BATCH_SIZE):
        rows = slice(start, start + _BATCH_SIZE)
        block = matrix[rows].astype(np.float32)
        scales[rows] = np.abs(block).max(axis=1) / 127
        values[rows] = np.rint(block / np.where(scales[rows] > 0, scales[rows], 1)[:, None])
    return QuantizedMatrix(values, scales)


@dataclass(frozen=True, eq=False)
class Offset:
    """The intercept that the SGD solver adds to its predictions, and the range it clips them to."""

    intercept: NDArray[np.float32]
    bounds: NDArray[np.float32]  # (2, n_dims): the lower and upper bound of each dimension


def predict_from_contexts(
    weights: QuantizedMatrix, offset: Offset | None, rows: sparse.csr_array
) -> _Matrix:
    """Predict a vector from each source row. An empty row has no evidence and gives zeros."""
    products = weights.transform(rows)
    if offset is None:
        return products
    has_context = np.diff(rows.indptr)[:, None] > 0
    return np.asarray(shift_and_clip(products, offset.intercept, offset.bounds) * has_context)


@dataclass(frozen=True, eq=False)
class Features:
    """The settings that turn a word's occurrences into its source row, the input to the map.

    A source row has one column per context word in the window. The first `n_adjacent` contexts have
    two more columns, for occurring immediately before and immediately after the word.
    """

    vocab: Vocabulary
    totals: NDArray[np.float64]  # total co-occurrence weight of each context in the training corpus
    context: ContextSpec
    weight: WeightSpec | None  # None selects the cube-root excess weighting of features.py
    n_adjacent: int = 0

    @property
    def column_word_ids(self) -> NDArray[np.int64]:
        """The context id of each column: the window, then the left side, then the right side."""
        adjacent_ids = np.arange(self.n_adjacent)
        return np.concatenate([np.arange(len(self.vocab)), adjacent_ids, adjacent_ids])


@dataclass(frozen=True, eq=False)
class SubwordModel:
    """A linear map from the tf-idf vector of a word's character n-grams to its word vector."""

    ngrams: list[str]
    idf: NDArray[np.float32]  # (n_ngrams,)
    weights: QuantizedMatrix
    # Each n-gram's row in `weights`. N-grams that occur in exactly the same words share a row.
    weight_rows: NDArray[np.int32]
    words: list[str]  # the training words, sorted

    @cached_property
    def ngram_index(self) -> dict[str, int]:
        """The position of each n-gram in `ngrams`."""
        return {ngram: column for column, ngram in enumerate(self.ngrams)}

    @cached_property
    def word_set(self) -> set[str]:
        """The training words as a set, for fast lookup."""
        return set(self.words)


@dataclass(frozen=True, eq=False)
class TargetScale:
    """The centre and norm of the target vectors, which predictions are rescaled to match."""

    centre: NDArray[np.float32]  # mean of the L2-normalised vectors, or zeros if not centred
    median_norm: float


@dataclass(frozen=True)
class BinScores:
    """Scores on held-out words that were each induced from the same number of occurrences.

    The bin for 0 occurrences measures the subword model alone. The field names are stored in
    meta.json and must not change.
    """

    occurrences: Annotated[int, Le(2**62)]
    words: int
    cosine: float
    cosine_of_mean: float  # the score of a baseline that always predicts the mean vector
    mrr: float
    median_rank: float
    spelling_weight: float  # weight of the subword prediction, before the gate


@dataclass(frozen=True)
class Summary:
    """The training settings of a map, and the overlap between its corpus and its vectors.

    The field names are stored in meta.json and must not change.
    """

    recipe: Recipe
    l2: float
    passes: int  # 0 for the exact solver
    corpus_words: int  # distinct words
    vector_words: int
    shared_words: int
    shared_by_case: int  # shared words whose vector is listed under a different case or form
    token_share: float  # fraction of the corpus's tokens that are shared words
    training_words: int


@dataclass(frozen=True, eq=False)
class Evidence:
    """The context and subword predictions for a batch of words. A zero row means no evidence."""

    occurrences: NDArray[np.int64]
    context: _Matrix  # (n_words, n_dims)
    subword: _Matrix  # (n_words, n_dims)
    subword_signals: NDArray[np.float64]  # see `predict_from_subwords`

    def __getitem__(self, rows: Any) -> "Evidence":
        return Evidence(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def kinds(self) -> NDArray[np.int64]:
        """Each word's kind of evidence, as an index into EVIDENCE_KINDS."""
        return np.asarray(self.context.any(axis=1) + 2 * self.subword.any(axis=1))

    def mix(self, subword_weights: NDArray[np.float64]) -> _Matrix:
        """Return the L2-normalised context prediction plus the weighted subword prediction."""
        weights = subword_weights.astype(np.float32)[:, None]
        return np.asarray(unit_rows(self.context) + weights * self.subword)

    def norms_and_cosine(self) -> NDArray[np.float64]:
        """Return three columns: the norm of each prediction, and the cosine between the two."""
        cosine = np.einsum("ij,ij->i", unit_rows(self.context), unit_rows(self.subword))
        return np.column_stack([row_norms(self.context), row_norms(self.subword), cosine])


class Calibrator(Protocol):
    """A model, fitted on held-out words, that estimates the quality of each word's prediction."""

    def predict(
        self, evidence: Evidence, subword_weights: NDArray[np.float64], scale: TargetScale
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the gated subword weights, and the expected cosine of each mixed prediction."""


@dataclass(frozen=True, eq=False)
class FittedMap:
    """The parameters of a map. `Bridge` wraps one, and a map folder stores one."""

    features: Features
    weights: QuantizedMatrix  # the linear map C, of shape (n_source_columns, n_dims)
    subword_model: SubwordModel | None
    scale: TargetScale
    bins: list[BinScores]  # in increasing order of occurrences
    source_rows: sparse.csr_array  # source row of each context word in the training corpus
    tokenized: bool  # split text at white space only, without normalising it
    social: bool  # keep hashtags, mentions and emoji as tokens
    matching: Matching
    known: list[str]  # normalised forms of the words that have a target vector
    anchors: list[str]  # a few known words, whose vectors identify the target space
    anchor_vectors: NDArray[Any]
    summary: Summary
    calibrator: Calibrator | None  # None if too few words were held out
    target_words: list[str]  # a subset of the known words, spelt as in the vector file
    target_vectors: QuantizedMatrix  # used to list the nearest neighbours of induced words
    offset: Offset | None = None  # only for the "paper" recipe; absent before release 0.3.0

    def without_subwords(self) -> "FittedMap":
        """Return a copy of the map that predicts from contexts only."""
        return replace(self, subword_model=None)

    def target_space(self) -> Space:
        """Return the map's quantised copy of the pretrained vectors."""
        return Space(self.target_words, self.target_vectors.take(slice(None)))

    def text_spec(self, text: TextSpec) -> TextSpec:
        """Return `text` with the tokenisation options of the training corpus switched on."""
        tokenized, social = text.tokenized or self.tokenized, text.social or self.social
        return replace(text, tokenized=tokenized, social=social)


def rescale(directions: _Matrix, scale: TargetScale) -> _Matrix:
    """Return vectors of the median norm, by stepping from the scaled centre along each direction.

    A regression shrinks its predictions towards the mean, so without this step they would become
    hubs: near neighbours of almost every word.
    """
    steps = step_sizes(directions, scale).astype(np.float32)[:, None] * directions
    return np.asarray(np.float32(scale.median_norm) * scale.centre + steps)


def step_sizes(directions: _Matrix, scale: TargetScale) -> NDArray[np.float64]:
    """Solve ‖median_norm · centre + s · direction‖ = median_norm for s ≥ 0, for each row."""
    norms = row_norms(directions)
    norms[norms == 0] = np.inf
    projections = np.einsum("ij,j->i", directions, scale.centre) / norms
    slack = max(0.0, 1 - float(np.sum(scale.centre**2)))
    return np.asarray(scale.median_norm * (np.sqrt(projections**2 + slack) - projections) / norms)
