"""A run with other settings or other text keeps the findings that it would replace."""

import json
import os
from pathlib import Path

import pytest

from countbridge import CountbridgeError
from countbridge._workflow.findings import (
    keep_earlier_findings,
    record_success,
    refuse_another_corpus,
)
from countbridge._workflow.inputs import find_inputs
from countbridge._workflow.settings import InputChecksums
from countbridge._workflow.sweep import Sweep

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
        sweep = Sweep({"corpus": "1900/talks.txt", "benchmarks": "ws", **config})
        inputs, checksums = find_inputs(sweep, RESULTS), InputChecksums(RESULTS)
        refuse_another_corpus(RESULTS, sweep.config, inputs, checksums)
        keep_earlier_findings(RESULTS, sweep, inputs, checksums)
        return capsys.readouterr().err

    assert not run()
    finish("first", when=2e9)
    return run


def finish(content, when, names=(*FINDINGS, "vocab.tsv", "sections/mapping/meta.json")):
    for name in names:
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
    [folder] = RESULTS.glob("earlier/2033-05-1*")
    assert line == f"countbridge: the findings of other settings (window) are kept in {folder}\n"
    assert json.loads((folder / "settings.json").read_text())["config"]["window"] == 5
    assert not (folder / "vocab.tsv").exists()
    assert not start(window=2)  # after a kill
    start(window=3)
    assert kept() == [{"first"}]
    finish("second", when=2.1e9)
    assert "(window, fit.exact)" in start(fit={"exact": False})
    assert kept() == [{"first"}, {"second"}]


@pytest.mark.parametrize("succeeded", [False, True])
def test_a_run_without_a_report_is_never_mixed_with_the_one_before(start, succeeded):
    start(window=2)
    finish("first", when=1e9)  # older than the run that has just started
    finish("second", 2.1e9, ["tables/rmse.tsv"])
    if succeeded:
        record_success(RESULTS, Sweep({"benchmarks": "ws"}))
    start(window=3)
    first, *second = sorted(RESULTS.glob("earlier/*"))
    assert {(first / name).read_text() for name in FINDINGS} == {"first"}
    own = [file.name for folder in second for file in sorted(folder.rglob("*.*"))]
    assert own == ["settings.json", "rmse.tsv"] * succeeded


def test_findings_are_kept_when_a_benchmark_goes_missing(start, monkeypatch):
    Path("men.txt").write_text("a b 1")
    monkeypatch.setenv("COUNTBRIDGE_DATA", ".")
    monkeypatch.setenv("COUNTBRIDGE_HOME", ".")
    start(benchmarks="men")
    finish("second", when=2.1e9)
    assert not start(benchmarks="men")
    Path("men.txt").unlink()
    assert "(the benchmarks at hand)" in start(benchmarks="men")
    assert kept() == [{"first"}, {"second"}]


def test_what_changes_no_finding_keeps_nothing(start):
    os.utime("1900/talks.txt")
    assert not start(threads=4, name="talks", counts={"memory": "1GB"}, fit={"shards": 3})
    assert not kept()


def test_edited_text_and_a_damaged_record_count_as_changes(start):
    Path("1900/talks.txt").write_text("the chats of 1900")
    assert "(the text)" in start()
    finish("second", when=2.1e9)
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
    finish("found", 2.05e9, ["tables/sweep.tsv", "sections/sweep/meta.json"])
    finish(
        "found",
        2.05e9,
        [f"runs/window-2/{name}" for name in ("tables/rmse.tsv", "sections/mapping/meta.json")],
    )
    start(sweep={"window": [2, 3]})
    assert kept_files() == {"tables/sweep.tsv"}
    start(sweep={"window": [2, 3]}, dimensions=50)
    assert {"runs/window-2/tables/rmse.tsv", "report.html"} <= kept_files()
