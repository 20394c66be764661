"""Each rule gives each of its verdicts on tables that call for it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from countbridge._studies.bollegala.claims import CLAIMS, claims_table
from countbridge._studies.claims import findings
from countbridge._studies.pooling import POOLINGS, pooled


def judged(study, claim, table, rows, **values):
    """The claim's outcome, once `values` are set in the `rows` of a table."""
    changed = getattr(study, table).copy()
    for column, value in values.items():
        changed[column] = changed[column].mask(changed.eval(rows), value)
    [judge] = [found.judge for found in CLAIMS if found.id == claim]
    return judge(replace(study, **{table: changed}))


ABOVE, ACROSS, BELOW = (
    {"log_ratio_low": low, "log_ratio_high": low + 0.2} for low in (0.1, -0.1, -0.3)
)
BARELY_ABOVE = {"log_ratio_low": 0.001, "log_ratio_high": 0.2}
LOG_PPMI = "source == 'log' and rival_source == 'ppmi'"
MEN = "benchmark == 'men' and setting == 'in_sample' and passes == 8"
SHORT = {"delta": -0.1, "delta_low": -0.15, "delta_high": -0.05}
NEARLY_SHORT = {"delta": -0.021, "delta_low": -0.041, "delta_high": -0.001}
VAGUE = {"delta": -0.1, "delta_low": -0.4, "delta_high": 0.2, "passes": 512}
GOOGLE = MEN.replace("men", "google")
RAW_SGNS = "source == 'raw' and target == 'sgns' and rival_method == 'zero'"
FURTHER = "method == 'sgd' and split == 'further'"


def test_the_planted_effects_are_found(study):
    verdicts = claims_table(study).set_index("id")["verdict"]
    assert verdicts[verdicts != "holds"].to_dict() == {
        "held_out_scores_reach_original": "fails",
        "scores_pass_original": "unclear",
    }


@pytest.mark.parametrize(
    ("claim", "table", "rows", "values", "expected"),
    [
        (
            "beats_rand",
            "further_paired",
            "source == 'raw' and rival_method == 'rand'",
            ABOVE,
            "fails",
        ),
        (
            "beats_zero",
            "further_paired",
            "source == 'raw' and rival_method == 'zero'",
            ACROSS,
            "unclear",
        ),
        ("beats_zero", "further_paired", "rival_method == 'rand'", ABOVE, "holds"),
        ("log_best", "further_paired", LOG_PPMI, ABOVE, "fails"),
        ("log_best", "further_paired", f"{LOG_PPMI} and target == 'cbow'", ACROSS, "unclear"),
        ("log_best", "further_paired", f"{LOG_PPMI} and target == 'sgns'", ACROSS, "holds"),
        (
            "raw_worst",
            "further_paired",
            "source == 'raw' and rival_source == 'ppmi'",
            BELOW,
            "fails",
        ),
        ("l2_matters_little", "penalties", "l2 > 1e-3", {"rmse": 2}, "holds"),
        ("raw_few_passes", "penalties", "source == 'raw'", {"passes": 8}, "fails"),
        ("raw_few_passes", "penalties", "source == 'log'", {"passes": 1}, "holds"),
        ("raw_few_passes", "penalties", "source == 'raw'", {"passes": 16}, "fails"),
        # The size of the pooled effect decides, and the paper's ANOVA does not.
        ("pos_no_effect", "pos_effect", FURTHER, {"low": 0.03, "high": 0.05}, "fails"),
        ("pos_no_effect", "pos_effect", FURTHER, {"high": 0.08}, "unclear"),
        ("pos_no_effect", "pos_effect", f"not ({FURTHER})", {"low": 0.03, "high": 0.05}, "holds"),
        ("pos_no_effect", "pos_anova", "words > 0", {"p": 0.001}, "holds"),
        # Among six pairs, an interval that only just excludes 0 may be chance.
        ("beats_zero", "further_paired", RAW_SGNS, BARELY_ABOVE, "unclear"),
        ("beats_zero", "paired", RAW_SGNS, ABOVE, "holds"),
        ("polysemy_no_effect", "polysemy", "target == 'sgns'", {"high": 0.15}, "unclear"),
        ("polysemy_no_effect", "polysemy", "words > 0", {"low": -0.3, "high": -0.2}, "holds"),
        ("polysemy_no_effect", "polysemy", "words > 0", {"low": 0.2, "high": 0.3}, "fails"),
        ("frequent_top_100", "ranks", "target == 'cbow'", {"top100": 0.8}, "fails"),
        ("frequent_top_100", "ranks", "split == 'test'", {"top100": 0.1}, "holds"),
        ("groups_share_dimensions", "group_tests", "group == 'NA'", {"p": 0.5}, "holds"),
        ("groups_share_dimensions", "group_effect", "target == 'sgns'", {"p": 0.06}, "unclear"),
        ("groups_share_dimensions", "group_effect", "groups > 0", {"p": 0.5}, "fails"),
        ("scores_reach_original", "benchmarks", MEN, SHORT, "unclear"),
        ("scores_reach_original", "benchmarks", MEN, SHORT | {"passes": 512}, "fails"),
        ("scores_reach_original", "benchmarks", MEN, SHORT | {"covered": 5}, "holds"),
        ("scores_reach_original", "benchmarks", GOOGLE, SHORT, "holds"),
        # Its p of 0.02 is one of fourteen.
        ("scores_reach_original", "benchmarks", MEN, NEARLY_SHORT, "holds"),
        # No test finds a shortfall, but the scores are not shown to be close either.
        ("scores_reach_original", "benchmarks", "passes == 8", VAGUE, "unclear"),
        ("scores_pass_original", "benchmarks", MEN, {"delta": 0.1}, "holds"),
        ("scores_pass_original", "benchmarks", MEN, {"delta": 0.021}, "unclear"),
        ("scores_pass_original", "benchmarks", "passes == 8", {"passes": 512}, "fails"),
    ],
)
def test_a_rule_follows_its_table(study, claim, table, rows, values, expected):
    assert judged(study, claim, table, rows, **values).verdict == expected


@pytest.mark.parametrize(("cost", "expected"), [(1.03, "unclear"), (1.2, "fails")])
def test_pairs_that_want_different_penalties(study, cost, expected):
    level = replace(study, penalties=study.penalties.assign(rmse=1.0))
    rows = "(source == 'raw') == (l2 < 1e-3)"
    assert judged(level, "l2_matters_little", "penalties", rows, rmse=cost).verdict == expected


def test_seeds_that_want_different_penalties_are_averaged(study):
    """Each seed alone needs a λ of its own for RAW, but that is noise."""
    trials = study.penalties
    noise = 0.08 * (trials["source"] == "raw") * np.where(trials["l2"] < 1e-3, 1, -1)
    noise -= 0.08 * (trials["source"] == "log") * np.where(trials["l2"] < 1e-3, 1, -1)
    seeds = [trials.assign(rmse=1 + sign * noise, seed=sign) for sign in (1, -1)]
    verdicts = [
        claims_table(replace(study, penalties=each)).set_index("id")["verdict"]["l2_matters_little"]
        for each in (*seeds, pd.concat(seeds))
    ]
    assert verdicts == ["fails", "fails", "holds"]


def test_one_odd_seed_does_not_move_the_median_of_the_passes(study):
    odd = study.penalties.assign(passes=np.where(study.penalties["source"] == "raw", 64, 1))
    together = replace(study, penalties=pd.concat([study.penalties, study.penalties, odd]))
    row = claims_table(together).set_index("id").loc["raw_few_passes"]
    assert row["verdict"] == "holds"
    assert "1 for RAW, 8 for LOG and 8 for PPMI" in row["measured"]


def test_a_better_penalty_past_the_grid_counts_against_the_grid(study):
    found = judged(study, "l2_matters_little", "penalties", "l2 > 0", best_gain=0.1)
    assert found.verdict == "fails"


@pytest.mark.parametrize("claim", ["l2_matters_little", "raw_few_passes"])
def test_published_settings_are_no_evidence_about_tuning(study, claim):
    found = judged(study, claim, "hyperparameters", "source == 'log'", published=True)
    assert found.verdict == "not applicable"


def test_two_claims_are_our_own(study):
    ours = claims_table(study).query("origin != 'paper'")
    assert ours["id"].tolist() == ["beats_zero", "held_out_scores_reach_original"]
    assert set(ours["origin"]) == {"ours"}


def test_errors_are_judged_on_fresh_words(study):
    found = judged(study, "beats_zero", "paired", RAW_SGNS, **ABOVE)
    assert "3,000 further words; on the 750 test words the verdict is “fails”" in found.measured


def test_each_solver_is_judged_by_its_own_errors_and_sgd_gives_the_verdict(study):
    """The exact solver's errors are in SGD's order, and unit rows are alike for every source."""
    claims = claims_table(study).set_index("id")
    verdicts = claims[["verdict", "verdict_exact", "verdict_unit"]]
    assert verdicts.loc["raw_worst"].tolist() == ["holds", "holds", "unclear"]
    assert verdicts.loc["beats_zero"].tolist() == ["holds"] * 3
    assert verdicts.dropna().index.tolist() == [
        *("beats_rand", "beats_zero", "log_best", "raw_worst"),
        *("pos_no_effect", "polysemy_no_effect"),
    ]
    shown = {finding.claim: finding.support for finding in findings(claims)}
    assert shown[claims["claim"]["raw_worst"]] == "With ridge on unit rows it is unclear."
    assert not shown[claims["claim"]["beats_rand"]]

    turned = study.solver_paired.copy()
    turned.loc[turned.eval(f"{LOG_PPMI} and method == 'exact'"), list(ABOVE)] = list(ABOVE.values())
    row = claims_table(replace(study, solver_paired=turned)).set_index("id").loc["log_best"]
    assert (row["verdict"], row["verdict_exact"]) == ("holds", "fails")
    without = replace(study, solver_paired=turned.query("method != 'exact'"))
    assert set(claims_table(without)["verdict_exact"].dropna()) == {"not applicable"}


def test_seeds_agree_that_a_claim_is_not_applicable(study):
    lone = replace(study, penalties=study.penalties.assign(l2=0.01))
    joint = claims_table(lone, [claims_table(lone)] * 2).set_index("id")
    assert joint["verdict"]["l2_matters_little"] == "not applicable"


def test_seeds_are_counted_and_a_claim_without_an_interval_needs_them_all(study):
    own = claims_table(study)
    assert own["seeds_holding"].tolist() == (own["verdict"] == "holds").tolist()
    joint = claims_table(study, [own, own, own.assign(verdict="fails")]).set_index("id")
    found = joint.loc[["beats_rand", "frequent_top_100"], ["verdict", "seeds_holding", "seeds"]]
    assert found.to_numpy().tolist() == [["holds", 2, 3], ["unclear", 2, 3]]
    assert joint["measured"]["frequent_top_100"].endswith("disagree: holds, holds, fails.")


@pytest.mark.parametrize(("signs", "expected"), [((1, 1, 1), "holds"), ((1, 1, -1), "unclear")])
def test_seeds_are_pooled_by_their_ratios_however_large_their_errors(study, signs, expected):
    by_seed = [study.further_paired.copy() for _ in signs]
    for table, size, sign in zip(by_seed, (1, 4, 16), signs, strict=True):
        table[["difference", "low", "high"]] *= size
        table[["log_ratio", "log_ratio_low", "log_ratio_high"]] *= sign
    together = replace(study, further_paired=pooled(by_seed, POOLINGS["further_paired"]))
    verdicts = claims_table(together).set_index("id")["verdict"]
    assert set(verdicts[["beats_rand", "beats_zero", "log_best", "raw_worst"]]) == {expected}


def test_the_docs_give_every_claim():
    page = (Path(__file__).parents[3] / "docs/reference/claims.md").read_text()
    assert [claim.id for claim in CLAIMS if f"`{claim.id}`" not in page] == []
