"""Quick end-to-end tests of the workflow on one pair, from corpus to report."""

import re
import shutil
from collections import Counter

import pandas as pd
import pytest
from projects import count_jobs

import countbridge as cb

pytestmark = pytest.mark.workflow


@pytest.fixture
def project(one_pair):
    return one_pair


def test_vocabulary_matches_naive_count(project):
    counts = Counter(project.corpus.read_text().split())
    vocab = pd.read_csv(project.results / "vocab.tsv", sep="\t", quoting=3, keep_default_na=False)
    assert dict(vocab[["word", "count"]].values) == {w: n for w, n in counts.items() if n >= 8}


def test_map_beats_mean_vector_on_test_words(project):
    errors = project.table("rmse").query("split == 'test'").set_index("method")["rmse"]
    assert max(errors["sgd"], errors["exact"]) < errors["mean"]


def test_saved_map_induces_an_oov_vector(project):
    bridge = cb.load(project.results / "pairs/ppmi/sgns/map")
    induced = bridge.induce([["police", "said", "unheardof", "was", "killed"]], ["unheardof"])
    assert induced["unheardof"].shape == (20,)
    assert induced["unheardof"].any()


def test_report_contains_verdicts(project):
    claims = project.table("claims").set_index("id")
    assert claims["verdict"]["beats_rand"] == "holds"
    assert claims["claim"]["beats_rand"] in (project.results / "report.html").read_text()


def test_run_prints_progress_then_findings(project):
    output = (project.folder / "output.txt").read_text()
    end = re.search(r"(\d+) of \1 jobs done", output).end()
    assert output[:end].count(" jobs done") == 10
    error = project.table("rmse").query("method == 'sgd' and split == 'test'")["relative"].item()
    assert f"error is {error:.2f} times that of predicting the zero vector" in output[end:]
    assert "the report is results/lee_e/report.html" in output[end:]


def test_output_is_short_and_full_log_is_kept(project):
    assert (project.folder / "output.txt").read_text().count("\n") < 100
    assert count_jobs(project.log())["fit_sgd"] == 2


def test_map_hard_links_arrays_and_works_when_copied(project, tmp_path):
    pair = project.results / "pairs/ppmi/sgns"
    assert (pair / "map/row_values.npy").samefile(project.results / "explicit/win5/ppmi/data.npy")
    assert (pair / "map/weights.npy").samefile(*pair.glob("fits/in_sample/passes*.npy"))
    assert not list(pair.glob("curve_fits/*"))
    copied = cb.load(shutil.copytree(pair / "map", tmp_path / "map"))
    assert copied.explain(word="police").equals(cb.load(pair / "map").explain(word="police"))
