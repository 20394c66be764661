"""`cb.TextVectorizer` as scikit-learn uses it."""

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


def test_a_text_is_the_mean_of_its_known_words():
    texts = pd.Series(["CAT, cat; dog fish none", None, "#tag"], index=[7, 8, 9])
    vectorizer = cb.TextVectorizer(PETS).set_output(transform="pandas")
    found = vectorizer.fit_transform(texts)
    assert np.allclose(found, [[2 / 3, 1 / 3], [0, 0], [0, 0]])
    assert (found.index.tolist(), found.columns.tolist()) == ([7, 8, 9], ["d1", "d2"])
    assert clone(vectorizer).set_params(social=True).fit_transform(texts).loc[9, "d1"] == 4
    exact = cb.TextVectorizer(PETS, tokenized=True).fit([])
    assert exact.transform(["Cat cat dog,"]).tolist() == [[1, 0]]


def test_unknown_words_get_the_vectors_that_induce_gives(bridge, world):
    line, other = [*world.lines[0], "zarvin"], ["zarvin", *world.lines[1]]
    known = bridge.fitted.target_space()
    lines = [[word for word in each if word in known or word == "zarvin"] for each in (line, other)]

    def mean(words, evidence):
        new = bridge.induce(evidence, ["zarvin"])
        return np.mean([(new if word in new else known)[word] for word in words], axis=0)

    strings = list(map(" ".join, lines))
    fresh = cb.TextVectorizer(bridge).fit([]).transform(strings)
    assert np.allclose(fresh, [mean(each, [each]) for each in lines], atol=1e-5)
    seen = cb.TextVectorizer(bridge).fit_transform(strings)
    assert np.allclose(seen, [mean(each, lines) for each in lines], atol=1e-5)


def test_no_text_depends_on_the_others(bridge, texts):
    vectorizer = cb.TextVectorizer(bridge).fit(texts[:5])
    alone = [vectorizer.transform([text])[0] for text in texts[5:25]]
    assert np.allclose(vectorizer.transform(texts)[5:25], alone, atol=1e-5)


def test_in_a_pipeline_across_processes(bridge, texts):
    means = cb.TextVectorizer(bridge).fit_transform(texts)
    labels, frame = means[:, 0] > np.median(means[:, 0]), pd.DataFrame({"text": texts})
    columns = make_column_transformer((cb.TextVectorizer(bridge), ["text"]))
    pipeline = make_pipeline(columns, RidgeClassifier(1e-3))
    scores = [cross_val_score(pipeline, frame, labels, cv=2, n_jobs=jobs) for jobs in (1, 2)]
    assert np.array_equal(*scores)
    assert scores[0].min() > 0.8


def test_refusals():
    with pytest.raises(NotFittedError):
        cb.TextVectorizer(PETS).transform(["cat"])
    for texts in "a cat", [["a", "cat"]], pd.DataFrame({"a": ["x"], "b": ["y"]}):
        with pytest.raises(cb.CountbridgeError, match="TextVectorizer takes"):
            cb.TextVectorizer(PETS).fit_transform(texts)


def test_without_scikit_learn_only_the_call_fails(pytestconfig):
    code = "import sys; sys.modules['sklearn'] = None; from countbridge import *; TextVectorizer(1)"
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=pytestconfig.rootpath / "src",
        capture_output=True,
        text=True,
    )
    assert done.stderr.strip().endswith("pip install 'countbridge[sklearn]'")


def test_a_map_that_lacks_some_vectors_needs_them_beside_it(world, monkeypatch):
    monkeypatch.setattr("countbridge._bridge.fit._MAX_TARGET_WORDS", 50)
    bridge, words = cb.fit(world.lines, world.known), world.known.words
    with pytest.raises(cb.CountbridgeError, match=r"keeps only 50 of .* pretrained="):
        cb.TextVectorizer(bridge).fit(words)
    found = cb.TextVectorizer(bridge, pretrained=world.known).fit_transform(words)
    assert np.array_equal(found, world.known.vectors)
    with pytest.raises(cb.CountbridgeError, match="is not the one that the map was fitted to"):
        cb.TextVectorizer(bridge, pretrained=cb.Space(words, -world.known.vectors)).fit(words)


def test_texts_with_no_vector_at_all_are_an_error():
    for call in cb.TextVectorizer(PETS).fit, cb.TextVectorizer(PETS).fit(["cat"]).transform:
        with pytest.raises(cb.CountbridgeError, match="no word of any text has a vector"):
            call(["un chat", "le chien"])
