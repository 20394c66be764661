"""What `contrast` detects in a synthetic language in which one word has two senses."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.stats import false_discovery_control

import countbridge as cb
from countbridge._contrast.documents import adjacent_documents_are_similar
from countbridge._contrast.embedding import Concordance
from countbridge._native.lanes import as_tile
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus


@given(
    st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=25), min_size=1, max_size=5),
    st.sampled_from([("a",), ("a", "b")]),
)
def test_window_means_match_naive_count(lines, phrase):
    concordance = Concordance(tokenize_corpus(lines, TextSpec(), 1), "abcd", window=10)
    expected = []
    for line in lines:
        for i in (i for i in range(len(line)) if tuple(line[i : i + len(phrase)]) == phrase):
            expected.append(dict.fromkeys("abcd", 0))
            for side in line[:i][::-1], line[i + len(phrase) :]:
                for distance, word in enumerate(side[:10], 1):
                    expected[-1][word] += ((word,) != phrase) / distance
    occurrences, tile = concordance.find([phrase]), as_tile(np.eye(3))
    means, weights = concordance.window_means(
        occurrences, tile, np.arange(len(occurrences)), len(occurrences), False
    )
    sums = means[:, :3] * weights[:, None]
    assert sums == pytest.approx(pd.DataFrame(expected, columns=list("abc")).to_numpy(float), 1e-5)


@pytest.mark.parametrize("source", ["vectors", "corpus", "map"])
def test_word_with_two_senses_ranks_first(run_contrast, world, source):
    vectors = {"vectors": world.truth, "corpus": None}.get(source)
    if source == "map":
        vectors = cb.fit(world.lines, world.known)
    with pytest.warns(cb.CountbridgeWarning, match="2 of .* rows could not be tested"):
        table = run_contrast(words=None, vectors=vectors, min_count=50).table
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


def test_occurrences_and_units_are_counted(run_contrast, speeches):
    counts = speeches["text"].str.count("bank")
    table = run_contrast(unit="line").table
    assert table[["occurrences", "units"]].values.tolist() == [[counts.sum(), sum(counts > 0)]]
    assert (
        run_contrast(unit="speaker").table["units"][0] == speeches["speaker"][counts > 0].nunique()
    )


def test_control_removes_confounded_difference(run_contrast, speeches):
    is_flipped = np.random.default_rng(0).random(len(speeches)) < 0.2
    frame = speeches.assign(region=(speeches["party"] == "R") ^ is_flipped)
    assert run_contrast(frame, by="region").table["p"][0] < 0.001
    assert run_contrast(frame, by="region", control=["party", "year"]).table["p"][0] > 0.05


@pytest.mark.parametrize("start", ["", "RT @user{}: “", "thanks to user{} for this: "])
@pytest.mark.parametrize("unit", [None, "poster"])
def test_duplicate_documents_add_no_evidence(run_contrast, speeches, start, unit):
    originals = speeches[:300].reset_index().eval("odd = index % 2")
    duplicates = pd.concat([originals] * 8, ignore_index=True).rename_axis("poster").reset_index()
    duplicates["text"] = duplicates["poster"].map(start.format) + duplicates["text"]
    row, single = (
        run_contrast(duplicates, by="odd", unit=unit).table.iloc[0],
        run_contrast(originals, by="odd").table.iloc[0],
    )
    assert row["p"] > 0.05
    assert (row["units"], row["occurrences"]) == (single["units"], 8 * single["occurrences"])


def test_shared_texts_are_not_assigned_by_order(run_contrast, speeches):
    shared = speeches[speeches["party"] == "R"]
    frame = pd.concat([speeches.assign(side=speeches.index // 500), shared.assign(side=1)])
    frame = pd.concat([shared.assign(side=0), frame]).sort_values("side", kind="stable")
    assert run_contrast(frame, by="side").table["p"][0] > 0.05


@pytest.mark.filterwarnings("ignore:.*could not be tested")
@pytest.mark.parametrize("form", ["files", "table"])
def test_blocks_prevent_false_positives_from_correlated_lines(
    run_contrast, topic_lines, tmp_path, form
):
    for side, rows in topic_lines.groupby("side"):
        (tmp_path / str(side)).write_text("\n".join(rows["text"]))
    options = {
        "files": {"corpus": tmp_path, "by": "file"},
        "table": {"corpus": topic_lines.drop(columns="document"), "by": "side"},
    }
    table, naive = (
        run_contrast(**options[form], words=None, unit=unit).table for unit in (None, "line")
    )
    assert np.mean(table["q"] <= 0.05) <= 0.01
    assert np.mean(naive["q"] <= 0.05) > 0.1


def test_split_texts_are_detected_in_short_rows():
    """Each of 20 novels has its own 30 names, which make up 4% of its words."""
    rng, novels = np.random.default_rng(0), np.repeat(np.arange(20), 300)
    words = rng.zipf(1.5, (len(novels), 6)).clip(1, 999)
    names = 1000 + 30 * novels[:, None] + rng.integers(30, size=words.shape)
    rows = np.where(rng.random(words.shape) < 0.04, names, words).astype(str)

    def is_detected(rows):
        tokens = tokenize_corpus(rows.tolist(), TextSpec(), 1)
        return adjacent_documents_are_similar(tokens, novels // 10, np.ones(len(rows), bool))

    assert is_detected(rows)
    assert not is_detected(rng.permutation(rows))


def test_word_in_one_block_has_distance_but_no_test(run_contrast, speeches, tmp_path):
    for party, texts in speeches.groupby("party")["text"]:
        lines = sorted("\n".join(texts).split("\n"), key=lambda line: "bank" in line)
        (tmp_path / party).write_text("\n".join(lines))
    with pytest.warns(cb.CountbridgeWarning, match="too few blocks"):
        row = run_contrast(tmp_path, by="file").table.iloc[0]
    by_line = run_contrast(tmp_path, by="file", unit="line").table.iloc[0]
    assert row[["p", "q", "low", "high", "excess_p"]].isna().all()
    assert row["distance"] == by_line["distance"]
    assert row["change"] > 3
    assert by_line["p"] < 0.001


def test_trend_is_scaled_to_years_with_occurrences(run_contrast, speeches):
    years = np.where(speeches["text"].str.contains("bank"), 2000, 1800 + speeches.index % 200)
    frame = speeches.assign(year=years + (speeches["party"] == "R"))
    trend, groups = (run_contrast(frame, by=by).table["distance"][0] for by in ("year", "party"))
    assert trend == pytest.approx(groups, rel=0.05)


def test_only_real_change_exceeds_baseline_under_style_drift(run_contrast, speeches, world):
    rng, (old, new) = np.random.default_rng(0), np.split(np.array(world.truth.words[:12]), 2)

    def add_fillers(text, party):
        fillers = old if party == "D" else new
        return " ".join(
            f"{word} {rng.choice(fillers)}" if rng.random() < 0.22 else word
            for word in text.split(" ")
        )

    frame = speeches.assign(text=list(map(add_fillers, speeches["text"], speeches["party"])))
    with pytest.warns(cb.CountbridgeWarning, match="could not be tested"):
        table = run_contrast(frame, words=None, min_count=50).table.dropna().set_index("word")
    table = table.drop([*old, *new], errors="ignore")
    assert np.mean(table["q"] <= 0.05) > 0.5
    assert table.index[table["excess_q"] <= 0.05].tolist() == ["bank"]
    assert table["ordinary"]["bank"] == pytest.approx(table["distance"].median(), rel=0.2)


def test_p_value_has_no_floor_and_ignores_other_words(run_contrast, world, party_contrast):
    with pytest.warns(cb.CountbridgeWarning, match="could not be tested"):
        all_words = run_contrast(words=None).table.set_index("word")
    subset = run_contrast(words=["bank", *world.truth.words[:5]]).table.set_index("word")
    columns = ["p", "excess_p", "ordinary", "low", "change"]
    assert_frame_equal(subset[columns], all_words.loc[subset.index, columns], check_exact=True)
    assert party_contrast.table["p"][0] == all_words["p"]["bank"] < 1e-7


@pytest.mark.parametrize("written", ["U.S.", "R&D", "9/11", "bank_nn"])
def test_query_word_is_tokenised_like_the_text(run_contrast, speeches, party_contrast, written):
    table = run_contrast(
        speeches.assign(text=speeches["text"].str.replace("bank", written)), words=[written]
    ).table
    assert table[["word", "occurrences"]].values.tolist() == [
        [written, party_contrast.table["occurrences"][0]]
    ]


def test_wildcard_expands_to_matching_variants(run_contrast, speeches):
    texts = speeches["text"].mask(
        speeches.index % 3 > 0, speeches["text"].str.replace("bank", "banks")
    )
    wildcard, explicit = run_contrast(
        speeches.assign(text=texts), words=["Ban*", "bank|banks"]
    ).table.itertuples()
    assert run_contrast(words=["Bank++", "BANK"]).table["note"].tolist() == ["matches bank", ""]
    assert (wildcard.note, wildcard.distance) == ("matches banks, bank", explicit.distance)


def test_groups_are_compared_with_the_first(run_contrast, speeches):
    three = speeches["party"].mask(speeches["speaker"] % 4 == 2, "I")
    table = run_contrast(speeches.assign(party=three)).table.set_index("term")
    assert table["p"]["I vs D"] > 0.05 > 0.001 > table["p"]["R vs D"]


def test_trend_is_invariant_to_scale_and_date_format(run_contrast, speeches):
    years = speeches["year"] + 10 * (speeches["party"] == "R")
    trend = run_contrast(speeches.assign(year=years), by="year").table
    assert trend["term"][0] == "year"
    assert trend["p"][0] < 0.001 < run_contrast(by="year").table["p"][0]
    for equivalent in years / -8, years.map("{}-06-30".format), pd.to_datetime(years.astype(str)):
        assert_frame_equal(
            run_contrast(speeches.assign(year=equivalent), by="year").table, trend, rtol=0.01
        )


def test_neighbours_reflect_each_groups_sense(party_contrast, world, senses):
    lists = party_contrast.neighbours("bank", top=5).groupby(["group", "kind"])["neighbour"]
    assert len(lists) == 4
    for (group, _), words in lists:
        sense = senses[group == "R"]
        assert set(words) <= {sense, *world.truth.neighbours(sense, top=60)["word"]}


def test_passages_quote_original_text_with_line_numbers(run_contrast, speeches, tmp_path):
    written = speeches["text"].str.title().str.replace(" ", ", ").str.replace("\n", ". ")
    speeches.assign(text=written).to_csv(tmp_path / "a.csv", index=False)
    passages = run_contrast(tmp_path / "a.csv").passages("BANK")
    assert passages["group"].tolist() == list("DDDRRR")
    assert passages["line"].is_unique
    for row in passages.itertuples():
        assert "Bank" in row.passage
        assert row.passage in written[row.line - 2]
        assert (row.group, row.file) == (speeches["party"][row.line - 2], "a.csv")


def test_phrases_and_variants_are_tested_like_words(run_contrast, speeches, party_contrast):
    variant_texts = speeches["text"].str.replace("bank", "banc")
    texts = speeches["text"].mask(speeches.index % 3 > 0, variant_texts)
    pooled = run_contrast(speeches.assign(text=texts), words=["bank|banc"]).table
    split = speeches.assign(text=speeches["text"].str.replace("bank", "ba nk"))
    for table in pooled, run_contrast(split, words=["ba nk"]).table:
        assert table["occurrences"][0] == speeches["text"].str.count("bank").sum()
        assert table["distance"][0] == pytest.approx(party_contrast.table["distance"][0], rel=0.01)


def test_results_do_not_depend_on_threads(run_contrast, world):
    words = world.truth.words[:20]
    with pytest.warns(cb.CountbridgeWarning, match="could not be tested"):
        one, two = (
            run_contrast(words=[*words, "absent"], vectors=None, threads=n).table for n in (1, 2)
        )
    assert_frame_equal(one, two, check_exact=True)


def test_result_survives_pickling(party_contrast):
    copy = pickle.loads(pickle.dumps(party_contrast))
    assert_frame_equal(copy.passages("bank"), party_contrast.passages("bank"))
