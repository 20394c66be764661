"""Writing loses nothing: not an old output, its permissions, or what a log already holds."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from countbridge import CountbridgeWarning
from countbridge._io.atomic import atomic_file, atomic_files, atomic_folder, write_text
from countbridge._io.tsv import table_text


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def python(program, **options):
    imports = "import os; from countbridge._io.atomic import *\n"
    return subprocess.run([sys.executable, "-c", imports + program], **options)


def test_standard_output_is_appended_to(tmp_path):
    (tmp_path / "log").write_text("old\n")
    with (tmp_path / "log").open("a") as log:
        python("write_text('/dev/stdout', 'new\\n'); print('last')", stdout=log, check=True)
    assert contents(tmp_path) == {"log": "old\nnew\nlast\n"}


def test_permissions_are_kept(tmp_path):
    for _ in range(2):
        with atomic_folder(tmp_path / "map") as draft:
            (draft / "a").touch()
        write_text(tmp_path / "file", "text")
        paths = [tmp_path / name for name in ("file", "map", "map/a")]
        modes = [path.stat().st_mode & 0o777 for path in paths]
        for path, mode in zip(paths, (0o600, 0o700, 0o640), strict=True):
            path.chmod(mode)
    assert modes == [0o600, 0o700, 0o640]


@pytest.mark.parametrize("has_moved", [False, True])
@pytest.mark.parametrize("moves", range(4))
def test_an_interrupt_leaves_both_old_files(tmp_path, monkeypatch, moves, has_moved):
    turns, replace = iter(range(99)), Path.replace

    def interrupted(source, destination):
        is_now = next(turns) == moves
        if has_moved or not is_now:
            replace(source, destination)
        if is_now:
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


def test_a_killed_writers_draft_is_cleared_and_a_live_ones_is_not(tmp_path):
    with atomic_file(tmp_path / "live") as draft:
        draft.write_text("whole")
        python("with atomic_file('a') as d: d.write_text('half'); os._exit(9)", cwd=tmp_path)
        assert len(list(tmp_path.glob(".partial-*"))) == 2
        write_text(tmp_path / "b", "next")
    assert contents(tmp_path) == {"live": "whole", "b": "next"}


def test_another_hosts_draft_is_cleared_only_when_it_is_old(tmp_path):
    (tmp_path / ".partial-young").mkdir()
    (tmp_path / ".partial-old").mkdir()
    os.utime(tmp_path / ".partial-old", (0, 0))
    write_text(tmp_path / "a", "")
    assert sorted(os.listdir(tmp_path)) == [".partial-young", "a"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("word", ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x"])
def test_a_word_that_a_spreadsheet_would_run_is_kept_with_a_warning(word):
    table_text(pd.DataFrame({"word": ["-", "--", "=", "-5", "@abc", "a=b"]}), "t.tsv")
    with pytest.warns(CountbridgeWarning, match=r"t\.tsv.*formula"):
        assert table_text(pd.DataFrame({"word": [word]}), "t.tsv") == f"word\n{word}\n"
