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
from countbridge._studies.bollegala.tables import only, read_tables
from countbridge._studies.bollegala.word_tables import ordered_cells


def errors_of(results, source, target):
    errors = read_table(results / "pairs" / source / target / "errors.tsv")
    return errors.merge(read_table(results / "wordnet.tsv"), on="word").query("split == 'test'")


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_errors_by_part_of_speech_are_those_of_the_test_words(results, study):
    test = errors_of(results, "ppmi", "cbow")
    verbs = test.query("pos == 'verb'")["sgd"]
    row = only(study.pos, source="ppmi", target="cbow", pos="verb")
    assert row[["words", "rmse", "rmse_per_dim"]].tolist() == pytest.approx(
        [len(verbs), rms(verbs), rms(verbs) / 4], rel=1e-5
    )
    assert row["rmse_low"] < row["rmse"] < row["rmse_high"]
    expected = stats.f_oneway(*(errors for _, errors in test.groupby("pos")["sgd"])).pvalue
    assert only(study.pos_anova, source="ppmi", target="cbow")["p"] == pytest.approx(expected, 1e-5)


def test_the_worst_test_word_has_its_share_of_the_squared_error(results, study):
    squares = errors_of(results, "raw", "cbow").set_index("word")["sgd"] ** 2
    row = only(study.outliers, source="raw", target="cbow")
    assert row["word"] == squares.idxmax()
    assert row["share"] == pytest.approx(squares.max() / squares.sum(), 1e-5)


def test_paired_differences_are_first_minus_rival(results, study):
    raw, log = (errors_of(results, source, "sgns") for source in ("raw", "log"))
    sources = only(study.paired, target="sgns", source="raw", rival_source="log", method="sgd")
    methods = only(study.paired, target="sgns", source="log", rival_method="zero")
    assert sources["difference"] == pytest.approx(rms(raw["sgd"]) - rms(log["sgd"]), 1e-5)
    assert methods["difference"] == pytest.approx(rms(log["sgd"]) - rms(log["zero"]), 1e-5)


def test_the_ratio_and_its_interval_agree_with_scipys_bootstrap(results, study):
    def statistic(ours, theirs):
        return np.log(rms(ours) / rms(theirs))

    errors = [errors_of(results, source, "sgns")["sgd"].to_numpy() for source in ("raw", "log")]
    options = {"paired": True, "method": "percentile", "n_resamples": 1000, "rng": 0}
    low, high = stats.bootstrap(errors, statistic, **options).confidence_interval
    row = only(study.paired, target="sgns", source="raw", rival_source="log", method="sgd")
    assert row["log_ratio"] == pytest.approx(statistic(*errors), 1e-5)
    ends = row[["log_ratio_low", "log_ratio_high"]].tolist()
    assert ends == pytest.approx([low, high], abs=(high - low) / 10)


def test_the_further_words_have_tables_of_their_own(results, study):
    errors = read_table(results / "pairs/log/sgns/errors.tsv").query("split == 'further'")
    pair = {"source": "log", "target": "sgns", "method": "sgd"}
    assert only(study.further_rmse, **pair)["rmse"] == pytest.approx(rms(errors["sgd"]), 1e-5)
    gap = only(study.further_paired, rival_method="zero", **pair)
    assert gap["difference"] == pytest.approx(rms(errors["sgd"]) - rms(errors["zero"]), 1e-5)
    assert gap["words"] == study.facts["further"] == len(errors)


def test_the_grid_stays_the_record_beside_the_search_past_it(study):
    assert set(study.tuning["l2"]) == {1e-2, 1e-4}
    assert set(study.tuning_past_grid["l2"]) == {1e-5}
    row = only(study.hyperparameters, source="log", target="sgns")
    expected = [1e-4, 8, 1e-5, 8, 1 - 0.92001 / 0.9201]
    columns = ["l2", "passes", "best_l2", "best_passes", "best_gain"]
    assert row[columns].tolist() == pytest.approx(expected, 1e-4)


def test_words_stay_text_and_the_held_out_ones_are_counted(study, awkward):
    assert study.words["word"].head(len(awkward)).tolist() == awkward
    assert study.group_rows["word"].unique()[: len(awkward)].tolist() == awkward
    assert only(study.group_tests, group="NA")["words"] == len(awkward)
    assert only(study.group_tests, group="$<i>$")[["words", "listed"]].tolist() == [6, 7]
    assert study.facts[["train", "held_out", "wordnet"]].tolist() == [3000, 750, "used"]


def test_wordnet_and_the_exact_solver_may_be_off_but_words_must_line_up(results, tmp_path):
    errors = tmp_path / "errors.tsv"
    table = read_table(results / "pairs/log/sgns/errors.tsv").drop(columns="exact")
    inputs = {"vocab": results / "vocab.tsv", "split": results / "split.tsv"}
    inputs |= {"senses": [], "errors": [errors], "coverage": results / "tables/coverage.tsv"}
    params = {"pairs": [("log", "sgns")], "seed": 0}
    write_table(errors, table)
    run_script("word_tables", inputs, tmp_path / "words.tsv", **params)
    assert read_table(tmp_path / "pos.tsv").empty
    assert read_table(tmp_path / "corpus.tsv")["wordnet"].tolist() == ["off"]
    assert "exact" not in set(read_table(tmp_path / "paired.tsv")["rival_method"])
    write_table(errors, table[::-1])
    with pytest.raises(CountbridgeError, match=r"errors\.tsv: does not follow vocab"):
        run_script("word_tables", inputs, tmp_path / "words.tsv", **params)


def test_tables_of_different_pairs_are_refused(results, tmp_path, study):
    tables = shutil.copytree(results / "tables", tmp_path / "tables")
    write_table(tables / "hyperparameters.tsv", study.hyperparameters[1:])
    with pytest.raises(CountbridgeError, match=r"hyperparameters\.tsv: has other pairs"):
        read_tables(tables)


def test_dimensions_run_from_the_first_group_to_the_second():
    weights = np.array([[0, 0, 5], [0, 1, 9], [3, 0, 0]], np.float32)
    cells = list(ordered_cells(weights, {"a": np.array([0, 1]), "b": np.array([2])}, "xyz"))
    assert cells[:3] == [("a", "x", 0, 2, 5, 1), ("a", "x", 1, 1, 0, 0), ("a", "x", 2, 0, 0, 0)]


def test_a_group_is_shown_on_the_component_that_its_rows_of_c_point_along():
    rng, words = np.random.default_rng(0), [f"w{at}" for at in range(1000)]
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
