"""The data structures of a fitted map: everything needed to induce and explain vectors.

A map predicts a word's pretrained (target) vector in two ways, and mixes the results:

- The context prediction is a linear function of the word's *source row*, which holds its weighted
  co-occurrence counts.
- The subword prediction is a linear function of the word's character n-grams. In stored files
  and the public API, it is called the "spelling" prediction.

A *calibrator* estimates how good each word's mixed prediction is.

Words are matched to vectors by their *form*, which is usually the word in lower case.
"""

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
    """A matrix whose row i is `values[i] * scales[i]`, or just `values[i]` if `scales` is None."""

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
    """The intercept and clipping range for the predictions of a map that was fitted by SGD."""

    intercept: NDArray[np.float32]
    bounds: NDArray[np.float32]  # (2, n_dims): the lower and upper bound of each dimension


def predict_from_contexts(
    weights: QuantizedMatrix, offset: Offset | None, source_rows: sparse.csr_array
) -> _Matrix:
    """Predict a vector from each source row. A word with no contexts gets a zero vector."""
    products = weights.transform(source_rows)
    if offset is None:
        return products
    has_context = np.diff(source_rows.indptr)[:, None] > 0
    return np.asarray(shift_and_clip(products, offset.intercept, offset.bounds) * has_context)


@dataclass(frozen=True, eq=False)
class FeatureSpec:
    """The settings that turn a word's occurrences into its source row, the input to the map.

    A source row consists of three groups of columns, in this order:

    1. Window: a column for each context word in `vocab`, counted anywhere in the context window.
    2. Left: a column for each of the first `n_adjacent` context words, counted only when it comes
       immediately before the word.
    3. Right: the same context words, counted only when they come immediately after the word.
    """

    vocab: Vocabulary
    totals: NDArray[np.float64]  # total co-occurrence weight of each context in the training corpus
    context: ContextSpec
    # How to weight the counts. If None, each count becomes max(0, ∛count − ∛expected), where
    # `expected` is the count expected by chance.
    weight: WeightSpec | None
    n_adjacent: int = 0

    @property
    def column_word_ids(self) -> NDArray[np.int64]:
        """For each column of a source row, the id in `vocab` of the context word that it counts."""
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
    """The scores of held-out words whose vectors were induced from `occurrences` occurrences.

    A map is scored at several occurrence counts, called *bins*. The bin for 0 occurrences measures
    the subword model alone. The field names are stored in meta.json and must not change.
    """

    occurrences: Annotated[int, Le(2**62)]
    words: int  # number of words scored
    cosine: float
    cosine_of_mean: float  # the score of a baseline that always predicts the mean vector
    mrr: float
    median_rank: float
    # The weight of the subword prediction in this bin. The calibrator may lower it for each word.
    spelling_weight: float


@dataclass(frozen=True)
class Summary:
    """The training settings of a map, and the overlap between its corpus and its vectors.

    The field names are stored in meta.json and must not change.
    """

    recipe: Recipe
    l2: float
    passes: int  # number of SGD epochs, or 0 if the map was not fitted by SGD
    corpus_words: int  # number of distinct words in the corpus
    vector_words: int  # number of pretrained vectors
    shared_words: int  # number of corpus words that have a vector
    # The number of shared words that match their vector only after case folding or other
    # normalisation, as `london` matches `London`.
    shared_by_case: int
    token_share: float  # fraction of the corpus's tokens that are shared words
    training_words: int  # number of words that the map was fitted on


@dataclass(frozen=True, eq=False)
class Evidence:
    """The context and subword predictions for a batch of words.

    A prediction is all zeros if the word has no evidence of that kind.
    """

    occurrences: NDArray[np.int64]
    context: _Matrix  # (n_words, n_dims)
    subword: _Matrix  # (n_words, n_dims)
    # Measures of how much each word resembles the training words in spelling. They come from
    # `predict_from_subwords`, and are inputs to the calibrator.
    subword_signals: NDArray[np.float64]

    def __getitem__(self, rows: Any) -> "Evidence":
        return Evidence(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def kinds(self) -> NDArray[np.int64]:
        """Each word's kind of evidence, as an index into EVIDENCE_KINDS."""
        return np.asarray(self.context.any(axis=1) + 2 * self.subword.any(axis=1))

    def mix(self, subword_weights: NDArray[np.float64]) -> _Matrix:
        """Return `context / ‖context‖ + subword_weight * subword` for each word."""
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
        """Return each word's adjusted subword weight, and its expected cosine with the true vector.

        The weight may be lowered for a word whose subword prediction seems unreliable.
        """


@dataclass(frozen=True, eq=False)
class FittedMap:
    """The parameters of a map. `Bridge` wraps one, and a map folder stores one."""

    feature_spec: FeatureSpec
    weights: QuantizedMatrix  # (n_source_columns, n_dims): maps source rows to predictions
    subword_model: SubwordModel | None
    scale: TargetScale
    bins: list[BinScores]  # in increasing order of occurrences
    # The source row of each word in `feature_spec.vocab`, as counted in the training corpus.
    source_rows: sparse.csr_array
    # The next two fields describe the training corpus, so that new text is tokenised the same way.
    tokenized: bool  # whether it was already tokenised, and so was only split at white space
    social_media_tokens: bool  # whether hashtags, mentions and emoji were kept as tokens
    matching: Matching
    known_forms: list[str]  # the forms of all words that have a target vector
    # A fingerprint of the target space: a few of `known_forms`, and their unquantised vectors. It
    # shows whether the vectors that a user passes later are the ones that the map was fitted to.
    anchors: list[str]
    anchor_vectors: NDArray[Any]
    summary: Summary
    calibrator: Calibrator | None  # None if too few words were held out
    target_words: list[str]  # some of the words that have a vector, spelt as in the vector file
    target_vectors: QuantizedMatrix  # used to list the nearest neighbours of induced words
    # None unless the recipe is "paper". Also None in any map from before release 0.3.0.
    offset: Offset | None = None

    def without_subwords(self) -> "FittedMap":
        """Return a copy of the map that predicts from contexts only."""
        return replace(self, subword_model=None)

    def target_space(self) -> Space:
        """Return the map's quantised copy of the pretrained vectors."""
        return Space(self.target_words, self.target_vectors.take(slice(None)))

    def text_spec(self, text: TextSpec) -> TextSpec:
        """Return `text` with the tokenisation options of the training corpus switched on."""
        tokenized = text.tokenized or self.tokenized
        social = text.social or self.social_media_tokens
        return replace(text, tokenized=tokenized, social=social)


def rescale(directions: _Matrix, scale: TargetScale) -> _Matrix:
    """Convert predicted directions to vectors whose norm is the median norm of the targets.

    Each result is `median_norm * centre + factor * direction`, where the factor is chosen to give
    that norm. A regression shrinks its predictions towards the mean, so without rescaling they
    would become hubs: near neighbours of almost every word.
    """
    scaled = rescaling_factors(directions, scale).astype(np.float32)[:, None] * directions
    return np.asarray(np.float32(scale.median_norm) * scale.centre + scaled)


def rescaling_factors(directions: _Matrix, scale: TargetScale) -> NDArray[np.float64]:
    """Return the factor s ≥ 0 by which `rescale` multiplies each direction.

    It solves the quadratic equation ‖median_norm · centre + s · direction‖² = median_norm².
    """
    norms = row_norms(directions)
    norms[norms == 0] = np.inf
    projections = np.einsum("ij,j->i", directions, scale.centre) / norms
    discriminants = projections**2 + max(0.0, 1 - float(np.sum(scale.centre**2)))
    return np.asarray(scale.median_norm * (np.sqrt(discriminants) - projections) / norms)
