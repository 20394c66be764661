"""Tests of `align`, against known maps and against scipy and numpy."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.linalg import orthogonal_procrustes
from scipy.stats import ortho_group

import countbridge as cb

RNG = np.random.default_rng(0)
WORDS = [f"w{i}" for i in range(600)]
SOURCE = cb.Space(WORDS, RNG.normal(size=(600, 12)) * RNG.uniform(0.5, 2, (600, 1)))
ROTATED = 3 * SOURCE.vectors @ ortho_group.rvs(12, random_state=0)
FOREIGN = cb.Space([f"f{i}" for i in range(600)], ROTATED)
PAIRS = pd.DataFrame({"source": WORDS[:200], "target": FOREIGN.words[:200]})


@pytest.mark.parametrize("width", [5, 12, 30])
@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_linear_map_generalises_to_unpaired_words(width, scale):
    truth = scale * SOURCE.vectors @ np.random.default_rng(width).normal(size=(12, width))
    alignment = cb.align(SOURCE, cb.Space(WORDS[:400], truth[:400]))
    assert alignment.space.words == WORDS
    assert np.allclose(alignment.space.vectors, truth, atol=1e-3 * scale)
    assert np.allclose(alignment.transform(SOURCE["w500"]), truth[500], atol=1e-3 * scale)
    assert np.array_equal(alignment.transform(SOURCE).vectors, alignment.space.vectors)
    assert alignment.quality.set_index("method").loc[alignment.method, "top1"] == 1


def top1_accuracy(mapped, targets, rows):
    unit = targets / np.linalg.norm(targets, axis=1, keepdims=True)
    return np.mean((mapped @ unit.T).argmax(axis=1) == rows)


@pytest.mark.parametrize("seed", range(3))
def test_noisy_alignment_beats_procrustes_and_least_squares(seed):
    rng, words = np.random.default_rng(seed), [f"w{i}" for i in range(3000)]
    latent = rng.normal(size=(3000, 20))
    source, target = (
        (latent + 0.5 * rng.normal(size=latent.shape)) @ rng.normal(size=(20, 20)) + 2
        for _ in range(2)
    )
    alignment = cb.align(cb.Space(words, source), cb.Space(words[:2000], target[:2000]))
    known, rows = (source[:2000], target[:2000]), np.arange(2000, 3000)
    baselines = orthogonal_procrustes(*known)[0], np.linalg.lstsq(*known)[0]
    accuracy = top1_accuracy(alignment.space.vectors[rows], target, rows)
    assert accuracy > max(
        top1_accuracy(source[rows] @ matrix, target, rows) for matrix in baselines
    )
    reported = alignment.quality.set_index("method").loc[alignment.method, "top1"]
    assert reported == pytest.approx(accuracy, abs=0.12)


def test_unrelated_spaces_score_low_for_any_thread_count():
    target = cb.Space(WORDS, np.random.default_rng(1).normal(size=(600, 12)))
    serial, parallel = (cb.align(SOURCE, target, threads=threads) for threads in (1, 2))
    assert serial.quality["top10"].max() < 0.1
    assert np.array_equal(serial.space.vectors, parallel.space.vectors)


def test_extend_keeps_target_and_adds_missing_words(tmp_path, command):
    target_vectors = np.vstack([ROTATED[99:400], np.ones(12)])
    target_vectors[0] = 0
    cb.write_vectors(SOURCE, source := tmp_path / "a.txt")
    cb.write_vectors(
        cb.Space([*WORDS[99:400], "own"], target_vectors), target := tmp_path / "b.bin"
    )
    status, stdout, _ = command("align", source, target, "--extend", "--out", tmp_path / "c.bin")
    assert (status, "for 100% of them" in stdout) == (0, True)
    extended = cb.read_vectors(tmp_path / "c.bin")
    assert extended.words == [*WORDS[99:400], "own", *WORDS[:99], *WORDS[400:]]
    assert np.array_equal(extended.vectors[1:302], target_vectors[1:].astype(np.float32))
    assert np.allclose([extended[word] for word in WORDS], ROTATED, atol=1e-3)
    assert "is also an input" in command("align", source, target, "--out", target)[2]


def test_extend_copies_capitalised_target_vector():
    target = cb.Space([*WORDS[:400], WORDS[500].title()], np.vstack([ROTATED[:400], np.ones(12)]))
    assert cb.align(SOURCE, target, extend=True).space[WORDS[500]].tolist() == [1] * 12
    cased = cb.Space([*WORDS[:599], "Name"], SOURCE.vectors)
    translated = cb.align(SOURCE, target, {word: word for word in WORDS[:400]}, extend=True)
    for alignment in cb.align(cased, target, extend=True), translated:
        assert np.allclose(alignment.space[WORDS[500]], ROTATED[500], atol=1e-3)


DICTIONARY_WRITERS = {
    "muse.txt": lambda file: PAIRS.to_csv(file, sep=" ", header=False, index=False),
    "a.tsv": lambda file: PAIRS.assign(score=0.5).to_csv(file, sep="\t"),
    "reversed.csv": lambda file: PAIRS[["target", "source"]].map(str.upper).to_csv(file, sep=";"),
    "a.xlsx": lambda file: PAIRS.to_excel(file, startrow=2, index=False),
}


def test_all_dictionary_formats_are_accepted(tmp_path):
    for name, save in DICTIONARY_WRITERS.items():
        save(tmp_path / name)
    pair_list = PAIRS.to_numpy().tolist()
    for dictionary in PAIRS, pl.from_pandas(PAIRS), pair_list, dict(pair_list), *tmp_path.iterdir():
        alignment = cb.align(SOURCE, FOREIGN, dictionary)
        assert alignment.pairs == 200
        assert np.allclose(alignment.space.vectors, ROTATED, atol=1e-3)


def test_word_with_two_translations_is_held_out_once():
    target = cb.Space([*FOREIGN.words, *WORDS], np.vstack([ROTATED, ROTATED + 0.1]))
    alignment = cb.align(SOURCE, target, {word: [word, f"f{word[1:]}"] for word in WORDS[:200]})
    assert alignment.pairs == 400
    assert alignment.quality[["words", "top1"]].max().tolist() == [30, 1]


@pytest.mark.parametrize(
    ("target", "dictionary", "message"),
    [
        (cb.Space(WORDS[:7], ROTATED[:7]), None, "share only 7, and at least 20"),
        (FOREIGN, PAIRS[:9], "its 9 pairs have only 9 usable source words"),
        (FOREIGN, PAIRS.to_numpy()[:, ::-1], "200 would if they were reversed"),
        (FOREIGN, WORDS, "'w0', which is not a pair"),
    ],
)
def test_insufficient_or_invalid_pairs_raise(target, dictionary, message):
    with pytest.raises(cb.CountbridgeError, match=message):
        cb.align(SOURCE, target, dictionary)


TAB_SEPARATED = PAIRS.to_csv(sep="\t", header=False, index=False).splitlines()
SPACE_SEPARATED = [line.replace("\t", " ") for line in TAB_SEPARATED]


@pytest.mark.parametrize(
    ("lines", "bad_line"),
    [
        (TAB_SEPARATED[:100] + SPACE_SEPARATED[100:], 101),
        (SPACE_SEPARATED[:100] + TAB_SEPARATED[100:], 1),
        (TAB_SEPARATED[:150] + [line.replace("\t", ",") for line in TAB_SEPARATED[150:]], 151),
        ([*TAB_SEPARATED[:9], f"{TAB_SEPARATED[9]}\tf3", *TAB_SEPARATED[10:]], 10),
        ([*SPACE_SEPARATED[:9], f"{SPACE_SEPARATED[9]} f3", *SPACE_SEPARATED[10:]], 10),
        (
            [
                "My dictionary, by me",
                "",
                *TAB_SEPARATED[:9],
                "alone",
                "ice cream\t",
                *TAB_SEPARATED[9:],
            ],
            None,
        ),
        ([f"{TAB_SEPARATED[0]}\t0.5", *TAB_SEPARATED[1:]], None),
    ],
)
def test_dictionary_is_fully_read_or_bad_line_named(tmp_path, lines, bad_line):
    (tmp_path / "a.txt").write_text("\n".join(lines))
    if bad_line:
        with pytest.raises(cb.CountbridgeError, match=f"line {bad_line}: .* not formatted like"):
            cb.align(SOURCE, FOREIGN, tmp_path / "a.txt")
    else:
        assert cb.align(SOURCE, FOREIGN, tmp_path / "a.txt").pairs == 200
