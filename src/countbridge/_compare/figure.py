"""The figures of `compare` and `align`."""

from typing import Any

import numpy as np
import pandas as pd

from countbridge._report.style import COLOURS, DASHES, Figure, drawing, label

_METHODS = {"ridge": "ridge", "procrustes": "orthogonal Procrustes", "shuffled": "shuffled words"}
_MEASURES = {"r2": "R²", "cosine": "mean cosine", "top1": "rank 1", "top10": "rank ≤ 10"}
_WORST_SHOWN = 10


def draw_comparison(
    summary: pd.DataFrame, words: pd.DataFrame, worst: pd.DataFrame, names: tuple[str, str]
) -> Figure:
    """A row of panels for each direction: scores, cosines and the words fitted worst."""
    a, b = map(label, names)
    with drawing(11, 6.4) as figure:
        panels = figure.subplots(2, 3, width_ratios=[1.3, 1, 0.8])
        for row, direction, title in zip(
            panels, ("a_to_b", "b_to_a"), (f"{a} → {b}", f"{b} → {a}"), strict=True
        ):
            _scores(row[0], summary[summary["direction"] == direction])
            _cosines(row[1], words[words["direction"] == direction])
            _worst(row[2], worst[worst["direction"] == direction].head(_WORST_SHOWN))
            row[0].set_title(title, fontweight="bold")
        figure.legend(
            *panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3
        )
    return figure


def draw_alignment(quality: pd.DataFrame) -> Figure:
    """How often each method finds a held-out word's partner."""
    names = quality["method"] + np.where(quality["chosen"], " (chosen)", "")
    measures = {"top1": "rank 1", "top1_csls": "rank 1 by CSLS", "top10": "rank ≤ 10"}
    with drawing(6, 3.4) as figure:
        axes, positions = figure.subplots(), np.arange(len(quality))
        for at, (measure, name) in enumerate(measures.items()):
            bars = axes.barh(positions + 0.28 * (at - 1), quality[measure], 0.27, label=name)
            axes.bar_label(bars, fmt="{:.2f}", fontsize=8, padding=2)
        axes.set_yticks(positions, names)
        axes.invert_yaxis()
        axes.set(xlim=(0, 1.08), xlabel="share of held-out words whose partner has this rank")
        figure.legend(loc="outside upper right", ncols=3)
    return figure


def _scores(axes: Any, summary: pd.DataFrame) -> None:
    scores, positions = summary.set_index("method"), np.arange(len(_MEASURES))
    for position, (method, name) in enumerate(_METHODS.items()):
        values = scores.loc[method, list(_MEASURES)].to_numpy(float)
        bars = axes.bar(positions + 0.28 * (position - 1), values, 0.27, label=name)
        axes.bar_label(bars, fmt="{:z.2f}", fontsize=7, padding=1)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_xticks(positions, _MEASURES.values())
    axes.set(xlabel="measure", ylabel="score on held-out words")
    axes.set_ylim(min(-0.08, axes.get_ylim()[0]), 1.08)


def _cosines(axes: Any, words: pd.DataFrame) -> None:
    shares = np.linspace(0, 1, 201)
    columns = ("cosine", "procrustes_cosine", "shuffled_cosine")
    for column, colour, line in zip(columns, COLOURS, DASHES, strict=False):
        axes.plot(words[column].quantile(shares), shares, line, color=colour)
    axes.set(xlabel="cosine of predicted and true vector", ylabel="share of words at or below")
    axes.set_title("All held-out words")


def _worst(axes: Any, worst: pd.DataFrame) -> None:
    axes.plot(worst["cosine"], range(len(worst)), "o")
    axes.set_yticks(range(len(worst)), [label(word) for word in worst["word"]])
    axes.invert_yaxis()
    axes.grid(axis="y")
    axes.locator_params(axis="x", nbins=3)
    axes.set(xlabel="cosine, ridge", title="Fitted worst")
