"""Tests that previous results are archived in earlier/ when the settings or the corpus change."""

import json
import os
from pathlib import Path

import pytest

from countbridge import CountbridgeError
from countbridge._workflow.archive import (
    archive_previous_results,
    check_same_corpus,
    record_success,
)
from countbridge._workflow.inputs import find_inputs
from countbridge._workflow.settings import InputChecksums
from countbridge._workflow.sweep import Sweep

RESULTS = Path("results/talks")
RESULT_FILES = ["tables/rmse.tsv", "seeds/1/tables/rmse.tsv", "figures/a.png", "report.html"]


@pytest.fixture
def start_run(tmp_path, monkeypatch, capsys):
    """Return a function that performs a run's start-up steps and returns their output.

    The results folder starts out with one finished run.
    """
    monkeypatch.chdir(tmp_path)
    for year in ("1900", "2000"):
        Path(year).mkdir()
        Path(year, "talks.txt").write_text(f"the talks of {year}")

    def run(**config):
        sweep = Sweep({"corpus": "1900/talks.txt", "benchmarks": "ws", **config})
        inputs, checksums = find_inputs(sweep, RESULTS), InputChecksums(RESULTS)
        check_same_corpus(RESULTS, sweep.config, inputs, checksums)
        archive_previous_results(RESULTS, sweep, inputs, checksums)
        return capsys.readouterr().err

    assert not run()
    write_results("first", mtime=2e9)
    return run


def write_results(content, mtime, names=(*RESULT_FILES, "vocab.tsv", "sections/mapping/meta.json")):
    """Write fake result files with this content and modification time."""
    for name in names:
        (RESULTS / name).parent.mkdir(parents=True, exist_ok=True)
        (RESULTS / name).write_text(content)
        os.utime(RESULTS / name, (mtime, mtime))


def archived_contents():
    """Return the set of file contents in each archive folder, oldest first."""
    folders = sorted(RESULTS.glob("earlier/*"))
    return [{(folder / name).read_text() for name in RESULT_FILES} for folder in folders]


def archived_files():
    files = RESULTS.glob("earlier/*/**/*.*")
    return {"/".join(file.parts[4:]) for file in files} - {"settings.json"}


def test_results_are_archived_once_per_settings_change(start_run):
    line = start_run(window=2)
    [folder] = RESULTS.glob("earlier/2033-05-1*")
    assert (
        line == f"countbridge: settings changed (window); previous results archived in {folder}\n"
    )
    assert json.loads((folder / "settings.json").read_text())["config"]["window"] == 5
    assert not (folder / "vocab.tsv").exists()
    assert not start_run(window=2)  # as if restarted after being killed
    start_run(window=3)
    assert archived_contents() == [{"first"}]
    write_results("second", mtime=2.1e9)
    assert "(window, fit.exact)" in start_run(fit={"exact": False})
    assert archived_contents() == [{"first"}, {"second"}]


@pytest.mark.parametrize("succeeded", [False, True])
def test_unfinished_run_is_not_mixed_with_previous_run(start_run, succeeded):
    start_run(window=2)
    write_results("first", mtime=1e9)  # older than the run that has just started
    write_results("second", 2.1e9, ["tables/rmse.tsv"])
    if succeeded:
        record_success(RESULTS, Sweep({"benchmarks": "ws"}))
    start_run(window=3)
    first, *second = sorted(RESULTS.glob("earlier/*"))
    assert {(first / name).read_text() for name in RESULT_FILES} == {"first"}
    second_files = [file.name for folder in second for file in sorted(folder.rglob("*.*"))]
    assert second_files == ["settings.json", "rmse.tsv"] * succeeded


def test_missing_benchmark_triggers_archiving(start_run, monkeypatch):
    Path("men.txt").write_text("a b 1")
    monkeypatch.setenv("COUNTBRIDGE_DATA", ".")
    monkeypatch.setenv("COUNTBRIDGE_HOME", ".")
    start_run(benchmarks="men")
    write_results("second", mtime=2.1e9)
    assert not start_run(benchmarks="men")
    Path("men.txt").unlink()
    assert "(available benchmarks)" in start_run(benchmarks="men")
    assert archived_contents() == [{"first"}, {"second"}]


def test_irrelevant_changes_archive_nothing(start_run):
    os.utime("1900/talks.txt")
    assert not start_run(threads=4, name="talks", counts={"memory": "1GB"}, fit={"shards": 3})
    assert not archived_contents()


def test_edited_corpus_or_damaged_settings_triggers_archiving(start_run):
    Path("1900/talks.txt").write_text("the chats of 1900")
    assert "(corpus text)" in start_run()
    write_results("second", mtime=2.1e9)
    (RESULTS / "settings.json").write_text("{")
    start_run()
    assert archived_contents() == [{"first"}, {"second"}]


def test_different_corpus_with_same_name_needs_explicit_name(start_run):
    with pytest.raises(
        CountbridgeError, match=r"different corpus with the same name.* name=talks_b"
    ):
        start_run(corpus="2000/talks.txt")
    assert not archived_contents()
    assert "corpus text" in start_run(corpus="2000/talks.txt", name="talks")
    assert archived_contents() == [{"first"}]


def test_moved_corpus_is_accepted_without_recording_its_folder(start_run, tmp_path_factory):
    moved = Path("1900/talks.txt").rename(tmp_path_factory.mktemp("private") / "talks.txt")
    start_run(corpus=str(moved))
    assert "private" not in (RESULTS / "settings.json").read_text()


@pytest.mark.workflow
@pytest.mark.slow
def test_real_run_archives_and_dry_run_does_not(study_copy):
    tables, page = study_copy.tables(), (study_copy.results / "report.html").read_bytes()
    study_copy.configure(counts={"cds": 0.75}, sources=["ppmi"], targets=["sgns"])
    study_copy.planned_jobs()
    assert not (study_copy.results / "earlier").exists()
    output = study_copy.run()
    [folder] = (study_copy.results / "earlier").iterdir()
    assert output.count(f"earlier/{folder.name}") == 1
    assert {file.name: file.read_text() for file in folder.glob("tables/*.tsv")} == tables
    assert (folder / "report.html").read_bytes() == page
    assert json.loads((folder / "provenance.json").read_text())["config"]["counts"]["cds"] == 1
    assert study_copy.tables()["rmse.tsv"] != tables["rmse.tsv"]


def test_changing_only_sweep_archives_only_its_summary(start_run):
    start_run(sweep={"window": [2]})
    assert not archived_files()
    write_results("found", 2.05e9, ["tables/sweep.tsv", "sections/sweep/meta.json"])
    write_results(
        "found",
        2.05e9,
        [f"runs/window-2/{name}" for name in ("tables/rmse.tsv", "sections/mapping/meta.json")],
    )
    start_run(sweep={"window": [2, 3]})
    assert archived_files() == {"tables/sweep.tsv"}
    start_run(sweep={"window": [2, 3]}, dimensions=50)
    assert {"runs/window-2/tables/rmse.tsv", "report.html"} <= archived_files()
