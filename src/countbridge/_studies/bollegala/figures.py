"""The first study's figures: 1 to 9 as in the paper, and the heatmap of test errors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from countbridge._report.numbers import fixed
from countbridge._report.style import (
    BLUE,
    DIVERGING,
    GREY,
    INK,
    SKY,
    VERMILION,
    Images,
    drawing,
    empty_figure,
    label,
    log_axis,
    rendered_formats,
    say_empty,
)
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import pair_title, title
from countbridge._studies.bollegala.tables import StudyTables, only, where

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
        *((name, "cosadd") for name in _QUESTIONS),
        ("semeval", "maxdiff"),
        *((name, "cosmul") for name in _QUESTIONS),
        ("semeval", "spearman"),
    ),
}
_SETTINGS = (
    ("in_sample", "predicted, in-sample (as published)", BLUE, "o"),
    ("held_out", "predicted, benchmark words held out", VERMILION, "s"),
)

_CLIPPED_QUANTILE = 0.99
_MOST_LABELLED_ROWS = 200


def draw_words(study: StudyTables) -> Images:
    """Four panels against frequency rank, for the featured pair."""
    words, profile = study.words, study.word_profile
    with drawing(10, 6.6) as figure:
        (counts, errors), (ranks, senses) = panels = figure.subplots(2, 2, sharex=True)
        counts.plot(words["rank"], words["count"], color=INK)
        counts.set(title="(a) Frequency", ylabel="occurrences")
        _scatter(errors, words, profile, "error")
        errors.set(title="(b) Error", ylabel="RMSE per dimension")
        errors.set_ylim(bottom=0)
        _scatter(ranks, words, profile, "neighbour_rank")
        ranks.axhline(100, color=GREY, linestyle="--", linewidth=1, label="rank 100")
        ranks.set(title="(c) Neighbour rank", ylabel="rank of the true vector, by cosine")
        if study.wordnet_gap:
            say_empty(senses, f"(d) Senses do not apply:\n{study.wordnet_gap}")
        else:
            _scatter(senses, words, profile, "senses")
            senses.set(title="(d) Senses", ylabel="senses in WordNet")
        for axes in panels.flat:
            log_axis(axes, "x")
            axes.set_xlabel("frequency rank")
            axes.tick_params(labelbottom=True)
            axes.grid()
            if axes is not errors and axes.axison:
                log_axis(axes, "y")
        handles, labels = ranks.get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=4, markerscale=2)
        figure.suptitle(pair_title(*study.featured), fontweight="bold")
        return rendered_formats(figure)


def _scatter(axes: Any, words: pd.DataFrame, profile: pd.DataFrame, column: str) -> None:
    train, test = where(words, split="train"), where(words, split="test")
    # As an image, the dots keep the SVG small at any size of vocabulary.
    axes.plot(
        train["rank"],
        train[column],
        ".",
        color=SKY,
        markersize=4.5,
        markeredgewidth=0,
        alpha=0.7,
        rasterized=True,
        label="training word",
    )
    axes.plot(test["rank"], test[column], "x", color=VERMILION, markersize=3, label="test word")
    trend = profile.dropna(subset=column)
    axes.plot(trend["rank"], trend[column], color=INK, label="median of training words")


def curves_gap(study: StudyTables, kind: str) -> str | None:
    """Why there are no curves of this kind, if so."""
    if "log" not in study.sources:
        return "The curves are of the source LOG, which this run leaves out."
    scored = study.benchmarks.dropna(subset="score")
    if set(zip(scored["benchmark"], scored["metric"], strict=True)).isdisjoint(_PANELS[kind]):
        return f"None of the paper's {kind} benchmarks is at hand and covered by this vocabulary."
    return None


def draw_curves(study: StudyTables, kind: str, target: str) -> Images:
    """A panel for each benchmark of this kind, "similarity" or "analogy"."""
    if gap := curves_gap(study, kind):
        return empty_figure(gap)
    scores, panels = where(study.benchmarks, target=target), _PANELS[kind]
    columns = -(-len(panels) // 2)
    with drawing(11, 5.2) as figure:
        grid = figure.subplots(2, columns).ravel()
        for axes, (benchmark, metric) in zip(grid, panels, strict=False):
            _panel(axes, where(scores, benchmark=benchmark, metric=metric), benchmark, metric)
        for axes in grid[len(panels) :]:
            axes.remove()
        drawn = next((axes for axes in grid if axes.lines), grid[0])
        figure.legend(*drawn.get_legend_handles_labels(), loc="outside lower center", ncols=3)
        heading = f"Word {kind}, {paper.pair_title('log', target)}"
        figure.suptitle(heading, fontweight="bold")
        return rendered_formats(figure)


def _panel(axes: Any, scores: pd.DataFrame, benchmark: str, metric: str) -> None:
    original = only(scores, setting="original")
    if pd.isna(original["score"]):
        axes.set_title(benchmark)
        say_empty(axes, "not in this run" if scores.empty else "too few items covered")
        return
    axes.axhline(original["score"], color=INK, linestyle="--", linewidth=1.2, label="original")
    for setting, name, colour, marker in _SETTINGS:
        curve = where(scores, source="log", setting=setting).sort_values("passes")
        axes.plot(curve["passes"], curve["score"], color=colour, marker=marker, label=name)
        band = (curve[column].to_numpy(float) for column in ("passes", "low", "high"))
        axes.fill_between(*band, color=colour, alpha=0.14, linewidth=0)
    log_axis(axes, "x", base=2)
    last = int(scores["passes"].max())
    axes.set_xticks([2**power for power in range(0, last.bit_length(), 1 + last.bit_length() // 8)])
    axes.set(xlabel="passes", ylabel=METRICS[metric])
    axes.set_title(f"{benchmark}\n{original['covered']:,} of {original['total']:,}", fontsize=9)
    axes.grid(axis="y")


def draw_errors(study: StudyTables) -> Images:
    """Each pair's test error, coloured by its R²."""
    tables = {"Rows as they are, as in the paper": study.rmse, "Unit-length rows": study.rmse_unit}
    with drawing(9, 1.2 + 0.7 * max(len(study.sources), 2)) as figure:
        panels = figure.subplots(1, 2)
        for axes, (heading, table) in zip(panels, tables.items(), strict=True):
            tests = where(table, method="sgd", split="test")
            errors, r2 = (
                tests.pivot(index="source", columns="target", values=column)
                .loc[study.sources, study.targets]
                .rename(index=title, columns=title)
                for column in ("rmse_per_dim", "r2")
            )
            text = errors.map(fixed) + r2.map(lambda value: f"\nR² {fixed(value, 2)}")
            sns.heatmap(
                r2.fillna(0),
                annot=text,
                fmt="",
                cmap="RdBu",
                vmin=-1,
                vmax=1,
                linewidths=2,
                cbar=False,
                ax=axes,
            )
            axes.set(title=heading, xlabel="target", ylabel="source")
            axes.tick_params(length=0, labelrotation=0)
        figure.colorbar(
            panels[0].collections[0], ax=panels, label="R² against the mean vector", extend="min"
        )
        figure.suptitle("Test RMSE per dimension", fontweight="bold")
        return rendered_formats(figure)


def draw_groups(cells: pd.DataFrame, names: Sequence[str]) -> Images:
    """The rows of C for two groups of words. `cells` is part of group_rows.tsv."""
    if cells.empty:
        return empty_figure(f"No word of {' or '.join(map(label, names))} is in the vocabulary.")
    groups = {name: where(cells, group=name) for name in cells["group"].unique()}
    heights = [min(rows["word"].nunique(), _MOST_LABELLED_ROWS) for rows in groups.values()]
    limit = cells["unit_weight"].abs().quantile(_CLIPPED_QUANTILE) or 1
    with drawing(10, 1.6 + 0.17 * max(sum(heights), 6)) as figure:
        panels = figure.subplots(len(groups), squeeze=False, sharex=True, height_ratios=heights)
        for [axes], (name, rows) in zip(panels, groups.items(), strict=True):
            words = rows["word"].unique()
            weights = rows.pivot(index="word", columns="position", values="unit_weight").loc[words]
            image = axes.imshow(
                weights,
                cmap=DIVERGING,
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
        panels[-1, 0].set_xlabel(f"target dimensions, from those of {first} to those of {second}")
        panels[0, 0].set_title(f"Rows of C, {pair_title(*cells[['source', 'target']].iloc[0])}")
        figure.align_ylabels()
        figure.colorbar(image, ax=panels, label="weight, in a row of unit length", extend="both")
        return rendered_formats(figure)
