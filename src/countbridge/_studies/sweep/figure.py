"""Draw how the replication of Bollegala et al. (2017) changes as a sweep varies one config key.

The figure has three parts:

(a) The R² of each map from a count matrix (source) to an embedding (target).
(b) The shortfall: the target embedding's word similarity score minus that of the vectors predicted
    from log counts (LOG).
(c) The verdict on each of the study's claims, such as "holds" or "fails".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from countbridge._report.formatting import format_approximate
from countbridge._report.style import (
    BLUE,
    DASHES,
    GREY,
    INK,
    VERMILION,
    Images,
    column_figure,
    draw_empty_panel,
    format_label,
    render_formats,
    series_style,
)
from countbridge._studies.bollegala.figures import MIN_PLOTTED_R2
from countbridge._studies.bollegala.paper import format_name, sort_pairs
from countbridge._studies.bollegala.tables import select_rows
from countbridge._studies.claims import NOT_APPLICABLE
from countbridge._studies.outputs import SHARED_SPLIT

# Shown in place of a verdict that differs between runs with the same value of the plotted key.
MIXED = "depends"

_VERDICT_SYMBOLS = {
    "holds": ("✓", BLUE),
    "fails": ("✗", VERMILION),
    "unclear": ("?", INK),
    NOT_APPLICABLE: ("–", GREY),
    MIXED: ("~", INK),
}
# The benchmark words are either in the map's training set (in-sample) or held out from it.
_SCORE_SETTING_LABELS = {"in_sample": "in-sample", "held_out": "held-out"}
_MAX_PANEL_COLUMNS = 3
_CLAIM_ROW_INCHES = 0.215


@dataclass(frozen=True, eq=False)
class SweepTables:
    """The tables built by `sweep_tables`, with the swept keys' columns read as strings."""

    sweep: pd.DataFrame
    sweep_claims: pd.DataFrame
    sweep_scores: pd.DataFrame
    sweep_runs: pd.DataFrame

    @property
    def errors(self) -> pd.DataFrame:
        """The RMSE and R² of the maps fitted by SGD, on the words held out in every run."""
        return select_rows(self.sweep, split=SHARED_SPLIT, method="sgd")

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The (source, target) pairs that occur in any run, in the paper's order."""
        return sort_pairs(zip(self.sweep["source"], self.sweep["target"], strict=True))

    def values(self, key: str) -> list[str]:
        """Return a swept key's values: ascending if numeric, otherwise in the configured order."""
        distinct = self.sweep_runs[key].drop_duplicates()
        numeric_values = pd.to_numeric(distinct, errors="coerce")
        return list(
            distinct
            if numeric_values.isna().any()
            else distinct[numeric_values.sort_values().index]
        )

    def verdicts(self, key: str) -> pd.DataFrame:
        """Return a table of verdicts, with a row per claim and a column per value of `key`."""
        grouped = self.sweep_claims.groupby(["claim", key], sort=False)["verdict"]
        verdicts = grouped.first().where(grouped.nunique() == 1, MIXED).unstack(key)
        return verdicts.loc[self.sweep_claims["claim"].unique(), self.values(key)]


def draw_sweep(tables: SweepTables, key: str) -> Images:
    """Draw the three-part figure for one swept key.

    Each point is a mean over the other swept keys. Confidence intervals are drawn only where a
    point comes from a single run.
    """
    values, verdicts = tables.values(key), tables.verdicts(key)
    targets = list(dict.fromkeys(target for _, target in tables.pairs))
    n_panel_rows = -(-len(targets) // _MAX_PANEL_COLUMNS)
    heights = [
        0.6 + 1.15 * n_panel_rows,
        0.6 + 0.9 * n_panel_rows,
        0.75 + _CLAIM_ROW_INCHES * len(verdicts),
    ]
    tick_labels, x_label = _x_axis_labels(tables, key)
    with column_figure(sum(heights)) as figure:
        top, middle, bottom = figure.subfigures(3, squeeze=False, height_ratios=heights).flat
        for subfigure, draw in ((top, _draw_r2), (middle, _draw_shortfall)):
            grid = subfigure.subplots(
                n_panel_rows, min(_MAX_PANEL_COLUMNS, len(targets)), sharey=True, squeeze=False
            )
            for axes, target in zip(grid.flat, targets, strict=False):
                axes.set_title(fill(format_label(format_name(target)), 14))
                _set_x_ticks(axes, tick_labels, narrow=len(targets) > 1)
                axes.grid(axis="y")
                axes.set_ymargin(0.1)
                draw(axes, tables, key, values, target)
            for axes in grid.flat[len(targets) :]:
                axes.remove()
            grid[0, grid.shape[1] // 2].set_xlabel(x_label)
            lines = {line.get_label(): line for axes in subfigure.axes for line in axes.lines}
            legend_lines = {name: line for name, line in lines.items() if not name.startswith("_")}
            if legend_lines:
                subfigure.legend(
                    legend_lines.values(), legend_lines, loc="outside lower center", ncols=3
                )
        top.suptitle("(a) R² on unseen words", x=0.01, ha="left", fontweight="bold")
        middle.suptitle("(b) Benchmark shortfall of LOG", x=0.01, ha="left", fontweight="bold")
        bottom.suptitle("(c) Verdicts", x=0.01, ha="left", fontweight="bold")
        _draw_verdicts(bottom.subplots(), verdicts, tick_labels, x_label)
        return render_formats(figure)


def _x_axis_labels(tables: SweepTables, key: str) -> tuple[list[str], str]:
    """Return the tick labels and the axis label. `corpus_share` is shown as a token count."""
    if key != "corpus_share":
        return [fill(format_label(value), 14) for value in tables.values(key)], key
    tokens = tables.sweep_runs.groupby(key)["tokens"].mean()[tables.values(key)]
    return [format_approximate(count / 1e6) for count in tokens], "millions of tokens"


def _set_x_ticks(axes: Any, tick_labels: Sequence[str], narrow: bool) -> None:
    """Set the tick labels, and rotate them if they would not fit."""
    rotate = len(tick_labels) * (1 + max(map(len, tick_labels))) > (16 if narrow else 40)
    axes.set_xticks(range(len(tick_labels)), tick_labels, rotation=90 if rotate else 0)
    axes.set_xlim(-0.5, len(tick_labels) - 0.5)


def _draw_r2(axes: Any, tables: SweepTables, key: str, values: list[str], target: str) -> None:
    errors, positions = select_rows(tables.errors, target=target), np.arange(len(values))
    if errors["r2"].isna().all():
        draw_empty_panel(axes, "the runs have\nno unseen words\nin common")
        return
    for index, source in enumerate(dict.fromkeys(source for source, _ in tables.pairs)):
        runs = select_rows(errors, source=source).groupby(key)[["r2", "r2_low", "r2_high"]]
        r2, low, high = runs.mean().reindex(values).to_numpy(float).T
        style, is_below_axis = series_style(index), r2 < MIN_PLOTTED_R2
        if (runs.size() == 1).all():
            axes.vlines(
                positions,
                low.clip(MIN_PLOTTED_R2),
                high.clip(MIN_PLOTTED_R2),
                style["color"],
                lw=0.8,
            )
        dashes = DASHES[index % len(DASHES)]
        axes.plot(
            r2.clip(MIN_PLOTTED_R2),
            ls=dashes,
            markevery=list(~is_below_axis),
            label=format_name(source),
            **style,
        )
        # Mark values below the axis range with a downward triangle.
        axes.plot(
            positions[is_below_axis],
            r2[is_below_axis].clip(MIN_PLOTTED_R2),
            **style | {"marker": "v", "ls": ""},
        )


def _draw_shortfall(
    axes: Any, tables: SweepTables, key: str, values: list[str], target: str
) -> None:
    scores = select_rows(tables.sweep_scores, target=target)
    if scores.empty:
        draw_empty_panel(axes, "not\napplicable")
        return
    axes.axhline(0, color=GREY, linewidth=0.6)
    for index, (setting, name) in enumerate(_SCORE_SETTING_LABELS.items()):
        shortfall = (
            select_rows(scores, setting=setting).groupby(key)["shortfall"].mean().reindex(values)
        )
        style = {"color": INK, "marker": "D", "mfc": "white" if index else INK, "ms": 3}
        axes.plot(shortfall.to_numpy(float), ls=DASHES[index], label=name, **style)


def _draw_verdicts(
    axes: Any, verdicts: pd.DataFrame, tick_labels: Sequence[str], x_label: str
) -> None:
    for row, row_verdicts in enumerate(verdicts.to_numpy()):
        if row % 2:
            axes.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", linewidth=0)
        for column, (symbol, colour) in enumerate(map(_VERDICT_SYMBOLS.__getitem__, row_verdicts)):
            axes.text(column, row, symbol, color=colour, ha="center", va="center", fontsize=8)
    claims = [fill(claim, 38) for claim in verdicts.index]
    axes.set_yticks(range(len(claims)), claims, fontsize=6.5, linespacing=0.95)
    _set_x_ticks(axes, tick_labels, narrow=True)
    axes.set(ylim=(len(claims) - 0.5, -0.5), xlabel=x_label)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    legend = [
        f"{symbol} {verdict}"
        for verdict, (symbol, _) in _VERDICT_SYMBOLS.items()
        if verdict in verdicts.to_numpy()
    ]
    axes.get_figure(root=False).supxlabel(",  ".join(legend), fontsize=7)
