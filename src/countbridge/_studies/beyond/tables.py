"""The tables that compare the methods, from every map's outcomes by word."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from countbridge._stats.bootstrap import interval_from, resampled_means
from countbridge._studies.beyond.outputs import BEST, METHODS, TWIN
from countbridge._studies.bollegala.split import judging_set

_MAP = ["source", "target", "method"]
_PAIRED = "target source method words r2 rival_r2 cut low high chosen_source rival_source settings"


def score_tables(outcomes: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`beyond`, and `beyond_ceiling`, which has the same figures for another seed's vectors."""
    squares = outcomes.assign(
        error=outcomes["error"] ** 2, mean=outcomes["mean_error"] ** 2, mrr=1 / outcomes["rank"]
    )
    means = squares.groupby([*_MAP, "split"], sort=False)[["error", "mean", "mrr"]].mean()
    scores = pd.DataFrame(
        {
            "rmse": means["error"] ** 0.5,
            "r2": 1 - means["error"] / means["mean"],
            "mrr": means["mrr"],
        }
    ).reset_index()
    is_twin = scores["method"] == TWIN
    return {
        "beyond": scores[~is_twin],
        "beyond_ceiling": scores[is_twin].drop(columns=["source", "method"]),
    }


def best_source(outcomes: pd.DataFrame, method: str) -> str:
    """Among one target's outcomes, the source that serves this method best on validation words."""
    rows = outcomes[(outcomes["method"] == method) & (outcomes["split"] == "validation")]
    return str((rows["error"] ** 2).groupby(rows["source"], sort=False).mean().idxmin())


def paired_table(outcomes: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The share of the linear map's unexplained variance that each method cuts, on unseen words.

    In the rows of the source `best`, each side has the source that it does best from.
    """

    def rows() -> Iterator[tuple[object, ...]]:
        for target, own in outcomes[outcomes["method"] != TWIN].groupby("target", sort=False):
            unseen = dict(list(own[own["split"] == judging_set(own["split"])].groupby(_MAP)))
            for method in (each for each in METHODS[1:] if each in set(own["method"])):
                contests = {BEST: (best_source(own, method), best_source(own, "linear"))}
                contests |= {source: (source, source) for source in own["source"].unique()}
                for name, (source, rival) in contests.items():
                    ours, theirs = unseen[source, target, method], unseen[rival, target, "linear"]
                    found = len(ours), _r2(ours), _r2(theirs), *_cut(ours, theirs, seed)
                    yield target, name, method, *found, source, rival, ours["settings"].iloc[0]

    return pd.DataFrame(rows(), columns=_PAIRED.split())


def _r2(words: pd.DataFrame) -> float:
    return float(1 - np.sum(words["error"] ** 2) / np.sum(words["mean_error"] ** 2))


def _cut(ours: pd.DataFrame, theirs: pd.DataFrame, seed: int) -> tuple[float, float, float]:
    left, before = ours["error"] ** 2, theirs["error"] ** 2
    draws = resampled_means(left, seed=seed) / resampled_means(before, seed=seed)
    found = interval_from(1 - left.mean() / before.mean(), 1 - draws)
    return found.estimate, found.low, found.high
