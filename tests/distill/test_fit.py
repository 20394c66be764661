import numpy as np
import pytest
from distill.topics import (
    N_DIMS,
    WORDS,
    Teacher,
    make_texts,
    normalize,
    word_tokenizer,
    word_vector,
)
from scipy import sparse
from sklearn.metrics import r2_score
from sklearn.neighbors import NearestNeighbors

import countbridge as cb
from countbridge._distill import regression
from countbridge._distill.quality import quality_metrics
from countbridge._distill.subwords import train_wordpiece

TEST_TEXTS = make_texts(200, seed=1)


def mean_cosine(static, texts=TEST_TEXTS):
    return np.mean(np.sum(static.encode(texts) * normalize(Teacher().encode(texts)), axis=1))


def test_linear_teacher_is_recovered_from_embeddings(static):
    assert mean_cosine(static) > 0.995


def test_teacher_provides_vectors_for_unseen_tokens(texts):
    static = cb.distill(texts, Teacher(), tokenizer=word_tokenizer("unseen"))
    assert static.encode("unseen") @ normalize(word_vector("unseen")[None])[0] > 0.9


def test_encoder_tokenizer_is_used_by_default(texts):
    teacher = Teacher()
    teacher.tokenizer = word_tokenizer()
    teacher.tokenizer.enable_truncation(2)
    static = cb.distill(texts, teacher)
    assert static.tokens == ["[UNK]", *WORDS]
    assert mean_cosine(static) > 0.995


def test_tokens_truncated_by_teacher_are_not_fitted(texts):
    class TruncatingTeacher(Teacher):
        tokenizer, max_seq_length = word_tokenizer(), 4

        def encode(self, texts):
            return super().encode([" ".join(text.split()[:4]) for text in texts])

    assert mean_cosine(cb.distill(texts, TruncatingTeacher())) > 0.99


@pytest.mark.parametrize("shape", [(60, 90), (1700, 1600)])
def test_irls_round_matches_closed_form_ridge(shape, monkeypatch):
    monkeypatch.setattr(regression, "_TOLERANCE", 1e-5)
    monkeypatch.setattr(regression, "_MAX_RESIDUALS_PER_BATCH", 1)
    rng = np.random.default_rng(0)
    S = (rng.random(shape) < 0.1) * rng.integers(1, 3, shape)
    S[:, 0] = S[0] = 1
    T = normalize(rng.standard_normal((len(S), 70)))
    problem = regression.TokenRegression(
        sparse.csr_array(S, dtype="f4"), regression.Targets(T), np.zeros((shape[1], 70), "f4"), 2, 0
    )
    [actual] = problem.fit_increasing_sizes(np.arange(len(S)), [len(S)], penalty=0.7)
    idf = 1 + np.log((1 + len(S)) / (1 + (S > 0).sum(axis=0)))
    X = normalize(S * idf)
    expected = idf[:, None] * np.linalg.solve(X.T @ X + 0.7 * np.eye(shape[1]), X.T @ T)
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    expected = normalize(rng.standard_normal((80, 8)) + 1)
    predicted = normalize(expected + 0.2 * rng.standard_normal((80, 8)))
    predicted_neighbours, expected_neighbours = (
        NearestNeighbors(n_neighbors=10, metric="cosine").fit(vectors).kneighbors()[1]
        for vectors in (predicted, expected)
    )
    assert quality_metrics(predicted, expected) == pytest.approx(
        [
            np.diag(predicted @ expected.T).mean(),
            (expected @ normalize(expected.mean(axis=0)[None])[0]).mean(),
            r2_score(expected, predicted, multioutput="variance_weighted"),
            np.mean(
                [
                    len(set(a) & set(b)) / 10
                    for a, b in zip(predicted_neighbours, expected_neighbours, strict=True)
                ]
            ),
        ]
    )


def test_reported_quality_matches_unseen_texts(texts, embeddings):
    rng = np.random.default_rng(0)
    static = cb.distill(
        texts, embeddings=normalize(embeddings) + rng.normal(0, 0.1, embeddings.shape)
    )
    test_embeddings = normalize(
        normalize(Teacher().encode(TEST_TEXTS)) + rng.normal(0, 0.1, (len(TEST_TEXTS), N_DIMS))
    )
    measured = np.mean(np.sum(static.encode(TEST_TEXTS) * test_embeddings, axis=1))
    assert static.quality["cosine"].iloc[-1] == pytest.approx(measured, abs=0.02)
    assert static.quality["cosine"].is_monotonic_increasing


def test_duplicates_do_not_inflate_quality(texts):
    noise = np.random.default_rng(0).standard_normal((150, N_DIMS))
    reordered = [" ".join(reversed(text.split())) for text in texts[:150]]
    duplicates = [*texts[:150], *map(str.upper, texts[:150]), *reordered]
    with pytest.warns(cb.CountbridgeWarning, match="no better than the mean"):
        static = cb.distill(duplicates, embeddings=np.tile(noise, (3, 1)))
    assert static.summary["texts"] == 150
    assert static.quality["cosine"].max() < 0.15


def test_worst_lists_texts_with_corrupted_embeddings(texts, embeddings):
    flipped = embeddings * np.where(np.arange(len(texts)) % 10, 1, -1)[:, None]
    worst = cb.distill(texts, embeddings=flipped).worst.query("cosine < 0")
    assert len(worst) > 1
    assert (worst["line"] % 10 == 1).all()
    assert worst["text"].tolist() == [texts[line - 1] for line in worst["line"]]


@pytest.mark.parametrize("teacher", [Teacher(), None])
def test_dim_projects_onto_leading_singular_vectors(texts, embeddings, teacher):
    static = cb.distill(texts, teacher, embeddings=None if teacher else embeddings, dim=8)
    basis = np.linalg.svd(normalize(embeddings), full_matrices=False)[2][:8].T
    projected = normalize(Teacher().encode(TEST_TEXTS)) @ basis
    actual, expected = static.encode(TEST_TEXTS), normalize(projected)
    assert np.corrcoef((actual @ actual.T).ravel(), (expected @ expected.T).ravel())[0, 1] > 0.9
    upper_bound = np.linalg.norm(projected, axis=1).mean()
    assert static.quality["cosine"].iloc[-1] == pytest.approx(upper_bound, abs=0.05)


def test_threads_do_not_change_the_result(texts, embeddings, static):
    single_threaded = cb.distill(texts, embeddings=embeddings, threads=1)
    assert np.array_equal(single_threaded.vectors, static.vectors)


def test_trained_tokenizer_excludes_rare_words():
    names = ["zarv", "Zarvin", "zarvins", "zarvo", "zarvy", "zarvel", "4417123456789113", "龘"]
    texts = [f"{text} {name}." for name in names for text in make_texts(4)] + ["Fünf"] * 5
    tokens = set(train_wordpiece(texts).tokens)
    assert {"fünf", "zar"} <= tokens
    assert tokens.isdisjoint(map(str.lower, names))
    assert not any("44" in token or "龘" in token for token in tokens)


def test_trained_tokenizer_splits_unseen_words_into_pieces(texts):
    tokenizer = train_wordpiece(texts)
    [ids] = tokenizer.token_ids([f"{WORDS[0].upper()}, quixotic"])
    pieces = " ".join(tokenizer.tokens[token_id] for token_id in ids)
    assert pieces.replace(" ##", "") == f"{WORDS[0]} , quixotic"


def test_interrupted_run_reuses_finished_batches(cache):
    class InterruptedTeacher(Teacher):
        def encode(self, texts):
            if len(self.seen) > 1200:
                raise KeyboardInterrupt
            return super().encode(texts)

    texts, interrupted, resumed = make_texts(1500), InterruptedTeacher(), Teacher()
    with pytest.raises(KeyboardInterrupt):
        cb.distill(texts, interrupted)
    static = cb.distill(texts, resumed)
    assert set(interrupted.seen) & set(texts)
    assert len(set(interrupted.seen) & set(resumed.seen)) == 1  # only the probe sentence
    assert list(cache.iterdir()) == []
    assert np.array_equal(static.vectors, cb.distill(texts, Teacher()).vectors)


def test_checkpoint_of_different_encoder_is_ignored(texts):
    class NegatedTeacher(Teacher):
        def encode(self, batch):
            if texts[-1] in batch:
                raise KeyboardInterrupt
            return -super().encode(batch)

    with pytest.raises(KeyboardInterrupt):
        cb.distill(texts, NegatedTeacher())
    assert mean_cosine(cb.distill(texts, Teacher())) > 0.995
