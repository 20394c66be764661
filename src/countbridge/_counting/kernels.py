"""Builds count matrices a block of rows at a time, from tokens or from other count matrices.

Each row is summed in a dense accumulator and read out in column order. So no pair is ever stored
or sorted, and threads share nothing: they take different rows.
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
_AHEAD = 16  # occurrences whose text is prefetched


def count_rows(
    ids: NDArray[np.int32], weights: NDArray[Any], words: int, threads: int, left_only: bool
) -> Iterator[CountRows]:
    """Count the contexts of a prepared stretch. Its margins, a window wide, are contexts only."""
    window = len(weights)
    starts, positions = positions_by_word(ids, words, window, threads)
    pairs = np.diff(starts) * 2 * window
    room = np.minimum(pairs, words)

    def count(block: slice) -> CountRows:
        rows, scratch = _allocate(room[block], words, weights.dtype)
        filled = _count(ids, weights, left_only, starts[block.start :], positions, rows, scratch)
        return _trimmed(*rows, filled)

    # A pair is far cheaper than an entry, but the commonest words have a great many.
    return map_in_threads(count, _blocks(room + pairs // 8), threads)


def positions_by_word(
    ids: NDArray[np.int32], words: int, margin: int = 0, threads: int = 1
) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """A counting sort, by which word w stands at positions[starts[w] : starts[w + 1]], in order."""
    edges = np.linspace(margin, len(ids) - margin, threads + 1).astype(np.int64)
    positions = np.empty(len(ids) - 2 * margin, np.uint32 if len(ids) < 2**32 else np.uint64)
    slots = np.zeros((threads, words), np.int64)  # each part's counts, and then its next places

    def sort(places: NDArray[Any], part: int) -> None:
        _sort_positions(ids, edges[part], edges[part + 1], slots[part], places)

    run_in_threads(partial(sort, positions[:0]), range(threads), threads)
    starts = np.append(0, np.cumsum(slots.sum(axis=0)))
    slots[:] = np.cumsum(slots, axis=0) - slots + starts[:-1]
    run_in_threads(partial(sort, positions), range(threads), threads)
    return starts, positions


def sum_rows(matrices: Sequence[CountRows], threads: int) -> Iterator[CountRows]:
    """The sum of whole square matrices, which may be memory-mapped."""
    words = len(matrices[0].lengths)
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
        rows, scratch = _allocate(np.minimum(entries[block], words), words, counts.dtype)
        return _trimmed(*rows, _sum(lengths, columns, counts, cursors, rows, scratch))

    return map_in_threads(add, _blocks(entries), threads)


def _blocks(costs: NDArray[np.int64]) -> Iterator[slice]:
    return row_spans(row_offsets(costs), BLOCK_ENTRIES)


_Three = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]


def _allocate(room: NDArray[np.int64], words: int, dtype: np.dtype[Any]) -> tuple[_Three, _Three]:
    """The arrays of a Rows, and the accumulator: sums, columns touched, and their bitmap."""
    size = int(room.sum())
    rows = np.empty(len(room), np.int64), np.empty(size, np.int32), np.empty(size, dtype)
    bitmap = np.zeros((2, words // 64 + 1), np.uint64)
    return rows, (np.zeros(words, dtype), np.empty(words + 1, np.uint32), bitmap)


def _trimmed(
    lengths: NDArray[np.int64], columns: NDArray[np.int32], counts: NDArray[np.int64], filled: int
) -> CountRows:
    return CountRows(lengths, columns[:filled], counts[:filled])


@kernel(allocates=False)
def _sort_positions(
    ids: NDArray[np.int32], first: int, last: int, slots: NDArray[np.int64], positions: NDArray[Any]
) -> None:
    """Put each position into its word's next slot. With no `positions`, this only counts."""
    for at, word in enumerate(ids[first:last]):
        if word >= 0:
            if len(positions):
                positions[np.uint64(slots[np.uint32(word)])] = first + at
            slots[np.uint32(word)] += 1


@kernel()
def _count(
    ids: NDArray[np.int32],
    weights: NDArray[Any],
    left_only: bool,
    starts: NDArray[np.int64],
    positions: NDArray[np.uint32],
    rows: _Three,
    scratch: _Three,
) -> int:
    lengths, columns, counts = rows
    sums, touched, bitmap = scratch
    last = starts[len(lengths)] - 1
    filled: Any = np.int64(0)  # or else numba would compile `_drain` for a literal 0 too
    for row in range(len(lengths)):
        seen: Any = np.int64(0)
        for occurrence in range(starts[row], starts[row + 1]):
            centre = np.int64(positions[np.uint64(occurrence)])
            upcoming = np.int64(positions[np.uint64(min(occurrence + _AHEAD, last))])
            prefetch(ids, upcoming - len(weights))
            prefetch(ids, upcoming + len(weights))
            for side in range(-1, 0 if left_only else 2, 2):
                for step in range(len(weights)):
                    word = ids[np.uint64(centre + side * (step + 1))]
                    if word >= 0:
                        column = np.uint32(word)
                        touched[np.uint64(seen)] = column
                        seen += sums[column] == 0
                        sums[column] += weights[step]
                    elif word == LINE_END:
                        break
        lengths[row] = seen
        filled = _drain(sums, touched, seen, bitmap, columns, counts, filled)
    return int(filled)


@kernel()
def _sum(
    part_lengths: NDArray[np.int64],
    part_columns: NDArray[np.int32],
    part_counts: NDArray[np.int64],
    cursors: NDArray[np.int64],
    rows: _Three,
    scratch: _Three,
) -> int:
    lengths, columns, counts = rows
    sums, touched, bitmap = scratch
    filled: Any = np.int64(0)
    for row in range(len(lengths)):
        seen: Any = np.int64(0)
        for part in range(len(cursors)):
            for entry in range(cursors[part], cursors[part] + part_lengths[part, row]):
                column = np.uint32(part_columns[entry])
                touched[seen] = column
                seen += sums[column] == 0
                sums[column] += part_counts[entry]
            cursors[part] += part_lengths[part, row]
        lengths[row] = seen
        filled = _drain(sums, touched, seen, bitmap, columns, counts, filled)
    return int(filled)


@kernel()
def _drain(
    sums: NDArray[np.int64],
    touched: NDArray[np.uint32],
    seen: int,
    bitmap: NDArray[np.uint64],
    columns: NDArray[np.int32],
    counts: NDArray[np.int64],
    filled: int,
) -> int:
    """Move a row out of the accumulator. A two-level bitmap puts its columns in order."""
    one = np.uint64(1)
    for at in range(seen):
        column = touched[at]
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
                columns[np.uint64(filled)] = member
                counts[np.uint64(filled)] = sums[member]
                sums[member] = 0
                filled += 1
    return filled
