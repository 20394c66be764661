"""Scores predictions for held-out words, and learns what to expect of later ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countbridge._bridge.fitted import Band, Placement
from countbridge._bridge.prediction import Evidence, place
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._spaces.neighbours import neighbour_ranks

OCCURRENCES = (1, 2, 4, 8, 16, 32, 128, 512)
FEWEST_WORDS = 10  # in a band
_SHRINKAGE_WORDS = 20  # a slope that rests on this many words is halved

_Rows = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Judge:
    """Compares predictions with the true vectors, in the user's space as it is."""

    words: list[str]
    targets: NDArray[np.float32]  # their vectors, at unit length
    placement: Placement
    threads: int

    def mrr(self, directions: NDArray[np.float32], rows: _Rows) -> float:
        """The mean reciprocal rank of each true vector among its prediction's neighbours."""
        return float(np.mean(1 / self._ranks(directions, rows)))

    def band(
        self, occurrences: int, evidence: Evidence, rows: _Rows, spelling_weight: float
    ) -> Band:
        """Score these words, and learn how their cosine follows from their evidence."""
        directions = evidence.mixed(spelling_weight)
        truth = self.targets[rows]
        cosines = np.einsum("ij,ij->i", unit_rows(place(directions, self.placement)), truth)
        mean = unit_rows(self.targets.mean(axis=0, keepdims=True))[0]
        ranks = self._ranks(directions, rows)
        return Band(
            occurrences,
            len(rows),
            float(cosines.mean()),
            float(np.mean(truth @ mean)),
            float(np.mean(1 / ranks)),
            float(np.median(ranks)),
            spelling_weight,
            *_regression(evidence.signals(), cosines),
        )

    def _ranks(self, directions: NDArray[np.float32], rows: _Rows) -> NDArray[np.int64]:
        return neighbour_ranks(place(directions, self.placement), self.targets, rows, self.threads)


def judge_for(words: list[str], vectors: NDArray[np.float32], centred: bool, threads: int) -> Judge:
    """A judge among these words. If `centred`, predictions start from their mean direction."""
    targets = unit_rows(vectors)
    centre = (targets.mean(axis=0, dtype=np.float64) * centred).astype(np.float32)
    return Judge(words, targets, Placement(centre, float(np.median(row_norms(vectors)))), threads)


def _regression(signals: NDArray[np.float64], cosines: NDArray[np.float32]) -> list[float]:
    """The intercept, then the slopes."""
    centred = signals - signals.mean(axis=0)
    penalty = np.diag(_SHRINKAGE_WORDS * centred.var(axis=0) + 1e-6)
    slopes = np.linalg.solve(centred.T @ centred + penalty, centred.T @ (cosines - cosines.mean()))
    return [float(cosines.mean() - signals.mean(axis=0) @ slopes), *slopes.tolist()]
