"""Lay out the Levy study's tables for HTML and LaTeX.

"The paper" is Levy et al. (2015). A setting is one choice of a method's hyperparameters. Some
tables describe linear maps, each from a PPMI matrix (the source) to an embedding (the target).
"""

import re

import pandas as pd

from countbridge._report.blocks import Table
from countbridge._report.formatting import BLANK, format_difference

METHOD_NAMES = {"ppmi": "PPMI", "svd": "SVD", "sgns": "SGNS", "glove": "GloVe"}

_BENCHMARK_LABELS = {
    "ws_sim": "WS Sim",
    "ws_rel": "WS Rel",
    "men": "MEN",
    "mturk": "MTurk",
    "rw": "Rare Words",
    "simlex": "SimLex",
    "google": "Google",
    "msr": "MSR",
}
_METRIC_SUFFIXES = {"cosadd": " Add", "cosmul": " Mul"}


def measure_label(benchmark: str, metric: str) -> str:
    """Return the column heading for a benchmark and metric, such as `Google Mul`."""
    return _BENCHMARK_LABELS[benchmark] + _METRIC_SUFFIXES.get(metric, "")


def target_label(target: str) -> str:
    """Return the display name of a target such as `glove` or `sgns-neg_15`."""
    if match := re.fullmatch(r"sgns-(?:baseline|neg_(\d+))", target):
        return f"SGNS, neg={match[1] or 5}"
    return (METHOD_NAMES | {"cbow": "CBOW"}).get(target, target)


def main_table(best_scores: pd.DataFrame, caption: str) -> Table:
    """Lay out the baseline, best and published scores, like the paper's main table."""
    measures = _distinct_measures(best_scores)
    top_scores = best_scores.groupby(["win", "benchmark", "metric"])["score"].transform("max")
    best_scores = best_scores.assign(is_best=best_scores["score"] == top_scores)
    rows: list[list[str]] = []
    bold = []
    for (win, method), group in best_scores.groupby(["win", "method"], sort=False):
        bold += [(len(rows), 3 + 3 * i) for i, is_best in enumerate(group["is_best"]) if is_best]
        scores = group[["baseline", "score", "published"]].to_numpy().ravel()
        rows.append([str(win), METHOD_NAMES[method], *map(_format_score, scores)])
    return Table(
        caption,
        ["win", "Method", *["base", "best", "paper"] * len(measures)],
        rows,
        n_text_columns=2,
        spans=[("", 2), *((measure_label(*measure), 3) for measure in measures)],
        bold=bold,
        published=range(4, 2 + 3 * len(measures), 3),
        note="The columns give the score of the baseline setting (base), the score of the setting "
        "selected by two-fold cross-validation (best), and the published score (paper). Our scores "
        "are averaged over both folds. Bold marks the best method for each window size.",
    )


def corpus_table(scores: pd.DataFrame) -> Table:
    """Lay out scores by corpus size. Each size has its own row, to keep the table narrow.

    `part_score` is the score on a subset of the corpus, and `part` is that subset's size as a
    fraction. `whole_score` is the score on the full corpus.
    """
    measures = _distinct_measures(scores)
    rows = []
    for (method, win, fraction), group in scores.groupby(["method", "win", "part"], sort=False):
        corpus_labels = {
            "part_score": f"{100 * fraction:g}%",
            "whole_score": "full",
            "published": "paper",
            "published_large": "paper, large",
        }
        rows += [
            [str(win), METHOD_NAMES[method], corpus_label, *map(_format_score, group[column])]
            for column, corpus_label in corpus_labels.items()
            if not column.startswith("published") or group["published_large"].notna().any()
        ]
    return Table(
        "Scores on a subset of the corpus and on the full corpus.",
        ["win", "Method", "Corpus", *(measure_label(*measure) for measure in measures)],
        rows,
        n_text_columns=3,
        note="Our scores use the baseline setting and the full corpus's vocabulary, so the "
        "subset and the full corpus are scored on the same benchmark items. The paper's scores are "
        "for its main corpus and its large corpus.",
    )


def choice_table(best_scores: pd.DataFrame) -> Table:
    """Lay out the setting that cross-validation selected for each fold of each benchmark."""
    return Table(
        "Settings selected by cross-validation.",
        ["win", "Method", "Benchmark", "Fold 1", "Fold 2", "Candidates", "Gain"],
        [
            [
                *(str(row.win), METHOD_NAMES[row.method], measure_label(row.benchmark, row.metric)),
                *(row.setting_1, row.setting_2, str(row.candidates)),
                format_difference(row.gain, row.gain_low, row.gain_high),
            ]
            for row in best_scores.itertuples()
        ],
        n_text_columns=5,
        note="The gain is the score of the selected settings minus that of the baseline. It can be "
        "negative, because a setting that is selected on one fold may not generalise to the other.",
        collapsed=True,
    )


def coverage_table(scores: pd.DataFrame) -> Table:
    """Lay out the number of items in each benchmark whose words are all in the vocabulary."""
    rows = scores.drop_duplicates("benchmark")
    return Table(
        "Benchmark items whose words are all in the vocabulary.",
        ["", *(measure_label(name, "") for name in rows["benchmark"])],
        [[name.capitalize(), *(f"{n:,}" for n in rows[name])] for name in ("covered", "total")],
    )


def eig_table(averages: pd.DataFrame) -> Table:
    """Lay out the average score of SVD by window size and singular value exponent (eig)."""
    return Table(
        "Average score of SVD by eig, the exponent of its singular values.",
        ["win", "eig", "Average", "95% CI", "Paper"],
        [
            [
                *(str(row.win), f"{row.eig:g}", _format_score(row.score)),
                *(
                    f"[{_format_score(row.low)}, {_format_score(row.high)}]",
                    _format_score(row.published),
                ),
            ]
            for row in averages.itertuples()
        ],
        n_text_columns=2,
        published=[4],
        note="Our average omits benchmarks with too few items in the vocabulary. Analogies are "
        "scored with 3CosMul.",
    )


def source_table(sources: pd.DataFrame) -> Table:
    """Lay out the best value of each PPMI hyperparameter, for each target."""
    hyperparameters = list(dict.fromkeys(sources["hyperparameter"]))
    rows, bold = [], []
    for row, (target, group) in enumerate(sources.groupby("target", sort=False)):
        rows.append([target_label(target), *group["best"]])
        # `high` is the upper confidence bound on the change in RMSE from the baseline setting.
        bold += [(row, 1 + i) for i, high in enumerate(group["high"]) if high < 0]
    return Table(
        "The best PPMI source for each target, selected on the validation words.",
        ["Target", *(name.replace("all", "Best overall") for name in hyperparameters)],
        rows,
        n_text_columns=1 + len(hyperparameters),
        bold=bold,
        note="Hyperparameters are varied one at a time. Bold marks a value that also beats the "
        "baseline on the test words, according to its 95% confidence interval.",
    )


def map_table(maps: pd.DataFrame) -> Table:
    """Lay out the R² of the map from each source to each target."""
    targets = list(dict.fromkeys(maps["target"]))
    r2 = maps.pivot(index="source", columns="target", values="r2")
    r2 = r2.loc[list(dict.fromkeys(maps["source"])), targets]
    return Table(
        "R² on the test words, for each PPMI source and target.",
        ["Source", *map(target_label, targets)],
        [[source, *map(_format_score, values)] for source, values in r2.iterrows()],
        bold=_column_maxima(r2),
    )


def shift_table(errors: pd.DataFrame, n_columns: int) -> Table:
    """Lay out the RMSE of the maps from shifted PPMI to SGNS, by shift and number of negatives.

    For SGNS with k negatives, the matching shift is log k. The column `excess` is a shift's RMSE
    minus the matching shift's RMSE. The stored errors are distances over `n_columns` dimensions,
    and are converted here to RMSE per dimension.
    """
    errors = errors.assign(**dict(errors[["rmse", "excess", "low", "high"]] / n_columns**0.5))
    shifts = list(dict.fromkeys(errors["shift"]))
    return Table(
        "Does PPMI shifted by log k map best to SGNS with k negatives?",
        ["SGNS negatives", "Verdict", *(f"Shift log {k}" for k in shifts)],
        [
            [str(negatives), group["verdict"].iloc[0]]
            + [
                f"RMSE {row.rmse:.3f}"
                if row.shift == negatives
                else format_difference(row.excess, row.low, row.high)
                for row in group.itertuples()
            ]
            for negatives, group in errors.groupby("negatives")
        ],
        n_text_columns=2,
        note="In the row for k negatives, the cell for shift log k gives the test RMSE per "
        "dimension. The other two cells give the difference from that RMSE, with a 95% confidence "
        "interval. The hypothesis holds if both intervals are above 0, and fails if either is "
        "below 0.",
    )


def _distinct_measures(table: pd.DataFrame) -> list[tuple[str, str]]:
    return list(dict.fromkeys(zip(table["benchmark"], table["metric"], strict=True)))


def _column_maxima(table: pd.DataFrame) -> list[tuple[int, int]]:
    """Return the (row, column) of each column's maximum. Column 0 is reserved for row labels."""
    rows, columns = (table == table.max()).to_numpy().nonzero()
    return [(int(row), 1 + int(column)) for row, column in zip(rows, columns, strict=True)]


def _format_score(value: float) -> str:
    """Format a score with three decimals and no leading zero, as in `.732`."""
    return BLANK if pd.isna(value) else re.sub(r"\b0\.", ".", f"{value:z.3f}")
