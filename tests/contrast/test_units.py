"""Inference of the unit from other columns, and exclusion of duplicate documents."""

import numpy as np
import pandas as pd
import pytest
from pages import Page
from pandas.testing import assert_frame_equal

import countbridge as cb
from countbridge._io.tsv import read_table

pytestmark = pytest.mark.filterwarnings("ignore:.*could not be tested")


def test_inferred_unit_prevents_false_positives(run_contrast, topic_lines):
    frame = topic_lines.sample(frac=1, random_state=0).rename(columns={"document": "speaker"})
    inferred, naive = (
        run_contrast(frame, by="side", words=None, unit=unit) for unit in (None, "line")
    )
    assert np.mean(inferred.table["q"] <= 0.05) <= 0.01 < 0.1 < np.mean(naive.table["q"] <= 0.05)
    assert_frame_equal(
        inferred.table, run_contrast(frame, by="side", words=None, unit="speaker").table
    )


def test_summary_and_report_name_inferred_unit(run_contrast, party_contrast, tmp_path):
    party_contrast.save(tmp_path)
    for text in party_contrast._repr_html_(), Page((tmp_path / "report.html").read_text()).text:
        assert "The unit of analysis is “speaker”" in text
    assert "'speaker' as the unit" in repr(party_contrast)
    assert "The unit of analysis is" not in run_contrast(unit="speaker")._repr_html_()


def test_coarsest_nested_candidate_is_the_unit(run_contrast, speeches, party_contrast):
    debate = speeches["speaker"] * 10 + speeches.index % 3
    assert_frame_equal(
        run_contrast(pd.concat([debate.rename("a"), speeches], axis=1)).table, party_contrast.table
    )


@pytest.mark.parametrize(
    "make_column",
    [
        lambda rows: rows["speaker"] % 18,  # only nine values per group
        lambda rows: rows["party"] + (rows.index % 12).astype(str),  # speakers are not nested in it
    ],
)
def test_ambiguous_unit_raises(run_contrast, speeches, make_column):
    with pytest.raises(cb.CountbridgeError, match=r"'speaker' .* 'state' .* `unit='line'`"):
        run_contrast(speeches.assign(state=make_column(speeches)))


@pytest.mark.parametrize(
    "make_column",
    [
        lambda rows: rows["speaker"] % 4,  # only two values per group
        lambda rows: rows["speaker"] // 2,  # every value occurs in both groups
        lambda rows: rows["speaker"] + 1900,
        lambda rows: (rows["speaker"] + 1900).map("{}-06-30".format),
        lambda rows: rows.index,
    ],
)
def test_rows_are_units_without_a_candidate_column(run_contrast, speeches, make_column):
    frame = speeches.assign(speaker=make_column(speeches))
    assert_frame_equal(run_contrast(frame).table, run_contrast(unit="line").table)


def test_control_column_is_not_inferred_as_unit(run_contrast, speeches):
    has_word = speeches["text"].str.contains("bank")
    assert run_contrast(control="speaker").table["units"][0] == has_word.sum()


def test_row_with_empty_unit_is_its_own_unit(run_contrast, speeches):
    has_word = speeches["text"].str.contains("bank")
    known = speeches["speaker"].mask(speeches.index < 100)
    expected = known[has_word].nunique() + has_word[:100].sum()
    assert run_contrast(speeches.assign(speaker=known)).table["units"][0] == expected


def test_trend_in_speaker_trait_infers_speaker_unit(run_contrast, speeches):
    frame = speeches.assign(age=20.5 + speeches["speaker"])
    assert_frame_equal(
        run_contrast(frame, by="age").table, run_contrast(frame, by="age", unit="speaker").table
    )


@pytest.mark.parametrize("by", ["year", "party"])
def test_earliest_duplicate_is_kept_and_others_listed(run_contrast, speeches, tmp_path, by):
    first = speeches.drop(columns="speaker")
    later = first[:60].assign(year=2010, text="new edition " + first["text"])
    later.loc[:29, "text"] = first["text"]
    result = run_contrast(pd.concat([later, first]), by=by)
    assert result.copies["line"].tolist() == list(range(1, 61))
    assert result.copies["original_line"].tolist() == list(range(61, 121))
    result.save(tmp_path)
    assert_frame_equal(
        read_table(tmp_path / "copies.tsv", ["group", "original_group"]), result.copies
    )
    assert (
        "60 of 1,060 documents are duplicates" in Page((tmp_path / "report.html").read_text()).text
    )
