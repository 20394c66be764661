"""Both promises in the workflow: a released config and results folder serve today's rules."""

import shutil

import pandas as pd
import pytest
import yaml
from projects import Project

from countbridge._io.tsv import read_table
from countbridge._solvers.linear_map import read_fit

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

BY_TIME = ("--rerun-triggers", "mtime")
KEYS = ["source", "target", "method"]


@pytest.fixture
def project(unpack, release, first_study, tmp_path):
    compiled = first_study.copy(tmp_path / "project", results=False)
    return Project(unpack(compiled.folder, release), "tiny")


def read(path):
    return read_table(path)


def test_every_key_rule_and_path_is_still_accepted(project, surface, stored):
    assert set(surface["rules"].split()) <= set(project.run("--list-rules").split())
    folders = [file.parent for file in project.results.rglob("meta.json")]
    files = [file for kind in ("tsv", "tex") for file in project.results.rglob(f"*.{kind}")]
    files = [file for file in files if file.parts[-2:] != ("tuning", "unit.tsv")]  # gone in 0.3.0
    targets = [path.relative_to(project.folder) for path in folders + files]
    maps = len(list(project.results.glob("pairs/*/*/map")))
    shutil.rmtree(project.results)
    assert project.planned(*targets)["save_map"] == maps >= 2

    (project.folder / "config.yaml").write_text(yaml.safe_dump(surface["config"]))
    plan = project.run("all", "levy", "prepare", "--dry-run")
    assert "results/every_key/explicit/win3-linear-clean0.1-del/ppmi-cds0.75-neg2-unit" in plan


def test_a_released_folder_knows_its_settings_and_its_corpus(project):
    other = project.folder / "other/tiny.txt"
    other.parent.mkdir()
    other.write_text("other words")
    refusal = project.run("-n", "--config", "corpus=other/tiny.txt", succeeds=False)
    assert "another corpus of that name" in refusal
    output = project.run("results/tiny/counts/win3", *BY_TIME, "--config", "window=3")
    assert "findings of other settings (window" in output
    [kept] = project.results.glob("earlier/*/tables/rmse.tsv")
    assert kept.read_bytes() == (project.results / "tables/rmse.tsv").read_bytes()


def test_an_old_folder_is_refitted_and_nothing_is_counted_or_trained(project, surface, stored):
    def times():
        folders = (project.results / name for name in ("tokens", "counts", "explicit", "trained"))
        return {file: file.stat().st_mtime_ns for each in folders for file in each.rglob("*")}

    old, before = stored / "results/tiny", times()
    checkpoint = project.results / "pairs/log/sgns/tuning/unit.tsv.checkpoint"
    shutil.copytree(stored / "checkpoint", checkpoint)
    # Whatever is asked for, no old fit may pass for the paper's.
    (project.results / "pairs/log/sgns/errors.tsv").unlink()
    assert project.planned("results/tiny/pairs/log/sgns/errors.tsv", *BY_TIME)["fit_sgd"] == 1

    assert "the version of countbridge) are kept in" in project.run("all", "levy", *BY_TIME)
    assert times() == before
    assert not checkpoint.exists()
    [kept] = project.results.glob("earlier/*")
    for file in [old / "provenance.json", *old.glob("tables/*.tsv")]:
        assert (kept / file.relative_to(old)).read_bytes() == file.read_bytes()
    for fit in project.results.glob("**/fits/in_sample"):
        assert read_fit(fit).at().bounds is not None
    for name, columns in surface["tables"].items():
        assert set(columns.split()) <= set(read(old / name)) & set(read(project.results / name))
    new, earlier = (
        read(folder / "tables/rmse.tsv").query("method in ('zero', 'mean')").set_index(KEYS)["rmse"]
        for folder in (project.results, old)
    )
    pd.testing.assert_series_equal(new, earlier, rtol=1e-4)

    project.run("all", "levy", "--touch")
    assert not project.planned("all", "levy")


def test_a_split_that_is_made_again_holds_out_the_same_words(project):
    def papers_sets():
        return read(project.results / "split.tsv").query("split in ('validation', 'test')")

    before = papers_sets()
    project.run("results/tiny/split.tsv", *BY_TIME, "--forcerun", "split")
    assert "rule split" in project.log()
    pd.testing.assert_frame_equal(papers_sets(), before)
