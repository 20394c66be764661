"""The figures that `contrast` draws, each sized for one column of a journal.

A word's *difference* between groups is a distance, or a change in its cosine or axis score. The
*baseline* is the difference for an ordinary word: the median over the corpus's common words. A
shaded band shows the range that holds 95% of their differences. In the tables, `ordinary` holds the
baseline, and `excess_q` is the q-value of the test that a word's difference exceeds it.

A *step* is a word's change from one period to the next. A *unit* is an independent source of text,
such as a speaker. A *stratum* is one label of the `within` column, and a *cell* is one group within
one stratum.
"""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from countbridge._contrast.design import Design
from countbridge._contrast.direction import BAND_COLUMNS
from countbridge._contrast.findings import FDR_LEVEL, most_significant_row, steps_above_baseline
from countbridge._report import style
from countbridge._report.dot_plot import dot_plot
from countbridge._report.style import Figure, format_label

MAX_PANELS = 12

_MAX_ROWS = 40
_MAX_SERIES = 4
_MAX_TICKS = 6
_ESTIMATE_COLUMNS = ["value", "low", "high"]
_COLUMNS = [*_ESTIMATE_COLUMNS, *BAND_COLUMNS, "excess_q"]
_BAND_ALPHA = 0.16

# A panel holds one word's values for one measure. It is drawn as a line chart, or as one row of a
# dot plot. `_Panels` maps each panel's title to its table, which has `group`, `value`, `low`,
# `high` and optionally the baseline band.
_Panels = Mapping[str, pd.DataFrame]


def draw_figures(
    design: Design, tables: Mapping[str, pd.DataFrame], top_rows: pd.DataFrame
) -> dict[str, Figure]:
    """Draw every figure, keyed by the stem of its file name.

    `top_rows` is the part of `tables["contrasts"]` to plot.
    """
    figures = {"intervals": _draw_intervals(top_rows)}
    if "timeline" in tables:
        timeline = tables["timeline"].rename(columns={"distance": "value"})
        # `is_listed` marks the rows of timeline.tsv, which omits a reference that comes first.
        measured_words = set(
            timeline.loc[timeline["is_listed"] & timeline["value"].notna(), "word"]
        )
        words = pd.concat([steps_above_baseline(tables["steps"]), top_rows])["word"].unique()
        panels = {
            format_label(word): timeline[timeline["word"] == word]
            for word in words
            if word in measured_words
        }
        figures["timeline"] = _draw_lines(design, panels, "distance from the reference period")
    draw = _draw_groups if design.numeric_predictor is None else _draw_lines
    if "similarity" in tables:
        rows = _rows_to_plot(tables["similarity"], "concept", "cosine")
        panels = {
            f"{format_label(word)} to {format_label(concept)}": panel
            for (word, concept), panel in rows.groupby(["word", "concept"], sort=False)
        }
        figures["similarity"] = draw(design, panels, "cosine similarity to the concept")
    if "axes" in tables:
        rows = _rows_to_plot(tables["axes"], "axis", "score")
        axis_labels = list(map(_format_axis, rows["axis"].unique()))
        panels = {
            format_label(word) + (f": {_format_axis(axis)}" if len(axis_labels) > 1 else ""): panel
            for (word, axis), panel in rows.groupby(["word", "axis"], sort=False)
        }
        figures["axes"] = draw(
            design,
            panels,
            axis_labels[0] if len(axis_labels) == 1 else "score on the semantic axis",
        )
    return figures


def _rows_to_plot(table: pd.DataFrame, measure_column: str, value_column: str) -> pd.DataFrame:
    """Return the rows to plot, starting with the panel that the report's summary mentions.

    The order matters because only the first few panels are drawn. `measure_column` names each row's
    concept or semantic axis.
    """
    if (headline := most_significant_row(table)) is not None:
        is_headline = (table["word"] == headline["word"]) & (
            table[measure_column] == headline[measure_column]
        )
        table = pd.concat([table[is_headline], table[~is_headline]])
    return table.rename(columns={value_column: "value"}).dropna(subset="value")


def _format_axis(axis: str) -> str:
    """Format a semantic axis as a label such as `bad (−) to good (+)`."""
    positive, negative = (pole.split(",") for pole in axis.split(":", 1))
    return f"{_format_pole(negative)} (−) to {_format_pole(positive)} (+)"


def _format_pole(words: list[str]) -> str:
    """List the words at one end of a semantic axis, or only the first word if the list is long."""
    joined = ", ".join(words)
    return (
        joined
        if format_label(joined) == joined
        else format_label(words[0]) + ", …" * (len(words) > 1)
    )


def _draw_intervals(rows: pd.DataFrame) -> Figure:
    """Draw a forest plot of the distances and their confidence intervals."""
    if rows.empty:
        return style.empty_figure("No word has enough units to be compared.")
    names = rows["word"].map(format_label)
    if rows["term"].nunique() > 1:
        names += ": " + rows["term"].map(format_label)
    names = names.map(lambda name: fill(name, 30))
    row_inches = 0.05 + 0.1 * (1 + names.str.count("\n").max())
    with style.column_figure(0.85 + row_inches * len(rows)) as figure:
        axes, positions = figure.subplots(), np.arange(len(rows))
        axes.axvline(0, color=style.GREY, linewidth=0.6)
        exceeds_baseline, is_significant = (
            (rows[q] <= FDR_LEVEL).to_numpy() for q in ("excess_q", "q")
        )
        for mask, colour, marker, face, name in (
            (exceeds_baseline, style.BLUE, "o", style.BLUE, "above baseline"),
            (is_significant & ~exceeds_baseline, style.BLUE, "o", "white", "significant"),
            (~is_significant & ~exceeds_baseline, style.GREY, "x", "white", "neither"),
        ):
            selected = rows[mask]
            axes.hlines(positions[mask], selected["low"], selected["high"], color=colour)
            axes.plot(
                selected["distance"], positions[mask], marker, color=colour, mfc=face, label=name
            )
        axes.plot(rows["ordinary"], positions, "|", color="black", ms=7, label="baseline")
        axes.set_yticks(positions, names)
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="distance")
        figure.legend(loc="outside upper center", ncols=4, handlelength=1)
    return figure


def _draw_groups(design: Design, panels: _Panels, value_label: str) -> Figure:
    """Draw a dot plot with one row per panel and one marker per group.

    With more than `_MAX_SERIES` groups, each group gets a separate row.
    """
    if not panels:
        return style.empty_figure("No group has enough units.")
    table = pd.concat({name: rows.set_index("group")[_COLUMNS] for name, rows in panels.items()})
    groups = [name for name in design.cell_names if name in table.index.levels[1]]
    if len(groups) <= _MAX_SERIES:
        names, row_inches = list(panels)[:_MAX_ROWS], 0.14 + 0.05 * len(groups)
        series = {group: table.xs(group, level=1).reindex(names) for group in groups}
    else:
        table, row_inches = table.head(max(_MAX_ROWS, len(groups))), 0.2
        names, series = (
            [f"{name}, {format_label(group)}" for name, group in table.index],
            {"": table},
        )
    with style.column_figure(0.95 + row_inches * len(names)) as figure:
        axes = figure.subplots()
        estimates = {group: rows[_ESTIMATE_COLUMNS] for group, rows in series.items()}
        heights = dot_plot(axes, [fill(name, 28) for name in names], estimates)
        for index, (rows, y) in enumerate(zip(series.values(), heights, strict=True)):
            colour = style.series_style(index)["color"]
            axes.hlines(
                y, *(rows[end] for end in BAND_COLUMNS), color=colour, alpha=_BAND_ALPHA, lw=6
            )
            _circle_points_exceeding_baseline(axes, rows["value"], y, rows["excess_q"], colour)
        axes.set_xlabel(fill(value_label, 36))
        if "" not in series:
            # Select the legend's lines by position. Selecting them by label would lose a group
            # whose name starts with an underscore, because matplotlib hides such labels.
            handles = axes.lines[1::2]
            figure.legend(handles, map(format_label, groups), loc="outside upper center", ncols=2)
    return figure


def _draw_lines(design: Design, panels: _Panels, value_label: str) -> Figure:
    """Draw a grid of line charts over the periods, with one line per stratum."""
    if not panels:
        return style.empty_figure("No word has enough units in two periods.")
    titles, periods = list(panels)[:MAX_PANELS], design.group_names
    n_columns = 1 if len(titles) <= 3 else 2
    n_rows, strata = -(-len(titles) // n_columns), design.stratum_names or [""]
    with style.column_figure(1 + (1.25 if n_columns == 1 else 0.95) * n_rows) as figure:
        grid = figure.subplots(n_rows, n_columns, squeeze=False, sharey=True).ravel()
        for i, (axes, title) in enumerate(zip(grid, titles, strict=False)):
            rows = panels[title].set_index("group").reindex(design.cell_names)
            matrix = rows.reindex(columns=_COLUMNS).to_numpy(float)
            by_stratum = matrix.reshape(len(strata), len(periods), -1).transpose(0, 2, 1)
            handles = []
            for index, (values, lows, highs, *band, q) in enumerate(by_stratum):
                x = _dodged_positions(len(periods), index, len(strata))
                series, has_value = style.series_style(index), ~np.isnan(values)
                axes.vlines(x, lows, highs, color=series["color"], linewidth=0.8)
                dashes = style.DASHES[index % len(style.DASHES)]
                handles += axes.plot(x[has_value], values[has_value], linestyle=dashes, **series)
                if not np.isnan(band).all():  # the band starts at the word's reference period
                    is_start = (rows.index == rows["reference"]).to_numpy().reshape(len(strata), -1)
                    edges = np.where(is_start[index], values, band)[:, has_value]
                    axes.fill_between(
                        x[has_value], *edges, color=series["color"], alpha=_BAND_ALPHA, lw=0
                    )
                    _circle_points_exceeding_baseline(axes, x, values, q, series["color"])
            if "per_million" in rows:
                _mark_steps_and_frequency(axes, rows, len(strata))
            ticks = range(0, len(periods), -(-len(periods) // _MAX_TICKS))
            names = [format_label(periods[tick]).replace(" to ", "–\n") for tick in ticks]
            is_crowded = n_columns * sum(len(name.partition("\n")[0]) + 1 for name in names) > 44
            if is_crowded:
                names = [name.replace("\n", "") for name in names]
            axes.set_xticks(ticks, names, rotation=90 if is_crowded else 0, fontsize=6.5)
            axes.tick_params(labelbottom=i + n_columns >= len(titles))
            axes.set(xlim=(-0.5, len(periods) - 0.5), title=fill(title, 48 // n_columns))
            axes.grid(axis="y")
        for axes in grid[len(titles) :]:
            axes.remove()
        figure.supylabel(fill(value_label, 34 if n_rows == 1 else 70), fontsize=7)
        if "per_million" in rows:
            figure.supxlabel("bars (right axis): occurrences per million tokens", fontsize=7)
        if design.stratum_names:
            figure.legend(handles, map(format_label, strata), loc="outside upper center", ncols=2)
    return figure


def _dodged_positions(n_periods: int, stratum: int, n_strata: int) -> NDArray[np.float64]:
    """Return a stratum's x positions, offset so that strata do not overlap."""
    return np.asarray(np.arange(n_periods) + 0.3 * ((stratum + 0.5) / n_strata - 0.5))


def _mark_steps_and_frequency(axes: Any, rows: pd.DataFrame, n_strata: int) -> None:
    """Thicken steps that exceed the baseline, and draw the word's frequency as background bars."""
    columns = rows[["value", "step_excess_q", "per_million"]].to_numpy(float)
    bars = axes.twinx()
    for index, (values, q, per_million) in enumerate(
        columns.reshape(n_strata, -1, 3).transpose(0, 2, 1)
    ):
        x, colour = (
            _dodged_positions(len(values), index, n_strata),
            style.series_style(index)["color"],
        )
        for end in np.flatnonzero(q <= FDR_LEVEL):
            step = slice(end - 1, end + 1)
            axes.plot(x[step], values[step], color=colour, linewidth=3.5, solid_capstyle="round")
        bars.bar(x, per_million, 0.3 / n_strata, color=style.GREY, alpha=0.3, linewidth=0)
    bars.tick_params(labelsize=6, colors=style.GREY, length=2)
    bars.locator_params(axis="y", nbins=3)
    bars.spines[:].set_visible(False)
    axes.set_zorder(bars.get_zorder() + 1)
    axes.patch.set_visible(False)


def _circle_points_exceeding_baseline(
    axes: Any, x: ArrayLike, y: ArrayLike, excess_q: ArrayLike, colour: str
) -> None:
    exceeds_baseline = np.asarray(excess_q) <= FDR_LEVEL
    points = np.asarray(x)[exceeds_baseline], np.asarray(y)[exceeds_baseline]
    axes.scatter(*points, s=70, facecolors="none", edgecolors=colour, linewidths=0.8, zorder=3)
