"""Scores a dense or sparse space on similarities, analogies and SemEval's relations."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from countbridge._evaluation.analogies import EPSILON, RULES, answer_analogies
from countbridge._evaluation.benchmarks import Analogies, Benchmark, Category, Relations, Similarity
from countbridge._evaluation.cosines import UNKNOWN, Cosines, WordMatcher, all_known
from countbridge._evaluation.scores import Scored
from countbridge._native.threads import one_blas_thread, thread_count
from countbridge._spaces.space import Space, finite_norms
from countbridge._stats.bootstrap import spearman

_NO_OFFSET = 1e-12  # a squared length that only rounding can give
_DECIMALS = 12


def score_benchmarks(
    space: Space,
    benchmarks: Iterable[Benchmark],
    threads: int | None = None,
    *,
    cosine: bool = True,
    epsilon: float = EPSILON,
) -> list[Scored]:
    """A result for each benchmark, part and metric, in the order of `benchmarks`.

    Which items are covered depends on the words alone. No result depends on `threads`.
    Without `cosine`, rows are compared by dot product, and none may be longer than 1.
    `epsilon` is CosMul's.
    """
    grouped = score_each(space, list(benchmarks), threads, cosine=cosine, epsilon=epsilon)
    return [scored for results in grouped for scored in results]


def score_each(
    space: Space,
    benchmarks: Sequence[Benchmark],
    threads: int | None = None,
    *,
    cosine: bool = True,
    epsilon: float = EPSILON,
) -> list[list[Scored]]:
    """The same results, in a list for each benchmark."""
    finite_norms(space, "the space")
    rows, matcher = Cosines(space.vectors, normalise=cosine), WordMatcher(space.words)
    analogy_sets = [each for each in benchmarks if isinstance(each, Analogies)]
    results = []
    with one_blas_thread():
        outcomes = _analogy_outcomes(rows, matcher, analogy_sets, thread_count(threads), epsilon)
        for benchmark in benchmarks:
            match benchmark:
                case Similarity():
                    results.append([_score_similarity(rows, matcher, benchmark)])
                case Analogies():
                    results.append(list(_score_analogies(benchmark, next(outcomes))))
                case Relations():
                    results.append(list(_score_relations(rows, matcher, benchmark)))
    return results


def _score_similarity(rows: Cosines, matcher: WordMatcher, benchmark: Similarity) -> Scored:
    pairs = matcher.rows(benchmark.pairs, 2)
    items = all_known(pairs)
    cosines = rows.pair_cosines(pairs[items])
    return Scored(benchmark.name, "spearman", len(benchmark), items, cosines, benchmark.gold[items])


def _analogy_outcomes(
    rows: Cosines,
    matcher: WordMatcher,
    benchmarks: Sequence[Analogies],
    threads: int,
    epsilon: float,
) -> Iterator[NDArray[np.float64]]:
    """For each set, rules by questions: 1 if right, 0 if wrong, NaN if not covered.

    The sets are answered together, since they share words.
    """
    questions = matcher.rows([question for each in benchmarks for question in each.questions], 4)
    items = all_known(questions)
    answers = answer_analogies(
        rows, questions[items, :3], matcher.representatives, threads, epsilon
    )
    outcomes = np.full((len(RULES), len(questions)), np.nan)
    right = matcher.representatives[answers] == questions[items, 3]
    outcomes[:, items] = right & (answers != UNKNOWN)
    yield from np.split(outcomes, np.cumsum([len(each) for each in benchmarks])[:-1], axis=1)


def _score_analogies(benchmark: Analogies, outcomes: NDArray[np.float64]) -> Iterator[Scored]:
    subsets = {benchmark.name: outcomes}
    for part, questions in benchmark.parts.items():
        subsets[f"{benchmark.name}_{part}"] = outcomes[:, questions]
    for name, subset in subsets.items():
        items = np.flatnonzero(~np.isnan(subset[0]))
        for rule, values in zip(RULES, subset, strict=True):
            yield Scored(name, rule, len(values), items, values[items])


def _score_relations(rows: Cosines, matcher: WordMatcher, benchmark: Relations) -> Iterator[Scored]:
    rated = {
        position: ratings
        for position, category in enumerate(benchmark.categories)
        if (ratings := rate_pairs(rows, matcher, category)) is not None
    }
    items = np.array(list(rated), dtype=np.int64)
    for metric, measure in (("maxdiff", maxdiff_accuracy), ("spearman", rating_correlation)):
        values = [measure(benchmark.categories[item], ratings) for item, ratings in rated.items()]
        yield Scored(benchmark.name, metric, len(benchmark), items, np.array(values))


def rate_pairs(
    space: Cosines, matcher: WordMatcher, category: Category
) -> NDArray[np.float64] | None:
    """The mean cosine of each pair's offset with the prototypes' offsets, of unit vectors.

    A pair with an unknown word gets 0. None if no prototype is known.
    """
    prototypes = matcher.rows(category.prototypes, 2)
    prototypes = prototypes[all_known(prototypes)]
    if not len(prototypes):
        return None
    pairs = matcher.rows(category.pairs, 2)
    known = all_known(pairs)
    rows, positions = np.unique(np.vstack([prototypes, pairs[known]]).ravel(), return_inverse=True)
    first, second = positions.reshape(-1, 2).T
    cosines = space.gram(rows)
    word_by_offset = cosines[:, second] - cosines[:, first]
    products = word_by_offset[second] - word_by_offset[first]
    squares = np.diag(products)
    lengths = np.sqrt(np.where(squares > _NO_OFFSET, squares, np.inf))
    between = products / np.outer(lengths, lengths)
    ratings = np.zeros(len(pairs))
    ratings[known] = between[len(prototypes) :, : len(prototypes)].mean(axis=1)
    return ratings.round(_DECIMALS)  # ties stay ties


def maxdiff_accuracy(category: Category, ratings: NDArray[np.float64]) -> float:
    """How often the highest and the lowest rated choice are those that people voted for."""
    rated = ratings[category.choices]
    questions = np.arange(len(rated))
    least = category.least[questions, rated.argmin(axis=1)]
    most = category.most[questions, rated.argmax(axis=1)]
    return float((least.mean() + most.mean()) / 2)


def rating_correlation(category: Category, ratings: NDArray[np.float64]) -> float:
    """Ratings that are all alike tell nothing, and count as 0."""
    return float(np.nan_to_num(spearman(ratings, category.gold)))
