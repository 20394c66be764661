"""CSLS, self-learning and the correction of added words, against brute force and known maps."""

import numpy as np
import pytest
from scipy.stats import ortho_group

import countbridge as cb
from countbridge._compare.csls import mutual_neighbours

WORDS, FOREIGN = ([f"{letter}{at}" for at in range(1500)] for letter in "wf")
PAIRS = list(zip(WORDS, FOREIGN, strict=True))


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def csls(source, target):
    cosines = unit(source) @ unit(target).T
    of_source, of_target = (np.sort(each)[:, -10:].mean(axis=1) for each in (cosines, cosines.T))
    return 2 * cosines - of_source[:, None] - of_target


def languages(noise, seed=0):
    rng = np.random.default_rng(seed)
    meanings = rng.normal(size=(1500, 30))
    source, target = (meanings + noise * rng.normal(size=meanings.shape) for _ in range(2))
    rotation = ortho_group.rvs(30, random_state=seed)
    return cb.Space(WORDS, source + 0.3), cb.Space(FOREIGN, target @ rotation + 0.3)


@pytest.fixture(scope="module")
def noisy():
    source, target = languages(0.8)
    return source, target, cb.align(source, target, PAIRS[:1000])


def test_translations_are_those_of_csls_by_brute_force(noisy):
    _, target, alignment = noisy
    expected = csls(alignment.space.vectors, target.vectors)[1400:]
    table = alignment.translate(WORDS[1400:], top=3)
    assert table["word"].tolist() == np.repeat(WORDS[1400:], 3).tolist()
    assert table["rank"].tolist() == [1, 2, 3] * 100
    assert table["translation"].tolist() == [
        FOREIGN[at] for at in (-expected).argsort()[:, :3].flat
    ]
    np.testing.assert_allclose(table["score"], -np.sort(-expected)[:, :3].ravel(), atol=1e-5)


def test_the_reported_top1_by_csls_is_that_of_unseen_words(noisy):
    table = noisy[2].translate(WORDS[1000:], top=1)
    reported = noisy[2].quality.query("chosen")["top1_csls"].item()
    assert reported == pytest.approx(np.mean(table["translation"] == FOREIGN[1000:]), abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_mutual_neighbours_are_those_of_brute_force(seed):
    source, target = np.random.default_rng(seed).normal(0.3, size=(2, 200, 6)).astype(np.float32)
    scores = csls(source, target)
    expected = {
        (at, best) for at, best in enumerate(scores.argmax(1)) if scores[:, best].argmax() == at
    }
    assert set(map(tuple, mutual_neighbours(source, target, 200, 1))) == expected


def test_self_learning_is_chosen_for_a_small_dictionary_and_beats_its_procrustes():
    source, target = languages(0.65)
    alignment = cb.align(source, target, PAIRS[:100])
    assert (alignment.method, alignment.pairs) == ("self-learning", 100)
    left, _, right = np.linalg.svd(source.vectors[:100].T @ target.vectors[:100])
    plain = csls(source.vectors @ left @ right, target.vectors).argmax(axis=1) == np.arange(1500)
    ours = alignment.translate(WORDS, top=1)["translation"] == FOREIGN
    assert ours[100:].mean() > plain[100:].mean() + 0.15


def test_self_learning_is_not_chosen_where_the_map_is_no_rotation():
    source, _ = languages(0)
    target = source.vectors @ np.random.default_rng(0).normal(size=(30, 30))
    assert cb.align(source, cb.Space(FOREIGN, target), PAIRS[:100]).method == "least squares"


def test_added_words_gain_what_their_neighbours_share_and_the_map_misses():
    rng = np.random.default_rng(0)
    clusters = rng.integers(50, size=1500)
    source = rng.normal(size=(50, 8))[clusters] + 0.1 * rng.normal(size=(1500, 8))
    truth = np.hstack([source, rng.normal(size=(50, 20))[clusters]])
    found = cb.align(cb.Space(WORDS, source), cb.Space(WORDS[:1200], truth[:1200]), extend=True)
    plain, added = found.transform(source[1200:]), found.space.vectors[1200:]
    before, after = (np.sum(unit(each) * unit(truth[1200:]), 1).mean() for each in (plain, added))
    assert before < 0.8 < 0.95 < after
    assert "`induce`" in found._repr_html_()


def test_a_word_that_the_source_lacks_is_named(noisy):
    with pytest.raises(cb.CountbridgeError, match="has no vector for 'f1'; give words of the sou"):
        noisy[2].translate(["f1"])
    with pytest.warns(cb.CountbridgeWarning, match="1 of 2 words, such as 'f1'"):
        assert set(noisy[2].translate(["f1", "W1"])["word"]) == {"W1"}


def test_the_command_prints_only_the_translations_on_standard_output(
    command, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for space, name in zip(languages(0.1), ("a.bin", "b.bin"), strict=True):
        cb.write_vectors(space, name)
    (tmp_path / "pairs.txt").write_text("".join(f"{a} {b}\n" for a, b in PAIRS[:300]))
    (tmp_path / "words.txt").write_text("w900\nw901\n")
    line = ["align", "a.bin", "b.bin", "--dictionary", "pairs.txt"]
    status, printed, summary = command(*line, "--translate", "words.txt", "--top", "1")
    assert [row.split("\t")[:3] for row in printed.splitlines()] == [
        ["word", "rank", "translation"],
        ["w900", "1", "f900"],
        ["w901", "1", "f901"],
    ]
    assert (status, "top1_csls" in summary) == (0, True)
    assert "give --out" in command(*line)[2]
    assert "also an input" in command(*line, "--translate", "words.txt", "--out", "words.txt")[2]
