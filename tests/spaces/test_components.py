"""Independent components, against sources that were mixed by a known matrix."""

import json

import numpy as np
import pytest
from scipy import sparse, stats
from threadpoolctl import threadpool_limits

import countbridge as cb

WORDS = [f"w{at}" for at in range(3000)]


def mixed(seed):
    """Each word has each of 6 topics by chance. The axes are then rotated."""
    rng = np.random.default_rng(seed)
    topics = rng.random((3000, 6)) < 0.04
    sources = rng.normal(0, 0.3, size=(3000, 30)) + 3 * np.pad(topics, [(0, 0), (0, 24)])
    return topics, cb.Space(WORDS, sources @ stats.ortho_group.rvs(30, random_state=seed))


@pytest.mark.parametrize("seed", range(3))
def test_planted_topics_are_recovered_with_the_most_skewed_first(seed):
    topics, space = mixed(seed)
    found = space.components(seed=seed)
    table = found.table[found.table["component"] < 6]
    listed = topics[[int(word[1:]) for word in table["word"]]].reshape(6, 10, 6)
    assert sorted(np.argwhere(listed.all(axis=1))[:, 1]) == list(range(6))
    skews = stats.skew(found.space.vectors)
    assert (skews >= 0).all()
    assert (np.diff(skews) <= 1e-4).all()


def test_loadings_are_white_and_the_table_lists_the_largest():
    found = mixed(0)[1].components(4, top=3)
    np.testing.assert_allclose(np.cov(found.space.vectors.T, ddof=0), np.eye(4), atol=1e-3)
    rows = np.argsort(-found.space.vectors, axis=0)[:3].T.ravel()
    assert found.table["word"].tolist() == [WORDS[row] for row in rows]
    assert found.table["rank"].tolist() == [1, 2, 3] * 4


def test_the_result_does_not_depend_on_blas_threads():
    results = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            results.append(mixed(0)[1].components().space.vectors)
    assert np.array_equal(*results)


def test_redundant_dimensions_and_zero_rows_are_left_out():
    vectors = np.hstack([mixed(0)[1].vectors] * 2)
    vectors[0] = 0
    found = cb.Space(WORDS, vectors).components()
    assert found.space.vectors.shape == (3000, 30)
    assert not found.space["w0"].any()


@pytest.mark.parametrize(
    ("vectors", "n", "message"),
    [
        (mixed(0)[1].vectors, 31, "31 components were asked for, but the vectors have 30 dim"),
        (mixed(0)[1].vectors, 0, "whole number of at least 1"),
        (mixed(0)[1].vectors[:5], None, "need 20 vectors, and there are 5"),
        (np.ones((30, 4)), None, "vary in only 0 directions"),
        (np.full((30, 4), np.nan), None, "holds nan"),
        (sparse.eye_array(30), None, "need dense vectors"),
    ],
)
def test_bad_input_gets_one_message(vectors, n, message):
    with pytest.raises(cb.CountbridgeError, match=message):
        cb.Space(WORDS[: vectors.shape[0]], vectors).components(n)


def test_the_command_lists_and_draws_what_python_gives(command, tmp_path):
    cb.write_vectors(space := mixed(0)[1], file := tmp_path / "a.bin")
    table = space.components(6, 2, top=4).table
    line = ["explain", file, "--components", "6", "--seed", "2", "--top", "4"]
    status, printed, _ = command(*line, "--heatmap", tmp_path / "a.png")
    assert (status, printed.splitlines()[0]) == (0, f"  0  {', '.join(table['word'][:4])}")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(command(*line, "--json")[1]) == {"words": table.to_dict("records")}
    assert len(command("explain", file, "--components")[1].splitlines()) == 30
