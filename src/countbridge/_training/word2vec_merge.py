"""Deterministic parallel updates of one embedding matrix by several blocks of text.

The shared matrix holds the word vectors followed by the context vectors. Each *round* trains
several blocks in parallel. A block trains a row in place if no other block in the round uses that
row, and trains a private copy otherwise. The updates to the copies are merged at the end of the
round.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import LANES, fma, horizontal_sum, load, prefetch, splat, store
from countbridge._training.word2vec_kernels import RESERVED_ROWS, Floats, Offsets

_Ids = NDArray[np.int32]
_Bytes = NDArray[np.uint8]

_PREFETCH_ROWS = 6  # prefetch distance
_N_FREQUENT_WORDS = 1000  # the number of most frequent words that `common_directions` averages


@kernel(allocates=False)
def mark_rows(ids: _Ids, pool: _Ids, is_used: _Bytes) -> None:
    """Set `is_used` to 1 for each shared row that a block will train, and to 0 for the others.

    `ids` holds the block's tokens, and `pool` the words from which it draws negative samples.
    """
    n_words = len(is_used) // 2
    is_used[:] = 0
    for word in ids:
        if word >= 0:
            is_used[word] = is_used[n_words + word] = 1
    for word in pool:
        is_used[n_words + word] = 1


@kernel()
def copy_rows(
    rows: Floats, ids: _Ids, pool: _Ids, is_used: _Bytes, n_blocks_using_row: _Bytes, slots: _Ids
) -> tuple[Offsets, Offsets, Offsets]:
    """Make private copies of the rows that this block shares with other blocks.

    `rows` starts with this block's space for copies, and ends with the shared matrix.
    `n_blocks_using_row` counts the blocks that use each shared row. `slots` is filled with the
    index of each shared row's copy, or 0 if the row has no copy.

    Return the offsets in `rows` of the tokens' word vectors, the tokens' context vectors and the
    pool's context vectors.
    """
    n_words, width, shared_start = len(slots) // 2, rows.shape[1], len(rows) - len(slots)
    source_rows, count = (
        np.zeros(len(slots) + RESERVED_ROWS + _PREFETCH_ROWS, np.int32),
        RESERVED_ROWS,
    )
    for row in range(len(slots)):
        is_copied = is_used[row] & (n_blocks_using_row[row] > 1)
        source_rows[np.uint64(count)], slots[row] = shared_start + row, count * is_copied
        count += is_copied
    for slot in range(RESERVED_ROWS, count):
        source, ahead = source_rows[slot] * width, source_rows[slot + _PREFETCH_ROWS] * width
        for lane in range(0, width, LANES):
            prefetch(rows, ahead + lane)
            prefetch(rows, (slot + _PREFETCH_ROWS) * width + lane)
            store(rows, slot * width + lane, load(rows, source + lane))
    inputs, outputs = (
        _ids_to_offsets(ids, 0, slots, rows),
        _ids_to_offsets(ids, n_words, slots, rows),
    )
    return inputs, outputs, _ids_to_offsets(pool, n_words, slots, rows)


@kernel()
def _ids_to_offsets(ids: _Ids, first_row: int, slots: _Ids, rows: Floats) -> Offsets:
    """Map word ids to offsets in `rows`, preferring private copies. Negative ids are unchanged."""
    offsets, shared_start = np.empty(len(ids), np.int64), len(rows) - len(slots)
    for i, word in enumerate(ids):
        row = first_row + max(word, 0)
        slot = slots[np.uint64(row)]
        offsets[i] = (
            word if word < 0 else (slot + (slot == 0) * (shared_start + row)) * rows.shape[1]
        )
    return offsets


def common_directions(shared: Floats) -> Floats:
    """Return the L2-normalised mean word vector and mean context vector of the frequent words."""
    means = shared.reshape(2, -1, shared.shape[1])[:, :_N_FREQUENT_WORDS].mean(axis=1)
    return np.asarray(means / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-30))


@kernel()
def merge_updates(
    shared: Floats,
    copied_rows: Offsets,
    slots: _Ids,
    copies: Floats,
    directions: Floats,
    min_relative_step: float,
) -> None:
    """Merge the updates to the private copies into the `copied_rows` of the shared matrix.

    As in Adasum (Maleki et al. 2021), orthogonal updates are summed, whereas parallel updates would
    overshoot and are scaled down.

    Nearly all updates to word vectors agree along the mean context vector, and updates to context
    vectors agree along the mean word vector. The component along this common direction is therefore
    scaled separately. The rest of the update is never scaled down to a norm below
    `min_relative_step` times the norm of the row.
    """
    width, offsets = shared.shape[1], np.zeros(len(slots) + 1, np.int64)
    for i, row in enumerate(copied_rows):
        count, later_row = 0, copied_rows[min(i + 2, len(copied_rows) - 1)]
        for copy in range(len(slots)):
            offsets[np.uint64(count)] = (copy * copies.shape[1] + slots[copy, row]) * width
            count += slots[copy, row] > 0
        direction = directions[int(row < len(shared) // 2)]
        _merge_row(
            shared[row], copies, offsets[:count], direction, min_relative_step, shared[later_row]
        )


@kernel(allocates=False)
def _merge_row(
    row: Floats,
    copies: Floats,
    offsets: Offsets,
    direction: Floats,
    min_relative_step: float,
    later_row: Floats,
) -> None:
    """Merge the updates to one row, whose copies are at `offsets` in `copies`.

    The first copy is overwritten with the sum of the updates. `later_row` is only prefetched.
    """
    lanes, first = range(0, len(row), LANES), offsets[0]
    update_squares = summed_squares = row_squares = splat(0.0)
    parallel = parallel_squares = 0.0
    for offset in offsets:
        products = splat(0.0)
        for lane in lanes:
            prefetch(copies, offset + 2 * len(row) + lane)  # copies are merged in order
            update = load(copies, offset + lane) - load(row, lane)
            products = fma(update, load(direction, lane), products)
            update_squares = fma(update, update, update_squares)
            summed = update if offset == first else update + load(copies, first + lane)
            store(copies, first + lane, summed)
        parallel, parallel_squares = (
            parallel + horizontal_sum(products),
            parallel_squares + horizontal_sum(products) ** 2,
        )
    for lane in lanes:
        prefetch(later_row, lane)
        summed, old = load(copies, first + lane), load(row, lane)
        summed_squares = fma(summed, summed, summed_squares)
        row_squares = fma(old, old, row_squares)

    orthogonal_square = max(horizontal_sum(summed_squares) - parallel**2, 0.0)
    # Summing more blocks also sums more noise, so the limit shrinks as blocks are added.
    limit = (4 / len(copies)) ** (1 / 3) * (horizontal_sum(update_squares) - parallel_squares)
    scale = _clip_factor(
        max(limit, min_relative_step * np.sqrt(horizontal_sum(row_squares) * orthogonal_square)),
        orthogonal_square,
    )
    correction = np.float32((_clip_factor(parallel_squares, parallel**2) - scale) * parallel)
    for lane in lanes:
        updated = fma(load(copies, first + lane), splat(scale), load(row, lane))
        store(row, lane, fma(load(direction, lane), splat(correction), updated))


@kernel(inline="always")
def _clip_factor(limit: float, value: float) -> Any:
    return np.float32(limit / value if value > limit else 1.0)
