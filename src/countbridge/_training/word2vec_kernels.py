"""Inner loops of native SGNS and CBOW: gradient ascent on one block of text.

Every word has an input vector and an output vector, which other modules call its word vector and
its context vector. Here, the *contexts* of a centre word are the other words in its window.

Each step scores *inputs* against *outputs*. In SGNS, an input is the input vector of one context.
In CBOW, it is the mean of the window's input vectors (the *context mean*). The outputs are the
output vectors of the centre word and of the negative samples.

A batch of inputs shares one set of negative samples (Ji et al. 2016). This leaves the expected
gradient unchanged, and turns each step into a small dense matrix product that fits in registers. A
batch comes from one window in SGNS, and from a few windows in CBOW.

All vectors are rows of one array, `rows`, and are addressed by their flat offset in it. A row has
`width` floats, and is processed in SIMD registers of `LANES` floats each.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import bounded_int, kernel, splitmix
from countbridge._native.lanes import (
    LANES,
    SUMS_PER_STORE,
    Width,
    aligned_zeros,
    fma,
    horizontal_sum,
    load,
    maximum,
    prefetch,
    splat,
    store,
    store_horizontal_sums,
    tile_width,
)
from countbridge._text.tokens import LINE_END

_CBOW_BATCH_SIZE = 4  # number of CBOW windows that share their negative samples
# `rows` starts with a row of zeros, followed by two rows for each window in a CBOW batch: the
# window's context mean, which is updated in place, and a copy of the mean from before the update.
RESERVED_ROWS = 1 + 2 * _CBOW_BATCH_SIZE
_GROUP_SIZE = 6  # output vectors processed together
# Batches are kept small, because the summed gradients of a large batch would overshoot.
_MAX_BATCH_SIZE = 10
_MAX_BATCH_SIZE_TIMES_RATE = 0.75  # limit on batch size * learning rate

Floats = NDArray[np.float32]
Offsets = NDArray[np.int64]

_Ids = NDArray[np.int32]


class WindowSpec(NamedTuple):
    """The training settings that the kernels need."""

    window: int
    shrink: bool  # whether each centre word gets a random window size, from 1 to `window`
    negatives: int
    cbow: bool


class Block(NamedTuple):
    """A block of text, with each token replaced by the offsets of its vectors in `rows`."""

    # The input vector at each position. LINE_END marks the end of a line, and any other negative
    # value marks a dropped token. The array starts and ends with LINE_END.
    inputs: Offsets
    outputs: Offsets  # the output vector at each position
    pool: Offsets  # output vectors from which negatives are sampled
    # Positions [first, last) are centre words. Tokens outside this range serve only as contexts.
    first: int
    last: int


class _Scratch(NamedTuple):
    # The outputs of a step: the negatives and, in SGNS, the centre word. The array is padded to a
    # multiple of `_GROUP_SIZE` with the offset of the row of zeros.
    outputs: Offsets
    labels: Floats
    rates: Floats
    next_outputs: Offsets  # negatives for the next step
    gradients: Floats
    contexts: Offsets  # the contexts of each window in a batch; SGNS has only one window
    means: Offsets  # CBOW: offset of each window's context mean
    n_contexts: Offsets  # CBOW: number of contexts in each window
    # CBOW: the dot product of each mean with its centre word's output vector. Each is later
    # overwritten by its gradient.
    scores: Floats


def train_windows(
    rows: Floats, block: Block, spec: WindowSpec, rate: float, seed: np.uint64
) -> None:
    """Take one gradient ascent step for each window in the block, updating `rows` in place."""
    n_outputs = spec.negatives + (not spec.cbow)
    n_groups, slots = -(-n_outputs // _GROUP_SIZE), np.arange(n_outputs)
    # One SIMD register holds the scores of two inputs, so labels and rates are stored twice.
    labels, rates = np.zeros((2, n_groups, 2, SUMS_PER_STORE), np.float32)
    labels[slots // _GROUP_SIZE, :, slots % _GROUP_SIZE] = slots[:, None] == spec.negatives
    rates[slots // _GROUP_SIZE, :, slots % _GROUP_SIZE] = rate
    scratch = _Scratch(
        np.zeros(n_groups * _GROUP_SIZE, np.int64),
        labels,
        rates,
        next_outputs=np.zeros(n_groups * _GROUP_SIZE, np.int64),
        gradients=aligned_zeros(_MAX_BATCH_SIZE * SUMS_PER_STORE),
        contexts=np.zeros((_CBOW_BATCH_SIZE, 2 * spec.window + 1), np.int64),
        means=np.arange(1, RESERVED_ROWS, 2) * rows.shape[1],
        n_contexts=np.zeros(_CBOW_BATCH_SIZE, np.int64),
        scores=aligned_zeros(LANES),
    )
    batch_size = min(
        max(int(_MAX_BATCH_SIZE_TIMES_RATE / rate), 1),
        _CBOW_BATCH_SIZE if spec.cbow else _MAX_BATCH_SIZE,
    )
    (_cbow if spec.cbow else _skip_gram)(
        rows, tile_width(rows), block, spec, scratch, batch_size, seed
    )


@kernel(allocates=False)
def _skip_gram(
    rows: Floats,
    row_registers: Width,
    block: Block,
    spec: WindowSpec,
    scratch: _Scratch,
    batch_size: int,
    seed: np.uint64,
) -> None:
    width, contexts, step = len(row_registers) * LANES, scratch.contexts[0], 0
    _sample_negatives(block.pool, spec.negatives, seed, step, scratch)
    for centre in range(block.first, block.last):
        n_contexts = _collect_contexts(rows, width, block, centre, spec, seed, contexts)
        scratch.outputs[spec.negatives] = block.outputs[centre]
        for start in range(0, n_contexts, batch_size):
            step += 1
            _sample_negatives(block.pool, spec.negatives, seed, step, scratch)
            _gradient_step(
                rows, width, contexts[start:], min(batch_size, n_contexts - start), scratch
            )


@kernel(allocates=False)
def _cbow(
    rows: Floats,
    row_registers: Width,
    block: Block,
    spec: WindowSpec,
    scratch: _Scratch,
    batch_size: int,
    seed: np.uint64,
) -> None:
    """Run CBOW on a block. The windows in a batch are far apart, so that their means differ."""
    width = len(row_registers) * LANES
    contexts, n_contexts = scratch.contexts, scratch.n_contexts
    means, scores = scratch.means, scratch.scores
    stride, rate = -((block.first - block.last) // batch_size), splat(scratch.rates[0, 0, 0])
    _sample_negatives(block.pool, spec.negatives, seed, 0, scratch)
    for start in range(block.first, block.first + stride):
        centres = range(start, block.last, stride)
        _sample_negatives(block.pool, spec.negatives, seed, start, scratch)
        for i, centre in enumerate(centres):
            n_contexts[i] = _collect_contexts(rows, width, block, centre, spec, seed, contexts[i])
            output = max(block.outputs[centre], 0)
            scores[i] = _average_contexts(rows, width, contexts[i], n_contexts[i], means[i], output)
        store(scores, 0, (splat(1.0) - _sigmoid(load(scores, 0))) * rate)
        _gradient_step(rows, width, means, len(centres), scratch)
        for i, centre in enumerate(centres):
            if n_contexts[i]:
                output = block.outputs[centre]
                _backpropagate_mean(
                    rows, width, contexts[i], n_contexts[i], means[i], output, scores[i]
                )


@kernel(inline="always")
def _sample_negatives(
    pool: Offsets, n_negatives: int, seed: np.uint64, step: int, scratch: _Scratch
) -> None:
    """Move the pending negatives into `scratch.outputs`, and sample the next ones.

    Sampling one step ahead leaves time to prefetch their vectors.
    """
    for i in range(n_negatives):
        scratch.outputs[i] = scratch.next_outputs[i]
        scratch.next_outputs[i] = pool[
            bounded_int(splitmix(~seed, step * n_negatives + i), len(pool))
        ]


@kernel(inline="always")
def _collect_contexts(
    rows: Floats,
    width: int,
    block: Block,
    centre: int,
    spec: WindowSpec,
    seed: np.uint64,
    contexts: Offsets,
) -> int:
    """Write the offsets of a window's input vectors to `contexts`, and return their count.

    The loop does not branch on the window size, which is random and would be mispredicted.
    """
    inputs, outputs = block.inputs, block.outputs
    ahead = min(centre + spec.window + 1, len(inputs) - 1)
    for column in range(0, width, LANES):
        prefetch(rows, inputs[ahead] + column)
        prefetch(rows, outputs[centre + 1] + column)
    if outputs[centre] < 0:
        return 0
    window_size = (
        spec.window - np.int64(bounded_int(splitmix(seed, centre), spec.window)) * spec.shrink
    )
    n_contexts = 0
    for side in (-1, 1):
        position = centre + side
        for distance in range(spec.window):
            contexts[np.uint64(n_contexts)] = context = inputs[np.uint64(position)]
            n_contexts += (context >= 0) & (distance < window_size)
            position += side * (context != LINE_END)
    return n_contexts


@kernel(inline="always")
def _gradient_step(
    rows: Floats, width: int, inputs: Offsets, n_inputs: int, scratch: _Scratch
) -> None:
    """Take a negative-sampling gradient step for a batch of inputs, six outputs at a time."""
    zero, gradients = splat(0.0), scratch.gradients
    for group in range(len(scratch.labels)):
        # The six outputs are unrolled, with the letters a to f. The first output has the offset
        # `oa` and the score gradient `ga`, and `va` holds part of its vector. The variable `a`
        # accumulates that output's score, and is then reused for that output's update.
        oa, ob, oc, od, oe, of = _read_six(scratch.outputs, group * _GROUP_SIZE)
        next_outputs = _read_six(scratch.next_outputs, group * _GROUP_SIZE)
        for i in range(n_inputs):
            offset = inputs[np.uint64(i)]
            a = b = c = d = e = f = zero
            for column in range(0, width, LANES):
                x = load(rows, offset + column)
                a = fma(x, load(rows, oa + column), a)
                b = fma(x, load(rows, ob + column), b)
                c = fma(x, load(rows, oc + column), c)
                d = fma(x, load(rows, od + column), d)
                e = fma(x, load(rows, oe + column), e)
                f = fma(x, load(rows, of + column), f)
            store_horizontal_sums(gradients, i * SUMS_PER_STORE, (a, b, c, d, e, f))
        label, rate = load(scratch.labels, group * LANES), load(scratch.rates, group * LANES)
        for i in range(0, n_inputs * SUMS_PER_STORE, LANES):
            store(gradients, i, (label - _sigmoid(load(gradients, i))) * rate)
        for column in range(0, width, LANES):
            a = b = c = d = e = f = zero
            for offset in next_outputs:
                prefetch(rows, offset + column)
            va, vb, vc = load(rows, oa + column), load(rows, ob + column), load(rows, oc + column)
            vd, ve, vf = load(rows, od + column), load(rows, oe + column), load(rows, of + column)
            for i in range(n_inputs):
                offset = inputs[np.uint64(i)] + column
                x = load(rows, offset)
                ga, gb, gc, gd, ge, gf = _read_six(gradients, i * SUMS_PER_STORE)
                a, b, c = fma(splat(ga), x, a), fma(splat(gb), x, b), fma(splat(gc), x, c)
                d, e, f = fma(splat(gd), x, d), fma(splat(ge), x, e), fma(splat(gf), x, f)
                x = fma(splat(ga), va, fma(splat(gb), vb, fma(splat(gc), vc, x)))
                store(rows, offset, fma(splat(gd), vd, fma(splat(ge), ve, fma(splat(gf), vf, x))))
            _add(rows, oa + column, a)
            _add(rows, ob + column, b)
            _add(rows, oc + column, c)
            _add(rows, od + column, d)
            _add(rows, oe + column, e)
            _add(rows, of + column, f)


@kernel(inline="always")
def _read_six(values: NDArray[Any], start: int) -> tuple[Any, ...]:
    i, u = np.uint64(start), np.uint64
    a, b, c = values[i], values[i + u(1)], values[i + u(2)]
    return a, b, c, values[i + u(3)], values[i + u(4)], values[i + u(5)]


@kernel(inline="always")
def _add(rows: Floats, offset: int, change: Any) -> Any:
    """Add `change` to the `LANES` floats at `offset`, and return their previous values."""
    old = load(rows, offset)
    store(rows, offset, old + change)
    return old


@kernel(inline="always")
def _sigmoid(x: Any) -> Any:
    """Approximate the logistic function to within 0.0001.

    `numerator / denominator` starts as the Padé approximant of exp(x / 8). Squaring it three times
    gives exp(x), and the result is exp(x) / (exp(x) + 1).
    """
    x = maximum(x, splat(-20.0))
    x = splat(0.0) - maximum(splat(0.0) - x, splat(-20.0))
    even_terms = fma(x * x, splat(1 / 768), splat(1.0))
    numerator, denominator = fma(x, splat(1 / 16), even_terms), fma(x, splat(-1 / 16), even_terms)
    for _ in range(3):
        numerator, denominator = numerator * numerator, denominator * denominator
    return numerator / (numerator + denominator)


@kernel(inline="always")
def _average_contexts(
    rows: Floats, width: int, contexts: Offsets, n_contexts: int, mean: int, output: int
) -> Any:
    """Compute a window's context mean, and return its dot product with the vector at `output`.

    `mean` and `output` are offsets. The mean is stored at `mean`, with a copy in the next row.
    """
    products = splat(0.0)
    weight = splat(np.float32(1) / np.float32(max(n_contexts, 1)))
    for column in range(0, width, LANES):
        store(rows, mean + column, splat(0.0))
    for context in contexts[:n_contexts]:
        for column in range(0, width, LANES):
            _add(rows, mean + column, load(rows, context + column) * weight)
    for column in range(0, width, LANES):
        store(rows, mean + width + column, load(rows, mean + column))
        products = fma(load(rows, mean + column), load(rows, output + column), products)
    return horizontal_sum(products)


@kernel(inline="always")
def _backpropagate_mean(
    rows: Floats,
    width: int,
    contexts: Offsets,
    n_contexts: int,
    mean: int,
    output: int,
    gradient: Any,
) -> None:
    """Update the centre word's output vector, and add the mean's update to each context's vector.

    `mean` and `output` are offsets. As in word2vec, the update is not divided by `n_contexts`.
    """
    for column in range(0, width, LANES):
        old_mean = load(rows, mean + width + column)
        old_output = _add(rows, output + column, splat(gradient) * old_mean)
        store(
            rows,
            mean + column,
            fma(splat(gradient), old_output, load(rows, mean + column) - old_mean),
        )
    for context in contexts[:n_contexts]:
        for column in range(0, width, LANES):
            _add(rows, context + column, load(rows, mean + column))


@kernel()
def subsample(
    ids: _Ids, margin: int, keep_probability: NDArray[np.float64], seed: np.uint64
) -> tuple[_Ids, tuple[int, int]]:
    """Subsample frequent tokens, and return (kept ids, (first, last)).

    A LINE_END is added before and after the kept ids. The `margin` tokens at either end of `ids`
    serve only as contexts, so they fall outside [first, last), the range of the centre words.
    """
    kept = np.full(len(ids) + 2, LINE_END, np.int32)
    length = first = last = 1
    for i, word in enumerate(ids):
        kept[np.uint64(length)] = word
        length += (word < 0) | (_uniform(seed, i) < keep_probability[max(word, 0)])
        first = length if i < margin else first
        last = length if i < len(ids) - margin else last
    kept[length] = LINE_END
    return kept[: length + 1], (first, last)


@kernel()
def sample_negative_pool(noise_cdf: NDArray[np.float64], size: int, seed: np.uint64) -> _Ids:
    """Sample a block's pool of negatives by stratified sampling from the noise distribution."""
    pool, word = np.empty(size, np.int32), 0
    for stratum in range(size):
        quantile = (stratum + _uniform(seed, stratum)) / size
        while noise_cdf[np.uint64(word)] <= quantile:
            word += 1
        pool[stratum] = word
    return pool


@kernel(inline="always")
def _uniform(seed: np.uint64, step: int) -> float:
    return float(np.int64(splitmix(seed, step) >> np.uint64(32)) * 2.0**-32)
