"""The second promise, for what commands stored: maps of versions 2 and 3, and their folders."""

import json

import numpy as np
import pandas as pd
import pytest

import countbridge as cb
from countbridge._io.tsv import read_table
from countbridge._native.matrices import unit_rows
from countbridge._training.model import read_trained


@pytest.fixture
def folder(unpack, tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(tmp_path, "82aaa23"))
    return tmp_path


@pytest.mark.parametrize(("written_by", "version"), [("82a68bd", 2), ("82aaa23", 3)])
def test_a_map_gives_what_its_release_gave(unpack, tmp_path, written_by, version):
    folder = unpack(tmp_path, written_by)
    assert json.loads((folder / "map/meta.json").read_text())["version"] == version
    then, text = json.loads((folder / "map.json").read_text()), folder / "tiny.txt"
    cb.load(folder / "map").save(folder / "again")
    for bridge in cb.load(folder / "map"), cb.load(folder / "again"):
        assert bridge.quality.to_dict("list") == then["quality"]
        parts = bridge.explain(word="w60")
        assert parts["context"].tolist() == then["explained"]["context"]
        assert parts["share"].tolist() == pytest.approx(then["explained"]["share"], abs=1e-4)
        # The text has `3.5`, which those releases cut in two.
        now = bridge.induce(text, then["words"])
        cosines = np.sum(unit_rows(now.vectors) * unit_rows(np.float32(then["vectors"])), axis=1)
        assert cosines.mean() >= 0.99
        (folder / "cut.txt").write_text(text.read_text().replace("3.5", "3 5"))
        same = bridge.induce(folder / "cut.txt", then["words"])
        np.testing.assert_allclose(same.vectors, then["vectors"], atol=1e-3)
        np.testing.assert_allclose(
            same.table["expected_cosine"], then["expected_cosine"], atol=1e-3
        )


def test_vectors_that_were_imported_from_a_file(folder):
    words, mine = read_table("results/tiny/vocab.tsv")["word"], cb.read_vectors("mine.txt")
    expected = [mine[word] if word in mine else np.zeros(4) for word in words]
    assert np.array_equal(read_trained("results/tiny/vectors/mine"), expected)


def test_old_tables_keep_the_apostrophes_that_belong_to_their_words(folder):
    assert {"=w1+w2", "'=w3"} <= set(read_table("results/tiny/tables/words.tsv")["word"])


@pytest.mark.parametrize(
    ("line", "out"),
    [
        ("contrast --corpus years.csv --by year --word w8", "contrasted"),
        ("count --corpus tiny.txt --min-count 20", "counted"),
        ("compare mine.txt mine.txt --seed 1", "compared"),
    ],
)
def test_a_new_run_replaces_an_old_folder_and_keeps_its_columns(folder, command, line, out):
    before = {file: file.read_bytes() for file in (folder / out).iterdir()}
    columns = {file: list(pd.read_table(file, quoting=3)) for file in (folder / out).glob("*.tsv")}
    assert command(*line.split(), "--out", out)[0] == 0
    added = {file.name for file in set((folder / out).iterdir()) ^ set(before)}
    assert added <= {"intervals.pdf", "timeline.pdf", "vectors.tsv"}
    assert any(file.read_bytes() != content for file, content in before.items())
    for file, names in columns.items():
        assert list(pd.read_table(file, quoting=3))[: len(names)] == names
    for file in (folder / out).glob("settings.json"):
        assert set(json.loads(before[file])) <= set(json.loads(file.read_text()))
