"""Figures 2 to 7: benchmark scores against passes of SGD."""

from typing import Any

import pandas as pd

from countbridge._report.style import (
    BLUE,
    INK,
    VERMILION,
    Images,
    drawing,
    empty_figure,
    log_axis,
    rendered_formats,
    say_empty,
)
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.study import Study, only, where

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


def curves_gap(study: Study, kind: str) -> str | None:
    """Why there are no curves of this kind, if so."""
    if "log" not in study.sources:
        return "The curves are of the source LOG, which this run leaves out."
    scored = study.benchmarks.dropna(subset="score")
    if set(zip(scored["benchmark"], scored["metric"], strict=True)).isdisjoint(_PANELS[kind]):
        return f"None of the paper's {kind} benchmarks is at hand and covered by this vocabulary."
    return None


def draw_curves(study: Study, kind: str, target: str) -> Images:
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
