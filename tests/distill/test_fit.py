import numpy as np
import pytest
from distill.topics import WIDTH, WORDS, Teacher, make_texts, unit, word_tokenizer, word_vector
from scipy import sparse
from sklearn.metrics import r2_score
from sklearn.neighbors import NearestNeighbors

import countbridge as cb
from countbridge._distill import regression
from countbridge._distill.quality import agreement
from countbridge._distill.subwords import train_subwords

FRESH = make_texts(200, seed=1)


def mean_cosine(static, texts=FRESH):
    return np.mean(np.sum(static.encode(texts) * unit(Teacher().encode(texts)), axis=1))


def test_a_linear_teacher_is_recovered_from_embeddings(static):
    assert mean_cosine(static) > 0.995


def test_the_teacher_supplies_tokens_that_no_text_has(texts):
    static = cb.distill(texts, Teacher(), tokenizer=word_tokenizer("unseen"))
    assert static.encode("unseen") @ unit(word_vector("unseen")[None])[0] > 0.9


def test_the_encoders_own_tokenizer_is_used(texts):
    teacher = Teacher()
    teacher.tokenizer = word_tokenizer()
    teacher.tokenizer.enable_truncation(2)
    static = cb.distill(texts, teacher)
    assert static.tokens == ["[UNK]", *WORDS]
    assert mean_cosine(static) > 0.995


def test_tokens_that_the_teacher_cuts_off_are_not_fitted(texts):
    class Short(Teacher):
        tokenizer, max_seq_length = word_tokenizer(), 4

        def encode(self, texts):
            return super().encode([" ".join(text.split()[:4]) for text in texts])

    assert mean_cosine(cb.distill(texts, Short())) > 0.99


@pytest.mark.parametrize("shape", [(60, 90), (1700, 1600)])
def test_a_round_is_the_closed_form(shape, monkeypatch):
    monkeypatch.setattr(regression, "_TOLERANCE", 1e-5)
    monkeypatch.setattr(regression, "_VALUES_AT_ONCE", 1)
    rng = np.random.default_rng(0)
    S = (rng.random(shape) < 0.1) * rng.integers(1, 3, shape)
    S[:, 0] = S[0] = 1
    T = unit(rng.standard_normal((len(S), 70)))
    data = regression.Regression(
        sparse.csr_array(S, dtype="f4"), regression.Targets(T), np.zeros((shape[1], 70), "f4"), 2, 0
    )
    [found] = data.path(np.arange(len(S)), [len(S)], penalty=0.7)
    idf = 1 + np.log((1 + len(S)) / (1 + (S > 0).sum(axis=0)))
    X = unit(S * idf)
    expected = idf[:, None] * np.linalg.solve(X.T @ X + 0.7 * np.eye(shape[1]), X.T @ T)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_measures_are_scikit_learns():
    rng = np.random.default_rng(0)
    expected = unit(rng.standard_normal((80, 8)) + 1)
    predicted = unit(expected + 0.2 * rng.standard_normal((80, 8)))
    ours, theirs = (
        NearestNeighbors(n_neighbors=10, metric="cosine").fit(each).kneighbors()[1]
        for each in (predicted, expected)
    )
    assert agreement(predicted, expected) == pytest.approx(
        [
            np.diag(predicted @ expected.T).mean(),
            (expected @ unit(expected.mean(axis=0)[None])[0]).mean(),
            r2_score(expected, predicted, multioutput="variance_weighted"),
            np.mean([len(set(a) & set(b)) / 10 for a, b in zip(ours, theirs, strict=True)]),
        ]
    )


def test_quality_predicts_that_on_fresh_texts(texts, embeddings):
    rng = np.random.default_rng(0)
    static = cb.distill(texts, embeddings=unit(embeddings) + rng.normal(0, 0.1, embeddings.shape))
    fresh = unit(unit(Teacher().encode(FRESH)) + rng.normal(0, 0.1, (len(FRESH), WIDTH)))
    measured = np.mean(np.sum(static.encode(FRESH) * fresh, axis=1))
    assert static.quality["cosine"].iloc[-1] == pytest.approx(measured, abs=0.02)
    assert static.quality["cosine"].is_monotonic_increasing


def test_copies_do_not_raise_the_quality(texts):
    noise = np.random.default_rng(0).standard_normal((150, WIDTH))
    reordered = [" ".join(reversed(text.split())) for text in texts[:150]]
    copies = [*texts[:150], *map(str.upper, texts[:150]), *reordered]
    with pytest.warns(cb.CountbridgeWarning, match="no better than the mean"):
        static = cb.distill(copies, embeddings=np.tile(noise, (3, 1)))
    assert static.summary["texts"] == 150
    assert static.quality["cosine"].max() < 0.15


def test_the_worst_texts_are_those_that_words_do_not_explain(texts, embeddings):
    flipped = embeddings * np.where(np.arange(len(texts)) % 10, 1, -1)[:, None]
    worst = cb.distill(texts, embeddings=flipped).worst.query("cosine < 0")
    assert len(worst) > 1
    assert (worst["line"] % 10 == 1).all()
    assert worst["text"].tolist() == [texts[line - 1] for line in worst["line"]]


@pytest.mark.parametrize("teacher", [Teacher(), None])
def test_fewer_dimensions_are_the_leading_singular_vectors(texts, embeddings, teacher):
    static = cb.distill(texts, teacher, embeddings=None if teacher else embeddings, dim=8)
    basis = np.linalg.svd(unit(embeddings), full_matrices=False)[2][:8].T
    projected = unit(Teacher().encode(FRESH)) @ basis
    ours, theirs = static.encode(FRESH), unit(projected)
    assert np.corrcoef((ours @ ours.T).ravel(), (theirs @ theirs.T).ravel())[0, 1] > 0.9
    best = np.linalg.norm(projected, axis=1).mean()
    assert static.quality["cosine"].iloc[-1] == pytest.approx(best, abs=0.05)


def test_threads_do_not_change_the_result(texts, embeddings, static):
    again = cb.distill(texts, embeddings=embeddings, threads=1)
    assert np.array_equal(again.vectors, static.vectors)


def test_a_trained_tokenizer_holds_no_rare_word():
    names = ["zarv", "Zarvin", "zarvins", "zarvo", "zarvy", "zarvel", "4417123456789113", "龘"]
    texts = [f"{text} {name}." for name in names for text in make_texts(4)] + ["Fünf"] * 5
    tokens = set(train_subwords(texts).tokens)
    assert {"fünf", "zar"} <= tokens
    assert tokens.isdisjoint(map(str.lower, names))
    assert not any("44" in token or "龘" in token for token in tokens)


def test_a_trained_tokenizer_spells_out_new_words(texts):
    subwords = train_subwords(texts)
    [ids] = subwords.ids([f"{WORDS[0].upper()}, quixotic"])
    found = " ".join(subwords.tokens[at] for at in ids)
    assert found.replace(" ##", "") == f"{WORDS[0]} , quixotic"


def test_a_killed_run_does_not_encode_a_finished_batch_again(cache):
    class Killed(Teacher):
        def encode(self, texts):
            if len(self.seen) > 1200:
                raise KeyboardInterrupt
            return super().encode(texts)

    texts, killed, resumed = make_texts(1500), Killed(), Teacher()
    with pytest.raises(KeyboardInterrupt):
        cb.distill(texts, killed)
    static = cb.distill(texts, resumed)
    assert set(killed.seen) & set(texts)
    assert len(set(killed.seen) & set(resumed.seen)) == 1  # the sentence that identifies it
    assert list(cache.iterdir()) == []
    assert np.array_equal(static.vectors, cb.distill(texts, Teacher()).vectors)


def test_another_encoder_does_not_resume_a_killed_run(texts):
    class Other(Teacher):
        def encode(self, batch):
            if texts[-1] in batch:
                raise KeyboardInterrupt
            return -super().encode(batch)

    with pytest.raises(KeyboardInterrupt):
        cb.distill(texts, Other())
    assert mean_cosine(cb.distill(texts, Teacher())) > 0.995
