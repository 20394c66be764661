"""Backward compatibility of the workflow with released configs and results folders."""

import shutil

import pandas as pd
import pytest
import yaml
from projects import Project

from countbridge._io.tsv import read_table
from countbridge._solvers.linear_map import read_fit

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

MTIME_TRIGGERS = ("--rerun-triggers", "mtime")
KEYS = ["source", "target", "method"]


@pytest.fixture
def project(unpack, release, first_study, tmp_path):
    compiled = first_study.copy(tmp_path / "project", results=False)
    return Project(unpack(compiled.folder, release), "tiny")


def read(path):
    return read_table(path)


def test_released_keys_rules_and_paths_are_accepted(project, surface, release_folder):
    assert set(surface["rules"].split()) <= set(project.run("--list-rules").split())
    folders = [file.parent for file in project.results.rglob("meta.json")]
    files = [file for kind in ("tsv", "tex") for file in project.results.rglob(f"*.{kind}")]
    # Release 0.3.0 removed tuning/unit.tsv.
    files = [file for file in files if file.parts[-2:] != ("tuning", "unit.tsv")]
    targets = [path.relative_to(project.folder) for path in folders + files]
    maps = len(list(project.results.glob("pairs/*/*/map")))
    shutil.rmtree(project.results)
    assert project.planned_jobs(*targets)["save_map"] == maps >= 2

    (project.folder / "config.yaml").write_text(yaml.safe_dump(surface["config"]))
    plan = project.run("all", "levy", "prepare", "--dry-run")
    assert "results/every_key/explicit/win3-linear-clean0.1-del/ppmi-cds0.75-neg2-unit" in plan


def test_old_folder_detects_changed_corpus_and_settings(project):
    other = project.folder / "other/tiny.txt"
    other.parent.mkdir()
    other.write_text("other words")
    error = project.run("-n", "--config", "corpus=other/tiny.txt", succeeds=False)
    assert "different corpus with the same name" in error
    output = project.run("results/tiny/counts/win3", *MTIME_TRIGGERS, "--config", "window=3")
    assert "settings changed (window" in output
    [kept] = project.results.glob("earlier/*/tables/rmse.tsv")
    assert kept.read_bytes() == (project.results / "tables/rmse.tsv").read_bytes()


def test_old_folder_is_refitted_without_recounting_or_retraining(project, surface, release_folder):
    def modification_times():
        folders = (project.results / name for name in ("tokens", "counts", "explicit", "trained"))
        return {
            file: file.stat().st_mtime_ns for directory in folders for file in directory.rglob("*")
        }

    old, before = release_folder / "results/tiny", modification_times()
    checkpoint = project.results / "pairs/log/sgns/tuning/unit.tsv.checkpoint"
    shutil.copytree(release_folder / "checkpoint", checkpoint)
    # Whichever target is requested, an old fit must not be reused as the paper's SGD fit.
    (project.results / "pairs/log/sgns/errors.tsv").unlink()
    assert (
        project.planned_jobs("results/tiny/pairs/log/sgns/errors.tsv", *MTIME_TRIGGERS)["fit_sgd"]
        == 1
    )

    assert "countbridge version); previous results archived in" in project.run(
        "all", "levy", *MTIME_TRIGGERS
    )
    assert modification_times() == before
    assert not checkpoint.exists()
    [kept] = project.results.glob("earlier/*")
    for file in [old / "provenance.json", *old.glob("tables/*.tsv")]:
        assert (kept / file.relative_to(old)).read_bytes() == file.read_bytes()
    for fit in project.results.glob("**/fits/in_sample"):
        assert read_fit(fit).map_after().bounds is not None
    for name, columns in surface["tables"].items():
        assert set(columns.split()) <= set(read(old / name)) & set(read(project.results / name))
    new, earlier = (
        read(folder / "tables/rmse.tsv").query("method in ('zero', 'mean')").set_index(KEYS)["rmse"]
        for folder in (project.results, old)
    )
    pd.testing.assert_series_equal(new, earlier, rtol=1e-4)

    project.run("all", "levy", "--touch")
    assert not project.planned_jobs("all", "levy")


def test_regenerated_split_holds_out_same_words(project):
    def held_out_words():
        return read(project.results / "split.tsv").query("split in ('validation', 'test')")

    before = held_out_words()
    project.run("results/tiny/split.tsv", *MTIME_TRIGGERS, "--forcerun", "split")
    assert "rule split" in project.log()
    pd.testing.assert_frame_equal(held_out_words(), before)
