"""Tables as people save them, and questions that cannot be answered."""

import textwrap

import numpy as np
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

import countbridge as cb

SAVERS = {
    "a.csv": lambda frame, file: frame.to_csv(file),
    "a.tsv": lambda frame, file: frame.to_csv(file, sep="\t", index=False),
    "a.csv.gz": lambda frame, file: frame.rename(columns=str.upper).to_csv(file, sep=";"),
    "excel.csv": lambda frame, file: frame.to_csv(file, encoding="utf-16", lineterminator="\r\n"),
    "a.jsonl": lambda frame, file: frame.to_json(file, orient="records", lines=True),
    "a.json": lambda frame, file: frame.to_json(file, orient="records", indent=2),
    "a.parquet": lambda frame, file: frame.to_parquet(file, row_group_size=300),
    "parquet.csv": lambda frame, file: frame.to_parquet(file),
    "a.feather": lambda frame, file: frame.to_feather(file),
    "a.arrow": lambda frame, file: pl.from_pandas(frame).write_ipc_stream(file),
    "a.xlsx": lambda frame, file: frame.to_excel(file, startrow=2, startcol=1),
    "a.dta": lambda frame, file: frame.to_stata(file, version=118),
    "a.dta.gz": lambda frame, file: frame.to_stata(file, version=117, convert_strl=["text"]),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_form_of_a_table_gives_the_frames_result(ask, speeches, tmp_path, name):
    SAVERS[name](speeches, tmp_path / name)
    options = {"control": "year", "unit": "speaker"}
    assert_frame_equal(ask(tmp_path / name, **options).table, ask(**options).table)


def test_each_file_is_a_group_and_each_paragraph_a_document(ask, speeches, tmp_path):
    joined = speeches[["party"]].assign(text=speeches["text"].str.replace("\n\n", "\n"))
    for party, texts in joined.groupby("party")["text"]:
        (tmp_path / party).write_text("\n\n".join(texts))
    files, joined = [tmp_path / "D", tmp_path / "R"], joined.sort_values("party", kind="stable")
    assert_frame_equal(ask(files, by="file", join_lines=True, unit="line").table, ask(joined).table)
    by_line = ask(files[::-1], by="file", unit="line").table.iloc[0]
    assert (by_line["term"], by_line["units"]) == ("D vs R", by_line["occurrences"])
    assert ask(files, by="file").table["units"][0] == 24


@pytest.mark.parametrize("empty", [None, np.nan, " ", "NA"])
def test_rows_with_an_empty_covariate_are_left_out_and_counted(ask, speeches, empty):
    gaps = speeches.astype(object)
    gaps.loc[3:9, "party"] = empty
    with pytest.warns(cb.CountbridgeWarning, match="left out 7 of 1,000 rows .* 'party' .* line 4"):
        table = ask(gaps).table
    assert_frame_equal(table, ask(speeches.drop(range(3, 10))).table)


@pytest.mark.parametrize("respelt", ["d ", "D.", "Ｄ"])
def test_labels_that_differ_only_in_how_they_are_typed_are_one(ask, speeches, by_party, respelt):
    typed = speeches["party"].mask((speeches.index % 5 == 0) & (speeches["party"] == "D"), respelt)
    with pytest.warns(cb.CountbridgeWarning, match=f"'party': took '{respelt.strip()}' as 'D'"):
        table = ask(speeches.assign(party=typed)).table
    assert_frame_equal(
        table, by_party.table.assign(note=f"in party, took {respelt.strip()!r} as 'D'")
    )


def test_a_word_with_too_few_units_keeps_its_row(ask, senses):
    with pytest.warns(cb.CountbridgeWarning, match="2 of 3 rows have no result"):
        table = ask(words=[senses[0], "absent", "bank"]).table
    assert table["note"].tolist() == ["too few units: 0 in D, of 3 needed", "not in the corpus", ""]
    assert table.loc[:1, "distance":"q"].isna().all(axis=None)
    assert table["q"][2] == table["p"][2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "side"}, "no column 'side'; its columns are 'speaker', 'party', 'year', 'text'"),
        ({"unit": "who"}, "no column 'who'"),
        ({"field": "body"}, "'body'.*'speaker', 'party'"),
        ({"control": ["year", "wing"]}, "the control 'wing' duplicates 'party'"),
        ({"control": "party"}, "the control 'party' duplicates 'party'"),
        ({"by": "house"}, "'house': is 'Senate' in every document"),
        ({"by": "text"}, "has 1,000 labels, .* the limit is 100"),
        ({"by": "typo"}, "has numbers, but also '199O'"),
        ({"by": "blank"}, "every row has an empty covariate"),
        ({"unit": "party"}, "'party': has only 2 units"),
        ({"by": [3]}, "a column is named by a string"),
        ({"words": ["absent"]}, "no word has a result, such as 'absent': not in the corpus"),
        ({"as_groups": "year"}, "'year', which is not among the columns"),
        ({"by": "house", "as_number": "house"}, "has numbers, but also 'Senate'"),
        ({"words": []}, "words is empty"),
        ({"words": None, "min_count": 10**6}, "no word occurs 1,000,000 times"),
        ({"vectors": cb.Space(["x", "y"], np.eye(2))}, "share"),
    ],
)
def test_a_question_without_an_answer_gets_one_clear_error(ask, speeches, options, message):
    typo = speeches["year"].astype(str).mask(speeches.index == 5, "199O")
    frame = speeches.assign(wing=speeches["party"] == "R", house="Senate", typo=typo, blank="")
    with pytest.raises(cb.CountbridgeError, match=message):
        ask(frame, **options)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_missing_column_of_a_file_is_named_with_those_that_exist(ask, speeches, tmp_path, name):
    SAVERS[name](speeches, tmp_path / name)
    with pytest.raises(cb.CountbridgeError, match=f"{name}.*no column 'side'.*'party', 'year'"):
        ask(tmp_path / name, by="side")


def test_text_without_columns_is_refused(ask, world, by_party, tmp_path):
    (tmp_path / "a.txt").write_text("a bank\n" * 9)
    for corpus, message in (tmp_path / "a.txt", "--by file"), (world.lines, "has no columns"):
        with pytest.raises(cb.CountbridgeError, match=message):
            ask(corpus)
    with pytest.raises(cb.CountbridgeError, match="'absent' is not a word of the corpus"):
        by_party.neighbours("absent")


def test_wrapped_files_with_no_blank_line_still_fall_into_stretches(ask, speeches, tmp_path):
    for party, texts in speeches.groupby("party")["text"]:
        (tmp_path / party).write_text(textwrap.fill(". ".join(texts), 70))
    row = ask(tmp_path, by="file").table.iloc[0]
    assert (row["units"], row["p"] < 0.001) == (24, True)


def test_uses_within_an_excluded_phrase_are_left_out(ask, speeches, common):
    padded = speeches["text"] + f"\n\n{common[0]} river bank {common[1]}\n\nbank notes {common[2]}"
    frame = speeches.assign(text=padded.where(speeches["party"] == "R", speeches["text"]))
    rows = ask(frame, words=["bank", "river"], exclude=["River Bank", "bank note*"])
    assert rows.table["occurrences"].tolist() == [speeches["text"].str.count("bank").sum(), 0]
    assert rows.table["note"][1] == "not in the corpus, outside the excluded phrases"
    assert (
        rows.vectors("bank", "use").table["line"].equals(ask().vectors("bank", "use").table["line"])
    )


def test_an_excluded_phrase_that_never_occurs_is_warned_of(ask):
    with pytest.warns(cb.CountbridgeWarning, match="'bank holiday' is not in the corpus"):
        ask(exclude="bank holiday")
