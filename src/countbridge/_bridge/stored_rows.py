"""The source rows in a map's folder, which are its largest part.

Rows with a layout take about 18 bits an entry. The value and the column's low byte take 8 each. The
rest is in the code of Elias and Fano: each run of 256 columns has a 1 for each entry, and then a 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.fitted import Features
from countbridge._bridge.source_rows import LEVELS, levels_of
from countbridge._bridge.stored_parts import read_array, reject
from countbridge._io.folders import FolderReader, FolderWriter
from countbridge._native.matrices import row_blocks, row_spans

_ENTRIES_AT_ONCE = 1 << 20
_RUN = 256


def write_rows(folder: FolderWriter, rows: sparse.csr_array, features: Features) -> None:
    """Each row's columns must rise."""
    folder.array("row_starts", rows.indptr.astype(np.int64))
    folder.array("row_columns", rows.indices.astype(_column_type(features), copy=False))
    if not features.layout:
        folder.array("row_values", rows.data)
        return
    runs, levels, bits = _runs(features), [], []
    for _, block in row_blocks(rows, _ENTRIES_AT_ONCE):
        levels.append(levels_of(block.data))
        bits.append(np.zeros(block.nnz + block.shape[0] * runs, bool))
        bits[-1][_first_run_places(block.indptr, runs) + block.indices // _RUN] = True
    folder.array("row_values", np.concatenate(levels))
    folder.array("row_runs", np.packbits(np.concatenate(bits)))


def read_rows(folder: FolderReader, features: Features) -> sparse.csr_array:
    """The source row of each context word."""
    shape = len(features.vocab), len(features.column_words)
    starts = read_array(folder, "row_starts", "i8", shape[0] + 1)
    if starts[0] != 0 or np.any(np.diff(starts) < 0):
        reject(folder, "row_starts.npy", "its rows are out of order")
    size = int(starts[-1])
    index = np.int32 if size < 2**31 else np.int64
    columns = read_array(folder, "row_columns", _column_type(features), size)
    columns = columns.astype(index, copy=False)
    values = read_array(folder, "row_values", "u1" if features.layout else "f4", size)
    if features.layout:
        _add_runs(folder, columns, starts, _runs(features))
        values = LEVELS[values]
    if columns.min(initial=0) < 0 or columns.max(initial=0) >= shape[1]:
        reject(folder, "row_columns.npy", "a column is out of range")
    return sparse.csr_array((values, columns, starts.astype(index)), shape=shape)


def _add_runs(
    folder: FolderReader, columns: NDArray[Any], starts: NDArray[np.int64], runs: int
) -> None:
    edges = starts + np.arange(len(starts)) * runs
    bits = np.unpackbits(read_array(folder, "row_runs", "u1", -(-int(edges[-1]) // 8))).view(bool)
    for rows in row_spans(starts, _ENTRIES_AT_ONCE):
        offsets = starts[rows.start : rows.stop + 1]
        places = np.flatnonzero(bits[edges[rows.start] : edges[rows.stop]])
        if len(places) != offsets[-1] - offsets[0]:
            reject(folder, "row_runs.npy", "it does not fit the rows")
        places -= _first_run_places(offsets - offsets[0], runs)
        columns[offsets[0] : offsets[-1]] += _RUN * places


def _first_run_places(offsets: NDArray[Any], runs: int) -> NDArray[np.int64]:
    """Where each entry's 1 would stand if its column were in the first run."""
    return np.arange(offsets[-1]) + np.repeat(np.arange(len(offsets) - 1) * runs, np.diff(offsets))


def _runs(features: Features) -> int:
    return -(-len(features.column_words) // _RUN)


def _column_type(features: Features) -> str:
    return "u1" if features.layout else "u2" if len(features.vocab) <= 2**16 else "i4"
