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
    assert_frame_equal(ask(folder, by="folder").table, ask(table).table)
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
    with pytest.raises(cb.CountbridgeError, match="give the corpus as files"):
        ask(table, metadata=table)
