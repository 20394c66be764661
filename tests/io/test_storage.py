import errno
import json

import numpy as np
import pandas as pd
import pytest

from countbridge import CountbridgeError, CountbridgeWarning
from countbridge._io import checkpoints
from countbridge._io.atomic import atomic_file, write_text
from countbridge._io.folders import Format, read_folder, write_folder
from countbridge._io.tsv import read_table, write_table

THING = Format("thing", 1)


def save(path, format=THING):
    with write_folder(path, format) as folder:
        folder.array("values", np.arange(100))


def test_full_disk_raises_and_keeps_old_file(tmp_path):
    def fill_the_disk():
        with atomic_file(tmp_path / "out.txt") as draft:
            draft.write_text("half")
            raise OSError(errno.ENOSPC, "No space left on device")

    write_text(tmp_path / "out.txt", "old")
    with pytest.raises(CountbridgeError, match=r"out\.txt: cannot be written: No space"):
        fill_the_disk()
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.txt": "old"}


def test_folder_with_user_files_is_not_replaced(tmp_path):
    save(tmp_path / "thing")
    save(tmp_path / "thing")
    (tmp_path / "thing" / "notes.txt").write_text("mine")
    with pytest.raises(CountbridgeError, match=r"notes\.txt"):
        save(tmp_path / "thing")
    assert (tmp_path / "thing" / "notes.txt").read_text() == "mine"


def test_newer_format_version_raises(tmp_path):
    save(tmp_path / "later", Format("thing", 2))
    with pytest.raises(CountbridgeError, match="upgrade"):
        read_folder(tmp_path / "later", THING)


def test_corrupt_array_or_manifest_raises(tmp_path):
    save(tmp_path / "cut")
    (tmp_path / "cut/values.npy").write_bytes((tmp_path / "cut/values.npy").read_bytes()[:-8])
    with pytest.raises(CountbridgeError, match=r"values\.npy: is damaged"):
        read_folder(tmp_path / "cut", THING).array("values")
    manifest = json.loads((tmp_path / "cut/meta.json").read_text())
    (tmp_path / "cut/meta.json").write_text(json.dumps(manifest | {"meta": {"l2": 1}}))
    with pytest.raises(CountbridgeError, match=r"meta\.json: is damaged"):
        read_folder(tmp_path / "cut", THING)


def test_table_round_trips_and_truncation_is_detected(tmp_path):
    table = pd.DataFrame({"word": ["NA", '"', "1", "null"], "score": [0.5, np.nan, 1e-7, 2]})
    write_table(tmp_path / "t.tsv", table)
    assert read_table(tmp_path / "t.tsv").equals(table)
    (tmp_path / "t.tsv").write_text((tmp_path / "t.tsv").read_text()[:-1])
    with pytest.raises(CountbridgeError, match=r"t\.tsv: is damaged"):
        read_table(tmp_path / "t.tsv")


def test_mismatched_or_corrupt_checkpoint_is_ignored(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_MIN_SECONDS", 0)
    checkpoints.Checkpoint(tmp_path / "saved", "a").save_if_due({"state": np.ones(3)})
    assert checkpoints.Checkpoint(tmp_path / "saved", "a").load()["state"].sum() == 3
    assert not checkpoints.Checkpoint(tmp_path / "saved", "b").load()
    (tmp_path / "saved/state.npy").write_bytes(b"")
    with pytest.warns(CountbridgeWarning, match="from scratch"):
        assert not checkpoints.Checkpoint(tmp_path / "saved", "a").load()
