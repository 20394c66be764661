"""Backward compatibility of command outputs: maps from version 2 on, and output folders."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import countbridge as cb
from countbridge._io.tsv import read_table
from countbridge._native.matrices import unit_rows
from countbridge._text.files import corpus_files
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import read_trained


@pytest.fixture(params=["82aaa23", "f51143a"])
def folder(request, unpack, tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(tmp_path, request.param))
    return tmp_path


@pytest.mark.parametrize(
    ("written_by", "version"), [("82a68bd", 2), ("82aaa23", 3), ("f51143a", 4)]
)
def test_old_map_reproduces_its_recorded_results(unpack, tmp_path, written_by, version):
    folder = unpack(tmp_path, written_by)
    assert json.loads((folder / "map/meta.json").read_text())["version"] == version
    recorded, text = json.loads((folder / "map.json").read_text()), folder / "tiny.txt"
    cb.load(folder / "map").save(folder / "again")
    for bridge in cb.load(folder / "map"), cb.load(folder / "again"):
        assert bridge.quality.to_dict("list") == recorded["quality"]
        explanation = bridge.explain(word="w60")
        assert explanation["context"].tolist() == recorded["explained"]["context"]
        assert explanation["share"].tolist() == pytest.approx(
            recorded["explained"]["share"], abs=1e-4
        )
        induced = bridge.induce(text, recorded["words"])
        cosines = np.sum(
            unit_rows(induced.vectors) * unit_rows(np.float32(recorded["vectors"])), axis=1
        )
        assert cosines.mean() >= 0.99
        number = "3 5" if version < 4 else "3.5"  # as that release tokenised it
        (folder / "retokenized.txt").write_text(text.read_text().replace("3.5", number))
        retokenized = bridge.induce(folder / "retokenized.txt", recorded["words"])
        np.testing.assert_allclose(retokenized.vectors, recorded["vectors"], atol=1e-3)
        np.testing.assert_allclose(
            retokenized.table["expected_cosine"], recorded["expected_cosine"], atol=1e-3
        )


def test_old_imported_vectors_are_read(folder):
    words, imported = read_vocab("results/tiny/vocab.tsv").words, cb.read_vectors("mine.txt")
    expected = [imported[word] if word in imported else np.zeros(4) for word in words]
    assert np.array_equal(read_trained("results/tiny/vectors/mine"), expected)


def test_old_tables_keep_leading_apostrophes_in_words(folder):
    assert {"=w1+w2", "'=w3"} <= set(read_table("results/tiny/tables/words.tsv")["word"])


def test_version_2_contrast_folder_is_read(unpack, tmp_path):
    folder = unpack(tmp_path, "f51143a") / "contrasted"
    settings = json.loads((folder / "settings.json").read_text())
    tables = {file.stem: read_table(file) for file in folder.glob("*.tsv")}
    assert (settings["version"], len(tables)) == (2, 7)
    assert all(set(table["word"]) == {"w7", "w60"} for table in tables.values())
    tokens = (tmp_path / "tiny.txt").read_text().split()
    assert tables["contrasts"]["occurrences"].tolist() == [tokens.count("w7"), tokens.count("w60")]
    for name in "axes", "similarity":
        assert tables[name]["group"].tolist() == 2 * settings["groups"]


@pytest.mark.parametrize(
    ("line", "out"),
    [
        ("contrast --corpus years.csv --by year --word w8 --near w9 --axis w1:w70", "contrasted"),
        ("count --corpus tiny.txt --min-count 20", "counted"),
        ("compare mine.txt mine.txt --seed 1", "compared"),
    ],
)
def test_new_run_replaces_old_folder_and_keeps_columns(folder, command, line, out):
    before = {file: file.read_bytes() for file in (folder / out).iterdir()}
    columns = {file: list(pd.read_table(file, quoting=3)) for file in (folder / out).glob("*.tsv")}
    assert command(*line.split(), "--out", out)[0] == 0
    added = {file.name for file in set((folder / out).iterdir()) ^ set(before)}
    figures = product(("axes", "similarity", "intervals", "timeline"), ("tsv", "png", "svg", "pdf"))
    allowed_additions = {".countbridge.json", "before-0.3.0", "vectors.tsv", "word_vectors.bin"}
    assert added <= {*allowed_additions, *map(".".join, figures)}
    # The old files have no checksums to show whether they were edited, so they are backed up.
    kept = {file.name: file.read_bytes() for file in (folder / out / "before-0.3.0").iterdir()}
    assert kept == {file.name: old for file, old in before.items() if file.suffix != ".npz"}
    assert corpus_files([folder / out, "tiny.txt"]) == [Path("tiny.txt")]
    assert any(file.read_bytes() != content for file, content in before.items())
    for file, names in columns.items():
        assert list(pd.read_table(file, quoting=3))[: len(names)] == names
    for file in (folder / out).glob("settings.json"):
        assert set(json.loads(before[file])) <= set(json.loads(file.read_text()))


@pytest.mark.parametrize("saved_version", [1, 4])
def test_resaving_old_map_removes_rare_words(tmp_path, saved_version):
    """Release 0.2.0 re-saved old maps as version 4 without removing their rare words."""
    old = cb.load(Path(__file__).with_name("data") / "map_v1")
    vocab, known = old.fitted.feature_spec.vocab, set(old.fitted.known_forms)
    private_word = next(word for word in vocab.words if word not in known)
    known_word = next(word for word in vocab.words if word in known)
    counts = np.where(np.isin(vocab.words, [private_word, known_word]), 2, vocab.counts)
    feature_spec = replace(old.fitted.feature_spec, vocab=replace(vocab, counts=counts))
    old.fitted = replace(old.fitted, feature_spec=feature_spec)
    if saved_version == 4:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("countbridge._bridge.stored.strip_rare_words", lambda fitted: fitted)
            old.save(tmp_path / "stamped")
        old = cb.load(tmp_path / "stamped")
    assert len(old.explain(word=private_word)) > 3
    old.save(tmp_path / "new")
    new = cb.load(tmp_path / "new")
    assert not any(f'"{private_word}"' in file.read_text() for file in tmp_path.glob("new/*.json"))
    with pytest.raises(cb.CountbridgeError, match="keeps no contexts"):
        new.explain(word=known_word)
    others = [word for word in vocab.words[:40] if word not in (private_word, known_word)]
    assert not any(known_word in set(new.explain(word=word, top=999)["context"]) for word in others)
    before, after = (bridge.induce([others], others).vectors for bridge in (old, new))
    assert np.sum(unit_rows(before) * unit_rows(after), axis=1).min() > 0.95
