"""How the 95% interval of a difference becomes a verdict. An undefined interval is `unclear`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from countbridge._evaluation.bootstrap import Interval

MARGIN = 0.02  # scores that differ by less count as alike

Verdict = Literal["holds", "fails", "unclear"]


@dataclass(frozen=True)
class Rule:
    text: str
    holds: Callable[[Interval], bool]
    fails: Callable[[Interval], bool]

    def judge(self, difference: Interval) -> Verdict:
        if self.fails(difference):
            return "fails"
        return "holds" if self.holds(difference) else "unclear"


ABOVE = Rule(
    "holds if the interval is above 0, and fails if it is below",
    lambda d: d.low > 0,
    lambda d: d.high < 0,
)
ALIKE = Rule(
    f"holds if the interval is within ±{MARGIN}, and fails if it is wholly outside",
    lambda d: d.low > -MARGIN and d.high < MARGIN,
    lambda d: d.low > MARGIN or d.high < -MARGIN,
)
NOT_BELOW = Rule(
    f"fails if the interval is below 0, and otherwise holds if it is above −{MARGIN}",
    lambda d: d.low > -MARGIN,
    lambda d: d.high < 0,
)
NOT_ABOVE = Rule(
    f"fails if the interval is above 0, and otherwise holds if it is below {MARGIN}",
    lambda d: d.high < MARGIN,
    lambda d: d.low > 0,
)


def interval_text(difference: Interval) -> str:
    return f"{difference.estimate:+z.3f} [{difference.low:+z.3f}, {difference.high:+z.3f}]"
