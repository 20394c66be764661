"""The figures of a contrast: intervals by word, and a line over time."""

import numpy as np
import pandas as pd

from countbridge._report import style

_PANELS_ACROSS = 3


def draw_intervals(rows: pd.DataFrame) -> style.Images:
    """A line for each row of the table, from the top down."""
    if rows.empty:
        return style.empty_figure("No word has enough units to be compared.")
    names = rows["word"].map(style.label)
    if rows["term"].nunique() > 1:
        names += ": " + rows["term"].map(style.label)
    with style.drawing(7, 1.1 + 0.24 * len(rows)) as figure:
        axes, places = figure.subplots(), np.arange(len(rows))
        axes.axvline(0, color=style.GREY, linewidth=0.8)
        axes.plot(rows["ordinary"], places, "|", color="black", ms=11, label="An ordinary word")
        stands_out, differs = ((rows[q] <= 0.05).to_numpy() for q in ("excess_q", "q"))
        for chosen, colour, fill, label in (
            (stands_out, style.BLUE, style.BLUE, "Stands out"),
            (differs & ~stands_out, style.BLUE, "white", "Differs"),
            (~differs & ~stands_out, style.GREY, "white", "Neither"),
        ):
            some = rows[chosen]
            axes.hlines(places[chosen], some["low"], some["high"], color=colour)
            axes.plot(some["distance"], places[chosen], "o", color=colour, mfc=fill, label=label)
        axes.set_yticks(places, names)
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Distance, with its 95% interval")
        figure.legend(loc="outside upper right", ncols=4)
        return style.rendered_formats(figure)


def draw_timeline(timeline: pd.DataFrame, periods: list[str]) -> style.Images:
    """A panel for each word. The first period that uses it is at 0 by definition."""
    words = timeline.dropna(subset="distance")["word"].unique()
    if not len(words):
        return style.empty_figure("No word has enough units in two periods.")
    across = min(_PANELS_ACROSS, len(words))
    down, places = -(-len(words) // across), np.arange(len(periods))
    with style.drawing(1.5 + 2.6 * across, 1 + 1.8 * down) as figure:
        panels = figure.subplots(down, across, squeeze=False).ravel()
        for axes, word in zip(panels, words, strict=False):
            rows = timeline.loc[timeline["word"] == word, ["distance", "low", "high"]]
            before = np.full((len(periods) - len(rows) - 1, 3), np.nan)
            distance, low, high = np.vstack([before, np.zeros(3), rows]).T
            axes.axhline(0, color=style.GREY, linewidth=0.8)
            axes.vlines(places, low, high, color=style.SKY)
            axes.plot(places, distance, "o-")
            axes.set_title(style.label(word))
            axes.set_xticks(
                places, [style.label(each).replace(" to ", "\nto ") for each in periods]
            )
            axes.set_xlim(-0.4, len(periods) - 0.6)
            axes.tick_params("x", labelsize=7)
        for axes in panels[len(words) :]:
            axes.set_axis_off()
        figure.supylabel("Distance from its first period", fontsize=9)
        return style.rendered_formats(figure)
