import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.linalg import orthogonal_procrustes

import countbridge as cb
from countbridge._compare.maps import _PENALTIES, Ridge, fit_scaled_procrustes
from countbridge._io.tsv import read_table


def make_space(vectors, words=None):
    return cb.Space(words or [f"w{row}" for row in range(vectors.shape[0])], vectors)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def direction_scores(comparison, direction):
    return comparison.summary.set_index(["direction", "method"]).loc[direction]


def make_topic_spaces(n_words, n_contexts=None, seed=0):
    """Return dense vectors for ten topics, and counts in which only same-topic words co-occur."""
    rng = np.random.default_rng(seed)
    topic = np.arange(n_words) % 10
    columns = 10 * rng.integers(0, (n_contexts or n_words) // 10, (n_words, 30)) + topic[:, None]
    entries = np.ones(columns.size), (np.repeat(np.arange(n_words), 30), columns.ravel())
    counts = sparse.csr_array(entries, shape=(n_words, n_contexts or n_words))
    return make_space(normal(10, 12)[topic] + 0.05 * normal(n_words, 12, seed=1)), make_space(
        counts
    )


def test_projection_r2_matches_retained_variance():
    wide = normal(1500, 20)
    comparison = cb.compare(make_space(wide), make_space(wide[:, :5] @ normal(5, 5, seed=1) + 3))
    assert direction_scores(comparison, "a_to_b").loc[
        "ridge", ["r2", "top1"]
    ].tolist() == pytest.approx([1, 1], abs=1e-3)
    assert direction_scores(comparison, "b_to_a").loc["ridge", "r2"] == pytest.approx(
        5 / 20, abs=0.02
    )
    assert direction_scores(comparison, "a_to_b").loc["procrustes", "r2"] < 0.9
    assert direction_scores(comparison, "a_to_b").loc["shuffled", "r2"] == pytest.approx(
        0, abs=0.02
    )
    assert direction_scores(comparison, "a_to_b").loc["shuffled", "median_rank"] == pytest.approx(
        750, rel=0.15
    )
    assert (comparison.summary["words"] == 1500).all()


def test_unrelated_spaces_score_zero_despite_overfitting():
    comparison = cb.compare(make_space(normal(150, 80)), make_space(normal(150, 80, seed=1)))
    assert (comparison.summary["r2"] < 0.02).all()


@settings(max_examples=5)
@given(st.integers(0, 99), st.integers(1, 6), st.integers(0, 4), st.sampled_from([1e-3, 1, 1e3]))
def test_scaled_rotation_is_recovered_in_both_directions(seed, width, extra, scale):
    narrow = normal(80, width, seed=seed)
    rotation = np.linalg.qr(normal(width + extra, width, seed=seed + 1))[0].T
    comparison = cb.compare(
        make_space(narrow), make_space(scale * (narrow @ rotation + 1)), seed=seed
    )
    assert (comparison.summary.query("method != 'shuffled'")["r2"] > 0.999).all()


def test_procrustes_agrees_with_scipy():
    source, target = normal(60, 7) + 2, normal(60, 7, seed=1) - 1
    left, right = source - source.mean(0), target - target.mean(0)
    rotation, total = orthogonal_procrustes(left, right)
    expected = left @ rotation * total / np.sum(left**2) + target.mean(0)
    for matrix_type in (np.asarray, sparse.csr_array):
        predicted = fit_scaled_procrustes(matrix_type(source), matrix_type(target))(
            matrix_type(source)
        )
        np.testing.assert_allclose(predicted, expected, atol=1e-4)


@pytest.mark.parametrize("matrix_type", [np.asarray, sparse.csr_array])
def test_sparse_and_dense_targets_give_same_map(matrix_type):
    source = normal(120, 9)
    target = np.maximum(source @ normal(9, 30, seed=1) + normal(120, 30, seed=2), 0)
    predicted = [
        Ridge(matrix_type(source[20:]), sparse.issparse(y), 1, 0).fit(
            y[20:], matrix_type(source[:20]), y[:20]
        )(matrix_type(source[:20]))
        for y in (target, sparse.csr_array(target))
    ]
    np.testing.assert_allclose(*predicted, atol=1e-3)


@pytest.mark.parametrize("n_words", [30, 300])
def test_dense_ridge_matches_normal_equations(n_words):
    source = normal(n_words, 40) + 3
    target = source @ normal(40, 70, seed=1) + 5 * normal(n_words, 70, seed=2)
    predicted = Ridge(source[9:], False, 1, 0).fit(target[9:], source[:9], target[:9])(source)
    x, y = (side - side[9:].mean(axis=0, dtype=float) for side in (source, target))
    gram, mean_eigenvalue = x[9:].T @ x[9:], np.sum(x[9:] ** 2) / min(x[9:].shape)
    solutions = (
        np.linalg.solve(gram + p * mean_eigenvalue * np.eye(40), x[9:].T @ y[9:])
        for p in _PENALTIES
    )
    best = min(solutions, key=lambda weights: np.sum((x[:9] @ weights - y[:9]) ** 2))
    np.testing.assert_allclose(predicted, x @ best + target[9:].mean(axis=0), atol=0.01)


def test_too_many_dimensions_raises():
    with pytest.raises(cb.CountbridgeError, match=r"space B has 4,097 dimensions.* at most 4,096"):
        cb.compare(make_space(normal(30, 3)), make_space(normal(30, 4097)))


def test_comparison_can_be_pickled():
    vectors, counts = make_topic_spaces(100)
    for comparison in (cb.compare(vectors, vectors), cb.compare(vectors, counts)):
        copy = pickle.loads(pickle.dumps(comparison))
        pd.testing.assert_frame_equal(copy.summary, comparison.summary)
    pd.testing.assert_frame_equal(copy.likely_contexts("w3"), comparison.likely_contexts("w3"))


def test_worst_lists_words_with_flipped_vectors():
    a = make_space(normal(400, 10))
    flipped = a.vectors.copy()
    flipped[[7, 99, 250]] *= -1
    comparison = cb.compare(a, make_space(flipped[::-1][:390], a.words[::-1][:390]))
    assert comparison.shared == 390
    worst = comparison.worst(2)
    assert sorted(worst["word"]) == ["w250", "w250", "w99", "w99"]
    assert (worst["neighbour_rank"] == 390).all()


def test_results_do_not_depend_on_threads():
    a, b = make_topic_spaces(200)
    pd.testing.assert_frame_equal(
        *(cb.compare(a, b, threads=n).words for n in (1, 2)), check_exact=True
    )


def test_likely_contexts_recovers_topic_words():
    vectors, counts = make_topic_spaces(300)
    for comparison in (cb.compare(vectors, counts), cb.compare(counts, vectors)):
        for query in ("w3", vectors["w13"]):
            contexts = comparison.likely_contexts(query, n=15)
            assert all(word.endswith("3") for word in contexts["context"])
            assert contexts["value"].is_monotonic_decreasing
    assert direction_scores(comparison, "a_to_b").loc["ridge", "r2"] > 0.9
    with pytest.raises(cb.CountbridgeError, match="12 finite numbers"):
        comparison.likely_contexts([1.0])
    with pytest.raises(cb.CountbridgeError, match="no vector for 'absent'"):
        comparison.likely_contexts("absent")
    with pytest.raises(cb.CountbridgeError, match="one dense space and one sparse"):
        cb.compare(vectors, vectors).likely_contexts("w3")


def test_wide_sparse_spaces_avoid_dense_weight_matrix():
    (_, a), (_, b) = make_topic_spaces(100, 20_000), make_topic_spaces(100, 20_000, seed=1)
    cb.compare(*make_topic_spaces(30))  # compiles the kernels
    tracemalloc.start()
    comparison = cb.compare(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 * 4 / 20
    assert direction_scores(comparison, "a_to_b")["r2"].isna().tolist() == [False, True, False]


def test_zero_vectors_are_excluded_with_warning():
    a = make_space(normal(100, 4))
    with pytest.warns(cb.CountbridgeWarning, match="space B: 10 words with a zero vector"):
        assert cb.compare(a, make_space(a.vectors * (np.arange(100) >= 10)[:, None])).shared == 90


def test_case_mismatch_warns():
    a = make_space(normal(100, 4))
    cased = a.words[:30] + [word.upper() for word in a.words[30:]]
    with pytest.warns(cb.CountbridgeWarning, match="only 30 words.*letter case"):
        cb.compare(a, make_space(a.vectors, cased))


def test_fewer_words_than_dimensions_warns():
    a = make_space(normal(100, 4))
    with pytest.warns(cb.CountbridgeWarning, match="fewer than the 200 dimensions"):
        cb.compare(a, make_space(normal(100, 200)))


def test_invalid_vectors_raise():
    a = make_space(normal(100, 4))
    with pytest.raises(cb.CountbridgeError, match="'w0' contains nan"):
        cb.compare(a, make_space(a.vectors * np.nan))
    with pytest.raises(cb.CountbridgeError, match=r"cb\.Space\(words, matrix\)"):
        cb.compare(a, a.vectors)


@pytest.mark.slow
def test_command_prints_results_and_saves_outputs(cli, tmp_path):
    words = ["null", "NA", '"', "=sum(a)", "<script>", "$x$", "$\\no{$"]
    a = make_space(normal(300, 6), words + [f"w{row}" for row in range(300 - len(words))])
    mapped = a.vectors @ normal(6, 8, seed=1)
    mapped[: len(words)] *= -1
    cb.write_vectors(a, tmp_path / "a.txt")
    cb.write_vectors(make_space(mapped, a.words), tmp_path / "b.txt")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "notes.txt").write_text("mine")

    process = cli("compare", "a.txt", "b.txt", "--json", "--out", "out", cwd=tmp_path)
    assert (process.returncode, process.stderr.count("\n")) == (0, 0)
    assert "\t'=sum(a)\t" in (tmp_path / "out" / "words.tsv").read_text()
    output = json.loads(process.stdout)
    assert (output["shared"], len(output["summary"])) == (300, 6)
    assert {row["word"] for row in output["worst"][: len(words)]} == set(words)
    assert set(read_table(tmp_path / "out" / "words.tsv")["word"]) == set(a.words)
    assert ">$x$<" in (tmp_path / "out" / "compare.svg").read_text()
    assert (tmp_path / "out" / "compare.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "out" / "notes.txt").read_text() == "mine"

    text = cli("compare", "a.txt", "b.txt", cwd=tmp_path).stdout
    assert all(part in text for part in ("b.txt -> a.txt", "procrustes", "shuffled", "=sum(a)"))


def test_command_names_both_files_on_small_overlap(cli, tmp_path):
    a = make_space(normal(50, 3))
    cb.write_vectors(a, tmp_path / "a.txt")
    cb.write_vectors(make_space(a.vectors, [word.upper() for word in a.words]), tmp_path / "b.txt")
    process = cli("compare", "a.txt", "b.txt", "--out", "out", cwd=tmp_path)
    [line] = process.stderr.splitlines()
    assert (process.returncode, process.stdout) == (1, "")
    assert all(part in line for part in ("a.txt", "b.txt", "share only 0", "letter case"))
    assert not (tmp_path / "out").exists()
