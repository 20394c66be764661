"""Figures for `compare` and `align`."""

from typing import Any

import numpy as np
import pandas as pd

from countbridge._report.style import COLOURS, DASHES, Figure, format_label, styled_figure

_METHOD_LABELS = {
    "ridge": "ridge",
    "procrustes": "orthogonal Procrustes",
    "shuffled": "shuffled words",
}
_METRIC_LABELS = {"r2": "R²", "cosine": "mean cosine", "top1": "top-1", "top10": "top-10"}
_N_WORST_SHOWN = 10


def draw_comparison(
    summary: pd.DataFrame,
    word_scores: pd.DataFrame,
    worst_words: pd.DataFrame,
    names: tuple[str, str],
) -> Figure:
    """Draw a row of panels for the map from space A to space B, and another for the reverse map.

    Each row shows the overall scores, the distribution of cosines and the worst-fitting words.
    """
    a, b = map(format_label, names)
    with styled_figure(11, 6.4) as figure:
        panels = figure.subplots(2, 3, width_ratios=[1.3, 1, 0.8])
        for row, direction, title in zip(
            panels, ("a_to_b", "b_to_a"), (f"{a} → {b}", f"{b} → {a}"), strict=True
        ):
            _draw_scores(row[0], summary[summary["direction"] == direction])
            _draw_cosine_distribution(row[1], word_scores[word_scores["direction"] == direction])
            _draw_worst_words(
                row[2], worst_words[worst_words["direction"] == direction].head(_N_WORST_SHOWN)
            )
            row[0].set_title(title, fontweight="bold")
        figure.legend(
            *panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3
        )
    return figure


def draw_alignment(quality: pd.DataFrame) -> Figure:
    """Draw each method's retrieval accuracy on the held-out words."""
    names = quality["method"] + np.where(quality["chosen"], " (chosen)", "")
    metric_labels = {"top1": "top-1", "top1_csls": "top-1 by CSLS", "top10": "top-10"}
    with styled_figure(6, 3.4) as figure:
        axes, positions = figure.subplots(), np.arange(len(quality))
        for i, (metric, name) in enumerate(metric_labels.items()):
            bars = axes.barh(positions + 0.28 * (i - 1), quality[metric], 0.27, label=name)
            axes.bar_label(bars, fmt="{:.2f}", fontsize=8, padding=2)
        axes.set_yticks(positions, names)
        axes.invert_yaxis()
        axes.set(xlim=(0, 1.08), xlabel="retrieval accuracy on held-out words")
        figure.legend(loc="outside upper right", ncols=3)
    return figure


def _draw_scores(axes: Any, summary: pd.DataFrame) -> None:
    scores, positions = summary.set_index("method"), np.arange(len(_METRIC_LABELS))
    for i, (method, name) in enumerate(_METHOD_LABELS.items()):
        values = scores.loc[method, list(_METRIC_LABELS)].to_numpy(float)
        bars = axes.bar(positions + 0.28 * (i - 1), values, 0.27, label=name)
        axes.bar_label(bars, fmt="{:z.2f}", fontsize=7, padding=1)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_xticks(positions, _METRIC_LABELS.values())
    axes.set(xlabel="metric", ylabel="score on held-out words")
    axes.set_ylim(min(-0.08, axes.get_ylim()[0]), 1.08)


def _draw_cosine_distribution(axes: Any, word_scores: pd.DataFrame) -> None:
    quantiles = np.linspace(0, 1, 201)
    columns = ("cosine", "procrustes_cosine", "shuffled_cosine")
    for column, colour, dashes in zip(columns, COLOURS, DASHES, strict=False):
        axes.plot(word_scores[column].quantile(quantiles), quantiles, dashes, color=colour)
    axes.set(xlabel="cosine of predicted and true vector", ylabel="cumulative fraction of words")
    axes.set_title("All held-out words")


def _draw_worst_words(axes: Any, worst_words: pd.DataFrame) -> None:
    axes.plot(worst_words["cosine"], range(len(worst_words)), "o")
    axes.set_yticks(range(len(worst_words)), [format_label(word) for word in worst_words["word"]])
    axes.invert_yaxis()
    axes.grid(axis="y")
    axes.locator_params(axis="x", nbins=3)
    axes.set(xlabel="cosine (ridge)", title="Worst-fitting words")
