"""Frames and binary files, whose columns have types. Other libraries write them all."""

import json

import datasets
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlwt
from pandas.testing import assert_frame_equal

import countbridge as cb

IN_MEMORY = {
    "polars": pl.from_pandas,
    "polars, categorical": lambda frame: pl.from_pandas(frame).cast({"party": pl.Categorical}),
    "arrow": pa.table,
    "arrow, batches": lambda frame: pa.table(frame).to_reader(100),
    "dataset": datasets.Dataset.from_pandas,
    "dataset, for numpy": lambda frame: datasets.Dataset.from_pandas(frame).with_format("numpy"),
    "streamed": lambda frame: datasets.Dataset.from_pandas(frame).to_iterable_dataset().map(dict),
    "records": lambda frame: frame.to_dict("records"),
}


@pytest.mark.parametrize("kind", IN_MEMORY)
def test_every_kind_of_frame_gives_the_result_of_csv(ask, speeches, tmp_path, kind):
    rows = speeches.sort_values("party", ascending=False)[:900].sample(frac=1, random_state=2)
    rows.to_csv(tmp_path / "a.csv")
    options = {"control": "year", "unit": "speaker"}
    found = ask(IN_MEMORY[kind](rows.reset_index(drop=True)), **options)
    assert_frame_equal(found.table, ask(tmp_path / "a.csv", **options).table)


def test_a_dataset_gives_the_rows_that_were_selected_from_it(ask, speeches):
    selected = datasets.Dataset.from_pandas(speeches).select(range(999, 0, -2))
    assert_frame_equal(ask(selected).table, ask(speeches[::-2]).table)
    with pytest.raises(cb.CountbridgeError, match=r"choose one, as with corpus\['train'\]"):
        ask(datasets.DatasetDict(train=selected))


def test_codes_go_by_their_labels(ask, speeches, by_party, tmp_path):
    coded = speeches.assign(party=(speeches["party"] == "D").astype(int))
    coded.to_stata(tmp_path / "a.dta", version=118, value_labels={"party": {0: "R", 1: "D"}})
    dataset = datasets.Dataset.from_pandas(coded)
    dataset = dataset.cast_column("party", datasets.ClassLabel(names=["R", "D"]))
    dataset.to_parquet(tmp_path / "a.parquet")
    ordered = speeches.astype({"party": pd.CategoricalDtype(["R", "D"])})
    ordered.to_parquet(tmp_path / "b.parquet", row_group_size=300)
    enum = pl.from_pandas(speeches).cast({"party": pl.Enum(["R", "D"])})
    for corpus in dataset, enum, *tmp_path.iterdir():
        row = ask(corpus).table.iloc[0]
        assert row["term"] == "D vs R"
        assert row["distance"] == pytest.approx(by_party.table["distance"][0], rel=1e-4)


def test_a_number_with_one_label_is_still_a_number(ask, speeches, tmp_path):
    coded = speeches.assign(year=speeches["year"].mask(speeches.index < 5, 99))
    coded.to_stata(tmp_path / "a.dta", version=118, value_labels={"year": {99: "refused"}})
    with pytest.raises(cb.CountbridgeError, match="has numbers, but also 'refused'"):
        ask(tmp_path / "a.dta", by="year")
    with pytest.warns(cb.CountbridgeWarning, match="left out 5"):
        found = ask(tmp_path / "a.dta", by="year", missing="refused")
    assert_frame_equal(found.table, ask(speeches[5:], by="year").table)


@pytest.mark.parametrize("labels", [["01", "1", "2"], ["3.1", "3.10", "3.2"], ["AS", "EU", "NA"]])
@pytest.mark.parametrize("save", ["to_parquet", "to_stata"])
def test_a_column_of_text_is_groups(ask, speeches, tmp_path, labels, save):
    rows = speeches.assign(code=np.resize(labels, len(speeches)))
    getattr(rows, save)(tmp_path / "a", **({"version": 118} if save == "to_stata" else {}))
    terms = ask(tmp_path / "a", by="code").table["term"].tolist()
    assert terms == [f"{label} vs {labels[0]}" for label in labels[1:]]


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_typed_numbers_and_dates_are_in_no_doubt(ask, speeches, tmp_path, name):
    rows = speeches.assign(
        score=np.resize([1.125, 2.0, 3.375, 500.0], len(speeches)),
        day=pd.to_datetime(np.resize(["2020-03-04", "2020-04-03", "2021-01-02"], len(speeches))),
        digits=speeches["year"].astype(str),
    )
    (rows.to_excel if name.endswith("xlsx") else rows.to_parquet)(tmp_path / name)
    for by in "score", "day", "digits":
        assert_frame_equal(ask(tmp_path / name, by=by).table, ask(rows, by=by).table)


def test_a_sheet_with_a_title_gaps_and_an_empty_or_hidden_neighbour(
    ask, speeches, by_party, tmp_path
):
    rows = [["Speeches, by party"], [], ["PARTY", "Text"], *speeches[["party", "text"]].to_numpy()]
    rows.insert(500, [])
    new, old = openpyxl.Workbook(), xlwt.Workbook()
    sheet, old_sheet = new.create_sheet("Speeches"), old.add_sheet("Speeches")
    for number, row in enumerate(rows):
        sheet.append(list(row))
        for at, cell in enumerate(row):
            old_sheet.write(number, at, cell)
    notes = new.create_sheet("Notes")
    notes["A1"], notes.sheet_state = "hidden", "hidden"
    new.save(tmp_path / "a.xlsx")
    old.save(tmp_path / "a.xls")
    for name in "a.xlsx", "a.xls":
        assert_frame_equal(ask(tmp_path / name).table, by_party.table)
    notes.sheet_state = "visible"
    new.save(tmp_path / "a.xlsx")
    with pytest.raises(cb.CountbridgeError, match="2 sheets with data: 'Speeches', 'Notes'"):
        ask(tmp_path / "a.xlsx")


def test_fields_within_objects_and_lists_of_words(ask, speeches, by_party, tmp_path):
    records = [{"by": {"party": row.party}, "text": [row.text]} for row in speeches.itertuples()]
    pl.DataFrame(records).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.json").write_text(json.dumps(records))
    for file in tmp_path.iterdir():
        assert_frame_equal(ask(file, by="by.party").table, by_party.table)


METADATA = {
    "a.parquet": lambda frame, file: frame.to_parquet(file),
    "a.feather": lambda frame, file: frame.to_feather(file),
    "a.xlsx": lambda frame, file: frame.to_excel(file, startrow=1),
    "a.dta": lambda frame, file: frame.astype({"party": "category"}).to_stata(file),
    "a.json": lambda frame, file: frame.to_json(file, orient="records"),
    "a.jsonl": lambda frame, file: frame.to_json(file, orient="records", lines=True),
}


def test_metadata_in_every_form(ask, speeches, tmp_path):
    (folder := tmp_path / "texts").mkdir()
    table = pd.DataFrame({"name": range(60), "party": speeches["party"][:60]})
    for name, text in speeches["text"][:60].items():
        (folder / f"{name}.txt").write_text(text)
    table.to_csv(tmp_path / "a.csv")
    for name, save in METADATA.items():
        save(table, tmp_path / name)
    expected = ask(folder, metadata=tmp_path / "a.csv").table
    forms = [*(tmp_path / name for name in METADATA), *(make(table) for make in IN_MEMORY.values())]
    for metadata in forms:
        assert_frame_equal(ask(folder, metadata=metadata).table, expected)
