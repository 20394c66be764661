"""What a map is learnt from: its contexts and training words, and their scorer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.model import Bin, Features, TargetScale, rescale
from countbridge._bridge.privacy import MIN_STORED_COUNT
from countbridge._errors import CountbridgeError
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._solvers.exact import ExactSolver
from countbridge._solvers.products import column_tiles
from countbridge._solvers.tuning import Split
from countbridge._spaces.matching import MIN_SHARED, Overlap
from countbridge._spaces.space import neighbour_ranks
from countbridge._text.vocabulary import Vocabulary

_MAX_CONTEXTS = 100_000
_RELIABLE_COUNT = 10
_ENOUGH_TRAINING, _MAX_TRAINING = 5000, 50_000
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.3, 2400
_MAX_RARE = 1500  # of names, and of other words

_Rows = NDArray[np.int64]

OCCURRENCES = (1, 2, 4, 8, 16, 32, 128, 512)
MIN_WORDS = 10  # in a bin

# The objective is then within 1% of ‖T‖² of its minimum, far below the noise between words.
_TOLERANCE = 0.1
_WORDS_AT_ONCE = 4096
_SKETCH_RANK = 64  # rows of unit length under such penalties need little preconditioning


def context_vocabulary(overlap: Overlap, with_unseen: bool) -> Vocabulary:
    """`with_unseen` adds words that only the vectors have, for the sake of fresh text."""
    counts = overlap.counts
    trained = set(overlap.shared[:_MAX_TRAINING])
    forms = {form for form, count in counts.items() if count >= MIN_STORED_COUNT} | trained
    if with_unseen:
        forms.update(overlap.shared, overlap.listed)
    kept = sorted(forms, key=lambda form: (form not in trained, -counts[form], form))
    words = sorted(kept[:_MAX_CONTEXTS], key=lambda form: (-counts[form], form))
    return Vocabulary(words, np.array([counts[word] for word in words], np.int64))


def choose_training_words(
    overlap: Overlap, vocab: Vocabulary, has_context: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[_Rows, Split]:
    """The vocabulary ids of the words to learn from, and a split of the positions among those."""
    ids = np.array([vocab.index[form] for form in overlap.shared[:_MAX_TRAINING]])
    ids = ids[has_context[ids]]
    if len(ids) < MIN_SHARED:
        raise CountbridgeError(
            f"only {len(ids):,} words of the corpus have both a vector and another word on their "
            f"line, and at least {MIN_SHARED} are needed; give running text, not a word list"
        )
    ids = ids[: max(_ENOUGH_TRAINING, np.sum(vocab.counts[ids] >= _RELIABLE_COUNT))]
    half = min(int(_HELD_OUT_SHARE * len(ids)), _MAX_HELD_OUT) // 2
    validation, test, train = map(np.sort, np.split(rng.permutation(len(ids)), [half, 2 * half]))
    return ids, Split(train, validation, test)


def choose_rare_words(
    overlap: Overlap, vocab: Vocabulary, unused: NDArray[np.bool_], rng: np.random.Generator
) -> _Rows:
    """Some of the `unused` ids that have a vector, to learn what to expect of words like new ones.

    New words are rare and are often names, so up to half are listed only with a capital.
    """
    ids = rng.permutation(
        [at for at in np.flatnonzero(unused) if vocab.words[at] in overlap.row_of]
    )
    is_name = np.array([overlap.is_name(vocab.words[at]) for at in ids], bool)
    chosen = np.append(ids[is_name][:_MAX_RARE], ids[~is_name][:_MAX_RARE])
    return np.sort(chosen).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Compares predictions with the true vectors, in the user's space as it is."""

    words: list[str]
    targets: NDArray[np.float32]  # their vectors, at unit length
    ranked: int  # a rank is among so many of the first words
    scale: TargetScale
    threads: int

    def mrr(self, directions: NDArray[np.float32], rows: _Rows) -> float:
        """The mean reciprocal rank of each true vector among its prediction's neighbours."""
        return float(np.mean(1 / self._ranks(directions, rows)))

    def score(
        self, occurrences: int, directions: NDArray[np.float32], rows: _Rows, spelling_weight: float
    ) -> Bin:
        """How near the predictions for these words come, by cosine and by rank."""
        truth = self.targets[rows]
        cosines = np.einsum("ij,ij->i", unit_rows(rescale(directions, self.scale)), truth)
        mean = unit_rows(self.targets[: self.ranked].mean(axis=0, keepdims=True))[0]
        ranks = self._ranks(directions, rows)
        return Bin(
            occurrences,
            len(rows),
            float(cosines.mean()),
            float(np.mean(truth @ mean)),
            float(np.mean(1 / ranks)),
            float(np.median(ranks)),
            spelling_weight,
        )

    def _ranks(self, directions: NDArray[np.float32], rows: _Rows) -> NDArray[np.int64]:
        predicted = rescale(directions, self.scale)
        return neighbour_ranks(predicted, self.targets[: self.ranked], rows, self.threads)


def scorer_for(
    words: list[str], vectors: NDArray[np.float32], ranked: int, centred: bool, threads: int
) -> Scorer:
    """A scorer for these words. If `centred`, predictions start from their mean direction."""
    targets = unit_rows(vectors)
    centre = (targets[:ranked].mean(axis=0, dtype=np.float64) * centred).astype(np.float32)
    scale = TargetScale(centre, float(np.median(row_norms(vectors[:ranked]))))
    return Scorer(words, targets, ranked, scale, threads)


@dataclass(frozen=True, eq=False)
class TrainingData:
    """`split` and `validation_rows` are positions in `words`, the first of the scorer's words."""

    overlap: Overlap
    features: Features
    rows: sparse.csr_array  # of the whole vocabulary
    words: NDArray[np.int64]  # the vocabulary ids of those to learn from
    split: Split
    validation_source: sparse.csr_array  # from all of a word's occurrences, or from a few
    validation_rows: NDArray[np.int64]
    scorer: Scorer
    seed: int

    def centred(self, forms: list[str]) -> NDArray[np.float16]:
        """The words' vectors at unit length, less their mean. Zeros for a word with none."""
        centre = self.scorer.scale.centre
        vectors = np.empty((len(forms), len(centre)), np.float16)
        for start in range(0, len(forms), _WORDS_AT_ONCE):
            block = unit_rows(self.overlap.vectors(forms[start : start + _WORDS_AT_ONCE]))
            vectors[start : start + len(block)] = block - block.any(axis=1, keepdims=True) * centre
        return vectors


class SparseRidge:
    """Solves a few columns at a time and keeps half precision, to spare memory."""

    def __init__(
        self, source: sparse.csr_array, rows: _Rows | None, seed: int, threads: int
    ) -> None:
        self._columns = source.shape[1]
        self._solver = ExactSolver(source, rows, threads=threads, seed=seed, rank=_SKETCH_RANK)

    def solve(self, targets: NDArray[np.floating], penalty: float) -> NDArray[np.float16]:
        """The weights, where `penalty` is n·l2."""
        weights = np.empty((self._columns, targets.shape[1]), np.float16)
        for tile in column_tiles(targets.shape[1]):
            solved = self._solver.solve(
                targets[:, tile], penalty / len(targets), tolerance=_TOLERANCE
            )
            weights[:, tile] = solved.weights
        return weights
