"""End-to-end tests of multiple seeds, imported vector files and the target `beyond`."""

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

VECTOR_FILE = "mes textes/20 20.txt.gz"
CONFIG = {
    "seeds": [0, 5],
    "sources": ["ppmi"],
    "targets": ["cbow", VECTOR_FILE],
    "benchmarks": ["ws"],
}
CONFIG["fit"] = {"exact": False}


def test_run_with_two_seeds_imported_target_and_beyond(study_copy):
    results, space = study_copy.results, cb.read_vectors(datapath("lee_fasttext.vec"))
    cb.write_vectors(space, study_copy.folder / VECTOR_FILE)
    expensive = [results / name / "meta.json" for name in ("tokens", "trained/cbow")]
    mtimes = [file.stat().st_mtime_ns for file in expensive]

    # Adding an unusable vector file, and then replacing it, must not redo earlier work.
    cb.write_vectors(cb.Space(["police"], [[1, 2]]), study_copy.folder / "few.txt")
    study_copy.configure(targets=["sgns", "cbow", "glove", "few.txt"])
    assert "share only 1," in study_copy.run(succeeds=False)
    study_copy.configure(**CONFIG)
    study_copy.run("all", "beyond")
    assert [file.stat().st_mtime_ns for file in expensive] == mtimes

    seeds = [results / "seeds" / str(seed) for seed in CONFIG["seeds"]]
    first, second = (np.load(f / "trained/cbow/vectors.npy") for f in (results, seeds[1]))
    assert not np.allclose(first, second)
    assert (results / "split.tsv").read_text() != (seeds[1] / "split.tsv").read_text()
    assert not (seeds[1] / "counts").exists()
    per_seed = [read_table(folder / "tables/rmse.tsv") for folder in seeds]
    added = ["rmse_seed_error", "seeds", "r2_seed_error"]
    assert list(study_copy.table("rmse")) == [
        *per_seed[0].columns.drop("relative"),
        *added,
        "relative",
    ]
    np.testing.assert_allclose(
        study_copy.table("rmse")["rmse"], (per_seed[0]["rmse"] + per_seed[1]["rmse"]) / 2, 1e-4
    )
    for name in ("claims", "beyond_claims"):
        n_holding = sum(read_table(f / f"tables/{name}.tsv")["verdict"] == "holds" for f in seeds)
        assert study_copy.table(name)["seeds_holding"].tolist() == n_holding.tolist()

    words = read_table(results / "vocab.tsv")["word"]
    shared = words[words.isin(space.words)]  # case-sensitive, as this corpus has capitals
    row = study_copy.table("coverage").set_index("target").loc["20_20"]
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
    assert VECTOR_FILE in json.dumps(
        json.loads((results / "provenance.json").read_bytes())["inputs"]
    )
    assert cb.load(results / "pairs/ppmi/20_20/map").explain(word="police") is not None

    scores = (
        study_copy.table("beyond").query("split == 'validation'").set_index(["method", "target"])
    )
    assert set(scores.index.get_level_values(0)) == set(BEYOND_METHODS)
    sgd = (
        study_copy.table("rmse")
        .query("split == 'validation' and method == 'sgd'")
        .set_index("target")
    )
    assert (scores.loc["linear", "rmse"] <= 1.0001 * sgd["rmse"]).all()
    page = (results / "report.html").read_text()
    assert all(
        part in page for part in ("Can a richer map", "Holds on 2 of 2 seeds", "shared words")
    )

    jobs = study_copy.planned_jobs("all", "beyond", "levy")
    assert (jobs["levy_tables"], jobs["pool_levy"]) == (2, 1)
    assert not jobs["tune"] + jobs["beyond_pair"] + jobs["report"]


def test_too_few_shared_words_fail_early(study, tmp_path):
    project = study.copy(tmp_path / "project", results=False)
    cb.write_vectors(cb.Space(["police", "fire"], np.eye(2)), project.folder / "few.txt")
    project.configure(targets=["sgns", "few.txt"])
    assert "few.txt (2 words) share only 2, and at least 100" in project.run(succeeds=False)
    # With two cores, one other job may start at the same time.
    started = re.findall(r"rule (count|train_sgns|import_vectors):", project.log())
    assert "import_vectors" in started[:2]
    assert not (project.results / "pairs").exists()


def test_beyond_trains_replicate_for_single_seed(study):
    jobs = study.planned_jobs("beyond")
    assert (jobs["train_sgns"], jobs["glove_python"], jobs["beyond_pair"]) == (1, 1, 9)
    assert not jobs["tune"] + jobs["count"]


def test_rule_options_apply_to_every_seed(study):
    five_seeds = ("--config", "seeds=[0, 1, 2, 3, 4]")
    assert study.run("--list-rules", *five_seeds) == study.run("--list-rules", "--config", "seed=0")
    options = ("--set-resources", "tune:mem_mb=4321", "--set-threads", "tune=2")
    plan = study.run("--dry-run", "--forcerun", "tune", "--until", "tune", *options, *five_seeds)
    requests = re.findall(r"(?m)^ +resources: .*mem_mb=4321", plan)
    assert plan.count("rule tune:") == len(requests) == plan.count("threads: 2") == 5 * 9
    assert "rule fit_sgd" not in plan


def test_default_run_has_at_most_120_jobs(study, tmp_path):
    project = study.copy(tmp_path / "project", results=False)
    (project.folder / "config.yaml").write_text("{}")
    assert 100 < project.planned_jobs().total() <= 120


def test_parquet_corpus_and_model_folder_target(study_copy):
    words = read_table(study_copy.results / "vocab.tsv")["word"].tolist()
    tokens = ["[UNK]", "[CLS]", "[SEP]", "##s", *filter(str.isalpha, words)]
    (model := study_copy.folder / "tiny-bert").mkdir()
    (model / "vocab.txt").write_text("\n".join(tokens), "utf-8")
    rows = np.random.default_rng(0).normal(size=(len(tokens), 6)).astype(np.float32)
    save_file({"embeddings.word_embeddings.weight": rows}, model / "model.safetensors")
    pd.DataFrame({"body": small_text().splitlines()}).to_parquet(study_copy.folder / "rows.parquet")
    overrides = {"corpus": "rows.parquet", "text": {"field": "body"}, "targets": ["tiny-bert"]}
    study_copy.configure(**CONFIG | overrides | {"seeds": [0]})
    study_copy.run()
    results = study_copy.folder / "results/rows"
    vocab_words = read_table(results / "vocab.tsv")["word"]
    stored = np.load(results / "vectors/tiny-bert/vectors.npy")
    assert np.array_equal(stored[vocab_words == "police"], rows[[tokens.index("police")]])
    assert "tiny-bert/model.safetensors" in (results / "provenance.json").read_text()
