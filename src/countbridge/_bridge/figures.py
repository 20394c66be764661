"""Plots for the results of `fit`, `induce` and `explain`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._report import style
from countbridge._report.style import Figure

_MAX_LABELLED_POINTS = 12
_MAX_ROWS, _MAX_DIMENSIONS = 60, 30


def draw_quality(quality: pd.DataFrame) -> Figure:
    """Plot how well held-out words are predicted, against their number of occurrences.

    One panel shows the cosine with the true vector, and the other the mean reciprocal rank.
    """
    with style.styled_figure(7, 2.8) as figure:
        cosine_axes, rank_axes = figure.subplots(1, 2)
        positions = range(len(quality))
        cosine_axes.plot(positions, quality["cosine"], "o-", label="induced vector")
        # The baseline predicts the mean vector for every word.
        cosine_axes.plot(
            positions, quality["cosine_of_mean"], "--", color=style.GREY, label="mean vector"
        )
        cosine_axes.set_ylabel("cosine with the true vector")
        cosine_axes.legend()
        rank_axes.plot(positions, quality["mrr"], "o-")
        rank_axes.set(ylabel="mean reciprocal rank", ylim=(0, 1))
        for axes in cosine_axes, rank_axes:
            axes.set_xticks(positions, quality["occurrences"])
            axes.set_xlabel("occurrences of a held-out word")
            axes.grid(axis="y")
    return figure


def draw_induced(table: pd.DataFrame) -> Figure:
    """Plot each induced word's expected cosine against its number of occurrences.

    The expected cosine estimates how similar the induced vector is to the word's true vector.
    Points are labelled if there are only a few.
    """
    rows = table.dropna(subset="expected_cosine")
    with style.styled_figure(5, 3.4) as figure:
        axes = figure.subplots()
        if rows.empty:
            style.draw_empty_panel(axes, "No word has an expected cosine.")
            return figure
        show_labels = len(rows) <= _MAX_LABELLED_POINTS
        axes.plot(
            rows["occurrences"], rows["expected_cosine"], "o", alpha=1 if show_labels else 0.3
        )
        for row in rows.itertuples() if show_labels else ():
            point = row.occurrences, row.expected_cosine
            axes.annotate(style.format_label(row.word), point, (4, 3), textcoords="offset points")
        style.set_log_axis(axes, "x", base=2)
        axes.set(xlabel="occurrences", ylabel="expected cosine with the true vector")
        axes.margins(0.12)
    return figure


def draw_heatmap(
    title: str,
    row_labels: Sequence[str],
    vectors: NDArray[Any],
    dimensions: NDArray[Any],
    image_format: str,
    are_loadings: bool = False,
) -> bytes:
    """Render a heatmap with one row per vector, as "png", "svg" or "pdf".

    `dimensions` lists the indices of the columns to show. Rows and columns that do not fit are left
    out. Set `are_loadings` if the values are loadings on ICA components. The x axis and the colour
    bar are then labelled accordingly, and the colour scale is not clipped.
    """
    row_labels, dimensions = row_labels[:_MAX_ROWS], dimensions[:_MAX_DIMENSIONS]
    n_rows = len(row_labels)
    cells = vectors[:n_rows, dimensions]
    with style.styled_figure(9, 1.6 + 0.22 * n_rows) as figure:
        axes = figure.subplots()
        axes.set_title(title[:100])
        if not cells.any():
            style.draw_empty_panel(axes, "Every value is zero.")
            return style.render_figure(figure, image_format)
        # Clip the colour scale, so that rows with large values, such as "(other contexts)", do not
        # wash out the rest.
        quantile = 1 if are_loadings or n_rows == 1 else 0.9
        limit = float(np.quantile(np.abs(cells[cells != 0]), quantile))
        image = axes.imshow(cells, cmap=style.DIVERGING, vmin=-limit, vmax=limit, aspect="auto")
        axes.set_xticks(
            range(len(dimensions)), [str(dimension) for dimension in dimensions], fontsize=7
        )
        axes.set_yticks(range(n_rows), [style.format_label(label) for label in row_labels])
        axes.set_xlabel("component" if are_loadings else "dimension")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        colorbar_label = "loading" if are_loadings else "effect"
        figure.colorbar(
            image,
            ax=axes,
            extend="both",
            label=colorbar_label,
            pad=0.02,
            aspect=max(20, n_rows),
        )
        return style.render_figure(figure, image_format)
