"""Train one embedding matrix on several blocks of text in parallel, deterministically.

The *shared matrix* holds the word vectors followed by the context vectors. Each *round* trains on
several blocks at once. A row that only one of these blocks uses is updated in place. If several
blocks use a row, each of them gets a private copy. The updates to the copies are merged at the end
of the round.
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
_N_FREQUENT_WORDS = 1000  # `common_directions` averages the vectors of this many frequent words


@kernel(allocates=False)
def mark_rows(ids: _Ids, pool: _Ids, is_used: _Bytes) -> None:
    """Set `is_used` to 1 for each row of the shared matrix that a block uses, or else to 0.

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
    """Make this block's private copies of the rows that other blocks also use.

    The copies are written near the start of `rows`, and the shared matrix is at its end.
    `is_used`, `n_blocks_using_row` and `slots` have one entry per row of the shared matrix. `slots`
    is filled with the index in `rows` of each row's copy, or 0 if the row has no copy.

    Return the offsets in `rows` of the tokens' word vectors, the tokens' context vectors and the
    pool's context vectors.
    """
    n_words, width, shared_start = len(slots) // 2, rows.shape[1], len(rows) - len(slots)
    source_rows = np.zeros(len(slots) + RESERVED_ROWS + _PREFETCH_ROWS, np.int32)
    next_slot = RESERVED_ROWS
    for row in range(len(slots)):
        is_copied = is_used[row] & (n_blocks_using_row[row] > 1)
        source_rows[np.uint64(next_slot)], slots[row] = shared_start + row, next_slot * is_copied
        next_slot += is_copied
    for slot in range(RESERVED_ROWS, next_slot):
        source, ahead = source_rows[slot] * width, source_rows[slot + _PREFETCH_ROWS] * width
        for lane in range(0, width, LANES):
            prefetch(rows, ahead + lane)
            prefetch(rows, (slot + _PREFETCH_ROWS) * width + lane)
            store(rows, slot * width + lane, load(rows, source + lane))
    word_offsets = _ids_to_offsets(ids, 0, slots, rows)
    context_offsets = _ids_to_offsets(ids, n_words, slots, rows)
    return word_offsets, context_offsets, _ids_to_offsets(pool, n_words, slots, rows)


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

    As in Adasum (Maleki et al. 2021), orthogonal updates are summed. Updates that point the same
    way would overshoot, so their sum is scaled down.

    Nearly all updates move the word vectors the same way along the mean context vector. Likewise,
    they move the context vectors the same way along the mean word vector. `directions` holds these
    two *common directions*. The component along the common direction is scaled separately from the
    rest of the update, the *residual*. The summed residual is never scaled down to a norm below
    `min_relative_step` times the norm of the row.

    `slots` and `copies` are indexed first by block.
    """
    width, offsets = shared.shape[1], np.zeros(len(slots) + 1, np.int64)
    for i, row in enumerate(copied_rows):
        n_copies, later_row = 0, copied_rows[min(i + 2, len(copied_rows) - 1)]
        for block in range(len(slots)):
            offsets[np.uint64(n_copies)] = (block * copies.shape[1] + slots[block, row]) * width
            n_copies += slots[block, row] > 0
        direction = directions[int(row < len(shared) // 2)]
        _merge_row(
            shared[row], copies, offsets[:n_copies], direction, min_relative_step, shared[later_row]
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
    lanes, first_copy = range(0, len(row), LANES), offsets[0]
    sum_of_sq_norms = sq_norm_of_sum = splat(0.0)  # of the updates
    row_sq_norm = splat(0.0)
    common_sum = common_sq_sum = 0.0  # sum, and sum of squares, of the updates' common components
    for offset in offsets:
        products = splat(0.0)
        for lane in lanes:
            prefetch(copies, offset + 2 * len(row) + lane)  # copies are merged in order
            update = load(copies, offset + lane) - load(row, lane)
            products = fma(update, load(direction, lane), products)
            sum_of_sq_norms = fma(update, update, sum_of_sq_norms)
            update_sum = (
                update if offset == first_copy else update + load(copies, first_copy + lane)
            )
            store(copies, first_copy + lane, update_sum)
        common_sum, common_sq_sum = (
            common_sum + horizontal_sum(products),
            common_sq_sum + horizontal_sum(products) ** 2,
        )
    for lane in lanes:
        prefetch(later_row, lane)
        update_sum, old_values = load(copies, first_copy + lane), load(row, lane)
        sq_norm_of_sum = fma(update_sum, update_sum, sq_norm_of_sum)
        row_sq_norm = fma(old_values, old_values, row_sq_norm)

    residual_sq_norm = max(horizontal_sum(sq_norm_of_sum) - common_sum**2, 0.0)
    # The summed residual is scaled down if its squared norm exceeds `limit`. More blocks add more
    # noise, so the limit is stricter when a round has more blocks.
    limit = (4 / len(copies)) ** (1 / 3) * (horizontal_sum(sum_of_sq_norms) - common_sq_sum)
    min_limit = min_relative_step * np.sqrt(horizontal_sum(row_sq_norm) * residual_sq_norm)
    residual_scale = _clip_factor(max(limit, min_limit), residual_sq_norm)
    common_scale = _clip_factor(common_sq_sum, common_sum**2)
    # Scale the whole update by `residual_scale`, then correct its common component.
    correction = np.float32((common_scale - residual_scale) * common_sum)
    for lane in lanes:
        updated = fma(load(copies, first_copy + lane), splat(residual_scale), load(row, lane))
        store(row, lane, fma(load(direction, lane), splat(correction), updated))


@kernel(inline="always")
def _clip_factor(limit: float, value: float) -> Any:
    return np.float32(limit / value if value > limit else 1.0)
