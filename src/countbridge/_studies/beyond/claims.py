"""The paper's open questions as claims of our own, each judged for every target."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from countbridge._report.numbers import listed, percent, percent_interval
from countbridge._studies.bollegala.paper import title
from countbridge._studies.bollegala.tables import where
from countbridge._studies.claims import ABOVE, Claim, Outcome, jointly, judged, not_applicable
from countbridge._studies.outputs import ALL_FACTORS, BEST

Frames = Mapping[str, pd.DataFrame]  # by the stem of the file in tables/

_TENTH, _MOST = 0.1, 0.5
_OPEN = "An open question."
_REDUCTION = (
    "For each target, take the share of the best linear map's unexplained variance that this map "
    "cuts on the further words. Each has its source and settings chosen on the validation words."
)


def claims_table(frames: Frames, by_seed: Sequence[pd.DataFrame] = ()) -> pd.DataFrame:
    """beyond_claims.tsv. If the tables are pooled, `by_seed` has each seed's own such table."""
    return judged(CLAIMS, frames, "claim published measured verdict rule id", by_seed)


def _reduces_error(method: str, least: float, frames: Frames) -> Outcome:
    rows = where(frames["beyond_paired"], source=BEST, method=method)
    if method == "shared" and len(rows) < 2:
        return not_applicable("it needs two targets with words in common")
    return _exceeds(rows, "cut", "low high", least, "It cuts")


def _factors_explain_most(frames: Frames) -> Outcome:
    rows = where(frames["beyond_factors"], factor=ALL_FACTORS)
    if rows.empty:
        return not_applicable("there are too few unseen words")
    return _exceeds(rows, "alone", "alone_low alone_high", _MOST, "They explain")


def _exceeds(rows: pd.DataFrame, share: str, ends: str, least: float, opening: str) -> Outcome:
    shown = (
        f"{percent_interval(*figures)} for {title(target)}"
        for target, *figures in rows[["target", share, *ends.split()]].to_numpy()
    )
    verdicts = ABOVE.judge_each(rows.assign(**(rows[ends.split()] - least)), ends)
    return Outcome(jointly(verdicts), f"{opening} {listed(shown)}.")


def _rule(least: float) -> str:
    return (
        f"Holds if every 95% interval is above {percent(least)}. Fails if any is below that even "
        "after allowing for so many tests."
    )


def _about_reduction(id: str, claim: str, method: str, least: float) -> Claim[Frames]:
    return Claim(
        id,
        claim,
        _OPEN,
        f"{_REDUCTION} {_rule(least)}",
        partial(_reduces_error, method, least),
        "ours",
    )


CLAIMS = (
    _about_reduction("nonlinear_better", "A nonlinear map does better", "nonlinear", 0),
    _about_reduction(
        "nonlinear_by_a_tenth",
        "A nonlinear map cuts the unexplained variance by a tenth",
        "nonlinear",
        _TENTH,
    ),
    _about_reduction("local_better", "A locally linear map does better", "local", 0),
    _about_reduction(
        "one_map_serves_all",
        "One shared map serves all targets, with under a tenth more unexplained variance",
        "shared",
        -_TENTH,
    ),
    Claim(
        "factors_explain_most",
        "Frequency, senses and instability explain most of which words map well",
        _OPEN,
        "For each target, take the share of the variance in unseen words' log error that those "
        f"factors explain together, as far as they are known. {_rule(_MOST)}",
        _factors_explain_most,
        "ours",
    ),
)
