"""A fitted map: all that is needed to give a word a vector and to explain it."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Le
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.matching import Matching
from countbridge._bridge.spec import Recipe
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Features:
    """How a word's occurrences become a source row, with one column for each word of `vocab`."""

    vocab: Vocabulary
    totals: NDArray[np.float64]  # of each column, in the fitting corpus
    context: ContextSpec
    weight: WeightSpec | None  # None: root excess, without the word's own column


@dataclass(frozen=True, eq=False)
class Spelling:
    """A map from a word's character n-grams, weighted by tf-idf, to its vector."""

    ngrams: list[str]
    idf: NDArray[np.float32]
    weights: NDArray[np.float16]  # a row for each n-gram


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the target vectors lie."""

    centre: NDArray[np.float32]  # the mean of the unit vectors if the fit removed it, or else zeros
    length: float  # the median


@dataclass(frozen=True)
class Band:
    """How held-out words fared when seen this many times. At 0, spelling alone was used."""

    occurrences: Annotated[int, Le(2**62)]
    words: int
    cosine: float
    cosine_of_mean: float  # what guessing the mean vector would score
    mrr: float
    median_rank: float
    spelling_weight: float
    # The expected cosine is linear in the two parts' lengths and in the cosine between them.
    intercept: float
    context_slope: float
    spelling_slope: float
    agreement_slope: float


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
class FittedMap:
    """What `Bridge` wraps, and what a map's folder holds."""

    features: Features
    weights: NDArray[np.float32]  # C: a row for each context
    spelling: Spelling | None
    placement: Placement
    bands: list[Band]  # by rising occurrences
    rows: sparse.csr_array  # each vocabulary word's source row in the fitting corpus
    tokenized: bool  # files are split at white space, and nothing is changed
    social: bool  # hashtags, mentions and emoji are words
    matching: Matching
    known: list[str]  # the words that have a target vector, in the form that is matched
    anchors: list[str]  # a few of them, by whose vectors the target space is recognised
    anchor_vectors: NDArray[Any]
    summary: Summary
