import numpy as np
import pytest

from countbridge._studies.claims import (
    ABOVE_ZERO,
    EQUIVALENCE_MARGIN,
    NOT_ABOVE_ZERO,
    NOT_BELOW_ZERO,
    within_margin,
)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.001, 0.01, "holds holds holds fails"),
        (-0.01, 0.01, "unclear holds holds holds"),
        (-0.03, 0.03, "unclear unclear unclear unclear"),
        (-0.05, -0.03, "fails fails fails holds"),
        (np.nan, np.nan, "unclear unclear unclear unclear"),
    ],
)
def test_rules_map_intervals_to_verdicts(low, high, expected):
    rules = ABOVE_ZERO, within_margin(EQUIVALENCE_MARGIN), NOT_BELOW_ZERO, NOT_ABOVE_ZERO
    assert [rule.judge(low, high) for rule in rules] == expected.split()
