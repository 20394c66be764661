"""Tests of `cb.TextVectorizer` as a scikit-learn transformer."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import countbridge as cb

PETS = cb.Space(["Cat", "dog", "#tag", "none"], [[1, 0], [0, 1], [4, 4], [0, 0]])


@pytest.fixture(scope="module")
def texts(world):
    return list(map(" ".join, world.lines[:200]))


def test_text_vector_is_mean_of_known_words():
    texts = pd.Series(["CAT, cat; dog fish none", None, "#tag"], index=[7, 8, 9])
    vectorizer = cb.TextVectorizer(PETS).set_output(transform="pandas")
    features = vectorizer.fit_transform(texts)
    assert np.allclose(features, [[2 / 3, 1 / 3], [0, 0], [0, 0]])
    assert (features.index.tolist(), features.columns.tolist()) == ([7, 8, 9], ["d1", "d2"])
    assert clone(vectorizer).set_params(social=True).fit_transform(texts).loc[9, "d1"] == 4
    pretokenized = cb.TextVectorizer(PETS, tokenized=True).fit([])
    assert pretokenized.transform(["Cat cat dog,"]).tolist() == [[1, 0]]


def test_oov_words_get_induced_vectors(bridge, world):
    line, other = [*world.lines[0], "zarvin"], ["zarvin", *world.lines[1]]
    known = bridge.fitted.target_space()
    lines = [
        [word for word in words if word in known or word == "zarvin"] for words in (line, other)
    ]

    def mean_vector(words, corpus):
        induced = bridge.induce(corpus, ["zarvin"])
        return np.mean([(induced if word in induced else known)[word] for word in words], axis=0)

    strings = list(map(" ".join, lines))
    unseen_in_fit = cb.TextVectorizer(bridge).fit([]).transform(strings)
    assert np.allclose(unseen_in_fit, [mean_vector(words, [words]) for words in lines], atol=1e-5)
    seen_in_fit = cb.TextVectorizer(bridge).fit_transform(strings)
    assert np.allclose(seen_in_fit, [mean_vector(words, lines) for words in lines], atol=1e-5)


def test_texts_are_transformed_independently(bridge, texts):
    vectorizer = cb.TextVectorizer(bridge).fit(texts[:5])
    alone = [vectorizer.transform([text])[0] for text in texts[5:25]]
    assert np.allclose(vectorizer.transform(texts)[5:25], alone, atol=1e-5)


def test_pipeline_gives_same_scores_across_processes(bridge, texts):
    means = cb.TextVectorizer(bridge).fit_transform(texts)
    labels, frame = means[:, 0] > np.median(means[:, 0]), pd.DataFrame({"text": texts})
    columns = make_column_transformer((cb.TextVectorizer(bridge), ["text"]))
    pipeline = make_pipeline(columns, RidgeClassifier(1e-3))
    scores = [cross_val_score(pipeline, frame, labels, cv=2, n_jobs=jobs) for jobs in (1, 2)]
    assert np.array_equal(*scores)
    assert scores[0].min() > 0.8


def test_transform_before_fit_raises():
    with pytest.raises(NotFittedError):
        cb.TextVectorizer(PETS).transform(["cat"])


def test_input_other_than_texts_raises():
    for texts in "a cat", [["a", "cat"]], pd.DataFrame({"a": ["x"], "b": ["y"]}):
        with pytest.raises(cb.CountbridgeError, match="TextVectorizer takes"):
            cb.TextVectorizer(PETS).fit_transform(texts)


def test_missing_sklearn_fails_on_call_not_import(pytestconfig):
    code = "import sys; sys.modules['sklearn'] = None; from countbridge import *; TextVectorizer(1)"
    process = subprocess.run(
        [sys.executable, "-c", code],
        cwd=pytestconfig.rootpath / "src",
        capture_output=True,
        text=True,
    )
    assert process.stderr.strip().endswith("pip install 'countbridge[sklearn]'")


def test_map_with_truncated_vectors_requires_pretrained(world, monkeypatch):
    monkeypatch.setattr("countbridge._bridge.fit._MAX_TARGET_WORDS", 50)
    bridge, words = cb.fit(world.lines, world.known), world.known.words
    with pytest.raises(cb.CountbridgeError, match=r"stores only 50 of .* pretrained="):
        cb.TextVectorizer(bridge).fit(words)
    features = cb.TextVectorizer(bridge, pretrained=world.known).fit_transform(words)
    assert np.array_equal(features, world.known.vectors)
    with pytest.raises(cb.CountbridgeError, match="differs from the map's copy"):
        cb.TextVectorizer(bridge, pretrained=cb.Space(words, -world.known.vectors)).fit(words)


def test_texts_without_any_known_word_raise():
    for call in cb.TextVectorizer(PETS).fit, cb.TextVectorizer(PETS).fit(["cat"]).transform:
        with pytest.raises(cb.CountbridgeError, match="no word in any text has a vector"):
            call(["un chat", "le chien"])
