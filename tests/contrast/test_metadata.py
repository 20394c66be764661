"""Folders of texts whose covariates come from a metadata table or from subfolders."""

import shutil

import pytest
from pandas.testing import assert_frame_equal

import countbridge as cb
from countbridge._io.tsv import read_table


@pytest.fixture(scope="module")
def talks(speeches, tmp_path_factory):
    """Return a folder of texts, and a table of its files in reading order."""
    folder = tmp_path_factory.mktemp("talks")
    table = speeches.head(120).sort_values("party", kind="stable", ignore_index=True)
    table["name"] = [f"Talk é {i:03}.txt" for i in table.index]
    for row in table.itertuples():
        (folder / row.party).mkdir(exist_ok=True)
        (folder / row.party / row.name).write_text(row.text)
    return folder, table


@pytest.fixture(scope="module")
def expected(run_contrast, talks):
    return run_contrast(talks[1], unit="speaker", control="year").table


@pytest.mark.parametrize(
    "file_names",
    [
        lambda table: table["name"],
        lambda table: table["name"].str.removesuffix(".txt").str.upper(),
        lambda table: table["party"] + "\\" + table["name"].str.normalize("NFD"),
    ],
)
def test_joined_metadata_matches_single_table(run_contrast, talks, expected, file_names, tmp_path):
    folder, table = talks
    metadata = table[["year", "party", "speaker"]].assign(doc_id=file_names(table)).iloc[::-1]
    saved = metadata.rename(columns=str.title).to_csv(sep=";", index=False)
    (tmp_path / "meta.csv").write_text(f"Our talks\n\n{saved};;;\n", encoding="utf-8-sig")
    for source in metadata, metadata.set_index("doc_id"), tmp_path / "meta.csv":
        assert_frame_equal(
            run_contrast(folder, metadata=source, unit="speaker", control="year").table, expected
        )


def test_subfolders_are_groups_of_whole_files(run_contrast, talks, tmp_path):
    folder, table = talks
    assert_frame_equal(
        run_contrast(folder, by="folder").table, run_contrast(table, unit="line").table
    )
    shutil.copytree(folder, tmp_path / "talks")
    (tmp_path / "talks/README").write_text("about these talks")
    with pytest.raises(cb.CountbridgeError, match="'README' is not in a subfolder"):
        run_contrast(tmp_path / "talks", by="folder")


def test_metadata_works_inside_corpus_folder_or_with_archive(
    command, talks, world, expected, tmp_path
):
    folder, table = shutil.copytree(talks[0], tmp_path / "talks"), talks[1]
    archive = shutil.make_archive(tmp_path / "packed", "zip", folder)
    table.drop(columns="text").to_csv(folder / "meta.csv")
    cb.write_vectors(world.truth, tmp_path / "vectors.txt")
    flags = "--by", "party", "--unit", "speaker", "--control", "year", "--word", "bank"
    for corpus in folder, archive:
        inputs = (
            "--corpus",
            corpus,
            "--metadata",
            folder / "meta.csv",
            "--vectors",
            tmp_path / "vectors.txt",
        )
        assert command("contrast", *inputs, *flags, "--out", tmp_path / "out")[0] == 0
        distance = read_table(tmp_path / "out/contrasts.tsv")["distance"].item()
        assert distance == pytest.approx(expected["distance"].item(), rel=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[2:], r"files without a row \(2 in all, such as 'Talk é 000.txt'"),
        (
            lambda t: t.iloc[[*range(120), 5]],
            r"name is repeated \(1 in all, such as 'Talk é 005.txt'",
        ),
        (
            lambda t: t.reindex(range(123)).fillna({"name": "lost.txt"}),
            r"rows without a file \(3 in all, such as 'lost.txt'",
        ),
        (lambda t: t.drop(columns="name"), "no column contains the name of any of the 120 files"),
        (lambda t: t.drop(columns="party"), "has no column 'party'; its columns are 'speaker'"),
    ],
)
def test_mismatched_metadata_raises_with_count_and_example(run_contrast, talks, change, message):
    with pytest.raises(cb.CountbridgeError, match=message):
        run_contrast(talks[0], metadata=change(talks[1].drop(columns="text")))


def test_ambiguous_file_name_raises(run_contrast, talks, tmp_path):
    folder, table = shutil.copytree(talks[0], tmp_path / "talks"), talks[1]
    (folder / "R" / table["name"][0]).write_text("w1 w2")
    with pytest.raises(
        cb.CountbridgeError, match=r"several files share \(1 in all, such as 'talk é 000"
    ):
        run_contrast(folder, metadata=table)


@pytest.fixture(scope="module")
def numbered_files(run_contrast, speeches, tmp_path_factory):
    """Return a folder of 1.txt to 120.txt, its metadata sorted by name, and the expected table."""
    folder, rows = tmp_path_factory.mktemp("numbered"), speeches[:120]
    table = rows.assign(file=[f"{i + 1}.txt" for i in rows.index]).sort_values("file")
    for row in table.itertuples():
        (folder / row.file).write_text(row.text)
    table.index = range(1, 121)
    return folder, table[["file", "party"]], run_contrast(table[["party", "text"]]).table


def test_file_name_column_beats_row_number(run_contrast, numbered_files, tmp_path):
    folder, table, expected = numbered_files
    table.to_csv(tmp_path / "a.csv")
    result = run_contrast(folder, metadata=tmp_path / "a.csv")
    assert_frame_equal(result.table, expected)
    result.save(tmp_path / "out")
    assert "joined on “file”" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("typos", [0, 1])
def test_tied_file_name_columns_raise(run_contrast, numbered_files, typos):
    folder, table, _ = numbered_files
    stems = table["file"].str.removesuffix(".txt").mask(table.index <= typos, "l")
    with pytest.raises(cb.CountbridgeError, match="'id' and 'file' both name the files"):
        run_contrast(folder, metadata=table.assign(file=stems).reset_index(names="id"))


@pytest.mark.parametrize("key", ["id", "speaker"])
def test_table_is_joined_on_shared_column(run_contrast, speeches, party_contrast, tmp_path, key):
    rows = speeches.rename_axis("id").reset_index()
    texts, metadata = rows[["id", "speaker", "text"]], rows[[key, "party"]].drop_duplicates()
    texts.to_csv(tmp_path / "t.csv")
    metadata[::-1].rename(columns=str.upper).reset_index(drop=True).to_csv(tmp_path / "m.csv")
    assert_frame_equal(
        run_contrast(tmp_path / "t.csv", metadata=tmp_path / "m.csv").table, party_contrast.table
    )
    assert_frame_equal(
        run_contrast(texts, metadata=metadata.astype({key: float})).table, party_contrast.table
    )
    with pytest.raises(cb.CountbridgeError, match=f"line 1: .* has no row with {key}"):
        run_contrast(texts, metadata=metadata[1:])
    with pytest.raises(cb.CountbridgeError, match=f"has several rows with {key}"):
        run_contrast(texts, metadata=metadata.iloc[[0, 0]])


def test_line_wrapping_in_one_group_has_no_effect(run_contrast, speeches, tmp_path):
    rows = speeches[:120].sort_values("party", kind="stable", ignore_index=True)
    for i, row in rows.iterrows():
        (tmp_path / row["party"]).mkdir(exist_ok=True)
        text = row["text"].replace(" ", "\n", 9 * (row["party"] == "R"))
        (tmp_path / row["party"] / f"{i:03}.txt").write_text(text)
    assert_frame_equal(
        run_contrast(tmp_path, by="folder").table, run_contrast(rows, unit="line").table
    )
