"""Chooses among `align`'s maps on held-out pairs of words, and scores them on further ones."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._compare.alignment_maps import Centres, Map, candidate_maps, self_learnt_map
from countbridge._compare.csls import hubness, hubness_sample
from countbridge._io.progress import track
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._spaces.space import neighbour_ranks

_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.15, 1500  # source words, to choose on and again to report on
_RANKED_AMONG = 50_000  # of the target's first words, beside those that are paired
_HUBNESS_SAMPLE = 2000
_MAX_SEED_WORDS = 5000  # a larger dictionary leaves self-learning little to add
_NEAR_TIE = 0.002  # of mean reciprocal ranks
_QUALITY = ["method", "chosen", "top1", "top10", "median_rank", "cosine", "words", "top1_csls"]

_Matrix = NDArray[np.float32]
_Mask = NDArray[np.bool_]


def choose_map(
    source: _Matrix,
    target: _Matrix,
    pairs: NDArray[np.intp],
    from_dictionary: bool,
    seed: int,
    threads: int,
) -> tuple[Map, pd.DataFrame]:
    """Return the best map, refitted on all pairs, and each method's scores on the test words.

    `pairs` has a source row and a target row for each. The method is chosen by CSLS. Its settings
    are chosen by cosine, which is far cheaper and ranks them much alike.
    """
    # A dictionary's words are mostly frequent ones, whose mean lies far from that of the space.
    centres = (_centre(source), _centre(target)) if from_dictionary else None
    task = _Task(source, target, pairs, centres, threads)
    words = np.random.default_rng(seed).permutation(np.unique(pairs[:, 0]))
    size = min(int(_HELD_OUT_SHARE * len(words)), _MAX_HELD_OUT)
    test, validation = (np.isin(pairs[:, 0], words[at : at + size]) for at in (0, size))
    candidates = list(task.candidates(~test & ~validation))
    tried = pd.DataFrame(
        {"method": name, **task.scores(move, validation)}
        for name, move in track(candidates, "aligning", unit="map")
    )
    finalists = [_winner(rows) for _, rows in tried.groupby("method")]
    by_csls = pd.Series({at: task.top1_by_csls(candidates[at][1], validation) for at in finalists})
    # Methods within one standard error of the best are tied, and the cosine decides among them.
    is_tied = by_csls >= by_csls.max() - 0.5 / size**0.5
    chosen = _winner(tried.loc[by_csls.index[is_tied]])
    quality = pd.DataFrame(
        {"method": name, "chosen": at == chosen, "top1_csls": task.top1_by_csls(move, test)}
        | task.scores(move, test)
        for at, (name, move) in enumerate(task.candidates(~test))
        if at in finalists
    )
    [(_, move)] = islice(task.candidates(np.ones(len(pairs), bool)), chosen, chosen + 1)
    return move, quality[_QUALITY]


def _centre(vectors: _Matrix) -> _Matrix:
    rows = vectors[:_RANKED_AMONG]
    return np.asarray(unit_rows(rows[rows.any(axis=1)]).mean(axis=0))


def _winner(rows: pd.DataFrame) -> int:
    """Of maps that rank the right words equally high, pick the one that comes nearest to them."""
    return int(rows["error"][rows["mrr"] >= rows["mrr"].max() - _NEAR_TIE].idxmin())


class _Task:
    """Fits maps on some of the pairs, and retrieves the partners of the others."""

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
        among = np.union1d(np.arange(min(len(target), _RANKED_AMONG)), pairs[:, 1])
        self._rivals, self._partners = target[among], among.searchsorted(pairs[:, 1])
        self._sample = hubness_sample(source, _HUBNESS_SAMPLE)

    def candidates(self, used: _Mask) -> Iterator[tuple[str, Map]]:
        source, target, pairs = self._source, self._target, self._pairs[used]
        yield from candidate_maps(source[pairs[:, 0]], target[pairs[:, 1]], self._centres)
        if len(np.unique(self._pairs[:, 0])) < _MAX_SEED_WORDS:
            yield (
                "self-learning",
                self_learnt_map(source, target, pairs, self._centres, self._threads),
            )

    def scores(self, move: Map, held_out: _Mask) -> dict[str, float]:
        best = self._retrieved(move, held_out, None)
        return {
            "top1": (best["rank"] == 1).mean(),
            "top10": (best["rank"] <= 10).mean(),
            "median_rank": best["rank"].median(),
            "cosine": best["cosine"].mean(),
            "words": len(best),
            "mrr": (1 / best["rank"]).mean(),
            "error": best["error"].mean(),
        }

    def top1_by_csls(self, move: Map, held_out: _Mask) -> float:
        penalties = hubness(self._rivals, move(self._sample), self._threads) / 2
        return float((self._retrieved(move, held_out, penalties)["rank"] == 1).mean())

    def _retrieved(
        self, move: Map, held_out: _Mask, penalties: NDArray[np.floating] | None
    ) -> pd.DataFrame:
        """A word with several translations has one row, for the one that it ranks highest."""
        words, partners = self._pairs[held_out, 0], self._partners[held_out]
        moved, truth = move(self._source[words]), self._rivals[partners]
        columns = {
            "word": words,
            "rank": neighbour_ranks(moved, self._rivals, partners, self._threads, penalties),
            "cosine": np.einsum("ij,ij->i", unit_rows(moved), unit_rows(truth), dtype=np.float64),
            "error": row_norms(moved - truth),
        }
        return pd.DataFrame(columns).sort_values("rank", kind="stable").drop_duplicates("word")
