"""Scores of a dense or sparse space on benchmarks."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from countbridge._errors import CountbridgeError
from countbridge._evaluation.analogies import RULES, answer_analogies
from countbridge._evaluation.cosines import Rows
from countbridge._evaluation.items import Analogies, Benchmark, Relations, Similarity
from countbridge._evaluation.lexicon import UNKNOWN, Lexicon, all_known
from countbridge._evaluation.relations import maxdiff_accuracy, rate_pairs, rating_correlation
from countbridge._evaluation.scored import Scored
from countbridge._space import Space, row_norms
from countbridge._threads import thread_count

__all__ = ["Scored", "score_benchmarks", "score_each"]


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
    _check_finite(space)
    rows, lexicon = Rows(space.vectors, normalise=cosine), Lexicon(space.words)
    analogy_sets = [each for each in benchmarks if isinstance(each, Analogies)]
    results = []
    with threadpool_limits(1):
        outcomes = _analogy_outcomes(rows, lexicon, analogy_sets, thread_count(threads))
        for benchmark in benchmarks:
            match benchmark:
                case Similarity():
                    results.append([_score_similarity(rows, lexicon, benchmark)])
                case Analogies():
                    results.append(list(_score_analogies(benchmark, next(outcomes))))
                case Relations():
                    results.append(list(_score_relations(rows, lexicon, benchmark)))
    return results


def _check_finite(space: Space) -> None:
    bad = np.flatnonzero(~np.isfinite(row_norms(space.vectors)))
    if len(bad):
        raise CountbridgeError(
            f"the vector of {space.words[bad[0]]!r} holds nan or inf; remove that word"
        )


def _score_similarity(rows: Rows, lexicon: Lexicon, benchmark: Similarity) -> Scored:
    pairs = lexicon.rows(benchmark.pairs, 2)
    items = all_known(pairs)
    cosines = rows.pair_cosines(pairs[items])
    return Scored(benchmark.name, "spearman", len(benchmark), items, cosines, benchmark.gold[items])


def _analogy_outcomes(
    rows: Rows, lexicon: Lexicon, benchmarks: Sequence[Analogies], threads: int
) -> Iterator[NDArray[np.float64]]:
    """For each set, rules by questions: 1 if right, 0 if wrong, NaN if not covered.

    The sets are answered together, since they share words.
    """
    questions = lexicon.rows([question for each in benchmarks for question in each.questions], 4)
    items = all_known(questions)
    answers = answer_analogies(rows, questions[items, :3], lexicon.representatives, threads)
    outcomes = np.full((len(RULES), len(questions)), np.nan)
    right = lexicon.representatives[answers] == questions[items, 3]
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


def _score_relations(rows: Rows, lexicon: Lexicon, benchmark: Relations) -> Iterator[Scored]:
    rated = {
        position: ratings
        for position, category in enumerate(benchmark.categories)
        if (ratings := rate_pairs(rows, lexicon, category)) is not None
    }
    items = np.array(list(rated), dtype=np.int64)
    for metric, measure in (("maxdiff", maxdiff_accuracy), ("spearman", rating_correlation)):
        values = [measure(benchmark.categories[item], ratings) for item, ratings in rated.items()]
        yield Scored(benchmark.name, metric, len(benchmark), items, np.array(values))
