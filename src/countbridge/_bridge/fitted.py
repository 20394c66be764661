"""A fitted map: all that is needed to give a word a vector and to explain it."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Le
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.matching import Matching
from countbridge._bridge.packed import Packed
from countbridge._bridge.spec import Recipe
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Layout:
    """The form of the rows of the recipe "best". Maps before version 3 have the window alone."""

    adjacent: Annotated[int, Ge(1)]  # so many contexts also have a column for each side of a word


@dataclass(frozen=True, eq=False)
class Features:
    """How a word's occurrences become a source row, which starts with a column for each context."""

    vocab: Vocabulary
    totals: NDArray[np.float64]  # of each context, in the fitting corpus
    context: ContextSpec
    weight: WeightSpec | None  # None: root excess, without the word's own column
    layout: Layout | None = None

    @property
    def column_words(self) -> NDArray[np.int64]:
        """Each column's context: in the window, then just before the word, then just after."""
        side = np.arange(self.layout.adjacent if self.layout else 0)
        return np.concatenate([np.arange(len(self.vocab)), side, side])


@dataclass(frozen=True, eq=False)
class Spelling:
    """A map from a word's character n-grams, weighted by tf-idf, to its vector."""

    ngrams: list[str]
    idf: NDArray[np.float32]
    weights: Packed
    rows: NDArray[np.int32]  # of each n-gram in `weights`; those of just the same words share one
    words: list[str]  # that it learnt from, in sorted order


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the target vectors lie."""

    centre: NDArray[np.float32]  # the mean of the unit vectors if the fit removed it, or else zeros
    length: float  # the median


@dataclass(frozen=True, eq=False)
class Forecast:
    """Regressions that tell from a word's signals how near its predictions are to its vector.

    The first axis of the last three is the kind of evidence: context, spelling, or both.
    """

    names: NDArray[np.float32]  # the direction in which the vectors of names lie
    means: NDArray[np.float64]  # of the signals
    spreads: NDArray[np.float64]
    weights: NDArray[np.float64]  # a row for each term, and a column for each outcome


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
    # In a map with no Forecast, the expected cosine is linear in the two predictions' lengths and
    # in the cosine between them.
    intercept: float = 0
    context_slope: float = 0
    spelling_slope: float = 0
    agreement_slope: float = 0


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
    weights: Packed  # C: a row for each column of the source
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
    # Maps before version 3 have none of these.
    forecast: Forecast | None = None
    old_words: list[str] = field(default_factory=list)  # as the vectors list them
    old_vectors: Packed | None = None  # to name a new word's nearest old ones
