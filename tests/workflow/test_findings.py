"""A run with other settings or other text keeps the findings that it would replace."""

import json
import os
from pathlib import Path

import pytest

from countbridge import CountbridgeError
from countbridge._workflow.findings import keep_earlier_findings
from countbridge._workflow.launch import launch

RESULTS = Path("results/talks")
FINDINGS = ["tables/rmse.tsv", "seeds/1/tables/rmse.tsv", "figures/a.png", "report.html"]


@pytest.fixture
def start(tmp_path, monkeypatch, capsys):
    """Do what a run does before its first job. Returns what that printed."""
    monkeypatch.chdir(tmp_path)
    for year in ("1900", "2000"):
        Path(year).mkdir()
        Path(year, "talks.txt").write_text(f"the talks of {year}")

    def run(**config):
        values = {"corpus": "1900/talks.txt", "benchmarks": "ws", **config}
        keep_earlier_findings(*launch(values, tmp_path, is_main=True, is_dry_run=True))
        return capsys.readouterr().err

    assert not run()
    finish("first", when=1e9)
    return run


def finish(content, when):
    for name in [*FINDINGS, "vocab.tsv"]:
        (RESULTS / name).parent.mkdir(parents=True, exist_ok=True)
        (RESULTS / name).write_text(content)
        os.utime(RESULTS / name, (when, when))


def kept():
    folders = sorted(RESULTS.glob("earlier/*"))
    return [{(folder / name).read_text() for name in FINDINGS} for folder in folders]


def kept_files():
    files = RESULTS.glob("earlier/*/**/*.*")
    return {"/".join(file.parts[4:]) for file in files} - {"settings.json"}


def test_each_settings_findings_are_kept_once(start):
    line = start(window=2)
    [folder] = RESULTS.glob("earlier/2001-09-0*")
    assert line == f"countbridge: the findings of other settings (window) are kept in {folder}\n"
    assert json.loads((folder / "settings.json").read_text())["config"]["window"] == 5
    assert not (folder / "vocab.tsv").exists()
    assert not start(window=2)  # after a kill
    start(window=3)
    assert kept() == [{"first"}]
    finish("second", when=2e9)
    assert "(window, fit.exact)" in start(fit={"exact": False})
    assert kept() == [{"first"}, {"second"}]


def test_what_changes_no_finding_keeps_nothing(start):
    os.utime("1900/talks.txt")
    assert not start(threads=4, name="talks", counts={"memory": "1GB"}, fit={"shards": 3})
    assert not kept()


def test_edited_text_and_a_damaged_record_count_as_changes(start):
    Path("1900/talks.txt").write_text("the chats of 1900")
    assert "(the text)" in start()
    finish("second", when=2e9)
    (RESULTS / "settings.json").write_text("{")
    start()
    assert kept() == [{"first"}, {"second"}]


def test_another_corpus_of_the_same_name_is_refused_unless_it_is_named(start):
    with pytest.raises(CountbridgeError, match=r"another corpus of that name.* name=talks_b"):
        start(corpus="2000/talks.txt")
    assert not kept()
    assert "the text" in start(corpus="2000/talks.txt", name="talks")
    assert kept() == [{"first"}]


def test_a_corpus_may_move_and_no_folder_of_it_is_recorded(start, tmp_path_factory):
    moved = Path("1900/talks.txt").rename(tmp_path_factory.mktemp("private") / "talks.txt")
    start(corpus=str(moved))
    assert "private" not in (RESULTS / "settings.json").read_text()


@pytest.mark.workflow
@pytest.mark.slow
def test_a_real_run_keeps_the_findings_and_a_dry_one_moves_nothing(copy):
    tables, page = copy.tables(), (copy.results / "report.html").read_bytes()
    copy.configure(counts={"cds": 0.75}, sources=["ppmi"], targets=["sgns"])
    copy.planned()
    assert not (copy.results / "earlier").exists()
    output = copy.run()
    [folder] = (copy.results / "earlier").iterdir()
    assert output.count(f"earlier/{folder.name}") == 1
    assert {file.name: file.read_text() for file in folder.glob("tables/*.tsv")} == tables
    assert (folder / "report.html").read_bytes() == page
    assert json.loads((folder / "provenance.json").read_text())["config"]["counts"]["cds"] == 1
    assert copy.tables()["rmse.tsv"] != tables["rmse.tsv"]


def test_a_sweep_keeps_what_its_runs_found_unless_only_its_lists_change(start):
    start(sweep={"window": [2]})
    assert not kept_files()
    for name in ("runs/window-2/tables/rmse.tsv", "tables/sweep.tsv"):
        (RESULTS / name).parent.mkdir(parents=True, exist_ok=True)
        (RESULTS / name).write_text("found")
        os.utime(RESULTS / name, (1.5e9, 1.5e9))
    start(sweep={"window": [2, 3]})
    assert kept_files() == {"tables/sweep.tsv"}
    start(sweep={"window": [2, 3]}, dimensions=50)
    assert {"runs/window-2/tables/rmse.tsv", "report.html"} <= kept_files()
