"""The Bollegala study's tables, formatted for HTML and LaTeX with the published values beside ours.

Table and figure numbers follow Bollegala et al. (2017). Most tables have one row for each pair of a
count matrix (source) and an embedding (target). Each pair has a linear map, the matrix C, which is
fitted by three solvers: `sgd` (the paper's method), `exact` (ridge regression) and `unit` (ridge
regression on L2-normalised rows). The tables `study.further_*` hold the results on the further test
set, a second sample of unseen words.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from countbridge._report.blocks import SortableTable, Table
from countbridge._report.formatting import (
    BLANK,
    format_fixed,
    format_integer,
    format_interval,
    format_p_value,
    format_percent,
    format_scientific,
)
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import format_name, format_pair
from countbridge._studies.bollegala.tables import (
    MIN_COVERED_ITEMS,
    StudyTables,
    select_row,
    select_rows,
)

_PAIR_HEADERS = ("Target", "Source")
_NOT_PUBLISHED = (math.nan,) * 4  # a row of values for a pair that is not in the paper
_COMPARISON_HEADERS = ("difference", "ratio", "p")
_METHOD_NAMES = {
    "sgd": "sgd",
    "exact": "exact",
    "unit": "unit",
    "mean": "mean",
    "zero": "zero",
    "rand": "Rand",
}
_INTERVAL_NOTE = "Brackets show 95% confidence intervals, bootstrapped over words."

_METRIC_NAMES = {
    "spearman": "Spearman",
    "cosadd": "CosAdd",
    "cosmul": "CosMul",
    "maxdiff": "MaxDiff",
}
# Whether the map was fitted with the benchmarks' words or without them.
_SETTING_NAMES = {"in_sample": "in-sample", "held_out": "held out"}

MAX_WORD_TABLE_ROWS = 30_000

_WORD_TABLE_HEADERS = {
    "word": "Word",
    "rank": "Frequency rank",
    "count": "Occurrences",
    "split": "Split",
    "error": "RMSE per dimension",
    "neighbour_rank": "Neighbour rank",
    "pos": "Part of speech",
    "senses": "Senses",
}


def hyperparameter_table(study: StudyTables) -> Table:
    """Format Table 1: the selected L2 penalty and number of passes."""
    rows = []
    for source, target in study.pairs:
        our_row = select_row(study.hyperparameters, source=source, target=target)
        published_l2, published_passes = paper.HYPERPARAMETERS.get(
            (source, target), _NOT_PUBLISHED[:2]
        )
        values = (
            format_scientific(our_row["l2"]),
            format_scientific(published_l2),
            format_integer(our_row["passes"]),
            format_integer(published_passes),
        )
        rows.append((format_name(target), format_name(source), *values))
    note = "Both hyperparameters were selected on the validation set."
    if study.hyperparameters["published"].any():
        note = "This run used the published hyperparameters for every pair that is in the paper."
    return Table(
        "The L2 penalty λ and the number of SGD passes.",
        (*_PAIR_HEADERS, *("ours", "paper") * 2),
        rows,
        n_text_columns=2,
        spans=(("", 2), ("λ", 2), ("Passes", 2)),
        published=(3, 5),
        note=note,
        number=1,
    )


def rmse_table(study: StudyTables) -> Table:
    """Format Table 2: the RMSE of the map and of a random projection."""
    rows = []
    for source, target in study.pairs:
        our_errors = select_rows(study.rmse, source=source, target=target)
        published_errors = paper.ERRORS.get((source, target), _NOT_PUBLISHED)
        cells = [format_name(target), format_name(source)]
        for (method, split), published_value in zip(
            paper.ERROR_COLUMNS, published_errors, strict=True
        ):
            row = select_row(our_errors, method=method, split=split)
            cells += [format_fixed(row["rmse_per_dim"]), format_fixed(published_value)]
        relative_error = select_row(our_errors, method="sgd", split="test")["relative"]
        published_value = paper.RELATIVE_ERRORS.get((source, target), math.nan)
        rows.append((*cells, format_fixed(relative_error, 2), format_fixed(published_value, 2)))
    headings = ("Map, test", "Map, train", "Rand, test", "Rand, train", "Relative error")
    return Table(
        "RMSE per dimension of the map, and of a random projection (Rand).",
        (*_PAIR_HEADERS, *("ours", "paper") * 5),
        rows,
        n_text_columns=2,
        spans=(("", 2), *((heading, 2) for heading in headings)),
        published=(3, 5, 7, 9, 11),
        note="RMSE is the root mean squared error. It scales with the norm of the trained vectors, "
        "so only the relative errors are comparable with the paper's.",
        number=2,
    )


def baseline_table(study: StudyTables) -> Table:
    """Format the errors of the three solvers and of the mean-vector and zero-vector baselines."""
    rows = []
    for source, target in study.pairs:
        errors = select_rows(study.further_rmse, source=source, target=target)
        fits = (select_row(errors, method=method) for method in ("sgd", "exact", "unit"))
        cells = (
            cell for fit in fits for cell in (format_fixed(fit["r2"], 2), format_fixed(fit["rmse"]))
        )
        baseline_cells = (
            format_fixed(select_row(errors, method=method)["rmse"]) for method in ("mean", "zero")
        )
        rows.append((format_name(target), format_name(source), *cells, *baseline_cells))
    return Table(
        f"R² and RMSE per dimension on the {study.evaluation_set_name}, for each method.",
        (*_PAIR_HEADERS, *("R²", "RMSE") * 3, "mean", "zero"),
        rows,
        n_text_columns=2,
        spans=(("", 2), ("sgd", 2), ("exact", 2), ("unit", 2), ("Baseline RMSE", 2)),
        note="The baselines always predict the mean training vector or the zero vector.",
    )


def outlier_table(study: StudyTables) -> Table:
    """Format each pair's worst-predicted word in the test set and in the further test set."""
    outliers_by_set = {
        "test set": study.outliers,
        study.evaluation_set_name: study.further_outliers,
    }
    rows = [
        (
            *(
                format_name(row.target),
                format_name(row.source),
                set_name,
                row.word,
                format_integer(row.rank),
            ),
            *(format_fixed(row.error), format_percent(row.share), format_fixed(row.median_error)),
        )
        for set_name, table in outliers_by_set.items()
        for row in table.itertuples()
    ]
    return Table(
        "The word with the largest RMSE per dimension, and its share of the total squared error.",
        (*_PAIR_HEADERS, "Set", "Word", "frequency rank", "RMSE", "share", "median RMSE"),
        rows,
        n_text_columns=4,
        collapsed=True,
    )


def sgd_vs_normalized_ridge_table(study: StudyTables) -> Table:
    """Format the paired comparison of SGD with ridge regression on L2-normalised rows."""
    rows = []
    for source, target in study.pairs:
        sgd, unit = (
            select_row(study.further_rmse, source=source, target=target, method=method)
            for method in ("sgd", "unit")
        )
        comparison = select_row(
            study.further_paired,
            source=source,
            target=target,
            method="sgd",
            rival_method="unit",
        )
        rows.append(
            (
                format_name(target),
                format_name(source),
                *_format_r2_and_rmse(sgd),
                *_format_r2_and_rmse(unit),
                *_format_comparison(comparison),
            )
        )
    return Table(
        "R² and RMSE of the paper's SGD, and of ridge regression on L2-normalised rows (unit).",
        (*_PAIR_HEADERS, "R²", "RMSE", "R²", "RMSE", "RMSE", "ratio", "p"),
        rows,
        n_text_columns=2,
        spans=(("", 2), ("sgd", 2), ("unit", 2), ("sgd − unit", 3)),
        note=_INTERVAL_NOTE,
    )


def source_comparison_table(study: StudyTables) -> Table:
    """Format the pairwise differences in RMSE between sources, for `sgd` and for `unit`."""
    comparisons = study.further_paired.query("source != rival_source")
    rows = []
    for sgd_row in select_rows(comparisons, method="sgd").to_dict("records"):
        key = {column: sgd_row[column] for column in ("target", "source", "rival_source")}
        unit_row = select_row(comparisons, method="unit", **key)
        sources = f"{format_name(sgd_row['source'])} − {format_name(sgd_row['rival_source'])}"
        rows.append(
            (
                format_name(sgd_row["target"]),
                sources,
                *_format_comparison(sgd_row),
                *_format_comparison(unit_row),
            )
        )
    return Table(
        "Paired differences in RMSE per dimension between sources. A negative value favours the "
        "first source.",
        ("Target", "Sources", *_COMPARISON_HEADERS, *_COMPARISON_HEADERS),
        rows,
        n_text_columns=2,
        spans=(("", 2), ("sgd", 3), ("unit", 3)),
        note="The ratio is the first source's RMSE divided by the second's, and is used to judge "
        "the paper's claims. The p-values are two-sided and not corrected for multiple "
        "comparisons. The number of bootstrap resamples limits how small they can be.",
    )


def method_comparison_table(study: StudyTables) -> Table:
    """Format the paired differences in RMSE between SGD and each other solver or baseline."""
    comparisons = study.further_paired.query("method != rival_method")
    rows = [
        (
            format_name(comparison["target"]),
            format_name(comparison["source"]),
            _METHOD_NAMES[comparison["rival_method"]],
            *_format_comparison(comparison),
        )
        for comparison in comparisons.to_dict("records")
    ]
    return Table(
        "Paired differences in RMSE per dimension: SGD minus each other method.",
        (*_PAIR_HEADERS, "Method", *_COMPARISON_HEADERS),
        rows,
        n_text_columns=3,
        collapsed=True,
    )


def _format_r2_and_rmse(row: Any) -> tuple[str, str]:
    return format_fixed(row["r2"], 2), format_interval(*row[["rmse", "rmse_low", "rmse_high"]])


def _format_comparison(row: Any) -> tuple[str, str, str]:
    """Format a paired comparison as three cells: RMSE difference, RMSE ratio and p-value."""
    if math.isnan(row["difference"]):
        return BLANK, BLANK, BLANK
    ratio = BLANK
    if not math.isnan(row["log_ratio"]):
        estimate, low, high = (
            math.exp(row[f"log_ratio{suffix}"]) for suffix in ("", "_low", "_high")
        )
        ratio = format_interval(estimate, low, high)
    return (
        format_interval(row["difference"], row["low"], row["high"], sign="+"),
        ratio,
        format_p_value(row["p"]),
    )


def benchmark_table(study: StudyTables, target: str) -> Table:
    """Format one target's benchmark scores, with each source at its selected number of passes.

    A benchmark item is covered if all its words have a vector. The table is empty if every
    benchmark has too few covered items.
    """
    target_scores = select_rows(study.benchmarks, target=target)
    usable_scores = target_scores[target_scores["covered"] >= MIN_COVERED_ITEMS]
    scores_at_selected_passes = usable_scores[usable_scores["chosen"].astype(bool)]
    rows = []
    for original_row in select_rows(usable_scores, setting="original").to_dict("records"):
        benchmark, metric = original_row["benchmark"], original_row["metric"]
        map_scores = select_rows(scores_at_selected_passes, benchmark=benchmark, metric=metric)
        rows.append(
            (
                benchmark,
                _METRIC_NAMES[metric],
                f"{original_row['covered']:,} of {original_row['total']:,}",
                format_interval(original_row["score"], original_row["low"], original_row["high"]),
                *(
                    _format_starred_score(select_row(map_scores, source=source, setting=setting))
                    for source in study.sources
                    for setting in _SETTING_NAMES
                ),
            )
        )
    return Table(
        f"Benchmark scores of the original {format_name(target)} vectors, and of the predicted "
        "vectors at the selected number of passes.",
        (
            "Benchmark",
            "Metric",
            "covered",
            "original",
            *[*_SETTING_NAMES.values()] * len(study.sources),
        ),
        rows,
        n_text_columns=2,
        spans=(("", 4), *((f"From {format_name(source)}", 2) for source in study.sources)),
        note="Brackets show 95% confidence intervals, bootstrapped over items. An asterisk marks a "
        "score that differs significantly from the original: the 95% confidence interval of the "
        "paired difference excludes 0. An item is covered if all its words have a vector. "
        f"Benchmarks with fewer than {MIN_COVERED_ITEMS} covered items are omitted.",
    )


def _format_starred_score(row: Any) -> str:
    """Format a score, starred if it differs significantly from that of the original vectors."""
    if math.isnan(row["score"]):
        return format_fixed(row["score"])
    is_significant = row["delta_low"] > 0 or row["delta_high"] < 0
    return f"*{format_fixed(row['score'])}" if is_significant else format_fixed(row["score"])


def file_coverage_table(study: StudyTables) -> Table:
    """Format the fraction of the corpus that each user-supplied vector file covers."""
    rows = [
        (
            row.target,
            *map(format_integer, (row.dimensions, row.words)),
            *map(format_percent, (row.word_share, row.token_share)),
        )
        for row in select_rows(study.coverage, kind="file").itertuples()
    ]
    return Table(
        "Targets read from vector files, and their overlap with the corpus vocabulary.",
        ("Target", "dimensions", "shared words", "type coverage", "token coverage"),
        rows,
        note="Each of these targets uses only the words that it shares with the corpus, so the "
        "sizes of its training and test sets differ from those given above.",
    )


def pos_effect_size_table(study: StudyTables) -> Table:
    """Format RMSE by part of speech on the further test set, with the effect size η²."""
    rows = []
    pairs = study.pairs if len(study.further_pos) else []
    for source, target in pairs:
        errors = select_rows(study.further_pos, source=source, target=target)
        anova = select_row(study.further_pos_anova, source=source, target=target)
        rows.append(
            (
                *(format_name(target), format_name(source)),
                *(
                    format_fixed(select_row(errors, pos=pos)["rmse"])
                    for pos in paper.PARTS_OF_SPEECH
                ),
                format_interval(*anova[["eta2", "eta2_low", "eta2_high"]]),
            )
        )
    return Table(
        f"RMSE per dimension on the {study.evaluation_set_name}, by part of speech.",
        (*_PAIR_HEADERS, *(f"{pos}s" for pos in paper.PARTS_OF_SPEECH), "η²"),
        rows,
        n_text_columns=2,
        note="η² is the proportion of variance in per-word error that part of speech explains. "
        "Brackets show its 95% confidence interval.",
    )


def pos_table(study: StudyTables) -> Table:
    """Format Table 3: test RMSE by part of speech, with an ANOVA."""
    rows, n_words = [], {}
    pairs = study.pairs if len(study.pos) else []
    for source, target in pairs:
        cells = [format_name(target), format_name(source)]
        published_errors = paper.ERRORS_BY_POS.get((source, target), _NOT_PUBLISHED)
        for pos, published_value in zip(paper.PARTS_OF_SPEECH, published_errors, strict=True):
            row = select_row(study.pos, source=source, target=target, pos=pos)
            n_words[pos] = 0 if math.isnan(row["words"]) else row["words"]
            cells += [format_fixed(row["rmse_per_dim"]), format_fixed(published_value)]
        anova = select_row(study.pos_anova, source=source, target=target)
        rows.append(
            (
                *cells,
                format_fixed(anova["f"], 2),
                format_p_value(anova["p"]),
                format_p_value(anova["p_holm"]),
            )
        )
    headings = (f"{pos.capitalize()}s ({n_words.get(pos, 0)})" for pos in paper.PARTS_OF_SPEECH)
    return Table(
        "Test RMSE per dimension, by the part of speech of a word's first WordNet sense.",
        (*_PAIR_HEADERS, *("ours", "paper") * 4, "F", "p", "Holm p"),
        rows,
        n_text_columns=2,
        spans=(("", 2), *((heading, 2) for heading in headings), ("ANOVA", 3)),
        published=(3, 5, 7, 9),
        note="The number of test words is shown in parentheses.",
        number=3,
    )


def polysemy_table(study: StudyTables) -> Table:
    """Format the correlation between a word's number of senses and its error."""
    rows = []
    pairs = [] if study.wordnet_skip_reason else study.pairs
    for source, target in pairs:
        cells = [format_name(target), format_name(source)]
        for split in ("train", "test"):
            row = select_row(study.polysemy, source=source, target=target, split=split)
            cells += [format_integer(row["words"]), format_interval(*row[["rho", "low", "high"]])]
        rows.append(cells)
    return Table(
        "Spearman's correlation between a word's number of senses and its error, controlling for "
        "frequency.",
        (*_PAIR_HEADERS, "words", "ρ", "words", "ρ"),
        rows,
        n_text_columns=2,
        spans=(("", 2), ("Training words", 2), ("Test words", 2)),
        note="Brackets show 95% confidence intervals.",
    )


def neighbour_rank_table(study: StudyTables) -> Table:
    """Format the rank of each true vector among the nearest neighbours of its prediction."""
    rows = []
    for source, target in study.pairs:
        cells = [format_name(target), format_name(source)]
        for split, subset in (("train", "frequent"), ("train", "all"), ("test", "all")):
            row = select_row(study.ranks, source=source, target=target, split=split, band=subset)
            cells += [format_integer(row["median_rank"]), format_percent(row["top100"])]
        rows.append(cells)
    n_frequent = select_rows(study.ranks, band="frequent")["up_to"].max()
    return Table(
        "The rank of a word's true vector among the nearest neighbours of its predicted vector.",
        (*_PAIR_HEADERS, *("median", "in top 100") * 3),
        rows,
        n_text_columns=2,
        spans=(("", 2), (f"Training, top {n_frequent:,}", 2), ("Training, all", 2), ("Test", 2)),
        note=f"All {study.corpus_stats['words']:,} words are ranked by cosine similarity.",
    )


def group_similarity_table(study: StudyTables) -> Table:
    """Format the permutation tests of whether related context words have similar rows in C."""
    rows = [
        (
            format_name(row.target),
            format_name(row.source),
            row.group,
            f"{row.words} of {row.listed}",
            *map(format_fixed, (row.cosine, row.chance, row.chance_high)),
            format_p_value(row.p),
        )
        for row in select_rows(study.group_tests, source=study.primary_pair[0]).itertuples()
    ]
    return Table(
        "Mean cosine similarity between the rows of C, within each group of related words and "
        "within random groups.",
        (*_PAIR_HEADERS, "Group", "in vocabulary", "cosine", "mean", "95th percentile", "p"),
        rows,
        n_text_columns=3,
        spans=(("", 5), ("Random groups", 2), ("", 1)),
        note="Random groups are matched for word frequency. A group is tested only if at least "
        "three of its words are in the vocabulary. The p-values are not corrected for multiple "
        "comparisons. Results for all sources are in `tables/group_tests.tsv`.",
    )


def word_table(study: StudyTables) -> SortableTable:
    """Build a sortable table of the words in Figure 1, subsampled if there are too many."""
    results = study.words[list(_WORD_TABLE_HEADERS)].dropna(axis="columns", how="all")
    note = "These results are also in `tables/words.tsv`."
    if len(results) > MAX_WORD_TABLE_ROWS:
        note = (
            f"This table shows {MAX_WORD_TABLE_ROWS:,} of {len(results):,} words: all held-out "
            "words, the most frequent words, the words with the largest errors, and an evenly "
            "spaced sample of the rest. The full list is in `tables/words.tsv`."
        )
        results = results.iloc[_select_word_rows(results)]
    integer_dtypes = {name: "Int64" for name in ("neighbour_rank", "senses") if name in results}
    cells = results.round({"error": 4}).astype(integer_dtypes).astype(object)
    return SortableTable(
        f"Per-word results for {format_pair(*study.primary_pair)}. Click a heading to sort.",
        [_WORD_TABLE_HEADERS[name] for name in results],
        cells.where(results.notna(), None).to_numpy().tolist(),
        note,
    )


def _select_word_rows(results: pd.DataFrame) -> list[int]:
    """Select held-out, frequent and high-error words, then fill up with an evenly spaced sample."""
    held_out_rows = np.flatnonzero(results["split"] != "train")
    frequent_rows = np.arange(MAX_WORD_TABLE_ROWS // 3)  # the most frequent words come first
    rows_by_error = np.argsort(-results["error"].to_numpy(), kind="stable")
    high_error_rows = rows_by_error[: MAX_WORD_TABLE_ROWS // 30]
    rows_by_priority = np.concatenate([held_out_rows, frequent_rows, high_error_rows])
    priority_rows = pd.unique(rows_by_priority)[:MAX_WORD_TABLE_ROWS]
    other_rows = np.setdiff1d(np.arange(len(results)), priority_rows)
    n_sampled = MAX_WORD_TABLE_ROWS - len(priority_rows)
    sampled_rows = other_rows[np.linspace(0, len(other_rows) - 1, n_sampled).astype(int)]
    return sorted([*priority_rows, *sampled_rows])
