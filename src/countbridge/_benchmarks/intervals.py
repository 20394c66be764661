"""Bootstrap intervals of scores, and paired tests between two spaces, over benchmark items."""

from functools import lru_cache

from countbridge._benchmarks.scored import Scored
from countbridge._stats.bootstrap import (
    DRAWS,
    Difference,
    Floats,
    Interval,
    difference_from,
    interval_from,
    resampled_correlations,
    resampled_means,
)


@lru_cache(maxsize=256)  # one baseline is compared with many others
def resampled_scores(scored: Scored, draws: int = DRAWS, seed: int = 0) -> Floats:
    """The score on each resample of the covered items. The array is shared: do not change it."""
    if scored.gold is None:
        return resampled_means(scored.values, draws, seed)
    return resampled_correlations(scored.values, scored.gold, draws, seed)


def score_interval(scored: Scored, draws: int = DRAWS, seed: int = 0) -> Interval:
    """The score, with its 95% interval."""
    return interval_from(scored.score, resampled_scores(scored, draws, seed))


def compare_scores(a: Scored, b: Scored, draws: int = DRAWS, seed: int = 0) -> Difference:
    """The first score minus the second, on the items that both cover."""
    a, b = a.shared_with(b), b.shared_with(a)
    differences = resampled_scores(a, draws, seed) - resampled_scores(b, draws, seed)
    return difference_from(a.score - b.score, differences)
