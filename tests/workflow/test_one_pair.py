"""The quick tier's run of the workflow: one pair, from text to the report."""

import re
from collections import Counter

import pandas as pd
import pytest
from projects import Project, building_environments

import countbridge as cb

pytestmark = pytest.mark.workflow


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("pair") / "project")
    project.configure(sources=["ppmi"], targets=["sgns"])
    with building_environments():
        (project.folder / "output.txt").write_text(project.run())
    return project


def test_the_vocabulary_is_that_of_a_plain_count(project):
    counted = Counter(project.corpus.read_text().split())
    vocab = pd.read_csv(project.results / "vocab.tsv", sep="\t", quoting=3, keep_default_na=False)
    assert dict(vocab[["word", "count"]].values) == {w: n for w, n in counted.items() if n >= 8}


def test_the_map_beats_the_mean_vector_on_unseen_words(project):
    errors = project.table("rmse").query("split == 'test'").set_index("method")["rmse"]
    assert max(errors["sgd"], errors["exact"]) < errors["mean"]


def test_the_saved_map_gives_a_vector(project):
    bridge = cb.load(project.results / "pairs/ppmi/sgns/map")
    induced = bridge.induce([["police", "said", "unheardof", "was", "killed"]], ["unheardof"])
    assert induced["unheardof"].shape == (20,)
    assert induced["unheardof"].any()


def test_the_report_gives_the_verdicts(project):
    claims = project.table("claims").set_index("id")
    assert claims["verdict"]["beats_rand"] == "holds"
    assert claims["claim"]["beats_rand"] in (project.results / "report.html").read_text()


def test_a_run_begins_with_an_estimate_and_ends_with_its_findings(project):
    output = (project.folder / "output.txt").read_text()
    start, end = output.index("rule tokenize"), output.index("rule all")
    assert re.search(r"estimate, this run takes a minute on 2 cores, and [\d.]+ MB", output[:start])
    error = project.table("rmse").query("method == 'sgd' and split == 'test'")["relative"].item()
    assert f"error is {error:.2f} times that of guessing zeros" in output[end:]
    assert "the report is results/lee_e/report.html" in output[end:]
