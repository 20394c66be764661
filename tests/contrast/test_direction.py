"""Nearness, axes and exported vectors, against sums by hand and textbook tests."""

import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import countbridge as cb
from countbridge._contrast.concepts import Direction
from countbridge._contrast.corpus import DocumentMeans
from countbridge._contrast.direction import axis_table, similarity_table
from countbridge._contrast.export import vectors_text


@pytest.fixture
def on_vectors(by_party, monkeypatch):
    """A table for made-up documents, each of one use."""
    monkeypatch.setattr("countbridge._contrast.direction.ordinary_words", lambda _: [])

    def table(make, vectors, groups, direction, units=None, controls=None):
        corpus, count = by_party._embedded, len(groups)
        design = replace(
            corpus.design,
            groups=np.asarray(groups, np.intp),
            strata=np.zeros(count, np.intp),
            units=np.arange(count) if units is None else units,
            controls=np.column_stack([np.ones(count), *([] if controls is None else [controls])]),
        )
        sample = DocumentMeans(None, None, np.arange(count), np.ones(count), np.float32(vectors))
        return make(replace(corpus, design=design), "w", sample, [Direction("c", direction)])

    return table


def test_an_axis_is_welchs_test_and_students_interval(on_vectors):
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], [40, 6])
    vectors = rng.normal(0, 0.1, (46, 5)) + 0.1 * groups[:, None]
    table, (large, small) = (
        on_vectors(axis_table, vectors, groups, np.eye(5)[0]),
        np.split(vectors[:, 0], [40]),
    )
    assert table["score"].tolist() == pytest.approx([large.mean(), small.mean()], abs=1e-6)
    ends = stats.ttest_1samp(small, 0).confidence_interval()
    assert table.loc[1, ["low", "high"]].tolist() == pytest.approx(ends, abs=1e-6)
    # Bell and McCaffrey's degrees of freedom are Welch's for equal variances.
    t = stats.ttest_ind(small, large, equal_var=False).statistic
    degrees = (1 / 40 + 1 / 6) ** 2 / (1 / 40**2 / 39 + 1 / 6**2 / 5)
    assert table["p"][1] == pytest.approx(2 * stats.t.sf(abs(t), degrees), rel=1e-4)
    assert (table["difference"][0], np.isnan(table["p"][0])) == (0, True)


def test_units_in_both_groups_give_the_paired_test(on_vectors):
    rng, groups, units = np.random.default_rng(0), np.repeat([0, 1], 12), np.tile(np.arange(12), 2)
    vectors = (
        rng.normal(0, 0.02, (24, 3)) + rng.normal(0, 0.2, (12, 3))[units] + 0.02 * groups[:, None]
    )
    table = on_vectors(axis_table, vectors, groups, np.eye(3)[0], units)
    assert table["p"][1] == pytest.approx(
        stats.ttest_rel(*np.split(vectors[:, 0], 2)).pvalue, rel=1e-3
    )


def test_a_control_is_held_at_its_mean_as_in_least_squares(on_vectors):
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], 50)
    age = rng.normal(size=100) + 2 * groups
    vectors = rng.normal(0, 0.05, (100, 3)) + 0.1 * age[:, None]
    assert on_vectors(axis_table, vectors, groups, np.eye(3)[0])["p"][1] < 1e-6
    table = on_vectors(axis_table, vectors, groups, np.eye(3)[0], controls=age)
    predictors = np.column_stack([np.ones(100), groups, age - age.mean()])
    intercept, slope, _ = np.linalg.lstsq(predictors, vectors[:, 0])[0]
    assert table["score"].tolist() == pytest.approx([intercept, intercept + slope], abs=1e-6)
    assert table["p"][1] > 0.05


def test_a_small_groups_cosine_is_not_lower_and_its_interval_holds(on_vectors):
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], [200, 15])
    mean, concept = 0.3 * np.eye(50)[0], 0.6 * np.eye(50)[0] + 0.8 * np.eye(50)[1]
    samples = [mean + rng.normal(0, 0.13, (215, 50)) for _ in range(200)]
    rows = pd.DataFrame(
        on_vectors(similarity_table, each, groups, concept).iloc[1] for each in samples
    )
    small = np.array([each[200:].mean(axis=0) for each in samples])
    assert np.mean(small @ concept / np.linalg.norm(small, axis=1)) < 0.5
    assert rows["cosine"].mean() == pytest.approx(0.6, abs=0.025)
    assert ((rows["low"] < 0.6) & (rows["high"] > 0.6)).mean() >= 0.92
    assert (rows["high"] - rows["low"]).median() < 1.4 * 2 * 1.96 * rows["cosine"].std()
    assert (rows["p"] < 0.05).mean() < 0.08


def test_each_party_is_nearer_to_its_own_sense(ask, world, senses):
    """The senses have vectors, though one party's text has `bank` in each one's place."""
    result = ask(unit="speaker")
    near = result.similarity("bank", senses).query("group == 'R'")
    assert np.sign(near["difference"]).tolist() == [-1, 1]
    assert near["p"].max() < 1e-6
    [_, row] = result.axis("bank", senses[1], senses[0]).to_dict("records")
    assert 0 < row["difference_low"] < row["difference"] < row["difference_high"]
    flipped = result.axis("bank", senses[0], senses[1])
    assert flipped["score"][1] == pytest.approx(-row["score"])


def test_exported_vectors_give_the_scores_by_hand(common, ask, speeches):
    result = ask(unit="speaker")
    uses, units, groups = (result.vectors("bank", level) for level in ("use", "unit", "group"))
    assert len(uses) == result.table["occurrences"].item() == groups.table["uses"].sum()
    rows = speeches.iloc[uses.table["line"] - 1]
    assert uses.table["speaker"].tolist() == rows["speaker"].astype(str).tolist()
    assert uses.table["party"].tolist() == uses.table["group"].tolist() == rows["party"].tolist()
    by_speaker = uses.to_frame().groupby("speaker").mean(numeric_only=True).filter(regex=r"^d\d")
    assert np.allclose(by_speaker.loc[units.words], units.vectors, atol=1e-6)
    weights = (
        units.table["uses"] / (1 + 0.2 * (units.table["uses"] - 1)) * (units.table["party"] == "R")
    )
    assert np.allclose(np.average(units.vectors, 0, weights), groups["R"], atol=1e-6)
    axis = result.space[common[1]] - result.space[common[2]]
    by_hand = groups.vectors @ axis / np.linalg.norm(axis)
    assert result.axis("bank", common[1], common[2])["score"].tolist() == pytest.approx(
        by_hand, abs=1e-6
    )
    assert groups.to_gensim().index_to_key == ["D", "R"]


def test_a_unit_in_several_periods_has_a_vector_for_each(ask):
    table = ask(by="year", unit="speaker", periods=2).vectors("bank", "unit").table
    assert table["key"].is_unique
    assert table["speaker"].value_counts().max() == 2
    assert table["year"].isna().any()


def test_what_has_no_vector_is_named_and_one_outside_the_corpus_serves(
    common, ask, world, by_party
):
    with pytest.warns(cb.CountbridgeWarning, match="none for 'nope'"):
        table = by_party.similarity("bank", ["nope", common[1].upper(), "|".join(common[1:3])])
    assert table["cosine"].isna().tolist() == [True] * 2 + [False] * 4
    assert table["note"][0] == "nope has no vector"
    counts = by_party._embedded.counts
    assert table["concept_occurrences"][::2].tolist() == [
        0,
        counts[common[1]],
        counts[common[1]] + counts[common[2]],
    ]
    with pytest.warns(cb.CountbridgeWarning, match="goes on without some words.*'nope'"):
        partial = by_party.axis("bank", [common[1], "nope"], common[2])
    assert partial["score"].equals(by_party.axis("bank", common[1], common[2])["score"])
    wider = cb.Space([*world.truth.words, "unsaid"], [*world.truth.vectors, world.truth[common[1]]])
    twins = ask(vectors=wider).similarity("bank", ["unsaid", common[1]])["cosine"]
    assert twins[:2].tolist() == pytest.approx(twins[2:].tolist())


@pytest.mark.filterwarnings("ignore::countbridge.CountbridgeWarning")
def test_a_group_with_too_few_units_keeps_its_row(common, ask, speeches):
    frame = speeches.assign(party=speeches["party"].mask(speeches["speaker"] < 2, "Green"))
    table = ask(frame, unit="speaker").axis("bank", common[1], common[2]).set_index("group")
    assert table["score"].isna().to_dict() == {"D": False, "Green": True, "R": False}
    assert table["note"]["Green"] == "too few units: 2, of 3 needed"
    lost = ask(frame, unit="speaker", words=["bank"], all_pairs=True).table
    assert lost["distance"].notna().tolist() == [False, True, False]


def test_an_axis_is_a_text_or_a_pair(ask, common):
    a, b, c = common[:3]
    for axis in f"{a},{b}:{c}", ([a, b], c), [f" {a}, {b} :{c}"], [((a, b), [c])]:
        assert [each.name for each in ask(axis=axis)._asked.axes] == [f"{a},{b}:{c}"]


@pytest.fixture(scope="module")
def drifting(ask, speeches, common, world):
    """Party R puts one filler after a fifth of its words, which moves all of them towards it."""
    rng = np.random.default_rng(0)

    def styled(text, party):
        words = text.split(" ")
        return " ".join(
            f"{w} {common[0]}" if party == "R" and rng.random() < 0.2 else w for w in words
        )

    return ask(speeches.assign(text=list(map(styled, speeches["text"], speeches["party"]))))


def test_a_shift_that_all_words_share_does_not_stand_out(drifting, common, senses):
    words = [word for word in common[1:] if word not in senses]
    rows = pd.DataFrame(drifting.axis(word, common[0], common[1:9]).iloc[1] for word in words)
    assert np.mean(rows["p"] < 0.05) > 0.5
    assert stats.false_discovery_control(rows["excess_p"]).min() > 0.05
    assert rows["ordinary"].nunique() == 1
    assert rows["ordinary"].iloc[0] == pytest.approx(rows["difference"].median(), rel=0.3)
    near = pd.DataFrame(drifting.similarity(word, common[0]).iloc[1] for word in words)
    assert stats.false_discovery_control(near["excess_p"].dropna()).min() > 0.05


def test_a_real_shift_stands_out_from_style(drifting, senses):
    rows = pd.concat([drifting.axis("bank", *senses), drifting.similarity("bank", senses)])
    assert rows.query("group == 'R'")["excess_q"].lt(0.01).tolist() == [True] * 3


def test_findings_and_figures_go_by_the_test_against_ordinary_words(ask, common, senses, tmp_path):
    options = {"words": ["bank", common[0]], "axis": (senses[0], senses[1])}
    [axes] = ask(**options).plot("axes").axes
    assert sum(len(each.get_offsets()) for each in axes.collections if each.get_zorder() == 3) == 1
    panels = ask(by="year", **options).plot("axes").axes
    assert panels[0].get_ylim() == panels[1].get_ylim()
    assert all(any(each.get_alpha() for each in panel.collections) for panel in panels)
    findings = ask(**options)._saved(tmp_path, "group")
    assert findings[0].startswith("“bank” lies further")
    assert "Of 2 differences in place on an axis, 1 stands out" in findings[0]


@pytest.mark.filterwarnings("ignore::countbridge.CountbridgeWarning")
def test_an_axis_is_named_by_the_words_that_were_used(ask, common, tmp_path):
    a, b = common[1:3]
    ask(axis=f"{a},harmonyy:{b}|warr", near=[a, "nope"]).save(tmp_path)
    assert set(pd.read_table(tmp_path / "axes.tsv")["axis"]) == {f"{a}:{b}"}
    for name in "report.html", "settings.json":
        assert not re.search("harmonyy|warr", (tmp_path / name).read_text())


def test_exported_covariates_are_as_given_and_overwrite_nothing(ask, speeches, tmp_path):
    frame = speeches.assign(
        time=1_700_010_000 + 3600 * (speeches.index % 52), group=speeches.index % 2 * 0.125
    )
    result = ask(frame, control=["time", "group"])
    result.save(tmp_path, export="use")
    for table in pd.read_table(tmp_path / "vectors.tsv"), result.vectors("bank", "use").table:
        rows = frame.iloc[table["line"] - 1]
        assert table["time"].tolist() == rows["time"].tolist()
        assert table["group"].tolist() == rows["party"].tolist()
        assert table["group_"].astype(float).tolist() == rows["group"].tolist()


def test_vectors_are_exported_word_by_word(ask, tmp_path):
    result = ask(words=None, min_count=100)
    tracemalloc.start()
    size = sum(map(len, vectors_text(result._embedded, result.table["word"], "use")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size
