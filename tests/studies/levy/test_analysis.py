"""Scores with planted effects go in, and the tables must find them."""

import numpy as np
import pytest
from scripts import run_script

from countbridge._config import LevyConfig
from countbridge._evaluation.scores import Scored, write_scores
from countbridge._io.tsv import read_table, write_table, write_tables
from countbridge._stats.bootstrap import Interval
from countbridge._studies.levy.claims import case_table, claim_table
from countbridge._studies.levy.design import study_settings
from countbridge._studies.levy.scores import ScoreBook, interval, score_tables
from countbridge._studies.levy.setting import baseline
from countbridge._studies.outputs import LEVY_MAP_TABLES, LEVY_SCORE_TABLES

GOOGLE = ("google", "cosmul")
MEASURES = [(name, metric) for name in ("google", "msr") for metric in ("cosadd", "cosmul")]


def scored(values, measure=GOOGLE):
    return Scored(*measure, len(values), np.arange(len(values)), np.asarray(values, float))


def planted_book(accuracy, items=400, config=None):
    """An item is right when its difficulty is below the setting's accuracy."""
    difficulty = (np.arange(items) + 0.5) / items
    settings = study_settings(config or LevyConfig())
    return ScoreBook(
        {s: [scored(difficulty < accuracy(s, *each), each) for each in MEASURES] for s in settings},
        0,
    )


def as_in_the_slides(s, benchmark, metric):
    counts = s.method in ("ppmi", "svd")
    return (
        0.6
        - 0.2 * (s.cds == 1)
        - 0.2 * (s.eig == 1)
        - 0.2 * (s.neg > 1 if counts else s.method == "sgns" and s.neg == 1)
        - 0.1 * (s.method == "glove")
        - 0.05 * (s.part < 1)
        + 0.05 * (metric == "cosmul")
        + 0.05 * (counts == (benchmark == "msr"))
        - 0.2 * (s.sub == "none")
    )


def against_the_slides(s, benchmark, metric):
    return (
        0.3
        + 0.05 * ((s.cds == 1) + (s.eig == 1) + (s.sub == "clean") + (metric == "cosadd"))
        + 0.05 * (s.neg == 1 if s.method == "sgns" else s.neg > 1)
        + 0.3 * (s.method == "glove")
        - 0.25 * (s.part < 1)
    )


@pytest.mark.parametrize(
    ("accuracy", "verdict"), [(as_in_the_slides, "holds"), (against_the_slides, "fails")]
)
def test_every_claim_can_hold_and_can_fail(accuracy, verdict):
    claims = claim_table(case_table(planted_book(accuracy)))
    assert dict(zip(claims["claim"], claims["verdict"], strict=True)) == dict.fromkeys(
        claims["claim"], verdict
    )
    assert (claims["low"] <= claims["high"]).all()


@pytest.mark.parametrize(
    ("claim", "effect", "expected"),
    [
        (
            "shifting_no_help",
            lambda s: (s.neg > 1) * {"ppmi": 0.08, "svd": -0.1}.get(s.method, 0),
            "fails",
        ),
        ("shifting_no_help", lambda s: (s.neg > 1) * (s.method == "svd") * 0.3, "holds"),
        ("smoothing_helps", lambda s: (s.cds < 1) * (0.05 if s.method == "svd" else -0.2), "holds"),
        (
            "subsampling_alike",
            lambda s: (s.sub == "clean") * {"sgns": 0.1, "svd": -0.1}.get(s.method, 0),
            "fails",
        ),
    ],
)
def test_a_claim_is_judged_for_the_methods_that_the_slides_name_and_not_on_their_mean(
    claim, effect, expected
):
    claims = claim_table(case_table(planted_book(lambda s, *_: 0.5 + effect(s))))
    assert claims.set_index("id")["verdict"][claim] == expected


def test_seeds_that_disagree_leave_a_claim_unclear(tmp_path):
    by_seed = []
    for seed, gain in enumerate([0.1, 0.1, -0.1]):
        book = planted_book(lambda s, *_, gain=gain: 0.5 + gain * (s.cds < 1) - 0.1 * (s.eig == 1))
        write_tables(tmp_path / str(seed), score_tables(book) | {"levy_cases": case_table(book)})
        write_table(tmp_path / f"{seed}.tsv", claim_table(case_table(book)))
        by_seed.append(tmp_path / f"{seed}.tsv")
    outputs = [tmp_path / f"{name}.tsv" for name in LEVY_SCORE_TABLES]
    inputs = {"tables": sorted(tmp_path.glob("?/*.tsv")), "claims": by_seed}
    run_script("pool_levy", inputs, {"tables": outputs, "claims": tmp_path / "out.tsv"})
    claims = read_table(tmp_path / "out.tsv").set_index("id")
    found = claims.loc[["smoothing_helps", "eig_hurts"], ["verdict", "seeds_holding"]]
    assert found.to_numpy().tolist() == [["unclear", 2], ["holds", 3]]
    for pooled in outputs:
        own = read_table(tmp_path / "0" / pooled.name)
        assert read_table(pooled)[own.columns].shape == own.shape


def test_tables_recover_the_planted_sizes():
    tables = score_tables(planted_book(as_in_the_slides))
    effects = tables["levy_effects"].query("benchmark == 'average'")
    changes = effects.set_index(["method", "hyperparameter", "value"])["change"]
    assert changes["svd", "eig", "1"] == changes["ppmi", "cds", "1"] == pytest.approx(-0.2)
    assert changes["sgns", "neg", "15"] == 0
    assert tables["levy_eig"]["score"].tolist() == pytest.approx([0.675, 0.675, 0.475] * 3)
    assert tables["levy_corpus"]["gain"].tolist() == pytest.approx([0.05] * 16)
    assert tables["levy_best"][["method", "win"]].value_counts().tolist() == [4] * 12
    scores = tables["levy"]
    assert not scores.duplicated(list(scores.columns[:12])).any()
    assert scores.query("method == 'glove'")[["neg", "cds", "eig"]].isna().all(axis=None)


def test_a_setting_is_never_scored_on_the_items_that_chose_it():
    first, second = baseline("svd"), baseline("svd", 2)
    half = ScoreBook({first: [scored(np.zeros(100))]}, 0).folds(GOOGLE)[0]
    right = np.isin(np.arange(100), half)
    book = ScoreBook({first: [scored(right)], second: [scored(~right)]}, 0)
    choice = book.cross_validate([first, second], GOOGLE)
    assert choice.settings == (second, first)
    assert interval(choice.estimate) == Interval(0, 0, 0)


def test_choosing_among_equal_settings_gains_nothing():
    rng = np.random.default_rng(0)
    settings = [baseline("svd", win) for win in range(1, 200)]
    book = ScoreBook({each: [scored(rng.random(400) < 0.5)] for each in settings}, 0)
    found = interval(book.cross_validate(settings, GOOGLE).estimate)
    assert found.low < 0.5 < found.high < max(book.scores[s][GOOGLE].score for s in settings)
    assert found.high - found.low == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.15)


@pytest.mark.parametrize(
    ("items", "config", "reason"),
    [
        (3, LevyConfig(), "covers under"),
        (50, LevyConfig(methods="ppmi", vary=(), part=1), "leaves out"),
    ],
)
def test_what_was_not_measured_is_not_applicable_and_says_why(items, config, reason):
    claims = claim_table(case_table(planted_book(as_in_the_slides, items, config)))
    claims = claims[~claims["claim"].str.startswith("CosMul")]
    assert set(claims["verdict"]) == {"not applicable"}
    assert set(claims["measured"].str.findall("covers under|leaves out").sum()) == {reason}


@pytest.mark.parametrize("items", [0, 40])
def test_the_report_shows_what_was_measured_and_names_what_was_not(tmp_path, items):
    settings = study_settings(
        LevyConfig(vary=("win", "eig", "cds"), extra=[{"method": "ppmi", "win": 3}])
    )
    difficulty = np.arange(items) / 40
    scores = {
        s.name: [scored(difficulty < as_in_the_slides(s, *each), each) for each in MEASURES]
        for s in settings
    }
    write_scores(tmp_path / "scores", scores)
    (tmp_path / "vocab.tsv").touch()
    out = {
        name: tmp_path / "tables" / f"{name}.tsv"
        for name in (*LEVY_SCORE_TABLES, "levy_claims", *LEVY_MAP_TABLES)
    }
    run_script("levy_tables", tmp_path / "scores", out, grid=list(map(vars, settings)), seed=0)
    run_script("levy_map_tables", [], [out[name] for name in LEVY_MAP_TABLES], sources=[], seed=0)
    inputs = {"tables": list(out.values()), "vocab": tmp_path / "vocab.tsv"}
    outputs = {"section": tmp_path / "sections/levy"}
    run_script("levy_report", inputs, outputs, config={"map_columns": 0}, dimensions=8)

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    latex = (tmp_path / "tables" / "latex" / "levy_analogies.tex").read_text()
    assert "this run lacks ws_sim" in page
    assert ("win = 3" in (tmp_path / "figures/levy_effects.svg").read_text()) == bool(items)
    assert ("covers too few benchmark items" in page) == (not items)
    assert (r"2 & SGNS & .650 & \textbf{.650} & \textit{.676}" in latex) == bool(items)
