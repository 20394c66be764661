"""Tests of the exact ridge solver and the sparse matrix products that it uses."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from countbridge import CountbridgeError, CountbridgeWarning
from countbridge._solvers import exact
from countbridge._solvers.exact import ExactSolver
from countbridge._solvers.products import Panels, multiply


def solve_exact(source, targets, l2, threads=None):
    return ExactSolver(source, threads=threads).solve(targets, l2).weights


@pytest.fixture
def force_iterative(monkeypatch, force_kernels):
    """Force small problems to use the iterative solver."""
    monkeypatch.setattr(exact, "_MAX_DIRECT_SIZE", 0)
    monkeypatch.setattr(exact, "_NYSTROM_RANK", 24)
    monkeypatch.setattr("countbridge._solvers.tall._BLOCK_ROWS", 128)


def zipf_problem(rows, columns, targets=5, weighting=np.log1p):
    rng = np.random.default_rng(rows)
    rates = 3000 / np.outer(np.arange(1, rows + 1), np.arange(1, columns + 1))
    source = sparse.csr_array(weighting(rng.poisson(rates + 0.05)).astype(np.float32))
    return source, rng.standard_normal((rows, targets)).astype(np.float32)


def closed_form(source, targets, l2):
    rows, columns = source.shape
    stacked = np.vstack([source.toarray(), np.sqrt(rows * l2) * np.eye(columns)])
    padded = np.vstack([targets, np.zeros((columns, targets.shape[1]))])
    return np.linalg.lstsq(stacked, padded, rcond=None)[0]


def objective(source, targets, l2, weights):
    weights = weights.astype(np.float64)
    return np.sum((source @ weights - targets) ** 2) + len(targets) * l2 * np.sum(weights**2)


@given(st.integers(0, 40), st.integers(1, 40), st.integers(0, 140), st.sampled_from(["i4", "i8"]))
def test_product_agrees_with_scipy(rows, inner, columns, index_type):
    rng = np.random.default_rng(rows)
    matrix = sparse.csr_array(rng.poisson(0.3, (rows, inner)))
    matrix.indices = matrix.indices.astype(index_type)
    matrix.indptr = matrix.indptr.astype(index_type)
    other = rng.standard_normal((inner, columns))
    np.testing.assert_allclose(multiply(matrix, other), matrix @ other, atol=1e-4)


def test_product_is_independent_of_thread_count(monkeypatch):
    monkeypatch.setattr("countbridge._solvers.products._ENTRIES_PER_TASK", 50)
    source, targets = zipf_problem(200, 200, 70)
    assert np.array_equal(multiply(source, targets, 1), multiply(source, targets, 3))
    np.testing.assert_allclose(multiply(source, targets, 3), source @ targets, atol=1e-3)


@given(st.integers(1, 30), st.integers(1, 30), st.sampled_from([0, 1e-6, 1e-2, 10]), st.booleans())
def test_direct_solver_matches_closed_form(rows, columns, l2, as_dense):
    source, targets = zipf_problem(rows, columns)
    weights = solve_exact(source.toarray() if as_dense else source, targets, l2)
    np.testing.assert_allclose(weights, closed_form(source, targets, l2), rtol=1e-3, atol=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(200, 300), (300, 200)])
@pytest.mark.parametrize("as_dense", [False, True])
def test_iterative_solver_matches_closed_form(force_iterative, shape, as_dense):
    source, targets = zipf_problem(*shape, targets=70)
    solver = ExactSolver(source.toarray() if as_dense else source)
    for l2 in (1e-3, 1e-1):
        solution = solver.solve(targets, l2)
        assert solution.iterations > 0
        assert solution.residual <= 1e-4
        np.testing.assert_allclose(solution.weights, closed_form(source, targets, l2), atol=2e-3)


@pytest.mark.parametrize("weighting", [np.log1p, np.asarray])
def test_residual_bounds_excess_objective(force_iterative, weighting):
    source, targets = zipf_problem(200, 300, weighting=weighting)
    solution = ExactSolver(source).solve(targets, 1e-2, tolerance=0.05)
    best = objective(source, targets, 1e-2, closed_form(source, targets, 1e-2))
    excess = objective(source, targets, 1e-2, solution.weights) - best
    assert 0 < excess <= solution.residual**2 * np.sum(targets**2)


def test_iterative_solver_is_independent_of_thread_count(force_iterative):
    source, targets = zipf_problem(200, 300, targets=130)
    one, *many = (solve_exact(source, targets, 1e-2, threads=threads) for threads in (1, 2, 7))
    assert all(np.array_equal(one, other) for other in many)


@pytest.mark.filterwarnings("error")
def test_empty_rows_and_extreme_target_scales_are_handled(force_iterative):
    source, targets = zipf_problem(100, 150, targets=3)
    source = sparse.csr_array(source.toarray() * (np.arange(100) % 7 > 0)[:, None])
    scales = np.array([0, 1e-20, 1e20], np.float32)
    weights = solve_exact(source, targets * scales, 1e-2)
    assert not weights[:, 0].any()
    expected = closed_form(source, targets, 1e-2)
    np.testing.assert_allclose(weights[:, 1:] / scales[1:], expected[:, 1:], atol=2e-3)


def test_empty_source_gives_zero_weights(force_iterative):
    assert not solve_exact(sparse.csr_array((30, 40)), np.ones((30, 2)), 0.1).any()


def test_iteration_limit_warns_or_raises(force_iterative):
    source, targets = zipf_problem(200, 300)
    with pytest.warns(CountbridgeWarning, match="not converged.*after 2 iterations"):
        solution = ExactSolver(source).solve(targets, 1e-6, max_iterations=2)
    assert solution.residual > 1e-4
    with pytest.raises(CountbridgeError, match=r"not converged.*larger `tolerance`"):
        ExactSolver(source).solve(targets, 1e-6, max_iterations=2, must_converge=True)


@pytest.mark.parametrize("shape", [(300, 300), (301, 300)])
def test_unconverged_solution_beats_zero_weights(force_iterative, shape):
    source, targets = zipf_problem(*shape, weighting=np.asarray)
    solver = ExactSolver(source)
    for limit in (1, 5, 25):
        with pytest.warns(CountbridgeWarning):
            weights = solver.solve(targets, 1e-8, max_iterations=limit).weights
        assert objective(source, targets, 1e-8, weights) < np.sum(targets**2)


def test_product_handles_unsorted_and_duplicate_entries(force_kernels):
    rng = np.random.default_rng(0)
    entries = rng.random(3000), rng.integers(0, 9000, 3000), np.arange(0, 3001, 300)
    matrix = sparse.csr_array(entries, shape=(10, 9000))
    other = rng.standard_normal((9000, 64))
    np.testing.assert_allclose(multiply(matrix, other), matrix @ other, atol=1e-4)


@given(st.integers(0, 99), st.integers(1, 70), st.integers(1, 4))
def test_row_subset_and_its_transpose_multiply_correctly(seed, columns, threads):
    rng = np.random.default_rng(seed)
    matrix = sparse.csr_array(rng.poisson(1, (30, 400)).astype(np.float32))
    rows = np.flatnonzero(rng.random(30) < 0.7)
    panels = Panels(matrix, rows, threads)
    for view, copy in ((panels, matrix[rows]), (panels.T, matrix[rows].T)):
        other = rng.standard_normal((copy.shape[1], columns))
        product = multiply(view, other, threads)
        np.testing.assert_allclose(product, copy @ other, atol=1e-3)
        assert np.array_equal(product, multiply(view, other, 1))


@pytest.mark.parametrize("shape", [(1500, 1600), (1600, 1000)])
def test_row_subset_is_solved_without_copying(force_iterative, shape):
    rng = np.random.default_rng(0)
    source = sparse.csr_array(rng.poisson(3, shape).astype(np.float32))
    targets, rows = rng.standard_normal((shape[0], 2)), np.flatnonzero(np.arange(shape[0]) % 9)
    expected = solve_exact(source[rows], targets[rows], 1)  # also compiles the kernels
    tracemalloc.start()
    actual = ExactSolver(source, rows).solve(targets[rows], 1).weights
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(actual, expected)
    assert peak < source[rows].data.nbytes / 2
