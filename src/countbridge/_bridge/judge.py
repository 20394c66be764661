"""Scores predictions for held-out words."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countbridge._bridge.fitted import Band, Placement
from countbridge._bridge.placing import place
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._spaces.neighbours import neighbour_ranks

OCCURRENCES = (1, 2, 4, 8, 16, 32, 128, 512)
FEWEST_WORDS = 10  # in a band

_Rows = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Judge:
    """Compares predictions with the true vectors, in the user's space as it is."""

    words: list[str]
    targets: NDArray[np.float32]  # their vectors, at unit length
    ranked: int  # a rank is among so many of the first words
    placement: Placement
    threads: int

    def mrr(self, directions: NDArray[np.float32], rows: _Rows) -> float:
        """The mean reciprocal rank of each true vector among its prediction's neighbours."""
        return float(np.mean(1 / self._ranks(directions, rows)))

    def band(
        self, occurrences: int, directions: NDArray[np.float32], rows: _Rows, spelling_weight: float
    ) -> Band:
        """The scores of these words."""
        truth = self.targets[rows]
        cosines = np.einsum("ij,ij->i", unit_rows(place(directions, self.placement)), truth)
        mean = unit_rows(self.targets[: self.ranked].mean(axis=0, keepdims=True))[0]
        ranks = self._ranks(directions, rows)
        return Band(
            occurrences,
            len(rows),
            float(cosines.mean()),
            float(np.mean(truth @ mean)),
            float(np.mean(1 / ranks)),
            float(np.median(ranks)),
            spelling_weight,
        )

    def _ranks(self, directions: NDArray[np.float32], rows: _Rows) -> NDArray[np.int64]:
        placed = place(directions, self.placement)
        return neighbour_ranks(placed, self.targets[: self.ranked], rows, self.threads)


def judge_for(
    words: list[str], vectors: NDArray[np.float32], ranked: int, centred: bool, threads: int
) -> Judge:
    """A judge of these words. If `centred`, predictions start from their mean direction."""
    targets = unit_rows(vectors)
    centre = (targets[:ranked].mean(axis=0, dtype=np.float64) * centred).astype(np.float32)
    placement = Placement(centre, float(np.median(row_norms(vectors[:ranked]))))
    return Judge(words, targets, ranked, placement, threads)
