"""The first study's figures: 1 to 9 as in the paper, and ours of errors and R²."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from countbridge._report.dot_plot import dot_plot
from countbridge._report.numbers import fixed
from countbridge._report.style import (
    DIVERGING,
    GREY,
    INK,
    SKY,
    VERMILION,
    Figure,
    Images,
    column_drawing,
    empty_figure,
    label,
    log_axis,
    rendered_formats,
    series_style,
)
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import pair_title, title
from countbridge._studies.bollegala.tables import MIN_ITEMS, StudyTables, only, where

METRICS = {
    "spearman": "Spearman's ρ",
    "cosadd": "CosAdd accuracy",
    "cosmul": "CosMul accuracy",
    "maxdiff": "MaxDiff accuracy",
}

_QUESTIONS = ("google_semantic", "google_syntactic", "google", "msr")
_PANELS = {
    "similarity": paper.SIMILARITY,
    "analogy": (
        *product(_QUESTIONS, ("cosadd", "cosmul")),
        ("semeval", "maxdiff"),
        ("semeval", "spearman"),
    ),
}
_SETTINGS = (
    ("in_sample", "predicted, in-sample (as published)"),
    ("held_out", "predicted, benchmark words held out"),
)

SOLVERS = {"sgd": "sgd (the paper)", "exact": "exact", "unit": "unit"}
LOWEST_R2 = -0.1  # what is drawn

_CLIPPED_QUANTILE = 0.99
_MAX_LABELLED_ROWS = 200


def draw_relative_errors(study: StudyTables) -> Images:
    """Each pair's test RMSE over the zero vector's, beside the paper's."""
    pair = ["source", "target"]
    ours = where(study.rmse, method="sgd", split="test").set_index(pair).reindex(study.pairs)
    tests = where(study.paired, method="sgd", rival_method="zero").set_index(pair)
    ends = np.exp(tests.reindex(study.pairs)[["log_ratio_low", "log_ratio_high"]].astype(float))
    series = {"here": np.column_stack([ours["relative"], ends])}
    if any(each in paper.RELATIVE_ERRORS for each in study.pairs):
        published = [paper.RELATIVE_ERRORS.get(each, np.nan) for each in study.pairs]
        series["published"] = np.repeat(published, 3).reshape(-1, 3)
    with column_drawing(0.85 + 0.27 * len(study.pairs)) as figure:
        axes = figure.subplots()
        dot_plot(axes, [label(pair_title(*each)) for each in study.pairs], series)
        axes.axvline(1, color=GREY, linewidth=0.6)
        axes.set_xlim(left=0)
        axes.set_xlabel("relative error on test words")
        figure.legend(loc="outside upper center", ncols=2)
        return rendered_formats(figure)


def draw_r2(study: StudyTables) -> Images:
    """Each pair's R² on unseen words, under each solver."""
    errors = study.further_rmse.set_index(["source", "target"])
    series = {
        name: where(errors, method=method).reindex(study.pairs)[["r2", "r2_low", "r2_high"]]
        for method, name in SOLVERS.items()
        if method in set(errors["method"])
    }
    with column_drawing(0.75 + 0.27 * len(study.pairs)) as figure:
        axes = figure.subplots()
        dot_plot(axes, [label(pair_title(*pair)) for pair in study.pairs], series, LOWEST_R2)
        axes.set(xlim=(LOWEST_R2 - 0.04, 1), xlabel="R² on unseen words")
        figure.legend(loc="outside upper center", ncols=3)
        return rendered_formats(figure)


def draw_words(study: StudyTables) -> Images:
    """Up to four panels against frequency rank, for the featured pair."""
    words, profile = study.words, study.word_profile
    rows = 3 if study.wordnet_gap else 4
    with column_drawing(0.6 + 1.2 * rows) as figure:
        counts, errors, ranks, *_ = panels = figure.subplots(rows, sharex=True)
        counts.plot(words["rank"], words["count"], color=INK)
        counts.set(title="(a) Frequency", ylabel="occurrences")
        _scatter(errors, words, profile, "error")
        errors.set(title="(b) Error", ylabel="RMSE per dimension")
        errors.set_ylim(bottom=0)
        _scatter(ranks, words, profile, "neighbour_rank")
        ranks.axhline(100, color=GREY, linestyle="--", linewidth=0.8, label="rank 100")
        ranks.set(title="(c) Neighbour rank", ylabel="rank of the true vector")
        for senses in panels[3:]:
            _scatter(senses, words, profile, "senses")
            senses.set(title="(d) Senses", ylabel="senses in WordNet")
        for axes in panels:
            log_axis(axes, "x")
            axes.grid()
            if axes is not errors:
                log_axis(axes, "y")
        panels[-1].set_xlabel("frequency rank")
        handles, labels = ranks.get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=2, markerscale=2)
        figure.suptitle(label(pair_title(*study.featured)), fontweight="bold")
        figure.align_ylabels()
        return rendered_formats(figure)


def _scatter(axes: Any, words: pd.DataFrame, profile: pd.DataFrame, column: str) -> None:
    train, test = where(words, split="train"), where(words, split="test")
    # As an image, the dots keep the SVG small at any size of vocabulary.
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
    trend = profile.dropna(subset=column)
    axes.plot(
        trend["rank"], trend[column], color=INK, linewidth=1.4, label="median of training words"
    )


def scored_panels(study: StudyTables, kind: str, target: str) -> list[tuple[str, str]]:
    """The benchmarks and metrics of this kind for which LOG has a curve to this target."""
    scores = where(study.benchmarks, source="log", target=target).dropna(subset="score")
    scored = scores[scores["covered"] >= MIN_ITEMS]
    found = set(zip(scored["benchmark"], scored["metric"], strict=True))
    return [panel for panel in _PANELS[kind] if panel in found]


def draw_curves(study: StudyTables, kind: str, target: str) -> Images:
    """A panel for each benchmark of this kind, "similarity" or "analogy", and one of errors."""
    if not (panels := scored_panels(study, kind, target)):
        return rendered_formats(empty_figure(f"LOG has no {kind} scores in this run."))
    scores, rows = where(study.benchmarks, target=target), len(panels) // 2 + 1
    with column_drawing(0.7 + 1.25 * rows) as figure:
        grid = figure.subplots(rows, 2).ravel()
        for axes, (benchmark, metric) in zip(grid, panels, strict=False):
            _panel(axes, where(scores, benchmark=benchmark, metric=metric), benchmark, metric)
        _error_panel(grid[len(panels)], where(study.curves, source="log", target=target))
        for axes in grid[len(panels) + 1 :]:
            axes.remove()
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center")
        heading = f"Word {kind}, {label(pair_title('log', target))}"
        figure.suptitle(heading, fontweight="bold")
        return rendered_formats(figure)


def _panel(axes: Any, scores: pd.DataFrame, benchmark: str, metric: str) -> None:
    """A band is the paired difference's interval, so it shows what differs from the dashed line."""
    original = only(scores, setting="original")
    axes.axhline(original["score"], color=INK, linestyle="--", label="trained vectors")
    for index, (setting, name) in enumerate(_SETTINGS):
        curve = where(scores, source="log", setting=setting).sort_values("passes")
        style = series_style(index)
        axes.plot(curve["passes"], curve["score"], label=name, markersize=2.5, **style)
        band = original["score"] + curve[["delta_low", "delta_high"]].to_numpy(float).T
        axes.fill_between(curve["passes"], *band, color=style["color"], alpha=0.14, linewidth=0)
    _against_passes(axes, int(scores["passes"].max()), METRICS[metric])
    axes.set_title(f"{benchmark}\n{original['covered']:,} of {original['total']:,}", fontsize=7)


def _error_panel(axes: Any, curves: pd.DataFrame) -> None:
    for split, curve in curves.sort_values("passes").groupby("split"):
        name, dashes = ("training", ":") if split == "train" else ("unseen", "-")
        axes.plot(curve["passes"], curve["relative"], dashes, color=INK, label=name)
    _against_passes(axes, int(curves["passes"].max()), "relative error")
    axes.set_ylim(bottom=0)
    axes.legend(fontsize=6, loc="lower left", handlelength=1.4)
    axes.set_title("error of the\nin-sample fit", fontsize=7)


def _against_passes(axes: Any, last: int, measure: str) -> None:
    log_axis(axes, "x", base=2)
    axes.set_xticks([2**power for power in range(0, last.bit_length(), 1 + last.bit_length() // 4)])
    axes.set(xlabel="passes", ylabel=measure)
    axes.grid(axis="y")


def draw_errors(study: StudyTables) -> Images:
    """Each pair's test error, coloured by its R²."""
    tables = {"sgd": study.rmse, "unit": study.rmse_unit}
    with column_drawing(1.3 + 0.7 * len(study.sources)) as figure:
        panels = figure.subplots(2)
        for axes, (method, table) in zip(panels, tables.items(), strict=True):
            tests = where(table, method=method, split="test")
            errors, r2 = (
                tests.pivot(index="source", columns="target", values=column)
                .loc[study.sources, study.targets]
                .rename(index=title, columns=lambda name: fill(label(title(name)), 10))
                for column in ("rmse_per_dim", "r2")
            )
            text = r2.map(lambda value: f"R² {fixed(value, 2)}\n") + errors.map(fixed)
            sns.heatmap(
                r2.fillna(0),
                annot=text,
                fmt="",
                cmap="Blues",
                vmin=0,
                vmax=1,
                linewidths=2,
                cbar=False,
                ax=axes,
            )
            axes.set(title=SOLVERS[method], xlabel="target", ylabel="source")
            axes.tick_params(length=0, labelrotation=0)
        figure.suptitle("R² and RMSE per dimension, on the test words", fontweight="bold")
        return rendered_formats(figure)


def draw_groups(cells: pd.DataFrame, names: Sequence[str]) -> Images:
    """The rows of C for two groups of words. `cells` is part of group_rows.tsv."""
    if cells.empty:
        return rendered_formats(
            empty_figure(f"No word of {' or '.join(map(label, names))} is in the vocabulary.")
        )
    with _rows_by_group(cells, "unit_weight", 1.3) as (figure, axes):
        first, second = map(label, names)
        axes.set_xlabel(fill(f"target dimensions, from those of {first} to those of {second}", 40))
        return rendered_formats(figure)


def draw_components(cells: pd.DataFrame) -> Images:
    """Draw the same rows on the target's independent components, from group_components.tsv."""
    if cells.empty:
        return rendered_formats(empty_figure("There are no groups or no components to draw."))
    with _rows_by_group(cells, "weight", 2.6) as (figure, axes):
        top_words = cells.drop_duplicates("position")["top_words"]
        names = [", ".join(map(label, words.split(" "))) for words in top_words]
        axes.set_xticks(range(len(names)), names, rotation=90)
        axes.set_xlabel("independent components of the target")
        return rendered_formats(figure)


@contextmanager
def _rows_by_group(cells: pd.DataFrame, value: str, margin: float) -> Iterator[tuple[Figure, Any]]:
    """Draw a heatmap for each group. Yield the figure and its last panel, for labelling."""
    groups = {name: where(cells, group=name) for name in cells["group"].unique()}
    heights = [min(rows["word"].nunique(), _MAX_LABELLED_ROWS) for rows in groups.values()]
    limit = cells[value].abs().quantile(_CLIPPED_QUANTILE) or 1
    with column_drawing(margin + 0.115 * max(sum(heights), 6)) as figure:
        panels = figure.subplots(len(groups), squeeze=False, sharex=True, height_ratios=heights)
        for [axes], (name, rows) in zip(panels, groups.items(), strict=True):
            words = rows["word"].unique()
            weights = rows.pivot(index="word", columns="position", values=value).loc[words]
            image = axes.imshow(
                weights,
                cmap=DIVERGING,
                vmin=-limit,
                vmax=limit,
                aspect="auto",
                interpolation="none",
            )
            shown = np.arange(0, len(words), -(-len(words) // _MAX_LABELLED_ROWS))
            axes.set_yticks(shown, [label(word) for word in words[shown]])
            axes.set_ylabel(label(name), fontweight="bold", color=INK)
            axes.tick_params(axis="y", length=0)
            axes.spines[:].set_visible(False)
        panels[0, 0].set_title(
            f"Rows of C, {label(pair_title(*cells[['source', 'target']].iloc[0]))}"
        )
        figure.align_ylabels()
        figure.colorbar(
            image,
            ax=panels,
            location="bottom",
            label="weight, in a row of unit length",
            extend="both",
        )
        yield figure, panels[-1, 0]
