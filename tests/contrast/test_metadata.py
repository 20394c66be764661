"""A folder of texts, with its covariates in a table or in its subfolders."""

import shutil

import pytest
from pandas.testing import assert_frame_equal

import countbridge as cb
from countbridge._io.tsv import read_table


@pytest.fixture(scope="module")
def files(speeches, tmp_path_factory):
    """The folder, and a table of its files in the order in which they are read."""
    folder = tmp_path_factory.mktemp("talks")
    table = speeches.head(120).sort_values("party", kind="stable", ignore_index=True)
    table["name"] = [f"Talk é {at:03}.txt" for at in table.index]
    for row in table.itertuples():
        (folder / row.party).mkdir(exist_ok=True)
        (folder / row.party / row.name).write_text(row.text)
    return folder, table


@pytest.fixture(scope="module")
def expected(ask, files):
    return ask(files[1], unit="speaker", control="year").table


@pytest.mark.parametrize(
    "named",
    [
        lambda table: table["name"],
        lambda table: table["name"].str.removesuffix(".txt").str.upper(),
        lambda table: table["party"] + "\\" + table["name"].str.normalize("NFD"),
    ],
)
def test_a_joined_table_gives_what_one_table_gives(ask, files, expected, named, tmp_path):
    folder, table = files
    metadata = table[["year", "party", "speaker"]].assign(doc_id=named(table)).iloc[::-1]
    saved = metadata.rename(columns=str.title).to_csv(sep=";", index=False)
    (tmp_path / "meta.csv").write_text(f"Our talks\n\n{saved};;;\n", encoding="utf-8-sig")
    for given in metadata, metadata.set_index("doc_id"), tmp_path / "meta.csv":
        assert_frame_equal(
            ask(folder, metadata=given, unit="speaker", control="year").table, expected
        )


def test_subfolders_are_groups_of_whole_files(ask, files, tmp_path):
    folder, table = files
    assert_frame_equal(ask(folder, by="folder").table, ask(table, unit="line").table)
    shutil.copytree(folder, tmp_path / "talks")
    (tmp_path / "talks/README").write_text("about these talks")
    with pytest.raises(cb.CountbridgeError, match="in no subfolder: 1, such as 'README'"):
        ask(tmp_path / "talks", by="folder")


def test_the_table_may_lie_among_the_texts_or_they_in_an_archive(
    command, files, world, expected, tmp_path
):
    folder, table = shutil.copytree(files[0], tmp_path / "talks"), files[1]
    archive = shutil.make_archive(tmp_path / "packed", "zip", folder)
    table.drop(columns="text").to_csv(folder / "meta.csv")
    cb.write_vectors(world.truth, tmp_path / "vectors.txt")
    asked = "--by", "party", "--unit", "speaker", "--control", "year", "--word", "bank"
    for corpus in folder, archive:
        given = (
            "--corpus",
            corpus,
            "--metadata",
            folder / "meta.csv",
            "--vectors",
            tmp_path / "vectors.txt",
        )
        assert command("contrast", *given, *asked, "--out", tmp_path / "out")[0] == 0
        found = read_table(tmp_path / "out/contrasts.tsv")["distance"].item()
        assert found == pytest.approx(expected["distance"].item(), rel=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[2:], "files without a row: 2, such as 'Talk é 000.txt'"),
        (lambda t: t.iloc[[*range(120), 5]], "name is repeated: 1, such as 'Talk é 005.txt'"),
        (
            lambda t: t.reindex(range(123)).fillna({"name": "lost.txt"}),
            "rows without a file: 3, such as 'lost.txt'",
        ),
        (lambda t: t.drop(columns="name"), "no column names any of the 120 files"),
        (lambda t: t.drop(columns="party"), "has no column 'party'; its columns are 'speaker'"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_with_a_count_and_an_example(
    ask, files, change, message
):
    with pytest.raises(cb.CountbridgeError, match=message):
        ask(files[0], metadata=change(files[1].drop(columns="text")))


def test_two_files_of_one_name_need_their_folders(ask, files, tmp_path):
    folder, table = shutil.copytree(files[0], tmp_path / "talks"), files[1]
    (folder / "R" / table["name"][0]).write_text("w1 w2")
    with pytest.raises(cb.CountbridgeError, match="several files share: 1, such as 'talk é 000"):
        ask(folder, metadata=table)


@pytest.fixture(scope="module")
def numbered(ask, speeches, tmp_path_factory):
    """Texts 1.txt to 120.txt, their table in the order of their names, and the right result."""
    folder, rows = tmp_path_factory.mktemp("numbered"), speeches[:120]
    table = rows.assign(file=[f"{at + 1}.txt" for at in rows.index]).sort_values("file")
    for row in table.itertuples():
        (folder / row.file).write_text(row.text)
    table.index = range(1, 121)
    return folder, table[["file", "party"]], ask(table[["party", "text"]]).table


def test_a_running_number_does_not_win_over_the_files_names(ask, numbered, tmp_path):
    folder, table, expected = numbered
    table.to_csv(tmp_path / "a.csv")
    result = ask(folder, metadata=tmp_path / "a.csv")
    assert_frame_equal(result.table, expected)
    result.save(tmp_path / "out")
    assert "joined on “file”" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("typos", [0, 1])
def test_columns_that_name_the_files_equally_well_are_refused(ask, numbered, typos):
    folder, table, _ = numbered
    stems = table["file"].str.removesuffix(".txt").mask(table.index <= typos, "l")
    with pytest.raises(cb.CountbridgeError, match="'id' and 'file' both name the files"):
        ask(folder, metadata=table.assign(file=stems).reset_index(names="id"))


@pytest.mark.parametrize("key", ["id", "speaker"])
def test_a_table_is_joined_to_metadata_by_their_shared_column(
    ask, speeches, by_party, tmp_path, key
):
    rows = speeches.rename_axis("id").reset_index()
    texts, about = rows[["id", "speaker", "text"]], rows[[key, "party"]].drop_duplicates()
    texts.to_csv(tmp_path / "t.csv")
    about[::-1].rename(columns=str.upper).reset_index(drop=True).to_csv(tmp_path / "m.csv")
    assert_frame_equal(ask(tmp_path / "t.csv", metadata=tmp_path / "m.csv").table, by_party.table)
    assert_frame_equal(ask(texts, metadata=about.astype({key: float})).table, by_party.table)
    with pytest.raises(cb.CountbridgeError, match=f"line 1: .* has no row with {key}"):
        ask(texts, metadata=about[1:])
    with pytest.raises(cb.CountbridgeError, match=f"has several rows with {key}"):
        ask(texts, metadata=about.iloc[[0, 0]])


def test_wrapping_one_groups_files_changes_nothing(ask, speeches, tmp_path):
    rows = speeches[:120].sort_values("party", kind="stable", ignore_index=True)
    for at, row in rows.iterrows():
        (tmp_path / row["party"]).mkdir(exist_ok=True)
        text = row["text"].replace(" ", "\n", 9 * (row["party"] == "R"))
        (tmp_path / row["party"] / f"{at:03}.txt").write_text(text)
    assert_frame_equal(ask(tmp_path, by="folder").table, ask(rows, unit="line").table)
