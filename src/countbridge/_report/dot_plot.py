"""Dot plots of estimates with confidence intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._report.style import GREY, series_style

_SERIES_SPREAD = 0.7  # the markers in a row are spread over this fraction of the row's height


def dot_plot(
    axes: Any, rows: Sequence[str], series: Mapping[str, ArrayLike], floor: float = -np.inf
) -> list[NDArray[np.floating]]:
    """Draw a dot plot, and return the y positions of each series' markers.

    `rows` holds the row labels, from top to bottom. Each series has shape (n_rows, 3): an estimate
    and the lower and upper ends of its interval. Each series gets its own marker shape and colour.
    An estimate below `floor` is drawn as an arrow at `floor`, so that it does not stretch the axis.
    """
    axes.axvline(0, color=GREY, linewidth=0.6)
    series_positions = []
    for index, (name, values) in enumerate(series.items()):
        estimates, lows, highs = np.asarray(values, float).T
        y = np.arange(len(rows)) + _SERIES_SPREAD * ((index + 0.5) / len(series) - 0.5)
        series_positions.append(y)
        style, is_clipped = series_style(index), estimates < floor
        axes.hlines(y, lows.clip(floor), highs.clip(floor), color=style["color"], lw=0.8)
        axes.plot(estimates[~is_clipped], y[~is_clipped], linestyle="", label=name, **style)
        arrow_style = style | {"marker": "<", "linestyle": ""}
        axes.plot(np.full(is_clipped.sum(), floor), y[is_clipped], **arrow_style)
    for row in range(1, len(rows), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", linewidth=0, zorder=0)
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return series_positions
