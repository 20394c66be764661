"""Model selection for `align`: select a map on validation pairs, and score it on test pairs.

A pair is a source word and its translation in the target space. Each method, such as Procrustes,
gives one candidate map per setting of its hyperparameters.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._compare.alignment_maps import (
    Centres,
    Map,
    fit_candidate_maps,
    fit_self_learning_map,
)
from countbridge._compare.csls import hubness, hubness_sample
from countbridge._io.progress import track
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._spaces.nearest import neighbour_ranks

# The validation set and the test set each take this fraction of the paired source words, but no
# more than `_MAX_HELD_OUT` words.
_HELD_OUT_FRACTION, _MAX_HELD_OUT = 0.15, 1500
# Retrieval searches the target's first words, up to this number, plus all paired target words.
_MAX_RETRIEVAL_WORDS = 50_000
_HUBNESS_SAMPLE_SIZE = 2000
# With at least this many paired source words, self-learning adds little and is skipped.
_SELF_LEARNING_WORD_LIMIT = 5000
_MRR_TOLERANCE = 0.002  # mean reciprocal ranks this close count as tied
_COLUMNS = ["method", "chosen", "top1", "top10", "median_rank", "cosine", "words", "top1_csls"]

_Matrix = NDArray[np.float32]
_Mask = NDArray[np.bool_]


def select_map(
    source: _Matrix,
    target: _Matrix,
    pairs: NDArray[np.intp],
    from_dictionary: bool,
    seed: int,
    threads: int,
) -> tuple[Map, pd.DataFrame]:
    """Return the best map, refitted on all pairs, and each method's scores on the test words.

    `pairs` has shape (n_pairs, 2), and holds source and target row indices. There are two steps:

    1. Choose each method's best candidate by plain cosine retrieval. These are the finalists.
    2. Compare the finalists by retrieval accuracy under CSLS (cosine with a penalty for hubs).

    Step 1 uses cosine because it is far cheaper than CSLS and ranks the candidates similarly.
    """
    # A bilingual dictionary lists mostly frequent words, whose mean vector is far from that of the
    # whole space. So with a dictionary, centre on the mean of each whole space.
    centres = (_space_centre(source), _space_centre(target)) if from_dictionary else None
    task = _RetrievalTask(source, target, pairs, centres, threads)
    words = np.random.default_rng(seed).permutation(np.unique(pairs[:, 0]))
    n_held_out = min(int(_HELD_OUT_FRACTION * len(words)), _MAX_HELD_OUT)
    test, validation = (np.isin(pairs[:, 0], words[i : i + n_held_out]) for i in (0, n_held_out))
    candidates = list(task.fit_candidates(~test & ~validation))
    validation_scores = pd.DataFrame(
        {"method": name, **task.score(mapping, validation)}
        for name, mapping in track(candidates, "aligning", unit="map")
    )
    finalists = [_best_candidate(rows) for _, rows in validation_scores.groupby("method")]
    csls_scores = pd.Series(
        {i: task.csls_accuracy(candidates[i][1], validation) for i in finalists}
    )
    # The standard error of an accuracy on n words is at most 0.5/√n, so finalists that are this
    # close to the best count as tied. The scores under plain cosine retrieval break the tie.
    is_tied = csls_scores >= csls_scores.max() - 0.5 / n_held_out**0.5
    chosen = _best_candidate(validation_scores.loc[csls_scores.index[is_tied]])
    test_scores = pd.DataFrame(
        {"method": name, "chosen": i == chosen, "top1_csls": task.csls_accuracy(mapping, test)}
        | task.score(mapping, test)
        for i, (name, mapping) in enumerate(task.fit_candidates(~test))
        if i in finalists
    )
    [(_, mapping)] = islice(task.fit_candidates(np.ones(len(pairs), bool)), chosen, chosen + 1)
    return mapping, test_scores[_COLUMNS]


def _space_centre(vectors: _Matrix) -> _Matrix:
    rows = vectors[:_MAX_RETRIEVAL_WORDS]
    return np.asarray(unit_rows(rows[rows.any(axis=1)]).mean(axis=0))


def _best_candidate(scores: pd.DataFrame) -> int:
    """Return the index of the candidate with the highest MRR, breaking near-ties by L2 error."""
    return int(scores["error"][scores["mrr"] >= scores["mrr"].max() - _MRR_TOLERANCE].idxmin())


class _RetrievalTask:
    """A retrieval task: fit maps on some pairs, and retrieve the target words of the others."""

    def __init__(
        self,
        source: _Matrix,
        target: _Matrix,
        pairs: NDArray[np.intp],
        centres: Centres | None,
        threads: int,
    ) -> None:
        self._centres = centres
        self._source, self._target, self._pairs, self._threads = source, target, pairs, threads
        pool_rows = np.union1d(np.arange(min(len(target), _MAX_RETRIEVAL_WORDS)), pairs[:, 1])
        self._retrieval_pool = target[pool_rows]
        self._translation_rows = pool_rows.searchsorted(pairs[:, 1])
        self._source_sample = hubness_sample(source, _HUBNESS_SAMPLE_SIZE)

    def fit_candidates(self, train: _Mask) -> Iterator[tuple[str, Map]]:
        """Yield (method name, map) for every candidate, fitted on the pairs selected by `train`."""
        source, target, pairs = self._source, self._target, self._pairs[train]
        yield from fit_candidate_maps(source[pairs[:, 0]], target[pairs[:, 1]], self._centres)
        if len(np.unique(self._pairs[:, 0])) < _SELF_LEARNING_WORD_LIMIT:
            yield (
                "self-learning",
                fit_self_learning_map(source, target, pairs, self._centres, self._threads),
            )

    def score(self, mapping: Map, held_out: _Mask) -> dict[str, float]:
        results = self._retrieve(mapping, held_out, None)
        return {
            "top1": (results["rank"] == 1).mean(),
            "top10": (results["rank"] <= 10).mean(),
            "median_rank": results["rank"].median(),
            "cosine": results["cosine"].mean(),
            "words": len(results),
            "mrr": (1 / results["rank"]).mean(),
            "error": results["error"].mean(),
        }

    def csls_accuracy(self, mapping: Map, held_out: _Mask) -> float:
        penalties = hubness(self._retrieval_pool, mapping(self._source_sample), self._threads) / 2
        return float((self._retrieve(mapping, held_out, penalties)["rank"] == 1).mean())

    def _retrieve(
        self, mapping: Map, held_out: _Mask, penalties: NDArray[np.floating] | None
    ) -> pd.DataFrame:
        """Return the rank, cosine and L2 error of each held-out word's translation.

        If a word has several translations, only the best-ranked one counts.
        """
        source_rows, translation_rows = self._pairs[held_out, 0], self._translation_rows[held_out]
        mapped = mapping(self._source[source_rows])
        translations = self._retrieval_pool[translation_rows]
        columns = {
            "word": source_rows,
            "rank": neighbour_ranks(
                mapped, self._retrieval_pool, translation_rows, self._threads, penalties
            ),
            "cosine": np.einsum(
                "ij,ij->i", unit_rows(mapped), unit_rows(translations), dtype=np.float64
            ),
            "error": row_norms(mapped - translations),
        }
        return pd.DataFrame(columns).sort_values("rank", kind="stable").drop_duplicates("word")
