"""Claims, decision rules and verdicts, shared by all studies.

A claim is a testable statement, either from a paper or our own. Its decision rule turns the results
of a run into a verdict: "holds", "fails", "unclear" or "not applicable". A claim may consist of
several cases, such as one comparison for each embedding.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any, Final, Generic, Literal, TypeVar

import pandas as pd

from countbridge._report.blocks import Finding
from countbridge._report.formatting import format_list
from countbridge._stats.corrections import StandardErrors

Verdict = Literal["holds", "fails", "unclear", "not applicable"]
NOT_APPLICABLE: Final = "not applicable"
SIGNIFICANCE_LEVEL = 0.05
EQUIVALENCE_MARGIN = 0.02  # differences in benchmark score below this count as negligible

# In the Bollegala study, each claim about prediction error is judged with the SGD solver, and again
# with two alternative solvers. Keys are verdict columns, and values are solver names for reports.
SOLVER_VERDICT_COLUMNS = {
    "verdict_exact": "exact ridge regression",
    "verdict_unit": "ridge regression on L2-normalised rows",
}

_VERDICT_PHRASES = {"holds": "holds", "fails": "fails", "unclear": "is unclear"}
_SINGULAR_AND_PLURAL_PHRASES = {
    "holds": ("holds", "hold"),
    "fails": ("fails", "fail"),
    "unclear": ("is unclear", "are unclear"),
    NOT_APPLICABLE: ("cannot be tested", "cannot be tested"),
}
_Evidence = TypeVar("_Evidence")


@dataclass(frozen=True)
class Outcome:
    """The result of judging a claim. Field names are used as table columns.

    `difference`, `low` and `high` are set if the verdict is based on a single difference and its
    95% confidence interval.
    """

    verdict: Verdict
    measured: str  # the evidence from this run, in prose
    difference: float = nan
    low: float = nan
    high: float = nan


@dataclass(frozen=True)
class Claim(Generic[_Evidence]):
    """A testable statement and its decision rule. Field names are used as table columns.

    With several seeds, a claim is normally judged on results that are pooled over the seeds. If
    `requires_unanimity` is set, the verdict is instead the one that all seeds agree on, or
    "unclear" if they disagree. This suits a claim that has no confidence interval.
    """

    id: str
    claim: str
    published: str  # the published evidence, in prose
    rule: str  # the decision rule that `judge` implements, in prose
    judge: Callable[[_Evidence], Outcome]
    origin: Literal["paper", "ours"] = "paper"
    requires_unanimity: bool = False


@dataclass(frozen=True)
class Rule:
    """A decision rule that maps the bounds of a confidence interval to a verdict.

    `holds` and `fails` each take the lower and upper bound. If both are true, the verdict is
    "fails".
    """

    text: str
    holds: Callable[[float, float], bool]
    fails: Callable[[float, float], bool]

    def judge(self, low: float, high: float) -> Verdict:
        """Return the verdict for one confidence interval. NaN bounds give "unclear"."""
        return (
            "fails" if self.fails(low, high) else make_verdict(self.holds(low, high), fails=False)
        )

    def judge_cases(self, cases: pd.DataFrame, bound_columns: str = "low high") -> list[Verdict]:
        """Return a verdict for each row of `cases`.

        `bound_columns` names the columns of the lower and upper bounds, separated by a space.

        One failing case is enough to fail a claim, so more cases give more chances to fail by
        accident. A failing case is therefore judged again with a wider, Bonferroni-corrected
        interval, and becomes "unclear" if it no longer fails. The verdict "holds" needs no
        correction, because a claim holds only if every case does.
        """
        verdicts: list[Verdict] = []
        lows, highs = cases[bound_columns.split()].to_numpy(float).T
        widenings = StandardErrors.from_table(cases, bound_columns).bonferroni_extra_margin()
        for low, high, widening in zip(lows, highs, widenings, strict=True):
            fails_after_correction = self.fails(low - widening, high + widening)
            is_borderline = self.fails(low, high) and not fails_after_correction
            verdicts.append("unclear" if is_borderline else self.judge(low, high))
        return verdicts


ABOVE_ZERO = Rule(
    "holds if the confidence interval is above 0, and fails if it is below 0",
    holds=lambda low, high: low > 0,
    fails=lambda low, high: high < 0,
)
BELOW_ZERO = Rule(
    "holds if the confidence interval is below 0, and fails if it is above 0",
    ABOVE_ZERO.fails,
    ABOVE_ZERO.holds,
)
NOT_BELOW_ZERO = Rule(
    "fails if the confidence interval is below 0. A case that does not fail holds if its interval "
    f"is above −{EQUIVALENCE_MARGIN}",
    holds=lambda low, high: low > -EQUIVALENCE_MARGIN,
    fails=ABOVE_ZERO.fails,
)
NOT_ABOVE_ZERO = Rule(
    "fails if the confidence interval is above 0. A case that does not fail holds if its interval "
    f"is below {EQUIVALENCE_MARGIN}",
    holds=lambda low, high: high < EQUIVALENCE_MARGIN,
    fails=ABOVE_ZERO.holds,
)


def within_margin(margin: float) -> Rule:
    """Return an equivalence test: the rule for a claim that a difference lies within ±margin."""
    return Rule(
        f"holds if the confidence interval is within ±{margin}, and fails if it is entirely "
        "outside that range",
        holds=lambda low, high: low > -margin and high < margin,
        fails=lambda low, high: low > margin or high < -margin,
    )


def at_most(margin: float) -> Rule:
    """Return the one-sided rule for a claim that a value is below `margin`."""
    return Rule(
        f"holds if the confidence interval is below {margin}, and fails if it is above {margin}",
        holds=lambda low, high: high < margin,
        fails=lambda low, high: low > margin,
    )


def make_verdict(holds: bool, fails: bool) -> Verdict:
    """Return the verdict whose condition is met, or "unclear" if neither is."""
    return "holds" if holds else "fails" if fails else "unclear"


def joint_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    """Combine per-case verdicts: the claim holds if all cases hold, and fails if any fails."""
    distinct = set(verdicts)
    return make_verdict(holds=distinct == {"holds"}, fails="fails" in distinct)


def unanimous_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the verdict that all seeds agree on, or "unclear" if they disagree."""
    distinct = set(verdicts)
    return distinct.pop() if len(distinct) == 1 else "unclear"


def not_applicable(reason: str) -> Outcome:
    """Return the outcome for a claim that this run cannot test."""
    return Outcome(NOT_APPLICABLE, f"Does not apply: {reason}.")


def judge_claims(
    claims: Iterable[Claim[_Evidence]],
    evidence: _Evidence,
    columns: str,
    claims_by_seed: Sequence[pd.DataFrame] = (),
) -> pd.DataFrame:
    """Judge each claim on the evidence, and return a table with one row per claim.

    `columns` lists the `Claim` and `Outcome` fields to include, separated by spaces. If the
    evidence is pooled over seeds, `claims_by_seed` holds each seed's claims table.
    """
    rows = []
    for claim in claims:
        row = vars(claim) | vars(claim.judge(evidence))
        verdicts = [table.set_index("id")["verdict"][claim.id] for table in claims_by_seed]
        verdicts = verdicts or [row["verdict"]]
        if claim.requires_unanimity and claims_by_seed:
            row["verdict"] = unanimous_verdict(verdicts)
            if len(set(verdicts)) > 1:
                row["measured"] += f" The seeds disagree: {', '.join(verdicts)}."
        rows.append(row | {"seeds_holding": verdicts.count("holds"), "seeds": len(verdicts)})
    return pd.DataFrame(rows, columns=[*columns.split(), "origin", "seeds_holding", "seeds"])


def claims_to_findings(claims: pd.DataFrame) -> list[Finding]:
    """Convert each row of a claims table to a `Finding` for the report."""
    return [
        Finding(
            f"{row.claim} (our own claim)" if row.origin == "ours" else row.claim,
            row.published,
            row.measured,
            row.verdict,
            row.rule,
            " ".join(_robustness_notes(row)),
        )
        for row in claims.itertuples()
    ]


def _robustness_notes(row: Any) -> Iterator[str]:
    """Yield sentences on how a claim's verdict varies across seeds and solvers."""
    if row.seeds > 1 and row.verdict != NOT_APPLICABLE:
        yield f"Holds on {row.seeds_holding} of {row.seeds} seeds."
    yield from solver_disagreements(row)


def solver_disagreements(row: Any) -> Iterator[str]:
    """Yield a sentence for each alternative solver whose verdict differs from that of SGD."""
    for column, solver in SOLVER_VERDICT_COLUMNS.items():
        solver_verdict = getattr(row, column, None)
        if solver_verdict in _VERDICT_PHRASES and solver_verdict != row.verdict:
            yield f"With {solver}, the claim {_VERDICT_PHRASES[solver_verdict]}."


def summarise_verdicts(claims: pd.DataFrame, whose: str) -> str:
    """Return a sentence such as "Of our 5 claims, 3 hold and 2 fail here", if `whose` is "our"."""
    counts = claims["verdict"].value_counts()
    phrases = [
        f"{counts[name]} {singular if counts[name] == 1 else plural}"
        for name, (singular, plural) in _SINGULAR_AND_PLURAL_PHRASES.items()
        if name in counts
    ]
    return f"Of {whose} {len(claims)} claims, {format_list(phrases)} here."


def seeds_note(claims: pd.DataFrame) -> str:
    """Return a paragraph that says whether the confidence intervals include seed variance."""
    if (n_seeds := claims["seeds"].max()) == 1:
        return (
            "Training is stochastic, and this run used a single random seed, so the confidence "
            "intervals do not include variation between seeds. To include it, set "
            "`seeds: [0, 1, 2]` in the config."
        )
    return (
        f"Training is stochastic, so this run was repeated with {n_seeds} random seeds. Values "
        "with a confidence interval are means over the seeds, and the intervals include the "
        "variation between seeds. With few seeds the intervals are wide, so a claim can hold on "
        "every seed and still be unclear overall. Counts, tuned hyperparameters and per-word "
        "results come from the first seed."
    )


def evaluation_split(labels: Iterable[str]) -> str:
    """Return the split on which claims are judged, given each word's split label.

    Claims are judged on the further test set, a second sample of held-out words. If that set is
    empty, they are judged on the test set.
    """
    return "further" if "further" in set(labels) else "test"
