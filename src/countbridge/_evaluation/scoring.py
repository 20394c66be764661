"""Score a dense or sparse space on word similarity, analogies and SemEval-2012 relations.

A word pair or an analogy question is *covered* if all its words have vectors. In SemEval, each
category is a semantic relation, and its *prototypes* are word pairs that exemplify the relation.
A category counts as covered if it has at least one covered prototype.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from countbridge._evaluation.analogies import (
    ANALOGY_METRICS,
    COSMUL_EPSILON,
    NO_ANSWER,
    answer_analogies,
)
from countbridge._evaluation.benchmarks import Analogies, Benchmark, Category, Relations, Similarity
from countbridge._evaluation.cosines import CosineSimilarity, WordMatcher, covered_items
from countbridge._evaluation.scores import BenchmarkScore
from countbridge._native.threads import one_blas_thread, thread_count
from countbridge._spaces.space import Space, require_finite
from countbridge._stats.bootstrap import spearman

# An offset (a difference of two word vectors) counts as zero if its squared norm is below this.
_MIN_SQUARED_OFFSET = 1e-12
_RATING_DECIMALS = 12


def score_benchmarks(
    space: Space,
    benchmarks: Iterable[Benchmark],
    threads: int | None = None,
    *,
    cosine: bool = True,
    epsilon: float = COSMUL_EPSILON,
) -> list[BenchmarkScore]:
    """Return one score per benchmark, subset and metric, in the order of `benchmarks`.

    Every word in the vocabulary counts as having a vector, even if its row is all zero.
    If `cosine` is False, rows are compared by dot product and their norms must be at most 1.
    `epsilon` is added to the denominator of 3CosMul. `threads` does not affect the result.
    """
    score_lists = score_per_benchmark(
        space, list(benchmarks), threads, cosine=cosine, epsilon=epsilon
    )
    return [score for scores in score_lists for score in scores]


def score_per_benchmark(
    space: Space,
    benchmarks: Sequence[Benchmark],
    threads: int | None = None,
    *,
    cosine: bool = True,
    epsilon: float = COSMUL_EPSILON,
) -> list[list[BenchmarkScore]]:
    """Score the space like `score_benchmarks`, but return a separate list for each benchmark."""
    require_finite(space, "the space")
    similarity = CosineSimilarity(space.vectors, normalise=cosine)
    matcher = WordMatcher(space.words)
    analogy_sets = [benchmark for benchmark in benchmarks if isinstance(benchmark, Analogies)]
    results = []
    with one_blas_thread():
        outcomes = _analogy_outcomes(
            similarity, matcher, analogy_sets, thread_count(threads), epsilon
        )
        for benchmark in benchmarks:
            match benchmark:
                case Similarity():
                    results.append([_score_similarity(similarity, matcher, benchmark)])
                case Analogies():
                    results.append(list(_score_analogies(benchmark, next(outcomes))))
                case Relations():
                    results.append(list(_score_relations(similarity, matcher, benchmark)))
    return results


def _score_similarity(
    similarity: CosineSimilarity, matcher: WordMatcher, benchmark: Similarity
) -> BenchmarkScore:
    pairs = matcher.find_rows(benchmark.pairs, 2)
    covered_indices = covered_items(pairs)
    cosines, gold = similarity.pair_cosines(pairs[covered_indices]), benchmark.gold[covered_indices]
    return BenchmarkScore(
        benchmark.name, "spearman", len(benchmark), covered_indices, cosines, gold
    )


def _analogy_outcomes(
    similarity: CosineSimilarity,
    matcher: WordMatcher,
    benchmarks: Sequence[Analogies],
    threads: int,
    epsilon: float,
) -> Iterator[NDArray[np.float64]]:
    """Yield an array of shape (n_metrics, n_questions) for each analogy benchmark.

    An entry is 1 if the answer is correct, 0 if it is wrong, and NaN if the question is not
    covered. All benchmarks are answered in one pass, because they share words.
    """
    questions = matcher.find_rows(
        [question for benchmark in benchmarks for question in benchmark.questions], 4
    )
    covered_indices = covered_items(questions)
    answers = answer_analogies(
        similarity, questions[covered_indices, :3], matcher.canonical_rows, threads, epsilon
    )
    outcomes = np.full((len(ANALOGY_METRICS), len(questions)), np.nan)
    is_correct = matcher.canonical_rows[answers] == questions[covered_indices, 3]
    outcomes[:, covered_indices] = is_correct & (answers != NO_ANSWER)
    yield from np.split(
        outcomes, np.cumsum([len(benchmark) for benchmark in benchmarks])[:-1], axis=1
    )


def _score_analogies(
    benchmark: Analogies, outcomes: NDArray[np.float64]
) -> Iterator[BenchmarkScore]:
    """Yield the accuracy under each metric, for the whole benchmark and then for each subset."""
    outcomes_by_name = {benchmark.name: outcomes}
    for subset_name, question_indices in benchmark.parts.items():
        outcomes_by_name[f"{benchmark.name}_{subset_name}"] = outcomes[:, question_indices]
    for name, subset_outcomes in outcomes_by_name.items():
        covered_indices = np.flatnonzero(~np.isnan(subset_outcomes[0]))
        for metric, values in zip(ANALOGY_METRICS, subset_outcomes, strict=True):
            yield BenchmarkScore(
                name, metric, len(values), covered_indices, values[covered_indices]
            )


def _score_relations(
    similarity: CosineSimilarity, matcher: WordMatcher, benchmark: Relations
) -> Iterator[BenchmarkScore]:
    """Yield the MaxDiff and Spearman scores, on the categories with a covered prototype."""
    ratings_by_category = {
        index: ratings
        for index, category in enumerate(benchmark.categories)
        if (ratings := rate_pairs(similarity, matcher, category)) is not None
    }
    covered_indices = np.array(list(ratings_by_category), dtype=np.int64)
    for metric, compute_metric in (("maxdiff", maxdiff_accuracy), ("spearman", rating_correlation)):
        values = [
            compute_metric(benchmark.categories[index], ratings)
            for index, ratings in ratings_by_category.items()
        ]
        yield BenchmarkScore(
            benchmark.name, metric, len(benchmark), covered_indices, np.array(values)
        )


def rate_pairs(
    similarity: CosineSimilarity, matcher: WordMatcher, category: Category
) -> NDArray[np.float64] | None:
    """Rate each word pair by the mean cosine between its offset and the prototypes' offsets.

    An offset is the difference between the two L2-normalised word vectors. A pair with an
    out-of-vocabulary word is rated 0. The result is None if no prototype is covered.
    """
    prototypes = matcher.find_rows(category.prototypes, 2)
    prototypes = prototypes[covered_items(prototypes)]
    if not len(prototypes):
        return None
    pairs = matcher.find_rows(category.pairs, 2)
    covered_indices = covered_items(pairs)
    rows, positions = np.unique(
        np.vstack([prototypes, pairs[covered_indices]]).ravel(), return_inverse=True
    )
    first, second = positions.reshape(-1, 2).T
    cosines = similarity.gram(rows)
    word_dot_offset = cosines[:, second] - cosines[:, first]
    offset_dot_offset = word_dot_offset[second] - word_dot_offset[first]
    squared_norms = np.diag(offset_dot_offset)
    norms = np.sqrt(np.where(squared_norms > _MIN_SQUARED_OFFSET, squared_norms, np.inf))
    offset_cosines = offset_dot_offset / np.outer(norms, norms)
    ratings = np.zeros(len(pairs))
    ratings[covered_indices] = offset_cosines[len(prototypes) :, : len(prototypes)].mean(axis=1)
    return ratings.round(_RATING_DECIMALS)  # keep tied ratings equal despite floating-point noise


def maxdiff_accuracy(category: Category, ratings: NDArray[np.float64]) -> float:
    """Return the accuracy on the category's MaxDiff questions.

    Each question asks for the most and the least typical of four word pairs. The model answers
    with its highest- and lowest-rated pairs. An answer is correct if that pair got the most human
    votes as the most (or least) typical. A tie for the most votes also counts.
    """
    choice_ratings = ratings[category.choices]
    questions = np.arange(len(choice_ratings))
    least_correct = category.least[questions, choice_ratings.argmin(axis=1)]
    most_correct = category.most[questions, choice_ratings.argmax(axis=1)]
    return float((least_correct.mean() + most_correct.mean()) / 2)


def rating_correlation(category: Category, ratings: NDArray[np.float64]) -> float:
    """Return the Spearman correlation with the gold ratings, or 0 if `ratings` is constant."""
    return float(np.nan_to_num(spearman(ratings, category.gold)))
