"""The first study's figures: R², the heatmap of test errors, and 1 to 9 as in the paper."""

from collections.abc import Sequence
from itertools import product
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from countbridge._report.dot_plot import dot_plot
from countbridge._report.numbers import fixed
from countbridge._report.style import (
    GREY,
    INK,
    SEQUENTIAL,
    SKY,
    VERMILION,
    Images,
    column_drawing,
    empty_figure,
    label,
    log_axis,
    rendered_formats,
    say_empty,
    series_style,
)
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import pair_title, title
from countbridge._studies.bollegala.tables import FEWEST_ITEMS, StudyTables, only, where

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

SOLVERS = {"sgd": "SGD (the paper)", "exact": "exact solver", "sgd_unit": "unit rows"}
LOWEST_R2 = -0.1  # what is drawn

_CLIPPED_QUANTILE = 0.99
_MOST_LABELLED_ROWS = 200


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
    """Four panels against frequency rank, for the featured pair."""
    words, profile = study.words, study.word_profile
    with column_drawing(5.4) as figure:
        counts, errors, ranks, senses = panels = figure.subplots(4, sharex=True)
        counts.plot(words["rank"], words["count"], color=INK)
        counts.set(title="(a) Frequency", ylabel="occurrences")
        _scatter(errors, words, profile, "error")
        errors.set(title="(b) Error", ylabel="RMSE per dimension")
        errors.set_ylim(bottom=0)
        _scatter(ranks, words, profile, "neighbour_rank")
        ranks.axhline(100, color=GREY, linestyle="--", linewidth=0.8, label="rank 100")
        ranks.set(title="(c) Neighbour rank", ylabel="rank of the true vector")
        if study.wordnet_gap:
            say_empty(senses, fill(f"(d) Senses do not apply: {study.wordnet_gap}", 40))
        else:
            _scatter(senses, words, profile, "senses")
            senses.set(title="(d) Senses", ylabel="senses in WordNet")
        for axes in panels:
            log_axis(axes, "x")
            axes.grid()
            if axes is not errors and axes.axison:
                log_axis(axes, "y")
        lowest = ranks if study.wordnet_gap else senses
        lowest.set_xlabel("frequency rank")
        lowest.tick_params(labelbottom=True)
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


def curves_gap(study: StudyTables, kind: str) -> str | None:
    """Why there are no curves of this kind, if so."""
    if "log" not in study.sources:
        return "The curves are of the source LOG, which this run leaves out."
    scored = study.benchmarks[study.benchmarks["covered"] >= FEWEST_ITEMS]
    if set(zip(scored["benchmark"], scored["metric"], strict=True)).isdisjoint(_PANELS[kind]):
        return f"None of the paper's {kind} benchmarks is at hand and covered by this vocabulary."
    return None


def draw_curves(study: StudyTables, kind: str, target: str) -> Images:
    """A panel for each benchmark of this kind, "similarity" or "analogy"."""
    if gap := curves_gap(study, kind):
        return rendered_formats(empty_figure(gap))
    scores, panels = where(study.benchmarks, target=target), _PANELS[kind]
    rows = -(-len(panels) // 2)
    with column_drawing(0.7 + 1.25 * rows) as figure:
        grid = figure.subplots(rows, 2).ravel()
        for axes, (benchmark, metric) in zip(grid, panels, strict=False):
            _panel(axes, where(scores, benchmark=benchmark, metric=metric), benchmark, metric)
        for axes in grid[len(panels) :]:
            axes.remove()
        drawn = next((axes for axes in grid if axes.lines), grid[0])
        figure.legend(*drawn.get_legend_handles_labels(), loc="outside lower center")
        heading = f"Word {kind}, {label(pair_title('log', target))}"
        figure.suptitle(heading, fontweight="bold")
        return rendered_formats(figure)


def _panel(axes: Any, scores: pd.DataFrame, benchmark: str, metric: str) -> None:
    original = only(scores, setting="original")
    if pd.isna(original["score"]) or original["covered"] < FEWEST_ITEMS:
        axes.set_title(benchmark)
        say_empty(axes, "not in this run" if scores.empty else "too few items")
        return
    axes.axhline(original["score"], color=INK, linestyle="--", label="trained vectors")
    least = -1 if metric == "spearman" else 0  # a pooled interval can pass what a score can be
    for index, (setting, name) in enumerate(_SETTINGS):
        curve = where(scores, source="log", setting=setting).sort_values("passes")
        style = series_style(index)
        axes.plot(curve["passes"], curve["score"], label=name, markersize=2.5, **style)
        band = curve[["low", "high"]].to_numpy(float).clip(least, 1).T
        axes.fill_between(curve["passes"], *band, color=style["color"], alpha=0.14, linewidth=0)
    log_axis(axes, "x", base=2)
    last = int(scores["passes"].max())
    axes.set_xticks([2**power for power in range(0, last.bit_length(), 1 + last.bit_length() // 4)])
    axes.set(xlabel="passes", ylabel=METRICS[metric])
    axes.set_title(f"{benchmark}\n{original['covered']:,} of {original['total']:,}", fontsize=7)
    axes.grid(axis="y")


def draw_errors(study: StudyTables) -> Images:
    """Each pair's test error, coloured by its R²."""
    tables = {"Rows as they are, as in the paper": study.rmse, "Unit-length rows": study.rmse_unit}
    with column_drawing(1.3 + 0.7 * len(study.sources)) as figure:
        panels = figure.subplots(2)
        for axes, (heading, table) in zip(panels, tables.items(), strict=True):
            tests = where(table, method="sgd", split="test")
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
            axes.set(title=heading, xlabel="target", ylabel="source")
            axes.tick_params(length=0, labelrotation=0)
        figure.suptitle("R² and RMSE per dimension, on the test words", fontweight="bold")
        return rendered_formats(figure)


def draw_groups(cells: pd.DataFrame, names: Sequence[str]) -> Images:
    """The rows of C for two groups of words. `cells` is part of group_rows.tsv."""
    if cells.empty:
        return rendered_formats(
            empty_figure(f"No word of {' or '.join(map(label, names))} is in the vocabulary.")
        )
    groups = {name: where(cells, group=name) for name in cells["group"].unique()}
    heights = [min(rows["word"].nunique(), _MOST_LABELLED_ROWS) for rows in groups.values()]
    limit = cells["unit_weight"].abs().quantile(_CLIPPED_QUANTILE) or 1
    with column_drawing(1.3 + 0.115 * max(sum(heights), 6)) as figure:
        panels = figure.subplots(len(groups), squeeze=False, sharex=True, height_ratios=heights)
        for [axes], (name, rows) in zip(panels, groups.items(), strict=True):
            words = rows["word"].unique()
            weights = rows.pivot(index="word", columns="position", values="unit_weight").loc[words]
            image = axes.imshow(
                weights,
                cmap=SEQUENTIAL,
                vmin=-limit,
                vmax=limit,
                aspect="auto",
                interpolation="none",
            )
            shown = np.arange(0, len(words), -(-len(words) // _MOST_LABELLED_ROWS))
            axes.set_yticks(shown, [label(word) for word in words[shown]])
            axes.set_ylabel(label(name), fontweight="bold", color=INK)
            axes.tick_params(axis="y", length=0)
            axes.spines[:].set_visible(False)
        first, second = map(label, names)
        panels[-1, 0].set_xlabel(
            fill(f"target dimensions, from those of {first} to those of {second}", 40)
        )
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
        return rendered_formats(figure)
