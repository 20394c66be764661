"""One run with two seeds, a file of vectors among its targets, and the target `beyond`."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from gensim.test.utils import datapath
from projects import small_text
from safetensors.numpy import save_file

import countbridge as cb
from countbridge._io.tsv import read_table
from countbridge._studies.outputs import BEYOND_METHODS

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

FILE = "mes textes/20 20.txt.gz"
CONFIG = {"seeds": [0, 5], "sources": ["ppmi"], "targets": ["cbow", FILE], "benchmarks": ["ws"]}
CONFIG["fit"] = {"exact": False}


def test_seeds_a_file_and_beyond(copy):
    results, space = copy.results, cb.read_vectors(datapath("lee_fasttext.vec"))
    cb.write_vectors(space, copy.folder / FILE)
    costly = [results / name / "meta.json" for name in ("tokens", "trained/cbow")]
    times = [file.stat().st_mtime_ns for file in costly]

    # A mistake in a file that is added later loses nothing, then or after it is mended.
    cb.write_vectors(cb.Space(["police"], [[1, 2]]), copy.folder / "few.txt")
    copy.configure(targets=["sgns", "cbow", "glove", "few.txt"])
    assert "share only 1," in copy.run(succeeds=False)
    copy.configure(**CONFIG)
    copy.run("all", "beyond")
    assert [file.stat().st_mtime_ns for file in costly] == times

    seeds = [results / "seeds" / str(seed) for seed in CONFIG["seeds"]]
    first, second = (np.load(f / "trained/cbow/vectors.npy") for f in (results, seeds[1]))
    assert not np.allclose(first, second)
    assert (results / "split.tsv").read_text() != (seeds[1] / "split.tsv").read_text()
    assert not (seeds[1] / "counts").exists()
    own = [read_table(folder / "tables/rmse.tsv") for folder in seeds]
    added = ["rmse_seed_error", "seeds", "r2_seed_error"]
    assert list(copy.table("rmse")) == [*own[0].columns.drop("relative"), *added, "relative"]
    np.testing.assert_allclose(
        copy.table("rmse")["rmse"], (own[0]["rmse"] + own[1]["rmse"]) / 2, 1e-4
    )
    for name in ("claims", "beyond_claims"):
        holding = sum(read_table(f / f"tables/{name}.tsv")["verdict"] == "holds" for f in seeds)
        assert copy.table(name)["seeds_holding"].tolist() == holding.tolist()

    words = read_table(results / "vocab.tsv")["word"]
    shared = words[words.isin(space.words)]  # exactly, since this corpus has capitals
    row = copy.table("coverage").set_index("target").loc["20_20"]
    assert row["dimensions"] == 10
    assert row["words"] == len(shared) < len(words)
    for file in results.glob("tables/*.tsv"):
        if file.stem not in (
            "beyond_ceiling",
            "group_rows",
            "group_components",
            "tuning_past_grid",
        ):
            assert set(read_table(file).get("target", ())) in (set(), {"cbow", "20_20"}), file.name
    assert (results / "figures/similarity_20_20.png").is_file()
    assert FILE in json.dumps(json.loads((results / "provenance.json").read_bytes())["inputs"])
    assert cb.load(results / "pairs/ppmi/20_20/map").explain(word="police") is not None

    scores = copy.table("beyond").query("split == 'validation'").set_index(["method", "target"])
    assert set(scores.index.get_level_values(0)) == set(BEYOND_METHODS)
    sgd = copy.table("rmse").query("split == 'validation' and method == 'sgd'").set_index("target")
    assert (scores.loc["linear", "rmse"] <= 1.0001 * sgd["rmse"]).all()
    page = (results / "report.html").read_text()
    assert all(
        part in page for part in ("Can a richer map", "Holds on 2 of 2 seeds", "shared words")
    )

    jobs = copy.planned("all", "beyond", "levy")
    assert (jobs["levy_tables"], jobs["pool_levy"]) == (2, 1)
    assert not jobs["tune"] + jobs["beyond_pair"] + jobs["report"]


def test_too_few_shared_words_stop_the_run_in_its_first_jobs_after_the_corpus(study, tmp_path):
    project = study.copy(tmp_path / "project", results=False)
    cb.write_vectors(cb.Space(["police", "fire"], np.eye(2)), project.folder / "few.txt")
    project.configure(targets=["sgns", "few.txt"])
    assert "few.txt (2 words) share only 2, and at least 100" in project.run(succeeds=False)
    # With two cores, one other job may start beside it.
    started = re.findall(r"rule (count|train_sgns|import_vectors):", project.log())
    assert "import_vectors" in started[:2]
    assert not (project.results / "pairs").exists()


def test_one_seed_trains_a_second_for_beyond_alone(study):
    jobs = study.planned("beyond")
    assert (jobs["train_sgns"], jobs["glove_python"], jobs["beyond_pair"]) == (1, 1, 9)
    assert not jobs["tune"] + jobs["count"]


def test_five_seeds_have_the_same_rules_and_options_reach_them_all(study):
    five = ("--config", "seeds=[0, 1, 2, 3, 4]")
    assert study.run("--list-rules", *five) == study.run("--list-rules", "--config", "seed=0")
    options = ("--set-resources", "tune:mem_mb=4321", "--set-threads", "tune=2")
    plan = study.run("--dry-run", "--forcerun", "tune", "--until", "tune", *options, *five)
    requests = re.findall(r"(?m)^ +resources: .*mem_mb=4321", plan)
    assert plan.count("rule tune:") == len(requests) == plan.count("threads: 2") == 5 * 9
    assert "rule fit_sgd" not in plan


def test_the_default_run_has_at_most_120_jobs(study, tmp_path):
    project = study.copy(tmp_path / "project", results=False)
    (project.folder / "config.yaml").write_text("{}")
    assert 100 < project.planned().total() <= 120


def test_a_parquet_corpus_and_a_models_folder(copy):
    words = read_table(copy.results / "vocab.tsv")["word"].tolist()
    tokens = ["[UNK]", "[CLS]", "[SEP]", "##s", *filter(str.isalpha, words)]
    (model := copy.folder / "tiny-bert").mkdir()
    (model / "vocab.txt").write_text("\n".join(tokens), "utf-8")
    rows = np.random.default_rng(0).normal(size=(len(tokens), 6)).astype(np.float32)
    save_file({"embeddings.word_embeddings.weight": rows}, model / "model.safetensors")
    pd.DataFrame({"body": small_text().splitlines()}).to_parquet(copy.folder / "rows.parquet")
    chosen = {"corpus": "rows.parquet", "text": {"field": "body"}, "targets": ["tiny-bert"]}
    copy.configure(**CONFIG | chosen | {"seeds": [0]})
    copy.run()
    results = copy.folder / "results/rows"
    counted = read_table(results / "vocab.tsv")["word"]
    stored = np.load(results / "vectors/tiny-bert/vectors.npy")
    assert np.array_equal(stored[counted == "police"], rows[[tokens.index("police")]])
    assert "tiny-bert/model.safetensors" in (results / "provenance.json").read_text()
