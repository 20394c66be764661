"""Vowpal Wabbit's (VW's) default update for squared loss, vectorised over target columns.

The update is AdaGrad (Duchi et al. 2011) with per-feature normalisation (Ross et al. 2013) and
importance-invariant steps (Karampatziakis and Langford 2011). docs/explanation/algorithms.md lists
the formulae.

An *example* is one row of the source matrix. Each target column is a separate regression. A *tile*
is a group of columns that are trained together in SIMD vectors.

A feature's scale s is the largest magnitude seen for it so far. Everything is stored in scaled
units: a value as x / s, a weight as w·s, and a sum of squared gradients as G / s². When s grows, VW
shrinks w by the same factor, so the stored w·s needs no update.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import (
    Width,
    aligned_zeros,
    fma,
    load_row,
    prefetch_entries,
    prefetch_row,
    rsqrt_estimate,
    splat,
    store_row,
)

_LEARNING_RATE = 0.5
# L2 decay is lazy: it accumulates in one factor per column. Before a factor can fall below this
# value, it is applied to the weights and reset to 1.
_MIN_DECAY = 1e-9
_TINY = 1e-30
_ENTRY_PREFETCH = 192  # prefetch distance for the CSR arrays, in entries
# Prefetch distance for the weights, in CSR entries. A large vocabulary's weights exceed the cache.
_WEIGHT_PREFETCH = 40
# Coefficients of P, where g·P(x·g²) ≈ 1/√x to within 1.7e-5 and g = rsqrt_estimate(x).
_RSQRT_POLYNOMIAL = (0.66279567, -1.76035868, 2.10212817)

_Floats = NDArray[np.float32]
_TileRow = tuple[Any, Any, Any, Any]  # four SIMD vectors, as returned by `load_row`


class State(NamedTuple):
    """The optimiser state of one tile, with a row per feature and a column per target.

    The last row belongs to a constant feature, whose weight is the intercept. The field names are
    keys in checkpoints, so they must not change.
    """

    weights: _Floats
    gradients: _Floats  # AdaGrad accumulators (sums of squared gradients)
    scales: _Floats
    # Shape (2, n_columns): the minimum and maximum label so far, to which predictions are clipped.
    bounds: _Floats
    # Shape (2, n_columns): the number of examples trained on, and their total squared norm.
    totals: NDArray[np.float64]


class Scratch(NamedTuple):
    """Working memory for training one tile.

    VW skips an example if its prediction equals its label, which can happen after clipping. A
    skipped example does not update the scales, so a feature's scale can differ between target
    columns. This is rare.

    When the columns agree, the kernel saves time by reading the single number in
    `uniform_inverse_scale` instead of a row of `inverse_scales`.
    """

    inverse_scales: _Floats  # 1 / scale, or 0 for a feature that has not been seen yet
    uniform_inverse_scale: _Floats  # per feature: 1 / scale if all columns agree, otherwise -1
    min_scale: _Floats  # per feature: the minimum scale over the columns
    # One row of learning rates per non-zero of the current example, plus one for the intercept.
    rates: _Floats
    buffer: _Floats  # two rows for passing values between SIMD code and scalar code
    errors: NDArray[np.float64]  # per column; `_compute_updates` overwrites these with the updates
    decay: NDArray[np.float64]  # per column: L2 decay that has not been applied to the weights yet


def initial_state(n_features: int, n_columns: int, clip: bool) -> State:
    """Return the state before training. `n_columns` must be a multiple of LANES."""
    weights, accumulators, scales = aligned_zeros(3, n_features + 1, n_columns)
    scales[-1], bounds = 1, np.zeros((2, n_columns), np.float32)
    if not clip:
        bounds[:] = [[-np.inf], [np.inf]]
    return State(weights, accumulators, scales, bounds, np.zeros((2, n_columns)))


def allocate_scratch(state: State, max_row_entries: int) -> Scratch:
    """Allocate working memory for examples with up to `max_row_entries` non-zeros."""
    n_features, n_columns = state.scales.shape
    inverse_scales, rows = (
        aligned_zeros(n_features, n_columns),
        aligned_zeros(max_row_entries + 3, n_columns),
    )
    uniform_inverse_scale, min_scale = np.zeros((2, n_features), np.float32)
    errors, decay = np.ones((2, n_columns))
    scratch = Scratch(
        inverse_scales, uniform_inverse_scale, min_scale, rows[2:], rows[:2], errors, decay
    )
    _cache_all_scales(state, scratch)
    return scratch


@kernel(allocates=False)
def adagrad_pass(
    indptr: NDArray[np.integer],
    indices: NDArray[np.integer],
    values: _Floats,
    order: NDArray[np.int64],
    labels: _Floats,
    l2: float,
    intercept_feature: np.float32,
    state: State,
    scratch: Scratch,
    width: Width,
) -> None:
    """Run one pass of SGD over the CSR rows listed in `order`, updating `state` in place.

    `labels[i]` holds the targets of row `order[i]`. `intercept_feature` is the value of the
    constant feature: 1 to fit an intercept, and 0 otherwise.
    """
    weights, accumulators, _, bounds, totals = state
    inverse_scales, uniform_inverse_scale, min_scale, rates, buffer, errors, decay = scratch
    intercept, zeros = len(weights) - 1, _splat_row(np.float32(0))
    decay_period = _decay_period(l2, len(order))
    for i, row in enumerate(order):
        # Predict, and check whether any feature exceeds its current scale.
        start, stop = np.uintp(indptr[row]), np.uintp(indptr[row + 1])
        last_entry = np.int64(stop) - 1
        sums, scale_grows = (
            _fma_rows(_splat_row(intercept_feature), load_row(weights, width, intercept), zeros),
            False,
        )
        for entry in range(start, stop):
            feature = np.uintp(indices[entry])
            prefetch_entries(indices, values, np.int64(entry) + _ENTRY_PREFETCH, 1)
            ahead = min(np.int64(entry) + _WEIGHT_PREFETCH, last_entry)
            prefetch_row(weights, width, indices[np.uintp(ahead)])
            x = _scale_value(values[entry], feature, inverse_scales, uniform_inverse_scale, width)
            sums = _fma_rows(x, load_row(weights, width, feature), sums)
            scale_grows |= abs(values[entry]) > min_scale[feature]
        next_row = order[min(i + 1, len(order) - 1)]
        next_length = indptr[next_row + 1] - indptr[next_row]
        prefetch_entries(indices, values, indptr[next_row], min(next_length, _ENTRY_PREFETCH))

        store_row(buffer, width, 0, sums)
        _compute_errors(labels[i], bounds, scratch)

        if scale_grows:  # rare after the first pass
            _grow_scales(state, scratch, indices[start:stop], values[start:stop])

        # Update the AdaGrad accumulators, and compute each feature's learning rate.
        loss_grad_sq, intercept_x = load_row(buffer, width, 0), _splat_row(intercept_feature)
        intercept_rate = _adagrad_rates(accumulators, intercept, intercept_x, loss_grad_sq, width)
        store_row(rates, width, stop - start, intercept_rate)
        rate_sums, squared_norms = intercept_rate, intercept_x  # intercept_feature is 0 or 1
        for entry in range(start, stop):
            feature = np.uintp(indices[entry])
            ahead = min(np.int64(entry) + _WEIGHT_PREFETCH, last_entry)
            prefetch_row(accumulators, width, indices[np.uintp(ahead)])
            x = _scale_value(values[entry], feature, inverse_scales, uniform_inverse_scale, width)
            rate = _adagrad_rates(accumulators, feature, x, loss_grad_sq, width)
            store_row(rates, width, entry - start, rate)
            rate_sums, squared_norms = _fma_rows(x, rate, rate_sums), _fma_rows(x, x, squared_norms)

        store_row(buffer, width, 0, rate_sums)
        store_row(buffer, width, 1, squared_norms)
        _compute_updates(totals, l2, scratch)
        if (i + 1) % decay_period == 0:
            _apply_decay(weights, decay)
        for column in range(len(errors)):
            buffer[0, column] = errors[column] / decay[column]

        # Update the weights.
        steps = load_row(buffer, width, 0)
        _update_weights(weights, intercept, steps, load_row(rates, width, stop - start), width)
        # Go backwards, because the most recently read weights are still in cache.
        for n_done in range(np.int64(stop - start)):
            position = stop - np.uintp(n_done + 1)
            ahead = max(np.int64(position) - _WEIGHT_PREFETCH, np.int64(start))
            prefetch_row(weights, width, indices[np.uintp(ahead)])
            rate = load_row(rates, width, position - start)
            _update_weights(weights, np.uintp(indices[position]), steps, rate, width)
    _apply_decay(weights, decay)


@kernel(allocates=False)
def _compute_errors(labels: _Floats, bounds: _Floats, scratch: Scratch) -> None:
    """Compute the errors of the clipped predictions, and widen `bounds` to include `labels`.

    `scratch.buffer[0]` holds the dot products on entry, and the squared loss gradients on exit.
    """
    lows, highs, buffer, errors = bounds[0], bounds[1], scratch.buffer[0], scratch.errors
    for column in range(len(labels)):
        lows[column] = min(lows[column], labels[column])
        highs[column] = max(highs[column], labels[column])
    for column in range(len(labels)):
        prediction = min(max(buffer[column] * scratch.decay[column], lows[column]), highs[column])
        errors[column] = error = labels[column] - prediction
        buffer[column] = 4 * error * error


@kernel(allocates=False)
def _compute_updates(totals: NDArray[np.float64], l2: float, scratch: Scratch) -> None:
    """Replace each error with its importance-invariant update, and accumulate the L2 decay.

    The loop is branch-free so that it vectorises.
    """
    n_examples, norm_sums, errors, decay = totals[0], totals[1], scratch.errors, scratch.decay
    rate_sums, squared_norms = scratch.buffer[0], scratch.buffer[1]
    for column in range(len(errors)):
        is_active = np.float64((errors[column] != 0) & (squared_norms[column] != 0))
        n_examples[column] += is_active
        norm_sums[column] += is_active * squared_norms[column]
        multiplier = math.sqrt(n_examples[column] / max(norm_sums[column], _TINY))
        # The change in the prediction per unit step. The invariant step never overshoots the label.
        sensitivity = max(multiplier * rate_sums[column], _TINY)
        step = is_active * _one_minus_exp(2 * _LEARNING_RATE * sensitivity) / sensitivity
        decay[column] *= max(1 - l2 * step / 2, 0.0)
        errors[column] *= multiplier * step


@kernel(inline="always")
def _one_minus_exp(x: float) -> float:
    """Approximate 1 - exp(-x) to 9 digits.

    A Taylor series gives the value at x / 256. Each of eight steps then doubles the argument.
    """
    x = min(x, 40.0) / 256
    y = x * (1 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24 - x * (1 / 120)))))
    for _ in range(8):
        y *= 2 - y
    return y


@kernel(allocates=False)
def _decay_period(l2: float, n_examples: int) -> int:
    """Return how many examples can be seen before a decay factor could fall below `_MIN_DECAY`.

    The period is safe for every column, so all columns are decayed in one loop over the weights.
    """
    max_decay_rate = -math.log1p(-min(l2 * _LEARNING_RATE, 1 - _MIN_DECAY))
    return max(int(min(-math.log(_MIN_DECAY) / max(max_decay_rate, _TINY), n_examples + 1)), 1)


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
    """Raise every scale that this example's values exceed, and rescale the accumulators too."""
    for i, feature in enumerate(features):
        magnitude = abs(values[i])
        if magnitude > scratch.min_scale[feature]:
            scales, accumulators = state.scales[feature], state.gradients[feature]
            for column, error in enumerate(scratch.errors):
                if error and magnitude > scales[column]:
                    accumulators[column] *= (scales[column] / magnitude) ** 2
                    scales[column] = magnitude
            _cache_scales(scales, scratch, np.int64(feature))


@kernel(allocates=False)
def _cache_all_scales(state: State, scratch: Scratch) -> None:
    for feature, scales in enumerate(state.scales):
        _cache_scales(scales, scratch, feature)


@kernel(allocates=False)
def _cache_scales(scales: _Floats, scratch: Scratch, feature: Any) -> None:
    """Refresh one feature's inverse and minimum scales in `scratch`."""
    low = high = scales[0]
    for column, scale in enumerate(scales):
        low, high = min(low, scale), max(high, scale)
        scratch.inverse_scales[feature, column] = np.float32(1) / scale if scale else 0
    scratch.min_scale[feature] = low
    scratch.uniform_inverse_scale[feature] = (
        scratch.inverse_scales[feature, 0] if low == high else -1
    )


@kernel(inline="always")
def _scale_value(
    x: Any, feature: Any, inverse_scales: _Floats, uniform_inverse_scale: _Floats, width: Width
) -> _TileRow:
    """Return `x` divided by the feature's scale in each target column."""
    if uniform_inverse_scale[feature] >= 0:
        return _splat_row(x * uniform_inverse_scale[feature])
    return _multiply_rows(_splat_row(x), load_row(inverse_scales, width, feature))


@kernel(inline="always")
def _adagrad_rates(
    accumulators: _Floats, feature: Any, x: _TileRow, loss_grad_sq: _TileRow, width: Width
) -> _TileRow:
    """Add this example's squared gradients to the feature's accumulators G. Return x / sqrt(G)."""
    a, b, c, d = sums = _fma_rows(
        _multiply_rows(x, x), loss_grad_sq, load_row(accumulators, width, feature)
    )
    store_row(accumulators, width, feature, sums)
    return _multiply_rows(x, (_rsqrt(a), _rsqrt(b), _rsqrt(c), _rsqrt(d)))


@kernel(inline="always")
def _rsqrt(x: Any) -> Any:
    """Approximate 1 / sqrt(x).

    Unlike the hardware rsqrt instructions, this is finite at 0 and identical on every processor.
    """
    a, b, c = _RSQRT_POLYNOMIAL
    g = rsqrt_estimate(x)
    e = x * g * g
    return g * fma(e, fma(e, splat(np.float32(a)), splat(np.float32(b))), splat(np.float32(c)))


@kernel(inline="always")
def _update_weights(
    weights: _Floats, feature: Any, steps: _TileRow, rates: _TileRow, width: Width
) -> None:
    store_row(weights, width, feature, _fma_rows(steps, rates, load_row(weights, width, feature)))


@kernel(inline="always")
def _splat_row(x: Any) -> _TileRow:
    return splat(x), splat(x), splat(x), splat(x)


@kernel(inline="always")
def _multiply_rows(x: _TileRow, y: _TileRow) -> _TileRow:
    return x[0] * y[0], x[1] * y[1], x[2] * y[2], x[3] * y[3]


@kernel(inline="always")
def _fma_rows(x: _TileRow, y: _TileRow, z: _TileRow) -> _TileRow:
    a, b = fma(x[0], y[0], z[0]), fma(x[1], y[1], z[1])
    return a, b, fma(x[2], y[2], z[2]), fma(x[3], y[3], z[3])
