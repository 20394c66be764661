"""`align`, against maps that are known, and against scipy's and numpy's own."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.linalg import orthogonal_procrustes
from scipy.stats import ortho_group

import countbridge as cb

RNG = np.random.default_rng(0)
WORDS = [f"w{at}" for at in range(600)]
SOURCE = cb.Space(WORDS, RNG.normal(size=(600, 12)) * RNG.uniform(0.5, 2, (600, 1)))
ROTATED = 3 * SOURCE.vectors @ ortho_group.rvs(12, random_state=0)
FOREIGN = cb.Space([f"f{at}" for at in range(600)], ROTATED)
PAIRS = pd.DataFrame({"source": WORDS[:200], "target": FOREIGN.words[:200]})


@pytest.mark.parametrize("width", [5, 12, 30])
@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_a_linear_map_is_recovered_for_words_that_the_target_lacks(width, scale):
    truth = scale * SOURCE.vectors @ np.random.default_rng(width).normal(size=(12, width))
    found = cb.align(SOURCE, cb.Space(WORDS[:400], truth[:400]))
    assert found.space.words == WORDS
    assert np.allclose(found.space.vectors, truth, atol=1e-3 * scale)
    assert np.allclose(found.transform(SOURCE["w500"]), truth[500], atol=1e-3 * scale)
    assert np.array_equal(found.transform(SOURCE).vectors, found.space.vectors)
    assert found.quality.set_index("method").loc[found.method, "top1"] == 1


def top1(moved, targets, rows):
    unit = targets / np.linalg.norm(targets, axis=1, keepdims=True)
    return np.mean((moved @ unit.T).argmax(axis=1) == rows)


@pytest.mark.parametrize("seed", range(3))
def test_noisy_spaces_are_aligned_no_worse_than_by_the_usual_methods(seed):
    rng, words = np.random.default_rng(seed), [f"w{at}" for at in range(3000)]
    meanings = rng.normal(size=(3000, 20))
    source, target = (
        (meanings + 0.5 * rng.normal(size=meanings.shape)) @ rng.normal(size=(20, 20)) + 2
        for _ in range(2)
    )
    found = cb.align(cb.Space(words, source), cb.Space(words[:2000], target[:2000]))
    known, rows = (source[:2000], target[:2000]), np.arange(2000, 3000)
    peers = orthogonal_procrustes(*known)[0], np.linalg.lstsq(*known)[0]
    ours = top1(found.space.vectors[rows], target, rows)
    assert ours > max(top1(source[rows] @ each, target, rows) for each in peers)
    reported = found.quality.set_index("method").loc[found.method, "top1"]
    assert reported == pytest.approx(ours, abs=0.12)


def test_unrelated_spaces_are_reported_as_such_whatever_the_threads():
    target = cb.Space(WORDS, np.random.default_rng(1).normal(size=(600, 12)))
    one, two = (cb.align(SOURCE, target, threads=threads) for threads in (1, 2))
    assert one.quality["top10"].max() < 0.1
    assert np.array_equal(one.space.vectors, two.space.vectors)


def test_extending_keeps_the_target_and_adds_only_what_it_lacks(tmp_path, command):
    kept = np.vstack([ROTATED[99:400], np.ones(12)])
    kept[0] = 0
    cb.write_vectors(SOURCE, source := tmp_path / "a.txt")
    cb.write_vectors(cb.Space([*WORDS[99:400], "own"], kept), target := tmp_path / "b.bin")
    status, printed, _ = command("align", source, target, "--extend", "--out", tmp_path / "c.bin")
    assert (status, "for 100% of them" in printed) == (0, True)
    both = cb.read_vectors(tmp_path / "c.bin")
    assert both.words == [*WORDS[99:400], "own", *WORDS[:99], *WORDS[400:]]
    assert np.array_equal(both.vectors[1:302], kept[1:].astype(np.float32))
    assert np.allclose([both[word] for word in WORDS], ROTATED, atol=1e-3)
    assert "is also an input" in command("align", source, target, "--out", target)[2]


def test_a_word_that_the_target_has_with_a_capital_is_added_as_a_copy():
    target = cb.Space([*WORDS[:400], WORDS[500].title()], np.vstack([ROTATED[:400], np.ones(12)]))
    assert cb.align(SOURCE, target, extend=True).space[WORDS[500]].tolist() == [1] * 12
    cased = cb.Space([*WORDS[:599], "Name"], SOURCE.vectors)
    translated = cb.align(SOURCE, target, {word: word for word in WORDS[:400]}, extend=True)
    for alignment in cb.align(cased, target, extend=True), translated:
        assert np.allclose(alignment.space[WORDS[500]], ROTATED[500], atol=1e-3)


DICTIONARIES = {
    "muse.txt": lambda file: PAIRS.to_csv(file, sep=" ", header=False, index=False),
    "a.tsv": lambda file: PAIRS.assign(score=0.5).to_csv(file, sep="\t"),
    "turned.csv": lambda file: PAIRS[["target", "source"]].map(str.upper).to_csv(file, sep=";"),
    "a.xlsx": lambda file: PAIRS.to_excel(file, startrow=2, index=False),
}


def test_every_form_of_a_dictionary(tmp_path):
    for name, save in DICTIONARIES.items():
        save(tmp_path / name)
    listed = PAIRS.to_numpy().tolist()
    for dictionary in PAIRS, pl.from_pandas(PAIRS), listed, dict(listed), *tmp_path.iterdir():
        found = cb.align(SOURCE, FOREIGN, dictionary)
        assert found.pairs == 200
        assert np.allclose(found.space.vectors, ROTATED, atol=1e-3)


def test_a_word_with_two_translations_is_held_out_whole_and_counts_once():
    both = cb.Space([*FOREIGN.words, *WORDS], np.vstack([ROTATED, ROTATED + 0.1]))
    found = cb.align(SOURCE, both, {word: [word, f"f{word[1:]}"] for word in WORDS[:200]})
    assert found.pairs == 400
    assert found.quality[["words", "top1"]].max().tolist() == [30, 1]


@pytest.mark.parametrize(
    ("target", "dictionary", "message"),
    [
        (cb.Space(WORDS[:7], ROTATED[:7]), None, "share only 7, and at least 20"),
        (FOREIGN, PAIRS[:9], "only 9 words of its 9 pairs"),
        (FOREIGN, PAIRS.to_numpy()[:, ::-1], "200 would the other way round"),
        (FOREIGN, WORDS, "'w0', which is no pair"),
    ],
)
def test_refusals(target, dictionary, message):
    with pytest.raises(cb.CountbridgeError, match=message):
        cb.align(SOURCE, target, dictionary)


LINES = PAIRS.to_csv(sep="\t", header=False, index=False).splitlines()
SPACED = [line.replace("\t", " ") for line in LINES]


@pytest.mark.parametrize(
    ("lines", "odd"),
    [
        (LINES[:100] + SPACED[100:], 101),
        (SPACED[:100] + LINES[100:], 1),
        (LINES[:150] + [line.replace("\t", ",") for line in LINES[150:]], 151),
        ([*LINES[:9], f"{LINES[9]}\tf3", *LINES[10:]], 10),
        ([*SPACED[:9], f"{SPACED[9]} f3", *SPACED[10:]], 10),
        (["My dictionary, by me", "", *LINES[:9], "alone", "ice cream\t", *LINES[9:]], None),
        ([f"{LINES[0]}\t0.5", *LINES[1:]], None),
    ],
)
def test_every_pair_is_used_or_the_first_odd_line_is_named(tmp_path, lines, odd):
    (tmp_path / "a.txt").write_text("\n".join(lines))
    if odd:
        with pytest.raises(cb.CountbridgeError, match=f"line {odd}: .* not laid out like"):
            cb.align(SOURCE, FOREIGN, tmp_path / "a.txt")
    else:
        assert cb.align(SOURCE, FOREIGN, tmp_path / "a.txt").pairs == 200
