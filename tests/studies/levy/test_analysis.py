"""The study's tables and verdicts recover effects that are planted in simulated scores."""

import numpy as np
import pytest
from scripts import run_script

from countbridge._config import LevyConfig
from countbridge._evaluation.scores import BenchmarkScore, write_scores
from countbridge._io.tsv import read_table, write_table, write_tables
from countbridge._stats.bootstrap import Interval
from countbridge._studies.levy.claims import case_table, claim_table
from countbridge._studies.levy.design import study_settings
from countbridge._studies.levy.scores import StudyScores, score_tables, to_interval
from countbridge._studies.levy.setting import baseline
from countbridge._studies.outputs import LEVY_MAP_TABLES, LEVY_SCORE_TABLES

GOOGLE = ("google", "cosmul")
MEASURES = [(name, metric) for name in ("google", "msr") for metric in ("cosadd", "cosmul")]


def make_score(values, measure=GOOGLE):
    return BenchmarkScore(*measure, len(values), np.arange(len(values)), np.asarray(values, float))


def simulate_scores(accuracy, items=400, config=None):
    """Simulate every setting's scores: an item is correct if its difficulty is below accuracy."""
    difficulty = (np.arange(items) + 0.5) / items
    settings = study_settings(config or LevyConfig())
    return StudyScores(
        {
            s: [make_score(difficulty < accuracy(s, *measure), measure) for measure in MEASURES]
            for s in settings
        },
        0,
    )


def supporting_accuracy(s, benchmark, metric):
    """Return an accuracy under which every published claim holds."""
    is_count_based = s.method in ("ppmi", "svd")
    return (
        0.6
        - 0.2 * (s.cds == 1)
        - 0.2 * (s.eig == 1)
        - 0.2 * (s.neg > 1 if is_count_based else s.method == "sgns" and s.neg == 1)
        - 0.1 * (s.method == "glove")
        - 0.05 * (s.part < 1)
        + 0.05 * (metric == "cosmul")
        + 0.05 * (is_count_based == (benchmark == "msr"))
        - 0.2 * (s.sub == "none")
    )


def contradicting_accuracy(s, benchmark, metric):
    """Return an accuracy under which every published claim fails."""
    return (
        0.3
        + 0.05 * ((s.cds == 1) + (s.eig == 1) + (s.sub == "clean") + (metric == "cosadd"))
        + 0.05 * (s.neg == 1 if s.method == "sgns" else s.neg > 1)
        + 0.3 * (s.method == "glove")
        - 0.25 * (s.part < 1)
    )


@pytest.mark.parametrize(
    ("accuracy", "verdict"), [(supporting_accuracy, "holds"), (contradicting_accuracy, "fails")]
)
def test_every_claim_can_hold_or_fail(accuracy, verdict):
    claims = claim_table(case_table(simulate_scores(accuracy)))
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
def test_claims_are_judged_per_method_not_on_average(claim, effect, expected):
    claims = claim_table(case_table(simulate_scores(lambda s, *_: 0.5 + effect(s))))
    assert claims.set_index("id")["verdict"][claim] == expected


def test_disagreeing_seeds_make_claim_unclear(tmp_path):
    by_seed = []
    for seed, gain in enumerate([0.1, 0.1, -0.1]):
        study_scores = simulate_scores(
            lambda s, *_, gain=gain: 0.5 + gain * (s.cds < 1) - 0.1 * (s.eig == 1)
        )
        write_tables(
            tmp_path / str(seed),
            score_tables(study_scores) | {"levy_cases": case_table(study_scores)},
        )
        write_table(tmp_path / f"{seed}.tsv", claim_table(case_table(study_scores)))
        by_seed.append(tmp_path / f"{seed}.tsv")
    outputs = [tmp_path / f"{name}.tsv" for name in LEVY_SCORE_TABLES]
    inputs = {"tables": sorted(tmp_path.glob("?/*.tsv")), "claims": by_seed}
    run_script("pool_levy", inputs, {"tables": outputs, "claims": tmp_path / "out.tsv"})
    claims = read_table(tmp_path / "out.tsv").set_index("id")
    verdicts = claims.loc[["smoothing_helps", "eig_hurts"], ["verdict", "seeds_holding"]]
    assert verdicts.to_numpy().tolist() == [["unclear", 2], ["holds", 3]]
    for pooled in outputs:
        first_seed = read_table(tmp_path / "0" / pooled.name)
        assert read_table(pooled)[first_seed.columns].shape == first_seed.shape


def test_tables_recover_planted_effect_sizes():
    tables = score_tables(simulate_scores(supporting_accuracy))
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


def test_cross_validation_scores_on_held_out_fold():
    first, second = baseline("svd"), baseline("svd", 2)
    half = StudyScores({first: [make_score(np.zeros(100))]}, 0).folds(GOOGLE)[0]
    is_correct = np.isin(np.arange(100), half)
    study_scores = StudyScores(
        {first: [make_score(is_correct)], second: [make_score(~is_correct)]}, 0
    )
    choice = study_scores.cross_validate([first, second], GOOGLE)
    assert choice.settings == (second, first)
    assert to_interval(choice.estimate) == Interval(0, 0, 0)


def test_cross_validation_has_no_selection_bias():
    rng = np.random.default_rng(0)
    settings = [baseline("svd", win) for win in range(1, 200)]
    study_scores = StudyScores(
        {setting: [make_score(rng.random(400) < 0.5)] for setting in settings}, 0
    )
    result = to_interval(study_scores.cross_validate(settings, GOOGLE).estimate)
    assert (
        result.low < 0.5 < result.high < max(study_scores.scores[s][GOOGLE].score for s in settings)
    )
    assert result.high - result.low == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.15)


@pytest.mark.parametrize(
    ("items", "config", "reason"),
    [
        (3, LevyConfig(), "no benchmark has"),
        (50, LevyConfig(methods="ppmi", vary=(), part=1), "excludes"),
    ],
)
def test_unmeasured_claims_are_not_applicable_with_reason(items, config, reason):
    claims = claim_table(case_table(simulate_scores(supporting_accuracy, items, config)))
    claims = claims[~claims["claim"].str.startswith("3CosMul")]
    assert set(claims["verdict"]) == {"not applicable"}
    assert set(claims["measured"].str.findall("no benchmark has|excludes").sum()) == {reason}


@pytest.mark.parametrize("items", [0, 40])
def test_report_shows_scores_and_names_missing_benchmarks(tmp_path, items):
    settings = study_settings(
        LevyConfig(vary=("win", "eig", "cds"), extra=[{"method": "ppmi", "win": 3}])
    )
    difficulty = np.arange(items) / 40
    scores = {
        s.name: [
            make_score(difficulty < supporting_accuracy(s, *measure), measure)
            for measure in MEASURES
        ]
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
    assert "this run is missing ws_sim" in page
    assert ("win = 3" in (tmp_path / "figures/levy_effects.svg").read_text()) == bool(items)
    assert ("covers too few benchmark items" in page) == (not items)
    assert (r"2 & SGNS & .650 & \textbf{.650} & \textit{.676}" in latex) == bool(items)
