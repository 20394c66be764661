"""The one notion of a claim, its rule and its verdict, for both studies."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import nan
from typing import Generic, Literal, TypeVar

import pandas as pd

from countbridge._report.blocks import Finding

Verdict = Literal["holds", "fails", "unclear"]
LEVEL = 0.05  # of significance
MARGIN = 0.02  # scores that differ by less count as alike

_Evidence = TypeVar("_Evidence")


@dataclass(frozen=True)
class Outcome:
    """What a run makes of a claim. Some claims rest on one difference, with its 95% interval."""

    verdict: Verdict
    measured: str
    difference: float = nan
    low: float = nan
    high: float = nan


@dataclass(frozen=True)
class Claim(Generic[_Evidence]):
    """A statement, what its source published, and its rule, in words and as a function."""

    id: str
    claim: str
    published: str
    rule: str
    judge: Callable[[_Evidence], Outcome]


@dataclass(frozen=True)
class Rule:
    """How the two ends of a difference's interval give a verdict. Failing takes precedence."""

    text: str
    holds: Callable[[float, float], bool]
    fails: Callable[[float, float], bool]

    def judge(self, low: float, high: float) -> Verdict:
        """An undefined interval is `unclear`."""
        return "fails" if self.fails(low, high) else verdict(self.holds(low, high), fails=False)


ABOVE = Rule(
    "holds if the interval is above 0, and fails if it is below",
    holds=lambda low, high: low > 0,
    fails=lambda low, high: high < 0,
)
BELOW = Rule("holds if the interval is below 0, and fails if it is above", ABOVE.fails, ABOVE.holds)
NOT_BELOW = Rule(
    f"fails if the interval is below 0, and otherwise holds if it is above −{MARGIN}",
    holds=lambda low, high: low > -MARGIN,
    fails=ABOVE.fails,
)
NOT_ABOVE = Rule(
    f"fails if the interval is above 0, and otherwise holds if it is below {MARGIN}",
    holds=lambda low, high: high < MARGIN,
    fails=ABOVE.holds,
)


def within(margin: float) -> Rule:
    """The rule for a claim that a difference is too small to matter."""
    return Rule(
        f"holds if the interval is within ±{margin}, and fails if it is wholly outside",
        holds=lambda low, high: low > -margin and high < margin,
        fails=lambda low, high: low > margin or high < -margin,
    )


def verdict(holds: bool, fails: bool) -> Verdict:
    """The verdict from its two conditions."""
    return "holds" if holds else "fails" if fails else "unclear"


def jointly(verdicts: Iterable[Verdict]) -> Verdict:
    """A claim about several cases holds if all do, and fails if any does."""
    distinct = set(verdicts)
    return verdict(holds=distinct == {"holds"}, fails="fails" in distinct)


def not_applicable(reason: str) -> Outcome:
    """The outcome for a run that lacks what the claim is about."""
    return Outcome("unclear", f"Does not apply: {reason}.")


def judged(claims: Iterable[Claim[_Evidence]], evidence: _Evidence, columns: str) -> pd.DataFrame:
    """A row for each claim. `columns` names fields of Claim and of Outcome."""
    rows = [vars(claim) | vars(claim.judge(evidence)) for claim in claims]
    return pd.DataFrame(rows, columns=columns.split())


def findings(claims: pd.DataFrame) -> list[Finding]:
    """A table of judged claims, as the report shows it."""
    return [
        Finding(row.claim, row.published, row.measured, row.verdict, row.rule)
        for row in claims.itertuples()
    ]
