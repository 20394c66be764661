"""Tests of the native GloVe trainer, and of the files exchanged with glove-python."""

import numpy as np
import pytest
from scipy import sparse

from countbridge._errors import CountbridgeError
from countbridge._native.lanes import LANES
from countbridge._training.glove import GloveTrainer, train_tile
from countbridge._training.glove_python import read_trained_vectors, write_training_input
from countbridge._training.spec import GloveHyperparameters, bollegala_spec

HYPERPARAMETERS = GloveHyperparameters(cutoff=20, learning_rate=0.2)
SCALE = 6


def random_counts(size, seed=0):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.integers(1, 300, (size, size)) * (rng.random((size, size)) < 0.4))
    return sparse.csr_array(upper + upper.T)


@pytest.mark.parametrize("width", [LANES, 3 * LANES])
def test_kernel_matches_reference_adagrad(width):
    rng = np.random.default_rng(0)
    records = rng.normal(0, 0.2, (2, 6, 2 * width + LANES)).astype(np.float32)
    records[..., width : 2 * width] = rng.uniform(100, 900, (2, 6, width))
    records[..., 2 * width + 1] = 2
    rows, starts = np.array([2, 0, 1, 3]), np.array([0, 4, 4, 5, 7])
    columns = np.array([0, 5, 2, 3, 2, 2, 1], np.int32)
    targets, weights = rng.random((2, 7), np.float32)

    words, contexts = expected = records.astype(np.float64)
    value, squares, loss = np.r_[:width, 2 * width], np.r_[width : 2 * width, 2 * width + 1], 0
    for row in rows:
        for pair in range(starts[row], starts[row + 1]):
            w, c = words[row], contexts[columns[pair]]
            error = w[:width] @ c[:width] + w[2 * width] + c[2 * width] - targets[pair]
            loss += weights[pair] * error**2
            for record, other in (w, np.r_[c[:width], 1]), (c, np.r_[w[:width], 1]):
                gradient = weights[pair] * error * other
                record[squares] += gradient**2
                record[value] -= gradient / np.sqrt(record[squares])

    flat = records[0].ravel(), records[1].ravel()
    actual_loss = train_tile(
        *flat, tuple(range(width // LANES)), rows, starts, columns, targets, weights
    )
    assert actual_loss == pytest.approx(loss, rel=1e-3)
    np.testing.assert_allclose(records, expected, atol=1e-4)


@pytest.mark.parametrize("size", [3, 500])
def test_epoch_visits_each_weighted_pair_once(size):
    counts = random_counts(size, seed=1)
    trainer = GloveTrainer(counts, SCALE, 300, 0, HYPERPARAMETERS)
    for records in (trainer._words, trainer._contexts):  # huge accumulators freeze the weights
        records[:, 304:608] = records[:, 609] = 1e30
    x = counts.data / SCALE
    initial_loss = np.mean(np.minimum(1, x / 20) ** 0.75 * np.log(x) ** 2)
    assert trainer.run_epoch(threads=1) == pytest.approx(initial_loss, rel=1e-4)


def test_dot_products_converge_to_log_counts():
    rng = np.random.default_rng(0)
    left, right = rng.normal(0, 0.5, (2, 40, 3))
    logs = left @ right.T + rng.random((40, 1)) + rng.random(40) + 3
    counts = sparse.csr_array(np.rint(1e6 * np.exp(logs)).astype(np.int64))
    trainer = GloveTrainer(counts, 10**6, 5, 0, HYPERPARAMETERS)
    for _ in range(300):
        trainer.run_epoch(threads=1)
    model = trainer.model()
    residuals = logs - model.words @ model.contexts.T
    residuals -= residuals.mean(axis=0) + residuals.mean(axis=1, keepdims=True) - residuals.mean()
    assert np.abs(residuals).max() < 0.02


def test_result_depends_on_seed_but_not_threads():
    def train(threads, seed=0):
        trainer = GloveTrainer(random_counts(1200), SCALE, 20, seed, HYPERPARAMETERS)
        losses = [trainer.run_epoch(threads) for _ in range(3)]
        return losses, trainer.model().words.tobytes(), trainer.model().contexts.tobytes()

    assert train(1) == train(2) == train(5) != train(1, seed=1)


def test_word_without_pairs_gets_zero_vector():
    counts = sparse.csr_array(np.array([[0, 0, 3], [0, 0, 0], [3, 0, 0]]))
    trainer = GloveTrainer(counts, 1, 4, 0, HYPERPARAMETERS)
    trainer.run_epoch(threads=1)
    assert trainer.model().words.any(axis=1).tolist() == [True, False, True]


def test_glove_python_input_is_upper_triangle(tmp_path):
    counts = random_counts(20)
    write_training_input(tmp_path / "problem.npz", counts, SCALE, bollegala_spec("glove", 4))
    with np.load(tmp_path / "problem.npz") as problem:
        values, rows, columns = (problem[name] for name in ("counts", "rows", "columns"))
    assert (values.dtype, rows.dtype, columns.dtype) == (np.float64, np.int32, np.int32)
    written = sparse.coo_array((values, (rows, columns)), counts.shape).toarray()
    assert np.array_equal(written, np.triu(counts.toarray(), 1) / SCALE)


def test_corrupt_glove_python_output_raises(tmp_path):
    path = tmp_path / "vectors.npz"
    np.savez(path, vectors=np.ones((20, 4), np.float32))
    intact = path.read_bytes()
    assert read_trained_vectors(path, 20, 4).words.sum() == 80
    for corrupt in (b"", intact[:-9], intact[:300] + b"\1" + intact[301:]):
        path.write_bytes(corrupt)
        with pytest.raises(CountbridgeError, match=r"vectors\.npz: is damaged"):
            read_trained_vectors(path, 20, 4)
