"""The hot loops of the native GloVe.

A word's record is its vector, the vector's sums of squared gradients, and a last cache line with
its bias and the bias's sum. The vector is padded with zeros to whole lanes, and they stay zero.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import (
    LANES,
    ROOT_OFFSET,
    ROOT_SLOPE,
    fma,
    load,
    prefetch,
    root_guess,
    splat,
    store,
    total,
)

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


@kernel(inline="always")
def _adagrad(records: Floats, at: int, width: int, value: Any, gradient: Any, step: float) -> Any:
    """Update lanes of a vector. The root is right to 0.07%, and far faster than the divider's."""
    squares = fma(gradient, gradient, load(records, at + width))
    store(records, at + width, squares)
    guess = root_guess(squares)
    slope, offset = splat(np.float32(-step * ROOT_SLOPE)), splat(np.float32(-step * ROOT_OFFSET))
    value = fma(gradient * guess, fma(squares * guess, guess * slope, offset), value)
    store(records, at, value)
    return value


@kernel(inline="always")
def _adagrad_bias(records: Floats, at: int, gradient: np.float32, step: float) -> None:
    records[at + 1] += gradient * gradient
    records[at] -= np.float32(step) * gradient / np.sqrt(records[at + 1])


@kernel()
def train_tile(
    words: Floats,
    contexts: Floats,
    width: int,
    rows: Indices,
    starts: Indices,
    columns: NDArray[np.int32],
    targets: Floats,
    weights: Floats,
    step: float,
) -> float:
    """One AdaGrad step for each pair of `rows`, in order. Returns the weighted squared error.

    `words` and `contexts` are flat records. A row's pairs lie from starts[row] to starts[row + 1].
    """
    size = 2 * width + LANES
    loss = 0.0
    for row in rows:
        start, stop = starts[row], starts[row + 1]
        if start == stop:
            continue
        word, context = row * size, columns[start] * size
        products = splat(np.float32(0))
        for lane in range(0, width, LANES):
            products = fma(load(words, word + lane), load(contexts, context + lane), products)
        for pair in range(start, stop):
            biases = words[word + 2 * width] + contexts[context + 2 * width]
            error = total(products) + (biases - targets[pair])
            gradient = weights[pair] * error
            loss += gradient * error
            _adagrad_bias(words, word + 2 * width, gradient, step)
            _adagrad_bias(contexts, context + 2 * width, gradient, step)
            # The same sweep sums the next pair's product and fetches the record after that.
            following = columns[min(pair + 1, stop - 1)] * size
            upcoming = columns[min(pair + 2, stop - 1)] * size
            prefetch(contexts, upcoming + 2 * width)
            scale, products = splat(gradient), splat(np.float32(0))
            for lane in range(0, width, LANES):
                prefetch(contexts, upcoming + lane)
                prefetch(contexts, upcoming + width + lane)
                ours, theirs = load(words, word + lane), load(contexts, context + lane)
                _adagrad(contexts, context + lane, width, theirs, scale * ours, step)
                ours = _adagrad(words, word + lane, width, ours, scale * theirs, step)
                products = fma(ours, load(contexts, following + lane), products)
            context = following
    return loss


@kernel()
def lay_out(
    indptr: Indices,
    indices: Indices,
    counts: Indices,
    scale: float,
    cutoff: float,
    alpha: float,
    slots: Indices,
    blocks: int,
) -> tuple[Indices, NDArray[np.int32], Floats, Floats]:
    """Sort the pairs by context block and word slot: starts, context slots, targets, weights."""
    size = len(slots)
    starts = np.zeros(blocks * size + 1, np.int64)
    for word in range(size):
        for entry in range(indptr[word], indptr[word + 1]):
            starts[indices[entry] % blocks * size + slots[word] + 1] += 1
    starts = np.cumsum(starts)
    free = starts.copy()
    columns = np.empty(len(counts), np.int32)
    targets, weights = np.empty(len(counts), np.float32), np.empty(len(counts), np.float32)
    for word in range(size):
        for entry in range(indptr[word], indptr[word + 1]):
            run = indices[entry] % blocks * size + slots[word]
            at, count = free[run], counts[entry] / scale
            free[run] += 1
            columns[at], targets[at] = slots[indices[entry]], np.log(count)
            weights[at] = 1.0 if count >= cutoff else (count / cutoff) ** alpha
    return starts, columns, targets, weights
