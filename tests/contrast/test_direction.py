"""Similarities, semantic axes and exported vectors, against direct computation and t-tests."""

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
from countbridge._contrast.export import format_vectors_tsv


@pytest.fixture
def synthetic_table(party_contrast, monkeypatch):
    """Return a function that tabulates synthetic documents with one occurrence each."""
    monkeypatch.setattr("countbridge._contrast.direction.select_baseline_words", lambda _: [])

    def table(tabulate, vectors, groups, direction, units=None, controls=None):
        corpus, count = party_contrast._embedded, len(groups)
        design = replace(
            corpus.design,
            groups=np.asarray(groups, np.intp),
            strata=np.zeros(count, np.intp),
            unit_ids=np.arange(count) if units is None else units,
            controls=np.column_stack([np.ones(count), *([] if controls is None else [controls])]),
        )
        sample = DocumentMeans(None, None, np.arange(count), np.ones(count), np.float32(vectors))
        return tabulate(replace(corpus, design=design), "w", sample, [Direction("c", direction)])

    return table


def test_axis_matches_welch_test_and_t_interval(synthetic_table):
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], [40, 6])
    vectors = rng.normal(0, 0.1, (46, 5)) + 0.1 * groups[:, None]
    table, (large, small) = (
        synthetic_table(axis_table, vectors, groups, np.eye(5)[0]),
        np.split(vectors[:, 0], [40]),
    )
    assert table["score"].tolist() == pytest.approx([large.mean(), small.mean()], abs=1e-6)
    interval = stats.ttest_1samp(small, 0).confidence_interval()
    assert table.loc[1, ["low", "high"]].tolist() == pytest.approx(interval, abs=1e-6)
    # The Bell-McCaffrey degrees of freedom equal Welch's under equal variances.
    t = stats.ttest_ind(small, large, equal_var=False).statistic
    degrees = (1 / 40 + 1 / 6) ** 2 / (1 / 40**2 / 39 + 1 / 6**2 / 5)
    assert table["p"][1] == pytest.approx(2 * stats.t.sf(abs(t), degrees), rel=1e-4)
    assert (table["difference"][0], np.isnan(table["p"][0])) == (0, True)


def test_units_in_both_groups_give_paired_t_test(synthetic_table):
    rng, groups, units = np.random.default_rng(0), np.repeat([0, 1], 12), np.tile(np.arange(12), 2)
    vectors = (
        rng.normal(0, 0.02, (24, 3)) + rng.normal(0, 0.2, (12, 3))[units] + 0.02 * groups[:, None]
    )
    table = synthetic_table(axis_table, vectors, groups, np.eye(3)[0], units)
    assert table["p"][1] == pytest.approx(
        stats.ttest_rel(*np.split(vectors[:, 0], 2)).pvalue, rel=1e-3
    )


def test_control_adjustment_matches_least_squares(synthetic_table):
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], 50)
    age = rng.normal(size=100) + 2 * groups
    vectors = rng.normal(0, 0.05, (100, 3)) + 0.1 * age[:, None]
    assert synthetic_table(axis_table, vectors, groups, np.eye(3)[0])["p"][1] < 1e-6
    table = synthetic_table(axis_table, vectors, groups, np.eye(3)[0], controls=age)
    predictors = np.column_stack([np.ones(100), groups, age - age.mean()])
    intercept, slope, _ = np.linalg.lstsq(predictors, vectors[:, 0])[0]
    assert table["score"].tolist() == pytest.approx([intercept, intercept + slope], abs=1e-6)
    assert table["p"][1] > 0.05


def test_small_group_cosine_is_unbiased_and_covered(synthetic_table):
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], [200, 15])
    mean, concept = 0.3 * np.eye(50)[0], 0.6 * np.eye(50)[0] + 0.8 * np.eye(50)[1]
    samples = [mean + rng.normal(0, 0.13, (215, 50)) for _ in range(200)]
    rows = pd.DataFrame(
        synthetic_table(similarity_table, sample, groups, concept).iloc[1] for sample in samples
    )
    small = np.array([sample[200:].mean(axis=0) for sample in samples])
    assert np.mean(small @ concept / np.linalg.norm(small, axis=1)) < 0.5
    assert rows["cosine"].mean() == pytest.approx(0.6, abs=0.025)
    assert ((rows["low"] < 0.6) & (rows["high"] > 0.6)).mean() >= 0.92
    assert (rows["high"] - rows["low"]).median() < 1.4 * 2 * 1.96 * rows["cosine"].std()
    assert (rows["p"] < 0.05).mean() < 0.08


def test_each_party_is_more_similar_to_its_sense(run_contrast, world, senses):
    """Both sense words have vectors, although each party replaces one of them with `bank`."""
    result = run_contrast(unit="speaker")
    similarities = result.similarity("bank", senses).query("group == 'R'")
    assert np.sign(similarities["difference"]).tolist() == [-1, 1]
    assert similarities["p"].max() < 1e-6
    [_, row] = result.axis("bank", senses[1], senses[0]).to_dict("records")
    assert 0 < row["difference_low"] < row["difference"] < row["difference_high"]
    flipped = result.axis("bank", senses[0], senses[1])
    assert flipped["score"][1] == pytest.approx(-row["score"])


def test_exported_vectors_reproduce_axis_scores(frequent_words, run_contrast, speeches):
    result = run_contrast(unit="speaker")
    occurrences, units, groups = (
        result.vectors("bank", level) for level in ("use", "unit", "group")
    )
    assert len(occurrences) == result.table["occurrences"].item() == groups.table["uses"].sum()
    rows = speeches.iloc[occurrences.table["line"] - 1]
    assert occurrences.table["speaker"].tolist() == rows["speaker"].astype(str).tolist()
    assert (
        occurrences.table["party"].tolist()
        == occurrences.table["group"].tolist()
        == rows["party"].tolist()
    )
    by_speaker = (
        occurrences.to_frame().groupby("speaker").mean(numeric_only=True).filter(regex=r"^d\d")
    )
    assert np.allclose(by_speaker.loc[units.words], units.vectors, atol=1e-6)
    weights = (
        units.table["uses"] / (1 + 0.2 * (units.table["uses"] - 1)) * (units.table["party"] == "R")
    )
    assert np.allclose(np.average(units.vectors, 0, weights), groups["R"], atol=1e-6)
    axis = result.space[frequent_words[1]] - result.space[frequent_words[2]]
    expected = groups.vectors @ axis / np.linalg.norm(axis)
    assert result.axis("bank", frequent_words[1], frequent_words[2])[
        "score"
    ].tolist() == pytest.approx(expected, abs=1e-6)
    assert groups.to_gensim().index_to_key == ["D", "R"]


def test_unit_gets_one_vector_per_period(run_contrast):
    table = run_contrast(by="year", unit="speaker", periods=2).vectors("bank", "unit").table
    assert table["key"].is_unique
    assert table["speaker"].value_counts().max() == 2
    assert table["year"].isna().any()


def test_concepts_need_a_vector_but_no_occurrences(
    frequent_words, run_contrast, world, party_contrast
):
    with pytest.warns(cb.CountbridgeWarning, match="no vector for 'nope'"):
        table = party_contrast.similarity(
            "bank", ["nope", frequent_words[1].upper(), "|".join(frequent_words[1:3])]
        )
    assert table["cosine"].isna().tolist() == [True] * 2 + [False] * 4
    assert table["note"][0] == "nope has no vector"
    counts = party_contrast._embedded.counts
    assert table["concept_occurrences"][::2].tolist() == [
        0,
        counts[frequent_words[1]],
        counts[frequent_words[1]] + counts[frequent_words[2]],
    ]
    with pytest.warns(cb.CountbridgeWarning, match="omits some words.*'nope'"):
        partial = party_contrast.axis("bank", [frequent_words[1], "nope"], frequent_words[2])
    assert partial["score"].equals(
        party_contrast.axis("bank", frequent_words[1], frequent_words[2])["score"]
    )
    extended = cb.Space(
        [*world.truth.words, "unsaid"], [*world.truth.vectors, world.truth[frequent_words[1]]]
    )
    cosines = run_contrast(vectors=extended).similarity("bank", ["unsaid", frequent_words[1]])[
        "cosine"
    ]
    assert cosines[:2].tolist() == pytest.approx(cosines[2:].tolist())


@pytest.mark.filterwarnings("ignore::countbridge.CountbridgeWarning")
def test_group_with_too_few_units_keeps_its_row(frequent_words, run_contrast, speeches):
    frame = speeches.assign(party=speeches["party"].mask(speeches["speaker"] < 2, "Green"))
    table = (
        run_contrast(frame, unit="speaker")
        .axis("bank", frequent_words[1], frequent_words[2])
        .set_index("group")
    )
    assert table["score"].isna().to_dict() == {"D": False, "Green": True, "R": False}
    assert table["note"]["Green"] == "too few units: 2 (minimum 3)"
    pairs = run_contrast(frame, unit="speaker", words=["bank"], all_pairs=True).table
    assert pairs["distance"].notna().tolist() == [False, True, False]


def test_axis_accepts_string_or_pair(run_contrast, frequent_words):
    a, b, c = frequent_words[:3]
    for axis in f"{a},{b}:{c}", ([a, b], c), [f" {a}, {b} :{c}"], [((a, b), [c])]:
        assert [parsed.name for parsed in run_contrast(axis=axis)._requested.axes] == [
            f"{a},{b}:{c}"
        ]


@pytest.fixture(scope="module")
def style_shift_contrast(run_contrast, speeches, frequent_words, world):
    """Return a contrast in which party R adds a filler after a fifth of its words.

    That shifts every word towards the filler.
    """
    rng = np.random.default_rng(0)

    def add_filler(text, party):
        words = text.split(" ")
        return " ".join(
            f"{w} {frequent_words[0]}" if party == "R" and rng.random() < 0.2 else w for w in words
        )

    return run_contrast(
        speeches.assign(text=list(map(add_filler, speeches["text"], speeches["party"])))
    )


def test_shift_shared_by_all_words_stays_within_baseline(
    style_shift_contrast, frequent_words, senses
):
    words = [word for word in frequent_words[1:] if word not in senses]
    rows = pd.DataFrame(
        style_shift_contrast.axis(word, frequent_words[0], frequent_words[1:9]).iloc[1]
        for word in words
    )
    assert np.mean(rows["p"] < 0.05) > 0.5
    assert stats.false_discovery_control(rows["excess_p"]).min() > 0.05
    assert rows["ordinary"].nunique() == 1
    assert rows["ordinary"].iloc[0] == pytest.approx(rows["difference"].median(), rel=0.3)
    similarities = pd.DataFrame(
        style_shift_contrast.similarity(word, frequent_words[0]).iloc[1] for word in words
    )
    assert stats.false_discovery_control(similarities["excess_p"].dropna()).min() > 0.05


def test_real_shift_exceeds_baseline(style_shift_contrast, senses):
    rows = pd.concat(
        [
            style_shift_contrast.axis("bank", *senses),
            style_shift_contrast.similarity("bank", senses),
        ]
    )
    assert rows.query("group == 'R'")["excess_q"].lt(0.01).tolist() == [True] * 3


def test_findings_and_figures_use_baseline_test(run_contrast, frequent_words, senses, tmp_path):
    options = {"words": ["bank", frequent_words[0]], "axis": (senses[0], senses[1])}
    [axes] = run_contrast(**options).plot("axes").axes
    assert (
        sum(
            len(collection.get_offsets())
            for collection in axes.collections
            if collection.get_zorder() == 3
        )
        == 1
    )
    panels = run_contrast(by="year", **options).plot("axes").axes
    assert panels[0].get_ylim() == panels[1].get_ylim()
    assert all(any(collection.get_alpha() for collection in panel.collections) for panel in panels)
    findings = run_contrast(**options)._save_folder(tmp_path, "group")
    assert findings[0].startswith("“bank” lies further")
    assert "Of 2 differences in semantic axis score, 1 exceeds the baseline" in findings[0]


@pytest.mark.filterwarnings("ignore::countbridge.CountbridgeWarning")
def test_axis_name_omits_words_without_vectors(run_contrast, frequent_words, tmp_path):
    a, b = frequent_words[1:3]
    run_contrast(axis=f"{a},harmonyy:{b}|warr", near=[a, "nope"]).save(tmp_path)
    assert set(pd.read_table(tmp_path / "axes.tsv")["axis"]) == {f"{a}:{b}"}
    for name in "report.html", "settings.json":
        assert not re.search("harmonyy|warr", (tmp_path / name).read_text())


def test_exported_covariates_keep_values_and_avoid_name_clashes(run_contrast, speeches, tmp_path):
    frame = speeches.assign(
        time=1_700_010_000 + 3600 * (speeches.index % 52), group=speeches.index % 2 * 0.125
    )
    result = run_contrast(frame, control=["time", "group"])
    result.save(tmp_path, export="use")
    for table in pd.read_table(tmp_path / "vectors.tsv"), result.vectors("bank", "use").table:
        rows = frame.iloc[table["line"] - 1]
        assert table["time"].tolist() == rows["time"].tolist()
        assert table["group"].tolist() == rows["party"].tolist()
        assert table["group_"].astype(float).tolist() == rows["group"].tolist()


def test_vector_export_streams_word_by_word(run_contrast, tmp_path):
    result = run_contrast(words=None, min_count=100)
    tracemalloc.start()
    size = sum(map(len, format_vectors_tsv(result._embedded, result.table["word"], "use")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size
