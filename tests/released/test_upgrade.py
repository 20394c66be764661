"""Both promises in the workflow: a released config and results folder serve today's rules."""

import shutil

import pandas as pd
import pytest
import yaml
from projects import Project

from countbridge._io.tsv import read_table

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


def test_a_deleted_pair_is_refitted_and_nothing_is_counted_or_trained(
    project, surface, stored, release
):
    costly = ("tokens", "counts", "explicit", "trained", "pairs/log/glove")

    def times():
        files = (file for name in costly for file in (project.results / name).rglob("*"))
        return {file: file.stat().st_mtime_ns for file in files}

    for pattern in ("tables", "levy", "seeds/*/tables"):
        for folder in project.results.glob(pattern):
            shutil.rmtree(folder)
    (project.results / "pairs/log/sgns/errors.tsv").unlink()
    before = times()
    project.run("all", "levy", *BY_TIME)
    for name, columns in surface["tables"].items():
        new, old = (read(folder / name) for folder in (project.results, stored / "results/tiny"))
        assert set(columns.split()) <= set(old)
        new = new[old.columns]
        if name.endswith("claims.tsv"):
            # Their sentences are reworded, and the first release's rules were corrected.
            kept = (
                ["claim"] if release == "37a0f90" else old.columns.drop(["measured", "published"])
            )
            untested = old["measured"].str.match("Does not apply|not measured")
            old["verdict"] = old["verdict"].mask(untested, "not applicable")
            widened = "(when|with its interval|with the intervals) widened for their number"
            old["rule"] = old["rule"].str.replace(widened, "after allowing", regex=True)
            for each in (new, old):
                each["rule"] = each["rule"].str.replace(
                    " for so many (tests|cases)", "", regex=True
                )
            new, old = new[kept], old[kept]
        pd.testing.assert_frame_equal(new, old, rtol=1e-3, atol=1e-5, obj=name)

    # SGD's steps are not the first release's, so a new fit need only be as good.
    shutil.rmtree(project.results / "pairs/log/sgns")
    project.run("all", "levy", *BY_TIME)
    assert times() == before
    new, old = (
        read(folder / "tables/rmse.tsv").query("split == 'test'").set_index(KEYS)["rmse"]
        for folder in (project.results, stored / "results/tiny")
    )
    pd.testing.assert_series_equal(new, old, rtol=0.01)

    project.run("all", "levy", "--touch")
    assert not project.planned("all", "levy")


def test_a_split_that_is_made_again_holds_out_the_same_words(project):
    def papers_sets():
        return read(project.results / "split.tsv").query("split in ('validation', 'test')")

    before = papers_sets()
    assert "rule split" in project.run("results/tiny/split.tsv", *BY_TIME, "--forcerun", "split")
    pd.testing.assert_frame_equal(papers_sets(), before)
