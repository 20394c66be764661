"""Tests against numpy of every SIMD operation that `lanes` builds on numba and LLVM internals."""

import numba
import numpy as np
import pytest

from countbridge._native import lanes
from countbridge._native.lanes import (
    LANES,
    aligned_zeros,
    fma,
    horizontal_sum,
    load,
    maximum,
    prefetch,
    splat,
    sqrt,
    store,
)


@numba.njit  # not cached, so that the installed numba version compiles it
def every_operation(values, out):
    prefetch(values, 0)
    x, y = load(values, 0), load(values, LANES)
    results = (x + y, x - y, x * y, x / y, sqrt(x), maximum(x, y), fma(x, y, splat(2.0)))
    for row in range(len(results)):
        store(out, row * LANES, results[row])
    store(out, 7 * LANES, lanes.rsqrt_estimate(x))
    return horizontal_sum(x)


def test_simd_operations_match_numpy():
    x, y = values = np.random.default_rng(0).uniform(0.1, 90, (2, LANES)).astype(np.float32)
    out = aligned_zeros(8, LANES)
    assert every_operation(values, out) == pytest.approx(x.sum(), rel=1e-6)
    expected = [x + y, x - y, x * y, x / y, np.sqrt(x), np.maximum(x, y), x * y + 2]
    np.testing.assert_allclose(out[:7], expected, rtol=1e-6)
    refined = out[7] * (lanes.RSQRT_OFFSET + lanes.RSQRT_SLOPE * x * out[7] ** 2)
    np.testing.assert_allclose(refined, x**-0.5, rtol=7e-4)


def test_horizontal_sums_are_stored_together():
    @numba.njit
    def store_sums(rows, out):
        a, b, c = load(rows, 0), load(rows, LANES), load(rows, 2 * LANES)
        lanes.store_horizontal_sums(out, 1, (a, b, c, a * b, a * c, b * c))

    a, b, c = rows = np.random.default_rng(0).random((3, LANES), np.float32)
    out = np.zeros(1 + lanes.SUMS_PER_STORE, np.float32)
    store_sums(rows, out)
    np.testing.assert_allclose(out[:7], [0, *rows.sum(axis=1), a @ b, a @ c, b @ c], rtol=1e-6)


def test_trailing_zeros_finds_lowest_set_bit():
    count = numba.njit(lambda bits: lanes.trailing_zeros(bits))
    assert [count(np.uint64(5 << shift)) for shift in range(62)] == list(range(62))
