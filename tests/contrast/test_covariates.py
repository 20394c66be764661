"""Covariates as surveys, spreadsheets and pandas store them give the same result as clean ones."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import countbridge as cb


def assert_same_results(actual, expected, **tolerance):
    assert_frame_equal(
        *(result.table.drop(columns="term") for result in (actual, expected)), **tolerance
    )


def test_control_with_few_integers_is_categorical(run_contrast, speeches):
    region = np.where(speeches["party"] == "R", 2, 1 + 2 * (speeches.index % 2))
    is_flipped = np.random.default_rng(0).random(len(speeches)) < 0.2
    frame = speeches.assign(region=region, side=(region == 2) ^ is_flipped)
    categorical = run_contrast(frame, by="side", control="region")
    assert_same_results(
        categorical,
        run_contrast(
            frame.assign(region=np.array(list("abc"))[region - 1]), by="side", control="region"
        ),
    )
    linear = run_contrast(frame, by="side", control="region", as_number="region")
    assert linear.table["p"][0] < 0.001 < 0.05 < categorical.table["p"][0]


def test_ambiguous_integer_covariate_raises(run_contrast, speeches):
    codes = np.where(speeches["party"] == "R", 22, 9 + 21 * (speeches["speaker"] % 4 // 2))
    frame = speeches.assign(party=codes)
    with pytest.raises(cb.CountbridgeError, match="`as_groups='party'` or `as_number='party'`"):
        run_contrast(frame)
    assert run_contrast(frame, as_number="party").table["term"].tolist() == ["party"]
    groups = run_contrast(frame, as_groups="party").table
    assert groups["term"].tolist() == ["22 vs 9", "30 vs 9"]
    assert groups["p"][0] < 0.001 < 0.05 < groups["p"][1]
    assert run_contrast(frame.assign(party=codes / 100)).table["term"].tolist() == ["party"]
    ordered = frame.assign(party=pd.Categorical(codes, [30, 22, 5, 9]))
    assert run_contrast(ordered).table["term"].tolist() == ["22 vs 30", "9 vs 30"]


@pytest.mark.parametrize(
    ("start", "step", "code"), [(-1, 0.05, -99), (18, 1.5, 999), (18, 1.5, -9), (1980, 1, 0)]
)
def test_missing_value_code_raises_until_declared(run_contrast, speeches, start, step, code):
    frame = speeches.assign(score=start + step * speeches["speaker"].astype(float))
    frame.loc[:3, "score"] = code
    with pytest.raises(cb.CountbridgeError, match=rf"`missing=\['{code}'\]`, or keep"):
        run_contrast(frame, by="score")
    with pytest.warns(cb.CountbridgeWarning, match="dropped 4 of"):
        assert_same_results(
            run_contrast(frame, by="score", missing=code), run_contrast(frame[4:], by="score")
        )
    assert (
        run_contrast(frame, by="score", missing="").table["occurrences"][0]
        == run_contrast().table["occurrences"][0]
    )


@pytest.mark.filterwarnings("ignore:dropped")
def test_each_missing_code_must_be_declared_in_any_spelling(run_contrast, speeches):
    frame = speeches.assign(score=(speeches["speaker"] / 40).map("{:.2f}".format))
    frame.loc[:1, "score"], frame.loc[2:3, "score"] = "-99.00", "-98.00"
    with pytest.raises(cb.CountbridgeError, match=r"`missing=\['-98"):
        run_contrast(frame, by="score", missing=-99)
    assert_same_results(
        run_contrast(frame, by="score", missing=[-99, -98]), run_contrast(frame[4:], by="score")
    )


@pytest.mark.parametrize("placeholder", ["9999-12-31", "1900-01-01"])
def test_placeholder_date_error_lists_all_missing_values(run_contrast, speeches, placeholder):
    frame = speeches.assign(date=speeches["year"].map("{}-06-30".format))
    frame.loc[:3, "date"], frame.loc[4, "date"] = placeholder, "NA"
    raises = pytest.raises(cb.CountbridgeError, match=rf"`missing=\['{placeholder}', 'NA'\]`, or")
    with pytest.warns(cb.CountbridgeWarning, match="dropped 1 of"), raises:
        run_contrast(frame, by="date")


@pytest.mark.filterwarnings("ignore:dropped")
def test_ambiguous_na_raises_unless_column_is_categorical(run_contrast, speeches):
    frame = speeches.assign(region=np.array(["EMEA", "APAC", "NA"])[speeches.index % 3])
    for options in {"by": "region"}, {"unit": "region"}:
        with pytest.raises(cb.CountbridgeError, match="'NA' may be a code"):
            run_contrast(frame, **options)
    assert "NA vs APAC" in set(
        run_contrast(frame.astype({"region": "category"}), by="region").table["term"]
    )


def test_cli_missing_flag_resolves_ambiguous_na(command, speeches, tmp_path):
    regions = np.array(["EU", "AS", "NA"])[speeches.index % 3]
    speeches.assign(region=regions).to_csv(tmp_path / "a.csv")
    arguments = "contrast", "--corpus", tmp_path / "a.csv", "--by", "region", "--word", "bank"
    arguments += "--out", tmp_path / "out"
    assert "keep it with --missing '', or drop its rows with --missing NA" in command(*arguments)[2]
    assert "NA vs AS" in command(*arguments, "--missing", "")[1]
    _, stdout, stderr = command(*arguments, "--missing", "NA")
    assert "NA vs AS" not in stdout
    assert "dropped 333" in stderr


@pytest.mark.parametrize("format", ["%d/%m/%Y", "%m/%d/%y %H:%M", "%B %d, %Y", "%Y%m", "%Y-%y"])
def test_dates_in_any_format_give_a_trend(run_contrast, speeches, format):
    years = speeches["year"] + 10 * (speeches["party"] == "R")
    dates = pd.to_datetime(years.astype(str) + "-01-31").dt.strftime(format)
    assert_same_results(
        run_contrast(speeches.assign(year=dates), by="year"),
        run_contrast(speeches.assign(year=years), by="year"),
        rtol=0.02,
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1.200", "500", "30"], "may be 1.2 or 1200"),
        (["1,125", "2", "3"], "may be 1.125 or 1125"),
        (["3.10", "3.1", "3.2"], "two labels or one number"),
        (["1/2/2020", "3/4/2020", "5/6/2021"], "the order of day and month is ambiguous"),
    ],
)
def test_ambiguous_number_or_date_format_raises(run_contrast, speeches, values, message):
    frame = speeches.assign(x=np.array(values)[speeches.index % 3])
    with pytest.raises(cb.CountbridgeError, match=message):
        run_contrast(frame, by="x")
    assert len(run_contrast(frame, by="x", as_groups="x").table) == 2


def test_float_values_are_not_ambiguous(run_contrast, speeches):
    records = [
        row | {"x": [1.125, 2, 3][i % 3]} for i, row in enumerate(speeches.to_dict("records"))
    ]
    assert run_contrast(records, by="x").table["term"].tolist() == ["x"]


def test_nested_field_is_named_with_a_dot(run_contrast, speeches, tmp_path):
    users = [{"id": speaker, "posts": i} for i, speaker in enumerate(speeches["speaker"])]
    frame = speeches.assign(user=users)
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for corpus in frame, tmp_path / "a.jsonl":
        with pytest.raises(cb.CountbridgeError, match=r"'user' is an object.*user\.id"):
            run_contrast(corpus, unit="user")
        assert_same_results(run_contrast(corpus, unit="user.id"), run_contrast(unit="speaker"))


def test_several_by_columns_are_crossed(command, run_contrast, speeches, tmp_path):
    frame = speeches.assign(gender=np.where(speeches["speaker"] < 20, "F", "M"))
    joined = frame.assign(party=frame["party"] + ", " + frame["gender"])
    assert_frame_equal(
        run_contrast(frame, by=["party", "gender"]).table, run_contrast(joined).table
    )
    frame.to_csv(tmp_path / "a.csv")
    arguments = "--by", "party", "--by", "gender", "--word", "bank", "--out", tmp_path / "out"
    assert "R, M vs D, F" in command("contrast", "--corpus", tmp_path / "a.csv", *arguments)[1]


def test_reference_is_first_group_with_enough_units(run_contrast, speeches):
    with pytest.warns(cb.CountbridgeWarning, match="1 of 2 rows could not be tested"):
        table = run_contrast(
            speeches.assign(party=speeches["party"].mask(speeches.index == 0, "A"))
        ).table
    assert table["term"].tolist() == ["A vs D", "R vs D"]
    assert table["p"][1] < 0.001


@pytest.mark.parametrize("symbol", ["-", "?", ".", "—"])
def test_symbol_label_raises_until_declared(run_contrast, speeches, symbol):
    frame = speeches.assign(party=speeches["party"].mask(speeches.index < 100, symbol))
    with pytest.raises(cb.CountbridgeError, match=r"may be a label or a missing value.*`missing="):
        run_contrast(frame)
    with pytest.warns(cb.CountbridgeWarning, match="dropped 100"):
        assert_same_results(run_contrast(frame, missing=symbol), run_contrast(speeches[100:]))
    assert len(run_contrast(frame, missing="").table) == 2
    assert_same_results(
        run_contrast(speeches.replace({"party": {"D": "+", "R": "-"}})), run_contrast()
    )
