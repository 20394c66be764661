"""Input tables in every supported format, and the errors for invalid requests."""

import textwrap

import numpy as np
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

import countbridge as cb

WRITERS = {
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


@pytest.mark.parametrize("name", WRITERS)
def test_every_table_format_matches_data_frame(run_contrast, speeches, tmp_path, name):
    WRITERS[name](speeches, tmp_path / name)
    options = {"control": "year", "unit": "speaker"}
    assert_frame_equal(
        run_contrast(tmp_path / name, **options).table, run_contrast(**options).table
    )


def test_files_are_groups_and_paragraphs_are_documents(run_contrast, speeches, tmp_path):
    joined = speeches[["party"]].assign(text=speeches["text"].str.replace("\n\n", "\n"))
    for party, texts in joined.groupby("party")["text"]:
        (tmp_path / party).write_text("\n\n".join(texts))
    files, joined = [tmp_path / "D", tmp_path / "R"], joined.sort_values("party", kind="stable")
    assert_frame_equal(
        run_contrast(files, by="file", join_lines=True, unit="line").table,
        run_contrast(joined).table,
    )
    by_line = run_contrast(files[::-1], by="file", unit="line").table.iloc[0]
    assert (by_line["term"], by_line["units"]) == ("D vs R", by_line["occurrences"])
    assert run_contrast(files, by="file").table["units"][0] == 24


@pytest.mark.parametrize("empty", [None, np.nan, " ", "NA"])
def test_rows_with_missing_covariate_are_dropped_with_warning(run_contrast, speeches, empty):
    with_missing = speeches.astype(object)
    with_missing.loc[3:9, "party"] = empty
    with pytest.warns(cb.CountbridgeWarning, match="dropped 7 of 1,000 rows .* 'party' .* line 4"):
        table = run_contrast(with_missing).table
    assert_frame_equal(table, run_contrast(speeches.drop(range(3, 10))).table)


@pytest.mark.parametrize("variant", ["d ", "D.", "Ｄ"])
def test_label_spelling_variants_are_merged(run_contrast, speeches, party_contrast, variant):
    labels = speeches["party"].mask((speeches.index % 5 == 0) & (speeches["party"] == "D"), variant)
    with pytest.warns(cb.CountbridgeWarning, match=f"'party': merged '{variant.strip()}' into 'D'"):
        table = run_contrast(speeches.assign(party=labels)).table
    assert_frame_equal(
        table, party_contrast.table.assign(note=f"in party, merged {variant.strip()!r} into 'D'")
    )


def test_word_with_too_few_units_keeps_its_row(run_contrast, senses):
    with pytest.warns(cb.CountbridgeWarning, match="2 of 3 rows could not be tested"):
        table = run_contrast(words=[senses[0], "absent", "bank"]).table
    assert table["note"].tolist() == ["too few units: 0 in D (minimum 3)", "not in the corpus", ""]
    assert table.loc[:1, "distance":"q"].isna().all(axis=None)
    assert table["q"][2] == table["p"][2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "side"}, "no column 'side'; its columns are 'speaker', 'party', 'year', 'text'"),
        ({"unit": "who"}, "no column 'who'"),
        ({"field": "body"}, "'body'.*'speaker', 'party'"),
        ({"control": ["year", "wing"]}, "the control 'wing' is collinear with 'party'"),
        ({"control": "party"}, "the control 'party' is collinear with 'party'"),
        ({"by": "house"}, "'house': is 'Senate' in every document"),
        ({"by": "text"}, "has 1,000 labels, .* the limit is 100"),
        ({"by": "typo"}, "both numbers and the non-numeric value '199O'"),
        ({"by": "blank"}, "every row has a missing covariate"),
        ({"unit": "party"}, "'party': has only 2 units"),
        ({"by": [3]}, "a column name must be a string"),
        (
            {"words": ["absent"]},
            "no word could be tested; for example, 'absent': not in the corpus",
        ),
        ({"as_groups": "year"}, "'year', which is not among the columns"),
        ({"by": "house", "as_number": "house"}, "both numbers and the non-numeric value 'Senate'"),
        ({"words": []}, "`words` is empty"),
        (
            {"words": None, "min_count": 10**6},
            "no word occurs 1,000,000 times or more; lower `min_count`",
        ),
        ({"vectors": cb.Space(["x", "y"], np.eye(2))}, "share"),
    ],
)
def test_invalid_request_raises_specific_error(run_contrast, speeches, options, message):
    typo = speeches["year"].astype(str).mask(speeches.index == 5, "199O")
    frame = speeches.assign(wing=speeches["party"] == "R", house="Senate", typo=typo, blank="")
    with pytest.raises(cb.CountbridgeError, match=message):
        run_contrast(frame, **options)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_missing_column_error_lists_available_columns(run_contrast, speeches, tmp_path, name):
    WRITERS[name](speeches, tmp_path / name)
    with pytest.raises(cb.CountbridgeError, match=f"{name}.*no column 'side'.*'party', 'year'"):
        run_contrast(tmp_path / name, by="side")


def test_text_without_columns_raises(run_contrast, world, tmp_path):
    (tmp_path / "a.txt").write_text("a bank\n" * 9)
    for corpus, message in (tmp_path / "a.txt", "`by='file'`"), (world.lines, "has no columns"):
        with pytest.raises(cb.CountbridgeError, match=message):
            run_contrast(corpus)


def test_neighbours_of_absent_word_raises(party_contrast):
    with pytest.raises(cb.CountbridgeError, match="'absent' is not in the corpus"):
        party_contrast.neighbours("absent")


def test_wrapped_files_without_blank_lines_form_blocks(run_contrast, speeches, tmp_path):
    for party, texts in speeches.groupby("party")["text"]:
        (tmp_path / party).write_text(textwrap.fill(". ".join(texts), 70))
    row = run_contrast(tmp_path, by="file").table.iloc[0]
    assert (row["units"], row["p"] < 0.001) == (24, True)


def test_occurrences_in_excluded_phrases_are_ignored(run_contrast, speeches, frequent_words):
    padded = (
        speeches["text"] + f"\n\n{frequent_words[0]} river bank {frequent_words[1]}"
        f"\n\nbank notes {frequent_words[2]}"
    )
    frame = speeches.assign(text=padded.where(speeches["party"] == "R", speeches["text"]))
    result = run_contrast(frame, words=["bank", "river"], exclude=["River Bank", "bank note*"])
    assert result.table["occurrences"].tolist() == [speeches["text"].str.count("bank").sum(), 0]
    assert result.table["note"][1] == "not in the corpus, outside the excluded phrases"
    assert (
        result.vectors("bank", "use")
        .table["line"]
        .equals(run_contrast().vectors("bank", "use").table["line"])
    )


def test_absent_excluded_phrase_warns(run_contrast):
    with pytest.warns(cb.CountbridgeWarning, match="'bank holiday' is not in the corpus"):
        run_contrast(exclude="bank holiday")
