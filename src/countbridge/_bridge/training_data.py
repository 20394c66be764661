"""Select a map's context words and training words, and score predictions on held-out words.

The *training words* are all the words that the final map is fitted on. For tuning and evaluation,
they are divided into train, validation and test splits.

Words are matched to vectors by their *form*, which is usually the word in lower case.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.model import BinScores, FeatureSpec, TargetScale, rescale
from countbridge._bridge.privacy import MIN_STORED_COUNT
from countbridge._errors import CountbridgeError
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._solvers.exact import ExactSolver
from countbridge._solvers.products import column_tiles
from countbridge._solvers.tuning import Split
from countbridge._spaces.matching import MIN_SHARED_WORDS, Overlap
from countbridge._spaces.nearest import neighbour_ranks
from countbridge._text.vocabulary import Vocabulary

_MAX_CONTEXTS = 100_000
_MIN_RELIABLE_COUNT = 10
# A training word normally needs _MIN_RELIABLE_COUNT occurrences. If too few words qualify, the next
# most frequent words are added until there are _ENOUGH_TRAINING_WORDS.
_ENOUGH_TRAINING_WORDS, _MAX_TRAINING_WORDS = 5000, 50_000
_HELD_OUT_FRACTION, _MAX_HELD_OUT = 0.3, 2400
_MAX_RARE_WORDS_PER_GROUP = 1500  # see `choose_rare_words`

_Rows = NDArray[np.int64]

# Held-out words are induced from each of these numbers of occurrences, and scored separately.
OCCURRENCE_BINS = (1, 2, 4, 8, 16, 32, 128, 512)
MIN_BIN_WORDS = 10

# At this solver tolerance, the ridge objective exceeds its minimum by at most about 1% of the
# targets' sum of squares. Prediction error varies far more than that from word to word.
_TOLERANCE = 0.1
_BATCH_SIZE = 4096
# The rank of the solver's preconditioner. A low rank is enough for unit-norm rows at our penalties.
_SKETCH_RANK = 64


def build_context_vocabulary(overlap: Overlap, include_unseen: bool) -> Vocabulary:
    """Choose the context words, in decreasing order of frequency.

    `include_unseen` adds words that have a vector but are rare or absent in the corpus, since they
    may occur in the text that is later used for induction.
    """
    counts = overlap.counts
    training_words = set(overlap.shared[:_MAX_TRAINING_WORDS])
    forms = {form for form, count in counts.items() if count >= MIN_STORED_COUNT} | training_words
    if include_unseen:
        forms.update(overlap.shared, overlap.forms_in_first_rows)
    ranked_forms = sorted(forms, key=lambda form: (form not in training_words, -counts[form], form))
    words = sorted(ranked_forms[:_MAX_CONTEXTS], key=lambda form: (-counts[form], form))
    return Vocabulary(words, np.array([counts[word] for word in words], np.int64))


def choose_training_words(
    overlap: Overlap, vocab: Vocabulary, has_context: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[_Rows, Split]:
    """Return the vocabulary ids of the words to fit on, and their train/validation/test split."""
    ids = np.array([vocab.index[form] for form in overlap.shared[:_MAX_TRAINING_WORDS]])
    ids = ids[has_context[ids]]
    if len(ids) < MIN_SHARED_WORDS:
        raise CountbridgeError(
            f"only {len(ids):,} words in the corpus have both a vector and a context word, but at "
            f"least {MIN_SHARED_WORDS} are needed; use running text, not a word list"
        )
    ids = ids[: max(_ENOUGH_TRAINING_WORDS, np.sum(vocab.counts[ids] >= _MIN_RELIABLE_COUNT))]
    n_validation = min(int(_HELD_OUT_FRACTION * len(ids)), _MAX_HELD_OUT) // 2
    validation, test, train = map(
        np.sort, np.split(rng.permutation(len(ids)), [n_validation, 2 * n_validation])
    )
    return ids, Split(train, validation, test)


def choose_rare_words(
    overlap: Overlap, vocab: Vocabulary, is_candidate: NDArray[np.bool_], rng: np.random.Generator
) -> _Rows:
    """Sample rare words that have a vector, to stand in for OOV words during calibration.

    `is_candidate` marks the words that have a context but are not training words. OOV words are
    often proper names, so names and other words are sampled as two groups with equal size limits.
    """
    ids = rng.permutation(
        [i for i in np.flatnonzero(is_candidate) if vocab.words[i] in overlap.row_by_form]
    )
    is_name = np.array([overlap.is_name(vocab.words[i]) for i in ids], bool)
    groups = [group[:_MAX_RARE_WORDS_PER_GROUP] for group in (ids[is_name], ids[~is_name])]
    return np.sort(np.concatenate(groups)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores predictions against the true vectors, in the original (uncentred) target space.

    `rescale` converts the `raw_predictions` argument to vectors in that space. The `rows` argument
    holds each predicted word's index in `words`.
    """

    words: list[str]
    targets: NDArray[np.float32]  # L2-normalised vectors of `words`
    n_candidates: int  # ranks are computed among the first `n_candidates` words
    scale: TargetScale
    threads: int

    def mrr(self, raw_predictions: NDArray[np.float32], rows: _Rows) -> float:
        """Return the mean reciprocal rank of the true words among the predictions' neighbours."""
        return float(np.mean(1 / self._ranks(raw_predictions, rows)))

    def score(
        self,
        occurrences: int,
        raw_predictions: NDArray[np.float32],
        rows: _Rows,
        subword_weight: float,
    ) -> BinScores:
        """Compute the cosine and rank metrics of the predictions for the given rows."""
        true_vectors = self.targets[rows]
        predicted = unit_rows(rescale(raw_predictions, self.scale))
        cosines = np.einsum("ij,ij->i", predicted, true_vectors)
        mean = unit_rows(self.targets[: self.n_candidates].mean(axis=0, keepdims=True))[0]
        ranks = self._ranks(raw_predictions, rows)
        return BinScores(
            occurrences,
            len(rows),
            float(cosines.mean()),
            float(np.mean(true_vectors @ mean)),
            float(np.mean(1 / ranks)),
            float(np.median(ranks)),
            subword_weight,
        )

    def _ranks(self, raw_predictions: NDArray[np.float32], rows: _Rows) -> NDArray[np.int64]:
        predicted = rescale(raw_predictions, self.scale)
        return neighbour_ranks(predicted, self.targets[: self.n_candidates], rows, self.threads)


def build_scorer(
    words: list[str], vectors: NDArray[np.float32], n_candidates: int, centred: bool, threads: int
) -> Scorer:
    """Build a scorer. If `centred`, it adds the mean of the unit vectors to each prediction."""
    targets = unit_rows(vectors)
    centre = (targets[:n_candidates].mean(axis=0, dtype=np.float64) * centred).astype(np.float32)
    scale = TargetScale(centre, float(np.median(row_norms(vectors[:n_candidates]))))
    return Scorer(words, targets, n_candidates, scale, threads)


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The inputs for fitting a map, by either the "best" or the "paper" recipe (see fit.py).

    `split` and `validation_rows` hold positions in `word_ids`. The positions are also valid in
    `scorer.words`, which starts with the same words.
    """

    overlap: Overlap
    feature_spec: FeatureSpec
    source: sparse.csr_array  # the weighted context counts of every vocabulary word
    word_ids: NDArray[np.int64]  # vocabulary ids of the training words, in all three splits
    split: Split
    # The validation words' weighted context counts, in two stacked blocks. The upper block counts
    # all occurrences of each word, and the lower block counts only a few.
    validation_source: sparse.csr_array
    validation_rows: NDArray[np.int64]
    scorer: Scorer
    seed: int

    def centred_vectors(self, forms: list[str]) -> NDArray[np.float16]:
        """Return the words' L2-normalised, centred vectors. Words with no vector get zeros."""
        centre = self.scorer.scale.centre
        vectors = np.empty((len(forms), len(centre)), np.float16)
        for start in range(0, len(forms), _BATCH_SIZE):
            block = unit_rows(self.overlap.vectors(forms[start : start + _BATCH_SIZE]))
            vectors[start : start + len(block)] = block - block.any(axis=1, keepdims=True) * centre
        return vectors


class SparseRidge:
    """A ridge solver for sparse inputs.

    To save memory, it solves for a few target columns at a time and stores float16 weights.
    """

    def __init__(
        self, source: sparse.csr_array, rows: _Rows | None, seed: int, threads: int
    ) -> None:
        self._n_features = source.shape[1]
        self._solver = ExactSolver(source, rows, threads=threads, seed=seed, rank=_SKETCH_RANK)

    def solve(self, targets: NDArray[np.floating], penalty: float) -> NDArray[np.float16]:
        """Return the ridge weights. `penalty` is the L2 coefficient times the number of rows."""
        weights = np.empty((self._n_features, targets.shape[1]), np.float16)
        for tile in column_tiles(targets.shape[1]):
            solution = self._solver.solve(
                targets[:, tile], penalty / len(targets), tolerance=_TOLERANCE
            )
            weights[:, tile] = solution.weights
        return weights
