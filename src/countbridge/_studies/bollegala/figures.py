"""Figures 1 to 9 of Bollegala et al. (2017), and additional plots of errors, R² and ICA.

A pair is a count matrix (the source) and an embedding (the target). The linear map from source to
target is a matrix C with one row per context word. A group is a list of related context words, set
in the config.

The further test set is a second sample of held-out words. Results on "unseen words" use that set if
the study has one, and otherwise the test set.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from countbridge._report.dot_plot import dot_plot
from countbridge._report.formatting import format_fixed
from countbridge._report.style import (
    DIVERGING,
    GREY,
    INK,
    SKY,
    VERMILION,
    Figure,
    Images,
    column_figure,
    empty_figure,
    format_label,
    render_formats,
    series_style,
    set_log_axis,
)
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import format_name, format_pair
from countbridge._studies.bollegala.tables import (
    MIN_COVERED_ITEMS,
    StudyTables,
    select_row,
    select_rows,
)

_METRIC_LABELS = {
    "spearman": "Spearman's ρ",
    "cosadd": "CosAdd accuracy",
    "cosmul": "CosMul accuracy",
    "maxdiff": "MaxDiff accuracy",
}

_WORD_ANALOGY_BENCHMARKS = ("google_semantic", "google_syntactic", "google", "msr")
# Each panel of a learning-curve figure shows one (benchmark, metric) combination.
_PANELS_BY_KIND = {
    "similarity": paper.SIMILARITY,
    "analogy": (
        *product(_WORD_ANALOGY_BENCHMARKS, ("cosadd", "cosmul")),
        ("semeval", "maxdiff"),
        ("semeval", "spearman"),
    ),
}
_SETTING_LABELS = (
    ("in_sample", "predicted, in-sample (as published)"),
    ("held_out", "predicted, benchmark words held out"),
)

_SOLVER_LABELS = {"sgd": "sgd (the paper)", "exact": "exact", "unit": "unit"}
MIN_PLOTTED_R2 = -0.1  # lower limit of the R² axis; lower values are shown as arrows

_COLOUR_LIMIT_QUANTILE = 0.99
_MAX_LABELLED_ROWS = 200


def draw_relative_errors(study: StudyTables) -> Images:
    """Plot each pair's relative error on the test words, beside the published value.

    The relative error is the map's RMSE divided by the RMSE of predicting the zero vector.
    """
    keys = ["source", "target"]
    errors = (
        select_rows(study.rmse, method="sgd", split="test").set_index(keys).reindex(study.pairs)
    )
    ratios = select_rows(study.paired, method="sgd", rival_method="zero").set_index(keys)
    bounds = np.exp(ratios.reindex(study.pairs)[["log_ratio_low", "log_ratio_high"]].astype(float))
    series = {"this run": np.column_stack([errors["relative"], bounds])}
    if any(pair in paper.RELATIVE_ERRORS for pair in study.pairs):
        published = [paper.RELATIVE_ERRORS.get(pair, np.nan) for pair in study.pairs]
        series["published"] = np.repeat(published, 3).reshape(-1, 3)
    with column_figure(0.85 + 0.27 * len(study.pairs)) as figure:
        axes = figure.subplots()
        dot_plot(axes, [format_label(format_pair(*pair)) for pair in study.pairs], series)
        axes.axvline(1, color=GREY, linewidth=0.6)
        axes.set_xlim(left=0)
        axes.set_xlabel("relative error on test words")
        figure.legend(loc="outside upper center", ncols=2)
        return render_formats(figure)


def draw_r2(study: StudyTables) -> Images:
    """Plot each pair's R² on unseen words, for each solver."""
    errors = study.further_rmse.set_index(["source", "target"])
    series = {
        name: select_rows(errors, method=method).reindex(study.pairs)[["r2", "r2_low", "r2_high"]]
        for method, name in _SOLVER_LABELS.items()
        if method in set(errors["method"])
    }
    with column_figure(0.75 + 0.27 * len(study.pairs)) as figure:
        axes = figure.subplots()
        dot_plot(
            axes, [format_label(format_pair(*pair)) for pair in study.pairs], series, MIN_PLOTTED_R2
        )
        axes.set(xlim=(MIN_PLOTTED_R2 - 0.04, 1), xlabel="R² on unseen words")
        figure.legend(loc="outside upper center", ncols=3)
        return render_formats(figure)


def draw_frequency_profile(study: StudyTables) -> Images:
    """Plot Figure 1: each word's count, error, neighbour rank and senses, by frequency rank.

    A word's neighbour rank is the position of its true vector among the nearest neighbours of its
    predicted vector.
    """
    words, medians = study.words, study.word_profile
    n_panels = 3 if study.wordnet_skip_reason else 4
    with column_figure(0.6 + 1.2 * n_panels) as figure:
        panels = figure.subplots(n_panels, sharex=True)
        count_axes, error_axes, neighbour_axes = panels[:3]
        count_axes.plot(words["rank"], words["count"], color=INK)
        count_axes.set(title="(a) Frequency", ylabel="occurrences")
        _scatter_by_frequency(error_axes, words, medians, "error")
        error_axes.set(title="(b) Error", ylabel="RMSE per dimension")
        error_axes.set_ylim(bottom=0)
        _scatter_by_frequency(neighbour_axes, words, medians, "neighbour_rank")
        neighbour_axes.axhline(100, color=GREY, linestyle="--", linewidth=0.8, label="rank 100")
        neighbour_axes.set(title="(c) Neighbour rank", ylabel="rank of the true vector")
        for sense_axes in panels[3:]:
            _scatter_by_frequency(sense_axes, words, medians, "senses")
            sense_axes.set(title="(d) Senses", ylabel="senses in WordNet")
        for axes in panels:
            set_log_axis(axes, "x")
            axes.grid()
            if axes is not error_axes:
                set_log_axis(axes, "y")
        panels[-1].set_xlabel("frequency rank")
        handles, labels = neighbour_axes.get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=2, markerscale=2)
        figure.suptitle(format_label(format_pair(*study.primary_pair)), fontweight="bold")
        figure.align_ylabels()
        return render_formats(figure)


def _scatter_by_frequency(
    axes: Any, words: pd.DataFrame, medians: pd.DataFrame, column: str
) -> None:
    """Scatter one column against frequency rank, with its binned `medians` as a line."""
    train, test = select_rows(words, split="train"), select_rows(words, split="test")
    # Rasterise the points, so that the SVG stays small for any vocabulary size.
    axes.plot(
        train["rank"],
        train[column],
        ".",
        color=SKY,
        markersize=2.5,
        markeredgewidth=0,
        alpha=0.45,
        rasterized=True,
        label="training word",
    )
    axes.plot(test["rank"], test[column], "x", color=VERMILION, ms=2.5, mew=0.5, label="test word")
    trend = medians.dropna(subset=column)
    axes.plot(
        trend["rank"], trend[column], color=INK, linewidth=1.4, label="median of training words"
    )


def available_panels(study: StudyTables, kind: str, target: str) -> list[tuple[str, str]]:
    """Return each (benchmark, metric) that has scores for the map from LOG to `target`.

    `kind` is "similarity" or "analogy".
    """
    scores = select_rows(study.benchmarks, source="log", target=target).dropna(subset="score")
    reportable_scores = scores[scores["covered"] >= MIN_COVERED_ITEMS]
    scored_panels = set(
        zip(reportable_scores["benchmark"], reportable_scores["metric"], strict=True)
    )
    return [panel for panel in _PANELS_BY_KIND[kind] if panel in scored_panels]


def draw_learning_curves(study: StudyTables, kind: str, target: str) -> Images:
    """Plot the benchmark scores and the prediction error against the number of SGD passes.

    `kind` selects the "similarity" or the "analogy" benchmarks.
    """
    if not (panels := available_panels(study, kind, target)):
        return render_formats(empty_figure(f"LOG has no {kind} scores in this run."))
    scores, n_rows = select_rows(study.benchmarks, target=target), len(panels) // 2 + 1
    with column_figure(0.7 + 1.25 * n_rows) as figure:
        grid = figure.subplots(n_rows, 2).ravel()
        for axes, (benchmark, metric) in zip(grid, panels, strict=False):
            _draw_score_panel(
                axes, select_rows(scores, benchmark=benchmark, metric=metric), benchmark, metric
            )
        _draw_error_panel(grid[len(panels)], select_rows(study.curves, source="log", target=target))
        for axes in grid[len(panels) + 1 :]:
            axes.remove()
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center")
        heading = f"Word {kind}, {format_label(format_pair('log', target))}"
        figure.suptitle(heading, fontweight="bold")
        return render_formats(figure)


def _draw_score_panel(axes: Any, scores: pd.DataFrame, benchmark: str, metric: str) -> None:
    """Plot one benchmark's learning curves, with the trained vectors' score as a dashed line.

    Each shaded band is the confidence interval of the paired difference from that score. The
    difference is therefore significant wherever the band excludes the dashed line.
    """
    trained_row = select_row(scores, setting="original")
    axes.axhline(trained_row["score"], color=INK, linestyle="--", label="trained vectors")
    for index, (setting, name) in enumerate(_SETTING_LABELS):
        curve = select_rows(scores, source="log", setting=setting).sort_values("passes")
        style = series_style(index)
        axes.plot(curve["passes"], curve["score"], label=name, markersize=2.5, **style)
        band = trained_row["score"] + curve[["delta_low", "delta_high"]].to_numpy(float).T
        axes.fill_between(curve["passes"], *band, color=style["color"], alpha=0.14, linewidth=0)
    _format_curve_axes(axes, int(scores["passes"].max()), _METRIC_LABELS[metric])
    axes.set_title(
        f"{benchmark}\n{trained_row['covered']:,} of {trained_row['total']:,}", fontsize=7
    )


def _draw_error_panel(axes: Any, curves: pd.DataFrame) -> None:
    for split, curve in curves.sort_values("passes").groupby("split"):
        name, line_style = ("training", ":") if split == "train" else ("unseen", "-")
        axes.plot(curve["passes"], curve["relative"], line_style, color=INK, label=name)
    _format_curve_axes(axes, int(curves["passes"].max()), "relative error")
    axes.set_ylim(bottom=0)
    axes.legend(fontsize=6, loc="lower left", handlelength=1.4)
    axes.set_title("error (fit includes\nbenchmark words)", fontsize=7)


def _format_curve_axes(axes: Any, max_passes: int, y_label: str) -> None:
    set_log_axis(axes, "x", base=2)
    n_powers = max_passes.bit_length()
    axes.set_xticks([2**exponent for exponent in range(0, n_powers, 1 + n_powers // 4)])
    axes.set(xlabel="passes", ylabel=y_label)
    axes.grid(axis="y")


def draw_error_heatmap(study: StudyTables) -> Images:
    """Draw a source-by-target heatmap of test R², annotated with R² and RMSE per dimension."""
    tables_by_solver = {"sgd": study.rmse, "unit": study.rmse_unit}
    with column_figure(1.3 + 0.7 * len(study.sources)) as figure:
        panels = figure.subplots(2)
        for axes, (method, table) in zip(panels, tables_by_solver.items(), strict=True):
            test_rows = select_rows(table, method=method, split="test")
            rmse, r2 = (
                test_rows.pivot(index="source", columns="target", values=column)
                .loc[study.sources, study.targets]
                .rename(
                    index=format_name,
                    columns=lambda name: fill(format_label(format_name(name)), 10),
                )
                for column in ("rmse_per_dim", "r2")
            )
            annotations = r2.map(lambda value: f"R² {format_fixed(value, 2)}\n") + rmse.map(
                format_fixed
            )
            sns.heatmap(
                r2.fillna(0),
                annot=annotations,
                fmt="",
                cmap="Blues",
                vmin=0,
                vmax=1,
                linewidths=2,
                cbar=False,
                ax=axes,
            )
            axes.set(title=_SOLVER_LABELS[method], xlabel="target", ylabel="source")
            axes.tick_params(length=0, labelrotation=0)
        figure.suptitle("R² and RMSE per dimension, on the test words", fontweight="bold")
        return render_formats(figure)


def draw_group_heatmap(cells: pd.DataFrame, group_names: Sequence[str]) -> Images:
    """Draw the rows of C for two groups.

    `cells` is group_rows.tsv, filtered to this figure. It has one entry per cell of the heatmap.
    """
    if cells.empty:
        return render_formats(
            empty_figure(
                f"No word from {' or '.join(map(format_label, group_names))} is in the vocabulary."
            )
        )
    with _stacked_heatmaps(cells, "unit_weight", 1.3) as (figure, axes):
        left_name, right_name = map(format_label, group_names)
        axes.set_xlabel(
            fill(f"target dimensions, sorted from {left_name} (left) to {right_name} (right)", 40)
        )
        return render_formats(figure)


def draw_component_heatmap(cells: pd.DataFrame) -> Images:
    """Draw the groups' rows of C, projected onto the target's independent components.

    `cells` is the table in group_components.tsv.
    """
    if cells.empty:
        return render_formats(empty_figure("No word groups or components are available."))
    with _stacked_heatmaps(cells, "weight", 2.6) as (figure, axes):
        top_words = cells.drop_duplicates("position")["top_words"]
        names = [", ".join(map(format_label, words.split(" "))) for words in top_words]
        axes.set_xticks(range(len(names)), names, rotation=90)
        axes.set_xlabel("independent components of the target")
        return render_formats(figure)


@contextmanager
def _stacked_heatmaps(
    cells: pd.DataFrame, column: str, extra_height: float
) -> Iterator[tuple[Figure, Any]]:
    """Draw one heatmap per group, then yield the figure and its bottom axes for labelling."""
    groups = {name: select_rows(cells, group=name) for name in cells["group"].unique()}
    heights = [min(rows["word"].nunique(), _MAX_LABELLED_ROWS) for rows in groups.values()]
    colour_limit = cells[column].abs().quantile(_COLOUR_LIMIT_QUANTILE) or 1
    with column_figure(extra_height + 0.115 * max(sum(heights), 6)) as figure:
        panels = figure.subplots(len(groups), squeeze=False, sharex=True, height_ratios=heights)
        for [axes], (name, rows) in zip(panels, groups.items(), strict=True):
            words = rows["word"].unique()
            weights = rows.pivot(index="word", columns="position", values=column).loc[words]
            image = axes.imshow(
                weights,
                cmap=DIVERGING,
                vmin=-colour_limit,
                vmax=colour_limit,
                aspect="auto",
                interpolation="none",
            )
            labelled_rows = np.arange(0, len(words), -(-len(words) // _MAX_LABELLED_ROWS))
            axes.set_yticks(labelled_rows, [format_label(word) for word in words[labelled_rows]])
            axes.set_ylabel(format_label(name), fontweight="bold", color=INK)
            axes.tick_params(axis="y", length=0)
            axes.spines[:].set_visible(False)
        panels[0, 0].set_title(
            f"Rows of C, {format_label(format_pair(*cells[['source', 'target']].iloc[0]))}"
        )
        figure.align_ylabels()
        figure.colorbar(
            image,
            ax=panels,
            location="bottom",
            label="weight (rows L2-normalised)",
            extend="both",
        )
        yield figure, panels[-1, 0]
