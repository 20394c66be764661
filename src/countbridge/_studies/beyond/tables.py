"""How each map does on each held-out word, and the tables that are made from that."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple

import numpy as np
import pandas as pd

from countbridge._native.matrices import row_norms, unit_rows
from countbridge._solvers.linear_map import Fit
from countbridge._solvers.tuning import Problem
from countbridge._spaces.space import neighbour_ranks
from countbridge._stats.bootstrap import Floats, interval_from, resampled_means
from countbridge._stats.effects import explained_shares
from countbridge._studies.beyond.linear import (
    Matrix,
    Predictions,
    best_of,
    stacked_map,
    word_features,
)
from countbridge._studies.beyond.local import by_frequency, by_neighbourhood
from countbridge._studies.beyond.nonlinear import with_network
from countbridge._studies.bollegala.pair import WordSplit
from countbridge._studies.claims import judging_set
from countbridge._studies.outputs import ALL_FACTORS, BEST, BEYOND_METHODS, REPLICATE

COLUMNS = ["target", "method", "settings", "word", "split", "error", "mean_error", "rank"]

_MAP = ["source", "target", "method"]
_PAIRED = "target source method words r2 rival_r2 cut low high chosen_source rival_source settings"

_FACTORS = {"frequency": "count", "senses": "senses", "instability": "instability"}
_DEGREE = 3
_MIN_WORDS = 50
_FACTOR_COLUMNS = "target factor words alone alone_low alone_high added added_low added_high"


def pair_maps(
    problem: Problem, fits: Mapping[str, Fit], seed: int, threads: int
) -> dict[str, Predictions]:
    """The maps by method. `fits` are the first study's, by the names of their methods."""
    known = word_features(problem, fits["unit"].l2, seed, threads)
    linear = [stacked := stacked_map(problem, known)]
    for method, fit in fits.items():
        source = unit_rows(problem.source) if method == "unit" else problem.source
        linear.append(Predictions(method, fit.at().predict(source, threads)))
    # The study's own fits have seen their training words, so nothing can be learnt on top of them.
    banded = by_frequency(problem, known, stacked)
    return {
        "linear": best_of(problem, linear),
        "nonlinear": with_network(problem, known, banded, seed),
        "local": by_neighbourhood(problem, known, banded, seed),
    }


def word_outcomes(
    target: str,
    vectors: Matrix,
    split: WordSplit,
    words: Sequence[str],
    maps: Mapping[str, Predictions],
    threads: int,
) -> pd.DataFrame:
    """A row for each method of `maps`, and each word that is held out from this target."""
    known = split.known
    rows = np.setdiff1d(known, split.train)
    held_out = pd.DataFrame(
        {"word": [words[row] for row in rows.tolist()], "split": split.labels()[rows]}
    )
    held_out["mean_error"] = row_norms(vectors[rows] - vectors[split.train].mean(axis=0))
    return pd.concat(
        held_out.assign(
            target=target,
            method=method,
            settings=settings,
            error=row_norms(found[rows] - vectors[rows]),
            rank=neighbour_ranks(found[rows], vectors[known], known.searchsorted(rows), threads),
        )[COLUMNS]
        for method, (settings, found) in maps.items()
    )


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
    is_replicate = scores["method"] == REPLICATE
    return {
        "beyond": scores[~is_replicate],
        "beyond_ceiling": scores[is_replicate].drop(columns=["source", "method"]),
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
        for target, own in outcomes[outcomes["method"] != REPLICATE].groupby("target", sort=False):
            unseen = dict(list(own[own["split"] == judging_set(own["split"])].groupby(_MAP)))
            for method in (each for each in BEYOND_METHODS[1:] if each in set(own["method"])):
                contests = {BEST: (best_source(own, method), best_source(own, "linear"))}
                contests |= {source: (source, source) for source in own["source"].unique()}
                for name, (source, rival) in contests.items():
                    ours, theirs = unseen[source, target, method], unseen[rival, target, "linear"]
                    found = len(ours), _r2(ours), _r2(theirs), *_error_reduction(ours, theirs, seed)
                    yield target, name, method, *found, source, rival, ours["settings"].iloc[0]

    return pd.DataFrame(rows(), columns=_PAIRED.split())


def _r2(words: pd.DataFrame) -> float:
    return float(1 - np.sum(words["error"] ** 2) / np.sum(words["mean_error"] ** 2))


def _error_reduction(
    ours: pd.DataFrame, theirs: pd.DataFrame, seed: int
) -> tuple[float, float, float]:
    left, before = ours["error"] ** 2, theirs["error"] ** 2
    draws = resampled_means(left, seed=seed) / resampled_means(before, seed=seed)
    found = interval_from(1 - left.mean() / before.mean(), 1 - draws)
    return found.estimate, found.low, found.high


def word_table(outcomes: pd.DataFrame, vocabulary: pd.DataFrame) -> pd.DataFrame:
    """Each unseen word under its target's best linear map. `vocabulary` has counts and senses."""
    tables = []
    for _, own in outcomes.groupby("target", sort=False):
        linear = own[(own["method"] == "linear") & (own["source"] == best_source(own, "linear"))]
        replicate = own[own["method"] == REPLICATE].set_index("word")["error"]
        unseen = linear[linear["split"] != "validation"]
        tables.append(unseen.assign(instability=unseen["word"].map(replicate).astype(float)))
    table = pd.concat(tables).merge(vocabulary[["word", "count", "senses"]], on="word", how="left")
    table = table.assign(r2=1 - (table["error"] / table["mean_error"]) ** 2)
    columns = "target source word split count senses error r2 neighbour_rank instability"
    return table.rename(columns={"rank": "neighbour_rank"})[columns.split()]


def factor_table(words: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The share of the variance in log error that each factor explains: alone, and after the rest.

    A factor enters as a cubic in its logarithm. Only words that have every factor count.
    """

    def rows() -> Iterator[tuple[object, ...]]:
        for target, own in words.groupby("target", sort=False):
            factors = {name: column for name, column in _FACTORS.items() if own[column].count()}
            values = own[["error", *factors.values()]].astype(float)
            logs = np.log(values[(values > 0).all(axis=1)])
            if len(logs) < _MIN_WORDS:
                continue
            terms = {name: _powers(logs[column].to_numpy()) for name, column in factors.items()}
            share = explained_shares(logs["error"].to_numpy(), terms, seed)
            for name, some in ({name: {name} for name in terms} | {ALL_FACTORS: {*terms}}).items():
                alone, added = share(some), share(terms) - share(set(terms) - some)
                cells = (astuple(interval_from(each[0], each[1:])) for each in (alone, added))
                yield target, name, len(logs), *(cell for each in cells for cell in each)

    return pd.DataFrame(rows(), columns=_FACTOR_COLUMNS.split())


def _powers(values: Floats) -> Floats:
    standard = (values - values.mean()) / (values.std() or 1)
    return np.asarray(standard ** np.arange(1, 1 + _DEGREE)[:, None])
