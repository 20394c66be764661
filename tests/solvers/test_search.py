from math import inf

import pytest

from countbridge._solvers.tuning import PenaltySearch


@pytest.mark.parametrize(
    ("settings", "losses", "tried", "best"),
    [
        ({}, [3, 4, 5, 1, 1], 5, 3),
        ({"patience": 1}, [3, 2, 2, 4, 1], 4, 1),
        ({"patience": 2}, [3, 4, 2, 5, 6, 1], 5, 2),
        ({"patience": 1, "least_gain": 0.1}, [10, 8, 7.9, 1], 3, 2),
        ({"patience": 1, "least_gain": 0.1}, [-1, -2, -2.1, -9], 3, 2),
        ({"patience": 1, "fewest": 4}, [1, 2, 3, 4, 0], 4, 0),
        ({"patience": 1}, [inf, 1], 1, 0),
        ({"patience": 1}, [2, inf, 1], 2, 0),
    ],
)
def test_it_stops_as_told_and_keeps_the_first_of_the_lowest(settings, losses, tried, best):
    search, seen = PenaltySearch(**settings), []
    for l2 in search.over(range(len(losses))):
        seen.append(l2)
        search.record(l2, losses[l2], f"fit {l2}")
    assert seen == list(range(tried))
    assert (search.best.l2, search.best.fit) == (best, f"fit {best}")
