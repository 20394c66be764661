"""Data frames and binary table formats with typed columns, all written by other libraries."""

import json
from itertools import product

import datasets
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlwt
from pandas.testing import assert_frame_equal

import countbridge as cb

FRAME_CONVERTERS = {
    "polars": pl.from_pandas,
    "polars, categorical": lambda frame: pl.from_pandas(frame).cast({"party": pl.Categorical}),
    "arrow": pa.table,
    "arrow, batches": lambda frame: pa.table(frame).to_reader(100),
    "dataset": datasets.Dataset.from_pandas,
    "dataset, for numpy": lambda frame: datasets.Dataset.from_pandas(frame).with_format("numpy"),
    "streamed": lambda frame: datasets.Dataset.from_pandas(frame).to_iterable_dataset().map(dict),
    "records": lambda frame: frame.to_dict("records"),
}


@pytest.mark.parametrize("kind", FRAME_CONVERTERS)
def test_every_frame_type_matches_csv(run_contrast, speeches, tmp_path, kind):
    rows = speeches.sort_values("party", ascending=False)[:900].sample(frac=1, random_state=2)
    rows.to_csv(tmp_path / "a.csv")
    options = {"control": "year", "unit": "speaker"}
    result = run_contrast(FRAME_CONVERTERS[kind](rows.reset_index(drop=True)), **options)
    assert_frame_equal(result.table, run_contrast(tmp_path / "a.csv", **options).table)


def test_dataset_respects_row_selection(run_contrast, speeches):
    selected = datasets.Dataset.from_pandas(speeches).select(range(999, 0, -2))
    assert_frame_equal(run_contrast(selected).table, run_contrast(speeches[::-2]).table)
    with pytest.raises(cb.CountbridgeError, match=r"choose one, such as corpus\['train'\]"):
        run_contrast(datasets.DatasetDict(train=selected))


def test_value_labels_replace_codes(run_contrast, speeches, party_contrast, tmp_path):
    coded = speeches.assign(party=(speeches["party"] == "D").astype(int))
    coded.to_stata(tmp_path / "a.dta", version=118, value_labels={"party": {0: "R", 1: "D"}})
    dataset = datasets.Dataset.from_pandas(coded)
    dataset = dataset.cast_column("party", datasets.ClassLabel(names=["R", "D"]))
    dataset.to_parquet(tmp_path / "a.parquet")
    ordered = speeches.astype({"party": pd.CategoricalDtype(["R", "D"])})
    ordered.to_parquet(tmp_path / "b.parquet", row_group_size=300)
    enum = pl.from_pandas(speeches).cast({"party": pl.Enum(["R", "D"])})
    for corpus in dataset, enum, *tmp_path.iterdir():
        row = run_contrast(corpus).table.iloc[0]
        assert row["term"] == "D vs R"
        assert row["distance"] == pytest.approx(party_contrast.table["distance"][0], rel=1e-4)


def test_partly_labelled_numeric_column_stays_numeric(run_contrast, speeches, tmp_path):
    coded = speeches.assign(year=speeches["year"].mask(speeches.index < 5, 99))
    coded.to_stata(tmp_path / "a.dta", version=118, value_labels={"year": {99: "refused"}})
    with pytest.raises(
        cb.CountbridgeError, match="both numbers and the non-numeric value 'refused'"
    ):
        run_contrast(tmp_path / "a.dta", by="year")
    with pytest.warns(cb.CountbridgeWarning, match="dropped 5"):
        result = run_contrast(tmp_path / "a.dta", by="year", missing="refused")
    assert_frame_equal(result.table, run_contrast(speeches[5:], by="year").table)


@pytest.mark.parametrize("labels", [["01", "1", "2"], ["3.1", "3.10", "3.2"], ["AS", "EU", "NA"]])
@pytest.mark.parametrize("save", ["to_parquet", "to_stata"])
def test_text_typed_column_is_categorical(run_contrast, speeches, tmp_path, labels, save):
    rows = speeches.assign(code=np.resize(labels, len(speeches)))
    getattr(rows, save)(tmp_path / "a", **({"version": 118} if save == "to_stata" else {}))
    terms = run_contrast(tmp_path / "a", by="code").table["term"].tolist()
    assert terms == [f"{label} vs {labels[0]}" for label in labels[1:]]


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_typed_numbers_and_dates_are_unambiguous(run_contrast, speeches, tmp_path, name):
    rows = speeches.assign(
        score=np.resize([1.125, 2.0, 3.375, 500.0], len(speeches)),
        day=pd.to_datetime(np.resize(["2020-03-04", "2020-04-03", "2021-01-02"], len(speeches))),
        digits=speeches["year"].astype(str),
    )
    (rows.to_excel if name.endswith("xlsx") else rows.to_parquet)(tmp_path / name)
    for by in "score", "day", "digits":
        assert_frame_equal(
            run_contrast(tmp_path / name, by=by).table, run_contrast(rows, by=by).table
        )


def test_excel_titles_blank_rows_and_unused_sheets_are_skipped(run_contrast, speeches, tmp_path):
    rows = [["Speeches, by party"], [], ["PARTY", "Text"], *speeches[["party", "text"]].to_numpy()]
    rows.insert(500, [])
    new, old = openpyxl.Workbook(), xlwt.Workbook()
    sheet, old_sheet = new.create_sheet("Speeches"), old.add_sheet("Speeches")
    for number, row in enumerate(rows):
        sheet.append(list(row))
        for i, cell in enumerate(row):
            old_sheet.write(number, i, cell)
    notes = new.create_sheet("Notes")
    notes["A1"], notes.sheet_state = "hidden", "hidden"
    new.save(tmp_path / "a.xlsx")
    old.save(tmp_path / "a.xls")
    for name in "a.xlsx", "a.xls":
        assert_frame_equal(run_contrast(tmp_path / name).table, run_contrast(unit="line").table)
    notes.sheet_state = "visible"
    new.save(tmp_path / "a.xlsx")
    with pytest.raises(cb.CountbridgeError, match="2 sheets with data: 'Speeches', 'Notes'"):
        run_contrast(tmp_path / "a.xlsx")


def test_nested_fields_and_list_texts_are_read(run_contrast, speeches, party_contrast, tmp_path):
    records = [
        {"by": {"party": row.party, "id": row.speaker}, "text": [row.text]}
        for row in speeches.itertuples()
    ]
    pl.DataFrame(records).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.json").write_text(json.dumps(records))
    for file in tmp_path.iterdir():
        assert_frame_equal(run_contrast(file, by="by.party").table, party_contrast.table)


METADATA_WRITERS = {
    "a.parquet": lambda frame, file: frame.to_parquet(file),
    "a.feather": lambda frame, file: frame.to_feather(file),
    "a.xlsx": lambda frame, file: frame.to_excel(file, startrow=1),
    "a.dta": lambda frame, file: frame.astype({"party": "category"}).to_stata(file),
    "a.json": lambda frame, file: frame.to_json(file, orient="records"),
    "a.jsonl": lambda frame, file: frame.to_json(file, orient="records", lines=True),
}


def test_every_metadata_format_matches_csv(run_contrast, speeches, tmp_path):
    (folder := tmp_path / "texts").mkdir()
    table = pd.DataFrame({"name": range(60), "party": speeches["party"][:60]})
    for name, text in speeches["text"][:60].items():
        (folder / f"{name}.txt").write_text(text)
    table.to_csv(tmp_path / "a.csv")
    for name, save in METADATA_WRITERS.items():
        save(table, tmp_path / name)
    expected = run_contrast(folder, metadata=tmp_path / "a.csv").table
    forms = [
        *(tmp_path / name for name in METADATA_WRITERS),
        *(make(table) for make in FRAME_CONVERTERS.values()),
    ]
    for metadata in forms:
        assert_frame_equal(run_contrast(folder, metadata=metadata).table, expected)


def test_merged_excel_cell_fills_its_range(run_contrast, speeches, tmp_path):
    rows = speeches.sort_values(["party", "speaker"])
    rows.set_index(["party", "speaker", "year"]).to_excel(tmp_path / "a.xlsx", startrow=1)
    workbook = openpyxl.load_workbook(tmp_path / "a.xlsx")
    for row in 1, 1004:
        workbook.active.cell(row, 1, "A bank of speeches")
        workbook.active.merge_cells(f"A{row}:D{row}")
    workbook.save(tmp_path / "a.xlsx")
    assert_frame_equal(run_contrast(tmp_path / "a.xlsx").table, run_contrast(rows).table)


def test_uncached_formula_raises_only_in_used_columns(run_contrast, speeches, tmp_path):
    speeches.assign(size="=LEN(D2)").to_excel(tmp_path / "a.xlsx", index=False, engine="openpyxl")
    assert_frame_equal(run_contrast(tmp_path / "a.xlsx").table, run_contrast().table)
    for options in {"control": "size"}, {"field": "size"}:
        with pytest.raises(cb.CountbridgeError, match="cell E2 has a formula with no stored value"):
            run_contrast(tmp_path / "a.xlsx", **options)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "frame"])
def test_qualtrics_header_rows_are_skipped(run_contrast, speeches, party_contrast, tmp_path, name):
    questions = ["Who are you?", "Which party?", "When?", "Say more,\nabout a bank"]
    ids = [json.dumps({"ImportId": f"QID{i}"}) for i in range(4)]
    export = pd.concat([pd.DataFrame([questions, ids], columns=speeches.columns), speeches])
    if name != "frame":
        (export.to_csv if "csv" in name else export.to_excel)(
            export := tmp_path / name, index=False
        )
    assert_frame_equal(run_contrast(export).table, party_contrast.table)


def test_struct_field_keeps_its_type(run_contrast, speeches, tmp_path):
    rows = speeches.assign(age=20 + speeches.index % 39)
    users = rows[["age", "party"]].to_dict("records")
    pa.parquet.write_table(pa.table({"user": users, "text": rows["text"]}), tmp_path / "a.parquet")
    table = run_contrast(tmp_path / "a.parquet", by="user.age").table
    assert_frame_equal(table.assign(term="age"), run_contrast(rows, by="age").table)


TYPED_COLUMNS = {
    "integer categories": lambda rows: pd.Categorical(np.array([9, 22, 30])[rows.index % 3]),
    "periods": lambda rows: pd.PeriodIndex(rows["year"].astype(str) + "-03", freq="M"),
    "intervals": lambda rows: pd.cut(rows["speaker"], [-1, 4, 10, 40]),
}


@pytest.mark.parametrize(
    ("kind", "suffix"),
    [
        case
        for case in product(TYPED_COLUMNS, ("parquet", "feather"))
        if case != ("intervals", "parquet")
    ],
)
def test_pandas_extension_types_survive_file_round_trip(
    run_contrast, speeches, tmp_path, kind, suffix
):
    """Interval categories are not tested in Parquet, because pandas cannot write them."""
    rows = speeches[["text"]].assign(by=TYPED_COLUMNS[kind](speeches))
    getattr(rows, f"to_{suffix}")(tmp_path / "a")
    expected = run_contrast(rows, by="by")
    assert_frame_equal(run_contrast(tmp_path / "a", by="by").table, expected.table)
    assert (
        run_contrast(tmp_path / "a", by="by").vectors("bank").words
        == expected.vectors("bank").words
    )
    first = {"integer categories": "9", "periods": "1990-03 to 1991-03", "intervals": "(-1, 4]"}
    assert expected.vectors("bank").words[0] == first[kind]


def test_int128_binary_and_index_columns_are_read(run_contrast, speeches, party_contrast, tmp_path):
    wide = pl.from_pandas(speeches).with_columns(id=pl.int_range(1000).cast(pl.Int128))
    wide.write_parquet(tmp_path / "wide.parquet")
    as_bytes = wide.drop("id").cast({"text": pl.Binary, "party": pl.Binary})
    as_bytes.write_parquet(tmp_path / "bytes.parquet")
    (indexed := speeches.set_index("party")).to_parquet(tmp_path / "indexed.parquet")
    for corpus in wide, wide.lazy(), indexed, *tmp_path.iterdir():
        assert_frame_equal(run_contrast(corpus).table, party_contrast.table)
    speeches.set_axis(pd.RangeIndex(1, 1001, name="id")).to_parquet(tmp_path / "range.parquet")
    assert_frame_equal(
        run_contrast(tmp_path / "range.parquet", unit="id").table, run_contrast(unit="line").table
    )


def test_dataset_transform_is_applied(run_contrast, speeches, party_contrast):
    def restore_word(batch):
        return batch | {"text": [text.replace("river", "bank") for text in batch["text"]]}

    hidden = speeches.assign(text=speeches["text"].str.replace("bank", "river"))
    dataset = datasets.Dataset.from_pandas(hidden).with_transform(restore_word)
    assert_frame_equal(run_contrast(dataset).table, party_contrast.table)


def test_timezone_aware_time_keeps_local_year(run_contrast, speeches):
    new_years_eve = speeches["year"].map("{}-12-31T23:30:00-05:00".format)
    expected = run_contrast(by="year", periods=[1995]).vectors("bank").table["uses"].tolist()
    for times in new_years_eve, pd.to_datetime(new_years_eve):
        result = run_contrast(speeches.assign(year=times), by="year", periods=[1995])
        assert result.vectors("bank").table["uses"].tolist() == expected


def test_stata_codes_can_share_labels_or_be_numeric(
    run_contrast, speeches, party_contrast, tmp_path
):
    rows = speeches.assign(party=speeches["speaker"] % 4, scale=1 + speeches.index % 7)
    labels = {"party": dict(enumerate("DRDR")), "scale": {1: "Left", 7: "Right"}}
    rows.to_stata(tmp_path / "a.dta", version=118, value_labels=labels)
    assert_frame_equal(run_contrast(tmp_path / "a.dta").table, party_contrast.table)
    options = {"by": "scale", "as_number": "scale"}
    assert_frame_equal(
        run_contrast(tmp_path / "a.dta", **options).table, run_contrast(rows, **options).table
    )


def test_dataset_folders_read_partitions_and_skip_auxiliary_files(run_contrast, speeches, tmp_path):
    rows = speeches.sort_values("party", kind="stable", ignore_index=True)
    rows.to_parquet(tmp_path / "spark", partition_cols=["party"])
    for name in "_SUCCESS", "_metadata", "_common_metadata", "~$a.xlsx":
        (tmp_path / "spark" / name).write_bytes(b"PAR1\0")
    datasets.DatasetDict(a=datasets.Dataset.from_pandas(rows)).save_to_disk(tmp_path / "saved")
    datasets.load_from_disk(tmp_path / "saved").map(lambda row: {"more": 1})  # leaves a cache
    (tmp_path / "hub/data").mkdir(parents=True)
    rows.to_parquet(tmp_path / "hub/data/train-00000-of-00001.parquet")
    (tmp_path / "hub/README.md").write_text("---\nlicense: mit\n---\nA bank of speeches")
    for folder in tmp_path.iterdir():
        assert_frame_equal(run_contrast(folder).table, run_contrast(rows).table)
