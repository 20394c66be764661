import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from countbridge import CountbridgeError, Space, evaluate
from countbridge._evaluation.analogies import answer_analogies
from countbridge._evaluation.benchmark_files import load_benchmark
from countbridge._evaluation.benchmarks import (
    Analogies,
    Category,
    Relations,
    Similarity,
    read_benchmarks,
    write_benchmarks,
)
from countbridge._evaluation.catalogue import BENCHMARK_NAMES, CATALOGUE, benchmark_words
from countbridge._evaluation.cosines import CosineSimilarity, WordMatcher
from countbridge._evaluation.downloads import locate_benchmark
from countbridge._evaluation.scores import read_scores, write_scores
from countbridge._evaluation.scoring import (
    maxdiff_accuracy,
    rate_pairs,
    rating_correlation,
    score_benchmarks,
)
from countbridge._spaces.nearest import neighbour_ranks


def l2_normalise(matrix):
    return matrix / np.linalg.norm(matrix, axis=-1, keepdims=True)


@pytest.fixture(scope="module")
def published(benchmark_data):
    return [load_benchmark(name, benchmark_data) for name in BENCHMARK_NAMES]


@pytest.mark.parametrize("kind", ["dense", "sparse", "dot"])
@pytest.mark.parametrize("threads", [1, 3])
def test_analogy_answers_match_brute_force(kind, threads):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(700, 60))
    if kind == "sparse":  # frequent and rare contexts take different code paths
        matrix = np.abs(matrix) * (rng.random(matrix.shape) < np.geomspace(1, 0.01, 60))
    if kind == "dot":
        matrix /= np.linalg.norm(matrix, axis=1).max()
    questions = rng.integers(700, size=(150, 3))
    space = Space(map(str, range(700)), sparse.csr_array(matrix) if kind == "sparse" else matrix)
    similarity = CosineSimilarity(space.vectors, normalise=kind != "dot")
    answers = answer_analogies(similarity, questions, np.arange(700), threads)
    scaled = matrix if kind == "dot" else l2_normalise(matrix)
    for question, answer in zip(questions, answers.T, strict=True):
        a, b, c = cosines = scaled[question] @ scaled.T
        x, y, z = cosines if kind == "sparse" else (cosines + 1) / 2
        scores = np.array([b - a + c, y * z / (x + 0.001)])
        scores[:, question] = -np.inf
        assert list(answer) == list(scores.argmax(axis=1))


def test_scores_of_cased_vectors_match_gensim(tmp_path):
    rng = np.random.default_rng(1)
    words, vectors = [], []
    for number, base in enumerate(rng.normal(size=(30, 12))):
        for word, shift in ((f"a{number}", 0), (f"b{number}", 1), (f"B{number}", 1)):
            words.append(word)
            vectors.append(base + shift + 0.6 * rng.normal(size=12))
    order = rng.permutation(len(words))
    space = Space(np.array(words)[order].tolist(), np.array(vectors)[order])
    pairs = [(i, j) for i in range(32) for j in range(10) if i != j]
    (tmp_path / "q").write_text(": s\n" + "".join(f"A{i} b{i} a{j} b{j}\n" for i, j in pairs))
    (tmp_path / "p").write_text("".join(f"a{i}\tB{j}\t{i * j % 7}\n" for i, j in pairs))
    benchmarks = [load_benchmark(tmp_path / name) for name in "qp"]
    cosadd, _, similarity = score_benchmarks(space, benchmarks)
    accuracy, sections = space.to_gensim().evaluate_word_analogies(str(tmp_path / "q"))
    assert 0.1 < accuracy < 0.9
    assert cosadd.score == pytest.approx(accuracy)
    assert cosadd.n_covered == len(sections[-1]["correct"] + sections[-1]["incorrect"])
    _, spearman, missing = space.to_gensim().evaluate_word_pairs(str(tmp_path / "p"))
    assert similarity.score == pytest.approx(spearman[0])
    assert similarity.n_covered / similarity.total == pytest.approx(1 - missing / 100)


def test_dense_and_sparse_wordsim_scores_match_gensim():
    benchmark = load_benchmark("ws")
    words = sorted(benchmark.words)[20:]
    matrix = np.random.default_rng(2).normal(size=(len(words), 9))
    [file] = locate_benchmark("ws")
    expected = Space(words, matrix).to_gensim().evaluate_word_pairs(str(file))[1][0]
    for vectors in (matrix, sparse.csr_array(matrix)):
        [scored] = score_benchmarks(Space(words, vectors), [benchmark])
        assert scored.score == pytest.approx(expected, abs=1e-4)


def test_cosines_of_self_pairs_and_zero_vectors_are_exact():
    space = Space("abz", [[0.1, 0.7, 0.3], [0.3, 0.9, 1.1], [0, 0, 0]])
    pairs = Similarity("x", [("a", "a"), ("b", "b"), ("a", "z"), ("z", "z")], np.arange(4.0))
    assert list(score_benchmarks(space, [pairs])[0].values) == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("benchmark_word", "space_word"),
    [("Cafe\u0301’S", "café's"), ("Ilık", "ılık"), ("ılık", "ILIK"), ("İyi", "iyi")],
)
def test_benchmark_words_are_normalised_like_tokens(tmp_path, benchmark_word, space_word):
    (tmp_path / "a.txt").write_text(f"{benchmark_word} su 3\nsu su 1\n")
    space = Space([space_word, "su"], np.eye(2))
    assert evaluate(space, tmp_path / "a.txt")["covered"].tolist() == [2]


def test_question_word_is_never_the_answer():
    questions = Analogies("x", [("a", "b", "c", "c")])
    assert [s.score for s in score_benchmarks(Space("abc", np.eye(3)), [questions])] == [0, 0]


def test_non_finite_vectors_raise():
    with pytest.raises(CountbridgeError, match="'b' contains nan"):
        score_benchmarks(Space("ab", [[1], [np.nan]]), [])


def test_analogy_search_uses_bounded_memory():
    rng = np.random.default_rng(3)
    similarity = CosineSimilarity(rng.normal(size=(60_000, 4)).astype(np.float32))
    questions = rng.integers(60_000, size=(300, 3))
    answer_analogies(similarity, questions[:1], np.arange(60_000), 1)
    tracemalloc.start()
    answer_analogies(similarity, questions, np.arange(60_000), 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 900 * 60_000 * 4 / 20


def test_semeval_pair_ratings_match_definition():
    matrix = np.random.default_rng(4).normal(size=(6, 5))
    a, b, c, d, e, f = l2_normalise(matrix)
    empty = np.zeros(0)
    prototypes, pairs = [("a", "b"), ("c", "d"), ("a", "?")], [("e", "f"), ("e", "?"), ("e", "e")]
    category = Category("1a", prototypes, pairs, empty, empty, empty, empty)
    expected = np.mean(
        [l2_normalise(f - e) @ l2_normalise(b - a), l2_normalise(f - e) @ l2_normalise(d - c)]
    )
    assert rate_pairs(CosineSimilarity(matrix), WordMatcher("abcdef"), category) == pytest.approx(
        [expected, 0, 0]
    )
    unknown = Relations("x", [replace(category, prototypes=[("a", "?")])])
    scored = score_benchmarks(Space("abcdef", matrix), [unknown])[0]
    assert (scored.n_covered, scored.total) == (0, 1)


def test_semeval_scores_match_official_scorer(published, benchmark_data):
    folder = benchmark_data.parent / "expected"
    if not folder.is_dir():
        pytest.skip("needs the official scorer's results next to the benchmark folder")
    official_ratings = pd.read_csv(folder / "semeval-ratings.tsv", sep="\t")
    rating = {(row.category, row.pair.lower()): row.rating for row in official_ratings.itertuples()}
    official_scores = pd.read_csv(folder / "semeval-scores.tsv", sep="\t", index_col="category")
    for category in published[-1].categories:
        ratings = np.array([rating[category.name, ":".join(pair)] for pair in category.pairs])
        percent, spearman = official_scores.loc[category.name]
        assert 100 * maxdiff_accuracy(category, ratings) == pytest.approx(percent, abs=0.0501)
        assert rating_correlation(category, ratings) == pytest.approx(spearman, abs=1e-6)


def test_catalogue_matches_benchmark_files(published):
    assert [len(benchmark) for benchmark in published] == [
        entry.items for entry in CATALOGUE.values()
    ]
    assert frozenset().union(*(benchmark.words for benchmark in published)) == benchmark_words()
    assert [len(part) for part in published[-3].parts.values()] == [8869, 10675]


def test_benchmarks_and_scores_round_trip(published, tmp_path):
    words = sorted(benchmark_words())[::2]
    space = Space(words, np.random.default_rng(5).normal(size=(len(words), 4)))
    write_benchmarks(tmp_path / "b", published)
    write_scores(tmp_path / "s", {"x": score_benchmarks(space, read_benchmarks(tmp_path / "b"), 2)})
    stored = read_scores(tmp_path / "s")["x"]
    for a, b in zip(score_benchmarks(space, published, 1), stored, strict=True):
        np.testing.assert_equal(vars(a), vars(b))


@pytest.mark.parametrize("make_matrix", [np.asarray, sparse.csr_array])
def test_neighbour_ranks_match_full_sort(make_matrix):
    rng = np.random.default_rng(6)
    targets = rng.normal(size=(1300, 8)).astype(np.float32)
    rows = rng.integers(1300, size=600)
    predicted = targets[rows] + rng.normal(size=(600, 8)).astype(np.float32)
    expected = stats.rankdata(-l2_normalise(predicted) @ l2_normalise(targets).T, axis=1)[
        np.arange(600), rows
    ]
    predicted[0], expected[0] = 0, 1300
    assert list(neighbour_ranks(predicted, make_matrix(targets), rows)) == list(expected)
