"""Tests of random number generation in kernels."""

import numpy as np
from scipy import stats

from countbridge._contrast.regression import permute_units
from countbridge._native.jit import splitmix


def test_splitmix_matches_published_outputs():
    outputs = [splitmix(np.uint64(1234567), step) for step in range(2)]
    assert outputs == [6457827717110365317, 3203168211198807973]


def test_unit_permutations_and_sign_flips_are_uniform():
    """The first four of six rows are permuted. The other two form a unit and flip sign together."""
    rows, x = np.empty((24_000, 6), np.float32), np.arange(6, dtype=np.float32)
    permute_units(x, 4, np.ones(6, np.float32), np.uint64(0), rows)
    orders, counts = np.unique(rows, axis=0, return_counts=True)
    assert (np.sort(orders[:, :4]) == np.arange(4)).all()
    assert np.unique(orders[:, 4:], axis=0).tolist() == [[-4, -5], [4, 5]]
    assert len(orders) == 48
    assert stats.chisquare(counts).pvalue > 0.01
