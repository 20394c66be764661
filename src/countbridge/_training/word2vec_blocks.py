"""What a block of text takes from the shared vectors, and how its changes are given back.

The shared matrix has a row for each word, and then one for each context.
"""

import numpy as np
from numpy.typing import NDArray

from countbridge._native.draws import splitmix
from countbridge._native.jit import kernel
from countbridge._native.lanes import LANES, fma, load, prefetch, splat, store, total
from countbridge._text.tokens import LINE_END
from countbridge._training.word2vec_windows import SPARE_ROWS, Floats, Offsets

_Ids = NDArray[np.int32]

_AHEAD = 6  # rows that are prefetched
_STRIPE = 512  # rows that one thread merges at a time
_MOST_AGREEMENT = 1.5  # equal changes may count so many times; at 2 they would swing for ever


@kernel()
def thin(
    ids: _Ids, margin: int, keep: NDArray[np.float64], seed: np.uint64
) -> tuple[_Ids, tuple[int, int]]:
    """The tokens that subsampling keeps, between two LINE_END, and the span inside the margins."""
    kept = np.full(len(ids) + 2, LINE_END, np.int32)
    length = first = last = 1
    for at, word in enumerate(ids):
        kept[np.uint64(length)] = word
        length += (word < 0) | (_uniform(seed, at) < keep[max(word, 0)])
        first = length if at < margin else first
        last = length if at < len(ids) - margin else last
    kept[length] = LINE_END
    return kept[: length + 1], (first, last)


@kernel()
def draw_pool(cumulative: NDArray[np.float64], size: int, seed: np.uint64) -> _Ids:
    """A block's negatives: one from each of `size` equal slices of their distribution."""
    pool, word = np.empty(size, np.int32), 0
    for part in range(size):
        draw = (part + _uniform(seed, part)) / size
        while cumulative[np.uint64(word)] <= draw:
            word += 1
        pool[part] = word
    return pool


@kernel(inline="always")
def _uniform(seed: np.uint64, step: int) -> float:
    return float(np.int64(splitmix(seed, step) >> np.uint64(32)) * 2.0**-32)


@kernel()
def copy_rows(
    shared: Floats, ids: _Ids, pool: _Ids, slots: _Ids, rows: Floats
) -> tuple[Offsets, Offsets, Offsets]:
    """Fill `rows` with those that a block needs, and `slots` with where each went, or 0.

    Returns the offsets in `rows` of each token's two vectors, and of the pool's.
    """
    words, width = len(shared) // 2, shared.shape[1]
    slots[:] = 0
    for word in ids:
        if word >= 0:
            slots[word] = slots[words + word] = 1
    for word in pool:
        slots[words + word] = 1
    used, count = np.zeros(len(rows) + _AHEAD, np.int64), SPARE_ROWS
    for row, wanted in enumerate(slots):
        used[np.uint64(count)] = row
        slots[row] = count * wanted
        count += wanted
    for slot in range(SPARE_ROWS, count):
        source, ahead = used[slot] * width, used[slot + _AHEAD] * width
        for lane in range(0, width, LANES):
            prefetch(shared, ahead + lane)
            store(rows, slot * width + lane, load(shared, source + lane))
    inputs, outputs = ids.astype(np.int64), ids.astype(np.int64)
    for at, word in enumerate(ids):
        if word >= 0:
            inputs[at], outputs[at] = slots[word] * width, slots[words + word] * width
    return inputs, outputs, slots[words + pool].astype(np.int64) * width


@kernel()
def merge(shared: Floats, slots: _Ids, copies: Floats, parts: int, part: int) -> None:
    """Add the copies' changes to one part of the shared rows.

    Changes that point different ways add up. Those that agree, as a frequent word's do, would
    overshoot, and are scaled down (after Maleki et al. 2021).
    """
    width, offsets = shared.shape[1], np.zeros(len(slots) + 1, np.int64)
    for start in range(part * _STRIPE, len(shared), parts * _STRIPE):
        for row in range(start, min(start + _STRIPE, len(shared))):
            count = 0
            for copy in range(len(slots)):
                offsets[np.uint64(count)] = (copy * copies.shape[1] + slots[copy, row]) * width
                count += slots[copy, row] > 0
            at = row * width
            if count == 1:
                for lane in range(0, width, LANES):
                    prefetch(shared, at + _AHEAD * width + lane)
                    store(shared, at + lane, load(copies, offsets[0] + lane))
            elif count:
                _add_changes(shared, at, copies, offsets, count)


@kernel(inline="always")
def _add_changes(shared: Floats, at: int, copies: Floats, offsets: Offsets, count: int) -> None:
    width = shared.shape[1]
    apart = together = splat(0.0)
    for lane in range(0, width, LANES):
        prefetch(shared, at + _AHEAD * width + lane)
        old, summed = load(shared, at + lane), splat(0.0)
        for copy in range(count):
            change = load(copies, offsets[copy] + lane) - old
            summed, apart = summed + change, fma(change, change, apart)
        together = fma(summed, summed, together)
        store(copies, offsets[0] + lane, summed)
    allowed = _MOST_AGREEMENT * total(apart)
    share = splat(allowed / total(together) if total(together) > allowed else 1.0)
    for lane in range(0, width, LANES):
        summed = load(copies, offsets[0] + lane)
        store(shared, at + lane, fma(summed, share, load(shared, at + lane)))
