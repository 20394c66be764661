"""Sets of words, against the means of their words and against textbook tests."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import countbridge as cb
from countbridge._contrast.concepts import axis_for
from countbridge._contrast.direction import set_table
from countbridge._contrast.spec import Axis
from countbridge._contrast.word_sets import as_word_sets
from countbridge._io.tsv import read_table

SETS = {"feeling": ["love", "fear of death"], "reason": ["logic", "proof", "love"]}
ROWS = pd.DataFrame([(word, name) for name in SETS for word in SETS[name]], columns=["word", "set"])


@pytest.fixture(scope="module")
def sets(common):
    return {"a": ["bank", *common[:2]], "b": common[2:6]}


@pytest.mark.parametrize("value", ["score", "cosine"])
def test_a_set_is_the_mean_of_its_words_and_a_difference_that_of_two_sets(
    by_party, sets, senses, value
):
    def table(word):
        return (
            by_party.axis(word, *senses)
            if value == "score"
            else by_party.similarity(word, senses[0])
        )

    columns, found = [value, "difference"], table(sets).set_index("word")
    means = {name: np.mean([table(word)[columns] for word in sets[name]], axis=0) for name in sets}
    for name, expected in (means | {"a − b": means["a"] - means["b"]}).items():
        np.testing.assert_allclose(found.loc[name, columns], expected, atol=1e-9)


def test_a_word_that_is_listed_twice_adds_no_evidence(by_party, senses):
    columns = ["score", "difference_low", "difference_high"]
    twice = by_party.axis({"a": ["bank", "BANK"]}, *senses)
    np.testing.assert_allclose(twice[columns], by_party.axis("bank", *senses)[columns], rtol=0.01)


def test_words_in_the_same_units_give_the_t_test_of_the_units_means(world, common, senses):
    """Every speaker uses each of three words once."""
    rng, words = np.random.default_rng(0), ["one", "two", "three"]
    lines = [(at, word, world.lines[rng.integers(5000)]) for at in range(16) for word in words]
    rows = [(at, at % 2, " ".join([*line[:4], word, *line[4:]])) for at, word, line in lines]
    frame = pd.DataFrame(rows, columns=["speaker", "side", "text"])
    result = cb.contrast(frame, by="side", unit="speaker", words=words, vectors=world.truth)
    axis = axis_for(result._embedded, Axis(senses[:1], senses[1:])).vector
    scores = np.mean([result.vectors(word, "use").vectors @ axis for word in words], axis=0)
    expected = stats.ttest_ind(scores[1::2], scores[::2])
    row = result.axis({"all": words}, *senses).iloc[1]
    error = row["difference"] / expected.statistic
    assert row["p"] == pytest.approx(expected.pvalue, rel=0.03)
    assert row["difference_high"] - row["difference"] == pytest.approx(
        stats.t.ppf(0.975, 14) * error, rel=0.01
    )


def test_placebos_give_about_one_small_p_in_twenty(ask, common, senses, monkeypatch):
    monkeypatch.setattr("countbridge._contrast.direction.ordinary_words", lambda _: [])
    corpus, rng = ask(unit="speaker")._embedded, np.random.default_rng(0)
    axes, p = [axis_for(corpus, Axis(senses[:1], senses[1:]))], []
    for _ in range(100):
        design = replace(corpus.design, groups=(rng.permutation(40) % 2)[corpus.design.units])
        sets = {"a": ["bank", common[30]], "b": common[31:33]}
        p += set_table(replace(corpus, design=design), sets, axes, "axis")["p"].dropna().tolist()
    assert 0.01 <= np.mean(np.array(p) <= 0.05) <= 0.1


def test_a_word_with_too_few_units_in_one_group_is_left_out_of_all(ask, speeches, common, senses):
    texts = speeches["text"] + np.where(speeches["party"] == "R", f" rarity {common[0]}", "")
    result = ask(speeches.assign(text=texts))
    found = result.axis({"a": ["bank", "rarity"]}, *senses)
    np.testing.assert_allclose(found["score"], result.axis("bank", *senses)["score"])
    assert set(found["note"]) == {"without 1 of its words, such as 'rarity'"}


def test_unknown_words_are_named_and_a_set_of_them_is_refused(by_party, senses):
    with pytest.warns(cb.CountbridgeWarning, match="lacks 1 of the sets' words, such as 'zz'"):
        by_party.axis({"a": ["bank", "zz"]}, *senses)
    with pytest.raises(cb.CountbridgeError, match="no word of the set 'b' is in the corpus"):
        by_party.axis({"a": ["bank"], "b": ["zz"]}, *senses)


FILES = {
    "plain.csv": lambda file: ROWS.to_csv(file, index=False),
    "bare.tsv": lambda file: ROWS.to_csv(file, sep="\t", index=False, header=False),
    "turned.csv": lambda file: (
        ROWS[["set", "word"]].rename(columns=str.title).to_csv(file, sep=";")
    ),
    "a.xlsx": lambda file: ROWS.to_excel(file, startrow=2, index=False),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_of_the_file_gives_the_same_sets(tmp_path, name):
    FILES[name](tmp_path / name)
    assert as_word_sets(tmp_path / name) == SETS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("feeling,reason\nlove,logic\nfear,proof\n", "no more words than sets"),
        ("feeling,love\nfeeling,fear\nreason,logic\n", "no more words than sets"),
        ("love\nfear\n", "has 1 columns of words"),
    ],
)
def test_a_file_in_another_layout_is_refused(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(cb.CountbridgeError, match=message):
        as_word_sets(tmp_path / "a.csv")


def test_the_command_tests_the_sets_and_their_words(
    command, speeches, world, sets, senses, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    speeches.to_csv("a.csv", index=False)
    cb.write_vectors(world.truth, "v.txt")
    (tmp_path / "sets.txt").write_text(
        "".join(f"{w} {name}\n" for name in sets for w in sets[name])
    )
    line = [
        "contrast",
        "--corpus",
        "a.csv",
        "--by",
        "party",
        "--vectors",
        "v.txt",
        "--word-sets",
        "sets.txt",
        "--out",
        "out",
    ]
    assert "give an axis or near" in command(*line)[2]
    assert command(*line, "--axis", ":".join(senses), "--near", senses[0])[0] == 0
    for name in "axes", "similarity":
        listed = read_table(f"out/{name}.tsv")["word"].unique().tolist()
        assert listed == ["a − b", "a", "b", *sets["a"], *sets["b"]]


def test_a_word_with_the_name_of_its_set_keeps_rows_of_its_own(ask, common, senses, tmp_path):
    ask(by="year", words=None, word_sets={"bank": ["bank", common[0]]}, axis=senses).save(tmp_path)
    listed = read_table(tmp_path / "axes.tsv")["word"].unique().tolist()
    assert listed == ["bank", "bank (word)", common[0]]
