"""What a recipe learns from, and the ridge that its two maps share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.fitted import Features
from countbridge._bridge.judge import Judge
from countbridge._bridge.training_set import Join
from countbridge._native.matrices import unit_rows
from countbridge._solvers.exact import ExactSolver
from countbridge._solvers.problem import Split
from countbridge._solvers.products import column_tiles

# The objective is then within 0.1% of ‖T‖² of its minimum, far below the noise between words.
_TOLERANCE = 0.03
_WORDS_AT_ONCE = 4096
_SKETCH_RANK = 64  # rows of unit length under such penalties need little preconditioning


@dataclass(frozen=True, eq=False)
class Material:
    """`split` and `trial_rows` hold positions in `words`, which are the first of the judge's."""

    joined: Join
    features: Features
    rows: sparse.csr_array  # of the whole vocabulary
    words: NDArray[np.int64]  # the vocabulary ids of those to learn from
    split: Split
    trials: sparse.csr_array  # source rows of validation words, from all or some occurrences
    trial_rows: NDArray[np.int64]
    judge: Judge
    seed: int

    def centred(self, forms: list[str]) -> NDArray[np.float16]:
        """The words' vectors at unit length, less their mean. Zeros for a word with none."""
        centre = self.judge.placement.centre
        vectors = np.empty((len(forms), len(centre)), np.float16)
        for start in range(0, len(forms), _WORDS_AT_ONCE):
            block = unit_rows(self.joined.vectors(forms[start : start + _WORDS_AT_ONCE]))
            vectors[start : start + len(block)] = block - block.any(axis=1, keepdims=True) * centre
        return vectors


class SparseRidge:
    """Solves a few columns at a time and keeps half precision, to spare memory."""

    def __init__(self, source: sparse.csr_array, material: Material) -> None:
        self._columns, threads = source.shape[1], material.judge.threads
        self._solver = ExactSolver(source, threads=threads, seed=material.seed, rank=_SKETCH_RANK)

    def solve(self, targets: NDArray[np.floating], penalty: float) -> NDArray[np.float16]:
        """The weights, where `penalty` is n·l2."""
        weights = np.empty((self._columns, targets.shape[1]), np.float16)
        for tile in column_tiles(targets.shape[1]):
            solved = self._solver.solve(
                targets[:, tile], penalty / len(targets), tolerance=_TOLERANCE
            )
            weights[:, tile] = solved.weights
        return weights
