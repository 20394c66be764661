"""Word sets, checked against the means of their words and against t-tests."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import countbridge as cb
from countbridge._contrast.concepts import build_axis
from countbridge._contrast.direction import word_set_table
from countbridge._contrast.spec import Axis
from countbridge._contrast.word_sets import as_word_sets
from countbridge._io.tsv import read_table

SETS = {"feeling": ["love", "fear of death"], "reason": ["logic", "proof", "love"]}
ROWS = pd.DataFrame([(word, name) for name in SETS for word in SETS[name]], columns=["word", "set"])


@pytest.fixture(scope="module")
def sets(frequent_words):
    return {"a": ["bank", *frequent_words[:2]], "b": frequent_words[2:6]}


@pytest.mark.parametrize("value", ["score", "cosine"])
def test_set_values_are_means_of_their_words(party_contrast, sets, senses, value):
    def table(word):
        return (
            party_contrast.axis(word, *senses)
            if value == "score"
            else party_contrast.similarity(word, senses[0])
        )

    columns, actual = [value, "difference"], table(sets).set_index("word")
    means = {name: np.mean([table(word)[columns] for word in sets[name]], axis=0) for name in sets}
    for name, expected in (means | {"a − b": means["a"] - means["b"]}).items():
        np.testing.assert_allclose(actual.loc[name, columns], expected, atol=1e-9)


def test_repeated_word_adds_no_evidence(party_contrast, senses):
    columns = ["score", "difference_low", "difference_high"]
    twice = party_contrast.axis({"a": ["bank", "BANK"]}, *senses)
    np.testing.assert_allclose(
        twice[columns], party_contrast.axis("bank", *senses)[columns], rtol=0.01
    )


def test_shared_units_give_t_test_of_unit_means(world, frequent_words, senses):
    """Every speaker uses each of three words once."""
    rng, words = np.random.default_rng(0), ["one", "two", "three"]
    lines = [
        (speaker, word, world.lines[rng.integers(5000)]) for speaker in range(16) for word in words
    ]
    rows = [
        (speaker, speaker % 2, " ".join([*line[:4], word, *line[4:]]))
        for speaker, word, line in lines
    ]
    frame = pd.DataFrame(rows, columns=["speaker", "side", "text"])
    result = cb.contrast(frame, by="side", unit="speaker", words=words, vectors=world.truth)
    axis = build_axis(result._embedded, Axis(senses[:1], senses[1:])).vector
    scores = np.mean([result.vectors(word, "use").vectors @ axis for word in words], axis=0)
    expected = stats.ttest_ind(scores[1::2], scores[::2])
    row = result.axis({"all": words}, *senses).iloc[1]
    error = row["difference"] / expected.statistic
    assert row["p"] == pytest.approx(expected.pvalue, rel=0.03)
    assert row["difference_high"] - row["difference"] == pytest.approx(
        stats.t.ppf(0.975, 14) * error, rel=0.01
    )


def test_set_false_positive_rate_is_nominal(run_contrast, frequent_words, senses, monkeypatch):
    monkeypatch.setattr("countbridge._contrast.direction.select_baseline_words", lambda _: [])
    corpus, rng = run_contrast(unit="speaker")._embedded, np.random.default_rng(0)
    axes, p = [build_axis(corpus, Axis(senses[:1], senses[1:]))], []
    for _ in range(100):
        design = replace(corpus.design, groups=(rng.permutation(40) % 2)[corpus.design.unit_ids])
        sets = {"a": ["bank", frequent_words[30]], "b": frequent_words[31:33]}
        p += (
            word_set_table(replace(corpus, design=design), sets, axes, "axis")["p"]
            .dropna()
            .tolist()
        )
    assert 0.01 <= np.mean(np.array(p) <= 0.05) <= 0.1


def test_word_missing_from_one_group_is_dropped_everywhere(
    run_contrast, speeches, frequent_words, senses
):
    texts = speeches["text"] + np.where(
        speeches["party"] == "R", f" rarity {frequent_words[0]}", ""
    )
    result = run_contrast(speeches.assign(text=texts))
    table = result.axis({"a": ["bank", "rarity"]}, *senses)
    np.testing.assert_allclose(table["score"], result.axis("bank", *senses)["score"])
    assert set(table["note"]) == {"excludes 1 of its words, such as 'rarity'"}


def test_absent_words_warn_and_empty_set_raises(party_contrast, senses):
    with pytest.warns(cb.CountbridgeWarning, match="is missing 1 of the sets' words, such as 'zz'"):
        party_contrast.axis({"a": ["bank", "zz"]}, *senses)
    with pytest.raises(cb.CountbridgeError, match="no word of the set 'b' is in the corpus"):
        party_contrast.axis({"a": ["bank"], "b": ["zz"]}, *senses)


WRITERS = {
    "plain.csv": lambda file: ROWS.to_csv(file, index=False),
    "bare.tsv": lambda file: ROWS.to_csv(file, sep="\t", index=False, header=False),
    "swapped.csv": lambda file: (
        ROWS[["set", "word"]].rename(columns=str.title).to_csv(file, sep=";")
    ),
    "a.xlsx": lambda file: ROWS.to_excel(file, startrow=2, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_file_format_gives_same_sets(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert as_word_sets(tmp_path / name) == SETS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("feeling,reason\nlove,logic\nfear,proof\n", "expected more words than sets"),
        ("feeling,love\nfeeling,fear\nreason,logic\n", "expected more words than sets"),
        ("love\nfear\n", "expected 2 columns of words, but found 1"),
    ],
)
def test_file_with_wrong_layout_raises(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(cb.CountbridgeError, match=message):
        as_word_sets(tmp_path / "a.csv")


def test_cli_reports_sets_and_their_words(
    command, speeches, world, sets, senses, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    speeches.to_csv("a.csv", index=False)
    cb.write_vectors(world.truth, "v.txt")
    (tmp_path / "sets.txt").write_text(
        "".join(f"{w} {name}\n" for name in sets for w in sets[name])
    )
    arguments = "contrast", "--corpus", "a.csv", "--by", "party", "--vectors", "v.txt"
    arguments += "--word-sets", "sets.txt", "--out", "out"
    assert "add --axis or --near" in command(*arguments)[2]
    assert command(*arguments, "--axis", ":".join(senses), "--near", senses[0])[0] == 0
    for name in "axes", "similarity":
        names = read_table(f"out/{name}.tsv")["word"].unique().tolist()
        assert names == ["a − b", "a", "b", *sets["a"], *sets["b"]]


def test_word_named_like_its_set_keeps_separate_rows(
    run_contrast, frequent_words, senses, tmp_path
):
    run_contrast(
        by="year", words=None, word_sets={"bank": ["bank", frequent_words[0]]}, axis=senses
    ).save(tmp_path)
    names = read_table(tmp_path / "axes.tsv")["word"].unique().tolist()
    assert names == ["bank", "bank (word)", frequent_words[0]]
