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
from countbridge._compare.maps import _PENALTIES, Ridge, scaled_rotation
from countbridge._io.tsv import read_table


def space(vectors, words=None):
    return cb.Space(words or [f"w{row}" for row in range(vectors.shape[0])], vectors)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def scores(found, direction):
    return found.summary.set_index(["direction", "method"]).loc[direction]


def topics(words, contexts=None, seed=0):
    """Dense vectors of ten topics, and counts in which a word meets its own topic's words."""
    random = np.random.default_rng(seed)
    topic = np.arange(words) % 10
    columns = 10 * random.integers(0, (contexts or words) // 10, (words, 30)) + topic[:, None]
    cells = np.ones(columns.size), (np.repeat(np.arange(words), 30), columns.ravel())
    counts = sparse.csr_array(cells, shape=(words, contexts or words))
    return space(normal(10, 12)[topic] + 0.05 * normal(words, 12, seed=1)), space(counts)


def test_a_projection_is_recovered_one_way_and_its_share_of_variance_the_other():
    wide = normal(1500, 20)
    found = cb.compare(space(wide), space(wide[:, :5] @ normal(5, 5, seed=1) + 3))
    assert scores(found, "a_to_b").loc["ridge", ["r2", "top1"]].tolist() == pytest.approx(
        [1, 1], abs=1e-3
    )
    assert scores(found, "b_to_a").loc["ridge", "r2"] == pytest.approx(5 / 20, abs=0.02)
    assert scores(found, "a_to_b").loc["procrustes", "r2"] < 0.9
    assert scores(found, "a_to_b").loc["shuffled", "r2"] == pytest.approx(0, abs=0.02)
    assert scores(found, "a_to_b").loc["shuffled", "median_rank"] == pytest.approx(750, rel=0.15)
    assert (found.summary["words"] == 1500).all()


def test_unrelated_spaces_score_nothing_although_a_map_could_memorise_them():
    found = cb.compare(space(normal(150, 80)), space(normal(150, 80, seed=1)))
    assert (found.summary["r2"] < 0.02).all()


@settings(max_examples=5)
@given(st.integers(0, 99), st.integers(1, 6), st.integers(0, 4), st.sampled_from([1e-3, 1, 1e3]))
def test_a_scaled_rotation_into_more_dimensions_is_exact_both_ways(seed, width, extra, scale):
    narrow = normal(80, width, seed=seed)
    rotation = np.linalg.qr(normal(width + extra, width, seed=seed + 1))[0].T
    found = cb.compare(space(narrow), space(scale * (narrow @ rotation + 1)), seed=seed)
    assert (found.summary.query("method != 'shuffled'")["r2"] > 0.999).all()


def test_procrustes_agrees_with_scipy():
    source, target = normal(60, 7) + 2, normal(60, 7, seed=1) - 1
    left, right = source - source.mean(0), target - target.mean(0)
    rotation, total = orthogonal_procrustes(left, right)
    expected = left @ rotation * total / np.sum(left**2) + target.mean(0)
    for form in (np.asarray, sparse.csr_array):
        predicted = scaled_rotation(form(source), form(target))(form(source))
        np.testing.assert_allclose(predicted, expected, atol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_sparse_target_gets_the_map_that_its_dense_form_would(form):
    source = normal(120, 9)
    target = np.maximum(source @ normal(9, 30, seed=1) + normal(120, 30, seed=2), 0)
    predicted = [
        Ridge(form(source[20:]), sparse.issparse(shaped), 1, 0).fit(
            shaped[20:], form(source[:20]), shaped[:20]
        )(form(source[:20]))
        for shaped in (target, sparse.csr_array(target))
    ]
    np.testing.assert_allclose(*predicted, atol=1e-3)


@pytest.mark.parametrize("words", [30, 300])
def test_a_dense_source_gets_the_map_of_its_penalty_from_the_normal_equations(words):
    source = normal(words, 40) + 3
    target = source @ normal(40, 70, seed=1) + 5 * normal(words, 70, seed=2)
    predicted = Ridge(source[9:], False, 1, 0).fit(target[9:], source[:9], target[:9])(source)
    x, y = (side - side[9:].mean(axis=0, dtype=float) for side in (source, target))
    gram, unit = x[9:].T @ x[9:], np.sum(x[9:] ** 2) / min(x[9:].shape)
    solved = (np.linalg.solve(gram + p * unit * np.eye(40), x[9:].T @ y[9:]) for p in _PENALTIES)
    best = min(solved, key=lambda weights: np.sum((x[:9] @ weights - y[:9]) ** 2))
    np.testing.assert_allclose(predicted, x @ best + target[9:].mean(axis=0), atol=0.01)


def test_vectors_that_are_too_wide_are_refused():
    with pytest.raises(cb.CountbridgeError, match=r"space B has 4,097 dimensions.* at most 4,096"):
        cb.compare(space(normal(30, 3)), space(normal(30, 4097)))


def test_a_comparison_can_be_sent_to_another_process():
    vectors, counts = topics(100)
    for found in (cb.compare(vectors, vectors), cb.compare(vectors, counts)):
        copy = pickle.loads(pickle.dumps(found))
        pd.testing.assert_frame_equal(copy.summary, found.summary)
    pd.testing.assert_frame_equal(copy.likely_contexts("w3"), found.likely_contexts("w3"))


def test_words_are_matched_by_spelling_and_moved_ones_are_listed_worst():
    a = space(normal(400, 10))
    moved = a.vectors.copy()
    moved[[7, 99, 250]] *= -1
    found = cb.compare(a, space(moved[::-1][:390], a.words[::-1][:390]))
    assert found.shared == 390
    worst = found.worst(2)
    assert sorted(worst["word"]) == ["w250", "w250", "w99", "w99"]
    assert (worst["neighbour_rank"] == 390).all()


def test_results_do_not_depend_on_threads():
    a, b = topics(200)
    pd.testing.assert_frame_equal(
        *(cb.compare(a, b, threads=n).words for n in (1, 2)), check_exact=True
    )


def test_a_dense_vector_is_read_as_its_likely_contexts():
    vectors, counts = topics(300)
    for found in (cb.compare(vectors, counts), cb.compare(counts, vectors)):
        for query in ("w3", vectors["w13"]):
            contexts = found.likely_contexts(query, n=15)
            assert all(word.endswith("3") for word in contexts["context"])
            assert contexts["value"].is_monotonic_decreasing
    assert scores(found, "a_to_b").loc["ridge", "r2"] > 0.9
    with pytest.raises(cb.CountbridgeError, match="12 finite numbers"):
        found.likely_contexts([1.0])
    with pytest.raises(cb.CountbridgeError, match="no vector for 'absent'"):
        found.likely_contexts("absent")
    with pytest.raises(cb.CountbridgeError, match="one dense space and one sparse"):
        cb.compare(vectors, vectors).likely_contexts("w3")


def test_two_wide_sparse_spaces_need_no_matrix_of_weights():
    (_, a), (_, b) = topics(100, 20_000), topics(100, 20_000, seed=1)
    cb.compare(*topics(30))  # compiles the kernels
    tracemalloc.start()
    found = cb.compare(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 * 4 / 20
    assert scores(found, "a_to_b")["r2"].isna().tolist() == [False, True, False]


def test_what_is_left_out_or_assumed_is_said():
    a = space(normal(100, 4))
    with pytest.warns(cb.CountbridgeWarning, match="space B: 10 words with a zero vector"):
        assert cb.compare(a, space(a.vectors * (np.arange(100) >= 10)[:, None])).shared == 90
    cased = a.words[:30] + [word.upper() for word in a.words[30:]]
    with pytest.warns(cb.CountbridgeWarning, match="only 30 words.*letter case"):
        cb.compare(a, space(a.vectors, cased))
    with pytest.warns(cb.CountbridgeWarning, match="fewer than the 200 dimensions"):
        cb.compare(a, space(normal(100, 200)))
    with pytest.raises(cb.CountbridgeError, match="'w0' holds nan"):
        cb.compare(a, space(a.vectors * np.nan))
    with pytest.raises(cb.CountbridgeError, match=r"cb\.Space\(words, matrix\)"):
        cb.compare(a, a.vectors)


@pytest.mark.slow
def test_the_command_prints_tables_or_json_and_saves_a_figure(cli, tmp_path):
    words = ["null", "NA", '"', "=sum(a)", "<script>", "$x$", "$\\no{$"]
    a = space(normal(300, 6), words + [f"w{row}" for row in range(300 - len(words))])
    moved = a.vectors @ normal(6, 8, seed=1)
    moved[: len(words)] *= -1
    cb.write_vectors(a, tmp_path / "a.txt")
    cb.write_vectors(space(moved, a.words), tmp_path / "b.txt")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "notes.txt").write_text("mine")

    done = cli("compare", "a.txt", "b.txt", "--json", "--out", "out", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (0, 0)
    assert "\t'=sum(a)\t" in (tmp_path / "out" / "words.tsv").read_text()
    printed = json.loads(done.stdout)
    assert (printed["shared"], len(printed["summary"])) == (300, 6)
    assert {row["word"] for row in printed["worst"][: len(words)]} == set(words)
    assert set(read_table(tmp_path / "out" / "words.tsv")["word"]) == set(a.words)
    assert ">$x$<" in (tmp_path / "out" / "compare.svg").read_text()
    assert (tmp_path / "out" / "compare.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "out" / "notes.txt").read_text() == "mine"

    text = cli("compare", "a.txt", "b.txt", cwd=tmp_path).stdout
    assert all(part in text for part in ("b.txt -> a.txt", "procrustes", "shuffled", "=sum(a)"))


def test_the_command_names_both_files_when_they_share_too_little(cli, tmp_path):
    a = space(normal(50, 3))
    cb.write_vectors(a, tmp_path / "a.txt")
    cb.write_vectors(space(a.vectors, [word.upper() for word in a.words]), tmp_path / "b.txt")
    done = cli("compare", "a.txt", "b.txt", "--out", "out", cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert all(part in line for part in ("a.txt", "b.txt", "share only 0", "letter case"))
    assert not (tmp_path / "out").exists()
