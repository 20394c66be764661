"""Columns as surveys, spreadsheets and pandas hold them give the plain column's result."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import countbridge as cb


def same(found, expected, **tolerance):
    assert_frame_equal(
        *(each.table.drop(columns="term") for each in (found, expected)), **tolerance
    )


def test_a_control_of_a_few_whole_numbers_is_groups(ask, speeches):
    region = np.where(speeches["party"] == "R", 2, 1 + 2 * (speeches.index % 2))
    strays = np.random.default_rng(0).random(len(speeches)) < 0.2
    frame = speeches.assign(region=region, side=(region == 2) ^ strays)
    coded = ask(frame, by="side", control="region")
    same(
        coded,
        ask(frame.assign(region=np.array(list("abc"))[region - 1]), by="side", control="region"),
    )
    line = ask(frame, by="side", control="region", as_number="region")
    assert line.table["p"][0] < 0.001 < 0.05 < coded.table["p"][0]


def test_ambiguous_integer_covariate_raises(ask, speeches):
    codes = np.where(speeches["party"] == "R", 22, 9 + 21 * (speeches["speaker"] % 4 // 2))
    frame = speeches.assign(party=codes)
    with pytest.raises(cb.CountbridgeError, match="--as-groups party or --as-number party"):
        ask(frame)
    assert ask(frame, as_number="party").table["term"].tolist() == ["party"]
    groups = ask(frame, as_groups="party").table
    assert groups["term"].tolist() == ["22 vs 9", "30 vs 9"]
    assert groups["p"][0] < 0.001 < 0.05 < groups["p"][1]
    assert ask(frame.assign(party=codes / 100)).table["term"].tolist() == ["party"]
    ordered = frame.assign(party=pd.Categorical(codes, [30, 22, 5, 9]))
    assert ask(ordered).table["term"].tolist() == ["22 vs 30", "9 vs 30"]


@pytest.mark.parametrize(
    ("start", "step", "code"), [(-1, 0.05, -99), (18, 1.5, 999), (18, 1.5, -9), (1980, 1, 0)]
)
def test_a_code_for_a_missing_number_is_refused_until_it_is_named(ask, speeches, start, step, code):
    frame = speeches.assign(score=start + step * speeches["speaker"].astype(float))
    frame.loc[:3, "score"] = code
    with pytest.raises(cb.CountbridgeError, match=f"--missing {code}, or keep"):
        ask(frame, by="score")
    with pytest.warns(cb.CountbridgeWarning, match="left out 4 of"):
        same(ask(frame, by="score", missing=code), ask(frame[4:], by="score"))
    assert (
        ask(frame, by="score", missing="").table["occurrences"][0] == ask().table["occurrences"][0]
    )


@pytest.mark.filterwarnings("ignore:left out")
def test_naming_one_missing_code_hides_no_other_and_finds_it_in_any_spelling(ask, speeches):
    frame = speeches.assign(score=(speeches["speaker"] / 40).map("{:.2f}".format))
    frame.loc[:1, "score"], frame.loc[2:3, "score"] = "-99.00", "-98.00"
    with pytest.raises(cb.CountbridgeError, match="--missing -98"):
        ask(frame, by="score", missing=-99)
    same(ask(frame, by="score", missing=[-99, -98]), ask(frame[4:], by="score"))


@pytest.mark.parametrize("placeholder", ["9999-12-31", "1900-01-01"])
def test_a_date_that_stands_for_none_is_refused_with_all_that_is_missing(
    ask, speeches, placeholder
):
    frame = speeches.assign(date=speeches["year"].map("{}-06-30".format))
    frame.loc[:3, "date"], frame.loc[4, "date"] = placeholder, "NA"
    refusal = pytest.raises(cb.CountbridgeError, match=f"--missing {placeholder} NA, or")
    with pytest.warns(cb.CountbridgeWarning, match="left out 1 of"), refusal:
        ask(frame, by="date")


@pytest.mark.filterwarnings("ignore:left out")
def test_na_is_a_label_where_pandas_says_so_and_is_never_lost_among_codes(ask, speeches):
    frame = speeches.assign(region=np.array(["EMEA", "APAC", "NA"])[speeches.index % 3])
    for options in {"by": "region"}, {"unit": "region"}:
        with pytest.raises(cb.CountbridgeError, match="'NA' may be a code"):
            ask(frame, **options)
    assert "NA vs APAC" in set(ask(frame.astype({"region": "category"}), by="region").table["term"])


def test_na_among_codes_like_it_is_refused_until_it_is_said_what_is_missing(
    command, speeches, tmp_path
):
    regions = np.array(["EU", "AS", "NA"])[speeches.index % 3]
    speeches.assign(region=regions).to_csv(tmp_path / "a.csv")
    line = "contrast", "--corpus", tmp_path / "a.csv", "--by", "region", "--word", "bank"
    line += "--out", tmp_path / "out"
    assert "--missing" in command(*line)[2]
    assert "NA vs AS" in command(*line, "--missing", "")[1]
    _, printed, warned = command(*line, "--missing", "NA")
    assert "NA vs AS" not in printed
    assert "left out 333" in warned


@pytest.mark.parametrize("format", ["%d/%m/%Y", "%m/%d/%y %H:%M", "%B %d, %Y", "%Y%m", "%Y-%y"])
def test_dates_in_any_spelling_are_a_trend(ask, speeches, format):
    years = speeches["year"] + 10 * (speeches["party"] == "R")
    dates = pd.to_datetime(years.astype(str) + "-01-31").dt.strftime(format)
    same(
        ask(speeches.assign(year=dates), by="year"),
        ask(speeches.assign(year=years), by="year"),
        rtol=0.02,
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1.200", "500", "30"], "may be 1.2 or 1200"),
        (["1,125", "2", "3"], "may be 1.125 or 1125"),
        (["3.10", "3.1", "3.2"], "two labels or one number"),
        (["1/2/2020", "3/4/2020", "5/6/2021"], "day and month cannot be told apart"),
    ],
)
def test_a_column_with_two_readings_is_refused(ask, speeches, values, message):
    frame = speeches.assign(x=np.array(values)[speeches.index % 3])
    with pytest.raises(cb.CountbridgeError, match=message):
        ask(frame, by="x")
    assert len(ask(frame, by="x", as_groups="x").table) == 2


def test_numbers_that_come_as_numbers_are_believed(ask, speeches):
    records = [
        row | {"x": [1.125, 2, 3][at % 3]} for at, row in enumerate(speeches.to_dict("records"))
    ]
    assert ask(records, by="x").table["term"].tolist() == ["x"]


def test_a_field_within_an_object_is_named_with_a_dot(ask, speeches, tmp_path):
    users = [{"id": speaker, "posts": at} for at, speaker in enumerate(speeches["speaker"])]
    frame = speeches.assign(user=users)
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for corpus in frame, tmp_path / "a.jsonl":
        with pytest.raises(cb.CountbridgeError, match=r"'user' is an object.*user\.id"):
            ask(corpus, unit="user")
        same(ask(corpus, unit="user.id"), ask(unit="speaker"))


def test_the_groups_of_several_columns_are_their_combinations(command, ask, speeches, tmp_path):
    frame = speeches.assign(gender=np.where(speeches["speaker"] < 20, "F", "M"))
    joined = frame.assign(party=frame["party"] + ", " + frame["gender"])
    assert_frame_equal(ask(frame, by=["party", "gender"]).table, ask(joined).table)
    frame.to_csv(tmp_path / "a.csv")
    line = "--by", "party", "--by", "gender", "--word", "bank", "--out", tmp_path / "out"
    assert "R, M vs D, F" in command("contrast", "--corpus", tmp_path / "a.csv", *line)[1]


def test_the_reference_is_the_first_group_with_enough_units(ask, speeches):
    with pytest.warns(cb.CountbridgeWarning, match="1 of 2 rows have no result"):
        table = ask(speeches.assign(party=speeches["party"].mask(speeches.index == 0, "A"))).table
    assert table["term"].tolist() == ["A vs D", "R vs D"]
    assert table["p"][1] < 0.001


@pytest.mark.parametrize("blank", ["-", "?", ".", "—"])
def test_a_label_with_no_letter_or_digit_is_refused_until_it_is_named(ask, speeches, blank):
    frame = speeches.assign(party=speeches["party"].mask(speeches.index < 100, blank))
    with pytest.raises(cb.CountbridgeError, match=r"may be a label or a missing value.*--missing"):
        ask(frame)
    with pytest.warns(cb.CountbridgeWarning, match="left out 100"):
        same(ask(frame, missing=blank), ask(speeches[100:]))
    assert len(ask(frame, missing="").table) == 2
    same(ask(speeches.replace({"party": {"D": "+", "R": "-"}})), ask())
