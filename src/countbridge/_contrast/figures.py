"""A contrast's figures, each as wide as a journal's column."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from countbridge._contrast.design import Design
from countbridge._contrast.direction import BAND
from countbridge._contrast.findings import LEVEL, clear_steps, clearest
from countbridge._report import style
from countbridge._report.dot_plot import dot_plot
from countbridge._report.style import Figure, label

MAX_PANELS = 12

_MAX_ROWS = 40
_MAX_SERIES = 4
_MAX_TICKS = 6
_COLUMNS = ["value", "low", "high", *BAND, "excess_q"]
_BAND_ALPHA = 0.16

_Panels = Mapping[str, pd.DataFrame]  # by title: `group`, `value`, `low`, `high`, and any band


def draw_figures(
    design: Design, tables: Mapping[str, pd.DataFrame], shown: pd.DataFrame
) -> dict[str, Figure]:
    """By the stem of their files. `shown` has the rows of the contrasts that are drawn."""
    figures = {"intervals": _draw_intervals(shown)}
    if "timeline" in tables:
        lines = tables["timeline"].rename(columns={"distance": "value"})
        measured = set(lines.loc[lines["is_listed"] & lines["value"].notna(), "word"])
        words = pd.concat([clear_steps(tables["steps"]), shown])["word"].unique()
        panels = {label(word): lines[lines["word"] == word] for word in words if word in measured}
        figures["timeline"] = _draw_lines(design, panels, "distance from the reference period")
    draw = _draw_groups if design.numbers is None else _draw_lines
    if "similarity" in tables:
        rows = _drawn_rows(tables["similarity"], "concept", "cosine")
        panels = {
            f"{label(word)} to {label(concept)}": some
            for (word, concept), some in rows.groupby(["word", "concept"], sort=False)
        }
        figures["similarity"] = draw(design, panels, "cosine with the concept")
    if "axes" in tables:
        rows = _drawn_rows(tables["axes"], "axis", "score")
        axes = list(map(_scale, rows["axis"].unique()))
        panels = {
            label(word) + (f": {_scale(axis)}" if len(axes) > 1 else ""): some
            for (word, axis), some in rows.groupby(["word", "axis"], sort=False)
        }
        figures["axes"] = draw(design, panels, axes[0] if len(axes) == 1 else "score on the axis")
    return figures


def _drawn_rows(table: pd.DataFrame, direction: str, value: str) -> pd.DataFrame:
    """Put the panel that the findings name first, since only the first few are drawn."""
    if (named := clearest(table)) is not None:
        is_named = (table["word"] == named["word"]) & (table[direction] == named[direction])
        table = pd.concat([table[is_named], table[~is_named]])
    return table.rename(columns={value: "value"}).dropna(subset="value")


def _scale(axis: str) -> str:
    positive, negative = (side.split(",") for side in axis.split(":", 1))
    return f"{_side(negative)} (−) to {_side(positive)} (+)"


def _side(words: list[str]) -> str:
    """A list that is too long for a label is named by its first word."""
    whole = ", ".join(words)
    return whole if label(whole) == whole else label(words[0]) + ", …" * (len(words) > 1)


def _draw_intervals(rows: pd.DataFrame) -> Figure:
    """A line for each row of the table, from the top down."""
    if rows.empty:
        return style.empty_figure("No word has enough units to be compared.")
    names = rows["word"].map(label)
    if rows["term"].nunique() > 1:
        names += ": " + rows["term"].map(label)
    names = names.map(lambda name: fill(name, 30))
    row_inches = 0.05 + 0.1 * (1 + names.str.count("\n").max())
    with style.column_drawing(0.85 + row_inches * len(rows)) as figure:
        axes, positions = figure.subplots(), np.arange(len(rows))
        axes.axvline(0, color=style.GREY, linewidth=0.6)
        stands_out, differs = ((rows[q] <= LEVEL).to_numpy() for q in ("excess_q", "q"))
        for chosen, colour, marker, face, name in (
            (stands_out, style.BLUE, "o", style.BLUE, "stands out"),
            (differs & ~stands_out, style.BLUE, "o", "white", "differs"),
            (~differs & ~stands_out, style.GREY, "x", "white", "neither"),
        ):
            some = rows[chosen]
            axes.hlines(positions[chosen], some["low"], some["high"], color=colour)
            axes.plot(
                some["distance"], positions[chosen], marker, color=colour, mfc=face, label=name
            )
        axes.plot(rows["ordinary"], positions, "|", color="black", ms=7, label="ordinary word")
        axes.set_yticks(positions, names)
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="distance")
        figure.legend(loc="outside upper center", ncols=4, handlelength=1)
    return figure


def _draw_groups(design: Design, panels: _Panels, what: str) -> Figure:
    """A row for each panel, with a marker for each group. Many groups get rows of their own."""
    if not panels:
        return style.empty_figure("No group has enough units.")
    figures = pd.concat({name: rows.set_index("group")[_COLUMNS] for name, rows in panels.items()})
    groups = [name for name in design.cell_names if name in figures.index.levels[1]]
    if len(groups) <= _MAX_SERIES:
        names, row_inches = list(panels)[:_MAX_ROWS], 0.14 + 0.05 * len(groups)
        series = {group: figures.xs(group, level=1).reindex(names) for group in groups}
    else:
        figures, row_inches = figures.head(max(_MAX_ROWS, len(groups))), 0.2
        names, series = [f"{name}, {label(group)}" for name, group in figures.index], {"": figures}
    with style.column_drawing(0.95 + row_inches * len(names)) as figure:
        axes = figure.subplots()
        estimates = {group: rows[_COLUMNS[:3]] for group, rows in series.items()}
        heights = dot_plot(axes, [fill(name, 28) for name in names], estimates)
        for index, (rows, y) in enumerate(zip(series.values(), heights, strict=True)):
            colour = style.series_style(index)["color"]
            axes.hlines(y, *(rows[end] for end in BAND), color=colour, alpha=_BAND_ALPHA, lw=6)
            _ring(axes, rows["value"], y, rows["excess_q"], colour)
        axes.set_xlabel(fill(what, 36))
        if "" not in series:
            marks = axes.lines[1::2]  # by their place, since a label that starts with _ is hidden
            figure.legend(marks, map(label, groups), loc="outside upper center", ncols=2)
    return figure


def _draw_lines(design: Design, panels: _Panels, what: str) -> Figure:
    """A panel for each, with a line over the periods for each stratum."""
    if not panels:
        return style.empty_figure("No word has enough units in two periods.")
    titles, periods = list(panels)[:MAX_PANELS], design.group_names
    across = 1 if len(titles) <= 3 else 2
    down, strata = -(-len(titles) // across), design.stratum_names or [""]
    with style.column_drawing(1 + (1.25 if across == 1 else 0.95) * down) as figure:
        grid = figure.subplots(down, across, squeeze=False, sharey=True).ravel()
        for at, (axes, title) in enumerate(zip(grid, titles, strict=False)):
            rows = panels[title].set_index("group").reindex(design.cell_names)
            figures = rows.reindex(columns=_COLUMNS).to_numpy(float)
            by_stratum = figures.reshape(len(strata), len(periods), -1).transpose(0, 2, 1)
            marks = []
            for index, (values, lows, highs, *band, q) in enumerate(by_stratum):
                x = _positions(len(periods), index, len(strata))
                look, known = style.series_style(index), ~np.isnan(values)
                axes.vlines(x, lows, highs, color=look["color"], linewidth=0.8)
                dashes = style.DASHES[index % len(style.DASHES)]
                marks += axes.plot(x[known], values[known], linestyle=dashes, **look)
                if not np.isnan(band).all():  # it starts from the word's own reference period
                    is_start = (rows.index == rows["reference"]).to_numpy().reshape(len(strata), -1)
                    ends = np.where(is_start[index], values, band)[:, known]
                    axes.fill_between(x[known], *ends, color=look["color"], alpha=_BAND_ALPHA, lw=0)
                    _ring(axes, x, values, q, look["color"])
            if "per_million" in rows:
                _mark_steps_and_frequency(axes, rows, len(strata))
            ticks = range(0, len(periods), -(-len(periods) // _MAX_TICKS))
            names = [label(periods[tick]).replace(" to ", "–\n") for tick in ticks]
            is_crowded = across * sum(len(name.partition("\n")[0]) + 1 for name in names) > 44
            if is_crowded:
                names = [name.replace("\n", "") for name in names]
            axes.set_xticks(ticks, names, rotation=90 if is_crowded else 0, fontsize=6.5)
            axes.tick_params(labelbottom=at + across >= len(titles))
            axes.set(xlim=(-0.5, len(periods) - 0.5), title=fill(title, 48 // across))
            axes.grid(axis="y")
        for axes in grid[len(titles) :]:
            axes.remove()
        figure.supylabel(fill(what, 34 if down == 1 else 70), fontsize=7)
        if "per_million" in rows:
            figure.supxlabel("bars, on the right scale: uses per million words", fontsize=7)
        if design.stratum_names:
            figure.legend(marks, map(label, strata), loc="outside upper center", ncols=2)
    return figure


def _positions(periods: int, stratum: int, strata: int) -> NDArray[np.float64]:
    return np.asarray(np.arange(periods) + 0.3 * ((stratum + 0.5) / strata - 0.5))


def _mark_steps_and_frequency(axes: Any, rows: pd.DataFrame, strata: int) -> None:
    """Thicken the steps that stand out, and draw the word's frequency as bars behind the lines."""
    columns = rows[["value", "step_excess_q", "per_million"]].to_numpy(float)
    bars = axes.twinx()
    for index, (values, q, rates) in enumerate(columns.reshape(strata, -1, 3).transpose(0, 2, 1)):
        x, colour = _positions(len(values), index, strata), style.series_style(index)["color"]
        for end in np.flatnonzero(q <= LEVEL):
            step = slice(end - 1, end + 1)
            axes.plot(x[step], values[step], color=colour, linewidth=3.5, solid_capstyle="round")
        bars.bar(x, rates, 0.3 / strata, color=style.GREY, alpha=0.3, linewidth=0)
    bars.tick_params(labelsize=6, colors=style.GREY, length=2)
    bars.locator_params(axis="y", nbins=3)
    bars.spines[:].set_visible(False)
    axes.set_zorder(bars.get_zorder() + 1)
    axes.patch.set_visible(False)


def _ring(axes: Any, x: ArrayLike, y: ArrayLike, excess_q: ArrayLike, colour: str) -> None:
    """Circle the differences that stand out."""
    stands_out = np.asarray(excess_q) <= LEVEL
    points = np.asarray(x)[stands_out], np.asarray(y)[stands_out]
    axes.scatter(*points, s=70, facecolors="none", edgecolors=colour, linewidths=0.8, zorder=3)
