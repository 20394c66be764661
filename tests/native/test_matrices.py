"""Tests of blockwise matrix operations, and of matrices that need 64-bit indices."""

import mmap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from countbridge._counting import weighting
from countbridge._counting.spec import WeightSpec
from countbridge._counting.stored import read_explicit, write_explicit
from countbridge._native.matrices import row_blocks, row_norms, row_offsets
from countbridge._solvers import products
from countbridge._solvers.products import column_statistics


def random_counts(rows=40, seed=0):
    rng = np.random.default_rng(seed)
    return sparse.csr_array(rng.poisson(rng.random((rows, 1)) ** 4 * 3, (rows, 40)))


@given(st.integers(1, 30), st.integers(1, 100))
def test_row_blocks_are_bounded_views_covering_matrix(rows, max_entries):
    matrix = random_counts(rows, seed=max_entries)
    spans, blocks = zip(*row_blocks(matrix, max_entries), strict=True)
    assert [row for span in spans for row in range(span.start, span.stop)] == list(range(rows))
    assert np.array_equal(np.vstack([block.toarray() for block in blocks]), matrix.toarray())
    for block in blocks:
        assert block.nnz <= max_entries or block.shape[0] == 1
        assert not block.nnz or np.shares_memory(block.data, matrix.data)
    assert row_norms(matrix) == pytest.approx(np.linalg.norm(matrix.toarray(), axis=1))


@pytest.mark.parametrize("spec", [WeightSpec("log"), WeightSpec("ppmi", 0.75, 2, unit_rows=True)])
def test_blockwise_weighting_is_bitwise_identical(spec, tmp_path, monkeypatch):
    counts = random_counts()
    expected = weighting.apply_weighting(counts, 2, spec)
    monkeypatch.setattr(weighting, "_BLOCK_ENTRIES", 25)
    write_explicit(tmp_path / "out", weighting.apply_weighting_in_blocks(counts, 2, spec), spec)
    stored = read_explicit(tmp_path / "out")
    assert np.array_equal(stored.toarray(), expected.toarray())
    assert stored.indices.dtype == np.int32


def test_blockwise_product_is_bitwise_identical(monkeypatch, force_kernels):
    matrix, dense = random_counts(), np.random.default_rng(0).standard_normal((40, 70))
    expected = products.multiply(matrix, dense)
    monkeypatch.setattr(products, "_ENTRIES_PER_TASK", 25)
    monkeypatch.setattr(products, "_TARGET_PANEL_ROW_ENTRIES", 2)
    assert np.array_equal(products.multiply(matrix, dense), expected)


def test_offsets_beyond_int32_do_not_overflow():
    lengths = np.array([2**30, 2**30, 5], np.int32)
    assert row_offsets(lengths).tolist() == [0, 2**30, 2**31, 2**31 + 5]


def test_rows_beyond_32_bit_offsets_are_read(tmp_path):
    """The huge first row is a hole in a sparse file. test_large.py uses a real matrix."""
    small, skipped = random_counts().astype(np.float32), 2**32 - 100

    def map_after_hole(values, dtype):
        with (tmp_path / dtype).open("w+b") as file:
            file.truncate((skipped + len(values)) * np.dtype(dtype).itemsize)
            array = np.frombuffer(mmap.mmap(file.fileno(), 0), dtype)
        array[skipped:] = values
        return array

    offsets = row_offsets(np.array([skipped, *np.diff(small.indptr)]))
    parts = map_after_hole(small.data, "f4"), map_after_hole(small.indices, "i8"), offsets
    large = sparse.csr_array(parts, shape=(41, 40))
    _, *blocks = (block for _, block in row_blocks(large, 50))
    assert np.array_equal(np.vstack([block.toarray() for block in blocks]), small.toarray())
    entries, max_abs, _ = column_statistics(*parts[::-1], np.arange(1, 41), 40)
    assert np.array_equal(entries, np.count_nonzero(small.toarray(), axis=0))
    assert np.array_equal(max_abs, small.toarray().max(axis=0))
