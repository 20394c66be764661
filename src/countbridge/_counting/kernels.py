"""Kernels that build count matrices in blocks of rows, from tokens or from other count matrices.

Each row is summed in a dense accumulator and then emitted in column order, so individual pairs are
never stored or sorted. Threads work on different rows and share no mutable state.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.stored import CountRows
from countbridge._io.folders import release_pages
from countbridge._native.jit import kernel
from countbridge._native.lanes import prefetch, trailing_zeros
from countbridge._native.matrices import row_offsets, row_spans
from countbridge._native.threads import map_in_threads, run_in_threads
from countbridge._text.tokens import LINE_END

BLOCK_ENTRIES = 1 << 20
_PREFETCH_DISTANCE = 16  # measured in occurrences of the centre word


def count_rows(
    ids: NDArray[np.int32], weights: NDArray[Any], n_words: int, threads: int, left_only: bool
) -> Iterator[CountRows]:
    """Count the co-occurrences in a sequence of word ids, and return the matrix in blocks of rows.

    `weights` holds the weight of a context word at each distance. The first and last `len(weights)`
    ids are margins, which count only as contexts.
    """
    window = len(weights)
    starts, positions = positions_by_word(ids, n_words, window, threads)
    max_pairs = np.diff(starts) * 2 * window
    max_entries = np.minimum(max_pairs, n_words)

    def count(block: slice) -> CountRows:
        rows, scratch = _allocate(max_entries[block], n_words, weights.dtype)
        n_entries = _count_block(
            ids, weights, left_only, starts[block.start :], positions, rows, scratch
        )
        return _trim_rows(*rows, n_entries)

    # Split the rows into blocks of similar work. A co-occurrence costs far less than an output
    # entry, but frequent words have so many co-occurrences that the estimate includes both.
    return map_in_threads(count, _split_by_cost(max_entries + max_pairs // 8), threads)


def positions_by_word(
    ids: NDArray[np.int32], n_words: int, margin: int = 0, threads: int = 1
) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """Build an inverted index of `ids` by counting sort, and return (starts, positions).

    Word w occurs at `positions[starts[w] : starts[w + 1]]`, in ascending order. The `margin` ids at
    each end are skipped.
    """
    edges = np.linspace(margin, len(ids) - margin, threads + 1).astype(np.int64)
    positions = np.empty(len(ids) - 2 * margin, np.uint32 if len(ids) < 2**32 else np.uint64)
    # The sort makes two passes. In the first, `cursors[t]` accumulates thread t's word counts. In
    # the second, it holds that thread's next write offset for each word.
    cursors = np.zeros((threads, n_words), np.int64)

    def sort(out: NDArray[Any], thread: int) -> None:
        _sort_positions(ids, edges[thread], edges[thread + 1], cursors[thread], out)

    run_in_threads(partial(sort, positions[:0]), range(threads), threads)
    starts = np.append(0, np.cumsum(cursors.sum(axis=0)))
    cursors[:] = np.cumsum(cursors, axis=0) - cursors + starts[:-1]
    run_in_threads(partial(sort, positions), range(threads), threads)
    return starts, positions


def sum_rows(matrices: Sequence[CountRows], threads: int) -> Iterator[CountRows]:
    """Sum square count matrices, which may be memory-mapped, and return blocks of rows."""
    n_words = len(matrices[0].lengths)
    offsets = [np.concatenate([[0], np.cumsum(matrix.lengths)]) for matrix in matrices]
    entries = np.diff(sum(offsets))

    def add(block: slice) -> CountRows:
        spans = [slice(offset[block.start], offset[block.stop]) for offset in offsets]
        parts = list(zip(matrices, spans, strict=True))
        lengths = np.stack([matrix.lengths[block] for matrix in matrices])
        columns = np.concatenate([matrix.columns[span] for matrix, span in parts], dtype=np.int32)
        counts = np.concatenate([matrix.counts[span] for matrix, span in parts])
        for matrix in matrices:
            release_pages(matrix.columns)
            release_pages(matrix.counts)
        cursors = np.cumsum([0, *lengths.sum(axis=1)[:-1]])
        rows, scratch = _allocate(np.minimum(entries[block], n_words), n_words, counts.dtype)
        return _trim_rows(*rows, _sum_block(lengths, columns, counts, cursors, rows, scratch))

    return map_in_threads(add, _split_by_cost(entries), threads)


def _split_by_cost(costs: NDArray[np.int64]) -> Iterator[slice]:
    return row_spans(row_offsets(costs), BLOCK_ENTRIES)


_ArrayTriple = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]


def _allocate(
    max_entries: NDArray[np.int64], n_words: int, dtype: np.dtype[Any]
) -> tuple[_ArrayTriple, _ArrayTriple]:
    """Allocate the output arrays of a `CountRows`, and the row accumulator.

    The accumulator is (dense sums, list of touched columns, bitmap of touched columns).
    """
    size = int(max_entries.sum())
    rows = np.empty(len(max_entries), np.int64), np.empty(size, np.int32), np.empty(size, dtype)
    bitmap = np.zeros((2, n_words // 64 + 1), np.uint64)
    return rows, (np.zeros(n_words, dtype), np.empty(n_words + 1, np.uint32), bitmap)


def _trim_rows(
    lengths: NDArray[np.int64],
    columns: NDArray[np.int32],
    counts: NDArray[np.int64],
    n_entries: int,
) -> CountRows:
    return CountRows(lengths, columns[:n_entries], counts[:n_entries])


@kernel(allocates=False)
def _sort_positions(
    ids: NDArray[np.int32],
    first: int,
    last: int,
    cursors: NDArray[np.int64],
    positions: NDArray[Any],
) -> None:
    """Write each position to its word's next free slot, or only count if `positions` is empty."""
    for i, word in enumerate(ids[first:last]):
        if word >= 0:
            if len(positions):
                positions[np.uint64(cursors[np.uint32(word)])] = first + i
            cursors[np.uint32(word)] += 1


@kernel()
def _count_block(
    ids: NDArray[np.int32],
    weights: NDArray[Any],
    left_only: bool,
    starts: NDArray[np.int64],
    positions: NDArray[np.uint32],
    rows: _ArrayTriple,
    scratch: _ArrayTriple,
) -> int:
    """Fill `rows` with the co-occurrence counts of a block of words. Return the entry count."""
    lengths, columns, counts = rows
    sums, touched, bitmap = scratch
    last = starts[len(lengths)] - 1
    n_entries: Any = np.int64(0)  # a literal 0 would make numba compile `_flush_row` twice
    for row in range(len(lengths)):
        n_touched: Any = np.int64(0)
        for occurrence in range(starts[row], starts[row + 1]):
            centre = np.int64(positions[np.uint64(occurrence)])
            upcoming = np.int64(positions[np.uint64(min(occurrence + _PREFETCH_DISTANCE, last))])
            prefetch(ids, upcoming - len(weights))
            prefetch(ids, upcoming + len(weights))
            for side in range(-1, 0 if left_only else 2, 2):
                for step in range(len(weights)):
                    word = ids[np.uint64(centre + side * (step + 1))]
                    if word >= 0:
                        column = np.uint32(word)
                        touched[np.uint64(n_touched)] = column
                        n_touched += sums[column] == 0
                        sums[column] += weights[step]
                    elif word == LINE_END:
                        break
        lengths[row] = n_touched
        n_entries = _flush_row(sums, touched, n_touched, bitmap, columns, counts, n_entries)
    return int(n_entries)


@kernel()
def _sum_block(
    part_lengths: NDArray[np.int64],
    part_columns: NDArray[np.int32],
    part_counts: NDArray[np.int64],
    cursors: NDArray[np.int64],
    rows: _ArrayTriple,
    scratch: _ArrayTriple,
) -> int:
    """Fill `rows` with the sum of the same rows of several matrices. Return the entry count."""
    lengths, columns, counts = rows
    sums, touched, bitmap = scratch
    n_entries: Any = np.int64(0)
    for row in range(len(lengths)):
        n_touched: Any = np.int64(0)
        for part in range(len(cursors)):
            for entry in range(cursors[part], cursors[part] + part_lengths[part, row]):
                column = np.uint32(part_columns[entry])
                touched[n_touched] = column
                n_touched += sums[column] == 0
                sums[column] += part_counts[entry]
            cursors[part] += part_lengths[part, row]
        lengths[row] = n_touched
        n_entries = _flush_row(sums, touched, n_touched, bitmap, columns, counts, n_entries)
    return int(n_entries)


@kernel()
def _flush_row(
    sums: NDArray[np.int64],
    touched: NDArray[np.uint32],
    n_touched: int,
    bitmap: NDArray[np.uint64],
    columns: NDArray[np.int32],
    counts: NDArray[np.int64],
    n_entries: int,
) -> int:
    """Append the accumulated row to the output and clear it. Return the new entry count.

    Scanning a two-level bitmap yields the touched columns in order, without sorting.
    """
    one = np.uint64(1)
    for i in range(n_touched):
        column = touched[i]
        bitmap[0, column >> 6] |= one << np.uint64(column & 63)
        bitmap[1, column >> 12] |= one << np.uint64((column >> 6) & 63)
    for top in range(len(sums) // 4096 + 1):
        groups, bitmap[1, top] = bitmap[1, top], 0
        while groups:
            group = 64 * top + np.int64(trailing_zeros(groups))
            groups &= groups - one
            members, bitmap[0, group] = bitmap[0, group], 0
            while members:
                member = np.uint64(64 * group + np.int64(trailing_zeros(members)))
                members &= members - one
                columns[np.uint64(n_entries)] = member
                counts[np.uint64(n_entries)] = sums[member]
                sums[member] = 0
                n_entries += 1
    return n_entries
