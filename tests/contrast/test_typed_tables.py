"""Frames and binary files, whose columns have types. Other libraries write them all."""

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


def test_a_sheet_with_a_title_gaps_and_an_empty_or_hidden_neighbour(ask, speeches, tmp_path):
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
        assert_frame_equal(ask(tmp_path / name).table, ask(unit="line").table)
    notes.sheet_state = "visible"
    new.save(tmp_path / "a.xlsx")
    with pytest.raises(cb.CountbridgeError, match="2 sheets with data: 'Speeches', 'Notes'"):
        ask(tmp_path / "a.xlsx")


def test_fields_within_objects_and_lists_of_words(ask, speeches, by_party, tmp_path):
    records = [
        {"by": {"party": row.party, "id": row.speaker}, "text": [row.text]}
        for row in speeches.itertuples()
    ]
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


def test_a_merged_cell_holds_for_its_whole_range(ask, speeches, tmp_path):
    rows = speeches.sort_values(["party", "speaker"])
    rows.set_index(["party", "speaker", "year"]).to_excel(tmp_path / "a.xlsx", startrow=1)
    workbook = openpyxl.load_workbook(tmp_path / "a.xlsx")
    for row in 1, 1004:
        workbook.active.cell(row, 1, "A bank of speeches")
        workbook.active.merge_cells(f"A{row}:D{row}")
    workbook.save(tmp_path / "a.xlsx")
    assert_frame_equal(ask(tmp_path / "a.xlsx").table, ask(rows).table)


def test_a_formula_with_no_stored_value_is_refused_where_it_matters(ask, speeches, tmp_path):
    speeches.assign(size="=LEN(D2)").to_excel(tmp_path / "a.xlsx", index=False, engine="openpyxl")
    assert_frame_equal(ask(tmp_path / "a.xlsx").table, ask().table)
    for options in {"control": "size"}, {"field": "size"}:
        with pytest.raises(cb.CountbridgeError, match="cell E2 has a formula with no stored value"):
            ask(tmp_path / "a.xlsx", **options)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "frame"])
def test_a_qualtrics_export_gives_only_its_answers(ask, speeches, by_party, tmp_path, name):
    questions = ["Who are you?", "Which party?", "When?", "Say more,\nabout a bank"]
    ids = [json.dumps({"ImportId": f"QID{at}"}) for at in range(4)]
    export = pd.concat([pd.DataFrame([questions, ids], columns=speeches.columns), speeches])
    if name != "frame":
        (export.to_csv if "csv" in name else export.to_excel)(
            export := tmp_path / name, index=False
        )
    assert_frame_equal(ask(export).table, by_party.table)


def test_a_field_of_a_struct_has_its_own_type(ask, speeches, tmp_path):
    rows = speeches.assign(age=20 + speeches.index % 39)
    users = rows[["age", "party"]].to_dict("records")
    pa.parquet.write_table(pa.table({"user": users, "text": rows["text"]}), tmp_path / "a.parquet")
    found = ask(tmp_path / "a.parquet", by="user.age").table
    assert_frame_equal(found.assign(term="age"), ask(rows, by="age").table)


TYPED = {
    "whole categories": lambda rows: pd.Categorical(np.array([9, 22, 30])[rows.index % 3]),
    "periods": lambda rows: pd.PeriodIndex(rows["year"].astype(str) + "-03", freq="M"),
    "intervals": lambda rows: pd.cut(rows["speaker"], [-1, 4, 10, 40]),
}


@pytest.mark.parametrize(
    ("kind", "suffix"),
    [each for each in product(TYPED, ("parquet", "feather")) if each != ("intervals", "parquet")],
)
def test_pandas_own_types_read_as_from_the_frame(ask, speeches, tmp_path, kind, suffix):
    """pandas cannot write its categories of intervals as Parquet."""
    rows = speeches[["text"]].assign(by=TYPED[kind](speeches))
    getattr(rows, f"to_{suffix}")(tmp_path / "a")
    expected = ask(rows, by="by")
    assert_frame_equal(ask(tmp_path / "a", by="by").table, expected.table)
    assert ask(tmp_path / "a", by="by").vectors("bank").words == expected.vectors("bank").words
    first = {"whole categories": "9", "periods": "1990-03 to 1991-03", "intervals": "(-1, 4]"}
    assert expected.vectors("bank").words[0] == first[kind]


def test_frames_with_unusual_columns(ask, speeches, by_party, tmp_path):
    wide = pl.from_pandas(speeches).with_columns(id=pl.int_range(1000).cast(pl.Int128))
    wide.write_parquet(tmp_path / "wide.parquet")
    as_bytes = wide.drop("id").cast({"text": pl.Binary, "party": pl.Binary})
    as_bytes.write_parquet(tmp_path / "bytes.parquet")
    (indexed := speeches.set_index("party")).to_parquet(tmp_path / "indexed.parquet")
    for corpus in wide, wide.lazy(), indexed, *tmp_path.iterdir():
        assert_frame_equal(ask(corpus).table, by_party.table)
    speeches.set_axis(pd.RangeIndex(1, 1001, name="id")).to_parquet(tmp_path / "range.parquet")
    assert_frame_equal(ask(tmp_path / "range.parquet", unit="id").table, ask(unit="line").table)


def test_a_dataset_gives_what_its_transform_yields(ask, speeches, by_party):
    def restored(batch):
        return batch | {"text": [text.replace("river", "bank") for text in batch["text"]]}

    hidden = speeches.assign(text=speeches["text"].str.replace("bank", "river"))
    dataset = datasets.Dataset.from_pandas(hidden).with_transform(restored)
    assert_frame_equal(ask(dataset).table, by_party.table)


def test_a_time_with_a_zone_stays_in_its_own_year(ask, speeches):
    eve = speeches["year"].map("{}-12-31T23:30:00-05:00".format)
    expected = ask(by="year", periods=[1995]).vectors("bank").table["uses"].tolist()
    for times in eve, pd.to_datetime(eve):
        found = ask(speeches.assign(year=times), by="year", periods=[1995])
        assert found.vectors("bank").table["uses"].tolist() == expected


def test_statas_codes_may_share_a_label_or_form_a_scale(ask, speeches, by_party, tmp_path):
    rows = speeches.assign(party=speeches["speaker"] % 4, scale=1 + speeches.index % 7)
    labels = {"party": dict(enumerate("DRDR")), "scale": {1: "Left", 7: "Right"}}
    rows.to_stata(tmp_path / "a.dta", version=118, value_labels=labels)
    assert_frame_equal(ask(tmp_path / "a.dta").table, by_party.table)
    options = {"by": "scale", "as_number": "scale"}
    assert_frame_equal(ask(tmp_path / "a.dta", **options).table, ask(rows, **options).table)


def test_partitions_are_columns_and_bookkeeping_is_no_data(ask, speeches, tmp_path):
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
        assert_frame_equal(ask(folder).table, ask(rows).table)
