"""The one notion of a claim, its rule and its verdict, for all the studies."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any, Final, Generic, Literal, TypeVar

import pandas as pd

from countbridge._report.blocks import Finding
from countbridge._report.numbers import listed
from countbridge._stats.corrections import Margins

Verdict = Literal["holds", "fails", "unclear", "not applicable"]
NOT_APPLICABLE: Final = "not applicable"
LEVEL = 0.05  # of significance
MARGIN = 0.02  # scores that differ by less count as alike

# The columns of a claim about errors that has been judged under other solvers too
SOLVER_VERDICTS = {"verdict_exact": "exact ridge", "verdict_unit": "ridge on unit rows"}

_SAID = {"holds": "holds", "fails": "fails", "unclear": "is unclear"}
_COUNTED = {
    "holds": ("holds", "hold"),
    "fails": ("fails", "fail"),
    "unclear": ("is unclear", "are unclear"),
    NOT_APPLICABLE: ("cannot be tested", "cannot be tested"),
}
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
    """A statement, what its source published, and its rule, in words and as a function.

    Several seeds are judged by their pooled intervals. A claim `without_interval` has none to pool,
    so it gets a verdict only if every seed gives the same.
    """

    id: str
    claim: str
    published: str
    rule: str
    judge: Callable[[_Evidence], Outcome]
    origin: Literal["paper", "ours"] = "paper"
    without_interval: bool = False


@dataclass(frozen=True)
class Rule:
    """How the two ends of a difference's interval give a verdict. Failing takes precedence."""

    text: str
    holds: Callable[[float, float], bool]
    fails: Callable[[float, float], bool]

    def judge(self, low: float, high: float) -> Verdict:
        """The verdict on one interval. An undefined one is `unclear`."""
        return "fails" if self.fails(low, high) else verdict(self.holds(low, high), fails=False)

    def judge_each(self, cases: pd.DataFrame, ends: str = "low high") -> list[Verdict]:
        """Any one case can fail a claim, so it must do so with Bonferroni's allowance for the rest.

        To hold, a claim needs them all, and that needs no allowance.
        """
        found: list[Verdict] = []
        lows, highs = cases[ends.split()].to_numpy(float).T
        for low, high, more in zip(lows, highs, Margins.of(cases, ends).widening(), strict=True):
            is_chance = self.fails(low, high) and not self.fails(low - more, high + more)
            found.append("unclear" if is_chance else self.judge(low, high))
        return found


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


def at_most(margin: float) -> Rule:
    """The one-sided rule for a claim that a value is too small to matter, or negative."""
    return Rule(
        f"holds if the interval is below {margin}, and fails if it is above",
        holds=lambda low, high: high < margin,
        fails=lambda low, high: low > margin,
    )


def verdict(holds: bool, fails: bool) -> Verdict:
    """`unclear` if neither condition is met."""
    return "holds" if holds else "fails" if fails else "unclear"


def jointly(verdicts: Iterable[Verdict]) -> Verdict:
    """A claim about several cases holds if all do, and fails if any does."""
    distinct = set(verdicts)
    return verdict(holds=distinct == {"holds"}, fails="fails" in distinct)


def unanimously(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict that all seeds give, or else `unclear`."""
    distinct = set(verdicts)
    return distinct.pop() if len(distinct) == 1 else "unclear"


def not_applicable(reason: str) -> Outcome:
    """The outcome for a run that lacks what the claim is about."""
    return Outcome(NOT_APPLICABLE, f"Does not apply: {reason}.")


def judged(
    claims: Iterable[Claim[_Evidence]],
    evidence: _Evidence,
    columns: str,
    by_seed: Sequence[pd.DataFrame] = (),
) -> pd.DataFrame:
    """A row for each claim. `columns` names fields of Claim and of Outcome.

    If the evidence is pooled, `by_seed` has each seed's own table of these claims.
    """
    rows = []
    for claim in claims:
        row = vars(claim) | vars(claim.judge(evidence))
        own = [table.set_index("id")["verdict"][claim.id] for table in by_seed] or [row["verdict"]]
        if claim.without_interval and by_seed:
            row["verdict"] = unanimously(own)
            if len(set(own)) > 1:
                row["measured"] += f" The seeds disagree: {', '.join(own)}."
        rows.append(row | {"seeds_holding": own.count("holds"), "seeds": len(own)})
    return pd.DataFrame(rows, columns=[*columns.split(), "origin", "seeds_holding", "seeds"])


def findings(claims: pd.DataFrame) -> list[Finding]:
    """A table of judged claims, as the report shows it."""
    return [
        Finding(
            f"{row.claim} (our own claim)" if row.origin == "ours" else row.claim,
            row.published,
            row.measured,
            row.verdict,
            row.rule,
            " ".join(_qualifications(row)),
        )
        for row in claims.itertuples()
    ]


def _qualifications(row: Any) -> Iterator[str]:
    if row.seeds > 1 and row.verdict != NOT_APPLICABLE:
        yield f"Holds on {row.seeds_holding} of {row.seeds} seeds."
    yield from dissent(row)


def dissent(row: Any) -> Iterator[str]:
    """A sentence for each other solver that gives a row's claim another verdict."""
    for column, solver in SOLVER_VERDICTS.items():
        other = getattr(row, column, None)
        if other in _SAID and other != row.verdict:
            yield f"With {solver} it {_SAID[other]}."


def tally(claims: pd.DataFrame, whose: str) -> str:
    """A sentence that counts the verdicts, such as `Of our 5 claims, 3 hold and 2 fail here.`"""
    counts = claims["verdict"].value_counts()
    parts = [
        f"{counts[name]} {one if counts[name] == 1 else many}"
        for name, (one, many) in _COUNTED.items()
        if name in counts
    ]
    return f"Of {whose} {len(claims)} claims, {listed(parts)} here."


def seeds_note(claims: pd.DataFrame) -> str:
    """What a study's intervals make of chance in training, in a sentence or two."""
    if (seeds := claims["seeds"].max()) == 1:
        return (
            "Training is partly random, and this run did it once, from one seed. So its intervals "
            "leave out that chance. `seeds: [0, 1, 2]` in the config includes it."
        )
    return (
        f"Training is partly random, so this run repeated it from {seeds} seeds. Figures with an "
        "interval are their means, and the intervals include the chance between them. With few "
        "seeds those are wide, so a claim that holds on each seed can still be unclear. Chosen "
        "settings, counts and single words are the first seed's."
    )


def judging_set(labels: Iterable[str]) -> str:
    """The set of words that decides claims: the further words, or the test words if it is empty."""
    return "further" if "further" in set(labels) else "test"
