"""Tests of CSLS, self-learning and residual correction, against brute force and known maps."""

import numpy as np
import pytest
from scipy.stats import ortho_group

import countbridge as cb
from countbridge._compare.csls import mutual_neighbours

WORDS, FOREIGN = ([f"{letter}{i}" for i in range(1500)] for letter in "wf")
PAIRS = list(zip(WORDS, FOREIGN, strict=True))


def normalize(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def brute_force_csls(source, target):
    cosines = normalize(source) @ normalize(target).T
    source_hubness, target_hubness = (
        np.sort(matrix)[:, -10:].mean(axis=1) for matrix in (cosines, cosines.T)
    )
    return 2 * cosines - source_hubness[:, None] - target_hubness


def make_languages(noise, seed=0):
    """Return two noisy views of the same latent vectors, related by a rotation."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(1500, 30))
    source, target = (latent + noise * rng.normal(size=latent.shape) for _ in range(2))
    rotation = ortho_group.rvs(30, random_state=seed)
    return cb.Space(WORDS, source + 0.3), cb.Space(FOREIGN, target @ rotation + 0.3)


@pytest.fixture(scope="module")
def noisy_alignment():
    """Return (source, target, alignment), fitted on the first 1,000 pairs."""
    source, target = make_languages(0.8)
    return source, target, cb.align(source, target, PAIRS[:1000])


def test_translations_match_brute_force_csls(noisy_alignment):
    _, target, alignment = noisy_alignment
    expected = brute_force_csls(alignment.space.vectors, target.vectors)[1400:]
    table = alignment.translate(WORDS[1400:], top=3)
    assert table["word"].tolist() == np.repeat(WORDS[1400:], 3).tolist()
    assert table["rank"].tolist() == [1, 2, 3] * 100
    assert table["translation"].tolist() == [FOREIGN[i] for i in (-expected).argsort()[:, :3].flat]
    np.testing.assert_allclose(table["score"], -np.sort(-expected)[:, :3].ravel(), atol=1e-5)


def test_reported_csls_accuracy_matches_unseen_words(noisy_alignment):
    table = noisy_alignment[2].translate(WORDS[1000:], top=1)
    reported = noisy_alignment[2].quality.query("chosen")["top1_csls"].item()
    assert reported == pytest.approx(np.mean(table["translation"] == FOREIGN[1000:]), abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_mutual_neighbours_match_brute_force(seed):
    source, target = np.random.default_rng(seed).normal(0.3, size=(2, 200, 6)).astype(np.float32)
    scores = brute_force_csls(source, target)
    expected = {
        (i, best) for i, best in enumerate(scores.argmax(1)) if scores[:, best].argmax() == i
    }
    assert set(map(tuple, mutual_neighbours(source, target, 200, 1))) == expected


def test_self_learning_beats_procrustes_on_small_dictionary():
    source, target = make_languages(0.65)
    alignment = cb.align(source, target, PAIRS[:100])
    assert (alignment.method, alignment.pairs) == ("self-learning", 100)
    left, _, right = np.linalg.svd(source.vectors[:100].T @ target.vectors[:100])
    procrustes_correct = brute_force_csls(source.vectors @ left @ right, target.vectors).argmax(
        axis=1
    ) == np.arange(1500)
    correct = alignment.translate(WORDS, top=1)["translation"] == FOREIGN
    assert correct[100:].mean() > procrustes_correct[100:].mean() + 0.15


def test_non_orthogonal_map_selects_least_squares():
    source, _ = make_languages(0)
    target = source.vectors @ np.random.default_rng(0).normal(size=(30, 30))
    assert cb.align(source, cb.Space(FOREIGN, target), PAIRS[:100]).method == "least squares"


def test_residual_correction_improves_added_words():
    rng = np.random.default_rng(0)
    clusters = rng.integers(50, size=1500)
    source = rng.normal(size=(50, 8))[clusters] + 0.1 * rng.normal(size=(1500, 8))
    truth = np.hstack([source, rng.normal(size=(50, 20))[clusters]])
    alignment = cb.align(cb.Space(WORDS, source), cb.Space(WORDS[:1200], truth[:1200]), extend=True)
    mapped, added = alignment.transform(source[1200:]), alignment.space.vectors[1200:]
    before, after = (
        np.sum(normalize(vectors) * normalize(truth[1200:]), 1).mean()
        for vectors in (mapped, added)
    )
    assert before < 0.8 < 0.95 < after
    assert "`induce`" in alignment._repr_html_()


def test_missing_source_word_is_reported(noisy_alignment):
    with pytest.raises(cb.CountbridgeError, match="no vector for 'f1'; pass source words"):
        noisy_alignment[2].translate(["f1"])
    with pytest.warns(cb.CountbridgeWarning, match="1 of 2 words, such as 'f1'"):
        assert set(noisy_alignment[2].translate(["f1", "W1"])["word"]) == {"W1"}


def test_command_prints_only_translations_to_stdout(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for space, name in zip(make_languages(0.1), ("a.bin", "b.bin"), strict=True):
        cb.write_vectors(space, name)
    (tmp_path / "pairs.txt").write_text("".join(f"{a} {b}\n" for a, b in PAIRS[:300]))
    (tmp_path / "words.txt").write_text("w900\nw901\n")
    args = ["align", "a.bin", "b.bin", "--dictionary", "pairs.txt"]
    status, stdout, summary = command(*args, "--translate", "words.txt", "--top", "1")
    assert [row.split("\t")[:3] for row in stdout.splitlines()] == [
        ["word", "rank", "translation"],
        ["w900", "1", "f900"],
        ["w901", "1", "f901"],
    ]
    assert (status, "top1_csls" in summary) == (0, True)
    assert "pass --out" in command(*args)[2]
    assert "also an input" in command(*args, "--translate", "words.txt", "--out", "words.txt")[2]
