"""End-to-end tests of the Bollegala study, in real conda environments."""

import hashlib
import json
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
from projects import TRICKY_WORDS
from scipy import sparse

from countbridge._evaluation.catalogue import benchmark_words
from countbridge._solvers.sgd import SGDSolver

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

PAIRS = set(product(["raw", "log", "ppmi"], ["sgns", "cbow", "glove"]))


def read_tsv(path):
    return pd.read_csv(path, sep="\t", quoting=3, keep_default_na=False)


def test_all_nine_pairs_have_every_method_and_map(study):
    rmse = study.table("rmse")
    assert set(rmse[["source", "target", "method", "split"]].itertuples(index=False)) == {
        (*pair, method, split)
        for pair in PAIRS
        for method in ("sgd", "exact", "rand", "zero", "mean")
        for split in ("train", "validation", "test")
    }
    assert (rmse["rmse_low"] <= rmse["rmse"]).all()
    assert (rmse["rmse"] <= rmse["rmse_high"]).all()
    assert all((study.results / "pairs" / s / t / "map").is_dir() for s, t in PAIRS)


def test_maps_beat_trivial_baselines(study):
    test = study.table("rmse").query("split == 'test'")
    errors = test.pivot(index=["source", "target"], columns="method", values="rmse")
    assert errors.drop("raw").eval("sgd < mean < zero").all()
    # With raw counts, one frequent test word such as `the` can dominate RMSE, so compare by word.
    for file in study.results.glob("pairs/raw/*/errors.tsv"):
        words = read_tsv(file).query("split == 'test'")
        assert (words["sgd"] < words["zero"]).mean() > 0.5


def test_log_glove_errors_match_naive_reimplementation(study):
    split = read_tsv(study.results / "split.tsv")
    index = {word: row for row, word in enumerate(split["word"])}
    counts = np.zeros((len(index), len(index)))
    for line in study.corpus.read_text().splitlines():
        rows = [index.get(word) for word in line.split()]
        for i, row in enumerate(rows):
            for other in rows[max(0, i - 5) : i] + rows[i + 1 : i + 6]:
                if row is not None and other is not None:
                    counts[row, other] += 1
    source, targets = np.log1p(counts), np.load(study.results / "trained/glove/vectors.npy")
    train, test = ((split["split"] == name).to_numpy() for name in ("train", "test"))
    pair = "source == 'log' and target == 'glove'"
    [chosen] = study.table("hyperparameters").query(pair).itertuples()
    gram = source[train].T @ source[train] + train.sum() * chosen.exact_l2 * np.eye(len(index))
    maps = {
        "exact": np.linalg.solve(gram, source[train].T @ targets[train]),
        "zero": np.zeros_like(targets),
    }
    reported = study.table("rmse").query(f"{pair} and split == 'test'").set_index("method")["rmse"]
    for method, weights in maps.items():
        error = np.sqrt(((source[test] @ weights - targets[test]) ** 2).sum(axis=1).mean())
        assert reported[method] == pytest.approx(error, rel=1e-3)
    rows = sparse.csr_array(source.astype(np.float32))
    fitted = SGDSolver(rows, targets, np.flatnonzero(train), chosen.l2, 0).train_until(
        chosen.passes
    )
    error = np.sqrt(((fitted.predict(rows)[test] - targets[test]) ** 2).sum(axis=1).mean())
    assert reported["sgd"] == pytest.approx(error, rel=1e-3)
    assert reported["rand"] == pytest.approx(reported["zero"], rel=0.05)
    relative = study.table("rmse").query(f"{pair} and split == 'test'").iloc[:, -1]
    assert relative.tolist() == pytest.approx((reported / reported["zero"]).tolist(), rel=1e-4)
    curve = study.table("curves").query(f"{pair} and passes == {chosen.passes}").set_index("split")
    extended_error = (
        study.table("further_rmse").query(f"{pair} and method == 'sgd'")["relative"].item()
    )
    assert curve["relative"]["further"] == pytest.approx(extended_error, rel=1e-4)


def test_published_option_uses_table_1(study_copy):
    study_copy.configure(sources=["ppmi"], targets=["glove", "svd"], fit={"published": True})
    study_copy.run()
    chosen = study_copy.table("hyperparameters").set_index("target")
    assert chosen.loc["glove", ["l2", "passes", "published"]].tolist() == [1e-2, 16, True]
    assert not chosen["published"]["svd"]
    assert study_copy.table("tuning").query("target == 'svd'")["l2"].nunique() == 2
    verdicts = study_copy.table("claims").set_index("id")["verdict"]
    assert set(verdicts[["l2_matters_little", "raw_few_passes"]]) == {"not applicable"}


def test_provenance_records_glove_learning_rate(study):
    trained = json.loads((study.results / "provenance.json").read_text())["trained"]
    assert (trained["glove"]["step"], trained["sgns"]["step"]) == (0.05, 0.025)


def test_chosen_hyperparameters_minimise_validation_error(study):
    tuning = study.table("tuning")
    lowest = tuning.groupby(["source", "target"])["rmse"].min()
    chosen = study.table("hyperparameters").merge(tuning).set_index(["source", "target"])["rmse"]
    assert chosen.sort_index().equals(lowest)


def test_vocabulary_is_exact_and_keeps_tricky_words(study):
    counts = Counter(study.corpus.read_text().split())
    vocab = read_tsv(study.results / "vocab.tsv")
    assert dict(zip(vocab["word"], vocab["count"], strict=True)) == {
        word: count for word, count in counts.items() if count >= 8
    }
    assert set(TRICKY_WORDS) <= set(read_tsv(study.results / "split.tsv")["word"])
    escaped = set(TRICKY_WORDS) - {"=sum(a)"} | {"'=sum(a)"}
    for file in ("pairs/ppmi/sgns/errors.tsv", "tables/words.tsv"):
        assert escaped <= set(read_tsv(study.results / file)["word"])


def test_benchmark_words_are_never_held_out(study):
    held_out = read_tsv(study.results / "split.tsv").query("split != 'train'")["word"]
    assert len(held_out) > 100
    assert not benchmark_words() & set(held_out)


def test_all_settings_score_same_benchmark_items(study):
    scores = study.table("benchmarks")
    assert set(scores["setting"]) == {"original", "in_sample", "held_out"}
    assert {"ws", "simlex", "google"} <= set(scores["benchmark"])
    assert scores.groupby("benchmark")["covered"].nunique().eq(1).all()
    assert {1, 2, 4} <= set(scores.query("source == 'log'")["passes"])


def test_each_trained_model_logs_wordsim_score(study):
    for model in ("sgns", "cbow", "glove"):
        logs = (study.results / "logs").rglob(f"{model}.log")
        assert any("WordSim-353" in log.read_text() for log in logs)


def test_provenance_records_inputs_and_packages_without_urls(study):
    text = (study.results / "provenance.json").read_text()
    provenance = json.loads(text)
    assert (
        provenance["inputs"][0]["sha256"] == hashlib.sha256(study.corpus.read_bytes()).hexdigest()
    )
    assert provenance["config"]["dimensions"] == 20
    assert "numba" in provenance["packages"]["compute"]
    assert "://" not in text


def test_cli_opens_workflow_map(study, cli):
    result = cli("explain", study.results / "pairs/log/sgns/map", "--word", "police", "--json")
    assert result.returncode == 0, result.stderr
    assert "police" in json.dumps(json.loads(result.stdout))
