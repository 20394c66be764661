"""Vowpal Wabbit's default update for squared loss, on many target columns at once.

It is AdaGrad (Duchi et al. 2011), normalised (Ross et al. 2013) and importance-invariant
(Karampatziakis and Langford 2011). docs/explanation/algorithms.md gives its steps.

Each feature is held in units of its scale s, its largest magnitude so far: a value as x / s, a
weight as w·s, and a sum of squared gradients as G / s². A weight then needs no change when s grows.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import (
    Width,
    aligned_zeros,
    fetch_entries,
    fetch_row,
    fma,
    load_row,
    root_guess,
    splat,
    store_row,
)

_LEARNING_RATE = 0.5
_MIN_DECAY = 1e-9  # a column's lazy factor is multiplied into its weights before it falls below
_TINY = 1e-30
_AHEAD = 192  # entries that are prefetched
_ROWS_AHEAD = 40  # entries whose weights are prefetched, since a large vocabulary leaves the cache
# With g = root_guess(x), this polynomial in x·g², times g, is 1 / sqrt(x) to 1.7e-5.
_ROOT_POLYNOMIAL = (0.66279567, -1.76035868, 2.10212817)

_Floats = NDArray[np.float32]
_Row = tuple[Any, Any, Any, Any]  # as `load_row` gives it


class State(NamedTuple):
    """What a tile has learnt, with a column for each target. The last feature is the constant."""

    weights: _Floats
    gradients: _Floats  # the sums of their squares
    scales: _Floats
    bounds: _Floats  # the lowest and the highest label so far
    totals: NDArray[np.float64]  # the number of rows learnt from, and their squared lengths' sum


class Scratch(NamedTuple):
    """Working memory for a tile's passes.

    VW skips a row that it predicts exactly, as clipping can make it do, and then no scale grows.
    So columns may differ in a feature's scale. They seldom do, and one number is quicker to read.
    """

    inverses: _Floats  # of the scales, and 0 for a feature that is yet to be seen
    common: _Floats  # each feature's inverse if all columns have the same, and otherwise -1
    smallest: _Floats  # of each feature's scales
    rates: _Floats  # a row for each entry of the longest row, and one for the constant
    columns: _Floats  # two rows, through which vectors become numbers and back
    errors: NDArray[np.float64]
    decay: NDArray[np.float64]  # the lazy factor by which the penalty has shrunk each column


def initial_state(features: int, columns: int, clips: bool) -> State:
    """`columns` must fill whole vectors."""
    weights, gradients, scales = aligned_zeros(3, features + 1, columns)
    scales[-1], bounds = 1, np.zeros((2, columns), np.float32)
    if not clips:
        bounds[:] = [[-np.inf], [np.inf]]
    return State(weights, gradients, scales, bounds, np.zeros((2, columns)))


def scratch_for(state: State, longest_row: int) -> Scratch:
    """`longest_row` is a number of entries."""
    features, columns = state.scales.shape
    inverses, rows = aligned_zeros(features, columns), aligned_zeros(longest_row + 3, columns)
    common, smallest = np.zeros((2, features), np.float32)
    errors, decay = np.ones((2, columns))
    scratch = Scratch(inverses, common, smallest, rows[2:], rows[:2], errors, decay)
    _note_all_scales(state, scratch)
    return scratch


@kernel(allocates=False)
def adagrad_pass(
    indptr: NDArray[np.integer],
    indices: NDArray[np.integer],
    values: _Floats,
    order: NDArray[np.int64],
    labels: _Floats,
    l2: float,
    constant: np.float32,
    state: State,
    scratch: Scratch,
    width: Width,
) -> None:
    """Learn from the rows in `order`. `labels` follow that order, and `constant` is 1 or 0."""
    weights, gradients, _, bounds, totals = state
    inverses, common, smallest, rates, columns, errors, decay = scratch
    last, zeros = len(weights) - 1, _filled(np.float32(0))
    period = _decay_period(l2, len(order))
    for at, row in enumerate(order):
        start, stop = np.uintp(indptr[row]), np.uintp(indptr[row + 1])
        final = np.int64(stop) - 1
        sums, grows = _fma(_filled(constant), load_row(weights, width, last), zeros), False
        for entry in range(start, stop):
            feature = np.uintp(indices[entry])
            fetch_entries(indices, values, np.int64(entry) + _AHEAD, 1)
            ahead = min(np.int64(entry) + _ROWS_AHEAD, final)
            fetch_row(weights, width, indices[np.uintp(ahead)])
            x = _scaled(values[entry], feature, inverses, common, width)
            sums = _fma(x, load_row(weights, width, feature), sums)
            grows |= abs(values[entry]) > smallest[feature]
        following = order[min(at + 1, len(order) - 1)]
        length = indptr[following + 1] - indptr[following]
        fetch_entries(indices, values, indptr[following], min(length, _AHEAD))

        store_row(columns, width, 0, sums)
        _note_errors(labels[at], bounds, scratch)

        if grows:  # seldom after the first pass
            _grow_scales(state, scratch, indices[start:stop], values[start:stop])

        squares, lengths = load_row(columns, width, 0), _filled(constant)
        sums = _rates(gradients, last, lengths, squares, width)
        store_row(rates, width, stop - start, sums)
        for entry in range(start, stop):
            feature = np.uintp(indices[entry])
            ahead = min(np.int64(entry) + _ROWS_AHEAD, final)
            fetch_row(gradients, width, indices[np.uintp(ahead)])
            x = _scaled(values[entry], feature, inverses, common, width)
            rate = _rates(gradients, feature, x, squares, width)
            store_row(rates, width, entry - start, rate)
            sums, lengths = _fma(x, rate, sums), _fma(x, x, lengths)

        store_row(columns, width, 0, sums)
        store_row(columns, width, 1, lengths)
        _find_updates(totals, l2, scratch)
        if (at + 1) % period == 0:
            _apply_decay(weights, decay)
        for column in range(len(errors)):
            columns[0, column] = errors[column] / decay[column]

        steps = load_row(columns, width, 0)
        _move(weights, last, steps, load_row(rates, width, stop - start), width)
        for back in range(np.int64(stop - start)):  # the last that were read are in the cache
            place = stop - np.uintp(back + 1)
            ahead = max(np.int64(place) - _ROWS_AHEAD, np.int64(start))
            fetch_row(weights, width, indices[np.uintp(ahead)])
            rate = load_row(rates, width, place - start)
            _move(weights, np.uintp(indices[place]), steps, rate, width)
    _apply_decay(weights, decay)


@kernel(allocates=False)
def _note_errors(labels: _Floats, bounds: _Floats, scratch: Scratch) -> None:
    """Turn the dot products in `scratch.columns` into errors and squared gradients."""
    lows, highs, columns, errors = bounds[0], bounds[1], scratch.columns[0], scratch.errors
    for column in range(len(labels)):
        lows[column] = min(lows[column], labels[column])
        highs[column] = max(highs[column], labels[column])
    for column in range(len(labels)):
        prediction = min(max(columns[column] * scratch.decay[column], lows[column]), highs[column])
        errors[column] = error = labels[column] - prediction
        columns[column] = 4 * error * error


@kernel(allocates=False)
def _find_updates(totals: NDArray[np.float64], l2: float, scratch: Scratch) -> None:
    """Turn each error into its importance-invariant update. With no branch, the loop vectorises."""
    rows, squares, errors, decay = totals[0], totals[1], scratch.errors, scratch.decay
    sums, lengths = scratch.columns[0], scratch.columns[1]
    for column in range(len(errors)):
        learns = np.float64((errors[column] != 0) & (lengths[column] != 0))
        rows[column] += learns
        squares[column] += learns * lengths[column]
        multiplier = math.sqrt(rows[column] / max(squares[column], _TINY))
        # How far a step of 1 would move the prediction. The step taken never overshoots.
        reach = max(multiplier * sums[column], _TINY)
        step = learns * _one_minus_exp(2 * _LEARNING_RATE * reach) / reach
        decay[column] *= max(1 - l2 * step / 2, 0.0)
        errors[column] *= multiplier * step


@kernel(inline="always")
def _one_minus_exp(x: float) -> float:
    """Return 1 - exp(-x) to 9 digits, by a Taylor series at x / 256 and eight doublings."""
    x = min(x, 40.0) / 256
    y = x * (1 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24 - x * (1 / 120)))))
    for _ in range(8):
        y *= 2 - y
    return y


@kernel(allocates=False)
def _decay_period(l2: float, rows: int) -> int:
    """The number of rows within which no lazy factor can fall below `_MIN_DECAY`.

    It is the same for all columns, so that one sweep over the weights serves them all.
    """
    fastest = -math.log1p(-min(l2 * _LEARNING_RATE, 1 - _MIN_DECAY))
    return max(int(min(-math.log(_MIN_DECAY) / max(fastest, _TINY), rows + 1)), 1)


@kernel(allocates=False)
def _apply_decay(weights: _Floats, decay: NDArray[np.float64]) -> None:
    for feature in range(len(weights)):
        for column in range(len(decay)):
            weights[feature, column] *= decay[column]
    decay[:] = 1


@kernel(allocates=False)
def _grow_scales(
    state: State, scratch: Scratch, features: NDArray[np.integer], values: _Floats
) -> None:
    for at, feature in enumerate(features):
        size = abs(values[at])
        if size > scratch.smallest[feature]:
            scales, gradients = state.scales[feature], state.gradients[feature]
            for column, error in enumerate(scratch.errors):
                if error and size > scales[column]:
                    gradients[column] *= (scales[column] / size) ** 2
                    scales[column] = size
            _note_scales(scales, scratch, np.int64(feature))


@kernel(allocates=False)
def _note_all_scales(state: State, scratch: Scratch) -> None:
    for feature, scales in enumerate(state.scales):
        _note_scales(scales, scratch, feature)


@kernel(allocates=False)
def _note_scales(scales: _Floats, scratch: Scratch, feature: Any) -> None:
    low = high = scales[0]
    for column, scale in enumerate(scales):
        low, high = min(low, scale), max(high, scale)
        scratch.inverses[feature, column] = np.float32(1) / scale if scale else 0
    scratch.smallest[feature] = low
    scratch.common[feature] = scratch.inverses[feature, 0] if low == high else -1


@kernel(inline="always")
def _scaled(x: Any, feature: Any, inverses: _Floats, common: _Floats, width: Width) -> _Row:
    if common[feature] >= 0:
        return _filled(x * common[feature])
    return _times(_filled(x), load_row(inverses, width, feature))


@kernel(inline="always")
def _rates(gradients: _Floats, feature: Any, x: _Row, squares: _Row, width: Width) -> _Row:
    """Add to a feature's squared gradients G, and return x / sqrt(G)."""
    a, b, c, d = sums = _fma(_times(x, x), squares, load_row(gradients, width, feature))
    store_row(gradients, width, feature, sums)
    return _times(x, (_inverse_root(a), _inverse_root(b), _inverse_root(c), _inverse_root(d)))


@kernel(inline="always")
def _inverse_root(x: Any) -> Any:
    """Finite at 0, and the same on every processor, unlike their own instructions for it."""
    a, b, c = _ROOT_POLYNOMIAL
    guess = root_guess(x)
    e = x * guess * guess
    return guess * fma(e, fma(e, splat(np.float32(a)), splat(np.float32(b))), splat(np.float32(c)))


@kernel(inline="always")
def _move(weights: _Floats, feature: Any, steps: _Row, rates: _Row, width: Width) -> None:
    store_row(weights, width, feature, _fma(steps, rates, load_row(weights, width, feature)))


@kernel(inline="always")
def _filled(x: Any) -> _Row:
    return splat(x), splat(x), splat(x), splat(x)


@kernel(inline="always")
def _times(x: _Row, y: _Row) -> _Row:
    return x[0] * y[0], x[1] * y[1], x[2] * y[2], x[3] * y[3]


@kernel(inline="always")
def _fma(x: _Row, y: _Row, z: _Row) -> _Row:
    a, b = fma(x[0], y[0], z[0]), fma(x[1], y[1], z[1])
    return a, b, fma(x[2], y[2], z[2]), fma(x[3], y[3], z[3])
