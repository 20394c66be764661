"""The hot loops of SGD. Each lane is one target column, and no lane sees another."""

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import LANES, fma, load, splat, store
from countbridge._native.tiles import Width, fetch_entries, load_row, store_row

_AHEAD = 192  # entries that are prefetched


@kernel(allocates=False)
def sweep(
    indptr: NDArray[np.integer],
    indices: NDArray[np.integer],
    values: NDArray[np.float32],
    order: NDArray[np.int64],
    targets: NDArray[np.float32],
    features: NDArray[np.float32],
    weights: NDArray[np.float32],
    width: Width,
) -> None:
    """One pass over the rows in `order`.

    `targets` are negated, so that adding a prediction gives an error. `features` holds each one's
    step, and the share of a weight that its penalty leaves.
    """
    for at, row in enumerate(order):
        start, stop = np.uintp(indptr[row]), np.uintp(indptr[row + 1])
        a, b, c, d = load_row(targets, width, row)
        reach = np.float32(0)
        for k in range(start, stop):
            feature, x = np.uintp(indices[k]), splat(values[k])
            fetch_entries(indices, values, np.int64(k) + _AHEAD, 1)
            e, f, g, h = load_row(weights, width, feature)
            a, b, c, d = fma(x, e, a), fma(x, f, b), fma(x, g, c), fma(x, h, d)
            reach += features[feature, 0] * values[k] * values[k]
        following = order[min(at + 1, len(order) - 1)]
        length = indptr[following + 1] - indptr[following]
        fetch_entries(indices, values, indptr[following], min(length, _AHEAD))
        # A full update removes `reach` times the error, so a long row's stops at its target.
        # Other rows take the plain gradient, which leaves the minimiser where it is.
        damping = splat(np.float32(-1) / max(reach, np.float32(1)))
        a, b, c, d = a * damping, b * damping, c * damping, d * damping
        for k in range(start, stop):
            feature = np.uintp(indices[k])
            x, keep = splat(features[feature, 0] * values[k]), splat(features[feature, 1])
            e, f, g, h = load_row(weights, width, feature)
            e, f, g, h = e * keep, f * keep, g * keep, h * keep
            moved = fma(x, a, e), fma(x, b, f), fma(x, c, g), fma(x, d, h)
            store_row(weights, width, feature, moved)


@kernel()
def update_average(
    weights: NDArray[np.float32], average: NDArray[np.float32], share: float
) -> None:
    """Move the running average of the weights by `share` towards the current ones."""
    for at in range(0, average.size, LANES):
        old = load(average, at)
        store(average, at, fma(load(weights, at) - old, splat(share), old))
