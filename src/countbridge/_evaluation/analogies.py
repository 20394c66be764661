"""Answers to analogy questions by CosAdd and CosMul (Levy and Goldberg 2014).

Thousands of questions share some hundreds of words. Each of those words is compared once with each
block of candidates, and both rules read their scores from these cosines.
"""

import numpy as np
from numpy.typing import NDArray

from countbridge._evaluation.cosines import UNKNOWN, Cosines, Probes
from countbridge._io.progress import progress
from countbridge._native.jit import kernel
from countbridge._native.matrices import is_sparse
from countbridge._native.threads import map_in_threads

RULES = ("cosadd", "cosmul")
EPSILON = 0.001  # of CosMul, as Levy and Goldberg (2014) give it
_BLOCK = 256  # fixed, so that rounding does not depend on the number of threads
_BLOCKS_PER_TASK = 64


def answer_analogies(
    space: Cosines,
    questions: NDArray[np.int64],
    representatives: NDArray[np.int64],
    threads: int,
    epsilon: float = EPSILON,
) -> NDArray[np.int64]:
    """For each rule and each question (three rows), the best row; the first one on a tie.

    No row whose representative is in the question is an answer. UNKNOWN if that leaves none.
    """
    shape = (len(RULES), len(questions))
    best_scores, best_rows = _no_answers(shape)
    if not len(questions):
        return best_rows
    asked, positions = np.unique(questions.ravel(), return_inverse=True)
    triples = positions.reshape(-1, 3)
    probes = Probes(space.scaled(asked))
    probe_of = np.full(len(representatives), UNKNOWN)
    probe_of[asked] = np.arange(len(asked))
    probe_of = probe_of[representatives]
    # CosMul needs cosines of at least 0. Halving them all would not change the order.
    shift = 0 if is_sparse(space.vectors) and space.vectors.data.min(initial=0) >= 0 else 1
    epsilon *= 1 + shift

    def search(starts: range) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        scores, rows = _no_answers(shape)
        for start in starts:
            cosines = probes.cosines(space.scaled(slice(start, start + _BLOCK)))
            own = probe_of[start : start + _BLOCK]
            columns = np.flatnonzero(own != UNKNOWN)
            cosines[own[columns], columns] = np.nan  # never greater than anything
            _improve(cosines, triples, start, np.float32(shift), np.float32(epsilon), scores, rows)
        return scores, rows

    starts = range(0, len(representatives), _BLOCK)
    step = min(_BLOCKS_PER_TASK, -(-len(starts) // threads))
    tasks = [starts[first : first + step] for first in range(0, len(starts), step)]
    with progress("analogies", len(tasks), "part") as advance:
        for scores, rows in map_in_threads(search, tasks, threads):
            better = scores > best_scores
            best_scores[better], best_rows[better] = scores[better], rows[better]
            advance(1)
    return best_rows


def _no_answers(shape: tuple[int, int]) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    return np.full(shape, -np.inf, dtype=np.float32), np.full(shape, UNKNOWN, dtype=np.int64)


@kernel()
def _improve(
    cosines: NDArray[np.float32],
    triples: NDArray[np.int64],
    first_row: int,
    shift: np.float32,
    epsilon: np.float32,
    scores: NDArray[np.float32],
    rows: NDArray[np.int64],
) -> None:
    width = cosines.shape[1]
    candidates = np.empty((2, width), dtype=np.float32)
    added, multiplied = candidates[0], candidates[1]
    for question in range(len(triples)):
        a, b, c = triples[question, 0], triples[question, 1], triples[question, 2]
        best_added, best_multiplied = scores[0, question], scores[1, question]
        # A search for the maximum would not vectorise. This does, and seldom finds anything.
        improves_added = improves_multiplied = False
        for column in range(width):
            x, y, z = cosines[a, column], cosines[b, column], cosines[c, column]
            total = y - x + z
            ratio = (y + shift) * (z + shift) / (x + shift + epsilon)
            added[column], multiplied[column] = total, ratio
            improves_added |= total > best_added
            improves_multiplied |= ratio > best_multiplied
        for rule in range(2):
            if improves_multiplied if rule else improves_added:
                best, where = scores[rule, question], 0
                for column in range(width):
                    if candidates[rule, column] > best:
                        best, where = candidates[rule, column], column
                scores[rule, question], rows[rule, question] = best, first_row + where
