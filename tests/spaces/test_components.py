"""Tests of ICA, on known sources that are mixed by a random rotation."""

import json

import numpy as np
import pytest
from scipy import sparse, stats
from threadpoolctl import threadpool_limits

import countbridge as cb

WORDS = [f"w{i}" for i in range(3000)]


def make_mixed_space(seed):
    """Give each word a random subset of 6 topics, and rotate the axes. Return (topics, space)."""
    rng = np.random.default_rng(seed)
    topics = rng.random((3000, 6)) < 0.04
    sources = rng.normal(0, 0.3, size=(3000, 30)) + 3 * np.pad(topics, [(0, 0), (0, 24)])
    return topics, cb.Space(WORDS, sources @ stats.ortho_group.rvs(30, random_state=seed))


@pytest.mark.parametrize("seed", range(3))
def test_planted_topics_are_recovered_in_skewness_order(seed):
    topics, space = make_mixed_space(seed)
    components = space.components(seed=seed)
    table = components.table[components.table["component"] < 6]
    top_word_topics = topics[[int(word[1:]) for word in table["word"]]].reshape(6, 10, 6)
    assert sorted(np.argwhere(top_word_topics.all(axis=1))[:, 1]) == list(range(6))
    skews = stats.skew(components.space.vectors)
    assert (skews >= 0).all()
    assert (np.diff(skews) <= 1e-4).all()


def test_table_lists_largest_whitened_loadings():
    components = make_mixed_space(0)[1].components(4, top=3)
    np.testing.assert_allclose(np.cov(components.space.vectors.T, ddof=0), np.eye(4), atol=1e-3)
    rows = np.argsort(-components.space.vectors, axis=0)[:3].T.ravel()
    assert components.table["word"].tolist() == [WORDS[row] for row in rows]
    assert components.table["rank"].tolist() == [1, 2, 3] * 4


def test_result_is_independent_of_blas_threads():
    results = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            results.append(make_mixed_space(0)[1].components().space.vectors)
    assert np.array_equal(*results)


def test_redundant_dimensions_and_zero_rows_are_ignored():
    vectors = np.hstack([make_mixed_space(0)[1].vectors] * 2)
    vectors[0] = 0
    components = cb.Space(WORDS, vectors).components()
    assert components.space.vectors.shape == (3000, 30)
    assert not components.space["w0"].any()


@pytest.mark.parametrize(
    ("vectors", "n", "message"),
    [
        (
            make_mixed_space(0)[1].vectors,
            31,
            "31 components were requested, but the vectors have 30 dim",
        ),
        (make_mixed_space(0)[1].vectors, 0, "number of components must be .* at least 1"),
        (make_mixed_space(0)[1].vectors[:5], None, "needs at least 20 non-zero vectors, got 5"),
        (np.ones((30, 4)), None, "have rank 0"),
        (np.full((30, 4), np.nan), None, "contains nan"),
        (sparse.eye_array(30), None, "needs dense vectors"),
    ],
)
def test_invalid_input_raises(vectors, n, message):
    with pytest.raises(cb.CountbridgeError, match=message):
        cb.Space(WORDS[: vectors.shape[0]], vectors).components(n)


def test_command_matches_python_api(command, tmp_path):
    cb.write_vectors(space := make_mixed_space(0)[1], file := tmp_path / "a.bin")
    table = space.components(6, 2, top=4).table
    args = ["explain", file, "--components", "6", "--seed", "2", "--top", "4"]
    status, stdout, _ = command(*args, "--heatmap", tmp_path / "a.png")
    assert (status, stdout.splitlines()[0]) == (0, f"  0  {', '.join(table['word'][:4])}")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(command(*args, "--json")[1]) == {"words": table.to_dict("records")}
    assert len(command("explain", file, "--components")[1].splitlines()) == 30
