"""Tables of one set of unseen words: paired tests, parts of speech, and the worst word."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from countbridge._stats.bootstrap import compare_rmse, rmse_interval, rmse_log_ratio
from countbridge._stats.corrections import holm
from countbridge._stats.effects import anova, eta_squared
from countbridge._studies.bollegala import paper

_RIVALS = ("rand", "zero", "mean", "exact", "sgd_unit")

_Errors = Mapping[paper.Pair, pd.DataFrame]


def unseen_tables(
    by_pair: _Errors, dimensions: Mapping[str, int], seed: int, prefix: str = ""
) -> dict[str, pd.DataFrame]:
    """The tables, by name. Each pair has a row for each word, with its errors, `rank` and `pos`."""
    return {
        f"{prefix}pos": _pos_table(by_pair, dimensions, seed),
        f"{prefix}pos_anova": _anova_table(by_pair, seed),
        f"{prefix}outliers": _outlier_table(by_pair),
        f"{prefix}paired": pd.DataFrame(_paired_tests(by_pair, seed)),
    }


def _pos_table(by_pair: _Errors, dimensions: Mapping[str, int], seed: int) -> pd.DataFrame:
    rows = []
    for pair, words in by_pair.items():
        for pos, errors in _errors_by_pos(words).items():
            interval = rmse_interval(errors, seed=seed)
            rows.append((*pair, pos, len(errors), interval.estimate, interval.low, interval.high))
    columns = ["source", "target", "pos", "words", "rmse", "rmse_low", "rmse_high"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(rmse_per_dim=table["rmse"] / table["target"].map(dimensions) ** 0.5)


def _anova_table(by_pair: _Errors, seed: int) -> pd.DataFrame:
    rows, sizes = [], []
    for (source, target), words in by_pair.items():
        groups = list(_errors_by_pos(words).values())
        tested = {"source": source, "target": target, "words": sum(map(len, groups))}
        rows.append(tested | asdict(anova(groups)))
        sizes.append(eta_squared(groups, seed))
    table = pd.DataFrame(rows)
    return table.assign(
        p_holm=holm(table["p"]),
        eta2_low=[size.low for size in sizes],
        eta2_high=[size.high for size in sizes],
    )


def _outlier_table(by_pair: _Errors) -> pd.DataFrame:
    """Each pair's worst test word, and its share of the squared error, which can be most of it."""
    rows = []
    for pair, test in by_pair.items():
        errors, worst = test["sgd"], test.loc[test["sgd"].idxmax()]
        share = worst["sgd"] ** 2 / ((errors**2).sum() or np.nan)
        rows.append((*pair, worst["word"], worst["rank"], worst["sgd"], share, errors.median()))
    columns = ["source", "target", "word", "rank", "error", "share", "median_error"]
    return pd.DataFrame(rows, columns=columns)


def _paired_tests(tests: _Errors, seed: int) -> Iterator[dict[str, Any]]:
    """Test RMSE minus a rival's, on the same words: another method, or another source."""
    contests = [(pair, "sgd", pair, rival) for pair in tests for rival in _RIVALS]
    contests += [
        (pair, method, rival, method)
        for method in ("sgd", "sgd_unit")
        for pair, rival in combinations(tests, 2)
        if pair[1] == rival[1]
    ]
    for pair, method, rival, rival_method in contests:
        if rival_method not in tests[rival]:
            continue  # the exact solver may be switched off
        ours, theirs = tests[pair][method].to_numpy(), tests[rival][rival_method].to_numpy()
        ratio = rmse_log_ratio(ours, theirs, seed=seed)
        yield {
            "target": pair[1],
            "source": pair[0],
            "method": method,
            "rival_source": rival[0],
            "rival_method": rival_method,
            "words": len(ours),
            **asdict(compare_rmse(ours, theirs, seed=seed)),
            "log_ratio": ratio.estimate,
            "log_ratio_low": ratio.low,
            "log_ratio_high": ratio.high,
        }


def _errors_by_pos(test: pd.DataFrame) -> dict[str, Any]:
    found = {pos: test.loc[test["pos"] == pos, "sgd"].to_numpy() for pos in paper.PARTS_OF_SPEECH}
    return {pos: errors for pos, errors in found.items() if len(errors)}
