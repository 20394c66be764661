"""Tests that each decision rule gives the expected verdicts on modified result tables."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from countbridge._studies.bollegala.claims import CLAIMS, claims_table
from countbridge._studies.claims import claims_to_findings
from countbridge._studies.pooling import POOLING_SPECS, pool_over_seeds


def judge_modified(study, claim, table, query, **values):
    """Judge a claim after setting `values` in the rows of a table that match `query`."""
    changed = getattr(study, table).copy()
    for column, value in values.items():
        changed[column] = changed[column].mask(changed.eval(query), value)
    [judge] = [candidate.judge for candidate in CLAIMS if candidate.id == claim]
    return judge(replace(study, **{table: changed}))


RATIO_ABOVE_1, RATIO_SPANS_1, RATIO_BELOW_1 = (
    {"log_ratio_low": low, "log_ratio_high": low + 0.2} for low in (0.1, -0.1, -0.3)
)
RATIO_BARELY_ABOVE_1 = {"log_ratio_low": 0.001, "log_ratio_high": 0.2}
LOG_VS_PPMI = "source == 'log' and rival_source == 'ppmi'"
MEN = "benchmark == 'men' and setting == 'in_sample' and passes == 8"
SHORTFALL = {"delta": -0.1, "delta_low": -0.15, "delta_high": -0.05}
MARGINAL_SHORTFALL = {"delta": -0.021, "delta_low": -0.041, "delta_high": -0.001}
NOISY_SHORTFALL = {"delta": -0.1, "delta_low": -0.4, "delta_high": 0.2, "passes": 512}
GOOGLE = MEN.replace("men", "google")
RAW_SGNS_VS_ZERO = "source == 'raw' and target == 'sgns' and rival_method == 'zero'"
SGD_FURTHER_SET = "method == 'sgd' and split == 'further'"


def test_synthetic_effects_give_expected_verdicts(study):
    verdicts = claims_table(study).set_index("id")["verdict"]
    assert verdicts[verdicts != "holds"].to_dict() == {
        "held_out_scores_reach_original": "fails",
        "scores_pass_original": "unclear",
    }


@pytest.mark.parametrize(
    ("claim", "table", "query", "values", "expected"),
    [
        (
            "beats_rand",
            "further_paired",
            "source == 'raw' and rival_method == 'rand'",
            RATIO_ABOVE_1,
            "fails",
        ),
        (
            "beats_zero",
            "further_paired",
            "source == 'raw' and rival_method == 'zero'",
            RATIO_SPANS_1,
            "unclear",
        ),
        ("beats_zero", "further_paired", "rival_method == 'rand'", RATIO_ABOVE_1, "holds"),
        ("log_best", "further_paired", LOG_VS_PPMI, RATIO_ABOVE_1, "fails"),
        (
            "log_best",
            "further_paired",
            f"{LOG_VS_PPMI} and target == 'cbow'",
            RATIO_SPANS_1,
            "unclear",
        ),
        (
            "log_best",
            "further_paired",
            f"{LOG_VS_PPMI} and target == 'sgns'",
            RATIO_SPANS_1,
            "holds",
        ),
        (
            "raw_worst",
            "further_paired",
            "source == 'raw' and rival_source == 'ppmi'",
            RATIO_BELOW_1,
            "fails",
        ),
        ("l2_matters_little", "penalties", "l2 > 1e-3", {"rmse": 2}, "holds"),
        ("raw_few_passes", "penalties", "source == 'raw'", {"passes": 8}, "fails"),
        ("raw_few_passes", "penalties", "source == 'log'", {"passes": 1}, "holds"),
        ("raw_few_passes", "penalties", "source == 'raw'", {"passes": 16}, "fails"),
        # The verdict depends on the pooled effect size, not on the ANOVA.
        ("pos_no_effect", "pos_effect", SGD_FURTHER_SET, {"low": 0.03, "high": 0.05}, "fails"),
        ("pos_no_effect", "pos_effect", SGD_FURTHER_SET, {"high": 0.08}, "unclear"),
        (
            "pos_no_effect",
            "pos_effect",
            f"not ({SGD_FURTHER_SET})",
            {"low": 0.03, "high": 0.05},
            "holds",
        ),
        ("pos_no_effect", "pos_anova", "words > 0", {"p": 0.001}, "holds"),
        # An interval that barely excludes 0 does not survive Bonferroni correction for six pairs.
        ("beats_zero", "further_paired", RAW_SGNS_VS_ZERO, RATIO_BARELY_ABOVE_1, "unclear"),
        ("beats_zero", "paired", RAW_SGNS_VS_ZERO, RATIO_ABOVE_1, "holds"),
        ("polysemy_no_effect", "polysemy", "target == 'sgns'", {"high": 0.15}, "unclear"),
        ("polysemy_no_effect", "polysemy", "words > 0", {"low": -0.3, "high": -0.2}, "holds"),
        ("polysemy_no_effect", "polysemy", "words > 0", {"low": 0.2, "high": 0.3}, "fails"),
        ("frequent_top_100", "ranks", "target == 'cbow'", {"top100": 0.8}, "fails"),
        ("frequent_top_100", "ranks", "split == 'test'", {"top100": 0.1}, "holds"),
        ("groups_share_dimensions", "group_tests", "group == 'NA'", {"p": 0.5}, "holds"),
        ("groups_share_dimensions", "group_effect", "target == 'sgns'", {"p": 0.06}, "unclear"),
        ("groups_share_dimensions", "group_effect", "groups > 0", {"p": 0.5}, "fails"),
        ("scores_reach_original", "benchmarks", MEN, SHORTFALL, "unclear"),
        ("scores_reach_original", "benchmarks", MEN, SHORTFALL | {"passes": 512}, "fails"),
        ("scores_reach_original", "benchmarks", MEN, SHORTFALL | {"covered": 5}, "holds"),
        ("scores_reach_original", "benchmarks", GOOGLE, SHORTFALL, "holds"),
        # A p-value of 0.02 does not survive Holm correction for 14 tests.
        ("scores_reach_original", "benchmarks", MEN, MARGINAL_SHORTFALL, "holds"),
        # No shortfall is significant, but the mean difference is too large for the claim to hold.
        ("scores_reach_original", "benchmarks", "passes == 8", NOISY_SHORTFALL, "unclear"),
        ("scores_pass_original", "benchmarks", MEN, {"delta": 0.1}, "holds"),
        ("scores_pass_original", "benchmarks", MEN, {"delta": 0.021}, "unclear"),
        ("scores_pass_original", "benchmarks", "passes == 8", {"passes": 512}, "fails"),
    ],
)
def test_verdict_responds_to_table_changes(study, claim, table, query, values, expected):
    assert judge_modified(study, claim, table, query, **values).verdict == expected


@pytest.mark.parametrize(("rmse", "expected"), [(1.03, "unclear"), (1.2, "fails")])
def test_l2_claim_detects_pairs_with_different_optima(study, rmse, expected):
    flat = replace(study, penalties=study.penalties.assign(rmse=1.0))
    query = "(source == 'raw') == (l2 < 1e-3)"
    assert (
        judge_modified(flat, "l2_matters_little", "penalties", query, rmse=rmse).verdict == expected
    )


def test_l2_claim_averages_rmse_over_seeds(study):
    """Each seed prefers a different λ for RAW than for LOG, but the noise cancels out."""
    trials = study.penalties
    noise = 0.08 * (trials["source"] == "raw") * np.where(trials["l2"] < 1e-3, 1, -1)
    noise -= 0.08 * (trials["source"] == "log") * np.where(trials["l2"] < 1e-3, 1, -1)
    seeds = [trials.assign(rmse=1 + sign * noise, seed=sign) for sign in (1, -1)]
    tables = [claims_table(replace(study, penalties=table)) for table in (*seeds, pd.concat(seeds))]
    verdicts = [table.set_index("id")["verdict"]["l2_matters_little"] for table in tables]
    assert verdicts == ["fails", "fails", "holds"]


def test_median_passes_is_robust_to_outlier_seed(study):
    outlier = study.penalties.assign(passes=np.where(study.penalties["source"] == "raw", 64, 1))
    combined = replace(study, penalties=pd.concat([study.penalties, study.penalties, outlier]))
    row = claims_table(combined).set_index("id").loc["raw_few_passes"]
    assert row["verdict"] == "holds"
    assert "1 for RAW, 8 for LOG and 8 for PPMI" in row["measured"]


def test_l2_claim_fails_if_optimum_is_off_grid(study):
    outcome = judge_modified(study, "l2_matters_little", "penalties", "l2 > 0", best_gain=0.1)
    assert outcome.verdict == "fails"


@pytest.mark.parametrize("claim", ["l2_matters_little", "raw_few_passes"])
def test_tuning_claims_not_applicable_with_published_settings(study, claim):
    outcome = judge_modified(study, claim, "hyperparameters", "source == 'log'", published=True)
    assert outcome.verdict == "not applicable"


def test_origin_column_marks_our_two_claims(study):
    ours = claims_table(study).query("origin != 'paper'")
    assert ours["id"].tolist() == ["beats_zero", "held_out_scores_reach_original"]
    assert set(ours["origin"]) == {"ours"}


def test_error_claims_also_report_test_set_verdict(study):
    outcome = judge_modified(study, "beats_zero", "paired", RAW_SGNS_VS_ZERO, **RATIO_ABOVE_1)
    assert (
        "further test set of 3,000 words; on the 750 test words it is “fails”" in outcome.measured
    )


def test_error_claims_get_one_verdict_per_solver(study):
    """In the synthetic data, `exact` ranks sources as SGD does, and `unit` ties them all."""
    claims = claims_table(study).set_index("id")
    verdicts = claims[["verdict", "verdict_exact", "verdict_unit"]]
    assert verdicts.loc["raw_worst"].tolist() == ["holds", "holds", "unclear"]
    assert verdicts.loc["beats_zero"].tolist() == ["holds"] * 3
    assert verdicts.dropna().index.tolist() == [
        *("beats_rand", "beats_zero", "log_best", "raw_worst"),
        *("pos_no_effect", "polysemy_no_effect"),
    ]
    notes = {finding.claim: finding.qualifier for finding in claims_to_findings(claims)}
    assert (
        notes[claims["claim"]["raw_worst"]]
        == "With ridge regression on L2-normalised rows, the claim is unclear."
    )
    assert not notes[claims["claim"]["beats_rand"]]


def test_solver_verdict_uses_only_its_own_errors(study):
    modified = study.solver_paired.copy()
    rows = modified.eval(f"{LOG_VS_PPMI} and method == 'exact'")
    modified.loc[rows, list(RATIO_ABOVE_1)] = list(RATIO_ABOVE_1.values())
    row = claims_table(replace(study, solver_paired=modified)).set_index("id").loc["log_best"]
    assert (row["verdict"], row["verdict_exact"]) == ("holds", "fails")
    without_exact = replace(study, solver_paired=modified.query("method != 'exact'"))
    assert set(claims_table(without_exact)["verdict_exact"].dropna()) == {"not applicable"}


def test_not_applicable_verdict_survives_pooling(study):
    single_l2 = replace(study, penalties=study.penalties.assign(l2=0.01))
    pooled_claims = claims_table(single_l2, [claims_table(single_l2)] * 2).set_index("id")
    assert pooled_claims["verdict"]["l2_matters_little"] == "not applicable"


def test_claim_without_interval_requires_unanimous_seeds(study):
    single_seed = claims_table(study)
    assert single_seed["seeds_holding"].tolist() == (single_seed["verdict"] == "holds").tolist()
    pooled_claims = claims_table(
        study, [single_seed, single_seed, single_seed.assign(verdict="fails")]
    ).set_index("id")
    rows = pooled_claims.loc[
        ["beats_rand", "frequent_top_100"], ["verdict", "seeds_holding", "seeds"]
    ]
    assert rows.to_numpy().tolist() == [["holds", 2, 3], ["unclear", 2, 3]]
    assert pooled_claims["measured"]["frequent_top_100"].endswith("disagree: holds, holds, fails.")


@pytest.mark.parametrize(("signs", "expected"), [((1, 1, 1), "holds"), ((1, 1, -1), "unclear")])
def test_pooled_verdicts_use_ratios_not_differences(study, signs, expected):
    by_seed = [study.further_paired.copy() for _ in signs]
    for table, scale, sign in zip(by_seed, (1, 4, 16), signs, strict=True):
        table[["difference", "low", "high"]] *= scale
        table[["log_ratio", "log_ratio_low", "log_ratio_high"]] *= sign
    combined = replace(
        study, further_paired=pool_over_seeds(by_seed, POOLING_SPECS["further_paired"])
    )
    verdicts = claims_table(combined).set_index("id")["verdict"]
    assert set(verdicts[["beats_rand", "beats_zero", "log_best", "raw_worst"]]) == {expected}


def test_every_claim_is_documented():
    page = (Path(__file__).parents[3] / "docs/reference/claims.md").read_text()
    assert [claim.id for claim in CLAIMS if f"`{claim.id}`" not in page] == []
