"""Each rule gives each of its verdicts on tables that call for it."""

from dataclasses import replace
from pathlib import Path

import pytest

from countbridge._studies.bollegala.claims.all_claims import CLAIMS, claims_table


def judged(study, claim, table, rows, **values):
    """The claim's outcome, once `values` are set in the `rows` of a table."""
    changed = getattr(study, table).copy()
    for column, value in values.items():
        changed[column] = changed[column].mask(changed.eval(rows), value)
    [judge] = [found.judge for found in CLAIMS if found.id == claim]
    return judge(replace(study, **{table: changed}))


ABOVE, ACROSS, BELOW = ({"low": low, "high": low + 0.2} for low in (0.1, -0.1, -0.3))
LOG_PPMI = "source == 'log' and rival_source == 'ppmi'"
MEN = "benchmark == 'men' and setting == 'in_sample' and passes == 8"
SHORT = {"delta": -0.1, "delta_low": -0.15, "delta_high": -0.05}


def test_the_planted_effects_are_found(study):
    verdicts = claims_table(study).set_index("id")["verdict"]
    assert verdicts[verdicts != "holds"].to_dict() == {
        "held_out_scores_reach_original": "unclear",
        "scores_pass_original": "unclear",
    }


@pytest.mark.parametrize(
    ("claim", "table", "rows", "values", "expected"),
    [
        ("beats_rand", "paired", "source == 'raw' and rival_method == 'rand'", ABOVE, "fails"),
        ("beats_zero", "paired", "source == 'raw' and rival_method == 'zero'", ACROSS, "unclear"),
        ("beats_zero", "paired", "rival_method == 'rand'", ABOVE, "holds"),
        ("log_best", "paired", LOG_PPMI, ABOVE, "fails"),
        ("log_best", "paired", f"{LOG_PPMI} and target == 'cbow'", ACROSS, "unclear"),
        ("log_best", "paired", f"{LOG_PPMI} and target == 'sgns'", ACROSS, "holds"),
        ("raw_worst", "paired", "source == 'raw' and rival_source == 'ppmi'", BELOW, "fails"),
        ("l2_matters_little", "tuning", "l2 > 1e-3", {"rmse": 2}, "holds"),
        ("raw_few_passes", "hyperparameters", "source == 'raw'", {"passes": 8}, "fails"),
        ("raw_few_passes", "hyperparameters", "target == 'sgns'", {"passes": 8}, "unclear"),
        ("pos_no_effect", "pos_anova", "source == 'raw'", {"p_holm": 0.04}, "fails"),
        ("pos_no_effect", "pos_anova", "words > 0", {"words": 30}, "unclear"),
        ("polysemy_no_effect", "polysemy", "target == 'sgns'", {"high": 0.15}, "unclear"),
        ("polysemy_no_effect", "polysemy", "words > 0", {"low": -0.3, "high": -0.2}, "fails"),
        ("frequent_top_100", "ranks", "target == 'cbow'", {"top100": 0.8}, "fails"),
        ("frequent_top_100", "ranks", "split == 'test'", {"top100": 0.1}, "holds"),
        ("groups_share_dimensions", "group_tests", "group == 'NA'", {"p": 0.04}, "unclear"),
        ("groups_share_dimensions", "group_tests", "words > 0", {"p": 0.5}, "fails"),
        ("scores_reach_original", "benchmarks", MEN, SHORT, "unclear"),
        ("scores_reach_original", "benchmarks", MEN, SHORT | {"passes": 512}, "fails"),
        ("scores_reach_original", "benchmarks", MEN, SHORT | {"covered": 5}, "holds"),
        ("scores_pass_original", "benchmarks", MEN, {"delta": 0.1}, "holds"),
        ("scores_pass_original", "benchmarks", MEN, {"delta": 0.021}, "unclear"),
        ("scores_pass_original", "benchmarks", "passes == 8", {"passes": 512}, "fails"),
    ],
)
def test_a_rule_follows_its_table(study, claim, table, rows, values, expected):
    assert judged(study, claim, table, rows, **values).verdict == expected


@pytest.mark.parametrize(("cost", "expected"), [(1.03, "unclear"), (1.2, "fails")])
def test_pairs_that_want_different_penalties(study, cost, expected):
    level = replace(study, tuning=study.tuning.assign(rmse=1.0))
    rows = "(source == 'raw') == (l2 < 1e-3)"
    assert judged(level, "l2_matters_little", "tuning", rows, rmse=cost).verdict == expected


def test_the_docs_give_every_claim():
    page = (Path(__file__).parents[3] / "docs" / "claims.md").read_text()
    assert [claim.id for claim in CLAIMS if f"`{claim.id}`" not in page] == []
