"""The hot loops of the native SGNS and CBOW.

A block of text copies the rows that it needs from the shared matrix, which has a row for each word
and then one for each context. It takes a step of gradient ascent for each window, and gives its
changes back. A window's contexts share one draw of negatives (Ji et al. 2016). That leaves the
expected gradient as it is, and makes the window a small dense block, which fits in registers.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import below, kernel, splitmix
from countbridge._native.lanes import (
    LANES,
    TOTALS,
    fma,
    load,
    maximum,
    prefetch,
    splat,
    store,
    store_totals,
    total,
)
from countbridge._text.tokens import LINE_END

SPARE_ROWS = 3  # the first of `rows`: zeros, and CBOW's mean context before and after its step
_OUTPUTS = 6  # at a time: the centre and five negatives
_INPUTS, _SUMMED_RATE = 10, 0.75  # at a time; the summed gradients of more would overshoot

Floats = NDArray[np.float32]
Offsets = NDArray[np.int64]

_Ids = NDArray[np.int32]

_AHEAD = 6  # rows that are prefetched
_STRIPE = 64  # rows that one thread merges at a time
# Equal changes count once, but those of a few blocks a little more; at 2 they would swing for ever.
_FEW_BLOCKS, _AGREEMENT_OF_FEW = 4, 1.5


class Windows(NamedTuple):
    """The settings that the kernel needs."""

    window: int
    shrink: bool  # each centre draws how far its window reaches
    negatives: int
    cbow: bool


@kernel()
def train_windows(
    rows: Floats,
    inputs: Offsets,
    outputs: Offsets,
    centres: tuple[int, int],
    pool: Offsets,
    spec: Windows,
    rate: float,
    seed: np.uint64,
) -> None:
    """Train on the windows around the positions from `centres[0]` up to `centres[1]`.

    `inputs` and `outputs` have the offsets in `rows` of each position's two vectors, or else GAP or
    LINE_END. The text starts and ends with LINE_END. Negatives are drawn from `pool`.
    """
    width, groups = rows.shape[1], spec.negatives // _OUTPUTS + 1
    contexts = np.zeros(2 * spec.window + 1, np.int64)
    targets, gradients = np.zeros((groups, _OUTPUTS), np.int64), np.zeros((_INPUTS, TOTALS), "f4")
    mean, each_target = np.full(1, width, np.int64), targets.ravel()
    # Lanes hold two inputs' scores, so these stand twice. Padding has the row and the rate 0.
    labels, rates = np.zeros((2, groups, 2, TOTALS), np.float32)
    labels[0, :, 0] = 1
    for output in range(spec.negatives + 1):
        rates[output // _OUTPUTS, :, output % _OUTPUTS] = rate
    draws, batch = 0, min(max(int(_SUMMED_RATE / rate), 1), _INPUTS)
    for centre in range(*centres):
        if outputs[centre] < 0:
            continue
        draws += 1
        short = np.int64(below(splitmix(seed, draws), spec.window)) * spec.shrink
        count = _gather(inputs, centre, spec.window, int(spec.window - short), contexts)
        if not count:
            continue
        ahead = min(centre + spec.window + 1, len(inputs) - 1)
        for lane in range(0, width, LANES):
            prefetch(rows, inputs[ahead] + lane)
            prefetch(rows, outputs[centre + 1] + lane)
        each_target[0] = outputs[centre]
        if spec.cbow:
            _average(rows, contexts, count)
        for first in range(0, 1 if spec.cbow else count, batch):
            for output in range(1, spec.negatives + 1):
                draws += 1
                each_target[output] = pool[below(splitmix(seed, draws), len(pool))]
            for group in range(groups):
                aim = _six(targets, group), load(labels, group * LANES), load(rates, group * LANES)
                if spec.cbow:
                    _ascend(rows, mean, 0, 1, aim, gradients)
                else:
                    _ascend(rows, contexts, first, min(batch, count - first), aim, gradients)
        if spec.cbow:
            _spread(rows, contexts, count)


@kernel(inline="always")
def _gather(inputs: Offsets, centre: int, window: int, reach: int, contexts: Offsets) -> int:
    """List and count the contexts within `reach`, with no branch on that random number."""
    count = 0
    for side in (-1, 1):
        at = centre + side
        for distance in range(window):
            contexts[np.uint64(count)] = context = inputs[np.uint64(at)]
            count += (context >= 0) & (distance < reach)
            at += side * (context != LINE_END)
    return count


@kernel(inline="always")
def _ascend(
    rows: Floats, inputs: Offsets, first: int, count: int, aim: Any, gradients: Floats
) -> None:
    """One step for `count` inputs. `aim` has six outputs, their labels and their rates."""
    (oa, ob, oc, od, oe, of), labels, rates = aim
    width, zero = rows.shape[1], splat(0.0)
    for i in range(count):
        row = inputs[np.uint64(first + i)]
        a = b = c = d = e = f = zero
        for lane in range(0, width, LANES):
            x = load(rows, row + lane)
            a = fma(x, load(rows, oa + lane), a)
            b = fma(x, load(rows, ob + lane), b)
            c = fma(x, load(rows, oc + lane), c)
            d = fma(x, load(rows, od + lane), d)
            e = fma(x, load(rows, oe + lane), e)
            f = fma(x, load(rows, of + lane), f)
        store_totals(gradients, i * TOTALS, (a, b, c, d, e, f))
    for i in range(0, count * TOTALS, LANES):
        store(gradients, i, (labels - _sigmoid(load(gradients, i))) * rates)
    # Two loops, since one would need more registers than AVX2 has.
    for lane in range(0, width, LANES):
        a = b = c = d = e = f = zero
        for i in range(count):
            x = load(rows, inputs[np.uint64(first + i)] + lane)
            ga, gb, gc, gd, ge, gf = _six(gradients, i)
            a, b, c = fma(splat(ga), x, a), fma(splat(gb), x, b), fma(splat(gc), x, c)
            d, e, f = fma(splat(gd), x, d), fma(splat(ge), x, e), fma(splat(gf), x, f)
        a, b, c = _add(rows, oa + lane, a), _add(rows, ob + lane, b), _add(rows, oc + lane, c)
        d, e, f = _add(rows, od + lane, d), _add(rows, oe + lane, e), _add(rows, of + lane, f)
        for i in range(count):
            row = inputs[np.uint64(first + i)] + lane
            ga, gb, gc, gd, ge, gf = _six(gradients, i)
            x = fma(splat(ga), a, fma(splat(gb), b, fma(splat(gc), c, load(rows, row))))
            store(rows, row, fma(splat(gd), d, fma(splat(ge), e, fma(splat(gf), f, x))))


@kernel(inline="always")
def _six(values: NDArray[Any], row: int) -> tuple[Any, ...]:
    at = np.uint64(row)
    return values[at, 0], values[at, 1], values[at, 2], values[at, 3], values[at, 4], values[at, 5]


@kernel(inline="always")
def _add(rows: Floats, at: int, change: Any) -> Any:
    """Add to some lanes of `rows`, and return what stood there before."""
    old = load(rows, at)
    store(rows, at, old + change)
    return old


@kernel(inline="always")
def _sigmoid(x: Any) -> Any:
    """exp(x / 8) is Padé's `rising / falling`. The result is right to 0.0001."""
    x = maximum(x, splat(-20.0))
    x = splat(0.0) - maximum(splat(0.0) - x, splat(-20.0))
    even = fma(x * x, splat(1 / 768), splat(1.0))
    rising, falling = fma(x, splat(1 / 16), even), fma(x, splat(-1 / 16), even)
    for _ in range(3):
        rising, falling = rising * rising, falling * falling
    return rising / (rising + falling)


@kernel(inline="always")
def _average(rows: Floats, contexts: Offsets, count: int) -> None:
    width = rows.shape[1]
    share = splat(np.float32(1) / np.float32(count))
    for lane in range(0, width, LANES):
        total = splat(0.0)
        for context in range(count):
            total = total + load(rows, contexts[context] + lane)
        store(rows, width + lane, total * share)
        store(rows, 2 * width + lane, total * share)


@kernel(inline="always")
def _spread(rows: Floats, contexts: Offsets, count: int) -> None:
    """As in word2vec, each context takes the whole of their mean's step."""
    width = rows.shape[1]
    for lane in range(0, width, LANES):
        step = load(rows, width + lane) - load(rows, 2 * width + lane)
        for context in range(count):
            _add(rows, contexts[context] + lane, step)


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
def merge(
    shared: Floats, slots: _Ids, copies: Floats, harmless: float, parts: int, part: int
) -> None:
    """Add the copies' changes to one part of the shared rows.

    Changes that point different ways add up. Those that agree, as a frequent word's do, would
    overshoot, and are scaled down (after Maleki et al. 2021). The sum of many blocks' changes
    is not scaled below the share `harmless` of the row's length.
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
                _add_changes(shared, at, copies, offsets, count, harmless)


@kernel(inline="always")
def _add_changes(
    shared: Floats, at: int, copies: Floats, offsets: Offsets, count: int, harmless: float
) -> None:
    width = shared.shape[1]
    apart = together = squares = splat(0.0)
    for lane in range(0, width, LANES):
        prefetch(shared, at + _AHEAD * width + lane)
        old, summed = load(shared, at + lane), splat(0.0)
        for copy in range(count):
            change = load(copies, offsets[copy] + lane) - old
            summed, apart = summed + change, fma(change, change, apart)
        together, squares = fma(summed, summed, together), fma(old, old, squares)
        store(copies, offsets[0] + lane, summed)
    if len(copies) <= _FEW_BLOCKS:
        allowed = _AGREEMENT_OF_FEW * total(apart)
    else:
        allowed = max(total(apart), harmless * np.sqrt(total(squares) * total(together)))
    share = splat(allowed / total(together) if total(together) > allowed else 1.0)
    for lane in range(0, width, LANES):
        summed = load(copies, offsets[0] + lane)
        store(shared, at + lane, fma(summed, share, load(shared, at + lane)))
