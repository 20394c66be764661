"""The open questions of Bollegala et al. (2017), restated as testable claims.

A map predicts an embedding (the target) from a count matrix (the source). Each claim is tested on
every target, and holds only if it holds for all of them.

Most claims compare another kind of map with the linear map. Their statistic is the *error
reduction*: the fraction by which the other map cuts the linear map's unexplained variance (squared
error). The tables call it `cut`. One claim instead asks how well word properties, called *factors*,
account for the differences in error between words.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from countbridge._report.formatting import format_list, format_percent, format_percent_interval
from countbridge._studies.bollegala.paper import format_name
from countbridge._studies.bollegala.tables import select_rows
from countbridge._studies.claims import (
    ABOVE_ZERO,
    Claim,
    Outcome,
    joint_verdict,
    judge_claims,
    not_applicable,
)
from countbridge._studies.outputs import ALL_FACTORS, BEST_SOURCE

Frames = Mapping[str, pd.DataFrame]  # keyed by the stem of the file in tables/

_MEANINGFUL_CHANGE = 0.1  # relative change in unexplained variance
_MIN_EXPLAINED_VARIANCE = 0.5
_OPEN_QUESTION = "Left as an open question."
_REDUCTION_DEFINITION = (
    "For each target, the map in the claim is compared with the best linear map on the further "
    "test set. The error reduction is the relative decrease in unexplained variance. The source "
    "and hyperparameters of both maps are selected on the validation words."
)


def claims_table(frames: Frames, by_seed: Sequence[pd.DataFrame] = ()) -> pd.DataFrame:
    """Build beyond_claims.tsv.

    With several seeds, `frames` holds their combined results, and `by_seed` holds each seed's own
    table of claims.
    """
    return judge_claims(CLAIMS, frames, "claim published measured verdict rule id", by_seed)


def _judge_error_reduction(method: str, threshold: float, frames: Frames) -> Outcome:
    rows = select_rows(frames["beyond_paired"], source=BEST_SOURCE, method=method)
    if method == "shared" and len(rows) < 2:
        return not_applicable("it needs two targets with words in common")
    return _judge_above_threshold(rows, "cut", "low high", threshold, "The error reduction is")


def _judge_factors(frames: Frames) -> Outcome:
    rows = select_rows(frames["beyond_factors"], factor=ALL_FACTORS)
    if rows.empty:
        return not_applicable("there are too few unseen words")
    # `alone` is the R² of a regression on just the row's factors, which here are all of them.
    return _judge_above_threshold(
        rows, "alone", "alone_low alone_high", _MIN_EXPLAINED_VARIANCE, "The factors explain"
    )


def _judge_above_threshold(
    rows: pd.DataFrame, column: str, bound_columns: str, threshold: float, prefix: str
) -> Outcome:
    """Judge whether every target's confidence interval for `column` is above the threshold."""
    phrases = (
        f"{format_percent_interval(*values)} for {format_name(target)}"
        for target, *values in rows[["target", column, *bound_columns.split()]].to_numpy()
    )
    verdicts = ABOVE_ZERO.judge_cases(
        rows.assign(**(rows[bound_columns.split()] - threshold)), bound_columns
    )
    return Outcome(joint_verdict(verdicts), f"{prefix} {format_list(phrases)}.")


def _rule_text(threshold: float) -> str:
    return (
        f"Holds if every 95% confidence interval is above {format_percent(threshold)}. Fails if "
        f"any Bonferroni-corrected interval is below {format_percent(threshold)}."
    )


def _error_reduction_claim(id: str, claim: str, method: str, threshold: float) -> Claim[Frames]:
    """Build the claim that a method's relative error reduction exceeds the threshold."""
    return Claim(
        id,
        claim,
        _OPEN_QUESTION,
        f"{_REDUCTION_DEFINITION} {_rule_text(threshold)}",
        partial(_judge_error_reduction, method, threshold),
        "ours",
    )


CLAIMS = (
    _error_reduction_claim("nonlinear_better", "A nonlinear map does better", "nonlinear", 0),
    _error_reduction_claim(
        "nonlinear_by_a_tenth",
        "A nonlinear map cuts the unexplained variance by a tenth",
        "nonlinear",
        _MEANINGFUL_CHANGE,
    ),
    _error_reduction_claim("local_better", "A locally linear map does better", "local", 0),
    _error_reduction_claim(
        "one_map_serves_all",
        "Sharing one map between all targets raises the unexplained variance by less than a tenth",
        "shared",
        -_MEANINGFUL_CHANGE,
    ),
    Claim(
        "factors_explain_most",
        "A word's frequency, number of senses and instability across training seeds explain most "
        "of the variation in error between words",
        _OPEN_QUESTION,
        "For each target, the statistic is the fraction of variance in the log error of unseen "
        "words that the available factors explain together. "
        f"{_rule_text(_MIN_EXPLAINED_VARIANCE)}",
        _judge_factors,
        "ours",
    ),
)
