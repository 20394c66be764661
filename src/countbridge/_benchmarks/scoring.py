"""Scores of a dense or sparse space on benchmarks."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from countbridge._benchmarks.analogies import RULES, answer_analogies
from countbridge._benchmarks.cosines import Cosines
from countbridge._benchmarks.items import Analogies, Benchmark, Relations, Similarity
from countbridge._benchmarks.matching import UNKNOWN, WordMatcher, all_known
from countbridge._benchmarks.relations import maxdiff_accuracy, rate_pairs, rating_correlation
from countbridge._benchmarks.scored import Scored
from countbridge._native.blas import one_blas_thread
from countbridge._native.threads import thread_count
from countbridge._spaces.space import Space, finite_norms


def score_benchmarks(
    space: Space,
    benchmarks: Iterable[Benchmark],
    threads: int | None = None,
    *,
    cosine: bool = True,
) -> list[Scored]:
    """A result for each benchmark, part and metric, in the order of `benchmarks`.

    Which items are covered depends on the words alone. No result depends on `threads`.
    Without `cosine`, rows are compared by dot product, and none may be longer than 1.
    """
    grouped = score_each(space, list(benchmarks), threads, cosine=cosine)
    return [scored for results in grouped for scored in results]


def score_each(
    space: Space,
    benchmarks: Sequence[Benchmark],
    threads: int | None = None,
    *,
    cosine: bool = True,
) -> list[list[Scored]]:
    """The same results, in a list for each benchmark."""
    finite_norms(space, "the space")
    rows, matcher = Cosines(space.vectors, normalise=cosine), WordMatcher(space.words)
    analogy_sets = [each for each in benchmarks if isinstance(each, Analogies)]
    results = []
    with one_blas_thread():
        outcomes = _analogy_outcomes(rows, matcher, analogy_sets, thread_count(threads))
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
    rows: Cosines, matcher: WordMatcher, benchmarks: Sequence[Analogies], threads: int
) -> Iterator[NDArray[np.float64]]:
    """For each set, rules by questions: 1 if right, 0 if wrong, NaN if not covered.

    The sets are answered together, since they share words.
    """
    questions = matcher.rows([question for each in benchmarks for question in each.questions], 4)
    items = all_known(questions)
    answers = answer_analogies(rows, questions[items, :3], matcher.representatives, threads)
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
