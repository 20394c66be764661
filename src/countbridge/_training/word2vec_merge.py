"""How blocks of text train one matrix at once, with a result that does not depend on timing.

The shared matrix has a row for each word, and then one for each context. A block trains in place
the rows that it alone needs, and copies the others. The copies' changes are then merged.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import LANES, fma, load, prefetch, splat, store, total
from countbridge._training.word2vec_kernels import SPARE_ROWS, Floats, Offsets

_Ids = NDArray[np.int32]
_Marks = NDArray[np.uint8]

_AHEAD = 6  # rows that are prefetched
_FREQUENT_WORDS = 1000  # whose mean gives the common direction


@kernel(allocates=False)
def mark_rows(ids: _Ids, pool: _Ids, needs: _Marks) -> None:
    """Mark the shared rows that a block will train."""
    words = len(needs) // 2
    needs[:] = 0
    for word in ids:
        if word >= 0:
            needs[word] = needs[words + word] = 1
    for word in pool:
        needs[words + word] = 1


@kernel()
def copy_rows(
    rows: Floats, ids: _Ids, pool: _Ids, needs: _Marks, users: _Marks, slots: _Ids
) -> tuple[Offsets, Offsets, Offsets]:
    """Copy the rows that this block `needs` and others do too. The rest are trained in place.

    `rows` starts with the block's room for copies, and ends with the shared matrix. `slots` is
    filled with where each copy went, or 0. Returns the first three fields of a `Block`.
    """
    words, width, shared = len(slots) // 2, rows.shape[1], len(rows) - len(slots)
    used, count = np.zeros(len(slots) + SPARE_ROWS + _AHEAD, np.int32), SPARE_ROWS
    for row in range(len(slots)):
        is_copied = needs[row] & (users[row] > 1)
        used[np.uint64(count)], slots[row] = shared + row, count * is_copied
        count += is_copied
    for slot in range(SPARE_ROWS, count):
        source, ahead = used[slot] * width, used[slot + _AHEAD] * width
        for lane in range(0, width, LANES):
            prefetch(rows, ahead + lane)
            prefetch(rows, (slot + _AHEAD) * width + lane)
            store(rows, slot * width + lane, load(rows, source + lane))
    inputs, outputs = _offsets(ids, 0, slots, rows), _offsets(ids, words, slots, rows)
    return inputs, outputs, _offsets(pool, words, slots, rows)


@kernel()
def _offsets(ids: _Ids, first_row: int, slots: _Ids, rows: Floats) -> Offsets:
    offsets, shared = np.empty(len(ids), np.int64), len(rows) - len(slots)
    for at, word in enumerate(ids):
        row = first_row + max(word, 0)
        slot = slots[np.uint64(row)]
        offsets[at] = word if word < 0 else (slot + (slot == 0) * (shared + row)) * rows.shape[1]
    return offsets


def common_directions(shared: Floats) -> Floats:
    """Return the mean word vector and the mean context vector, each of length 1."""
    means = shared.reshape(2, -1, shared.shape[1])[:, :_FREQUENT_WORDS].mean(axis=1)
    return np.asarray(means / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-30))


@kernel()
def merge(
    shared: Floats,
    contested: Offsets,
    slots: _Ids,
    copies: Floats,
    directions: Floats,
    harmless: float,
) -> None:
    """Add the copies' changes to the `contested` rows of the shared matrix.

    Changes that point different ways add up. Those that agree would overshoot, and are scaled down
    (after Adasum, Maleki et al. 2021). Nearly all agree along the other half's common direction,
    so that component is scaled apart from the rest. The rest is not scaled below the share
    `harmless` of the row's length.
    """
    width, offsets = shared.shape[1], np.zeros(len(slots) + 1, np.int64)
    for at, row in enumerate(contested):
        count, ahead = 0, contested[min(at + 2, len(contested) - 1)]
        for copy in range(len(slots)):
            offsets[np.uint64(count)] = (copy * copies.shape[1] + slots[copy, row]) * width
            count += slots[copy, row] > 0
        direction = directions[int(row < len(shared) // 2)]
        _merge_row(shared[row], copies, offsets[:count], direction, harmless, shared[ahead])


@kernel(allocates=False)
def _merge_row(
    row: Floats,
    copies: Floats,
    offsets: Offsets,
    direction: Floats,
    harmless: float,
    upcoming: Floats,
) -> None:
    """The first copy is overwritten with the sum of the changes. `upcoming` is prefetched."""
    lanes, first = range(0, len(row), LANES), offsets[0]
    squares = summed_squares = row_squares = splat(0.0)
    along = along_squares = 0.0
    for offset in offsets:
        products = splat(0.0)
        for lane in lanes:
            prefetch(copies, offset + 2 * len(row) + lane)  # a copy's rows are merged in order
            change = load(copies, offset + lane) - load(row, lane)
            products = fma(change, load(direction, lane), products)
            squares = fma(change, change, squares)
            summed = change if offset == first else change + load(copies, first + lane)
            store(copies, first + lane, summed)
        along, along_squares = along + total(products), along_squares + total(products) ** 2
    for lane in lanes:
        prefetch(upcoming, lane)
        summed, old = load(copies, first + lane), load(row, lane)
        summed_squares = fma(summed, summed, summed_squares)
        row_squares = fma(old, old, row_squares)

    rest = max(total(summed_squares) - along**2, 0.0)
    # The more blocks are summed, the more of their noise is too.
    allowed = (4 / len(copies)) ** (1 / 3) * (total(squares) - along_squares)
    share = _share(max(allowed, harmless * np.sqrt(total(row_squares) * rest)), rest)
    correction = np.float32((_share(along_squares, along**2) - share) * along)
    for lane in lanes:
        moved = fma(load(copies, first + lane), splat(share), load(row, lane))
        store(row, lane, fma(load(direction, lane), splat(correction), moved))


@kernel(inline="always")
def _share(allowed: float, wanted: float) -> Any:
    return np.float32(allowed / wanted if wanted > allowed else 1.0)
