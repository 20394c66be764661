"""Weighting of co-occurrence counts into explicit (sparse) word vectors: raw, log or PPMI.

Distance weighting makes counts fractional, so they are stored as integers that have been
multiplied by a factor, `scale`.
"""

from collections.abc import Iterator
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from countbridge._counting.spec import Weighting, WeightSpec
from countbridge._errors import CountbridgeError
from countbridge._io.folders import release_pages
from countbridge._io.progress import progress
from countbridge._native.jit import kernel
from countbridge._native.matrices import row_blocks, row_offsets

# The kernel identifies a weighting by its index in `Weighting`.
_RAW = get_args(Weighting).index("raw")
_LOG = get_args(Weighting).index("log")
_PPMI = get_args(Weighting).index("ppmi")
_BLOCK_ENTRIES = 1 << 22


def column_totals(counts: csr_array) -> NDArray[np.float64]:
    """Return the column sums of the stored `counts`, which are not divided by `scale`."""
    totals = np.zeros(counts.shape[1])
    for block in _iter_blocks(counts):
        _accumulate_columns(block.indices, block.data, totals)
    return totals


def apply_weighting_in_blocks(
    counts: csr_array, scale: int, spec: WeightSpec
) -> Iterator[csr_array]:
    """Yield the weighted matrix in blocks of rows, so that it need not fit in memory."""
    totals = column_totals(counts) if spec.weighting == "ppmi" else None
    with progress("weighting", counts.nnz, " counts") as advance:
        for block in _iter_blocks(counts):
            yield apply_weighting(block, scale, spec, totals)
            advance(block.nnz)


def apply_weighting(
    counts: csr_array, scale: int, spec: WeightSpec, totals: NDArray[Any] | None = None
) -> csr_array:
    """Weight counts, and return a float32 CSR matrix with sorted columns and no stored zeros.

    With n = counts / scale, and `neg` and `cds` taken from `spec`, the weightings are:

    - raw is n, and log is ln(1 + n);
    - ppmi is max(0, ln(P(context | word) / P(context)) - ln(neg)), where P(context) is
      proportional to the context's total count raised to the power `cds` (Levy et al. 2015).

    To weight new rows consistently with an earlier matrix, pass that matrix's `column_totals` as
    `totals`. Only their proportions matter. A context whose total is 0 gets a PPMI of 0.
    """
    if not counts.has_canonical_format:
        counts = counts.copy()
        counts.sum_duplicates()
    smoothed_totals = np.empty(0)
    if spec.weighting == "ppmi":
        totals = column_totals(counts) if totals is None else totals
        if len(totals) != counts.shape[1]:
            raise CountbridgeError(f"expected {counts.shape[1]} context totals, not {len(totals)}")
        smoothed_totals = np.where(totals > 0, np.power(totals, spec.cds, dtype=np.float64), 0.0)
    row_lengths = np.empty(counts.shape[0], np.int64)
    columns = np.empty(counts.nnz, counts.indices.dtype)
    values = np.empty(counts.nnz, np.float32)
    n_entries = _weight_rows(
        counts.indptr,
        counts.indices,
        counts.data,
        float(scale),
        get_args(Weighting).index(spec.weighting),
        smoothed_totals,
        float(smoothed_totals.sum()),
        float(spec.neg),
        bool(spec.unit_rows),
        row_lengths,
        columns,
        values,
    )
    columns.resize(n_entries, refcheck=False)  # in place, because scipy would copy a slice
    values.resize(n_entries, refcheck=False)
    offsets = row_offsets(row_lengths)
    parts = (values, columns.astype(offsets.dtype, copy=False), offsets)
    return csr_array(parts, shape=counts.shape)


def _iter_blocks(counts: csr_array) -> Iterator[csr_array]:
    """Yield blocks of rows, releasing memory-mapped pages after each one."""
    for _, block in row_blocks(counts, _BLOCK_ENTRIES):
        yield block
        release_pages(counts.indices)
        release_pages(counts.data)


@kernel()
def _accumulate_columns(
    columns: NDArray[Any], counts: NDArray[Any], totals: NDArray[np.float64]
) -> None:
    for entry in range(len(counts)):
        totals[columns[entry]] += counts[entry]


@kernel()
def _weight_rows(
    indptr: NDArray[Any],
    indices: NDArray[Any],
    counts: NDArray[Any],
    scale: float,
    weighting: int,
    smoothed_totals: NDArray[np.float64],
    smoothed_sum: float,
    neg: float,
    unit_rows: bool,
    row_lengths: NDArray[np.int64],
    columns: NDArray[Any],
    values: NDArray[np.float32],
) -> int:
    """Store the positive weights as sparse rows, and return how many were stored.

    The output arrays are `row_lengths`, `columns` and `values`.
    """
    n_entries = 0
    for row in range(len(row_lengths)):
        row_start = n_entries
        row_total = squared_norm = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            row_total += counts[entry]
        for entry in range(indptr[row], indptr[row + 1]):
            if weighting == _RAW:
                value = counts[entry] / scale
            elif weighting == _LOG:
                value = np.log1p(counts[entry] / scale)
            elif weighting == _PPMI:
                # Use products instead of a sum of logarithms, so that the PMI is exactly 0 for a
                # word and a context that are statistically independent.
                observed = counts[entry] * smoothed_sum
                expected = row_total * smoothed_totals[indices[entry]] * neg
                value = np.log(observed / expected) if observed > expected > 0 else 0.0
            else:
                raise NotImplementedError
            if value > 0:
                columns[n_entries] = indices[entry]
                values[n_entries] = value
                squared_norm += value * value
                n_entries += 1
        if unit_rows:
            norm = np.sqrt(squared_norm)
            for entry in range(row_start, n_entries):
                values[entry] /= norm
        row_lengths[row] = n_entries - row_start
    return n_entries
