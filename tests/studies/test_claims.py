import numpy as np
import pytest

from countbridge._studies.claims import ABOVE, MARGIN, NOT_ABOVE, NOT_BELOW, within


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
    rules = ABOVE, within(MARGIN), NOT_BELOW, NOT_ABOVE
    assert [rule.judge(low, high) for rule in rules] == expected.split()
