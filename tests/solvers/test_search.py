"""Tests of the early-stopping search for the L2 penalty."""

from math import inf

import pytest

from countbridge._solvers.tuning import PenaltySearch


@pytest.mark.parametrize(
    ("settings", "losses", "n_tried", "best"),
    [
        ({}, [3, 2, 2, 1], 3, 1),
        ({"min_gain": 0}, [3, 2, 2, 4, 1], 4, 1),
        ({"patience": 2}, [3, 4, 2, 5, 6, 1], 5, 2),
        ({"min_gain": 0.1}, [10, 8, 7.9, 1], 3, 2),
        ({"min_gain": 0.1}, [-1, -2, -2.1, -9], 3, 2),
        ({}, [inf, 1, 2], 3, 1),
        ({}, [2, inf, 1], 2, 0),
    ],
)
def test_search_stops_early_and_keeps_first_minimum(settings, losses, n_tried, best):
    search, seen = PenaltySearch(**settings), []
    search.line_search(
        lambda l2: seen.append(l2) or (losses[l2], f"fit {l2}"), 0, range(1, len(losses))
    )
    assert seen == list(range(n_tried))
    assert (search.best.l2, search.best.fit) == (best, f"fit {best}")


@pytest.mark.parametrize(("losses", "expected"), [([1, 2, 0, 0], 0), ([3, 2, 1, 5], 2)])
def test_search_follows_first_improving_direction(losses, expected):
    assert PenaltySearch().line_search(lambda l2: (losses[l2], None), 1, [0], [2, 3]) == expected
