"""A claim, its rule, and what a run makes of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from countbridge._report.mapping.study import Study

Verdict = Literal["holds", "fails", "unclear"]
LEVEL = 0.05


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    measured: str


@dataclass(frozen=True)
class Claim:
    id: str
    claim: str
    published: str
    rule: str
    judge: Callable[[Study], Outcome]


def verdict(holds: bool, fails: bool) -> Verdict:
    return "holds" if holds else "fails" if fails else "unclear"


def below_zero(low: float, high: float) -> Verdict:
    return verdict(holds=high < 0, fails=low > 0)


def jointly(verdicts: Iterable[Verdict]) -> Verdict:
    """A claim about several cases holds if all do, and fails if any does."""
    distinct = set(verdicts)
    return verdict(holds=distinct == {"holds"}, fails="fails" in distinct)


def not_applicable(reason: str) -> Outcome:
    return Outcome("unclear", f"Does not apply: {reason}.")
