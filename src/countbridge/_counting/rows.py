"""The form in which counts are built and stored, a block of rows at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.matrices import row_offsets


@dataclass(frozen=True, eq=False)
class Rows:
    """Consecutive rows of a count matrix, in CSR form with sorted columns."""

    lengths: NDArray[np.int64]
    columns: NDArray[np.signedinteger[Any]]
    counts: NDArray[np.int64]

    def as_csr(self) -> Any:
        """All the rows of a square matrix as scipy's array. The counts are not copied."""
        from scipy.sparse import csr_array  # `countbridge count` never needs scipy

        offsets = row_offsets(self.lengths)
        columns = self.columns.astype(offsets.dtype, copy=False)
        return csr_array((self.counts, columns, offsets), shape=(len(self.lengths),) * 2)


def joined(blocks: Iterable[Rows]) -> Rows:
    """Blocks of rows, one below the other, in memory."""
    parts = list(blocks)
    return Rows(
        np.concatenate([part.lengths for part in parts]),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.counts for part in parts]),
    )
