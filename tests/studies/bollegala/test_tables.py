import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scripts import run_script

from countbridge import CountbridgeError
from countbridge._io.tsv import read_table, write_table
from countbridge._spaces.space import Space
from countbridge._studies.bollegala.components import component_rows
from countbridge._studies.bollegala.tables import read_tables, select_row
from countbridge._studies.bollegala.word_tables import heatmap_cells


def read_test_errors(results, source, target):
    errors = read_table(results / "pairs" / source / target / "errors.tsv")
    return errors.merge(read_table(results / "wordnet.tsv"), on="word").query("split == 'test'")


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_pos_tables_are_computed_on_test_set(results, study):
    test = read_test_errors(results, "ppmi", "cbow")
    verbs = test.query("pos == 'verb'")["sgd"]
    row = select_row(study.pos, source="ppmi", target="cbow", pos="verb")
    assert row[["words", "rmse", "rmse_per_dim"]].tolist() == pytest.approx(
        [len(verbs), rms(verbs), rms(verbs) / 4], rel=1e-5
    )
    assert row["rmse_low"] < row["rmse"] < row["rmse_high"]
    expected = stats.f_oneway(*(errors for _, errors in test.groupby("pos")["sgd"])).pvalue
    assert select_row(study.pos_anova, source="ppmi", target="cbow")["p"] == pytest.approx(
        expected, 1e-5
    )


def test_outlier_table_reports_worst_word_and_error_fraction(results, study):
    squares = read_test_errors(results, "raw", "cbow").set_index("word")["sgd"] ** 2
    row = select_row(study.outliers, source="raw", target="cbow")
    assert row["word"] == squares.idxmax()
    assert row["share"] == pytest.approx(squares.max() / squares.sum(), 1e-5)


def test_paired_differences_are_first_minus_second(results, study):
    raw, log = (read_test_errors(results, source, "sgns") for source in ("raw", "log"))
    sources = select_row(
        study.paired, target="sgns", source="raw", rival_source="log", method="sgd"
    )
    methods = select_row(study.paired, target="sgns", source="log", rival_method="zero")
    assert sources["difference"] == pytest.approx(rms(raw["sgd"]) - rms(log["sgd"]), 1e-5)
    assert methods["difference"] == pytest.approx(rms(log["sgd"]) - rms(log["zero"]), 1e-5)


def test_log_ratio_interval_matches_scipy_bootstrap(results, study):
    def statistic(errors_a, errors_b):
        return np.log(rms(errors_a) / rms(errors_b))

    errors = [
        read_test_errors(results, source, "sgns")["sgd"].to_numpy() for source in ("raw", "log")
    ]
    options = {"paired": True, "method": "percentile", "n_resamples": 1000, "rng": 0}
    low, high = stats.bootstrap(errors, statistic, **options).confidence_interval
    row = select_row(study.paired, target="sgns", source="raw", rival_source="log", method="sgd")
    assert row["log_ratio"] == pytest.approx(statistic(*errors), 1e-5)
    bounds = row[["log_ratio_low", "log_ratio_high"]].tolist()
    assert bounds == pytest.approx([low, high], abs=(high - low) / 10)


def test_further_tables_use_further_test_set(results, study):
    errors = read_table(results / "pairs/log/sgns/errors.tsv").query("split == 'further'")
    pair = {"source": "log", "target": "sgns", "method": "sgd"}
    assert select_row(study.further_rmse, **pair)["rmse"] == pytest.approx(rms(errors["sgd"]), 1e-5)
    comparison = select_row(study.further_paired, rival_method="zero", **pair)
    assert comparison["difference"] == pytest.approx(rms(errors["sgd"]) - rms(errors["zero"]), 1e-5)
    assert comparison["words"] == study.corpus_stats["further"] == len(errors)


def test_off_grid_trials_are_reported_separately(study):
    assert set(study.tuning["l2"]) == {1e-2, 1e-4}
    assert set(study.tuning_past_grid["l2"]) == {1e-5}
    row = select_row(study.hyperparameters, source="log", target="sgns")
    expected = [1e-4, 8, 1e-5, 8, 1 - 0.92001 / 0.9201]
    columns = ["l2", "passes", "best_l2", "best_passes", "best_gain"]
    assert row[columns].tolist() == pytest.approx(expected, 1e-4)


def test_special_words_are_read_as_strings(study, special_words):
    assert study.words["word"].head(len(special_words)).tolist() == special_words
    assert study.group_rows["word"].unique()[: len(special_words)].tolist() == special_words
    assert select_row(study.group_tests, group="NA")["words"] == len(special_words)


def test_group_tests_count_listed_and_in_vocabulary_words(study):
    assert select_row(study.group_tests, group="$<i>$")[["words", "listed"]].tolist() == [6, 7]


def test_corpus_table_reports_split_sizes_and_wordnet_status(study):
    assert study.corpus_stats[["train", "held_out", "wordnet"]].tolist() == [3000, 750, "used"]


def run_word_tables(results, errors, folder):
    """Run the `word_tables` script on one pair's errors, with WordNet disabled."""
    write_table(folder / "errors.tsv", errors)
    inputs = {"vocab": results / "vocab.tsv", "split": results / "split.tsv", "senses": []}
    inputs |= {"errors": [folder / "errors.tsv"], "coverage": results / "tables/coverage.tsv"}
    run_script("word_tables", inputs, folder / "words.tsv", pairs=[("log", "sgns")], seed=0)


def test_word_tables_work_without_wordnet_or_exact_solver(results, tmp_path):
    errors = read_table(results / "pairs/log/sgns/errors.tsv").drop(columns="exact")
    run_word_tables(results, errors, tmp_path)
    assert read_table(tmp_path / "pos.tsv").empty
    assert read_table(tmp_path / "corpus.tsv")["wordnet"].tolist() == ["off"]
    assert "exact" not in set(read_table(tmp_path / "paired.tsv")["rival_method"])


def test_error_table_in_wrong_word_order_raises(results, tmp_path):
    errors = read_table(results / "pairs/log/sgns/errors.tsv")
    with pytest.raises(CountbridgeError, match=r"errors\.tsv: does not match vocab"):
        run_word_tables(results, errors[::-1], tmp_path)


def test_tables_with_mismatched_pairs_raise(results, tmp_path, study):
    tables = shutil.copytree(results / "tables", tmp_path / "tables")
    write_table(tables / "hyperparameters.tsv", study.hyperparameters[1:])
    with pytest.raises(CountbridgeError, match=r"hyperparameters\.tsv: its .* pairs differ"):
        read_tables(tables)


def test_heatmap_dimensions_are_sorted_by_group_difference():
    weights = np.array([[0, 0, 5], [0, 1, 9], [3, 0, 0]], np.float32)
    cells = list(heatmap_cells(weights, {"a": np.array([0, 1]), "b": np.array([2])}, "xyz"))
    assert cells[:3] == [("a", "x", 0, 2, 5, 1), ("a", "x", 1, 1, 0, 0), ("a", "x", 2, 0, 0, 0)]


def test_first_component_matches_direction_of_group_rows():
    rng, words = np.random.default_rng(0), [f"w{i}" for i in range(1000)]
    mixing, topics = np.linalg.qr(rng.normal(size=(30, 30)))[0], np.arange(1000) % 20
    target = (
        rng.normal(0, 0.3, (1000, 30)) + 3 * np.eye(20, 30)[topics] * (topics < 5)[:, None]
    ) @ mixing
    weights = rng.normal(0, 0.02, (1000, 30))
    weights[:3] += mixing[4]
    rows = pd.DataFrame({"source": "log", "target": "sgns", "group": "g", "word": words[:3]})
    first = component_rows(rows, weights, Space(words, target), 0).query("position == 0")
    assert first["word"].tolist() == words[:3]
    assert {int(word[1:]) % 20 for word in first["top_words"].iloc[0].split()} == {4}
    assert first["weight"].min() > 0.7
