"""A user's file of vectors as a target, with a row for each word of the corpus's vocabulary."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray

from countbridge._benchmarks.catalogue import benchmark_words
from countbridge._bridge.matching import matching_for
from countbridge._bridge.training_set import FEWEST_SHARED
from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath
from countbridge._spaces.overlap import Side, require_overlap
from countbridge._spaces.space import without_zero_rows
from countbridge._spaces.vector_files import read_vectors
from countbridge._studies.bollegala.split import FEWEST_FREE_WORDS, outside_benchmarks


def vectors_for(words: list[str], file: StrPath) -> NDArray[np.float32]:
    """Words are matched as `fit` matches them. One that the file lacks gets a row of zeros."""
    space = without_zero_rows(read_vectors(file), file)
    matching = matching_for(words)
    row_of = matching.rows(space.words)
    rows = np.array([row_of.get(form, -1) for form in matching.forms(words)], np.int64)
    shared = list(compress(words, rows >= 0))
    sides = Side("the corpus's vocabulary", words), Side(str(file), space.words)
    require_overlap(len(shared), FEWEST_SHARED, *sides)
    if (free := outside_benchmarks(shared, benchmark_words()).sum()) < FEWEST_FREE_WORDS:
        raise CountbridgeError(
            f"{file}: shares {len(shared):,} words with the corpus, but only {free} outside the "
            f"benchmarks, and validation and testing need {FEWEST_FREE_WORDS}; give more vectors"
        )
    vectors: NDArray[np.float32] = space.vectors[rows]
    if not np.ptp(vectors[rows >= 0], axis=0).any():
        raise CountbridgeError(f"{file}: no two vectors differ, so there is nothing to learn")
    vectors[rows < 0] = 0
    return vectors
