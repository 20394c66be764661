"""The unit that is inferred from other columns, and the copies that are left out."""

import numpy as np
import pandas as pd
import pytest
from pages import Page
from pandas.testing import assert_frame_equal

import countbridge as cb
from countbridge._io.tsv import read_table

pytestmark = pytest.mark.filterwarnings("ignore:.*no result")


def test_speakers_dealt_at_random_give_no_findings(ask, by_topic):
    frame = by_topic.sample(frac=1, random_state=0).rename(columns={"document": "speaker"})
    found, naive = (ask(frame, by="side", words=None, unit=unit) for unit in (None, "line"))
    assert np.mean(found.table["q"] <= 0.05) <= 0.01 < 0.1 < np.mean(naive.table["q"] <= 0.05)
    assert_frame_equal(found.table, ask(frame, by="side", words=None, unit="speaker").table)


def test_the_summary_and_the_report_name_the_inferred_unit(ask, by_party, tmp_path):
    by_party.save(tmp_path)
    for text in by_party._repr_html_(), Page((tmp_path / "report.html").read_text()).text:
        assert "The unit is “speaker”" in text
    assert "'speaker' as the unit" in repr(by_party)
    assert "The unit is" not in ask(unit="speaker")._repr_html_()


def test_the_coarsest_of_nested_candidates_is_the_unit(ask, speeches, by_party):
    debate = speeches["speaker"] * 10 + speeches.index % 3
    assert_frame_equal(ask(pd.concat([debate.rename("a"), speeches], axis=1)).table, by_party.table)


@pytest.mark.parametrize(
    "other",
    [
        lambda rows: rows["speaker"] % 18,  # nine to a group
        lambda rows: rows["party"] + (rows.index % 12).astype(str),  # speakers do not nest in it
    ],
)
def test_an_unclear_unit_is_refused(ask, speeches, other):
    with pytest.raises(cb.CountbridgeError, match=r"'speaker' .* 'state' .* --unit line"):
        ask(speeches.assign(state=other(speeches)))


@pytest.mark.parametrize(
    "other",
    [
        lambda rows: rows["speaker"] % 4,  # two values in each group
        lambda rows: rows["speaker"] // 2,  # each is in both groups
        lambda rows: rows["speaker"] + 1900,
        lambda rows: (rows["speaker"] + 1900).map("{}-06-30".format),
        lambda rows: rows.index,
    ],
)
def test_other_columns_leave_each_row_a_unit(ask, speeches, other):
    frame = speeches.assign(speaker=other(speeches))
    assert_frame_equal(ask(frame).table, ask(unit="line").table)


def test_a_named_column_is_no_candidate_and_an_empty_cell_is_a_unit(ask, speeches):
    has_word = speeches["text"].str.contains("bank")
    assert ask(control="speaker").table["units"][0] == has_word.sum()
    known = speeches["speaker"].mask(speeches.index < 100)
    expected = known[has_word].nunique() + has_word[:100].sum()
    assert ask(speeches.assign(speaker=known)).table["units"][0] == expected


def test_a_trend_in_a_speakers_own_trait_has_the_speaker_as_unit(ask, speeches):
    frame = speeches.assign(age=20.5 + speeches["speaker"])
    assert_frame_equal(ask(frame, by="age").table, ask(frame, by="age", unit="speaker").table)


@pytest.mark.parametrize("by", ["year", "party"])
def test_the_earliest_edition_is_kept_and_the_others_are_listed(ask, speeches, tmp_path, by):
    first = speeches.drop(columns="speaker")
    later = first[:60].assign(year=2010, text="new edition " + first["text"])
    later.loc[:29, "text"] = first["text"]
    result = ask(pd.concat([later, first]), by=by)
    assert result.copies["line"].tolist() == list(range(1, 61))
    assert result.copies["original_line"].tolist() == list(range(61, 121))
    result.save(tmp_path)
    assert_frame_equal(
        read_table(tmp_path / "copies.tsv", ["group", "original_group"]), result.copies
    )
    assert "60 of 1,060 documents repeat" in Page((tmp_path / "report.html").read_text()).text
