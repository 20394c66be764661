"""Tests of truncated SVD, and of the post-processing and storage of trained models."""

import numpy as np
import pytest
from scipy import sparse

from countbridge._errors import CountbridgeError
from countbridge._training.model import (
    TrainedModel,
    normalize,
    read_model,
    read_trained,
    word_vectors,
    write_trained,
)
from countbridge._training.spec import PostprocessingSpec, bollegala_spec
from countbridge._training.svd import truncated_svd


def random_matrix(size):
    return sparse.random_array((size, size), density=0.2, format="csr", dtype=np.float32, rng=0)


@pytest.mark.parametrize(("size", "dim"), [(400, 20), (30, 20), (20, 20), (50, 1)])
def test_small_svd_matches_numpy(size, dim):
    matrix = random_matrix(size)
    left, values, right = np.linalg.svd(matrix.toarray().astype(float))
    model = truncated_svd(matrix, dim)
    np.testing.assert_allclose(model.singular_values, values[:dim], rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(
        model.words * model.singular_values @ model.contexts.T,
        left[:, :dim] * values[:dim] @ right[:dim],
        atol=2e-3,
    )
    assert truncated_svd(matrix, dim).words.tobytes() == model.words.tobytes()


def test_dimensions_beyond_rank_and_empty_rows_are_zero():
    matrix = np.zeros((60, 60), np.float32)
    matrix[:3, :3] = np.diag([3, 2, 1])
    model = truncated_svd(sparse.csr_array(matrix), 6)
    np.testing.assert_allclose(model.words, np.eye(60, 6) * [1, 1, 1, 0, 0, 0], atol=1e-5)
    assert not model.words[3:].any()


def test_svd_rejects_excess_dimensions_and_zero_matrix():
    with pytest.raises(CountbridgeError, match="11 dimensions for 10 words"):
        truncated_svd(random_matrix(10), 11)
    with pytest.raises(CountbridgeError, match="all zeros"):
        truncated_svd(sparse.csr_array((10, 10), dtype=np.float32), 2)


def test_eig_selects_each_of_three_factorisations():
    model = truncated_svd(random_matrix(50), 5)
    u, v, s = model.words, model.contexts, np.diag(model.singular_values)
    factorisations = {1: (u @ s, v), 0.5: (u @ np.sqrt(s), v @ np.sqrt(s)), 0: (u, v)}
    for eig, (w, c) in factorisations.items():
        np.testing.assert_allclose(
            word_vectors(model, PostprocessingSpec(False, eig)), w, atol=1e-6
        )
        np.testing.assert_allclose(
            word_vectors(model, PostprocessingSpec(True, eig)), w + c, atol=1e-6
        )


@pytest.mark.parametrize("array_type", [np.array, sparse.csr_array])
def test_normalisations_match_their_definitions(array_type):
    def unit_norm(matrix, axis):
        norms = np.linalg.norm(matrix, axis=axis, keepdims=True)
        return matrix / np.where(norms, norms, 1)

    m = random_matrix(12).toarray()
    m[3] = m[:, 5] = 0
    expected = {
        "none": m,
        "row": unit_norm(m, 1),
        "col": unit_norm(m, 0),
        "both": unit_norm(unit_norm(m, 1), 0),
    }
    for nrm, result in expected.items():
        actual = sparse.csr_array(normalize(array_type(m), nrm)).toarray()
        np.testing.assert_allclose(actual, result, atol=1e-6)


def test_w_plus_c_without_context_vectors_raises():
    with pytest.raises(CountbridgeError, match="context vectors"):
        word_vectors(TrainedModel(np.ones((2, 2), np.float32)), PostprocessingSpec(wc=True))


@pytest.mark.parametrize("n_arrays", [1, 2, 3])
def test_saved_model_gives_same_postprocessed_vectors(tmp_path, n_arrays):
    rng = np.random.default_rng(0)
    arrays = [rng.random(shape, np.float32) for shape in [(5, 3), (5, 3), 3]]
    model = TrainedModel(*arrays[:n_arrays])
    postprocessing = PostprocessingSpec(wc=n_arrays > 1, eig=1)
    vectors = word_vectors(model, PostprocessingSpec())
    write_trained(tmp_path / "model", model, bollegala_spec("svd", 3))
    assert np.array_equal(read_trained(tmp_path / "model"), vectors)
    saved = read_model(tmp_path / "model")
    assert np.array_equal(word_vectors(saved, postprocessing), word_vectors(model, postprocessing))


@pytest.mark.parametrize("rank", [5, 1100])
def test_randomised_svd_is_accurate_and_deterministic(rank, force_kernels):
    rng = np.random.default_rng(0)
    spectrum = np.arange(1, rank + 1) ** -0.4  # decays as slowly as a PPMI spectrum
    matrix = (rng.normal(size=(1100, rank)) * spectrum) @ rng.normal(size=(rank, 1100))
    left, values, _ = np.linalg.svd(matrix)
    one, three = (
        truncated_svd(sparse.csr_array(matrix, dtype="f4"), 20, 0, threads) for threads in (1, 3)
    )
    np.testing.assert_allclose(one.singular_values, values[:20], rtol=0.005, atol=1e-2)
    assert np.sum((left[:, :20].T @ one.words) ** 2) == pytest.approx(min(rank, 20), rel=0.02)
    assert one.words.tobytes() == three.words.tobytes()
