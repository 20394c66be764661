"""The `beyond` study's section of the report, and its figure.

The study compares a linear map from a count matrix (source) to an embedding (target) with three
other kinds of map: a nonlinear map, a locally linear map and a single map shared by all targets.
In the tables, the kind of map is called its `method`.
"""

import math

import pandas as pd

from countbridge._report.blocks import (
    Block,
    Chapter,
    Collapsible,
    Findings,
    KeyResult,
    Paragraph,
    Picture,
    Section,
    SortableTable,
    Summary,
    Table,
)
from countbridge._report.dot_plot import dot_plot
from countbridge._report.formatting import (
    format_fixed,
    format_list,
    format_percent_interval,
    format_range,
)
from countbridge._report.latex import latex_file
from countbridge._report.style import Images, column_figure, format_label, render_formats
from countbridge._studies.beyond.claims import Frames
from countbridge._studies.bollegala.figures import MIN_PLOTTED_R2
from countbridge._studies.bollegala.paper import format_name, sort_pairs
from countbridge._studies.bollegala.tables import dimensions_by_target, select_row, select_rows
from countbridge._studies.claims import (
    claims_to_findings,
    evaluation_split,
    seeds_note,
    summarise_verdicts,
)
from countbridge._studies.outputs import (
    ALL_FACTORS,
    BEST_SOURCE,
    BEYOND_FIGURE,
    BEYOND_LATEX,
    BEYOND_METHODS,
)
from countbridge._studies.page import Report

_MAX_WORD_ROWS = 15_000
_MAP_DESCRIPTIONS = {
    "nonlinear": "A nonlinear map, which adds a small neural network,",
    "local": "A locally linear map, which is adjusted for each cluster of words,",
    "shared": "A single map shared by all targets",
}
_METHODS_TEXT = (
    "A source is a weighting of the co-occurrence counts (RAW, LOG or PPMI), and a target is a "
    "kind of trained vector. Each map's source and hyperparameters are selected on the validation "
    "words. The linear map is the best of several candidates: each fit from our replication of "
    "Bollegala et al. (2017), and a stacked regression. The stacked regression's inputs are a "
    "ridge regression's prediction and the vectors of the word's contexts. The locally linear map "
    "(`local`) corrects the stacked regression twice: first within each frequency bin, then within "
    "each cluster of similar words. The nonlinear map makes the second correction with a small "
    "neural network instead. For the shared map, the targets are aligned by rotation, and a single "
    "linear map predicts their mean."
)
_FACTOR_DESCRIPTIONS = {
    "frequency": "a word's frequency",
    "senses": "its number of senses",
    "instability": "how much its vector changes when training is repeated",
}
_FACTORS_TEXT = (
    "Training is stochastic, so different seeds give different vectors. A word's instability is "
    "the error in predicting its vector from a second embedding, trained like the target but with "
    "another seed. Its number of senses comes from WordNet, a lexical database of English. A "
    "word's log error is the logarithm of the distance between its predicted and true vectors. The "
    "percentages show how much of the variance in log error these factors explain."
)
_CEILING_NOTE = (
    "The ceiling is the R² of a linear map that predicts the target from a second embedding, "
    "trained in the same way but with another seed. That embedding is noisy too, so a map from "
    "counts can exceed the ceiling. A target read from a file has no ceiling."
)
_WORD_COLUMNS = {
    "word": "Word",
    "target": "Target",
    "count": "Occurrences",
    "senses": "Senses",
    "error": "RMSE per dimension",
    "r2": "R²",
    "neighbour_rank": "Neighbour rank",
    "instability": "Instability",
}


def beyond_report(frames: Frames) -> Report:
    """Build the study's report section, figure and LaTeX tables.

    `frames` maps table names to data frames. It holds the study's own tables, and `coverage`, which
    gives each target's number of dimensions.
    """
    tables = score_table, paired_table, factor_table = (
        _score_table(frames),
        _paired_table(frames),
        _factor_table(frames),
    )
    claims, images = frames["beyond_claims"], _draw_r2_figure(frames)
    comparison_sentences = [
        sentence
        for method in _MAP_DESCRIPTIONS
        if (sentence := _describe_comparison(frames, method))
    ]
    summary = Summary(
        "A linear map can predict much of a word's trained vector, such as word2vec's, from its "
        "co-occurrence counts. Bollegala et al. (2017) ask whether other maps would do better. "
        "This run fitted three other kinds of map, and tested each on unseen words. R² is the "
        "fraction of the variance in those words' vectors that a map explains, and the rest is "
        "its unexplained variance.",
        [*comparison_sentences, _describe_factors(frames)],
        Picture(images["svg"], "R² of each kind of map, using its best source."),
    )
    chapters: dict[str, list[Block]] = {
        "Do other maps beat the linear one?": [
            KeyResult(" ".join(comparison_sentences)),
            Paragraph(_METHODS_TEXT),
            Collapsible("R² of each map, by source and target", [paired_table, score_table]),
        ],
        "What makes a word hard to predict?": [
            KeyResult(_describe_factors(frames)),
            Paragraph(_FACTORS_TEXT),
            Collapsible("Results by factor and by word", [factor_table, _word_table(frames)]),
        ],
        "Do our own claims about these maps hold?": [
            KeyResult(summarise_verdicts(claims, "our")),
            Paragraph(
                "Each of the paper's open questions is restated here as a claim. Brackets show 95% "
                f"confidence intervals. {seeds_note(claims)} Click a claim to see its evidence and "
                "the rule that decides its verdict."
            ),
            Findings(claims_to_findings(claims)),
        ],
    }
    section = Section(
        "Can a richer map do better than a linear one?",
        [summary],
        [Chapter(heading, blocks) for heading, blocks in chapters.items()],
    )
    latex = {
        name: latex_file(name, [table]) for name, table in zip(BEYOND_LATEX, tables, strict=True)
    }
    return Report(section, {BEYOND_FIGURE: images}, latex)


def _describe_comparison(frames: Frames, method: str) -> str | None:
    """Return a sentence that compares a method's unexplained variance with the linear map's.

    The result is None if the method has no results, or if the shared map has only one target.
    """
    comparisons = select_rows(frames["beyond_paired"], source=BEST_SOURCE, method=method)
    reductions = comparisons["cut"].dropna()
    if len(reductions) < (2 if method == "shared" else 1):
        return None
    if reductions.min() < 0 < reductions.max():
        return (
            f"{_MAP_DESCRIPTIONS[method]} leaves up to {reductions.max():.0%} less unexplained "
            "variance than the best linear map for some targets, and up to "
            f"{-reductions.min():.0%} more for others."
        )
    direction = "less" if reductions.max() > 0 else "more"
    change = f"{format_range(reductions.abs(), '{:.0%}'.format)} {direction}"
    return (
        f"{_MAP_DESCRIPTIONS[method]} leaves {change} unexplained variance than the best "
        "linear map."
    )


def _describe_factors(frames: Frames) -> str:
    factors = frames["beyond_factors"].dropna(subset="alone")
    if factors.empty:
        return "There are too few unseen words to tell what makes a word hard to predict."
    descriptions = [
        text for name, text in _FACTOR_DESCRIPTIONS.items() if name in set(factors["factor"])
    ]
    percentages = format_range(select_rows(factors, factor=ALL_FACTORS)["alone"], "{:.0%}".format)
    return (
        "Some words are harder to predict than others. A regression on "
        f"{format_list(descriptions)} explains {percentages} of the variance in log error."
    )


def _draw_r2_figure(frames: Frames) -> Images:
    """Draw the R² of each method for each target."""
    results = select_rows(frames["beyond_paired"], source=BEST_SOURCE)
    targets = list(results["target"].unique())
    r2 = results.pivot(index="target", columns="method", values="r2").reindex(targets)
    r2["linear"] = results.groupby("target")["rival_r2"].first()
    # Repeat each estimate as its own bounds, since this figure shows no intervals.
    series = {method: r2[[method] * 3] for method in BEYOND_METHODS if method in r2}
    with column_figure(0.8 + 0.5 * len(targets)) as figure:
        axes = figure.subplots()
        dot_plot(
            axes, [format_label(format_name(target)) for target in targets], series, MIN_PLOTTED_R2
        )
        axes.set(
            xlim=(min(0, max(r2.min(axis=None), MIN_PLOTTED_R2) - 0.04), 1),
            xlabel="R² on unseen words",
        )
        figure.legend(loc="outside upper center", ncols=4)
        return render_formats(figure)


def _unseen_rows(table: pd.DataFrame, target: str) -> pd.DataFrame:
    """Return a target's rows for the further test set if it has one, else for the test set."""
    target_rows = select_rows(table, target=target)
    return select_rows(target_rows, split=evaluation_split(target_rows["split"]))


def _format_ceiling(frames: Frames, target: str) -> str:
    return format_fixed(select_row(_unseen_rows(frames["beyond_ceiling"], target))["r2"])


def _score_table(frames: Frames) -> Table:
    table, rows = frames["beyond"], []
    for source, target in sort_pairs(zip(table["source"], table["target"], strict=True)):
        results = [
            select_row(_unseen_rows(table, target), source=source, method=method)
            for method in BEYOND_METHODS
        ]
        r2, mrr = ([format_fixed(result[column]) for result in results] for column in ("r2", "mrr"))
        rows.append(
            (format_name(target), format_name(source), *r2, _format_ceiling(frames, target), *mrr)
        )
    return Table(
        "Scores of every source and method on the unseen words.",
        ("Target", "Source", *BEYOND_METHODS, "ceiling", *BEYOND_METHODS),
        rows,
        n_text_columns=2,
        spans=(("", 2), ("R²", 1 + len(BEYOND_METHODS)), ("MRR", len(BEYOND_METHODS))),
        note="MRR is the mean reciprocal rank of the true vector among a prediction's neighbours.",
    )


def _paired_table(frames: Frames) -> Table:
    rows = [
        (
            *(
                format_name(row.target),
                row.method,
                format_name(row.chosen_source),
                format_name(row.rival_source),
            ),
            *(
                format_fixed(row.r2),
                format_fixed(row.rival_r2),
                _format_ceiling(frames, row.target),
            ),
            format_percent_interval(row.cut, row.low, row.high),
        )
        for row in select_rows(frames["beyond_paired"], source=BEST_SOURCE).itertuples()
    ]
    return Table(
        "Each method's reduction in unexplained variance, relative to the best linear map.",
        (
            "Target",
            "Method",
            "this map",
            "linear map",
            "this map",
            "linear map",
            "ceiling",
            "reduction",
        ),
        rows,
        n_text_columns=4,
        spans=(("", 2), ("Best source", 2), ("R²", 3), ("", 1)),
        note=_CEILING_NOTE,
    )


def _factor_table(frames: Frames) -> Table:
    rows = [
        (
            *(format_name(row.target), row.factor, f"{row.words:,}"),
            format_percent_interval(row.alone, row.alone_low, row.alone_high),
            format_percent_interval(row.added, row.added_low, row.added_high),
        )
        for row in frames["beyond_factors"].itertuples()
    ]
    return Table(
        "Fraction of the variance in log error that each factor explains.",
        ("Target", "Factor", "words", "alone", "gain over the rest"),
        rows,
        n_text_columns=2,
        note="Errors come from the best linear map. A word is excluded if the value of any factor "
        "is unknown for it.",
    )


def _word_table(frames: Frames) -> SortableTable:
    """Format the per-word results. A long table is subsampled evenly to limit the page size."""
    all_rows = frames["beyond_words"]
    rows = all_rows.iloc[:: math.ceil(len(all_rows) / _MAX_WORD_ROWS)]
    sqrt_dimensions = rows["target"].map(dimensions_by_target(frames["coverage"])) ** 0.5
    rows = rows.assign(
        target=rows["target"].map(format_name),
        error=rows["error"] / sqrt_dimensions,
        instability=rows["instability"] / sqrt_dimensions,
    )
    rows = rows[list(_WORD_COLUMNS)].dropna(axis="columns", how="all").round(4)
    return SortableTable(
        "Results of the best linear map for each unseen word. Click a heading to sort.",
        [_WORD_COLUMNS[name] for name in rows],
        rows.astype(object).where(rows.notna(), None).to_numpy().tolist(),
        f"Showing {len(rows):,} of the {len(all_rows):,} rows of `tables/beyond_words.tsv`.",
    )
