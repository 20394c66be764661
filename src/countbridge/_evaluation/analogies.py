"""Answer analogy questions with 3CosAdd and 3CosMul (Levy and Goldberg 2014).

In the question "a is to b as c is to ?", a, b and c are the *query words*. Every word in the space
is a candidate answer. Thousands of questions use only a few hundred distinct query words. So their
cosines with each block of candidates are computed once, and reused for all questions and metrics.
"""

import numpy as np
from numpy.typing import NDArray

from countbridge._evaluation.cosines import OOV, CosineSimilarity, QueryMatrix
from countbridge._io.progress import progress
from countbridge._native.jit import kernel
from countbridge._native.matrices import is_sparse
from countbridge._native.threads import map_in_threads

ANALOGY_METRICS = ("cosadd", "cosmul")
COSMUL_EPSILON = 0.001  # prevents division by zero; Levy and Goldberg use the same value
NO_ANSWER = OOV  # not a valid row
_NOT_A_QUERY_WORD = -1
# Candidates per block. This is fixed, so that rounding does not depend on the number of threads.
_BLOCK_SIZE = 256
_BLOCKS_PER_TASK = 64


def answer_analogies(
    similarity: CosineSimilarity,
    questions: NDArray[np.int64],
    canonical_rows: NDArray[np.int64],
    threads: int,
    epsilon: float = COSMUL_EPSILON,
) -> NDArray[np.int64]:
    """Return the row that best answers each question, with shape (n_metrics, n_questions).

    `questions` has shape (n_questions, 3), and holds the rows of a, b and c in "a is to b as c is
    to ?". Those words and their case variants cannot be the answer. `canonical_rows` identifies the
    variants: it maps each row to the first row that has the same word, ignoring case.

    Ties go to the earliest row. If no candidate remains, the answer is `NO_ANSWER`.
    """
    shape = (len(ANALOGY_METRICS), len(questions))
    best_scores, best_rows = _initial_answers(shape)
    if not len(questions):
        return best_rows
    query_rows, positions = np.unique(questions.ravel(), return_inverse=True)
    triples = positions.reshape(-1, 3)
    query_vectors = QueryMatrix(similarity.normalised_rows(query_rows))
    query_of_row = np.full(len(canonical_rows), _NOT_A_QUERY_WORD)
    query_of_row[query_rows] = np.arange(len(query_rows))
    query_of_row = query_of_row[canonical_rows]  # case variants count as the same query word
    # 3CosMul needs non-negative similarities, so Levy and Goldberg use (cos + 1) / 2. Using cos + 1
    # with twice the epsilon gives the same ranking. Sparse non-negative vectors need no shift.
    is_non_negative = is_sparse(similarity.vectors) and similarity.vectors.data.min(initial=0) >= 0
    shift = 0 if is_non_negative else 1
    epsilon *= 1 + shift

    def search(block_starts: range) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        scores, rows = _initial_answers(shape)
        for start in block_starts:
            cosines = query_vectors.cosines(
                similarity.normalised_rows(slice(start, start + _BLOCK_SIZE))
            )
            query_of_column = query_of_row[start : start + _BLOCK_SIZE]
            columns = np.flatnonzero(query_of_column != _NOT_A_QUERY_WORD)
            # Exclude each question's own words: a NaN score never beats the current best.
            cosines[query_of_column[columns], columns] = np.nan
            _update_best_answers(
                cosines, triples, start, np.float32(shift), np.float32(epsilon), scores, rows
            )
        return scores, rows

    block_starts = range(0, len(canonical_rows), _BLOCK_SIZE)
    blocks_per_task = min(_BLOCKS_PER_TASK, -(-len(block_starts) // threads))
    tasks = [
        block_starts[i : i + blocks_per_task] for i in range(0, len(block_starts), blocks_per_task)
    ]
    with progress("analogies", len(tasks), "part") as advance:
        for scores, rows in map_in_threads(search, tasks, threads):
            is_better = scores > best_scores
            best_scores[is_better], best_rows[is_better] = scores[is_better], rows[is_better]
            advance(1)
    return best_rows


def _initial_answers(shape: tuple[int, int]) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Return the best scores and rows before any candidate has been seen."""
    return np.full(shape, -np.inf, dtype=np.float32), np.full(shape, NO_ANSWER, dtype=np.int64)


@kernel()
def _update_best_answers(
    cosines: NDArray[np.float32],
    triples: NDArray[np.int64],
    first_row: int,
    shift: np.float32,
    epsilon: np.float32,
    scores: NDArray[np.float32],
    rows: NDArray[np.int64],
) -> None:
    """Update the best `scores` and `rows` in place with one block of candidates.

    `cosines` has shape (n_query_words, n_candidates). The candidates are consecutive rows of the
    space, starting at `first_row`. `triples` holds each question's a, b and c as rows of `cosines`.
    """
    n_candidates = cosines.shape[1]
    candidate_scores = np.empty((2, n_candidates), dtype=np.float32)
    add_scores, mul_scores = candidate_scores[0], candidate_scores[1]
    for question in range(len(triples)):
        a, b, c = triples[question, 0], triples[question, 1], triples[question, 2]
        best_add, best_mul = scores[0, question], scores[1, question]
        # An argmax would not vectorise, so first test whether any candidate beats the current
        # best. That test does vectorise, and is rarely true.
        improves_add = improves_mul = False
        for column in range(n_candidates):
            cos_a, cos_b, cos_c = cosines[a, column], cosines[b, column], cosines[c, column]
            add_score = cos_b - cos_a + cos_c
            mul_score = (cos_b + shift) * (cos_c + shift) / (cos_a + shift + epsilon)
            add_scores[column], mul_scores[column] = add_score, mul_score
            improves_add |= add_score > best_add
            improves_mul |= mul_score > best_mul
        for metric in range(2):
            if improves_mul if metric else improves_add:
                best, best_column = scores[metric, question], 0
                for column in range(n_candidates):
                    if candidate_scores[metric, column] > best:
                        best, best_column = candidate_scores[metric, column], column
                scores[metric, question], rows[metric, question] = best, first_row + best_column
