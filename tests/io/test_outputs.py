"""Atomic writes, crash recovery, formula escaping and path anonymisation."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from countbridge._io.atomic import atomic_file, atomic_files, atomic_folder, write_text
from countbridge._io.folders import Format, read_folder
from countbridge._io.paths import anonymize_paths
from countbridge._io.tsv import format_tsv, read_table, write_table


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def run_python(program, **options):
    imports = "import os; from countbridge._io.atomic import *\n"
    return subprocess.run([sys.executable, "-c", imports + program], **options)


def test_writing_to_stdout_appends(tmp_path):
    (tmp_path / "log").write_text("old\n")
    with (tmp_path / "log").open("a") as log:
        run_python("write_text('/dev/stdout', 'new\\n'); print('last')", stdout=log, check=True)
    assert contents(tmp_path) == {"log": "old\nnew\nlast\n"}


def test_overwriting_preserves_permissions(tmp_path):
    for _ in range(2):
        with atomic_folder(tmp_path / "map") as draft:
            (draft / "a").touch()
        write_text(tmp_path / "file", "text")
        paths = [tmp_path / name for name in ("file", "map", "map/a")]
        modes = [path.stat().st_mode & 0o777 for path in paths]
        for path, mode in zip(paths, (0o600, 0o700, 0o640), strict=True):
            path.chmod(mode)
    assert modes == [0o600, 0o700, 0o640]


@pytest.mark.parametrize("after_rename", [False, True])
@pytest.mark.parametrize("n_renames", range(4))
def test_interrupt_rolls_back_all_files(tmp_path, monkeypatch, n_renames, after_rename):
    counter, replace = iter(range(99)), Path.replace

    def interrupted(source, destination):
        should_interrupt = next(counter) == n_renames
        if after_rename or not should_interrupt:
            replace(source, destination)
        if should_interrupt:
            raise KeyboardInterrupt

    def write(text):
        with atomic_files(tmp_path / "a", tmp_path / "b") as drafts:
            for draft in drafts:
                draft.write_text(text)

    write("old")
    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write("new")
    assert contents(tmp_path) == {"a": "old", "b": "old"}


def test_only_abandoned_drafts_are_removed(tmp_path):
    with atomic_file(tmp_path / "live") as draft:
        draft.write_text("whole")
        run_python("with atomic_file('a') as d: d.write_text('half'); os._exit(9)", cwd=tmp_path)
        assert len(list(tmp_path.glob(".partial-*"))) == 2
        write_text(tmp_path / "b", "next")
    assert contents(tmp_path) == {"live": "whole", "b": "next"}


def test_draft_from_another_host_is_removed_after_timeout(tmp_path):
    (tmp_path / ".partial-young").mkdir()
    (tmp_path / ".partial-old").mkdir()
    os.utime(tmp_path / ".partial-old", (0, 0))
    write_text(tmp_path / "a", "")
    assert sorted(os.listdir(tmp_path)) == [".partial-young", "a"]


KILL_AT_RENAME = """
from pathlib import Path
renames, replace = iter(range(99)), Path.replace
Path.replace = lambda *paths: os._exit(9) if next(renames) == {} else replace(*paths)
"""


@pytest.mark.parametrize("n_renames", range(5))
def test_next_write_completes_killed_swap(tmp_path, n_renames):
    for name in "abc":
        (tmp_path / name).write_text("old")
    program = (
        "with atomic_files('a', 'b', stale=[Path('c')]) as d: [f.write_text('new') for f in d]"
    )
    assert run_python(KILL_AT_RENAME.format(n_renames) + program, cwd=tmp_path).returncode == 9
    write_text(tmp_path / "d", "next")
    assert contents(tmp_path) == {"a": "new", "b": "new", "d": "next"}


def test_reading_recovers_folder_after_killed_swap(tmp_path):
    program = """
from countbridge._io.folders import Format, write_folder
with write_folder('map', Format('map', 1)) as folder: folder.meta['run'] = {}
"""
    run_python(program.format(1), cwd=tmp_path, check=True)
    assert run_python(KILL_AT_RENAME.format(1) + program.format(2), cwd=tmp_path).returncode == 9
    assert not (tmp_path / "map").exists()
    assert read_folder(tmp_path / "map", Format("map", 1)).meta == {"run": 2}
    assert os.listdir(tmp_path) == ["map"]


def test_recovery_does_not_overwrite_newer_file(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("old")
    program = "with atomic_files('a', 'b') as d: [f.write_text('new') for f in d]"
    run_python(KILL_AT_RENAME.format(2) + program, cwd=tmp_path)
    (tmp_path / "a").write_text("mine")
    write_text(tmp_path / "c", "next")
    assert (tmp_path / "a").read_text() == "mine"


@pytest.mark.parametrize("word", ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", '"=1"', " =A1", "'=1+1"])
def test_spreadsheet_formulas_are_escaped(word, tmp_path):
    plain = pd.DataFrame({"word": ["-", "--", "=", "-5", "'tis", "a=b"]})
    assert format_tsv(plain).split()[1:] == plain["word"].tolist()
    assert format_tsv(pd.DataFrame({"word": [word]})) == f"word\n'{word}\n"
    write_table(tmp_path / "split.tsv", pd.DataFrame({"word": [word]}), escape_formulas=False)
    assert (tmp_path / "split.tsv").read_text() == f"word\n{word}\n"
    assert read_table(tmp_path / "split.tsv", escape_formulas=False)["word"].tolist() == [word]


@given(st.lists(st.tuples(*[st.text("'\"=-@ a1.", min_size=1)] * 2), min_size=1))
def test_any_text_round_trips_through_tsv(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("table") / "words.tsv"
    write_table(path, pd.DataFrame([(*row, 1) for row in rows], columns=["a", "b", "n"]))
    assert list(read_table(path, "ab")[["a", "b"]].itertuples(index=False)) == rows


def test_anonymised_paths_hide_user_folders(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    paths = [tmp_path / name for name in ("project/texts/a.txt", "1900/b.txt", "2000/b.txt")]
    assert anonymize_paths([*paths, "c/d"]) == ["texts/a.txt", "1900/b.txt", "2000/b.txt", "c/d"]
