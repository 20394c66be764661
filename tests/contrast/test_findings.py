"""What `contrast` finds in an invented language, where one word has two senses."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.stats import false_discovery_control

import countbridge as cb
from countbridge._contrast.documents import neighbours_are_alike
from countbridge._contrast.embedding import Concordance
from countbridge._native.lanes import as_tile
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus


@given(
    st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=25), min_size=1, max_size=5),
    st.sampled_from([("a",), ("a", "b")]),
)
def test_windows_are_those_of_a_plain_count(lines, phrase):
    concordance = Concordance(tokenize_corpus(lines, TextSpec(), 1), "abcd", window=10)
    expected = []
    for line in lines:
        for at in (at for at in range(len(line)) if tuple(line[at : at + len(phrase)]) == phrase):
            expected.append(dict.fromkeys("abcd", 0))
            for side in line[:at][::-1], line[at + len(phrase) :]:
                for distance, word in enumerate(side[:10], 1):
                    expected[-1][word] += ((word,) != phrase) / distance
    uses, tile = concordance.find([phrase]), as_tile(np.eye(3))
    means, weights = concordance.window_means(uses, tile, np.arange(len(uses)), len(uses), False)
    found = means[:, :3] * weights[:, None]
    assert found == pytest.approx(pd.DataFrame(expected, columns=list("abc")).to_numpy(float), 1e-5)


@pytest.mark.parametrize("source", ["vectors", "corpus", "map"])
def test_the_word_with_two_senses_comes_first(ask, world, source):
    vectors = {"vectors": world.truth, "corpus": None}.get(source)
    if source == "map":
        vectors = cb.fit(world.lines, world.known)
    with pytest.warns(cb.CountbridgeWarning, match="2 of .* rows have no result"):
        table = ask(words=None, vectors=vectors, min_count=50).table
    top, others = table.iloc[0], table[1:].dropna()
    assert (top["word"], top["term"]) == ("bank", "R vs D")
    assert top["q"] < 0.01
    assert 0 < top["low"] < top["distance"] < top["high"]
    assert 0.01 < np.mean(others["p"] <= 0.05) < 0.1
    assert abs(others["change"].corr(others["occurrences"], "spearman")) < 0.15
    assert table["occurrences"].min() >= 50
    assert table.dropna()["change"].is_monotonic_decreasing
    assert table["q"].dropna().tolist() == pytest.approx(
        false_discovery_control(table["p"].dropna())
    )


def test_uses_and_units_are_counted(ask, speeches):
    uses = speeches["text"].str.count("bank")
    table = ask(unit="line").table
    assert table[["occurrences", "units"]].values.tolist() == [[uses.sum(), sum(uses > 0)]]
    assert ask(unit="speaker").table["units"][0] == speeches["speaker"][uses > 0].nunique()


def test_a_control_takes_away_a_difference_that_it_explains(ask, speeches):
    strays = np.random.default_rng(0).random(len(speeches)) < 0.2
    frame = speeches.assign(region=(speeches["party"] == "R") ^ strays)
    assert ask(frame, by="region").table["p"][0] < 0.001
    assert ask(frame, by="region", control=["party", "year"]).table["p"][0] > 0.05


@pytest.mark.parametrize("start", ["", "RT @user{}: “", "thanks to user{} for this: "])
@pytest.mark.parametrize("unit", [None, "poster"])
def test_copies_of_a_speech_are_no_new_evidence(ask, speeches, start, unit):
    once = speeches[:300].reset_index().eval("odd = index % 2")
    copies = pd.concat([once] * 8, ignore_index=True).rename_axis("poster").reset_index()
    copies["text"] = copies["poster"].map(start.format) + copies["text"]
    row, single = ask(copies, by="odd", unit=unit).table.iloc[0], ask(once, by="odd").table.iloc[0]
    assert row["p"] > 0.05
    assert (row["units"], row["occurrences"]) == (single["units"], 8 * single["occurrences"])


def test_texts_that_both_groups_have_are_given_to_neither_by_their_order(ask, speeches):
    shared = speeches[speeches["party"] == "R"]
    frame = pd.concat([speeches.assign(side=speeches.index // 500), shared.assign(side=1)])
    frame = pd.concat([shared.assign(side=0), frame]).sort_values("side", kind="stable")
    assert ask(frame, by="side").table["p"][0] > 0.05


@pytest.mark.filterwarnings("ignore:.*no result")
@pytest.mark.parametrize("form", ["files", "table"])
def test_the_lines_of_one_document_are_not_independent(ask, by_topic, tmp_path, form):
    for side, rows in by_topic.groupby("side"):
        (tmp_path / str(side)).write_text("\n".join(rows["text"]))
    given = {
        "files": {"corpus": tmp_path, "by": "file"},
        "table": {"corpus": by_topic.drop(columns="document"), "by": "side"},
    }
    table, naive = (ask(**given[form], words=None, unit=unit).table for unit in (None, "line"))
    assert np.mean(table["q"] <= 0.05) <= 0.01
    assert np.mean(naive["q"] <= 0.05) > 0.1


def test_rows_too_short_to_resemble_each_other_are_seen_to_come_from_long_texts():
    """Each of 20 novels has its own 30 names, which make up 4% of its words."""
    rng, novels = np.random.default_rng(0), np.repeat(np.arange(20), 300)
    words = rng.zipf(1.5, (len(novels), 6)).clip(1, 999)
    names = 1000 + 30 * novels[:, None] + rng.integers(30, size=words.shape)
    rows = np.where(rng.random(words.shape) < 0.04, names, words).astype(str)

    def are_alike(rows):
        tokens = tokenize_corpus(rows.tolist(), TextSpec(), 1)
        return neighbours_are_alike(tokens, novels // 10, np.ones(len(rows), bool))

    assert are_alike(rows)
    assert not are_alike(rng.permutation(rows))


def test_a_word_in_one_stretch_of_a_sorted_file_has_a_distance_but_no_test(ask, speeches, tmp_path):
    for party, texts in speeches.groupby("party")["text"]:
        lines = sorted("\n".join(texts).split("\n"), key=lambda line: "bank" in line)
        (tmp_path / party).write_text("\n".join(lines))
    with pytest.warns(cb.CountbridgeWarning, match="too few stretches"):
        row = ask(tmp_path, by="file").table.iloc[0]
    by_line = ask(tmp_path, by="file", unit="line").table.iloc[0]
    assert row[["p", "q", "low", "high", "excess_p"]].isna().all()
    assert row["distance"] == by_line["distance"]
    assert row["change"] > 3
    assert by_line["p"] < 0.001


def test_a_trend_is_measured_over_the_years_in_which_the_word_is_used(ask, speeches):
    years = np.where(speeches["text"].str.contains("bank"), 2000, 1800 + speeches.index % 200)
    frame = speeches.assign(year=years + (speeches["party"] == "R"))
    trend, groups = (ask(frame, by=by).table["distance"][0] for by in ("year", "party"))
    assert trend == pytest.approx(groups, rel=0.05)


def test_where_all_style_drifts_only_a_real_change_stands_out(ask, speeches, world):
    rng, (old, new) = np.random.default_rng(0), np.split(np.array(world.truth.words[:12]), 2)

    def styled(text, party):
        fillers = old if party == "D" else new
        return " ".join(
            f"{word} {rng.choice(fillers)}" if rng.random() < 0.22 else word
            for word in text.split(" ")
        )

    frame = speeches.assign(text=list(map(styled, speeches["text"], speeches["party"])))
    with pytest.warns(cb.CountbridgeWarning, match="no result"):
        table = ask(frame, words=None, min_count=50).table.dropna().set_index("word")
    table = table.drop([*old, *new], errors="ignore")
    assert np.mean(table["q"] <= 0.05) > 0.5
    assert table.index[table["excess_q"] <= 0.05].tolist() == ["bank"]
    assert table["ordinary"]["bank"] == pytest.approx(table["distance"].median(), rel=0.2)


def test_a_words_p_has_no_floor_and_does_not_depend_on_the_other_words(ask, world, by_party):
    with pytest.warns(cb.CountbridgeWarning, match="no result"):
        every = ask(words=None).table.set_index("word")
    some = ask(words=["bank", *world.truth.words[:5]]).table.set_index("word")
    columns = ["p", "excess_p", "ordinary", "low", "change"]
    assert_frame_equal(some[columns], every.loc[some.index, columns], check_exact=True)
    assert by_party.table["p"][0] == every["p"]["bank"] < 1e-7


@pytest.mark.parametrize("written", ["U.S.", "R&D", "9/11", "bank_nn"])
def test_a_word_that_is_asked_for_is_cut_as_the_text_is(ask, speeches, by_party, written):
    table = ask(
        speeches.assign(text=speeches["text"].str.replace("bank", written)), words=[written]
    ).table
    assert table[["word", "occurrences"]].values.tolist() == [
        [written, by_party.table["occurrences"][0]]
    ]


def test_a_star_stands_for_the_variants_that_match(ask, speeches):
    texts = speeches["text"].mask(
        speeches.index % 3 > 0, speeches["text"].str.replace("bank", "banks")
    )
    starred, listed = ask(
        speeches.assign(text=texts), words=["Ban*", "bank|banks"]
    ).table.itertuples()
    assert ask(words=["Bank++", "BANK"]).table["note"].tolist() == ["stands for bank", ""]
    assert (starred.note, starred.distance) == ("stands for banks, bank", listed.distance)


def test_each_group_is_compared_with_the_first(ask, speeches):
    three = speeches["party"].mask(speeches["speaker"] % 4 == 2, "I")
    table = ask(speeches.assign(party=three)).table.set_index("term")
    assert table["p"]["I vs D"] > 0.05 > 0.001 > table["p"]["R vs D"]


def test_a_number_gives_a_trend_on_any_scale_and_as_dates(ask, speeches):
    years = speeches["year"] + 10 * (speeches["party"] == "R")
    trend = ask(speeches.assign(year=years), by="year").table
    assert trend["term"][0] == "year"
    assert trend["p"][0] < 0.001 < ask(by="year").table["p"][0]
    for same in years / -8, years.map("{}-06-30".format), pd.to_datetime(years.astype(str)):
        assert_frame_equal(ask(speeches.assign(year=same), by="year").table, trend, rtol=0.01)


def test_each_groups_neighbours_are_those_of_its_sense(by_party, world, senses):
    lists = by_party.neighbours("bank", top=5).groupby(["group", "kind"])["neighbour"]
    assert len(lists) == 4
    for (group, _), words in lists:
        sense = senses[group == "R"]
        assert set(words) <= {sense, *world.truth.neighbours(sense, top=60)["word"]}


def test_passages_are_quoted_as_written_with_their_lines(ask, speeches, tmp_path):
    written = speeches["text"].str.title().str.replace(" ", ", ").str.replace("\n", ". ")
    speeches.assign(text=written).to_csv(tmp_path / "a.csv", index=False)
    passages = ask(tmp_path / "a.csv").passages("BANK")
    assert passages["group"].tolist() == list("DDDRRR")
    assert passages["line"].is_unique
    for row in passages.itertuples():
        assert "Bank" in row.passage
        assert row.passage in written[row.line - 2]
        assert (row.group, row.file) == (speeches["party"][row.line - 2], "a.csv")


def test_phrases_and_variants_are_words(ask, speeches, by_party):
    respelt = speeches["text"].str.replace("bank", "banc")
    texts = speeches["text"].mask(speeches.index % 3 > 0, respelt)
    pooled = ask(speeches.assign(text=texts), words=["bank|banc"]).table
    split = speeches.assign(text=speeches["text"].str.replace("bank", "ba nk"))
    for table in pooled, ask(split, words=["ba nk"]).table:
        assert table["occurrences"][0] == speeches["text"].str.count("bank").sum()
        assert table["distance"][0] == pytest.approx(by_party.table["distance"][0], rel=0.01)


def test_results_do_not_depend_on_threads_and_survive_pickling(ask, world, by_party):
    words = world.truth.words[:20]
    with pytest.warns(cb.CountbridgeWarning, match="no result"):
        one, two = (ask(words=[*words, "absent"], vectors=None, threads=n).table for n in (1, 2))
    assert_frame_equal(one, two, check_exact=True)
    copy = pickle.loads(pickle.dumps(by_party))
    assert_frame_equal(copy.passages("bank"), by_party.passages("bank"))
