"""The hot loops of the native SGNS and CBOW: gradient ascent on one block of text.

Several inputs share one draw of negatives (Ji et al. 2016): in SGNS a window's contexts, and in
CBOW the means of a few windows. That leaves the expected gradient as it is, and makes each step a
small dense product, which fits in registers.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import below, kernel, splitmix
from countbridge._native.lanes import (
    LANES,
    TOTALS,
    Width,
    aligned_zeros,
    fma,
    load,
    maximum,
    prefetch,
    splat,
    store,
    store_totals,
    total,
    width_of,
)
from countbridge._text.tokens import LINE_END

_MEANS = 4  # CBOW's windows that share a draw of negatives
SPARE_ROWS = 1 + 2 * _MEANS  # the first of `rows`: zeros, and each mean after and before its step
_OUTPUTS = 6  # at a time
_INPUTS, _SUMMED_RATE = 10, 0.75  # at a time; the summed gradients of more would overshoot

Floats = NDArray[np.float32]
Offsets = NDArray[np.int64]

_Ids = NDArray[np.int32]


class Windows(NamedTuple):
    """The settings that the kernel needs."""

    window: int
    shrink: bool  # each centre draws how far its window reaches
    negatives: int
    cbow: bool


class Block(NamedTuple):
    """A stretch of text, as offsets in the rows that it trains."""

    inputs: Offsets  # of each position's word vector, or else GAP or LINE_END; LINE_END at each end
    outputs: Offsets  # of its context vector
    pool: Offsets  # of the negatives
    first: int  # the positions from `first` up to `last` are centres, and the rest are margins
    last: int


class _Scratch(NamedTuple):
    targets: Offsets  # the negatives, and then SGNS's centre, in groups of six; padding is row 0
    labels: Floats
    rates: Floats
    upcoming: Offsets  # the next negatives
    gradients: Floats
    contexts: Offsets  # a row for each window of a batch; SGNS uses the first
    means: Offsets  # CBOW's: where each window's mean context is kept,
    counts: Offsets  # its number of contexts,
    scores: Floats  # and its dot product with the centre, which then becomes the gradient


def train_windows(rows: Floats, block: Block, spec: Windows, rate: float, seed: np.uint64) -> None:
    """Take a step of gradient ascent for each window of the block."""
    outputs = spec.negatives + (not spec.cbow)
    groups, each = -(-outputs // _OUTPUTS), np.arange(outputs)
    # Lanes hold two inputs' scores, so these stand twice.
    labels, rates = np.zeros((2, groups, 2, TOTALS), np.float32)
    labels[each // _OUTPUTS, :, each % _OUTPUTS] = each[:, None] == spec.negatives
    rates[each // _OUTPUTS, :, each % _OUTPUTS] = rate
    scratch = _Scratch(
        np.zeros(groups * _OUTPUTS, np.int64),
        labels,
        rates,
        upcoming=np.zeros(groups * _OUTPUTS, np.int64),
        gradients=aligned_zeros(_INPUTS * TOTALS),
        contexts=np.zeros((_MEANS, 2 * spec.window + 1), np.int64),
        means=np.arange(1, SPARE_ROWS, 2) * rows.shape[1],
        counts=np.zeros(_MEANS, np.int64),
        scores=aligned_zeros(LANES),
    )
    batch = min(max(int(_SUMMED_RATE / rate), 1), _MEANS if spec.cbow else _INPUTS)
    (_cbow if spec.cbow else _skip_gram)(rows, width_of(rows), block, spec, scratch, batch, seed)


@kernel(allocates=False)
def _skip_gram(
    rows: Floats,
    vectors: Width,
    block: Block,
    spec: Windows,
    scratch: _Scratch,
    batch: int,
    seed: np.uint64,
) -> None:
    width, contexts, draws = len(vectors) * LANES, scratch.contexts[0], 0
    _draw(block.pool, spec.negatives, seed, draws, scratch)
    for centre in range(block.first, block.last):
        count = _gather(rows, width, block, centre, spec, seed, contexts)
        scratch.targets[spec.negatives] = block.outputs[centre]
        for first in range(0, count, batch):
            draws += 1
            _draw(block.pool, spec.negatives, seed, draws, scratch)
            _ascend(rows, width, contexts[first:], min(batch, count - first), scratch)


@kernel(allocates=False)
def _cbow(
    rows: Floats,
    vectors: Width,
    block: Block,
    spec: Windows,
    scratch: _Scratch,
    batch: int,
    seed: np.uint64,
) -> None:
    """A batch's windows lie far apart, so that their means are not alike."""
    width = len(vectors) * LANES
    contexts, counts = scratch.contexts, scratch.counts
    means, scores = scratch.means, scratch.scores
    stride, rate = -((block.first - block.last) // batch), splat(scratch.rates[0, 0, 0])
    _draw(block.pool, spec.negatives, seed, 0, scratch)
    for first in range(block.first, block.first + stride):
        centres = range(first, block.last, stride)
        _draw(block.pool, spec.negatives, seed, first, scratch)
        for i, centre in enumerate(centres):
            counts[i] = _gather(rows, width, block, centre, spec, seed, contexts[i])
            output = max(block.outputs[centre], 0)
            scores[i] = _average(rows, width, contexts[i], counts[i], means[i], output)
        store(scores, 0, (splat(1.0) - _sigmoid(load(scores, 0))) * rate)
        _ascend(rows, width, means, len(centres), scratch)
        for i, centre in enumerate(centres):
            if counts[i]:
                output = block.outputs[centre]
                _spread(rows, width, contexts[i], counts[i], means[i], output, scores[i])


@kernel(inline="always")
def _draw(pool: Offsets, count: int, seed: np.uint64, step: int, scratch: _Scratch) -> None:
    """Negatives are drawn a step before their use, so that there is time to prefetch them."""
    for at in range(count):
        scratch.targets[at] = scratch.upcoming[at]
        scratch.upcoming[at] = pool[below(splitmix(~seed, step * count + at), len(pool))]


@kernel(inline="always")
def _gather(
    rows: Floats,
    width: int,
    block: Block,
    centre: int,
    spec: Windows,
    seed: np.uint64,
    contexts: Offsets,
) -> int:
    """List and count a window's contexts, with no branch on its random reach."""
    inputs, outputs = block.inputs, block.outputs
    ahead = min(centre + spec.window + 1, len(inputs) - 1)
    for lane in range(0, width, LANES):
        prefetch(rows, inputs[ahead] + lane)
        prefetch(rows, outputs[centre + 1] + lane)
    if outputs[centre] < 0:
        return 0
    reach = spec.window - np.int64(below(splitmix(seed, centre), spec.window)) * spec.shrink
    count = 0
    for side in (-1, 1):
        at = centre + side
        for distance in range(spec.window):
            contexts[np.uint64(count)] = context = inputs[np.uint64(at)]
            count += (context >= 0) & (distance < reach)
            at += side * (context != LINE_END)
    return count


@kernel(inline="always")
def _ascend(rows: Floats, width: int, inputs: Offsets, count: int, scratch: _Scratch) -> None:
    """Take a step for `count` inputs, against each group of six outputs in turn."""
    zero, gradients = splat(0.0), scratch.gradients
    for group in range(len(scratch.labels)):
        oa, ob, oc, od, oe, of = _six(scratch.targets, group * _OUTPUTS)
        upcoming = _six(scratch.upcoming, group * _OUTPUTS)
        for i in range(count):
            row = inputs[np.uint64(i)]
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
        label, rate = load(scratch.labels, group * LANES), load(scratch.rates, group * LANES)
        for i in range(0, count * TOTALS, LANES):
            store(gradients, i, (label - _sigmoid(load(gradients, i))) * rate)
        for lane in range(0, width, LANES):
            a = b = c = d = e = f = zero
            for row in upcoming:
                prefetch(rows, row + lane)
            va, vb, vc = load(rows, oa + lane), load(rows, ob + lane), load(rows, oc + lane)
            vd, ve, vf = load(rows, od + lane), load(rows, oe + lane), load(rows, of + lane)
            for i in range(count):
                row = inputs[np.uint64(i)] + lane
                x = load(rows, row)
                ga, gb, gc, gd, ge, gf = _six(gradients, i * TOTALS)
                a, b, c = fma(splat(ga), x, a), fma(splat(gb), x, b), fma(splat(gc), x, c)
                d, e, f = fma(splat(gd), x, d), fma(splat(ge), x, e), fma(splat(gf), x, f)
                x = fma(splat(ga), va, fma(splat(gb), vb, fma(splat(gc), vc, x)))
                store(rows, row, fma(splat(gd), vd, fma(splat(ge), ve, fma(splat(gf), vf, x))))
            _add(rows, oa + lane, a)
            _add(rows, ob + lane, b)
            _add(rows, oc + lane, c)
            _add(rows, od + lane, d)
            _add(rows, oe + lane, e)
            _add(rows, of + lane, f)


@kernel(inline="always")
def _six(values: NDArray[Any], start: int) -> tuple[Any, ...]:
    at, u = np.uint64(start), np.uint64
    a, b, c = values[at], values[at + u(1)], values[at + u(2)]
    return a, b, c, values[at + u(3)], values[at + u(4)], values[at + u(5)]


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
def _average(
    rows: Floats, width: int, contexts: Offsets, count: int, mean: int, centre: int
) -> Any:
    """Store the contexts' mean in two rows. Return its dot product with the centre's vector."""
    products = splat(0.0)
    share = splat(np.float32(1) / np.float32(max(count, 1)))
    for lane in range(0, width, LANES):
        store(rows, mean + lane, splat(0.0))
    for context in contexts[:count]:
        for lane in range(0, width, LANES):
            _add(rows, mean + lane, load(rows, context + lane) * share)
    for lane in range(0, width, LANES):
        store(rows, mean + width + lane, load(rows, mean + lane))
        products = fma(load(rows, mean + lane), load(rows, centre + lane), products)
    return total(products)


@kernel(inline="always")
def _spread(
    rows: Floats, width: int, contexts: Offsets, count: int, mean: int, centre: int, gradient: Any
) -> None:
    """Take the centre's step. As in word2vec, each context takes the whole of their mean's."""
    for lane in range(0, width, LANES):
        before = load(rows, mean + width + lane)
        output = _add(rows, centre + lane, splat(gradient) * before)
        store(rows, mean + lane, fma(splat(gradient), output, load(rows, mean + lane) - before))
    for context in contexts[:count]:
        for lane in range(0, width, LANES):
            _add(rows, context + lane, load(rows, mean + lane))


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
