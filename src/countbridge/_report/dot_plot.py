"""Estimates with their intervals, in labelled rows. Markers tell series apart without colour."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._report.style import GREY, series_style

_ROW_SHARE = 0.7  # of a row's height, over which its series are spread


def dot_plot(
    axes: Any, rows: Sequence[str], series: Mapping[str, ArrayLike], floor: float = -np.inf
) -> list[NDArray[np.floating]]:
    """Each series has a row of estimate, low and high for each of `rows`, from the top down.

    An estimate under `floor` is drawn there as an arrow, so that it does not squeeze the others.
    Returns the heights at which each series is drawn.
    """
    axes.axvline(0, color=GREY, linewidth=0.6)
    drawn = []
    for index, (name, values) in enumerate(series.items()):
        estimates, lows, highs = np.asarray(values, float).T
        heights = np.arange(len(rows)) + _ROW_SHARE * ((index + 0.5) / len(series) - 0.5)
        drawn.append(heights)
        style, is_off = series_style(index), estimates < floor
        axes.hlines(heights, lows.clip(floor), highs.clip(floor), color=style["color"], lw=0.8)
        axes.plot(estimates[~is_off], heights[~is_off], linestyle="", label=name, **style)
        arrows = style | {"marker": "<", "linestyle": ""}
        axes.plot(np.full(is_off.sum(), floor), heights[is_off], **arrows)
    for row in range(1, len(rows), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", linewidth=0, zorder=0)
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return drawn
