"""The hot loops of AdaGrad. Each lane is one target column, and no lane sees another."""

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import LANES, fma, load, maximum, splat, sqrt, store

_STRIDE = 2 * LANES  # a feature's weights, then their steps: two cache lines


@kernel()
def sweep(
    indptr: NDArray[np.integer],
    indices: NDArray[np.integer],
    values: NDArray[np.float32],
    order: NDArray[np.int64],
    targets: NDArray[np.float32],
    features: NDArray[np.float32],
    state: NDArray[np.float32],
) -> None:
    """One pass over the rows in `order`. `features` holds each one's penalty and 1/η."""
    one = splat(1.0)
    for row in order:
        start, stop = np.uintp(indptr[row]), np.uintp(indptr[row + 1])
        prediction = reach = splat(0.0)
        for k in range(start, stop):
            at = np.intp(indices[k]) * _STRIDE
            value = splat(values[k])
            prediction = fma(load(state, at), value, prediction)
            reach = fma(load(state, at + LANES), value * value, reach)
        error = prediction - load(targets, row * LANES)
        # A full update removes `reach` times the error, so a long row's stops at its target.
        # Other rows take the plain gradient, which leaves the minimiser where it is.
        damping = splat(-1.0) / maximum(reach, one)
        for k in range(start, stop):
            feature = np.uintp(indices[k])
            at = np.intp(feature) * _STRIDE
            weight, step = load(state, at), load(state, at + LANES)
            move = step * fma(error, splat(values[k]), weight * splat(features[feature, 0]))
            store(state, at, fma(move, damping, weight))
            # step = η / √(Σ gradient²), kept in place of the sum.
            growth = move * splat(features[feature, 1])
            store(state, at + LANES, step / sqrt(fma(growth, growth, one)))


@kernel()
def update_average(state: NDArray[np.float32], average: NDArray[np.float32], share: float) -> None:
    """Move the running average of the weights by `share` towards the current ones."""
    for feature in range(len(average)):
        old = load(average, feature * LANES)
        store(
            average, feature * LANES, fma(load(state, feature * _STRIDE) - old, splat(share), old)
        )


@kernel()
def column_statistics(
    indptr: NDArray[np.integer],
    indices: NDArray[np.integer],
    values: NDArray[np.float32],
    rows: NDArray[np.int64],
    columns: int,
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """Over `rows`: each column's number of entries, largest magnitude and sum of squares."""
    entries = np.zeros(columns, np.int64)
    largest, squares = np.zeros(columns), np.zeros(columns)
    for row in rows:
        for k in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            column, value = np.uintp(indices[k]), np.float64(values[k])
            entries[column] += 1
            largest[column] = max(largest[column], abs(value))
            squares[column] += value * value
    return entries, largest, squares
